// The shader stages.
//
// A Stage's number is only its identity. Containers store it, so a new stage takes the next free number wherever it
// stands in the pipeline. The order in which stages run is `stages_in_order`, and the C API has numbers of its own.
#pragma once

#include <cstdint>

namespace tepui {

enum class Stage : uint8_t { Vertex, Geometry, Fragment, Compute, TessControl, TessEvaluation };

// The graphics pipeline from first to last, and then compute, which runs alone.
inline constexpr Stage stages_in_order[] = {Stage::Vertex,   Stage::TessControl, Stage::TessEvaluation,
                                            Stage::Geometry, Stage::Fragment,    Stage::Compute};
// The size of a table that has a row for each Stage's number.
inline constexpr unsigned stage_count = sizeof stages_in_order / sizeof(Stage);

// Whether `a` comes before `b` in stages_in_order.
constexpr bool precedes(Stage a, Stage b) {
    for (const Stage stage : stages_in_order)
        if (stage == a || stage == b)
            return stage != b;
    return false;
}

constexpr bool is_tessellation(Stage stage) {
    return stage == Stage::TessControl || stage == Stage::TessEvaluation;
}

// Comparing the numbers would give the right answer only until a stage is added.
bool operator<(Stage, Stage) = delete;
bool operator<=(Stage, Stage) = delete;
bool operator>(Stage, Stage) = delete;
bool operator>=(Stage, Stage) = delete;

constexpr const char* stage_name(Stage stage) {
    constexpr const char* names[stage_count] = {
        "vertex", "geometry", "fragment", "compute", "tessellation control", "tessellation evaluation"};
    return names[unsigned(stage)];
}

} // namespace tepui
