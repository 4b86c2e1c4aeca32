#include "driver/bound_launch.h"

namespace tepui::driver {

BoundLaunch::BoundLaunch(Device& device, const CompiledPipeline& pipeline, Bindings& bindings, uint32_t view)
    : Launch{device.memory, device.counters} {
    for (const CompiledStage& stage : pipeline.stages)
        bind(stage.interface, bindings, view);
}

runtime::Region& BoundLaunch::allocate_block(const char* name, uint32_t size) {
    constexpr uint32_t block_padding = 64;
    runtime::Region& region = memory.allocate(name, align_up(std::max(size, 1U), block_padding));
    blocks_.emplace_back(memory, region);
    region.read_only = true;
    return region;
}

// Shaders read uniform buffers in whole words. A GPU maps whole pages, but a region here may end inside a word.
Descriptor BoundLaunch::with_whole_words(const Resource& resource, Descriptor buffer) {
    if (resource.kind != ResourceKind::UniformBuffer || buffer.size % 4 == 0 ||
        memory.find(buffer.address, align_up(buffer.size, 4)) != nullptr)
        return buffer;
    const runtime::Region& copy = allocate_block("a uniform buffer", buffer.size);
    memory.read(buffer.address, copy.bytes().data(), buffer.size);
    buffer.address = copy.address();
    return buffer;
}

void BoundLaunch::bind(const Interface& interface, Bindings& bindings, uint32_t view) {
    StageState& state = stages[unsigned(interface.stage)];
    state.interface = &interface;
    const runtime::Region& uniforms = allocate_block("the uniforms", interface.uniform_bytes);
    bindings.fill_uniforms(interface, uniforms.bytes().first(interface.uniform_bytes));
    for (const Uniform& uniform : interface.uniforms)
        if (uniform.name == view_index_uniform)
            std::memcpy(&uniforms.bytes()[uniform.offset], &view, sizeof view);
    state.uniforms = uniforms.bytes();
    state.uniforms_address = uniforms.address();
    if (const size_t bytes = interface.constant_data.size() * 4; bytes != 0) {
        const runtime::Region& constants = allocate_block("the constant data", bytes);
        std::memcpy(constants.bytes().data(), interface.constant_data.data(), bytes);
        state.constant_data_address = constants.address();
    }
    for (const Resource& resource : interface.resources) {
        std::vector<Descriptor>& row = state.resources.emplace_back();
        for (uint32_t element = 0; element < resource.array_size; ++element)
            row.push_back(with_whole_words(resource, bindings.descriptor(resource, element)));
    }
}

} // namespace tepui::driver
