// A dispatch, and the message that says where one has faulted. Draws are in draw.cpp.
#include "driver/device.h"

#include "driver/bound_launch.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::driver {

namespace {

// An instruction has only an address, so the buffer that it meant is taken to be the one whose range is nearest.
std::string describe_nearest_buffer(const Launch& launch) {
    const StageState& stage = launch.stage(Stage::Compute);
    const std::optional<uint64_t> address = launch.memory.fault_address;
    std::string description;
    uint64_t least_distance = UINT64_MAX;
    for (size_t row = 0; address && row < stage.resources.size(); ++row) {
        const Resource& resource = stage.interface->resources[row];
        for (uint32_t element = 0; element < resource.array_size; ++element) {
            const Descriptor& buffer = stage.resources[row][element];
            const uint64_t inside = std::clamp(*address, buffer.address, buffer.address + buffer.size);
            const uint64_t distance = std::max(inside, *address) - std::min(inside, *address);
            if (resource.kind > ResourceKind::AtomicCounterBuffer || distance >= least_distance)
                continue;
            least_distance = distance;
            const std::string name = resource.name + (resource.array_size > 1 ? fmt::format("[{}]", element) : "");
            description =
                fmt::format("; that is byte {} of the nearest bound buffer, '{}' at set {}, binding {}, "
                            "whose range has {} bytes",
                            int64_t(*address - buffer.address), name, resource.set, resource.binding, buffer.size);
        }
    }
    return description;
}

std::string describe_workgroup(const Launch& launch) {
    if (!launch.counters.workgroup)
        return "";
    const std::array<uint32_t, 3>& id = *launch.counters.workgroup;
    const std::array<uint32_t, 3>& base = launch.base_workgroup;
    return fmt::format("; in workgroup ({}, {}, {})", base[0] + id[0], base[1] + id[1], base[2] + id[2]);
}

} // namespace

void Device::dispatch(const Program& program, Bindings& bindings, const std::array<uint32_t, 3>& workgroups,
                      const std::array<uint32_t, 3>& base_workgroup) {
    if (program.pipeline().interface(Stage::Compute) == nullptr)
        fail(ErrorKind::InvalidInput, "a dispatch needs a compute shader");
    constexpr uint32_t max_workgroups = 65535;
    for (const uint32_t count : workgroups)
        if (count > max_workgroups)
            fail(ErrorKind::Limit, "{} workgroups on one axis are past the limit of {}", count, max_workgroups);
    if (workgroups[0] == 0 || workgroups[1] == 0 || workgroups[2] == 0)
        return;
    BoundLaunch launch(*this, program.pipeline(), bindings);
    launch.workgroups = workgroups;
    launch.base_workgroup = base_workgroup;
    if (renderer != nullptr)
        return renderer->dispatch(program.pipeline(), launch);
    memory.fault_address.reset();
    counters.workgroup.reset();
    try {
        program.executor().begin(launch);
        program.executor().dispatch(launch);
        program.executor().end(launch);
    } catch (const Error& error) {
        throw Error(error.kind(), error.what() + describe_nearest_buffer(launch) + describe_workgroup(launch),
                    error.place());
    }
}

} // namespace tepui::driver
