#include "freedreno/isa/footprint.h"

#include <algorithm>

#include "util/bits.h"

namespace tepui::adreno {
namespace {

void add_registers(RegisterUses& uses, const Operand& operand, unsigned count, unsigned slot = 0) {
    if (operand.kind == Operand::Register)
        uses.add(operand.value, count, operand.half, slot);
}

void add_arithmetic(Footprint& footprint, const Instruction& instruction) {
    const auto add_source = [&](const Operand& source, unsigned late) {
        footprint.reads_const |= source.is_const();
        if (source.kind != Operand::Register)
            return;
        for (unsigned i = 0; i <= (source.advance ? instruction.repeat : 0); ++i)
            footprint.reads.add(int32_t(source.value + i), 1, source.half, i + late);
    };
    add_source(instruction.a, 0);
    add_source(instruction.b, 0);
    // Mesa's code has the second weight of a repeated bary.f arrive a slot late.
    if (instruction.op == Op::BaryF && instruction.b.kind == Operand::Register)
        footprint.reads.add(instruction.b.value + 1, 1, instruction.b.half, instruction.repeat != 0 ? 1 : 0);
    add_source(instruction.c, info(instruction.op).is_late ? 2 : 0);
    if (instruction.is_indexed())
        footprint.reads.add(a0, 1, false);
    if (instruction.dst.kind == Operand::Register)
        for (unsigned i = 0; i <= instruction.repeat; ++i)
            footprint.writes.add(int32_t(instruction.dst.value + i), 1, instruction.dst.half, i);
}

void add_texture(Footprint& footprint, const Instruction& instruction) {
    add_registers(footprint.reads, instruction.a, coordinate_registers(instruction));
    add_registers(footprint.reads, instruction.b, extra_registers(instruction));
    add_registers(footprint.reads, instruction.c, 2);
    for_each_bit(instruction.mask, [&](unsigned component) {
        footprint.writes.add(int32_t(instruction.dst.value + component), 1, instruction.dst.half);
    });
}

void add_memory(Footprint& footprint, const Instruction& instruction) {
    const Op op = instruction.op;
    const bool pointer = op == Op::Ldg || op == Op::Stg || op == Op::AtomicG;
    const bool image = op == Op::LdibB || op == Op::StibB || op == Op::AtomicB;
    const unsigned operands = instruction.atomic == Atomic::CompareExchange ? 2 : 1;
    add_registers(footprint.reads, instruction.a, pointer ? 2 : image ? instruction.dimensions : 1);
    add_registers(footprint.reads, instruction.b, info(op).is_atomic ? operands : instruction.size);
    add_registers(footprint.reads, instruction.c, 1);
    if (op == Op::AtomicB)
        footprint.reads.add(instruction.dst.value + 1, operands, false);
    if (op == Op::Stc && instruction.access == Access::Uniform)
        footprint.reads.add(a1, 1, false);
    add_registers(footprint.writes, instruction.dst, op == Op::ResinfoB ? 3 : instruction.size);
}

} // namespace

unsigned coordinate_registers(const Instruction& instruction) {
    const unsigned dimensions = instruction.three_d ? 3 : 2;
    const unsigned plain = dimensions + instruction.shadow + instruction.array + instruction.project;
    if (info(instruction.op).is_gradients)
        return std::max(plain, 4U) + 2 * dimensions;
    if (info(instruction.op).is_exchange)
        return std::bit_width(unsigned(instruction.mask));
    return instruction.op == Op::Getsize ? 1 : instruction.op == Op::Isamm ? plain + 1 : plain;
}

unsigned extra_registers(const Instruction& instruction) {
    const bool has_level = instruction.op == Op::Saml || instruction.op == Op::Samb || instruction.op == Op::Isaml;
    return (instruction.texel_offset ? 2 + instruction.three_d : 0) + has_level;
}

Footprint::Footprint(const Instruction& instruction) {
    if (instruction.op == Op::Swz) {
        add_registers(reads, instruction.a, 1, 0);
        add_registers(reads, instruction.b, 1, 1);
        add_registers(writes, instruction.dst, 1, 0);
        add_registers(writes, instruction.c, 1, 1);
    } else if (instruction.op == Op::Predt || instruction.op == Op::Predf) {
        reads.add(p0, 1, false);
    } else if (instruction.op == Op::Movmsk) {
        add_registers(writes, instruction.dst, 1 + instruction.repeat, instruction.repeat);
    } else if (instruction.category() <= 4) {
        add_arithmetic(*this, instruction);
    } else if (instruction.category() == 5) {
        add_texture(*this, instruction);
    } else if (instruction.category() == 6) {
        add_memory(*this, instruction);
    }
}

} // namespace tepui::adreno
