// The chips that take TGSI. Their budgets differ from stage to stage and depend on the finished code, so those are in
// each driver's tgsi::Limits, which tgsi::measure() checks.
#include "gallium/drivers/drivers.h"

namespace tepui::gallium {
namespace {

struct DriverRow {
    const tgsi::Driver& (*driver)();
    uint32_t shader_model;
};
constexpr DriverRow driver_rows[] = {{softpipe_driver, 5}, {i915_driver, 2}, {r300_driver, 2}, {r500_driver, 3}};

std::vector<Chip> describe_chips() {
    std::vector<Chip> list;
    for (const DriverRow& row : driver_rows) {
        const tgsi::Driver& driver = row.driver();
        Chip& chip = list.emplace_back(Chip{driver.name, driver.hardware, Family::Tgsi, row.shader_model});
        for (const Stage stage : stages_in_order)
            if (driver.stages[unsigned(stage)])
                chip.stages.push_back(stage);
        using enum ShaderFeature;
        // Each invocation is a subgroup of its own. The translator refuses the types that a driver has no opcodes for.
        chip.compiles = lowered_features + small_and_wide_types +
                        FeatureSet{Float64,        MultisampledImages, FragmentSubgroups, VertexSubgroups,
                                   DrawParameters, SampleShading,      MultiViewport,     VertexLayer};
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
