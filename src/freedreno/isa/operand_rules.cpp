// The rules on a single instruction that its encoding does not enforce. Each function returns the complaint, or null.
// The facts are those of Mesa's ir3_valid_flags() and ir3_validate.c; docs/adreno-internals.md lists them.
#include <algorithm>
#include <cstdlib>

#include "freedreno/isa/forms.h"
#include "freedreno/isa/hazards.h"

namespace tepui::adreno {
namespace {

// Constants and shared registers reach the ALU through one port.
bool takes_const_port(const Operand& operand) {
    return operand.is_const() || operand.is_shared();
}

bool is_literal(const Operand& operand) {
    return operand.kind == Operand::Immediate || operand.kind == Operand::TableFloat;
}

bool any_source(const Instruction& instruction, auto test) {
    return test(instruction.a) || test(instruction.b) || test(instruction.c) || test(instruction.d);
}

const char* broken_move_rule(const Instruction& move, const Core& core) {
    if (move.dst.is_relative() && move.a.is_relative())
        return "indexes both its source and its result";
    if (move.op == Op::Movmsk && !move.dst.is_shared())
        return "must write shared registers";
    if (runs_on_scalar_alu(move, core))
        return nullptr;
    // Only integers from a lane's register, a constant or an immediate can change their width on the way.
    const bool is_simple = !is_float(move.type) && !is_float(move.source_type) && move.source_type != Type::U8;
    if (move.dst.is_shared() && move.type != move.source_type && (move.a.is_shared() || !is_simple))
        return "converts into a shared register";
    if (move.a.is_shared() && move.a.half && !core.has_scalar_alu)
        return "reads a shared half register";
    return nullptr;
}

// For arithmetic into a shared register.
const char* broken_scalar_rule(const Instruction& instruction, const Core& core) {
    const OpInfo& op = info(instruction.op);
    if (!core.has_scalar_alu)
        return "writes a shared register, which only a move can";
    if (op.is_varying || op.is_dot || op.is_sum || op.is_late)
        return "does not run on the scalar ALU";
    if (any_source(instruction, [](const Operand& source) {
            return source.kind == Operand::RelativeRegister ||
                   (source.kind == Operand::Register && !source.is_shared());
        }))
        return "computes a shared register from a lane's";
    return nullptr;
}

const char* broken_dot_rule(const Instruction& instruction, const Core& core) {
    if (instruction.a.kind == Operand::Const || instruction.c.kind == Operand::Const)
        return "takes no constant";
    const bool is_whole = instruction.op == Op::Dp4acc;
    if (is_whole && instruction.high && !core.has_signed_dot_products)
        return "cannot take its second source as signed";
    const bool saturates_right = is_whole && (instruction.signed_a || core.has_signed_dot_products);
    return instruction.sat && !saturates_right ? "cannot saturate" : nullptr;
}

const char* broken_source_rule(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    const Operand& a = instruction.a;
    const Operand& b = instruction.b;
    const bool takes_both = op.is_float || instruction.op == Op::AbsnegS;
    if (any_source(instruction, [&](const Operand& source) {
            const bool negates = op.is_bitwise || (op.is_sum && &source == &b);
            return !takes_both && (source.absolute || (source.negate && !negates));
        }))
        return "has a modifier that it does not take";
    if (op.is_varying)
        return nullptr;
    // The scalar ALU has the shared registers to itself.
    const bool is_scalar = instruction.dst.is_shared();
    const auto takes_port = [&](const Operand& source) {
        return is_scalar ? source.is_const() : takes_const_port(source);
    };
    if (op.category == 4)
        return takes_port(a) || is_literal(a) ? "reads something other than a lane's register" : nullptr;
    if (op.category == 3) {
        if (takes_port(b))
            return "has a shared register as its second source";
        return instruction.c.is_relative() && instruction.c.value == 0 ? "indexes its third source with no offset"
                                                                       : nullptr;
    }
    if (takes_port(a) && takes_port(b))
        return "reads two constants or shared registers";
    if (is_literal(a) && is_literal(b))
        return "has two immediates";
    if (any_source(instruction, [&](const Operand& source) {
            return source.kind == Operand::Immediate && (op.is_float || std::abs(source.value) > max_immediate);
        }))
        return "has an immediate that it does not take";
    return nullptr;
}

const char* broken_width_rule(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    const bool half = instruction.a.half;
    const auto differs = [&](const Operand& source) {
        return source.kind != Operand::None && !is_literal(source) && source.half != half;
    };
    if (!op.is_varying && any_source(instruction, differs))
        return "has sources of two widths";
    // These three have a separate opcode for halves.
    const bool has_twin = instruction.op == Op::Rsq || instruction.op == Op::Log2 || instruction.op == Op::Exp2;
    const bool fixes_width = op.is_half || has_twin || (op.category == 3 && !op.is_short_immediates);
    if (fixes_width && half != op.is_half)
        return "is the opcode for the other width";
    if (instruction.dst.value >= a0 || instruction.dst.half == half)
        return nullptr;
    // A 24-bit product of halves keeps its upper bits.
    const bool widens_product = half && (instruction.op == Op::MulU24 || instruction.op == Op::MulS24);
    return op.is_converting && !widens_product ? nullptr : "cannot convert its result";
}

const char* broken_result_rule(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    const bool is_logic = instruction.op == Op::AndB || instruction.op == Op::OrB || instruction.op == Op::XorB ||
                          instruction.op == Op::NotB;
    if (instruction.dst.value / 4 == p0 / 4 && !op.is_compare && !is_logic)
        return "cannot write a predicate";
    if (instruction.ei && !op.is_varying && instruction.op != Op::AddU && instruction.op != Op::AddS)
        return "cannot have (ei)";
    if (instruction.sat && (op.category == 4 || op.is_varying || op.is_select))
        return "cannot saturate";
    return instruction.op == Op::Rcp && instruction.repeat != 0 ? "cannot repeat" : nullptr;
}

// For categories 5 to 7.
const char* broken_unit_rule(const Instruction& instruction) {
    // A lookup that only fetches its descriptor ahead does not read its coordinates.
    const bool shares_a = instruction.category() == 5 && instruction.discards_result();
    // The data of stc and the distance of shfl are the same for all lanes anyway.
    const bool shares_b = instruction.op == Op::Stc || instruction.op == Op::Shfl;
    if ((instruction.dst.is_shared() && instruction.op != Op::Ldc) ||
        any_source(instruction, [&](const Operand& source) {
            return source.is_shared() && !(shares_a && &source == &instruction.a) &&
                   !(shares_b && &source == &instruction.b);
        }))
        return "cannot reach shared registers";
    if (info(instruction.op).is_query && (instruction.sampler != 0 || instruction.texel_offset))
        return "takes no sampler and no offset";
    // This is one of the bits of isam.v.
    if (instruction.op == Op::Isam && instruction.shadow)
        return "cannot compare";
    if (info(instruction.op).is_atomic && is_half(instruction.type))
        return "takes only words";
    if (instruction.type == Type::U64 && instruction.typed)
        return "takes only words in an image";
    if (info(instruction.op).is_alias && instruction.a.is_relative())
        return "cannot index its source";
    if (instruction.op == Op::AliasRt && instruction.a.kind != Operand::Immediate &&
        (instruction.a.kind != Operand::Const || instruction.a.half))
        return "takes only an immediate or a full constant";
    if (instruction.project && !info(instruction.op).is_paired)
        return "cannot project";
    if (instruction.op == Op::AtomicB && instruction.c.kind != Operand::Register)
        return "needs its descriptor in a register";
    return nullptr;
}

bool changes_predication(const Instruction& instruction) {
    return instruction.op == Op::Predt || instruction.op == Op::Predf || instruction.op == Op::Prede;
}

const char* broken_alias_rule(std::span<const Instruction> program, size_t index) {
    if (index != 0 && program[index - 1].op == Op::AliasTex)
        return program[index].more_aliases != 0 ? "has a count, but is not the first alias" : nullptr;
    if (index != 0 && program[index - 1].op == Op::AliasRt)
        return "follows an alias.rt";
    size_t end = index;
    while (end < program.size() && program[end].op == Op::AliasTex)
        ++end;
    if (end - index != program[index].more_aliases + 1U)
        return "miscounts the aliases after it";
    if (end == program.size() || program[end].category() != 5 || info(program[end].op).is_shuffle ||
        program[end].discards_result() || program[end].offset != 0)
        return "is not followed by a lookup that takes aliases";
    return nullptr;
}

} // namespace

const char* broken_operand_rule(const Instruction& instruction, const Core& core) {
    if (!form_of(instruction).exists(core))
        return "does not exist on this chip";
    const unsigned most_nop_repeats = core.idles_after_predication ? idle_slots_after(Op::Prede, false) - 1 : 5;
    switch (instruction.category()) {
    case 0:
        return instruction.repeat > (instruction.op == Op::Nop ? most_nop_repeats : 0) ? "repeats too often" : nullptr;
    case 1: return broken_move_rule(instruction, core);
    case 2:
    case 3:
    case 4:
        if (const char* broken = instruction.dst.is_shared()   ? broken_scalar_rule(instruction, core)
                                 : info(instruction.op).is_dot ? broken_dot_rule(instruction, core)
                                                               : nullptr)
            return broken;
        for (const auto rule : {broken_source_rule, broken_width_rule, broken_result_rule})
            if (const char* broken = rule(instruction))
                return broken;
        return nullptr;
    default: return broken_unit_rule(instruction);
    }
}

const char* broken_neighbour_rule(std::span<const Instruction> program, size_t index, const Core& core) {
    const Op op = program[index].op;
    if (op == Op::AliasTex)
        return broken_alias_rule(program, index);
    if (!core.idles_after_predication || !changes_predication(program[index]))
        return nullptr;
    const auto before = std::find_if(program.rend() - ptrdiff_t(index), program.rend(), changes_predication);
    const unsigned slots = idle_slots_after(op, before != program.rend() && before->op != Op::Prede);
    const bool idles = index + 1 < program.size() && program[index + 1].op == Op::Nop;
    return (idles ? program[index + 1].slots() : 0) < slots ? "needs a longer nop after it" : nullptr;
}

bool suits_early_preamble(const Instruction& instruction, const Footprint& footprint) {
    const auto is_scalar = [](RegisterUse use) { return use.is_shared() || use.number == a1; };
    return std::ranges::all_of(footprint.reads, is_scalar) && std::ranges::all_of(footprint.writes, is_scalar) &&
           (!instruction.dst.is_register(a1) || loads_a1_early(instruction));
}

} // namespace tepui::adreno
