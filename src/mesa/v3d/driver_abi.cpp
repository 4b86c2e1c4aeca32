#include "mesa/v3d/driver_abi.h"

#include <algorithm>

#include "util/bits.h"

namespace tepui::mesa {
namespace {

using v3d::StreamWord;
using v3d::UniformKind;

enum class KnownTo : uint8_t { Both, OpenGl, Vulkan };

struct DriverWordInfo {
    quniform_contents contents;
    const char* name;
    KnownTo known_to = KnownTo::Both;
    bool has_unit = false; // in the top byte of its data, with an offset or configuration bits below
};

// The words that the adapter asks for.
constexpr DriverWordInfo driver_words[] = {
    {QUNIFORM_UNIFORM, "uniform"},
    {QUNIFORM_VIEWPORT_X_SCALE, "viewport x scale"},
    {QUNIFORM_VIEWPORT_Y_SCALE, "viewport y scale"},
    {QUNIFORM_VIEWPORT_Z_SCALE, "viewport z scale"},
    {QUNIFORM_VIEWPORT_Z_OFFSET, "viewport z offset"},
    {QUNIFORM_TMU_CONFIG_P0, "texture", KnownTo::Both, true},
    {QUNIFORM_TMU_CONFIG_P1, "sampler", KnownTo::Both, true},
    {QUNIFORM_IMAGE_TMU_CONFIG_P0, "image", KnownTo::Both, true},
    {QUNIFORM_UBO_ADDR, "uniform buffer", KnownTo::Both, true},
    {QUNIFORM_SSBO_OFFSET, "storage buffer"},
    {QUNIFORM_GET_UBO_SIZE, "uniform buffer size", KnownTo::Vulkan},
    {QUNIFORM_GET_SSBO_SIZE, "storage buffer size"},
    {QUNIFORM_TEXTURE_WIDTH, "texture width"},
    {QUNIFORM_TEXTURE_HEIGHT, "texture height"},
    {QUNIFORM_TEXTURE_DEPTH, "texture depth"},
    {QUNIFORM_TEXTURE_ARRAY_SIZE, "texture layers"},
    {QUNIFORM_TEXTURE_LEVELS, "texture levels"},
    {QUNIFORM_TEXTURE_SAMPLES, "texture samples", KnownTo::Vulkan},
    {QUNIFORM_IMAGE_WIDTH, "image width"},
    {QUNIFORM_IMAGE_HEIGHT, "image height"},
    {QUNIFORM_IMAGE_DEPTH, "image depth"},
    {QUNIFORM_IMAGE_ARRAY_SIZE, "image layers"},
    {QUNIFORM_USER_CLIP_PLANE, "clip planes", KnownTo::OpenGl},
    {QUNIFORM_LINE_WIDTH, "line width"},
    {QUNIFORM_AA_LINE_WIDTH, "smooth line width"},
    {QUNIFORM_NUM_WORK_GROUPS, "workgroup count"},
    {QUNIFORM_WORK_GROUP_BASE, "workgroup base", KnownTo::Vulkan},
    {QUNIFORM_SPILL_OFFSET, "scratch memory"},
    {QUNIFORM_SPILL_SIZE_PER_THREAD, "scratch bytes"},
    {QUNIFORM_SHARED_OFFSET, "shared memory"},
    {QUNIFORM_FB_LAYERS, "framebuffer layers"},
    {QUNIFORM_VIEW_INDEX, "view index", KnownTo::Vulkan},
    {QUNIFORM_DRAW_ID, "draw id", KnownTo::Vulkan},
    {QUNIFORM_INLINE_UBO_0, "inline block 0", KnownTo::Vulkan},
    {QUNIFORM_INLINE_UBO_1, "inline block 1", KnownTo::Vulkan},
    {QUNIFORM_INLINE_UBO_2, "inline block 2", KnownTo::Vulkan},
    {QUNIFORM_INLINE_UBO_3, "inline block 3", KnownTo::Vulkan},
};

constexpr unsigned unit_shift = 24;
constexpr uint32_t largest_inline_block = 4096; // v3dv's maxInlineUniformBlockSize

const DriverWordInfo& info_of(uint32_t contents) {
    const auto* const found = std::ranges::find(driver_words, quniform_contents(contents), &DriverWordInfo::contents);
    TEPUI_CHECK(found != std::end(driver_words));
    return *found;
}

// The `i`th of a family of words that Mesa numbers in a row.
quniform_contents counted_from(quniform_contents first, uint32_t i) {
    return quniform_contents(uint32_t(first) + i);
}

} // namespace

StreamWord driver_word(const V3dRequest& request, quniform_contents contents, uint32_t data) {
    const DriverWordInfo& info = info_of(contents);
    if (info.known_to == (request.is_vulkan() ? KnownTo::OpenGl : KnownTo::Vulkan))
        fail(ErrorKind::Unsupported, "{} cannot tell a shader the {}", request.is_vulkan() ? "v3dv" : "v3d", info.name);
    return {uint32_t(contents), info.has_unit ? data << unit_shift : data};
}

StreamWord V3dDriverAbi::word_for(const v3d::Uniform& wanted) const {
    const auto word = [&](quniform_contents contents, uint32_t data = 0) {
        return driver_word(request_, contents, data);
    };
    switch (wanted.kind) {
    case UniformKind::BufferWord:
        // An unrolled loop may name a word past the end, which the driver would read from its own memory.
        return wanted.data < interface_.uniform_bytes ? word(QUNIFORM_UNIFORM, wanted.data / 4)
                                                      : StreamWord::constant(0);
    case UniformKind::DefaultBlockAddress: return word(QUNIFORM_UBO_ADDR, 0);
    case UniformKind::ViewportScale:
        return word(std::array{QUNIFORM_VIEWPORT_X_SCALE, QUNIFORM_VIEWPORT_Y_SCALE, QUNIFORM_VIEWPORT_Z_SCALE}.at(
            wanted.data));
    case UniformKind::ViewportDepthOffset: return word(QUNIFORM_VIEWPORT_Z_OFFSET);
    case UniformKind::WorkgroupCount: return word(QUNIFORM_NUM_WORK_GROUPS, wanted.data);
    case UniformKind::SharedAddress: return word(QUNIFORM_SHARED_OFFSET);
    case UniformKind::SpillAddress: return word(QUNIFORM_SPILL_OFFSET);
    case UniformKind::FramebufferLayers: return word(QUNIFORM_FB_LAYERS);
    // The key does not say how many samples the framebuffer has, only whether they are rasterised one by one.
    case UniformKind::AllSamples: return StreamWord::constant(low_mask(V3D_MAX_SAMPLES));
    case UniformKind::DrawParameter:
        if (wanted.data != 2)
            fail(ErrorKind::Unsupported, "the driver cannot tell a shader the base {}",
                 wanted.data == 0 ? "vertex" : "instance");
        return word(QUNIFORM_DRAW_ID);
    default: return resource_word(wanted);
    }
}

StreamWord V3dDriverAbi::resource_word(const v3d::Uniform& wanted) const {
    const Resource& resource = interface_.resources.at(wanted.resource);
    const uint32_t unit = resource.binding + wanted.element;
    const bool is_uniform_buffer = resource.kind == ResourceKind::UniformBuffer;
    const bool is_image = resource.kind == ResourceKind::StorageImage;
    const auto word = [&](quniform_contents contents) { return driver_word(request_, contents, unit); };
    switch (wanted.kind) {
    case UniformKind::BufferAddress:
        // Uniform buffer 0 is the default block.
        return is_uniform_buffer ? driver_word(request_, QUNIFORM_UBO_ADDR, unit + 1) : word(QUNIFORM_SSBO_OFFSET);
    case UniformKind::BufferSize: return word(is_uniform_buffer ? QUNIFORM_GET_UBO_SIZE : QUNIFORM_GET_SSBO_SIZE);
    case UniformKind::TextureState: return word(is_image ? QUNIFORM_IMAGE_TMU_CONFIG_P0 : QUNIFORM_TMU_CONFIG_P0);
    case UniformKind::SamplerState: return word(QUNIFORM_TMU_CONFIG_P1);
    case UniformKind::TextureSize:
        return word(counted_from(is_image ? QUNIFORM_IMAGE_WIDTH : QUNIFORM_TEXTURE_WIDTH, wanted.data));
    case UniformKind::TextureLevels: return word(QUNIFORM_TEXTURE_LEVELS);
    case UniformKind::TextureSamples: return word(QUNIFORM_TEXTURE_SAMPLES);
    default: fail(ErrorKind::Internal, "Mesa's drivers have no uniform for kind {}", unsigned(wanted.kind));
    }
}

// All shaders of a context or a pipeline share one buffer, in which each thread has room for the largest.
StreamWord V3dDriverAbi::scratch_stride() const {
    return driver_word(request_, QUNIFORM_SPILL_SIZE_PER_THREAD);
}

std::string V3dDriverAbi::describe(StreamWord word) const {
    if (word.is_constant())
        return fmt::format("0x{:08x} / {:g}", word.addend, as_float(word.addend));
    const DriverWordInfo& info = info_of(word.kind);
    return info.has_unit ? fmt::format("{} {} + {}", info.name, word.slot >> unit_shift, word.addend)
                         : fmt::format("{}, {}", info.name, word.slot);
}

// The driver has stored the sampler's border colour in the size that the key names, so the lookup must keep to it.
bool V3dDriverAbi::returns_halves(nir::Op lookup, const Resource& texture, const v3d::Uniform& sampler) const {
    const bool has_default_sampler = lookup == nir::Op::tex_fetch && request_.is_vulkan();
    const uint32_t unit =
        has_default_sampler ? texture.set : interface_.resources.at(sampler.resource).binding + sampler.element;
    TEPUI_CHECK(unit < std::size(request_.key.sampler));
    return request_.key.sampler[unit].return_size != 32;
}

bool V3dDriverAbi::takes_halves(uint32_t target) const {
    return (request_.fragment_key().f32_color_rb >> target & 1) == 0;
}

// v3dv numbers its inline blocks before the other uniform buffers.
std::optional<StreamWord> V3dDriverAbi::inline_word(const v3d::Uniform& buffer, uint32_t offset) const {
    const uint32_t unit = interface_.resources.at(buffer.resource).binding + buffer.element;
    if (unit >= request_.compiler.max_inline_uniform_buffers || offset >= largest_inline_block)
        return std::nullopt;
    return driver_word(request_, counted_from(QUNIFORM_INLINE_UBO_0, unit), offset / 4);
}

bool V3dDriverAbi::can_add(StreamWord address, uint32_t more) const {
    return more == 0 || (info_of(address.kind).has_unit && uint64_t{address.addend} + more < 1U << unit_shift);
}

// For an indirect dispatch, v3dv rewrites only the last place of each workgroup count.
bool V3dDriverAbi::may_repeat(StreamWord word) const {
    return word.kind != QUNIFORM_NUM_WORK_GROUPS || !request_.is_vulkan();
}

uint32_t V3dDriverAbi::storage_buffer_alignment() const {
    return request_.is_vulkan() ? 16 : 4;
}

} // namespace tepui::mesa
