// Decides which loops need a second hardware loop around them. r500 leaves a loop after 255 turns, or 128 in a vertex
// shader, whatever the shader says. split_long_loops() later squares that count for each loop that is marked here.
//
// A loop is marked if it is known to need more turns, or if its turns are known only at run time. Each mark deepens the
// nest by a level. Where the chip has no level to spare, or the squared count is known to be too small, the shader is
// refused, since it would otherwise stop early and compute something else.
//
// The pass needs scalar loop counters, so it runs before vectors are formed. It leaves its decision in each loop's
// hint. Counting a loop's turns costs a step for each of them, up to 2^17.
#include <algorithm>

#include "compiler/nir/analysis/trip_count.h"
#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

constexpr uint32_t most_turns_counted = 1U << 17;

// Whether the loop's only exit is a leading test of a few scalar operations on constants and on counters that start
// from constants. If find_trip_count() saw no end to such a loop, the loop is longer than it counts.
bool ends_by_constants_alone(const nir::Code& code, nir::InstrId loop) {
    constexpr size_t most_values = 16;
    const auto first = code.instrs.begin() + loop + 1, end = code.instrs.begin() + code[loop].partner();
    const auto test = std::find_if(first, end, [](const nir::Instr& instr) { return instr.has(nir::trait::control); });
    const auto is_exit = [&](const nir::Instr& instr) { return instr.op == Op::break_ && instr.partner() == loop; };
    if (test->op != Op::if_ || !code[test->partner()].has_flag(nir::flag::unreached) ||
        std::count_if(first, end, is_exit) != 1)
        return false;
    std::vector<Value> values{code.source(*test, 0)};
    const auto add = [&](Value value) {
        if (code.def(value).op != Op::constant && std::find(values.begin(), values.end(), value) == values.end())
            values.push_back(value);
    };
    for (size_t i = 0; i < values.size(); ++i) {
        const nir::InstrId index = values[i].index();
        const nir::Instr& instr = code[index];
        const bool counter = instr.op == Op::phi && instr.partner() == loop;
        if (i == most_values || index < loop || instr.components != 1 || !(counter || instr.has(nir::trait::alu)))
            return false;
        if (counter)
            for (const nir::Instr* edge : {&code[loop], &*end})
                add(code.source(*edge, index - loop - 1));
        for (const Value source : code.sources(instr))
            add(source);
    }
    return true;
}

// Nothing if the loop's turns are known only at run time.
std::optional<uint32_t> count_turns(const nir::Shader& shader, nir::InstrId loop, const tgsi::Limits& limits) {
    const uint32_t most = limits.loop_turns * limits.loop_turns - 1;
    const std::optional<nir::TripCount> trips =
        nir::find_trip_count(shader, loop, most_turns_counted, [&](Value value) { return shader.constant(value); });
    if (trips ? trips->full_turns > most : ends_by_constants_alone(shader, loop))
        fail_at(shader.place(first_test_line(shader, loop)), ErrorKind::Limit,
                "the {} shader needs {} turns of a loop{}, and {} has {}", stage_name(shader.stage()),
                trips ? trips->full_turns : most_turns_counted, trips ? "" : " or more", limits.chip, most);
    return trips ? std::optional(trips->full_turns) : std::nullopt;
}

} // namespace

void mark_long_loops(nir::Shader& shader, const tgsi::Limits& limits) {
    // In a vertex shader a break only masks the remaining turns, and every loop makes all 128. A third level would
    // make two million turns for each vertex, which looks like a hang.
    const uint32_t most_levels = shader.stage() == Stage::Vertex ? 2 : 4;
    struct Nest {
        uint32_t levels = 0; // of hardware loops
        bool has_run_time_bound = false;
    };
    std::vector<Nest> open{1};
    for (const nir::InstrId index : shader.ids()) {
        if (shader[index].op == Op::endloop)
            open.pop_back();
        if (shader[index].op != Op::loop)
            continue;
        const std::optional<uint32_t> turns = count_turns(shader, index, limits);
        const bool is_long = !turns || *turns >= limits.loop_turns;
        shader.instrs[index].imm[1] = uint32_t(is_long ? long_loop : nir::Hint::None);
        open.push_back({open.back().levels + (is_long ? 2 : 1), open.back().has_run_time_bound || !turns});
        if (open.back().has_run_time_bound && open.back().levels > most_levels)
            refuse_feature(
                shader, first_test_line(shader, index), limits,
                fmt::format("loop with a run-time bound in so deep a nest: such a loop takes two of {} levels",
                            most_levels));
    }
}

} // namespace tepui::ntt
