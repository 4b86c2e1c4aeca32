#include "freedreno/simulator/bound_tables.h"

#include <cmath>

#include "util/error.h"

namespace tepui::adreno {
namespace {

runtime::Lookup bound_lookup(const TextureRequest& request, unsigned lane) {
    const auto slope = [&](LaneWords words, unsigned step) {
        const unsigned first = lane & ~3U;
        const bool usable = has_lane(request.quad_lanes, first) && has_lane(request.quad_lanes, first + step);
        return usable && info(request.instruction.op).is_quad ? as_float(words[first + step]) - as_float(words[first])
                                                              : 0;
    };
    runtime::Lookup lookup;
    for (unsigned axis = 0; axis < 3 && request.coordinates[axis] != nullptr; ++axis) {
        const LaneWords words = request.coordinates[axis];
        lookup.coord[axis] = as_float(words[lane]);
        lookup.offset[axis] = request.offsets[axis] != nullptr ? int32_t(request.offsets[axis][lane]) : 0;
        lookup.ddx[axis] = request.ddx[axis] != nullptr ? as_float(request.ddx[axis][lane]) : slope(words, 1);
        lookup.ddy[axis] = request.ddy[axis] != nullptr ? as_float(request.ddy[axis][lane]) : slope(words, 2);
    }
    if (request.reference != nullptr)
        lookup.reference = as_float(request.reference[lane]);
    // The chip drops the layer's fraction.
    if (request.layer != nullptr)
        lookup.layer = std::floor(as_float(request.layer[lane]));
    if (request.instruction.op == Op::Saml)
        lookup.lod = as_float(request.level[lane]);
    if (request.instruction.op == Op::Samb)
        lookup.bias = as_float(request.level[lane]);
    return lookup;
}

uint32_t word_or_zero(LaneWords words, unsigned lane) {
    return words != nullptr ? words[lane] : 0;
}

void put_bound_texel(Texels& result, unsigned lane, const runtime::Texel& texel) {
    for (unsigned i = 0; i < 4; ++i)
        result[i][lane] = texel[i];
}

} // namespace

Descriptor Descriptor::buffer(uint64_t address, uint32_t bytes) {
    return {.texture = {.address = address,
                        .format = {runtime::Layout::R32, runtime::Numeric::Uint},
                        .dimension = runtime::Dimension::Buffer,
                        .size = {bytes / 4, 1, 1}}};
}

Descriptor Descriptor::byte_view(uint64_t address, uint32_t bytes) {
    Descriptor view = buffer(address, bytes);
    view.texture.format.layout = runtime::Layout::R8;
    view.texture.size[0] = bytes;
    return view;
}

const Descriptor& BoundTables::find(const DescriptorTable& table, DescriptorId id) const {
    const DescriptorTable& chosen = id.bindless ? bindless[id.set] : table;
    if (id.index >= chosen.size())
        fail(ErrorKind::Fault, "descriptor {} is not one of the {} that are bound", id.index, chosen.size());
    return chosen[id.index];
}

BufferRange BoundTables::uniform_buffer(runtime::Memory& /*memory*/, DescriptorId id) const {
    const runtime::Texture& buffer = find(uniform_buffers, id).texture;
    return {buffer.address, uint64_t{4} * buffer.size[0]};
}

BufferRange BoundTables::storage_buffer(runtime::Memory& /*memory*/, DescriptorId id) const {
    const runtime::Texture& buffer = find(images, id).texture;
    return {buffer.address, uint64_t{4} * buffer.size[0]};
}

runtime::Texel BoundTables::texel_of(runtime::Memory& memory, const TextureRequest& request, unsigned lane) const {
    const runtime::Texture& texture = find(textures, request.texture).texture;
    const auto sampler = [&]() -> const runtime::Sampler& { return find(samplers, request.sampler).sampler; };
    if (const OpInfo& op = info(request.instruction.op); op.is_gather)
        return runtime::gather(memory, texture, sampler(), bound_lookup(request, lane), op.variant);
    switch (request.instruction.op) {
    case Op::Getbuf: return texture.query_size(0);
    case Op::Getinfo: return {0, 0, texture.query_levels(), texture.samples};
    case Op::Getsize: {
        if (texture.dimension == runtime::Dimension::Buffer)
            fail(ErrorKind::Fault, "a buffer's size needs getbuf");
        runtime::Texel size = texture.query_size(request.level[lane]);
        size[3] = size[texture.dimension == runtime::Dimension::D1 ? 1 : 2];
        return size;
    }
    case Op::Getlod: {
        const std::array<float, 2> levels = runtime::query_lod(texture, sampler(), bound_lookup(request, lane));
        const auto fixed = [](float level) {
            return uint32_t(std::lround(std::fmin(std::fmax(level, -128), 127) * 256));
        };
        return {fixed(levels[0]), fixed(levels[1])};
    }
    case Op::Isam:
    case Op::Isaml:
    case Op::Isamm: {
        runtime::TexelIndex index;
        for (unsigned axis = 0; axis < 3; ++axis)
            index.coord[axis] =
                int32_t(word_or_zero(request.coordinates[axis], lane) + word_or_zero(request.offsets[axis], lane));
        index.layer = int32_t(word_or_zero(request.layer, lane));
        index.sample = int32_t(word_or_zero(request.sample, lane));
        index.level = int32_t(word_or_zero(request.level, lane));
        return runtime::fetch(memory, texture, index);
    }
    default: return runtime::sample(memory, texture, sampler(), bound_lookup(request, lane));
    }
}

bool BoundTables::look_up(runtime::Memory& memory, const TextureRequest& request, Texels& result) const {
    for_each_lane(request.lanes,
                  [&](unsigned lane) { put_bound_texel(result, lane, texel_of(memory, request, lane)); });
    const runtime::Numeric numeric = find(textures, request.texture).texture.format.numeric;
    return numeric == runtime::Numeric::Uint || numeric == runtime::Numeric::Sint;
}

void BoundTables::access_image(runtime::Memory& memory, const ImageRequest& request, Texels& result) const {
    const runtime::Texture& image = find(images, request.image).texture;
    for_each_lane(request.lanes, [&](unsigned lane) {
        runtime::Texel coordinates{}, data{};
        for (unsigned i = 0; i < 4; ++i) {
            coordinates[i] = word_or_zero(request.coordinates[i], lane);
            data[i] = word_or_zero(request.data[i], lane);
        }
        const runtime::TexelIndex index = runtime::texel_index(image, coordinates);
        switch (request.instruction.op) {
        case Op::ResinfoB: return put_bound_texel(result, lane, image.query_size(0));
        case Op::LdibB: return put_bound_texel(result, lane, runtime::fetch(memory, image, index));
        case Op::StibB: return runtime::image_store(memory, image, index, data);
        default: result[0][lane] = runtime::image_atomic(memory, image, index, request.atomic, data[0], data[1]);
        }
    });
}

} // namespace tepui::adreno
