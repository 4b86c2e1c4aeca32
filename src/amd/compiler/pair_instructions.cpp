// Joins two independent vector instructions of a wave32 into one of RDNA3's dual instructions, which issues both in a
// cycle. The second moves up to the first, past a few ALU instructions that it does not depend on.
//
// It is greedy and linear. It needs the short encodings, and must come before insert_waits().
#include <bitset>

#include "amd/compiler/machine_code.h"
#include "amd/compiler/registers_used.h"
#include "amd/isa/validate.h"

namespace tepui::rdna {
namespace {

constexpr size_t pairing_reach = 12;

bool may_be_half(const Instr& instr) {
    return info(instr.op).dual_code != no_dual_code && instr.encoding == info(instr.op).encoding;
}

// Exchanging an operation's sources may take them off the banks that the other one reads.
std::optional<Instr> try_joining(const Instr& one, Instr other) {
    for (unsigned attempt = 0; attempt < 2; ++attempt) {
        if (find_dual_conflict(one, other) == nullptr)
            return join_dual(one, other);
        if (find_dual_conflict(other, one) == nullptr)
            return join_dual(other, one);
        if (info(other.op).swapped == Op::none || !is_vgpr(other.reg[Src0]))
            break;
        other.op = info(other.op).swapped;
        std::swap(other.reg[Src0], other.reg[Src1]);
    }
    return std::nullopt;
}

// Gives the line that has moved into the first.
std::optional<size_t> pair_with_later(std::vector<Line>& lines, const std::vector<bool>& is_gone, size_t first) {
    std::bitset<512> written, read; // both halves read before either writes, so the first's sources do not count
    for_each_write(lines[first].instr, 32, [&](Reg reg) { written.set(reg); });
    for (size_t i = first + 1; i < std::min(lines.size(), first + pairing_reach); ++i) {
        const Instr& later = lines[i].instr;
        if (is_gone[i])
            continue;
        if ((!info(later.op).is_valu() && info(later.op).unit != Unit::Salu) || writes_exec(later) ||
            later.op == Op::s_setreg_b32 || later.op == Op::s_setreg_imm32_b32)
            break;
        bool is_free = may_be_half(later) && lines[i].epilog == lines[first].epilog;
        for_each_read(later, 32, [&](Reg reg) { is_free &= !written[reg]; });
        for_each_write(later, 32, [&](Reg reg) { is_free &= !written[reg] && !read[reg]; });
        if (const std::optional<Instr> dual = is_free ? try_joining(lines[first].instr, later) : std::nullopt) {
            lines[first].instr = *dual;
            return i;
        }
        for_each_read(later, 32, [&](Reg reg) { read.set(reg); });
        for_each_write(later, 32, [&](Reg reg) { written.set(reg); });
    }
    return std::nullopt;
}

} // namespace

void pair_instructions(MachineCode& code) {
    std::vector<Line>& lines = code.lines;
    std::vector<bool> is_gone(lines.size());
    size_t kept = 0;
    for (size_t i = 0; i < lines.size(); ++i) {
        if (is_gone[i])
            continue;
        if (const auto partner = may_be_half(lines[i].instr) ? pair_with_later(lines, is_gone, i) : std::nullopt)
            is_gone[*partner] = true;
        lines[kept++] = lines[i];
    }
    lines.resize(kept);
}

} // namespace tepui::rdna
