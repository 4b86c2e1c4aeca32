// Intel's 915 and 945 chipsets. The driver translates a fragment shader instruction by instruction and allocates no
// registers, so its counts can be followed exactly. Vertex shaders run on the CPU.
//
// The costs follow i915_fpc_translate.c and i915_fpc_emit.c in Mesa 25.0.7. docs/tgsi-internals.md lists each rule.
#include "gallium/drivers/i915/i915.h"

#include <algorithm>

#include "gallium/drivers/drivers.h"
#include "util/bits.h"

namespace tepui::gallium {
namespace {

// The hardware's swizzles can supply 0, 1 and -1.
bool needs_constant_register(const tgsi::Program& program, const tgsi::Source& source) {
    const auto is_free = [&](uint8_t channel) {
        const float value = as_float(program.immediates[source.index.base][channel]);
        return value == 0 || value == 1 || value == -1;
    };
    return source.file == tgsi::File::Constant || (source.file == tgsi::File::Immediate &&
                                                   !std::all_of(source.swizzle.begin(), source.swizzle.end(), is_free));
}

// A hardware instruction can read only one constant register. Returns the MOVs that the others among these sources
// take.
unsigned i915_constant_copies(const tgsi::Program& program, const tgsi::Instruction& instruction,
                              std::initializer_list<unsigned> sources) {
    const tgsi::Register* first = nullptr;
    unsigned copies = 0;
    for (const unsigned i : sources) {
        const tgsi::Source& source = instruction.sources[i];
        if (source.absolute || !needs_constant_register(program, source))
            continue;
        first = first != nullptr ? first : &source;
        copies += *first != source;
    }
    return copies;
}

bool compares_with_zero(const tgsi::Program& program, const tgsi::Instruction& instruction) {
    return std::any_of(instruction.sources.begin(), instruction.sources.end(), [&](const tgsi::Source& source) {
        return source.file == tgsi::File::Immediate && !source.negate &&
               std::all_of(source.swizzle.begin(), source.swizzle.end(),
                           [&](uint8_t channel) { return program.immediates[source.index.base][channel] == 0; });
    });
}

// The driver expands some opcodes into several steps, which share one scratch register. Each absolute value takes a MAX
// and each copied constant a MOV, both into a scratch register of their own.
tgsi::Cost i915_arithmetic_cost(const tgsi::Program& program, const tgsi::Instruction& instruction) {
    using enum tgsi::Opcode;
    const auto copies = [&](std::initializer_list<unsigned> sources) {
        return i915_constant_copies(program, instruction, sources);
    };
    unsigned steps = 1, most_copies = copies({0, 1, 2}), all_copies = most_copies;
    switch (instruction.opcode) {
    case END:
    case NOP: steps = 0; break;
    case CMP: all_copies = most_copies = copies({0, 2, 1}); break;
    case CEIL: steps = 2; break;
    case LRP:
        steps = 2;
        most_copies = copies({1, 0, 2});
        all_copies = most_copies + copies({2, 0});
        break;
    case POW: all_copies = most_copies = 0; [[fallthrough]];
    case SSG: steps = 3; break;
    case SEQ:
    case SNE:
        steps = compares_with_zero(program, instruction) ? 2 : 3;
        all_copies *= 2;
        break;
    default: break;
    }
    const auto absolutes = std::count_if(instruction.sources.begin(), instruction.sources.end(),
                                         [](const tgsi::Source& source) { return source.absolute; });
    return {.alu = uint8_t(steps + all_copies + absolutes),
            .scratch_registers = uint8_t((steps > 1) + most_copies + absolutes)};
}

// A 1D texture is read as a 2D one, with x for both axes.
bool i915_copies_coordinate(const tgsi::Instruction& lookup) {
    const tgsi::Source& coordinate = lookup.sources[0];
    return coordinate.file == tgsi::File::Constant || coordinate.file == tgsi::File::Immediate ||
           !coordinate.is_plain(lookup.positions_read(0)) || lookup.opcode == tgsi::Opcode::KILL ||
           lookup.target == tgsi::Target::D1 || lookup.target == tgsi::Target::Shadow1D;
}

// The driver moves the depth from z to w at the end.
bool writes_depth(const tgsi::Program& program) {
    return std::any_of(program.declarations.begin(), program.declarations.end(), [](const tgsi::Declaration& entry) {
        return entry.file == tgsi::File::Output && entry.semantic() == "POSITION";
    });
}

} // namespace

// A lookup starts a new phase if its coordinate was written in the current one, and so does one that writes an output.
std::vector<tgsi::Cost> count_for_i915(const tgsi::Program& program) {
    using tgsi::File;
    std::vector<tgsi::Cost> costs;
    std::vector<uint32_t> written_in(program.file_size(File::Temporary));
    uint32_t phase = 1;
    for (size_t i = 0; i < program.instructions.size(); ++i) {
        const tgsi::Instruction& instruction = program.instructions[i];
        tgsi::Cost& cost = costs.emplace_back();
        const tgsi::Destination& to = instruction.destination;
        const tgsi::Source& coordinate = instruction.sources[0];
        if (instruction.uses_texture_unit()) {
            const bool copied = i915_copies_coordinate(instruction);
            const bool partial = !instruction.is_kill() && to.mask != tgsi::all_channels;
            const bool dependent = coordinate.file == File::Temporary && !coordinate.index.indirect() &&
                                   written_in[coordinate.index.base] == phase;
            const bool to_output = (to.file == File::Output && !partial) || i915_sends_lookup_to_output(program, i);
            cost = {uint8_t(copied + partial), 1, uint8_t((copied || dependent) + to_output), copied};
        } else {
            cost = i915_arithmetic_cost(program, instruction);
        }
        phase += cost.new_phases;
        if (to.file == File::Temporary && !to.index.indirect())
            written_in[to.index.base] = phase;
    }
    costs.back().alu += writes_depth(program);
    return costs;
}

const tgsi::Driver& i915_driver() {
    using enum tgsi::Opcode;
    static const tgsi::Limits fragment{
        .chip = "i915",
        .most = {.temporaries = 16,
                 .alu = 64,
                 .lookups = 32,
                 .instructions = 64, // the chip has room for 96, but the driver's buffer drops the rest
                 .indirections = i915_phases,
                 .constants = 32,
                 .inputs = 10,
                 .generic_inputs = tgsi::texture_coordinate_sets,
                 .outputs = 1,
                 .samplers = 8,
                 .scratch_registers = 3},
        .opcodes = {MOV, ADD, MUL, MAD, LRP, MIN, MAX, FRC, FLR, CEIL, TRUNC, SSG, CMP,  SLT,     SGE, SEQ,
                    SNE, RCP, RSQ, EX2, LG2, POW, DP2, DP3, DP4, TEX,  TXP,   TXB, KILL, KILL_IF, NOP, END},
        .indexed_constants = false,
        .modern_operands = false,
        .lookups_in_phases = true,
        .copies_1d_coordinates = true,
        .absolute = tgsi::Absolute::ByInstruction,
        .interpolators = tgsi::Interpolators{.color_channels = {4, 3}},
        .check = check_for_i915,
        .work_around = work_around_i915,
        .count = count_for_i915,
    };
    // The driver gives the CPU's vertex shaders nothing but the default block.
    tgsi::Limits vertex = softpipe_driver().limits(Stage::Vertex);
    vertex.chip = "i915";
    vertex.most.samplers = vertex.most.buffers = 0;
    static const tgsi::Driver driver{
        "i915", "TGSI within the limits of Intel's 915 and 945", {vertex, std::nullopt, fragment, std::nullopt}};
    return driver;
}

} // namespace tepui::gallium
