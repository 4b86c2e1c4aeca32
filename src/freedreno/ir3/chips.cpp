// The chips of the Adreno family. A further chip starts as a Core in isa/core.h and a row of `models`.
#include "freedreno/ir3/backend.h"

namespace tepui::ir3 {

namespace {

struct Model {
    const char* name;
    const char* hardware;
    const adreno::Core& core;
};

constexpr std::array models = {Model{"a630", "Adreno 630", adreno::a630_core},
                               Model{"a660", "Adreno 660", adreno::a660_core},
                               Model{"a750", "Adreno 750", adreno::a750_core}};

Chip describe(const Model& model) {
    using enum ShaderFeature;
    constexpr FeatureSet in_both_drivers{SampleShading, TransformFeedback, GeometryStreams,   MultiViewport,
                                         VertexLayer,   StencilExport,     PostDepthCoverage, DrawParameters,
                                         Int64,         SubgroupVote};
    FeatureSet in_turnip{Int8,
                         Int16,
                         Float16,
                         DotProduct,
                         BufferAddresses,
                         VariablePointers,
                         SharedVariablePointers,
                         ExplicitSharedLayout,
                         SubgroupBallot,
                         SubgroupShuffle,
                         SubgroupArithmetic,
                         SubgroupRotate,
                         FlushDenormals,
                         Multiview,
                         FragmentDensity};
    if (model.core.has_lane_exchange)
        in_turnip += {SubgroupQuad, FragmentSubgroups, VertexSubgroups};
    if (model.core.has_half_storage)
        in_turnip += {Storage16};
    if (model.core.has_byte_storage)
        in_turnip += {Storage8};
    constexpr FeatureSet in_opengl = in_both_drivers + FeatureSet{Float64, FramebufferFetch};
    return {.name = model.name,
            .hardware = model.hardware,
            .family = Family::Adreno,
            .generation = model.core.generation,
            .stages = {Stage::Vertex, Stage::TessControl, Stage::TessEvaluation, Stage::Geometry, Stage::Fragment,
                       Stage::Compute},
            .register_files = {{"full registers", adreno::lane_registers, 32}},
            .limits = {.workgroup_invocations = model.core.max_waves * adreno::double_wave_lanes,
                       .workgroup_side = 1024,
                       .shared_bytes = model.core.shared_bytes,
                       .attributes = 32,
                       .geometry_input_components = 128,
                       .geometry_vertices = 256,
                       .geometry_invocations = 32,
                       .varying_components = 124, // the position takes 4 of the rasteriser's 128
                       .color_targets = 8,
                       .patch_vertices = 32,
                       .tess_vertex_components = 128,
                       .tess_patch_components = 128,
                       .feedback_components = 128,
                       .views = 16},
            .features = {.subgroup_size = adreno::single_wave_lanes, .packs_inputs = false},
            .compiles = in_opengl + in_turnip + lowered_features + small_and_wide_types +
                        FeatureSet{FragmentSubgroups, VertexSubgroups, EarlyAndLateTests},
            .opengl_offers = in_opengl,
            .vulkan = VulkanDriver{.name = "turnip",
                                   .shared_bytes = model.core.shared_bytes,
                                   .push_constant_bytes = 256,
                                   .storage_buffer_bytes = 1U << 27,
                                   .offers = in_both_drivers + in_turnip}};
}

} // namespace

std::span<const Chip> chips() {
    static const auto list = std::apply([](auto... model) { return std::array{describe(model)...}; }, models);
    return list;
}

const adreno::Core& core_of(const Chip& chip) {
    const auto* model = std::ranges::find(models, std::string_view(chip.name), &Model::name);
    TEPUI_CHECK(model != std::end(models));
    return model->core;
}

} // namespace tepui::ir3
