// The chips of the RDNA family.
#include "amd/compiler/backend.h"
#include "amd/compiler/occupancy.h"

namespace tepui::rdna {
namespace {

// `generation` is the number in LLVM's name for the chip.
Chip describe_chip(const char* name, const char* hardware, uint32_t generation) {
    using enum ShaderFeature;
    const bool gathers_levels = info(Op::image_gather4_l_o).exists_in(generation_of(generation));
    const FeatureSet compiles =
        FeatureSet::all() - (gathers_levels ? FeatureSet{FragmentDensity} : FeatureSet{FragmentDensity, GatherLevels});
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
            .compiles = compiles,
            .opengl_offers = in_zink,
            .vulkan = VulkanDriver{.name = "RADV",
                                   .shared_bytes = 65536,
                                   .push_constant_bytes = 256,
                                   .storage_buffer_bytes = UINT32_MAX,
                                   .offers = compiles - FeatureSet{FramebufferFetch}}};
}

} // namespace

std::span<const Chip> chips() {
    static const Chip list[] = {
        describe_chip("gfx1030", "Radeon RX 6800 (RDNA2)", 1030),
        describe_chip("gfx1033", "Steam Deck (RDNA2)", 1033),
        describe_chip("gfx1100", "Radeon RX 7900 (RDNA3)", 1100),
    };
    return list;
}

ShaderCore shader_core(const Chip& chip) {
    // The larger chips of RDNA3 have half as many VGPRs again.
    const bool has_more_vgprs = chip.generation == 1100 || chip.generation == 1101;
    return {.vgprs_per_simd = has_more_vgprs ? 1536U : 1024U,
            .vgpr_granule = has_more_vgprs ? 24U : 16U,
            .waves_per_simd = 16,
            .lds_bytes = 128 * 1024,
            .lds_granule = 1024,
            .scratch_bytes_per_wave = 8191 * 1024, // the most that the launch's field holds
            .scratch_granule = traits(generation_of(chip.generation)).scratch_granule};
}

} // namespace tepui::rdna
