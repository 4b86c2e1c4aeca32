// Checks a program with no knowledge of the compiler: each instruction by itself, clauses, branches and waits.
#include "amd/isa/validate.h"

#include <algorithm>

#include "amd/isa/dual.h"
#include "amd/isa/hazards.h"
#include "amd/isa/tables.h"
#include "amd/isa/text.h"
#include "amd/isa/wait_rules.h"
#include "util/text.h"

namespace tepui::rdna {
namespace {

// How many different values cross the constant bus.
unsigned scalar_values_read(const Instr& instr, unsigned wave_size) {
    unsigned count = 0;
    for (const Slot slot : {Src0, Src1, Src2}) {
        const Reg reg = instr.reg[slot];
        const unsigned size = operand_size(instr, slot, wave_size);
        bool counts = size != 0 && (is_scalar_register(reg) || reg == literal || reg == scc);
        for (unsigned before = Src0; before < slot; ++before)
            counts &= instr.reg[before] != reg || operand_size(instr, Slot(before), wave_size) != size;
        count += counts;
    }
    return count;
}

const char* find_register_hazard(const Instr& instr, Slot slot, unsigned size) {
    const Reg reg = operand_reg(instr, slot);
    if (is_vgpr(reg) && info(instr.op).types[slot] == Type::Mask)
        return "a lane mask must be scalar";
    if (is_vgpr(reg))
        return reg + size > 512 && (slot != Src0 || instr.nsa_dwords == 0) ? "an operand runs past v255" : nullptr;
    if (!is_scalar_register(reg) || size == 1)
        return nullptr;
    if (reg % std::min(size, 4u) != 0)
        return "an SGPR tuple is misaligned";
    // vcc follows the other SGPRs, and a tuple may run on into it.
    return reg + size > vcc + 2 && (size != 2 || reg != exec) ? "an operand runs past vcc" : nullptr;
}

const char* find_lane_hazard(const Instr& instr) {
    const bool reads_lane = instr.op == Op::v_readlane_b32 || instr.op == Op::v_readfirstlane_b32;
    const bool permutes = instr.op == Op::v_permlane16_b32 || instr.op == Op::v_permlanex16_b32;
    if ((reads_lane || permutes || info(instr.op).has(OpFlag::OneForm)) && instr.op != Op::v_nop &&
        !is_vgpr(instr.reg[Src0]))
        return "the first source must be a VGPR";
    if (instr.op == Op::v_writelane_b32 && is_vgpr(instr.reg[Src0]))
        return "the value must be scalar";
    if (((permutes || info(instr.op).has(OpFlag::IgnoresExec)) && is_vgpr(instr.reg[Src1])) ||
        (permutes && is_vgpr(instr.reg[Src2])))
        return "the lane select must be scalar";
    const bool multiplies_matrices = info(instr.op).types[Dst] == Type::Matrix;
    if (multiplies_matrices &&
        (!is_vgpr(instr.reg[Src0]) || (!is_vgpr(instr.reg[Src2]) && !is_inline_constant(instr.reg[Src2]))))
        return "the factors must be in VGPRs, and so must a sum that is no inline constant";
    if ((multiplies_matrices || info(instr.encoding).dwords == 3) && info(instr.op).types[Src1] != Type::None &&
        !is_vgpr(instr.reg[Src1]))
        return "the second source must be a VGPR";
    return nullptr;
}

std::string describe(const EarlyUse& use) {
    if (use.reg == exec || use.reg == exec_hi || use.reg == m0)
        return fmt::format("{} is written while {} is outstanding: it needs an s_waitcnt first",
                           use.reg == m0 ? "m0" : "EXEC", use.by_gds ? "a GDS access" : "an export");
    return fmt::format("{:c}{} needs an s_waitcnt first", is_vgpr(use.reg) ? 'v' : 's', use.reg % first_vgpr);
}

const char* find_clause_hazard(const Program& program, uint32_t index, const std::vector<bool>& is_target) {
    const uint32_t length = program.instrs[index].imm + 1;
    if (length < 2 || length > traits(program.generation).max_clause_length || index + length >= program.instrs.size())
        return "a clause holds 2 to 63 instructions, or 32 on RDNA3, all within the program";
    for (uint32_t i = index + 1; i <= index + length; ++i) {
        if (!can_share_clause(program.instrs[index + 1], program.instrs[i], program.generation))
            return "a clause holds memory instructions of one kind";
        if (is_target[i])
            return "a branch enters the clause";
    }
    return nullptr;
}

} // namespace

bool writes_exec(const Instr& instr) {
    const OpInfo& op = info(instr.op);
    const auto names_exec = [&](Slot slot) { return op.types[slot] != Type::None && (instr.reg[slot] | 1) == exec_hi; };
    return op.has(OpFlag::WritesExec) || names_exec(Dst) || names_exec(Sdst);
}

bool has_output_modifiers(Op op) {
    const Type type = info(op).types[Dst];
    return is_float(type) && op != Op::v_frexp_mant_f32 && op != Op::v_frexp_mant_f16 && op != Op::v_frexp_mant_f64;
}

const char* find_prefetch_hazard(const Program& program) {
    const auto last = std::find_if(program.instrs.rbegin(), program.instrs.rend(),
                                   [](const Instr& instr) { return instr.op != Op::s_code_end; });
    if (last - program.instrs.rbegin() < prefetch_dwords || program.offsets.back() % instruction_line_dwords != 0)
        return "the code must end with three whole lines of s_code_end, which the chip fetches ahead";
    return nullptr;
}

ClauseKind clause_kind(const Instr& instr) {
    const OpInfo& op = info(instr.op);
    if (op.unit == Unit::Smem)
        return ClauseKind::Scalar;
    if (op.unit != Unit::Vmem || op.is_atomic())
        return ClauseKind::None;
    const bool flat = !is_buffer(instr.encoding) && !is_mimg(instr.encoding);
    if (op.has(OpFlag::Stores))
        return flat ? ClauseKind::FlatStore : ClauseKind::Store;
    return flat ? ClauseKind::Flat : op.has(OpFlag::Sampled) ? ClauseKind::Sample : ClauseKind::Load;
}

// RDNA2 tells only scalar, flat and all other vector accesses apart. RDNA3 also minds images and the direction.
bool can_share_clause(const Instr& one, const Instr& other, Generation generation) {
    const OpInfo &first = info(one.op), &second = info(other.op);
    if ((first.unit != Unit::Smem && first.unit != Unit::Vmem) || first.unit != second.unit ||
        (one.encoding == Encoding::Flat) != (other.encoding == Encoding::Flat))
        return false;
    return generation < Generation::Rdna3 || first.unit == Unit::Smem ||
           (is_mimg(one.encoding) == is_mimg(other.encoding) &&
            ((first.flags ^ second.flags) & (OpFlag::Loads | OpFlag::Stores | OpFlag::Sampled)) == 0);
}

const char* find_operand_hazard(const Instr& instr, unsigned wave_size, Generation generation) {
    if (instr.op == Op::v_dual) {
        const std::array<Instr, 2> halves = split_dual(instr);
        return wave_size != 32 ? "only a wave32 has dual instructions" : find_dual_conflict(halves[0], halves[1]);
    }
    const OpInfo& op = info(instr.op);
    for (unsigned slot = 0; slot < SlotCount; ++slot)
        if (const unsigned size = operand_size(instr, Slot(slot), wave_size); size != 0)
            if (const char* hazard = find_register_hazard(instr, Slot(slot), size))
                return hazard;
    if (op.unit == Unit::Smem && instr.reg[Dst] >= m0)
        return "a scalar load cannot write m0 or exec";
    if (op.unit == Unit::Smem && op.types[Src0] == Type::B128 && instr.imm < 0)
        return "a scalar buffer load takes no negative offset";
    if (op.types[Dst] != Type::None && !is_vgpr(operand_reg(instr, Dst)) && instr.reg[Dst] >= zero)
        return "the result must be a register";
    if (is_buffer(instr.encoding) && instr.reg[Src2] == literal)
        return "a buffer offset cannot be a literal";
    const bool minds_dlc = op.unit == Unit::Vmem && !traits(generation).has_coherent_stores;
    if (minds_dlc && op.has(OpFlag::Stores) && instr.dlc)
        return "stores and atomics must not set dlc";
    if (minds_dlc && !op.has(OpFlag::Stores) && instr.glc != instr.dlc)
        return "a coherent load sets both glc and dlc, to pass both caches";
    if (!op.is_valu())
        return nullptr;
    const bool float_result = is_float(op.types[Dst]);
    if ((instr.omod != 0 || (instr.clamp && float_result)) && !has_output_modifiers(instr.op))
        return "the opcode takes no output modifier";
    if (scalar_values_read(instr, wave_size) > (op.has(OpFlag::NarrowBus) ? 1 : 2))
        return "more scalar values than the constant bus carries";
    return find_lane_hazard(instr);
}

std::vector<Hazard> find_hazards(const Program& program, unsigned wave_size) {
    std::vector<Hazard> hazards;
    const auto count = uint32_t(program.instrs.size());
    auto report = [&](uint32_t index, const char* message) {
        if (message)
            hazards.push_back(
                {index, fmt::format("byte 0x{:x}, `{}`: {}", 4 * program.offsets[index],
                                    print(program.instrs[index], wave_size, program.generation), message)});
    };
    std::vector<bool> is_target(count + 1);
    for (uint32_t i = 0; i < count; ++i) {
        if (info(program.instrs[i].op).unit != Unit::Branch)
            continue;
        if (const std::optional<uint32_t> target = program.branch_target(i))
            is_target[*target] = true;
        else
            report(i, "the branch does not land on an instruction");
    }
    const std::vector<EarlyUse> early_uses = find_early_uses(program, wave_size);
    auto early = early_uses.begin();
    for (uint32_t i = 0; i < count; ++i) {
        const Instr& instr = program.instrs[i];
        report(i, find_operand_hazard(instr, wave_size, program.generation));
        if (instr.op == Op::s_clause)
            report(i, find_clause_hazard(program, i, is_target));
        if (early != early_uses.end() && early->index == i)
            report(i, describe(*early++).c_str());
    }
    if (traits(program.generation).has_alu_hazards)
        for (const AluHazard& hazard : find_alu_hazards(program, wave_size))
            report(hazard.index, hazard.message);
    return hazards;
}

} // namespace tepui::rdna
