#include "freedreno/isa/counts.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "freedreno/isa/hazards.h"

namespace tepui::adreno {
namespace {

void count_kind(Counts& counts, const Instruction& instruction) {
    const unsigned slots = instruction.slots();
    if (instruction.releases_varyings())
        counts.last_varying = counts.instructions;
    if (instruction.eq)
        counts.last_helper = counts.instructions;
    if (instruction.op == Op::Mov)
        (instruction.type == instruction.source_type ? counts.moves : counts.conversions) += slots;
    counts.private_stores += instruction.op == Op::Stp ? instruction.size : 0;
    counts.private_loads += instruction.op == Op::Ldp ? instruction.size : 0;
    counts.by_category[instruction.category()] += slots;
    counts.by_category[0] += instruction.nop;
    counts.nops += instruction.op == Op::Nop ? slots : instruction.nop;
    counts.instructions += slots + instruction.nop;
    counts.ss_flags += instruction.ss;
    counts.sy_flags += instruction.sy;
}

} // namespace

unsigned result_latency(const Instruction& instruction, bool wide) {
    if (result_sync(instruction) != Sync::Sy)
        return info(instruction.op).is_ss ? 10 : 6;
    if (instruction.op == Op::LdcK || instruction.op == Op::LdgK)
        return 109 + 4 * instruction.rows;
    if (instruction.op == Op::Ldc)
        return wide ? (21 + 8 * instruction.size) / 2 : 18 + 4 * instruction.size;
    if (instruction.category() == 6)
        return wide ? (172 + instruction.size) / 2 : 109 + instruction.size;
    constexpr unsigned narrow_texture[] = {51, 51, 53, 62, 64};
    constexpr unsigned wide_texture[] = {29, 29, 30, 38, 39};
    return (wide ? wide_texture : narrow_texture)[std::bit_width(unsigned(instruction.mask))];
}

Counts count_program(std::span<const Instruction> program, bool wide) {
    // Stalls are estimated within a basic block only.
    std::vector<bool> starts_block(program.size() + 1);
    for (size_t index = 0; index < program.size(); ++index) {
        const Op op = program[index].op;
        if (info(op).is_branch && index + program[index].target < program.size())
            starts_block[index + program[index].target] = true;
        if (info(op).is_branch || op == Op::Predt || op == Op::Predf || op == Op::Prede)
            starts_block[index + 1] = true;
    }
    Counts counts;
    bool in_preamble = false;
    unsigned ss_left = 0;
    unsigned sy_left = 0;
    for (size_t index = 0; index < program.size(); ++index) {
        const Instruction& instruction = program[index];
        const unsigned slots = instruction.slots() + instruction.nop;
        if (starts_block[index])
            ss_left = sy_left = 0;
        in_preamble |= instruction.op == Op::Shps;
        if (in_preamble) {
            counts.preamble += slots;
            in_preamble = instruction.op != Op::Shpe;
            continue;
        }
        count_kind(counts, instruction);
        counts.ss_stalls += instruction.ss ? std::exchange(ss_left, 0) : 0;
        counts.sy_stalls += instruction.sy ? std::exchange(sy_left, 0) : 0;
        const Sync sync = result_sync(instruction);
        ss_left = sync == Sync::Ss ? result_latency(instruction, wide) : ss_left - std::min(ss_left, slots);
        sy_left = sync == Sync::Sy ? result_latency(instruction, wide) : sy_left - std::min(sy_left, slots);
        if (instruction.op == Op::End || instruction.op == Op::Chsh)
            break;
    }
    return counts;
}

} // namespace tepui::adreno
