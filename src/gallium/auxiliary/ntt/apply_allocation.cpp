// Turns a virtual program into real TGSI. Each virtual register is replaced by its home, and write masks and swizzles
// follow its channels to their new places. A copy whose two sides got the same channel moves nothing and is dropped,
// and so is a branch that this leaves empty. It needs an allocation that check_allocation() would accept, and is one
// walk.
#include <algorithm>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

void apply_homes(tgsi::Instruction& instruction, const VirtualProgram& program, const Allocation& allocation) {
    const auto move = [&](tgsi::Register& reg) {
        if (!VirtualProgram::is_allocated(reg)) {
            reg.index.base += reg.array != 0 ? int32_t(allocation.array_bases[reg.array - 1]) : 0;
            return tgsi::identity_swizzle;
        }
        const Home& home = allocation.homes[program.number(reg)];
        reg = tgsi::direct_register(home.file, home.index);
        return home.channels;
    };
    const tgsi::Swizzle places = move(instruction.destination);
    instruction.destination.mask = tgsi::Source{{}, places}.channels(instruction.destination.mask);
    for (tgsi::Source& source : instruction.sources) {
        const tgsi::Swizzle found_at = move(source), before = source.swizzle;
        for (unsigned i = 0; i < 4; ++i)
            source.swizzle[instruction.is_channelwise() ? places[i] : i] = found_at[before[i]];
    }
}

// Takes out of the write mask each channel that would be copied onto itself.
void drop_idle_channels(tgsi::Instruction& copy) {
    if (tgsi::Register(copy.sources[0]) == copy.destination)
        for (unsigned c = 0; c < 4; ++c)
            copy.destination.mask &= ~((copy.sources[0].swizzle[c] == c) << c);
}

void declare_temporaries(tgsi::Program& finished, const VirtualProgram& program, const Allocation& allocation) {
    uint32_t next = 0;
    for (size_t i = 0; i < program.arrays.size(); ++i) {
        next = allocation.array_bases[i] + program.arrays[i].length;
        finished.declarations.push_back({.file = tgsi::File::Temporary,
                                         .first = allocation.array_bases[i],
                                         .last = next - 1,
                                         .array = uint16_t(i + 1)});
    }
    if (next < allocation.temporaries)
        finished.declarations.push_back({tgsi::File::Temporary, next, allocation.temporaries - 1});
}

// Leaves out an ELSE with nothing after it, and then an IF with nothing in it.
void append_finished(std::vector<tgsi::Instruction>& code, const tgsi::Instruction& instruction) {
    using enum tgsi::Opcode;
    if (instruction.opcode == ENDIF && code.back().opcode == ELSE)
        code.pop_back();
    if (instruction.opcode == ENDIF && (code.back().opcode == IF || code.back().opcode == UIF))
        code.pop_back();
    else
        code.push_back(instruction);
}

} // namespace

tgsi::Program apply_allocation(const VirtualProgram& program, const Allocation& allocation) {
    tgsi::Program finished{program.stage, program.properties, program.declarations, program.immediates};
    for (tgsi::Instruction instruction : program.instructions) {
        const bool copy = is_plain_copy(instruction);
        apply_homes(instruction, program, allocation);
        if (copy)
            drop_idle_channels(instruction);
        if (instruction.info().kind == tgsi::Kind::Atomic)
            instruction.destination.mask = 1;
        if (!is_undefining(instruction) && !(copy && instruction.destination.mask == 0))
            append_finished(finished.instructions, instruction);
    }
    declare_temporaries(finished, program, allocation);
    std::stable_sort(finished.declarations.begin(), finished.declarations.end(),
                     [](const auto& a, const auto& b) { return a.file < b.file; });
    return finished;
}

// A driver judges a swizzle by all four letters. So a position that is not read repeats one that is,
// except in a coordinate, which is cheapest with no swizzle at all.
void tidy_swizzles(tgsi::Program& program) {
    for (tgsi::Instruction& instruction : program.instructions) {
        const bool has_coordinate =
            instruction.info().kind == tgsi::Kind::Texture && instruction.opcode != tgsi::Opcode::TXQ;
        for (unsigned k = 0; k < instruction.sources.size(); ++k) {
            tgsi::Swizzle& swizzle = instruction.sources[k].swizzle;
            const uint8_t read = instruction.positions_read(k);
            const bool plain = has_coordinate && k == 0 && tgsi::Source{{}, swizzle}.is_plain(read);
            for_each_bit(read != 0 ? ~read & tgsi::all_channels : 0,
                         [&](unsigned i) { swizzle[i] = plain ? i : swizzle[std::countr_zero(read)]; });
        }
    }
}

} // namespace tepui::ntt
