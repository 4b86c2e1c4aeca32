#include "freedreno/isa/footprint.h"

#include <algorithm>

#include "util/bits.h"

namespace tepui::adreno {
namespace {

void add_registers(RegisterUses& uses, const Operand& operand, unsigned count, unsigned slot = 0) {
    if (operand.kind == Operand::Register)
        uses.add(operand.value, count, operand.half, slot);
}

void add_arithmetic(Footprint& footprint, const Instruction& instruction, const Delays& delays) {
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
    add_source(instruction.c, delays.lateness_of(instruction.op));
    if (instruction.is_indexed())
        footprint.reads.add(a0, 1, false);
    if (instruction.dst.kind == Operand::Register)
        for (unsigned i = 0; i <= instruction.repeat; ++i)
            footprint.writes.add(int32_t(instruction.dst.value + i), 1, instruction.dst.half, i);
}

void add_texture(Footprint& footprint, const Instruction& instruction, const Aliases& aliases) {
    const auto add_source = [&](const Operand& operand, unsigned count) {
        if (aliases.entries().empty())
            return add_registers(footprint.reads, operand, count);
        for (unsigned i = 0; i < count; ++i) {
            const Operand source = aliases.resolve(operand, i);
            footprint.reads_const |= source.is_const();
            add_registers(footprint.reads, source, 1);
        }
    };
    add_source(instruction.a, instruction.discards_result() ? 0 : coordinate_registers(instruction));
    add_source(instruction.b, extra_registers(instruction));
    add_source(instruction.c, 2);
    // The lanes that get no value keep the one that they had.
    if (instruction.op == Op::BrcstActive)
        add_source(instruction.dst, coordinate_registers(instruction));
    for_each_bit(instruction.mask, [&](unsigned component) {
        footprint.writes.add(int32_t(instruction.dst.value + component), 1, instruction.dst.half);
    });
}

void add_memory(Footprint& footprint, const Instruction& instruction) {
    const Op op = instruction.op;
    const bool pointer = info(op).space[0] == 'g';
    const bool image = op == Op::LdibB || op == Op::StibB || op == Op::AtomicB;
    const unsigned operands = instruction.atomic_operands();
    add_registers(footprint.reads, instruction.a, pointer ? 2 : image ? instruction.dimensions : 1);
    const unsigned elements = op == Op::Shfl ? 1 : instruction.size * instruction.atomic_words();
    add_registers(footprint.reads, instruction.b, info(op).is_atomic ? operands : elements);
    add_registers(footprint.reads, instruction.c, 1);
    add_registers(footprint.reads, instruction.d, 1);
    if (op == Op::AtomicB)
        footprint.reads.add(int32_t(instruction.dst.value + instruction.atomic_words()), operands, false);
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
    if (instruction.op == Op::Getsize || instruction.op == Op::Rgetpos || instruction.op == Op::IsamV)
        return 1;
    return instruction.op == Op::Isamm ? plain + 1 : plain;
}

unsigned extra_registers(const Instruction& instruction) {
    if (instruction.op == Op::QuadShuffleBrcst)
        return 1;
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

Aliases::Aliases(std::span<const Instruction> program, size_t lookup) {
    size_t first = lookup;
    while (program[lookup].category() == 5 && first != 0 && program[first - 1].op == Op::AliasTex)
        --first;
    entries_ = program.subspan(first, lookup - first);
}

Operand Aliases::resolve(Operand operand, unsigned index) const {
    if (operand.kind != Operand::Register)
        return operand;
    operand.value += int32_t(index);
    for (const Instruction& alias : entries_)
        if (alias.dst.value == operand.value && alias.dst.half == operand.half)
            return alias.a;
    return operand;
}

Footprint::Footprint(const Instruction& instruction, const Core& core, const Aliases& aliases) {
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
        add_arithmetic(*this, instruction, core.delays);
    } else if (instruction.category() == 5) {
        add_texture(*this, instruction, aliases);
    } else if (instruction.category() == 6) {
        add_memory(*this, instruction);
    } else if (instruction.op == Op::AliasRt) {
        reads_const = instruction.a.is_const();
    }
}

} // namespace tepui::adreno
