// The chips that take TGSI. Their budgets differ from stage to stage and depend on the finished code, so those are in
// each driver's tgsi::Limits, which tgsi::measure() checks.
#include "compiler/interface.h"
#include "gallium/drivers/drivers.h"

namespace tepui::gallium {
namespace {

struct DriverRow {
    const tgsi::Driver& (*driver)();
    uint32_t shader_model;
};
constexpr DriverRow driver_rows[] = {{softpipe_driver, 5}, {i915_driver, 2}, {r300_driver, 2}, {r500_driver, 3}};

// Each invocation is a subgroup of its own, so any driver has subgroup operations, except those on a quad of four.
void describe_features(const tgsi::Driver& driver, Chip& chip) {
    using enum ShaderFeature;
    chip.compiles = {SubgroupVote,      SubgroupBallot,  SubgroupShuffle, SubgroupArithmetic, SubgroupRotate,
                     FragmentSubgroups, VertexSubgroups, DrawParameters,  SampleShading};
    // i915 runs its vertex shaders on the CPU.
    if (driver.limits(Stage::Vertex).has_integers())
        chip.compiles += {Int64};
    if (!driver.limits(Stage::Fragment).modern_operands)
        return;
    chip.opengl_offers = {Int64,           Float64,       Float32Atomics, TransformFeedback,
                          GeometryStreams, MultiViewport, VertexLayer,    StencilExport};
    chip.compiles += chip.opengl_offers + (lowered_features - FeatureSet{SubgroupQuad}) +
                     FeatureSet{MultisampledImages, FramebufferFetch, Multiview, PostDepthCoverage, EarlyAndLateTests};
    chip.limits.patch_vertices = max_patch_vertices;
}

std::vector<Chip> describe_chips() {
    std::vector<Chip> list;
    for (const DriverRow& row : driver_rows) {
        const tgsi::Driver& driver = row.driver();
        Chip& chip = list.emplace_back(Chip{driver.name, driver.hardware, Family::Tgsi, row.shader_model});
        for (const Stage stage : stages_in_order)
            if (driver.stages[unsigned(stage)])
                chip.stages.push_back(stage);
        describe_features(driver, chip);
        chip.register_files = {{"vertex temporaries", driver.limits(Stage::Vertex).most.temporaries, 128},
                               {"fragment temporaries", driver.limits(Stage::Fragment).most.temporaries, 128}};
    }
    return list;
}

} // namespace

std::span<const Chip> chips() {
    static const std::vector<Chip> list = describe_chips();
    return list;
}

const tgsi::Driver& driver_of(const Chip& chip) {
    TEPUI_CHECK(chip.family == Family::Tgsi);
    return driver_rows[&chip - chips().data()].driver();
}

} // namespace tepui::gallium
