// The chips of the V3D family. How their instruction sets differ is in qpu::Device.
#include "broadcom/compiler/backend.h"

namespace tepui::v3d {
namespace {

// What all generations share, and what follows from the instruction set.
Chip describe_chip(const qpu::Device& device, uint32_t generation, const char* hardware,
                   std::optional<FeatureSet> in_v3dv) {
    using enum ShaderFeature;
    Chip chip{.name = device.name,
              .hardware = hardware,
              .family = Family::V3d,
              .generation = generation,
              .stages = {Stage::Vertex, Stage::Fragment},
              .register_files = {{"registers", qpu::rf_count, 32}},
              .limits = {.attributes = qpu::max_attributes,
                         .varying_components = qpu::max_varyings,
                         .color_targets = device.color_targets},
              // The TMU is given a buffer's address and not its size.
              .features = {.subgroup_size = qpu::lane_count, .checks_bounds = false},
              .compiles =
                  lowered_features + small_and_wide_types +
                  FeatureSet{BufferAddresses, MultisampledImages, PreserveDenormals16, DrawParameters, SampleShading}};
    if (device.has_accumulators)
        chip.register_files.push_back({"accumulators", 6, 32});
    // Geometry and compute shaders came with the addressed VPM.
    if (device.has_vpm_ops) {
        chip.stages = {Stage::Vertex, Stage::Geometry, Stage::Fragment, Stage::Compute};
        chip.limits.workgroup_invocations = 256;
        chip.limits.geometry_input_components = qpu::max_geometry_inputs;
        chip.limits.geometry_invocations = 32;
        chip.compiles +=
            {FragmentSubgroups, PreserveDenormals32, TransformFeedback, FramebufferFetch, Multiview, EarlyAndLateTests};
        chip.opengl_offers = {TransformFeedback};
    }
    // Shared memory is ordinary memory here, so its limit is only the driver's.
    if (in_v3dv)
        chip.vulkan = {.name = "v3dv",
                       .shared_bytes = 16384,
                       .push_constant_bytes = 128,
                       .storage_buffer_bytes = 1U << 30,
                       .offers = *in_v3dv};
    return chip;
}

} // namespace

std::span<const Chip> chips() {
    using enum ShaderFeature;
    constexpr FeatureSet in_v3dv{Storage8,
                                 Storage16,
                                 DotProduct,
                                 BufferAddresses,
                                 VariablePointers,
                                 ExplicitSharedLayout,
                                 FragmentSubgroups,
                                 PreserveDenormals16,
                                 PreserveDenormals32,
                                 SampleShading,
                                 Multiview};
    static const Chip list[] = {
        describe_chip(qpu::v3d42, 42, "Raspberry Pi 4", in_v3dv),
        describe_chip(qpu::v3d71, 71, "Raspberry Pi 5",
                      in_v3dv + FeatureSet{SubgroupVote, SubgroupBallot, SubgroupShuffle, SubgroupQuad}),
        describe_chip(qpu::v3d33, 33, "Broadcom BCM7268", std::nullopt),
    };
    return list;
}

const qpu::Device& device_of(const Chip& chip) {
    TEPUI_CHECK(chip.family == Family::V3d);
    return chip.generation >= 71 ? qpu::v3d71 : chip.generation >= 42 ? qpu::v3d42 : qpu::v3d33;
}

} // namespace tepui::v3d
