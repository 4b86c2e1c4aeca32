// Dispatches. Descriptors are looked up in the bound sets when the command runs, not when it is recorded. The code is
// loaded from the pipeline's container, so every dispatch also tests what a driver's disk cache would hold.
#include <cstring>

#include "api/container.h"
#include "util/error.h"
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

class BoundState : public driver::Bindings {
public:
    explicit BoundState(const Execution& execution) : execution_(execution) {}

    void fill_uniforms(const Interface&, std::span<uint8_t> block) override {
        std::copy_n(execution_.push_constants.begin(), std::min<size_t>(block.size(), max_push_bytes), block.begin());
    }

    driver::Descriptor descriptor(const Resource& resource, uint32_t element) override {
        const BoundSet& bound = execution_.sets.at(resource.set);
        if (bound.set == nullptr || !bound.set->layout.bindings.contains(resource.binding))
            fail(ErrorKind::Fault, "nothing is bound at set {}, binding {}", resource.set, resource.binding);
        const VkDescriptorSetLayout_T::Binding& binding = bound.set->layout.bindings.at(resource.binding);
        const VkDescriptorSet_T::Slot& slot = bound.set->slots.at(binding.first + element);
        driver::Descriptor descriptor = slot.descriptor;
        if (binding.is_dynamic())
            descriptor.address += bound.dynamic_offsets.at(binding.first_dynamic + element);
        if (slot.encoded)
            decoded_images_.push_back(decode_image(execution_.device->gpu.memory, *slot.encoded, descriptor.texture));
        return descriptor;
    }

private:
    const Execution& execution_;
    std::vector<runtime::ScopedRegion> decoded_images_;
};

void run_dispatch(Execution& execution, const Index3& base, const Index3& count) {
    if (execution.pipeline == nullptr)
        fail(ErrorKind::Fault, "a dispatch has no pipeline");
    VkPipeline_T& pipeline = *execution.pipeline;
    const std::lock_guard lock(execution.device->gpu_mutex);
    try {
        if (!pipeline.program)
            pipeline.program.emplace(from_container(container_of(*pipeline.compiled), ""));
        BoundState state(execution);
        execution.device->gpu.counters.step_limit = pipeline.settings.step_limit;
        execution.device->gpu.counters.trap_undefined = pipeline.settings.trap_undefined;
        execution.device->gpu.dispatch(*pipeline.program, state, count, base);
    } catch (const Error& error) {
        throw error.in_file("shader " + pipeline.hash);
    }
}

} // namespace

void CmdDispatchBase(VkCommandBuffer commandBuffer, uint32_t baseGroupX, uint32_t baseGroupY, uint32_t baseGroupZ,
                     uint32_t groupCountX, uint32_t groupCountY, uint32_t groupCountZ) {
    commandBuffer->commands.emplace_back([=](Execution& execution) {
        run_dispatch(execution, {baseGroupX, baseGroupY, baseGroupZ}, {groupCountX, groupCountY, groupCountZ});
    });
}

void CmdDispatch(VkCommandBuffer commandBuffer, uint32_t groupCountX, uint32_t groupCountY, uint32_t groupCountZ) {
    CmdDispatchBase(commandBuffer, 0, 0, 0, groupCountX, groupCountY, groupCountZ);
}

void CmdDispatchIndirect(VkCommandBuffer commandBuffer, VkBuffer buffer, VkDeviceSize offset) {
    commandBuffer->commands.emplace_back([=](Execution& execution) {
        Index3 count{};
        std::memcpy(count.data(), buffer->place.host + offset, sizeof count);
        run_dispatch(execution, {}, count);
    });
}

} // namespace tepui::vk
