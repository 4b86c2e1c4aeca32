// The cycle model that the scheduler plans by and the simulator estimates by. See docs/amd-internals.md.
#pragma once

#include "amd/isa/instr.h"

namespace tepui::rdna {

// A SIMD takes 32 lanes a cycle, 8 for transcendentals and full multiplications, and 2 for doubles.
constexpr unsigned issue_cycles(Unit unit, unsigned wave_size) {
    switch (unit) {
    case Unit::Valu: return wave_size / 32;
    case Unit::SlowValu: return wave_size / 8;
    case Unit::DoubleValu: return wave_size / 2;
    default: return 1;
    }
}

// RDNA3 has a second ALU for simple operations, which takes the other half of a dual instruction or of a wave64. It
// has half the units for doubles, and its hints take no cycle.
inline unsigned issue_cycles(const Instr& instr, unsigned wave_size, Generation generation) {
    const OpInfo& op = info(instr.op);
    const unsigned cycles = issue_cycles(op.unit, wave_size);
    if (!traits(generation).has_dual_issue)
        return cycles;
    if (instr.op == Op::s_delay_alu)
        return 0;
    if (op.types[Dst] == Type::Matrix)
        return 32;
    const bool is_simple = op.dual_code != no_dual_code || op.has(OpFlag::Mixed) || instr.op == Op::v_fma_f32;
    if (is_simple && !is_dpp(instr.encoding) && !is_dpp8(instr.encoding))
        return 1;
    return op.unit == Unit::DoubleValu ? 2 * cycles : cycles;
}

// From issue to result. Those of memory are typical of a hit in the nearest cache that holds such data.
constexpr unsigned result_latency(Unit unit) {
    switch (unit) {
    case Unit::Salu: return 2;
    case Unit::Valu: return 5;
    case Unit::SlowValu: return 10;
    case Unit::DoubleValu: return 22;
    case Unit::Smem: return 30;
    case Unit::Lds:
    case Unit::ParameterLoad: return 20;
    case Unit::Vmem: return 320;
    case Unit::Export: return 16;
    default: return 1;
    }
}

} // namespace tepui::rdna
