// The virtual program: TGSI before register allocation. Also the steps from there to a finished program, each of which
// is described at the top of the file of its name.
#pragma once

#include "compiler/nir/form/shader.h"
#include "gallium/auxiliary/ntt/nir_passes.h"
#include "gallium/auxiliary/tgsi/chip_limits.h"
#include "util/bits.h"
#include "util/index.h"

namespace tepui::ntt {

// The registers that are allocated are numbered with the temporaries first, and then the outputs.
using RegisterId = Index<struct VirtualRegisterIndex>;
// One channel of such a register. Liveness and interference are tracked for each channel on its own.
using ChannelId = Index<struct VirtualChannelIndex>;

inline ChannelId channel_of(RegisterId reg, unsigned channel) {
    return ChannelId(4 * reg + channel);
}
inline RegisterId register_of(ChannelId channel) {
    return RegisterId(channel / 4);
}

// A private array that is indexed at run time. It takes `length` consecutive temporaries.
struct TemporaryArray {
    uint32_t length = 0;
    uint8_t channels = 0;
    uint32_t name = 0;
};

// Differs from real TGSI in these ways:
// - Temporaries are unlimited. Each channel is written once, or by the copies on the edges that lead to a phi.
// - A temporary with an array number is an element of arrays[number - 1].
// - Each immediate operand has an entry of its own.
// - A MOV with no source says that its channels are undefined from there on.
struct VirtualProgram : tgsi::Program {
    std::vector<bool> pinned; // for each temporary: whether its channels must stay where they are
    std::vector<uint32_t> names; // for each temporary: an index into nir::Shader::names
    std::vector<TemporaryArray> arrays;
    std::vector<bool> long_loops; // for each loop in turn: whether it may outlast the hardware's counter
    uint32_t outputs = 0;

    tgsi::Register add_temporary(bool is_pinned = false) {
        pinned.push_back(is_pinned);
        names.push_back(0);
        return tgsi::direct_register(tgsi::File::Temporary, temporaries() - 1);
    }

    uint32_t temporaries() const { return uint32_t(pinned.size()); }
    uint32_t registers() const { return temporaries() + outputs; }
    bool is_output(RegisterId reg) const { return reg >= temporaries(); }
    static bool is_allocated(const tgsi::Register& reg) {
        return (reg.file == tgsi::File::Output && !reg.addressable) ||
               (reg.file == tgsi::File::Temporary && reg.array == 0);
    }
    RegisterId number(const tgsi::Register& reg) const {
        return RegisterId(reg.index.base + (reg.file == tgsi::File::Output ? temporaries() : 0));
    }

    // Calls visit(channel number) for each channel of those registers that an instruction reads, or writes.
    void for_each_read(const tgsi::Instruction& instruction, auto visit) const {
        for (unsigned i = 0; i < instruction.sources.size(); ++i)
            if (is_allocated(instruction.sources[i]))
                for_each_bit(instruction.channels_read(i),
                             [&](unsigned c) { visit(channel_of(number(instruction.sources[i]), c)); });
        if (instruction.opcode == (stage == Stage::Geometry ? tgsi::Opcode::EMIT : tgsi::Opcode::END))
            for (ChannelId channel(4 * temporaries()); channel < 4 * registers(); ++channel)
                visit(channel);
    }
    void for_each_write(const tgsi::Instruction& instruction, auto visit) const {
        if (is_allocated(instruction.destination))
            for_each_bit(instruction.destination.mask,
                         [&](unsigned c) { visit(channel_of(number(instruction.destination), c)); });
    }
};

inline bool is_undefining(const tgsi::Instruction& instruction) {
    return instruction.opcode == tgsi::Opcode::MOV && instruction.sources[0].file == tgsi::File::Null;
}

// Whether the instruction is a copy that coalescing could remove.
inline bool is_plain_copy(const tgsi::Instruction& instruction) {
    const tgsi::Source& from = instruction.sources[0];
    return instruction.opcode == tgsi::Opcode::MOV && !instruction.saturate && !from.negate && !from.absolute &&
           VirtualProgram::is_allocated(from) && VirtualProgram::is_allocated(instruction.destination);
}

// Selects instructions for a shader that has been through the passes of nir_passes.h. Adds the location of each vertex
// input to the launch's attributes.
VirtualProgram select(const nir::Shader& shader, const tgsi::Limits& limits, const Semantics& semantics,
                      Bindings& bindings);

// Computes each absolute value with a MAX, once in a block.
void expand_absolutes(VirtualProgram& program);

// Writes 1 - x and 1 - 2x, and their negations, in the form that r300's driver folds into their readers.
void shape_presubtractions(VirtualProgram& program);

// How group_lookups() uses the freedom that it has.
struct Grouping {
    bool late = false; // a lookup waits for the last phase that it can be in, instead of taking the first
    uint32_t most_lookups = tgsi::unlimited; // in one phase
};
// Orders a program without branches into phases: a block of lookups, then the arithmetic that follows from them.
void group_lookups(VirtualProgram& program, Grouping grouping);

// A stretch of time in which a channel is live, without `end` itself. Instruction i reads at time 2 * i and writes at 2
// * i + 1, so it may write the channel that it reads for the last time.
struct Segment {
    uint32_t start = 0;
    uint32_t end = 0;
    ChannelId value; // the channel that is live

    bool operator==(const Segment&) const = default;
};
using LiveRange = std::vector<Segment>; // sorted and disjoint

struct Liveness {
    std::vector<LiveRange> channels;
    std::vector<Segment> arrays;
};
Liveness find_liveness(const VirtualProgram& program);

// Where a virtual register is: its channel c is channel channels[c] of that real register.
struct Home {
    tgsi::File file = tgsi::File::Temporary;
    uint32_t index = 0;
    tgsi::Swizzle channels = tgsi::identity_swizzle;
};

// Registers that the coalescer has joined, and that so share one home.
struct Web {
    std::array<LiveRange, 4> channels;
    bool pinned = false;
};
struct Webs {
    std::vector<Web> webs;
    std::vector<Home> homes; // for each register: an output, or a temporary whose index is that of its web
};
Webs coalesce(const VirtualProgram& program, std::vector<LiveRange> channels, const tgsi::Limits& limits);

struct Allocation {
    std::vector<Home> homes;
    std::vector<uint32_t> array_bases;
    uint32_t temporaries = 0;
};
// Without `pack`, two webs never share a temporary at the same time.
Allocation allocate(const VirtualProgram& program, const Webs& webs, const std::vector<Segment>& arrays, bool pack);
// Gives each web a temporary that nothing else ever uses.
Allocation allocate_apart(const VirtualProgram& program, const Webs& webs);

// Throws unless each read finds its value at home. It shares no analysis with the steps above.
void check_allocation(const VirtualProgram& program, const Allocation& allocation);

// With `homes`, it also says where each temporary is.
std::string print(const VirtualProgram& program, std::span<const Home> homes = {});

// Replaces each register by its home, and drops the copies that this makes needless.
tgsi::Program apply_allocation(const VirtualProgram& program, const Allocation& allocation);

// The passes on real TGSI. The first two are in fit_flow.cpp, and the next two in pack_constants.cpp.

// Runs each long loop in stretches of `turns`, inside another loop.
void split_long_loops(tgsi::Program& program, const std::vector<bool>& long_loops, uint32_t turns);
// Keeps branches within Limits::branch_stack, by putting the deepest one after another.
void flatten_deep_branches(tgsi::Program& program, const tgsi::Limits& limits);
// Lets immediate operands share registers.
void pack_immediates(tgsi::Program& program);
// Renumbers CONST[0] without the registers that nothing reads. Returns the old number of each that is left, or nothing
// if the buffer is indexed and so must stay as it is.
std::vector<uint32_t> compact_constants(tgsi::Program& program);
// Chooses the swizzle letters that an instruction does not read. In apply_allocation.cpp.
void tidy_swizzles(tgsi::Program& program);

} // namespace tepui::ntt
