#include "freedreno/simulator/descriptor_writer.h"

#include <cmath>

#include "freedreno/simulator/descriptor_fields.h"
#include "freedreno/simulator/formats.h"
#include "freedreno/simulator/texture_unit.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr uint32_t row_alignment = 64, layer_alignment = 4096;
constexpr uint32_t border_color_words = 32;

template <typename Value, size_t Count>
uint32_t field_for(const Value (&values)[Count], Value value) {
    return std::ranges::find(values, value) - values;
}

void put_address(TextureDescriptor& words, uint64_t address) {
    texture_field::address_low.put(words, uint32_t(address));
    texture_field::address_high.put(words, uint32_t(address >> 32));
}

void put_size(TextureDescriptor& words, DescriptorField field, uint32_t size) {
    if (!field.holds(size))
        fail(ErrorKind::Limit, "a texture is too large for the hardware's descriptor");
    field.put(words, size);
}

TextureDescriptor describe_texels(const runtime::Texture& texture) {
    const std::optional<FormatFields> format = fields_of(texture.format);
    if (!format)
        fail(ErrorKind::Unsupported, "the hardware has no format for a texture that is bound");
    TextureDescriptor words{};
    texture_field::format.put(words, format->number);
    texture_field::swap.put(words, format->swap);
    texture_field::srgb.put(words, format->is_srgb);
    texture_field::type.put(words, field_for(dimension_of_type, texture.dimension));
    for (unsigned i = 0; i < 4; ++i)
        texture_field::swizzle.nth(i).put(words, unsigned(texture.swizzle[i]));
    return words;
}

// The levels that shaders see, linear, at an address that is still to come. Gives the bytes that they take.
uint64_t lay_out(TextureDescriptor& words, const runtime::Texture& packed) {
    namespace field = texture_field;
    if (packed.dimension == runtime::Dimension::Buffer) {
        put_size(words, field::elements, packed.size[0]);
        field::element_texels.put(words, 1);
        return uint64_t{packed.size[0]} * packed.format.bytes();
    }
    runtime::Texture seen = packed;
    seen.size = packed.level_size(packed.base_level);
    seen.levels = packed.query_levels();
    const unsigned last = seen.levels - 1;
    const bool is_3d = seen.dimension == runtime::Dimension::D3;
    put_size(words, field::width, seen.size[0]);
    put_size(words, field::height, seen.size[1]);
    put_size(words, field::depth,
             is_3d ? seen.size[2] : seen.layers / (seen.dimension == runtime::Dimension::Cube ? 6 : 1));
    put_size(words, field::last_level, last);
    field::log_samples.put(words, std::countr_zero(seen.samples));

    const std::array<uint32_t, 3> blocks = seen.level_blocks(0);
    ImageLayout layout{.pitch = align_up(blocks[0] * seen.format.bytes() * seen.samples, row_alignment)};
    layout.array_pitch = align_up(layout.pitch * blocks[1], layer_alignment);
    const Image image(seen, layout);
    if (is_3d)
        field::min_slice_pitch.put(words, image.slice_offset(last, 1) - image.slice_offset(last, 0));
    else
        layout.array_pitch = align_up(
            image.slice_offset(last, 0) + image.surface(last).pitch() * seen.level_blocks(last)[1], layer_alignment);
    field::pitch.put(words, layout.pitch);
    field::array_pitch.put(words, layout.array_pitch);
    return is_3d ? image.slice_offset(last, seen.level_size(last)[2]) : uint64_t{layout.array_pitch} * seen.layers;
}

// Calls visit(address in the packed texture, offset in its copy, bytes) for each row.
void for_each_row(const runtime::Texture& packed, const Image& image, auto visit) {
    const bool is_3d = packed.dimension == runtime::Dimension::D3;
    for (unsigned level = 0; level < image.texture().levels; ++level) {
        const unsigned stored = packed.base_level + level;
        const std::array<uint32_t, 3> blocks = packed.level_blocks(stored);
        for (uint32_t slice = 0; slice < (is_3d ? blocks[2] : packed.layers); ++slice)
            for (uint32_t y = 0; y < blocks[1]; ++y)
                visit(packed.texel_address(stored, is_3d ? 0 : slice, {0, y, is_3d ? slice : 0}),
                      image.slice_offset(level, slice) + image.surface(level).offset(0, y),
                      size_t{blocks[0]} * packed.format.bytes() * packed.samples);
    }
}

bool has_same_texels(const runtime::Texture& a, const runtime::Texture& b) {
    const auto key = [](const runtime::Texture& t) {
        return std::tuple(t.address, t.format.bytes(), t.format.info().block_width,
                          t.dimension == runtime::Dimension::D3, t.dimension == runtime::Dimension::Buffer, t.size,
                          t.layers, t.levels, t.samples, t.base_level, t.query_levels());
    };
    return key(a) == key(b);
}

uint32_t fixed_lod(float lod, float least) {
    return std::lround(std::clamp(lod * lod_steps, least * lod_steps, 16 * lod_steps - 1));
}

} // namespace

TextureDescriptor describe_buffer(uint64_t address, uint32_t elements, runtime::Format format) {
    const runtime::Texture texture{.format = format, .dimension = runtime::Dimension::Buffer, .size = {elements, 1, 1}};
    TextureDescriptor words = describe_texels(texture);
    if (address == 0)
        return words;
    if (address % row_alignment % format.bytes() != 0)
        fail(ErrorKind::InvalidInput, "a buffer is bound at {:#x}, which is not a multiple of {}", address,
             format.bytes());
    lay_out(words, texture);
    put_address(words, address / row_alignment * row_alignment);
    texture_field::first_element.put(words, address % row_alignment / format.bytes());
    return words;
}

runtime::Region& DescriptorWriter::allocate(const char* name, uint64_t bytes) {
    return *regions_.emplace_back(memory_, memory_.allocate(name, bytes));
}

template <typename Entry>
uint64_t DescriptorWriter::upload_table(const std::vector<Entry>& table) {
    if (table.empty())
        return 0;
    const runtime::Region& region = allocate("descriptors", table.size() * sizeof(Entry));
    std::memcpy(region.bytes().data(), table.data(), region.size());
    return region.address();
}

std::shared_ptr<const Resources> DescriptorWriter::upload(const StageDescriptors& descriptors) {
    // With no count to end a table, a descriptor past its end is a fault.
    return std::make_shared<TextureUnit>(DescriptorTables{.textures = {upload_table(descriptors.textures), ~0U},
                                                          .images = {upload_table(descriptors.images), ~0U},
                                                          .samplers = upload_table(descriptors.samplers),
                                                          .border_colors = upload_table(border_colors_),
                                                          .uniform_buffers = descriptors.uniform_buffers,
                                                          .bindless_sets = {upload_table(descriptors.bindless)}});
}

Image DescriptorWriter::allocate_texture(const runtime::Texture& shape, TextureDescriptor& words) {
    words = describe_texels(shape);
    put_address(words, allocate("the copy of a texture", lay_out(words, shape)).address());
    return TextureView(words, nullptr).image;
}

DescriptorWriter::Copy& DescriptorWriter::copy_of(const runtime::Texture& packed) {
    for (Copy& copy : copies_)
        if (has_same_texels(copy.packed, packed))
            return copy;
    TextureDescriptor words;
    const Image image = allocate_texture(packed, words);
    runtime::Region& region = *regions_.back();
    Copy& copy = copies_.emplace_back(Copy{packed, image, &region});
    for_each_row(packed, copy.image, [&](uint64_t address, uint32_t offset, size_t bytes) {
        memory_.read(address, region.at(region.address() + offset, bytes).data(), bytes);
    });
    return copy;
}

TextureDescriptor DescriptorWriter::describe_texture(const runtime::Texture& texture, bool is_written) {
    using runtime::Swizzle;
    if (texture.query_levels() == 0 || texture.size[0] == 0)
        return describe_texels(
            {.format = texture.format, .swizzle = {Swizzle::Zero, Swizzle::Zero, Swizzle::Zero, Swizzle::One}});
    TextureDescriptor words = describe_texels(texture);
    // A buffer of texels stays where it is if it can, since a shader may also reach it as a storage buffer.
    if (texture.dimension == runtime::Dimension::Buffer &&
        texture.address % row_alignment % texture.format.bytes() == 0) {
        const uint32_t texels = words[0];
        words = describe_buffer(texture.address, texture.size[0], texture.format);
        words[0] = texels;
        return words;
    }
    Copy& copy = copy_of(texture);
    if (is_written && copy.before.empty())
        copy.before.assign(copy.region->bytes().begin(), copy.region->bytes().end());
    lay_out(words, texture);
    put_address(words, copy.region->address());
    return words;
}

// Only texels that have changed go back, since two images may be views that overlap.
void DescriptorWriter::copy_back() {
    for (const Copy& copy : copies_) {
        if (copy.before.empty())
            continue;
        const uint8_t* now = copy.region->bytes().data();
        const size_t texel = copy.packed.format.bytes();
        for_each_row(copy.packed, copy.image, [&](uint64_t address, uint32_t offset, size_t bytes) {
            for (size_t at = 0; at < bytes; at += texel)
                if (std::memcmp(now + offset + at, &copy.before[offset + at], texel) != 0)
                    memory_.write(address + at, now + offset + at, texel);
        });
    }
}

SamplerDescriptor DescriptorWriter::describe_sampler(const runtime::Sampler& sampler, bool has_integer_border) {
    namespace field = sampler_field;
    const auto filter = [&](runtime::Filter given) { return unsigned(given) * (sampler.max_anisotropy > 1 ? 2 : 1); };
    SamplerDescriptor words{};
    field::mag_filter.put(words, filter(sampler.mag_filter));
    field::min_filter.put(words, filter(sampler.min_filter));
    field::log_anisotropy.put(words, std::bit_width(unsigned(sampler.max_anisotropy / 2)));
    field::blends_levels.put(words, sampler.mip_filter == runtime::MipFilter::Linear);
    field::has_no_levels.put(words, sampler.mip_filter == runtime::MipFilter::None);
    for (unsigned axis = 0; axis < 3; ++axis)
        field::wrap.nth(axis).put(words, field_for(wrap_of_field, sampler.wrap[axis]));
    field::compare.put(words, unsigned(sampler.compare));
    field::has_seams.put(words, !sampler.seamless_cubes);
    field::unnormalized.put(words, sampler.unnormalized);
    field::lod_bias.put(words, fixed_lod(sampler.lod_bias, -16));
    field::min_lod.put(words, fixed_lod(sampler.min_lod, 0));
    field::max_lod.put(words, fixed_lod(sampler.max_lod, 0));
    field::reduction.put(words, unsigned(sampler.reduction));
    field::border_offset.put(words, 4 * border_colors_.size());

    using runtime::Layout;
    using runtime::Numeric;
    std::array<uint32_t, border_color_words> color{};
    const Numeric plain = has_integer_border ? Numeric::Sint : Numeric::Float;
    const runtime::Format formats[] = {{Layout::R32, plain},
                                       {Layout::R16, plain},
                                       {Layout::R16},
                                       {Layout::R16, Numeric::Snorm},
                                       {Layout::R8},
                                       {Layout::R8, Numeric::Snorm},
                                       {Layout::R8, Numeric::Srgb},
                                       {Layout::RGBA4},
                                       {Layout::R5G6B5},
                                       {Layout::RGB5A1},
                                       {Layout::RGB10A2},
                                       {Layout::R24X8}};
    for (const runtime::Format format : formats) {
        const BorderPart part = border_part_for(format);
        runtime::Texel border = sampler.border;
        // Signed and unsigned integers share their 16 bits.
        for (uint32_t& word : border)
            if (part.format == runtime::Format{Layout::RGBA16, Numeric::Sint})
                word = uint32_t(int16_t(std::clamp<int32_t>(int32_t(word), INT16_MIN, UINT16_MAX)));
        part.format.encode(border, reinterpret_cast<uint8_t*>(color.data()) + part.offset);
    }
    border_colors_.insert(border_colors_.end(), color.begin(), color.end());
    return words;
}

// The size counts vec4s, so a range that ends inside one is copied with zeros after it.
uint64_t DescriptorWriter::describe_uniform_buffer(uint64_t address, uint32_t bytes) {
    constexpr uint32_t max_bytes = uniform_buffer_bytes(~uint64_t{0});
    bytes = std::min(bytes, max_bytes);
    if (address == 0 || bytes == 0)
        return 0;
    if (bytes % 16 != 0) {
        runtime::Region& padded = allocate("the copy of a uniform buffer", align_up(bytes, 16));
        memory_.read(address, padded.bytes().data(), bytes);
        address = padded.address();
    }
    return address | uint64_t{divide_up(bytes, 16)} << uniform_buffer_size_bit;
}

} // namespace tepui::adreno
