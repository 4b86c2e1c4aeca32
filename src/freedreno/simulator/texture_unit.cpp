#include "freedreno/simulator/texture_unit.h"

#include <cmath>

#include "freedreno/simulator/descriptor_fields.h"
#include "runtime/texture_lanes.h"
#include "runtime/thread_cache.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

using runtime::Dimension;
using TexelBlock = runtime::TexelLanes<block_lanes>;
using BlockLookups = runtime::Lookups<block_lanes>;
using BlockIndices = runtime::TexelIndices<block_lanes>;
static_assert(block_lanes == runtime::batch_lanes);

// Its key is the descriptor's content, so no write can make it stale.
struct CachedView {
    TextureDescriptor words{};
    runtime::BlockDecoder block_decoder = nullptr;
    TextureView view;
};
using ViewCache = std::array<CachedView, 64>;

// Calls visit(first lane, lanes) for each block that has any.
void for_each_block(LaneMask lanes, auto visit) {
    const LaneRange range = range_of(lanes);
    for (unsigned first = range.first; first < range.end; first += block_lanes)
        if (const uint32_t here = block_of(lanes, first))
            visit(first, here);
}

// An operand that the instruction lacks is 0.
template <typename Word>
void take_block(std::array<Word, block_lanes>& to, LaneWords from, unsigned first) {
    if (from != nullptr)
        std::memcpy(to.data(), from + first, sizeof to);
    else
        to.fill(0);
}

void give_block(Texels& result, unsigned first, const TexelBlock& texels) {
    for (unsigned i = 0; i < 4; ++i)
        std::memcpy(&result[i][first], texels[i].data(), sizeof texels[i]);
}

void give_all(Texels& result, LaneMask lanes, const runtime::Texel& texel) {
    const LaneRange range = range_of(lanes);
    for (unsigned i = 0; i < 4; ++i)
        std::fill(result[i].begin() + range.first, result[i].begin() + range.end, texel[i]);
}

// The descriptor decides whether the third coordinate is a slice or a layer, whatever the shader took it for.
BlockIndices indices_of(const runtime::Texture& texture, LaneWords x, LaneWords y, LaneWords slice, unsigned first) {
    BlockIndices indices;
    take_block(indices.coord[0], x, first);
    take_block(indices.coord[1], y, first);
    take_block(texture.dimension == Dimension::D3 ? indices.coord[2] : indices.layer, slice, first);
    return indices;
}

// A texel out of range is zeros before the swizzle, which is how a format without alpha still gives 1 there.
TexelBlock fetch_block(runtime::Memory& memory, const runtime::Texture& texture, const BlockIndices& indices,
                       uint32_t lanes) {
    TexelBlock texels = runtime::fetch(memory, texture, indices, lanes);
    for (unsigned i = 0; i < 4; ++i)
        if (texture.swizzle[i] == runtime::Swizzle::One)
            texels[i].fill(texture.format.one());
    return texels;
}

void fetch_texels(runtime::Memory& memory, const TextureRequest& request, const runtime::Texture& texture,
                  Texels& result) {
    const std::array<LaneWords, 3>& at = request.coordinates;
    for_each_block(request.lanes, [&](unsigned first, uint32_t lanes) {
        BlockIndices indices = indices_of(texture, at[0], at[1], at[2] != nullptr ? at[2] : request.layer, first);
        take_block(indices.level, request.level, first);
        take_block(indices.sample, request.sample, first);
        for (unsigned axis = 0; axis < 3 && request.offsets[axis] != nullptr; ++axis)
            for (unsigned lane = 0; lane < block_lanes; ++lane)
                indices.coord[axis][lane] = int32_t(indices.coord[axis][lane] + request.offsets[axis][first + lane]);
        give_block(result, first, fetch_block(memory, texture, indices, lanes));
    });
}

// All texels of a null texture are out of range, and its sizes are 0.
runtime::Texel null_texel(const runtime::Texture& texture, const OpInfo& op) {
    runtime::Texel texel{};
    for (unsigned i = 0; i < 4 && !op.is_query; ++i)
        texel[i] = texture.swizzle[op.is_gather ? op.variant : i] == runtime::Swizzle::One ? texture.format.one() : 0;
    return texel;
}

// The depth shrinks with the level in z, and stays in w.
void query_sizes(const TextureRequest& request, const TextureView& view, Texels& result) {
    const std::array<uint32_t, 4> size{view.texture().size[0], view.texture().size[1], view.depth, view.depth};
    for_each_lane(request.lanes, [&](unsigned lane) {
        const uint32_t level = request.level != nullptr ? request.level[lane] : 0;
        for (unsigned i = 0; i < 4; ++i)
            result[i][lane] = level >= view.texture().levels ? 0 : std::max(size[i] >> (i < 3 ? level : 0), 1U);
    });
}

// A lane that is off holds stale coordinates, so a difference with it counts as 0.
void take_partial_quads(BlockLookups& lookups, uint32_t usable) {
    lookups.lod_source = runtime::LodSource::Gradients;
    for (unsigned axis = 0; axis < 3; ++axis) {
        for (unsigned lane = 0; lane < block_lanes; ++lane) {
            const auto slope = [&, corner = lane & ~3U](unsigned step) {
                const bool is_known = (usable >> corner & usable >> (corner + step) & 1) != 0;
                return is_known ? lookups.coord[axis][corner + step] - lookups.coord[axis][corner] : 0;
            };
            lookups.ddx[axis][lane] = slope(1);
            lookups.ddy[axis][lane] = slope(2);
        }
    }
}

void take_lookups(BlockLookups& lookups, const TextureRequest& request, unsigned first, uint32_t lanes) {
    const OpInfo& op = info(request.instruction.op);
    for (unsigned axis = 0; axis < 3; ++axis) {
        take_block(lookups.coord[axis], request.coordinates[axis], first);
        if (lookups.has_offsets)
            take_block(lookups.offset[axis], request.offsets[axis], first);
        if (op.is_gradients) {
            take_block(lookups.ddx[axis], request.ddx[axis], first);
            take_block(lookups.ddy[axis], request.ddy[axis], first);
        }
    }
    take_block(lookups.lod, request.level, first);
    if (lookups.compares)
        take_block(lookups.reference, request.reference, first);
    take_block(lookups.layer, request.layer, first);
    // The chip drops the layer's fraction.
    for (unsigned lane = 0; request.layer != nullptr && lane < block_lanes; ++lane)
        lookups.layer[lane] = std::floor(lookups.layer[lane]);

    if (!op.is_quad || request.quad_lanes == 0) {
        lookups.lod_source = op.is_gradients ? runtime::LodSource::Gradients : runtime::LodSource::Explicit;
    } else if (const uint32_t usable = block_of(request.quad_lanes, first); (whole_quads(lanes) & ~usable) == 0) {
        lookups.lod_source = runtime::LodSource::Quads;
    } else {
        take_partial_quads(lookups, usable);
    }
}

TexelBlock fixed_point_lods(TexelBlock lods) {
    for (unsigned i = 0; i < 2; ++i)
        for (uint32_t& lod : lods[i])
            lod = std::lround(std::fmin(std::fmax(as_float(lod), -128), 127) * lod_steps);
    return lods;
}

// Takes the luma in the first channel, and gives all three after the swizzle.
TexelBlock add_chroma(runtime::Memory& memory, const TextureView& view, runtime::Sampler sampler,
                      runtime::Filter filter, BlockLookups lookups, uint32_t lanes, TexelBlock texels) {
    sampler.mag_filter = sampler.min_filter = filter;
    for (unsigned axis = 0; axis < 2 && filter == runtime::Filter::Linear; ++axis)
        for (float& coordinate : lookups.coord[axis])
            coordinate += view.chroma->shift[axis];
    const auto& planes = view.chroma->images;
    const TexelBlock first = runtime::sample(memory, planes[0].texture(), sampler, lookups, lanes);
    texels[1] = first[0];
    texels[2] = planes[1].texture().address == 0
                    ? first[1]
                    : runtime::sample(memory, planes[1].texture(), sampler, lookups, lanes)[0];
    TexelBlock swizzled;
    for (unsigned i = 0; i < 4; ++i) {
        if (view.swizzle[i] <= runtime::Swizzle::A)
            swizzled[i] = texels[unsigned(view.swizzle[i])];
        else
            swizzled[i].fill(view.swizzle[i] == runtime::Swizzle::One ? as_bits(1) : 0);
    }
    return swizzled;
}

runtime::TexelIndex index_in_lane(const BlockIndices& indices, unsigned lane) {
    return {{indices.coord[0][lane], indices.coord[1][lane], indices.coord[2][lane]}, indices.layer[lane]};
}

} // namespace

uint64_t TextureUnit::bindless_address(DescriptorId id) const {
    if (tables_.bindless_sets.at(id.set) == 0)
        fail(ErrorKind::Fault, "descriptor set {} is not bound", id.set);
    return tables_.bindless_sets[id.set] + uint64_t{id.index} * sizeof(TextureDescriptor);
}

const TextureView& TextureUnit::view_of(runtime::Memory& memory, const DescriptorTables::Table& table,
                                        DescriptorId id) const {
    const uint64_t address =
        id.bindless ? bindless_address(id) : table.address + uint64_t{id.index} * sizeof(TextureDescriptor);
    const auto words =
        id.bindless || id.index < table.count ? memory.load<TextureDescriptor>(address) : TextureDescriptor{};
    auto& cache = runtime::thread_cache<ViewCache>();
    CachedView& entry = cache[address / sizeof(TextureDescriptor) % cache.size()];
    if (entry.words != words || entry.block_decoder != block_decoder_)
        entry = {words, block_decoder_, TextureView(words, block_decoder_)};
    return entry.view;
}

BufferRange TextureUnit::uniform_buffer(runtime::Memory& memory, DescriptorId id) const {
    const std::vector<uint64_t>& loaded = tables_.uniform_buffers;
    const uint64_t descriptor = id.bindless                ? memory.load<uint64_t>(bindless_address(id))
                                : id.index < loaded.size() ? loaded[id.index]
                                                           : 0;
    return {uniform_buffer_address(descriptor), uniform_buffer_bytes(descriptor)};
}

BufferRange TextureUnit::storage_buffer(runtime::Memory& memory, DescriptorId id, bool is_texture) const {
    const TextureView& view = view_of(memory, is_texture ? tables_.textures : tables_.images, id);
    if (view.is_null())
        return {};
    const runtime::Texture& texture = view.texture();
    if (texture.dimension != Dimension::Buffer)
        fail(ErrorKind::Fault, "descriptor {} is that of an image, but the access is untyped", id.index);
    return {texture.address, uint64_t{texture.size[0]} * texture.format.bytes()};
}

bool TextureUnit::look_up(runtime::Memory& memory, const TextureRequest& request, Texels& result) const {
    const TextureView& view = view_of(memory, tables_.textures, request.texture);
    const runtime::Texture& texture = view.texture();
    if (view.is_null()) {
        give_all(result, request.lanes, null_texel(texture, info(request.instruction.op)));
        return texture.format.is_integer();
    }
    switch (request.instruction.op) {
    case Op::Getbuf: give_all(result, request.lanes, {texture.size[0]}); break;
    case Op::Getinfo: give_all(result, request.lanes, {0, 0, texture.levels, texture.samples}); break;
    case Op::Getsize:
        if (texture.dimension == Dimension::Buffer)
            fail(ErrorKind::Fault, "a buffer's size needs getbuf");
        query_sizes(request, view, result);
        break;
    case Op::Isam:
    case Op::Isaml:
    case Op::Isamm:
        if (view.chroma)
            fail(ErrorKind::Unsupported, "a fetch from an image in several planes is not simulated");
        fetch_texels(memory, request, texture, result);
        break;
    default: filter(memory, request, view, result);
    }
    return texture.format.is_integer();
}

void TextureUnit::filter(runtime::Memory& memory, const TextureRequest& request, const TextureView& view,
                         Texels& result) const {
    const runtime::Texture& texture = view.texture();
    const DescriptorId id = request.sampler;
    const auto words = memory.load<SamplerDescriptor>(
        id.bindless ? bindless_address(id) : tables_.samplers + uint64_t{id.index} * sizeof(SamplerDescriptor));
    runtime::Sampler sampler = decode_sampler(words, texture.format, memory, tables_.border_colors);
    if (view.is_depth_and_stencil)
        sampler.border[3] = sampler.border[1];
    const OpInfo& op = info(request.instruction.op);
    BlockLookups lookups;
    lookups.has_offsets = request.offsets[0] != nullptr;
    lookups.compares = request.reference != nullptr;
    for_each_block(request.lanes, [&](unsigned first, uint32_t lanes) {
        take_lookups(lookups, request, first, lanes);
        if (request.instruction.op == Op::Getlod)
            return give_block(result, first, fixed_point_lods(runtime::query_lod(texture, sampler, lookups)));
        if (op.is_gather)
            return give_block(result, first, runtime::gather(memory, texture, sampler, lookups, lanes, op.variant));
        const TexelBlock texels = runtime::sample(memory, texture, sampler, lookups, lanes);
        if (!view.chroma)
            return give_block(result, first, texels);
        give_block(result, first, add_chroma(memory, view, sampler, chroma_filter_of(words), lookups, lanes, texels));
    });
}

// The layer follows the last axis that the image has.
void TextureUnit::access_image(runtime::Memory& memory, const ImageRequest& request, Texels& result) const {
    const TextureView& view = view_of(memory, tables_.images, request.image);
    const runtime::Texture& texture = view.texture();
    if (view.is_null())
        return give_all(result, request.lanes, {});
    const Op op = request.instruction.op;
    const bool is_line = texture.dimension == Dimension::D1;
    if (op == Op::ResinfoB)
        return give_all(result, request.lanes, {texture.size[0], is_line ? view.depth : texture.size[1], view.depth});

    const std::array<LaneWords, 4>& at = request.coordinates;
    for_each_block(request.lanes, [&](unsigned first, uint32_t lanes) {
        const BlockIndices indices = indices_of(texture, at[0], at[1], is_line ? at[1] : at[2], first);
        if (op == Op::LdibB)
            return give_block(result, first, fetch_block(memory, texture, indices, lanes));
        TexelBlock data;
        for (unsigned i = 0; i < 4; ++i)
            take_block(data[i], request.data[i], first);
        if (op == Op::StibB)
            return runtime::image_store(memory, texture, indices, data, lanes);
        for_each_bit(lanes, [&](unsigned lane) {
            result[0][first + lane] = runtime::image_atomic(memory, texture, index_in_lane(indices, lane),
                                                            request.atomic, data[0][lane], data[1][lane]);
        });
    });
}

} // namespace tepui::adreno
