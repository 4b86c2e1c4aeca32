// ATI's R300 and R500. The driver lowers, pairs and allocates again, so these counts are estimates. They take the
// program in the order given, and pair only neighbours, which the driver's own scheduler can only improve on.
//
// A fragment instruction slot has a colour unit for x, y and z and an alpha unit for w, and pairing puts two operations
// in one slot. The costs follow r300/compiler in Mesa 25.0.7, and docs/tgsi-internals.md lists each rule.
#include <algorithm>
#include <set>

#include "gallium/drivers/drivers.h"
#include "util/bits.h"

namespace tepui::gallium {
namespace {

constexpr uint8_t rgb_channels = 7;
constexpr uint8_t alpha_channel = 8;

bool has_native_swizzles(const tgsi::Instruction& instruction, uint8_t positions) {
    constexpr uint8_t native[][3] = {{0, 1, 2}, {1, 2, 0}, {2, 0, 1}, {3, 2, 1},
                                     {0, 0, 0}, {1, 1, 1}, {2, 2, 2}, {3, 3, 3}};
    return std::all_of(instruction.sources.begin(), instruction.sources.end(), [&](const tgsi::Source& source) {
        return std::any_of(std::begin(native), std::end(native), [&](const uint8_t* swizzle) {
            bool fits = true;
            for_each_bit(positions, [&](unsigned i) { fits &= source.swizzle[i] == swizzle[i]; });
            return fits;
        });
    });
}

// R300 has few swizzles for the colour unit. With any other, the driver splits the operation by channels, or for a dot
// product copies the source.
unsigned r300_swizzle_cost(const tgsi::Instruction& instruction) {
    const uint8_t positions = instruction.positions_read(0) & rgb_channels;
    if (has_native_swizzles(instruction, positions))
        return 0;
    const unsigned copy = instruction.info().kind == tgsi::Kind::Dot;
    for (const uint8_t pair : {3, 5, 6})
        if (positions != rgb_channels || has_native_swizzles(instruction, pair))
            return 1 + copy;
    return 2 + copy;
}

// The driver computes an IF's condition again, and copies the source of a derivative unless it is read as it is.
unsigned r300_fragment_expansion(const tgsi::Instruction& instruction) {
    if (instruction.info().kind == tgsi::Kind::Derivative)
        return instruction.sources[0].is_plain(tgsi::all_channels) ? 1 : 2;
    return instruction.opcode == tgsi::Opcode::END ? 0 : instruction.opcode == tgsi::Opcode::IF ? 2 : 1;
}

// Which halves of an instruction slot the operation takes. Scalar functions run in the alpha unit.
uint8_t r300_units(const tgsi::Instruction& instruction) {
    const uint8_t mask = instruction.destination.mask;
    const uint8_t written = ((mask & rgb_channels) != 0 ? rgb_channels : 0) | (mask & alpha_channel);
    switch (instruction.info().kind) {
    case tgsi::Kind::Channel: return written;
    case tgsi::Kind::Scalar: return written | alpha_channel;
    default: return tgsi::all_channels;
    }
}

bool r300_can_pair(const tgsi::Instruction& first, const tgsi::Instruction& second) {
    for (unsigned i = 0; i < second.info().source_count; ++i)
        if (tgsi::Register(second.sources[i]) == first.destination &&
            (second.channels_read(i) & first.destination.mask) != 0)
            return false;
    return (r300_units(first) & r300_units(second)) == 0;
}

// The ALU instructions that the driver puts before a lookup: to scale a rectangle's coordinate, or to copy one that
// the texture unit cannot read.
unsigned r300_coordinate_cost(const tgsi::Instruction& instruction, bool r500) {
    const tgsi::Source& coordinate = instruction.sources[0];
    const bool rectangle = instruction.target == tgsi::Target::Rect;
    const bool in_register = coordinate.file == tgsi::File::Temporary || coordinate.file == tgsi::File::Input;
    const bool readable = r500 && !instruction.is_kill() ? !coordinate.negate && !coordinate.absolute
                                                         : coordinate.is_plain(instruction.positions_read(0));
    return rectangle || !in_register || !readable;
}

// The register of the input with this semantic. File::Null if there is none.
tgsi::Register r300_input(const tgsi::Program& program, const char* semantic) {
    for (const tgsi::Declaration& entry : program.declarations)
        if (entry.file == tgsi::File::Input && entry.semantic() == semantic)
            return tgsi::direct_register(entry.file, entry.first);
    return {};
}

// The driver starts a program with code that makes window coordinates of a clip position, with two constants, and
// with code that inverts the face. On r500 it ends one with a write to an output, if the shader does not.
void add_r300_driver_code(const tgsi::Program& program, bool r500, std::vector<tgsi::Cost>& costs) {
    if (r300_input(program, "POSITION").file != tgsi::File::Null) {
        costs[0].alu += 3;
        costs[0].constants += 2;
    }
    costs[0].alu += r300_input(program, "FACE").file != tgsi::File::Null;
    const size_t count = program.instructions.size();
    costs.back().alu += r500 && (count == 1 || program.instructions[count - 2].destination.file != tgsi::File::Output);
    // Inputs arrive in temporaries.
    const uint32_t inputs = std::min(program.file_size(tgsi::File::Input), 128U);
    for (tgsi::Cost& cost : costs)
        cost.spare_temporaries += inputs;
}

// R300 calls a phase a node: a block of lookups and then a block of ALU instructions. Each node is an indirection.
std::vector<tgsi::Cost> count_r300_fragment(const tgsi::Program& program, bool r500) {
    const tgsi::Register position = r300_input(program, "POSITION");
    std::set<int32_t> rectangles; // each takes a constant with its size
    std::vector<tgsi::Cost> costs;
    std::vector<uint32_t> looked_up_in(program.file_size(tgsi::File::Temporary));
    const tgsi::Instruction* unpaired = nullptr;
    uint32_t node = 1;
    bool in_alu_block = false;
    for (const tgsi::Instruction& instruction : program.instructions) {
        tgsi::Cost& cost = costs.emplace_back();
        if (!instruction.uses_texture_unit()) {
            cost.alu = r300_fragment_expansion(instruction) + (r500 ? 0 : r300_swizzle_cost(instruction));
            if (cost.alu == 1 && unpaired != nullptr && r300_can_pair(*unpaired, instruction))
                cost.alu = 0;
            unpaired = cost.alu == 1 ? &instruction : nullptr;
            in_alu_block = true;
            continue;
        }
        const tgsi::Source& coordinate = instruction.sources[0];
        const tgsi::Destination& to = instruction.destination;
        const unsigned before = r300_coordinate_cost(instruction, r500);
        const bool after =
            to.file == tgsi::File::Output || (!r500 && !instruction.is_kill() && to.mask != tgsi::all_channels);
        const bool computed = before != 0 || position == coordinate;
        const bool dependent = coordinate.file == tgsi::File::Temporary && !coordinate.index.indirect() &&
                               looked_up_in[coordinate.index.base] == node;
        // Instructions added before a lookup join the ALU block of the node before, if there is one.
        const bool new_node = in_alu_block || dependent || (computed && node == 1);
        cost = {uint8_t(before + after), 1, new_node, uint8_t(before)};
        cost.constants =
            instruction.target == tgsi::Target::Rect && rectangles.insert(instruction.sources[1].index.base).second;
        node += new_node;
        if (to.file == tgsi::File::Temporary && !to.index.indirect())
            looked_up_in[to.index.base] = node;
        in_alu_block = false;
        unpaired = nullptr;
    }
    add_r300_driver_code(program, r500, costs);
    return costs;
}

// An instruction reads one constant and one input; each further one takes a MOV. Two indexed ones always differ.
unsigned r300_vertex_operand_cost(const tgsi::Instruction& instruction) {
    std::array<const tgsi::Register*, 2> first{};
    unsigned cost = 0;
    for (const tgsi::Source& source : instruction.sources) {
        if (source.file == tgsi::File::Null || source.file == tgsi::File::Temporary)
            continue;
        const tgsi::Register*& seen = first[source.file == tgsi::File::Input];
        cost += seen != nullptr && (*seen != source || source.index.indirect());
        seen = seen != nullptr ? seen : &source;
    }
    return cost;
}

// Control flow is done by predication. The predicate takes a temporary, and each loop inside other control flow takes
// one more for the whole program.
std::vector<tgsi::Cost> count_r300_vertex(const tgsi::Program& program, bool r500) {
    using enum tgsi::Opcode;
    std::vector<tgsi::Cost> costs;
    uint32_t depth = 0, predicates = 0;
    for (const tgsi::Instruction& instruction : program.instructions) {
        const tgsi::Opcode opcode = instruction.opcode;
        if (opcode == IF || opcode == BGNLOOP)
            predicates = std::clamp(predicates + (opcode == BGNLOOP && depth != 0), 1U, 128U);
        depth += (opcode == IF || opcode == BGNLOOP) - (opcode == ENDIF || opcode == ENDLOOP);
        const unsigned copies = r300_vertex_operand_cost(instruction);
        // R300 builds SEQ and SNE from two comparisons.
        const bool built = !r500 && (opcode == SEQ || opcode == SNE);
        const bool sets_predicate = opcode == BGNLOOP || (opcode == ENDLOOP && depth != 0);
        const unsigned count = opcode == END ? 0 : built ? 3 + 2 * copies : 1 + sets_predicate + copies;
        costs.push_back({.alu = uint8_t(count), .spare_temporaries = uint8_t(copies + (built ? 2 : 0))});
    }
    for (tgsi::Cost& cost : costs)
        cost.spare_temporaries += predicates;
    return costs;
}

// The driver may take a fragment shader's condition from z of the source instead of x.
std::optional<tgsi::Refusal> check_r500_conditions(const tgsi::Program& program) {
    for (const tgsi::Instruction& instruction : program.instructions)
        if (const tgsi::Swizzle& letters = instruction.sources[0].swizzle;
            instruction.opcode == tgsi::Opcode::IF && letters[0] != 0 && letters[0] != letters[2])
            return tgsi::Refusal{ErrorKind::Unsupported, "r500 would read this condition from the wrong channel",
                                 instruction.line};
    return std::nullopt;
}

tgsi::Driver describe_r300_family(const char* name, const char* hardware, bool r500) {
    using enum tgsi::Opcode;
    const tgsi::OpcodeSet common =
        tgsi::OpcodeSet{MOV, ADD, MUL, MAD, MIN, MAX, FRC, RCP, RSQ, EX2, LG2, DP2, DP3, DP4, END} |
        (r500 ? tgsi::OpcodeSet{CMP, SIN, COS, IF, ELSE, ENDIF, BGNLOOP, ENDLOOP, BRK} : tgsi::OpcodeSet());
    tgsi::Limits vertex{
        .chip = name,
        .most = {.temporaries = 32,
                 .instructions = r500 ? 1024U : 256U,
                 .constants = 256,
                 .inputs = 16,
                 .outputs = 10,
                 .samplers = 0,
                 .loops = r500 ? 16 : tgsi::unlimited,
                 .loop_depth = 4},
        .opcodes = common | tgsi::OpcodeSet{ARL, POW, SLT, SGE, SEQ, SNE},
        .modern_operands = false,
        .absolute = r500 ? tgsi::Absolute::Free : tgsi::Absolute::Missing,
        .saturate = r500,
        .selects_three_temporaries = false,
        .zero_products = true,
        .angles = tgsi::Angles::OnePeriod,
        .loop_turns = 128,
    };
    tgsi::Limits fragment{
        .chip = name,
        .most = {.temporaries = 32,
                 .alu = 64,
                 .lookups = 32,
                 .indirections = 4,
                 .constants = 32,
                 .inputs = 10,
                 .generic_inputs = tgsi::texture_coordinate_sets,
                 .outputs = 4,
                 .samplers = 16},
        .opcodes = common | tgsi::OpcodeSet{CMP, TEX, TXP, TXB, KILL, KILL_IF},
        .indexed_constants = false,
        .modern_operands = false,
        .lookups_in_phases = !r500,
        .shadow_targets = false,
        .presubtracts = true,
        .angles = tgsi::Angles::Turns,
        .loop_turns = 255,
        .interpolators =
            tgsi::Interpolators{.clamp_colors = !r500, .has_face = r500, .spare_colors_take_generics = r500},
    };
    vertex.count = [](const tgsi::Program& program) { return count_r300_vertex(program, false); };
    fragment.count = [](const tgsi::Program& program) { return count_r300_fragment(program, false); };
    if (r500) {
        fragment.most = {.temporaries = 128,
                         .instructions = 512,
                         .indirections = 511,
                         .constants = 256,
                         .inputs = 10,
                         .generic_inputs = tgsi::texture_coordinate_sets,
                         .outputs = 4,
                         .samplers = 16,
                         .branch_depth = 32};
        fragment.branch_stack = fragment.most.branch_depth;
        fragment.check = check_r500_conditions;
        fragment.opcodes = fragment.opcodes | tgsi::OpcodeSet{TXL, TXD, DDX, DDY};
        vertex.count = [](const tgsi::Program& program) { return count_r300_vertex(program, true); };
        fragment.count = [](const tgsi::Program& program) { return count_r300_fragment(program, true); };
    }
    return {name, hardware, {vertex, std::nullopt, fragment, std::nullopt}};
}

} // namespace

const tgsi::Driver& r300_driver() {
    static const tgsi::Driver driver = describe_r300_family("r300", "TGSI within the limits of the Radeon 9700", false);
    return driver;
}

const tgsi::Driver& r500_driver() {
    static const tgsi::Driver driver = describe_r300_family("r500", "TGSI within the limits of the Radeon X1800", true);
    return driver;
}

} // namespace tepui::gallium
