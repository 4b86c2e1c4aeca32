// The rules on a single instruction that its encoding does not enforce. Each function returns the complaint, or null.
// The facts are those of Mesa's ir3_valid_flags() and ir3_validate.c; docs/adreno-internals.md lists them.
#include <cstdlib>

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

const char* broken_move_rule(const Instruction& move) {
    if (move.dst.is_relative() && move.a.is_relative())
        return "indexes both its source and its result";
    if (move.op == Op::Movmsk && !move.dst.is_shared())
        return "must write shared registers";
    // Only integers from a lane's register, a constant or an immediate can change their width on the way.
    const bool is_simple = !is_float(move.type) && !is_float(move.source_type) && move.source_type != Type::U8;
    if (move.dst.is_shared() && move.type != move.source_type && (move.a.is_shared() || !is_simple))
        return "converts into a shared register";
    if (move.a.is_shared() && move.a.half)
        return "reads a shared half register";
    return nullptr;
}

const char* broken_source_rule(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    const Operand& a = instruction.a;
    const Operand& b = instruction.b;
    const bool takes_both = op.is_float || instruction.op == Op::AbsnegS;
    if (any_source(instruction, [&](const Operand& source) {
            return !takes_both && (source.absolute || (source.negate && !op.is_bitwise));
        }))
        return "has a modifier that it does not take";
    if (op.is_varying)
        return nullptr;
    if (op.category == 4)
        return takes_const_port(a) || is_literal(a) ? "reads something other than a lane's register" : nullptr;
    if (op.category == 3) {
        if (b.is_shared())
            return "has a shared register as its second source";
        return instruction.c.is_relative() && instruction.c.value == 0 ? "indexes its third source with no offset"
                                                                       : nullptr;
    }
    if (takes_const_port(a) && takes_const_port(b))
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
    if (instruction.dst.is_shared())
        return "writes a shared register, which only a move can";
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
    // The data of stc and the distance of shfl are the same for all lanes anyway.
    const bool shares_b = instruction.op == Op::Stc || instruction.op == Op::Shfl;
    if (instruction.dst.is_shared() || any_source(instruction, [&](const Operand& source) {
            return source.is_shared() && !(shares_b && &source == &instruction.b);
        }))
        return "cannot reach shared registers";
    if (info(instruction.op).is_query && (instruction.sampler != 0 || instruction.texel_offset))
        return "takes no sampler and no offset";
    // On later chips these bits ask for a vector of texels, and for an atomic of 64 bits.
    if (instruction.op == Op::Isam && instruction.shadow)
        return "cannot compare";
    if (info(instruction.op).is_atomic && is_half(instruction.type))
        return "takes only words";
    if (info(instruction.op).is_shuffle)
        return "is only known to exist on later chips";
    if (instruction.project && !info(instruction.op).is_paired)
        return "cannot project";
    if (instruction.op == Op::AtomicB && instruction.c.kind != Operand::Register)
        return "needs its descriptor in a register";
    return nullptr;
}

} // namespace

const char* broken_operand_rule(const Instruction& instruction) {
    switch (instruction.category()) {
    case 0: return instruction.repeat > (instruction.op == Op::Nop ? 5 : 0) ? "repeats too often" : nullptr;
    case 1: return broken_move_rule(instruction);
    case 2:
    case 3:
    case 4:
        for (const auto rule : {broken_source_rule, broken_width_rule, broken_result_rule})
            if (const char* broken = rule(instruction))
                return broken;
        return nullptr;
    default: return broken_unit_rule(instruction);
    }
}

} // namespace tepui::adreno
