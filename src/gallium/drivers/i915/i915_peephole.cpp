// Keeps i915's driver from miscompiling a program. Its optimiser (i915_fpc_optimize.c in Mesa 25.0.7) merges a MOV with
// the instruction before or after it. It takes every temporary to be dead after the pair, and overlooks some modifiers,
// so a merge can be wrong.
//
// This file predicts those merges, and puts a NOP between the two instructions, which prevents the merge and costs
// nothing. It needs the final program, since any later change could make a new pair.
#include "gallium/drivers/i915/i915.h"

namespace tepui::gallium {
namespace {

using tgsi::Instruction;
using tgsi::Opcode;
using tgsi::Register;

bool is_unswizzled(const tgsi::Source& source, uint8_t positions) {
    return tgsi::Source{{}, source.swizzle}.is_plain(positions);
}

bool is_same_operand(const tgsi::Source& a, const tgsi::Source& b) {
    return Register(a) == b && a.negate == b.negate && a.absolute == b.absolute;
}

// Whether an instruction from `first` on reads what `written` holds before then.
bool is_read_from(const tgsi::Program& program, size_t first, tgsi::Destination written) {
    for (size_t i = first; i < program.instructions.size() && written.mask != 0; ++i) {
        const Instruction& instruction = program.instructions[i];
        for (unsigned k = 0; k < instruction.sources.size(); ++k)
            if (Register(instruction.sources[k]) == written && (instruction.channels_read(k) & written.mask) != 0)
                return true;
        if (Register(instruction.destination) == written)
            written.mask &= ~instruction.destination.mask;
    }
    return false;
}

// The instruction as the driver sees it, which first joins MOVs between the same two registers. That is always right.
Instruction with_earlier_moves(const tgsi::Program& program, size_t index) {
    Instruction joined = program.instructions[index];
    while (joined.opcode == Opcode::MOV && index-- > 0) {
        const Instruction& earlier = program.instructions[index];
        if (earlier.opcode != Opcode::MOV || earlier.saturate != joined.saturate ||
            Register(earlier.destination) != joined.destination ||
            Register(earlier.sources[0]) == earlier.destination ||
            !is_same_operand(earlier.sources[0], joined.sources[0]))
            break;
        for (unsigned c = 0; c < 4; ++c)
            if ((joined.destination.mask >> c & 1) == 0)
                joined.sources[0].swizzle[c] = earlier.sources[0].swizzle[c];
        joined.destination.mask |= earlier.destination.mask;
    }
    return joined;
}

// Whether the driver makes `first` write the MOV's destination instead of its own.
bool copies_whole_result(const Instruction& first, const Instruction& move) {
    return move.opcode == Opcode::MOV && !move.saturate && move.sources[0].is_plain(tgsi::all_channels) &&
           Register(move.sources[0]) == first.destination && first.destination.mask == tgsi::all_channels &&
           move.destination.mask == tgsi::all_channels;
}

// A MOV of one source into the destination's other channels becomes part of a sum or a product, with 0 or 1 for the
// other source. That is wrong for a dot product, and if the 1 is negated.
bool widens_wrongly(const Instruction& first, const Instruction& move) {
    if (move.opcode != Opcode::MOV || move.saturate != first.saturate ||
        Register(move.destination) != first.destination || Register(move.sources[0]) == first.destination ||
        !is_unswizzled(move.sources[0], move.destination.mask) ||
        !is_unswizzled(first.sources[0], first.destination.mask) ||
        !is_unswizzled(first.sources[1], first.destination.mask))
        return false;
    for (const unsigned copied : {1, 0})
        if (is_same_operand(move.sources[0], first.sources[copied]))
            return first.info().kind == tgsi::Kind::Dot ||
                   (first.opcode == Opcode::MUL && first.sources[1 - copied].negate);
    return false;
}

// Whether the driver makes the lookup read the MOV's source, and drops the MOV.
bool copies_coordinate(const Instruction& move, const Instruction& lookup) {
    return move.opcode == Opcode::MOV && (lookup.target == tgsi::Target::D2 || lookup.target == tgsi::Target::Rect) &&
           Register(lookup.sources[0]) == move.destination && is_unswizzled(move.sources[0], lookup.positions_read(0));
}

// Whether the driver would change the meaning of the instruction at `index` and the next.
bool is_merged_wrongly(const tgsi::Program& program, size_t index) {
    const Instruction first = with_earlier_moves(program, index);
    const Instruction& second = program.instructions[index + 1];
    const auto is_read_later = [&] {
        tgsi::Destination kept = first.destination;
        kept.mask &= Register(second.destination) == kept ? ~second.destination.mask : tgsi::all_channels;
        return is_read_from(program, index + 2, kept);
    };
    if (copies_coordinate(first, second)) {
        const uint8_t positions = second.positions_read(0);
        return first.saturate || first.sources[0].absolute || (positions & ~first.destination.mask) != 0 ||
               !second.sources[0].is_plain(positions) || is_read_later();
    }
    return (copies_whole_result(first, second) && is_read_later()) || widens_wrongly(first, second);
}

} // namespace

bool i915_sends_lookup_to_output(const tgsi::Program& program, size_t index) {
    const Instruction &lookup = program.instructions[index], &next = program.instructions[index + 1];
    return lookup.info().kind == tgsi::Kind::Texture && next.destination.file == tgsi::File::Output &&
           copies_whole_result(lookup, next);
}

std::optional<tgsi::Refusal> check_for_i915(const tgsi::Program& program) {
    if (program.instructions.size() == 1)
        return tgsi::Refusal{ErrorKind::Unsupported, "i915 takes no empty fragment shader", {}};
    for (size_t i = 0; i + 1 < program.instructions.size(); ++i)
        if (is_merged_wrongly(program, i))
            return tgsi::Refusal{ErrorKind::Unsupported,
                                 "i915's driver would wrongly merge this instruction and the next",
                                 program.instructions[i].line};
    return std::nullopt;
}

void work_around_i915(tgsi::Program& program) {
    if (program.instructions.size() == 1) {
        const Register unread = tgsi::direct_register(tgsi::File::Temporary, 0);
        program.declare_temporaries(1);
        program.immediates.emplace_back();
        program.instructions.insert(program.instructions.begin(),
                                    {.opcode = Opcode::MOV,
                                     .destination = {unread, tgsi::all_channels},
                                     .sources = {{{tgsi::direct_register(tgsi::File::Immediate, 0)}}}});
        return;
    }
    uint32_t phases = 1;
    for (const tgsi::Cost& cost : count_for_i915(program))
        phases += cost.new_phases;
    std::vector<Instruction> separated;
    for (size_t i = 0; i + 1 < program.instructions.size(); ++i) {
        separated.push_back(program.instructions[i]);
        if (is_merged_wrongly(program, i) || (phases > i915_phases && i915_sends_lookup_to_output(program, i)))
            separated.push_back({.opcode = Opcode::NOP, .line = program.instructions[i].line});
    }
    separated.push_back(program.instructions.back());
    program.instructions = std::move(separated);
}

} // namespace tepui::gallium
