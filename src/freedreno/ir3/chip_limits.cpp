#include "freedreno/ir3/chip_limits.h"

#include <algorithm>

namespace tepui::ir3 {
namespace {

constexpr uint32_t max_workgroup_side = 1024;
constexpr uint32_t max_geometry_vertices = 256;
constexpr uint32_t max_geometry_invocations = 32;
constexpr uint32_t max_locations = 32;
constexpr uint32_t max_color_targets = 8;
constexpr uint32_t rasteriser_words = 128;
constexpr uint32_t position_words = 4;

void check_at_most(const char* what, uint32_t needed, uint32_t limit) {
    if (needed > limit)
        fail(ErrorKind::Limit, "the shader needs {} {}, and a630 allows {}", needed, what, limit);
}

} // namespace

uint32_t locations_spanned(std::span<const Varying> varyings) {
    uint32_t count = 0;
    for (const Varying& varying : varyings)
        if (varying.location < location::first_builtin)
            count = std::max(count, varying.location + 1);
    return count;
}

void check_limits(const Interface& interface) {
    check_at_most("invocations in a workgroup", interface.workgroup_invocations(),
                  adreno::max_waves * adreno::double_wave_lanes);
    check_at_most("invocations along one axis of a workgroup", std::ranges::max(interface.workgroup_size),
                  max_workgroup_side);
    check_at_most("bytes of shared memory", interface.shared_bytes, adreno::max_shared_bytes);
    check_at_most("geometry output vertices", interface.geometry.max_vertices, max_geometry_vertices);
    check_at_most("geometry invocations", interface.geometry.invocations, max_geometry_invocations);
    const uint32_t inputs = locations_spanned(interface.inputs);
    if (interface.stage == Stage::Fragment) {
        check_at_most("words of varyings", 4 * inputs, rasteriser_words - position_words);
        check_at_most("colour targets", locations_spanned(interface.outputs), max_color_targets);
    } else {
        check_at_most(interface.stage == Stage::Vertex ? "vertex attributes" : "geometry input locations", inputs,
                      max_locations);
    }
}

void check_varying_room(uint32_t varying_words, const Context& compiled) {
    uint32_t words = varying_words + position_words;
    for (const RegisterBinding& output : compiled.launch.outputs)
        if (compiled.stage() != Stage::Fragment && output.semantic == Semantic::Location &&
            output.location > location::position && output.location <= location::viewport_index)
            words += std::bit_width(unsigned(output.mask));
    check_at_most("words of varyings and built-in outputs", words, rasteriser_words);
}

} // namespace tepui::ir3
