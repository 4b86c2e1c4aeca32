// The driver's side of the binding ABI that broadcom/compiler/launch.h describes. A V3D shader reads its uniforms as a
// stream, in the order of its instructions, so each draw or dispatch builds that stream from the bound state.
#include "driver/v3d/shader.h"

#include "broadcom/simulator/dispatch.h"
#include "util/archive.h"
#include "util/bits.h"

namespace tepui::driver {
namespace {

// Of a lookup's second configuration word.
constexpr uint32_t unnormalized_bit = 2;

uint32_t v3d_address_of(const runtime::ScopedRegion& region) {
    return region ? uint32_t(region->address()) : 0;
}

uint32_t v3d_wrap_modes(const runtime::Sampler& sampler) {
    // In the order of runtime::Wrap.
    constexpr uint32_t codes[] = {0, 2, 1, 3, 4};
    return codes[unsigned(sampler.wrap[0])] << 10 | codes[unsigned(sampler.wrap[1])] << 13 |
           codes[unsigned(sampler.wrap[2])] << 16;
}

uint32_t v3d_texture_size(const runtime::Texture& texture, uint32_t axis) {
    if (axis < 3)
        return texture.level_size(texture.base_level)[axis];
    return texture.dimension == runtime::Dimension::Cube ? texture.layers / 6 : texture.layers;
}

uint32_t v3d_framebuffer_layers(const runtime::DrawState& draw) {
    uint32_t layers = 256; // as many as a vertex's header can name
    for (const std::optional<runtime::ColorTarget>& color : draw.colors)
        layers = color ? std::min(layers, color->attachment.layers) : layers;
    for (const std::optional<runtime::Attachment>* other : {&draw.depth, &draw.stencil})
        layers = *other ? std::min(layers, other->value().layers) : layers;
    return layers;
}

// UniformKind::TexelFormat says what each value of `which` asks for.
uint32_t v3d_texel_format_word(runtime::Format format, uint32_t which) {
    using Encoding = v3d::TexelEncoding;
    // In the order of runtime::Numeric.
    constexpr Encoding encodings[] = {Encoding::Unorm, Encoding::Snorm, Encoding::Uint,
                                      Encoding::Int,   Encoding::Float, Encoding::Unorm};
    if (format.numeric == runtime::Numeric::Srgb || format.layout == runtime::Layout::R24X8)
        fail(ErrorKind::Unsupported, "V3D does not support stores to sRGB or 24-bit depth images");
    if (which == 5)
        return format.layout == runtime::Layout::BGRA8 ? 1 : 0;
    if (which == 4)
        return uint32_t(encodings[unsigned(format.numeric)]);
    if (which >= format.channels())
        return 0;
    if (format.layout == runtime::Layout::RGB10A2)
        return which < 3 ? 10 : 2;
    if (format.layout == runtime::Layout::RG11B10)
        return which < 2 ? 11 : 10;
    return format.bytes() * 8 / format.channels();
}

// 3.3 cannot filter 32-bit results, so the state that returns them takes the nearest texel.
runtime::Sampler without_filtering(runtime::Sampler sampler) {
    sampler.min_filter = sampler.mag_filter = runtime::Filter::Nearest;
    sampler.mip_filter = std::min(sampler.mip_filter, runtime::MipFilter::Nearest);
    return sampler;
}

// Whether 16-bit floats would lose some of the texture's precision. Only 3.3 asks.
bool needs_32_bit_results(const qpu::Device& device, const Descriptor& descriptor) {
    const runtime::Format format = descriptor.texture.format;
    const unsigned bits = format.bytes() * 8 / format.channels();
    const bool is_wide = bits > 16 || (bits == 16 && format.numeric != runtime::Numeric::Float);
    if (is_wide && qpu::blends_texels(descriptor.sampler))
        fail(ErrorKind::Unsupported, "{} does not support linear filtering of textures that need 32-bit results",
             device.name);
    return is_wide;
}

} // namespace

V3dShader::V3dShader(const qpu::Device& device, const CompiledShader& compiled)
    : compiled_(compiled), info_(from_archive<v3d::Launch>(compiled.launch)),
      program_(device, compiled.code, {info_.threads, info_.single_segment}) {}

// Scratch and shared memory are made at the first launch, and kept for later ones.
void V3dShader::allocate_working_memory(runtime::Memory& memory) {
    const auto allocate = [&](runtime::ScopedRegion& region, const char* name, uint64_t bytes) {
        if (bytes > 0 && !region)
            region = {memory, memory.allocate(name, bytes, runtime::Fill::Undefined)};
    };
    allocate(scratch_, "scratch memory",
             uint64_t{info_.spill_bytes_per_thread} * qpu::simulated_qpus * qpu::max_threads);
    allocate(shared_, "shared memory", uint64_t{info_.compute.shared_bytes} * qpu::workgroup_slots);
}

void V3dShader::bind(const Launch& launch) {
    allocate_working_memory(launch.memory);
    states_ = {};
    std::vector<uint32_t> words;
    words.reserve(info_.uniforms.size());
    for (const v3d::Uniform& uniform : info_.uniforms)
        words.push_back(uniform_word(launch, uniform));
    uniforms_ = {};
    if (!words.empty()) {
        uniforms_ = {launch.memory, launch.memory.allocate_words("uniform stream", words)};
        uniforms_->read_only = true;
    }
    if (compiled_.stage != Stage::Compute)
        thread_.emplace(program_, qpu::Machine{launch.memory, states_, launch.counters});
}

uint32_t V3dShader::uniform_word(const Launch& launch, const v3d::Uniform& uniform) {
    using Kind = v3d::UniformKind;
    const StageState& stage = launch.stage(compiled_.stage);
    const uint32_t data = uniform.data;
    switch (uniform.kind) {
    case Kind::Constant: return data;
    case Kind::BufferWord: return stage.uniform_word(data);
    case Kind::DefaultBlockAddress: return uint32_t(stage.uniforms_address) + data;
    case Kind::ConstantDataAddress: return uint32_t(stage.constant_data_address) + data;
    case Kind::SharedAddress: return v3d_address_of(shared_) + data;
    case Kind::SpillAddress: return v3d_address_of(scratch_) + data;
    case Kind::ViewportScale:
        return as_bits(launch.viewport.scale.at(data) * float(data < 2 ? device().subpixels_per_pixel : 1));
    case Kind::ViewportDepthOffset: return as_bits(launch.viewport.offset[2]);
    case Kind::WorkgroupCount: return launch.workgroups.at(data);
    case Kind::WorkgroupBase: return launch.base_workgroup.at(data);
    case Kind::FramebufferLayers: return v3d_framebuffer_layers(*launch.draw);
    case Kind::AllSamples: return low_mask(launch.draw->setup.rules.samples.count);
    case Kind::DrawParameter: return std::array{launch.base_vertex, launch.base_instance, launch.draw_id}.at(data);
    default: break;
    }
    Descriptor descriptor = stage.descriptor(uniform.resource, uniform.element);
    // A comparison's one result is taken from the first channel.
    if (stage.interface->resources[uniform.resource].shadow)
        descriptor.texture.swizzle = runtime::Texture{}.swizzle;
    return resource_word(descriptor, uniform);
}

uint32_t V3dShader::resource_word(const Descriptor& descriptor, const v3d::Uniform& uniform) {
    using Kind = v3d::UniformKind;
    const uint32_t data = uniform.data;
    switch (uniform.kind) {
    case Kind::BufferAddress: return uint32_t(descriptor.address) + data;
    case Kind::BufferSize: return descriptor.size;
    case Kind::TextureState:
    case Kind::HalfTextureState: {
        if (const unsigned samples = descriptor.texture.samples; samples != 1 && samples != qpu::tile_samples)
            fail(ErrorKind::Unsupported, "V3D has textures of 1 or 4 samples, and not {}", samples);
        const bool is_wide = uniform.kind == Kind::TextureState;
        states_.textures.push_back(
            {descriptor.texture, is_wide ? without_filtering(descriptor.sampler) : descriptor.sampler, is_wide});
        return qpu::ListedTextureStates::state_address(states_.textures.size() - 1) | data;
    }
    case Kind::TextureIsWide: return needs_32_bit_results(device(), descriptor) ? 1 : 0;
    case Kind::TextureBaseLevel:
        return data == 0 ? as_bits(float(descriptor.texture.base_level)) : descriptor.texture.base_level;
    case Kind::SamplerState:
        states_.samplers.push_back(descriptor.sampler);
        return qpu::ListedTextureStates::state_address(states_.samplers.size() - 1) | data |
               (descriptor.sampler.unnormalized ? unnormalized_bit : 0);
    case Kind::TextureSize: return v3d_texture_size(descriptor.texture, data);
    case Kind::TextureInverseSize: return as_bits(1 / float(v3d_texture_size(descriptor.texture, data)));
    case Kind::TextureLevels: return descriptor.texture.query_levels();
    case Kind::TextureSamples: return descriptor.texture.samples;
    case Kind::TexelFormat: return v3d_texel_format_word(descriptor.texture.format, data);
    case Kind::TextureWrapModes: return v3d_wrap_modes(descriptor.sampler) | data;
    default: fail(ErrorKind::InvalidInput, "the shader has a uniform of unknown kind {}", unsigned(uniform.kind));
    }
}

void V3dShader::dispatch(const Launch& launch) {
    // A shader that adds the base to its workgroup id itself must not get it from the dispatcher too.
    const auto first_workgroup = info_.compute.dispatch_base ? std::array<uint32_t, 3>{} : launch.base_workgroup;
    if (scratch_)
        scratch_->reuse(launch.counters.trap_undefined);
    try {
        qpu::dispatch(program_, {launch.memory, states_, launch.counters},
                      {.workgroups = launch.workgroups,
                       .first_workgroup = first_workgroup,
                       .workgroup_size = launch.stage(Stage::Compute).interface->workgroup_invocations(),
                       .uniforms_address = v3d_address_of(uniforms_),
                       .shared = shared_ ? &*shared_ : nullptr,
                       .shared_bytes_per_workgroup = info_.compute.shared_bytes});
    } catch (const Error& error) {
        fail_in_stage(error);
    }
}

qpu::Thread& V3dShader::start_thread(qpu::ThreadStart start) {
    start.uniforms_address = v3d_address_of(uniforms_);
    start.thread_index = qpu::thread_index_of(threads_started_++, info_.threads);
    if (const uint64_t bytes = info_.spill_bytes_per_thread)
        scratch_->set_defined(scratch_->address() + start.thread_index * bytes, bytes, !thread_->traps_undefined());
    thread_->start(start);
    return *thread_;
}

void V3dShader::finish_thread() {
    try {
        thread_->run_to_end();
    } catch (const Error& error) {
        fail_in_stage(error);
    }
}

void V3dShader::fail_in_stage(const Error& error) const {
    fail(error.kind(), "{}{} shader: {}", compiled_.binning ? "binning " : "", stage_name(compiled_.stage),
         error.what());
}

} // namespace tepui::driver
