// The chips of the RDNA family.
#include "amd/compiler/backend.h"
#include "amd/compiler/occupancy.h"

namespace tepui::rdna {
namespace {

// `generation` is the number in LLVM's name for the chip.
Chip describe_chip(const char* name, const char* hardware, uint32_t generation) {
    using enum ShaderFeature;
    constexpr FeatureSet in_radv = FeatureSet::all() - FeatureSet{FramebufferFetch, FragmentDensity};
    constexpr FeatureSet in_zink{
        Int64,         Float64,           BufferInt64Atomics, MultisampledImages, MinLod,        SparseResidency,
        SubgroupVote,  SubgroupBallot,    FragmentSubgroups,  VertexSubgroups,    Clock,         DrawParameters,
        SampleShading, TransformFeedback, GeometryStreams,    FramebufferFetch,   MultiViewport, VertexLayer,
        StencilExport, PostDepthCoverage, FragmentInterlock};
    return {.name = name,
            .hardware = hardware,
            .family = Family::Rdna,
            .generation = generation,
            .stages = {Stage::Vertex, Stage::TessControl, Stage::TessEvaluation, Stage::Geometry, Stage::Fragment,
                       Stage::Compute},
            .register_files = {{"VGPRs", 256, 32}, {.name = "SGPRs", .registers = 106, .bits = 32, .scalar = true}},
            .limits = {.workgroup_invocations = 1024,
                       .shared_bytes = 65536,
                       .geometry_vertices = 256,
                       .geometry_invocations = 32,
                       .varying_components = 128,
                       .color_targets = 8,
                       .patch_vertices = 32,
                       .tess_vertex_components = 128,
                       .tess_patch_components = 128,
                       .feedback_components = 512,
                       .views = 8},
            .features = {.subgroup_size = 64, .other_subgroup_size = 32},
            .compiles = FeatureSet::all() - FeatureSet{FragmentDensity},
            .opengl_offers = in_zink,
            .vulkan = VulkanDriver{.name = "RADV",
                                   .shared_bytes = 65536,
                                   .push_constant_bytes = 256,
                                   .storage_buffer_bytes = UINT32_MAX,
                                   .offers = in_radv}};
}

} // namespace

std::span<const Chip> chips() {
    static const Chip list[] = {
        describe_chip("gfx1030", "Radeon RX 6800 (RDNA2)", 1030),
        describe_chip("gfx1033", "Steam Deck (RDNA2)", 1033),
    };
    return list;
}

ShaderCore shader_core(const Chip& chip) {
    TEPUI_CHECK(chip.generation / 10 == 103); // all RDNA2 chips have the same
    return {.vgprs_per_simd = 1024,
            .vgpr_granule = 16,
            .waves_per_simd = 16,
            .lds_bytes = 128 * 1024,
            .lds_granule = 1024,
            .scratch_bytes_per_wave = 8191 * 1024, // the launch gives the number of granules in 13 bits
            .scratch_granule = 1024};
}

} // namespace tepui::rdna
