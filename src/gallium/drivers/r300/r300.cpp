// ATI's R300 and R500. The driver lowers, pairs and allocates again, so these counts are estimates. They take the
// program in the order given, and pair only neighbours, which the driver's own scheduler can only improve on.
#include <algorithm>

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

unsigned r300_fragment_expansion(tgsi::Opcode opcode) {
    using enum tgsi::Opcode;
    switch (opcode) {
    case END: return 0;
    case SLT:
    case SGE:
    case SEQ:
    case SNE: return 2;
    case SIN:
    case COS: return 3;
    default: return 1;
    }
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
    const bool rectangle = instruction.target == tgsi::Target::Rect || instruction.target == tgsi::Target::ShadowRect;
    const bool in_register = coordinate.file == tgsi::File::Temporary || coordinate.file == tgsi::File::Input;
    const bool readable =
        r500 ? !coordinate.negate && !coordinate.absolute : coordinate.is_plain(instruction.positions_read(0));
    return rectangle || !in_register || !readable;
}

// A node is a block of lookups and then a block of ALU instructions, and each node is an indirection.
std::vector<tgsi::Cost> count_r300_fragment(const tgsi::Program& program, bool r500) {
    constexpr unsigned shadow_comparison = 4;
    std::vector<tgsi::Cost> costs;
    std::vector<uint32_t> looked_up_in(program.file_size(tgsi::File::Temporary));
    const tgsi::Instruction* unpaired = nullptr;
    uint32_t node = 1;
    bool in_alu_block = false;
    for (const tgsi::Instruction& instruction : program.instructions) {
        tgsi::Cost& cost = costs.emplace_back();
        if (instruction.info().kind != tgsi::Kind::Texture && !instruction.is_kill()) {
            cost.alu = r300_fragment_expansion(instruction.opcode) + (r500 ? 0 : r300_swizzle_cost(instruction));
            if (cost.alu == 1 && unpaired != nullptr && r300_can_pair(*unpaired, instruction))
                cost.alu = 0;
            unpaired = cost.alu == 1 ? &instruction : nullptr;
            in_alu_block = true;
            continue;
        }
        const tgsi::Source& coordinate = instruction.sources[0];
        const tgsi::Destination& to = instruction.destination;
        const unsigned before = r300_coordinate_cost(instruction, r500);
        const unsigned after =
            info(instruction.target).reference != 0 ? shadow_comparison : to.file == tgsi::File::Output;
        const bool dependent = coordinate.file == tgsi::File::Temporary && !coordinate.index.indirect() &&
                               looked_up_in[coordinate.index.base] == node;
        // Instructions added before a lookup join the ALU block of the node before, if there is one.
        const bool new_node = in_alu_block || dependent || (before != 0 && node == 1);
        cost = {uint8_t(before + after), 1, new_node, uint8_t(before)};
        node += new_node;
        if (to.file == tgsi::File::Temporary && !to.index.indirect())
            looked_up_in[to.index.base] = node;
        in_alu_block = false;
        unpaired = nullptr;
    }
    return costs;
}

// An instruction reads one constant and one input; each further one takes a MOV.
unsigned r300_vertex_operand_cost(const tgsi::Instruction& instruction) {
    std::array<const tgsi::Register*, 2> first{};
    unsigned cost = 0;
    for (const tgsi::Source& source : instruction.sources) {
        if (source.file == tgsi::File::Null || source.file == tgsi::File::Temporary)
            continue;
        const tgsi::Register*& seen = first[source.file == tgsi::File::Input];
        cost += seen != nullptr && *seen != source;
        seen = seen != nullptr ? seen : &source;
    }
    return cost;
}

std::vector<tgsi::Cost> count_r300_vertex(const tgsi::Program& program, bool r500) {
    using enum tgsi::Opcode;
    std::vector<tgsi::Cost> costs;
    for (const tgsi::Instruction& instruction : program.instructions) {
        const tgsi::Opcode opcode = instruction.opcode;
        unsigned count = opcode == END ? 0 : opcode == SIN || opcode == COS ? 4 : 1;
        // R300 builds these from SLT and SGE, and has neither an absolute value nor a saturate.
        if (!r500) {
            count += opcode == CMP || opcode == SEQ || opcode == SNE ? 2 : 0;
            count += instruction.saturate ? 2 : 0;
            for (const tgsi::Source& source : instruction.sources)
                count += source.absolute;
        }
        costs.push_back({uint8_t(count + r300_vertex_operand_cost(instruction))});
    }
    return costs;
}

tgsi::Driver describe_r300_family(const char* name, const char* hardware, bool r500) {
    using enum tgsi::Opcode;
    const tgsi::OpcodeSet common =
        tgsi::OpcodeSet{MOV, ADD, MUL, MAD, MIN, MAX, FRC, CMP, SLT, SGE,
                        SEQ, SNE, RCP, RSQ, EX2, LG2, DP2, DP3, DP4, END} |
        (r500 ? tgsi::OpcodeSet{SIN, COS, IF, ELSE, ENDIF, BGNLOOP, ENDLOOP, BRK} : tgsi::OpcodeSet());
    tgsi::Limits vertex{
        .chip = name,
        .most = {.temporaries = 32,
                 .instructions = r500 ? 1024U : 256U,
                 .constants = 256,
                 .inputs = 16,
                 .outputs = 10,
                 .samplers = 0,
                 .loop_depth = 4},
        .opcodes = common | tgsi::OpcodeSet{ARL, POW},
        .modern_operands = false,
    };
    tgsi::Limits fragment{
        .chip = name,
        .most = {.temporaries = 32,
                 .alu = 64,
                 .lookups = 32,
                 .indirections = 4,
                 .constants = 32,
                 .inputs = 10,
                 .outputs = 4,
                 .samplers = 16},
        .opcodes = common | tgsi::OpcodeSet{TEX, TXP, TXB, KILL, KILL_IF},
        .indexed_constants = false,
        .modern_operands = false,
        .lookups_in_phases = !r500,
    };
    vertex.count = [](const tgsi::Program& program) { return count_r300_vertex(program, false); };
    fragment.count = [](const tgsi::Program& program) { return count_r300_fragment(program, false); };
    if (r500) {
        fragment.most = {.temporaries = 128,
                         .instructions = 512,
                         .indirections = 511,
                         .constants = 256,
                         .inputs = 10,
                         .outputs = 4,
                         .samplers = 16};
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
