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
    // A bary.f that only releases the varyings has no use for its weights.
    if (info(instruction.op).is_varying && instruction.discards_result())
        return;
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
    add_registers(footprint.reads, instruction.a,
                  instruction.discards_result() ? 0 : coordinate_registers(instruction));
    add_registers(footprint.reads, instruction.b, extra_registers(instruction));
    add_registers(footprint.reads, instruction.c, 2);
    for_each_bit(instruction.mask, [&](unsigned component) {
        footprint.writes.add(int32_t(instruction.dst.value + component), 1, instruction.dst.half);
    });
}

void add_memory(Footprint& footprint, const Instruction& instruction) {
    const Op op = instruction.op;
    const bool pointer = info(op).space[0] == 'g';
    const bool image = op == Op::LdibB || op == Op::StibB || op == Op::AtomicB;
    const unsigned operands = instruction.atomic == Atomic::CompareExchange ? 2 : 1;
    add_registers(footprint.reads, instruction.a, pointer ? 2 : image ? instruction.dimensions : 1);
    const unsigned elements = op == Op::Shfl ? 1 : instruction.size;
    add_registers(footprint.reads, instruction.b, info(op).is_atomic ? operands : elements);
    add_registers(footprint.reads, instruction.c, 1);
    add_registers(footprint.reads, instruction.d, 1);
    if (op == Op::AtomicB)
        footprint.reads.add(instruction.dst.value + 1, operands, false);
    add_registers(footprint.writes, instruction.dst, op == Op::ResinfoB ? 3 : elements);
}

} // namespace

unsigned coordinate_registers(const Instruction& instruction) {
    const unsigned dimensions = instruction.three_d ? 3 : 2;
    const unsigned plain = dimensions + instruction.shadow + instruction.array + instruction.project;
    if (info(instruction.op).is_gradients)
        return std::max(plain, 4U) + 2 * dimensions;
    if (info(instruction.op).is_exchange)
        return std::bit_width(unsigned(instruction.mask));
    if (instruction.op == Op::Getsize || instruction.op == Op::Rgetpos)
        return 1;
    return instruction.op == Op::Isamm ? plain + 1 : plain;
}

unsigned extra_registers(const Instruction& instruction) {
    const bool has_level = instruction.op == Op::Saml || instruction.op == Op::Samb || instruction.op == Op::Isaml;
    return (instruction.texel_offset ? 2 + instruction.three_d : 0) + has_level;
}

ParallelMove parallel_move(const Instruction& instruction, unsigned slot) {
    const auto after = [slot](Operand first) {
        first.value += int32_t(slot);
        return first;
    };
    if (instruction.op == Op::Gat)
        return {after(instruction.dst), std::array{instruction.a, instruction.b, instruction.c, instruction.d}[slot]};
    if (instruction.op == Op::Sct)
        return {std::array{instruction.dst, instruction.b, instruction.c, instruction.d}[slot], after(instruction.a)};
    return slot == 0 ? ParallelMove{instruction.dst, instruction.a} : ParallelMove{instruction.c, instruction.b};
}

Footprint::Footprint(const Instruction& instruction) {
    if (instruction.reads_a1())
        reads.add(a1, 1, false);
    if (is_parallel_move(instruction.op)) {
        for (unsigned slot = 0; slot < instruction.slots(); ++slot) {
            const ParallelMove move = parallel_move(instruction, slot);
            add_registers(reads, move.from, 1, slot);
            add_registers(writes, move.to, 1, slot);
        }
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
