// Decodes the TMU's two records into a texture and a sampler of the runtime. Each host thread keeps the pairs that it
// decoded lately together with their bytes, and compares those on every request, so no write can make one stale.
#include "broadcom/device/texture/records.h"

#include <cstring>

#include "broadcom/device/packets/packets.h"
#include "broadcom/device/texture/mip_tree.h"
#include "broadcom/device/texture/texture_types.h"
#include "runtime/thread_cache.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::v3d_device {
namespace {

using runtime::Dimension;
using runtime::Numeric;
using TextureRecord = cle::TextureShaderState;

// Both records have this size on both versions.
using RecordBytes = std::array<uint8_t, 24>;

// All that a decoded pair depends on.
struct RecordKey {
    qpu::TextureQuery query;
    cle::Version version = 0;
    runtime::BlockDecoder block_decoder = nullptr;
    RecordBytes texture{}, sampler{};

    bool operator==(const RecordKey&) const = default;
};

struct DecodedRecords {
    RecordKey key;
    MipTree tree;
    qpu::TextureState state;
};

void refuse_record_field(bool is_set, const char* field) {
    if (is_set)
        fail(ErrorKind::Fault, "the simulator does not model \"{}\"", field);
}

// 7.1 reverses the channels and then swaps red and blue, before the swizzle. Both steps are their own inverses.
std::array<uint8_t, 4> stored_channel_order(const TextureRecord& record) {
    std::array<uint8_t, 4> order{0, 1, 2, 3};
    if (record.reverse)
        std::reverse(order.begin(), order.end());
    if (record.r_b_swap)
        std::swap(order[0], order[2]);
    return order;
}

runtime::Swizzle record_swizzle(const TextureRecord& record, uint32_t code) {
    if (code > TextureRecord::SwizzleAlpha)
        fail(ErrorKind::Fault, "swizzle {} is unknown", code);
    if (code < TextureRecord::SwizzleRed)
        return code == TextureRecord::SwizzleOne ? runtime::Swizzle::One : runtime::Swizzle::Zero;
    return runtime::Swizzle(stored_channel_order(record)[code - TextureRecord::SwizzleRed]);
}

void set_record_shape(runtime::Texture& texture, const TextureRecord& record, const qpu::TextureQuery& query) {
    // A 1D texture has no height. For a fetch, that field holds the upper bits of its width.
    texture.dimension =
        record.image_height == 0 && query.dimension != Dimension::Buffer ? Dimension::D1 : query.dimension;
    texture.is_array = query.is_array;
    texture.size = {record.image_width, 1, 1};
    texture.layers = query.is_array ? record.image_depth : 1;
    switch (texture.dimension) {
    case Dimension::Buffer: texture.size[0] |= record.image_height << 14; break;
    case Dimension::D1: break;
    case Dimension::D2: texture.size[1] = record.image_height; break;
    case Dimension::D3: texture.size = {record.image_width, record.image_height, record.image_depth}; break;
    case Dimension::Cube:
        texture.size[1] = record.image_height;
        texture.layers *= 6;
        break;
    }
    // An empty texture, such as a buffer smaller than a texel, reads like one that is not bound.
    if (texture.size[0] == 0 || record.image_depth == 0)
        texture.address = 0;
}

runtime::Texture record_texture(const TextureRecord& record, const qpu::TextureQuery& query, runtime::Format format) {
    refuse_record_field(record.flip_texture_x_axis, "Flip texture X Axis");
    refuse_record_field(record.flip_texture_y_axis, "Flip texture Y Axis");
    refuse_record_field(record.flip_s_and_t_on_incoming_request, "Flip S and T on incoming request");
    refuse_record_field(record.ahdr, "AHDR");
    refuse_record_field(record.transfer_func > TextureRecord::TransferFuncSrgb, "Transfer func");
    runtime::Texture texture{
        .address = record.texture_base_pointer,
        .format = format,
        .levels = uint8_t(record.max_level + 1),
        .base_level = uint8_t(record.base_level),
        .swizzle = {record_swizzle(record, record.swizzle_r), record_swizzle(record, record.swizzle_g),
                    record_swizzle(record, record.swizzle_b), record_swizzle(record, record.swizzle_a)}};
    if (record.srgb || record.transfer_func == TextureRecord::TransferFuncSrgb) {
        if (format.numeric != Numeric::Unorm || format.info().bits[0] != 8)
            fail(ErrorKind::Fault, "texture type {} cannot be sRGB", record.texture_type);
        texture.format.numeric = Numeric::Srgb;
    }
    set_record_shape(texture, record, query);
    return texture;
}

MipTree::Options mip_tree_options(const TextureRecord& record) {
    MipTree::Options options{record.array_stride_64_byte_aligned * 64};
    if (record.extended && record.level_0_is_strictly_uif)
        options.level_0 = {record.level_0_xor_enable, record.level_0_ub_pad};
    options.allows_xor = !(record.extended && record.uif_xor_disable);
    return options;
}

// 4.2 takes a border colour in the form in which its filter works on the texture's type, and for some types that
// depends on the size of the results.
uint32_t border_channel_42(uint32_t word, const TextureType& type, runtime::Format format, bool returns_32_bit) {
    const unsigned bits = format.info().bits[0];
    if (format.is_integer() || type.is_depth || bits == 32)
        return word;
    const bool is_fixed_point = !format.is_compressed() && (bits == 16 || (bits == 8 && returns_32_bit));
    if (is_fixed_point && format.numeric == Numeric::Unorm)
        return as_bits(float(uint16_t(word)) / 0xffff);
    if (is_fixed_point && format.numeric == Numeric::Snorm)
        return as_bits(float(int16_t(word)) / (bits == 16 ? 0x7fff : 0x3fff));
    if (returns_32_bit && format.numeric == Numeric::Float && bits < 16)
        return word;
    return as_bits(half_to_float(uint16_t(word)));
}

// In the order in which the texture stores its channels.
runtime::Texel record_border(const cle::SamplerState& sampler, const TextureRecord& texture, const TextureType& type,
                             runtime::Format format, const RecordKey& key) {
    const uint32_t one = format.one();
    runtime::Texel color{};
    switch (sampler.border_color_mode) {
    case cle::BorderColorMode::Mode0000: break;
    case cle::BorderColorMode::Mode0001: color[texture.reverse_standard_border_color ? 0 : 3] = one; break;
    case cle::BorderColorMode::Mode1111: color.fill(one); break;
    case cle::BorderColorMode::Follows:
        color = {sampler.border_color_word_0, sampler.border_color_word_1, sampler.border_color_word_2,
                 sampler.border_color_word_3};
        for (unsigned i = 0; i < 4 && key.version == 42; ++i)
            color[i] = border_channel_42(color[i], type, format, key.query.returns_32_bit);
    }
    runtime::Texel stored;
    for (unsigned i = 0; i < 4; ++i)
        stored[stored_channel_order(texture)[i]] = color[i];
    return stored;
}

runtime::Sampler record_sampler(const cle::SamplerState& record, const TextureType& type) {
    using runtime::Filter;
    using runtime::Wrap;
    refuse_record_field(record.wrap_i_border, "Wrap I Border");
    refuse_record_field(record.srgb_disable, "sRGB Disable");
    // In the order of cle::WrapMode.
    constexpr Wrap wraps[] = {Wrap::Repeat, Wrap::ClampToEdge, Wrap::MirroredRepeat, Wrap::ClampToBorder,
                              Wrap::MirrorClampToEdge};
    // Drivers give Never to a sampler that does not compare.
    const bool filters = type.can_filter() || record.depth_compare_function != cle::CompareFunction::Never;
    return {.mag_filter = record.mag_filter_nearest || !filters ? Filter::Nearest : Filter::Linear,
            .min_filter = record.min_filter_nearest || !filters ? Filter::Nearest : Filter::Linear,
            .mip_filter =
                record.mip_filter_nearest || !filters ? runtime::MipFilter::Nearest : runtime::MipFilter::Linear,
            .wrap = {wraps[unsigned(record.wrap_s)], wraps[unsigned(record.wrap_t)], wraps[unsigned(record.wrap_r)]},
            .compare = runtime::Compare(record.depth_compare_function),
            .lod_bias = record.fixed_bias,
            .min_lod = record.min_level_of_detail,
            .max_lod = record.max_level_of_detail,
            .max_anisotropy = uint8_t(record.anisotropy_enable && filters ? 2 << record.maximum_anisotropy : 1),
            .subtexel_bits = 8};
}

DecodedRecords decode_records(const RecordKey& key) {
    const auto record = cle::decode<TextureRecord>(key.version, key.texture.data());
    const TextureType type = texture_type(record.texture_type);
    qpu::TextureState state{record_texture(record, key.query, type.format)};
    state.texture.block_decoder = key.block_decoder;
    state.suits_shader = false;
    if (key.query.sampler_address != 0) {
        const auto sampler = cle::decode<cle::SamplerState>(key.version, key.sampler.data());
        state.sampler = record_sampler(sampler, type);
        state.sampler.border = record_border(sampler, record, type, state.texture.format, key);
    }
    return {key, MipTree(state.texture, mip_tree_options(record)), state};
}

} // namespace

qpu::TextureState TextureRecords::find(runtime::Memory& memory, const qpu::TextureQuery& query) const {
    constexpr unsigned index_bits = 6;
    auto& cache = runtime::thread_cache<std::array<DecodedRecords, 1 << index_bits>>();
    // Multiplying by an odd constant spreads aligned addresses over the top bits.
    DecodedRecords& entry =
        cache[(query.texture_address + 3 * query.sampler_address) * 0x9e3779b1 >> (32 - index_bits)];
    try {
        RecordKey key{query, gpu_.model.version, gpu_.block_decoder};
        memory.read(query.texture_address, key.texture.data(), key.texture.size());
        if (query.sampler_address != 0)
            memory.read(query.sampler_address, key.sampler.data(), key.sampler.size());
        if (key != entry.key) {
            entry = decode_records(key);
            entry.state.texture.placement = &entry.tree;
        }
    } catch (const Error& error) {
        fail(error.kind(), "texture state at 0x{:x}, with sampler state at 0x{:x}: {}", query.texture_address,
             query.sampler_address, error.what());
    }
    return entry.state;
}

} // namespace tepui::v3d_device
