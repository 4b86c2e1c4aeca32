// Intel's 915 and 945 chipsets. The driver translates a fragment shader instruction by instruction and allocates no
// registers, so its counts can be followed exactly. Vertex shaders run on the CPU.
#include <algorithm>

#include "gallium/drivers/drivers.h"
#include "util/bits.h"

namespace tepui::gallium {
namespace {

// The hardware's swizzles can supply 0, 1 and -1.
bool needs_constant_register(const tgsi::Program& program, const tgsi::Instruction& instruction, unsigned source) {
    const tgsi::Source& operand = instruction.sources[source];
    bool needed = operand.file == tgsi::File::Constant;
    if (operand.file == tgsi::File::Immediate)
        for_each_bit(instruction.channels_read(source), [&](unsigned channel) {
            const float value = as_float(program.immediates[operand.index.base][channel]);
            needed |= value != 0 && value != 1 && value != -1;
        });
    return needed;
}

// Each constant register after the first takes a MOV, and each absolute value a MAX.
unsigned i915_operand_cost(const tgsi::Program& program, const tgsi::Instruction& instruction) {
    std::vector<tgsi::Register> constants;
    unsigned cost = 0;
    for (unsigned i = 0; i < instruction.info().source_count; ++i) {
        const tgsi::Source& source = instruction.sources[i];
        if (source.absolute)
            ++cost;
        else if (needs_constant_register(program, instruction, i))
            constants.push_back(source);
    }
    return cost + std::count_if(constants.begin(), constants.end(), [&](auto& reg) { return reg != constants[0]; });
}

unsigned i915_expansion(tgsi::Opcode opcode) {
    using enum tgsi::Opcode;
    switch (opcode) {
    case END: return 0;
    case CEIL:
    case LRP: return 2;
    case POW:
    case SEQ:
    case SNE:
    case SSG: return 3;
    default: return 1;
    }
}

std::vector<tgsi::Cost> count_for_i915(const tgsi::Program& program) {
    using tgsi::File;
    std::vector<tgsi::Cost> costs;
    std::vector<uint32_t> written_in(program.file_size(File::Temporary));
    uint32_t phase = 1;
    for (const tgsi::Instruction& instruction : program.instructions) {
        tgsi::Cost& cost = costs.emplace_back();
        const tgsi::Destination& to = instruction.destination;
        const tgsi::Source& coordinate = instruction.sources[0];
        if (instruction.info().kind == tgsi::Kind::Texture || instruction.is_kill()) {
            const bool copied = coordinate.file == File::Constant || coordinate.file == File::Immediate ||
                                !coordinate.is_plain(instruction.positions_read(0));
            const bool partial = !instruction.is_kill() && to.mask != tgsi::all_channels;
            const bool dependent = coordinate.file == File::Temporary && !coordinate.index.indirect() &&
                                   written_in[coordinate.index.base] == phase;
            cost = {uint8_t(copied + partial + coordinate.absolute), 1,
                    uint8_t((copied || dependent) + (to.file == File::Output && !partial)), copied};
        } else {
            cost.alu = i915_expansion(instruction.opcode) + i915_operand_cost(program, instruction);
        }
        phase += cost.new_phases;
        if (to.file == File::Temporary && !to.index.indirect())
            written_in[to.index.base] = phase;
    }
    return costs;
}

} // namespace

const tgsi::Driver& i915_driver() {
    using enum tgsi::Opcode;
    static const tgsi::Limits fragment{
        .chip = "i915",
        .most = {.temporaries = 16,
                 .alu = 64,
                 .lookups = 32,
                 .indirections = 4,
                 .constants = 32,
                 .inputs = 10,
                 .outputs = 1,
                 .samplers = 8},
        .opcodes = {MOV, ADD, MUL, MAD, LRP, MIN, MAX, FRC, FLR, CEIL, TRUNC, SSG, CMP,  SLT,     SGE, SEQ,
                    SNE, RCP, RSQ, EX2, LG2, POW, DP2, DP3, DP4, TEX,  TXP,   TXB, KILL, KILL_IF, END},
        .indexed_constants = false,
        .modern_operands = false,
        .lookups_in_phases = true,
        .count = count_for_i915,
    };
    static const tgsi::Driver driver{"i915",
                                     "TGSI within the limits of Intel's 915 and 945",
                                     {softpipe_driver().limits(Stage::Vertex), std::nullopt, fragment, std::nullopt}};
    return driver;
}

} // namespace tepui::gallium
