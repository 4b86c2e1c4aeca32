// The chips of the Adreno family.
#include "freedreno/ir3/backend.h"
#include "freedreno/isa/instruction.h"

namespace tepui::ir3 {

std::span<const Chip> chips() {
    static const Chip list[] = {
        {.name = "a630",
         .hardware = "Adreno 630",
         .family = Family::Adreno,
         .generation = 6,
         .stages = {Stage::Vertex, Stage::Geometry, Stage::Fragment, Stage::Compute},
         .register_files = {{"full registers", adreno::lane_registers, 32}},
         .limits = {.workgroup_invocations = adreno::max_waves * adreno::double_wave_lanes,
                    .workgroup_side = 1024,
                    .shared_bytes = adreno::max_shared_bytes,
                    .attributes = 32,
                    .geometry_input_components = 128,
                    .geometry_vertices = 256,
                    .geometry_invocations = 32,
                    .varying_components = 124, // the position takes 4 of the rasteriser's 128
                    .color_targets = 8},
         .features = {.subgroup_size = adreno::single_wave_lanes, .packs_inputs = false},
         .vulkan = VulkanDriver{.name = "turnip",
                                .shared_bytes = adreno::max_shared_bytes,
                                .push_constant_bytes = 256,
                                .storage_buffer_bytes = 1U << 27,
                                .missing_features = {ShaderFeature::Storage8, ShaderFeature::Storage16}}},
    };
    return list;
}

} // namespace tepui::ir3
