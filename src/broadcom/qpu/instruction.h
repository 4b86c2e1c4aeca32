// One QPU instruction, in a form that is the same for every generation.
//
// A QPU is V3D's shader core: a 16-lane SIMD processor with a 64-bit instruction word. One instruction holds an
// operation for the add ALU, one for the mul ALU, and *signals*, which are side effects such as loading the next
// uniform or switching threads. Peripherals are driven by writing to *magic registers*: the TMU (texture and memory
// unit), the VPM (vertex pipe memory), the tile buffer and the special-function unit.
//
// Operands here simply name registers. The encoder finds read ports and signal codes for them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "broadcom/qpu/opcodes.h"

namespace tepui::qpu {

inline constexpr unsigned lane_count = 16;
inline constexpr unsigned accumulator_count = 6;
inline constexpr unsigned rf_count = 64;
inline constexpr unsigned instruction_bytes = 8;
inline constexpr unsigned branch_delay_slots = 3;
inline constexpr unsigned switch_delay_slots = 2;
// Instructions that must lie between a write to unifa and the first load through it.
inline constexpr unsigned unifa_delay_slots = 3;
// Instructions that lie between a write to a special-function register and its result in r4.
inline constexpr unsigned sfu_register_delay_slots = 2;

// Rf is the register file, Acc the accumulators r0 to r5, and Imm the small immediates.
enum class File : uint8_t { None, Rf, Acc, Magic, Imm };

// As a destination, File::None is the register that discards, "-". A small immediate's index is its code.
struct Reg {
    File file = File::None;
    uint8_t index = 0;

    bool operator==(const Reg&) const = default;
};

constexpr Reg rf(unsigned index) {
    return {File::Rf, uint8_t(index)};
}
constexpr Reg acc(unsigned index) {
    return {File::Acc, uint8_t(index)};
}
constexpr Reg magic(Magic name) {
    return {File::Magic, uint8_t(name)};
}

// The small immediates are the integers -16 to 15, then the floats 2^-8 to 2^7.
inline constexpr unsigned small_immediate_count = 48;

constexpr uint32_t small_immediate_value(unsigned code) {
    return code < 16 ? code : code < 32 ? code - 32 : (code + 87) << 23;
}

constexpr std::optional<Reg> small_immediate(uint32_t bits) {
    if (bits + 16 < 32)
        return Reg{File::Imm, uint8_t(bits & 31)};
    if ((bits & 0x7fffff) == 0 && (bits >> 23) - 119 < 16)
        return Reg{File::Imm, uint8_t((bits >> 23) - 87)};
    return std::nullopt;
}

// L and H write a 16-bit float to one half of the destination and keep the other.
enum class Pack : uint8_t { None, L, H };
enum class Cond : uint8_t { Always, IfA, IfB, IfNotA, IfNotB };

enum class FlagTest : uint8_t { Zero, Negative, Carry };

// What a FlagWrite does. Each lane has two flags, A and B. A push moves A to B and sets A to a test of the result. An
// update sets A to (A or !A) & (the test or its negation): AndX gives A & X, and NorX gives !(A | X).
struct FlagWriteInfo {
    const char* name;
    FlagTest test;
    bool is_update, negates_a, negates_test;
};
extern const FlagWriteInfo flag_write_infos[flag_write_count];

inline const FlagWriteInfo& info(FlagWrite write) {
    return flag_write_infos[unsigned(write)];
}
inline bool is_update(FlagWrite write) {
    return info(write).is_update;
}

// The flag write whose row has these properties.
inline FlagWrite find_flag_write(FlagTest test, bool updates, bool negates_a = false, bool negates_test = false) {
    const auto is_it = [&](const FlagWriteInfo& row) {
        return row.test == test && row.is_update == updates && row.negates_a == negates_a &&
               row.negates_test == negates_test;
    };
    return FlagWrite(std::find_if(flag_write_infos + 1, std::end(flag_write_infos), is_it) - flag_write_infos);
}

struct Source {
    Reg reg;
    Unpack unpack = Unpack::None;

    bool operator==(const Source&) const = default;
};

// What one of the two ALUs does. Sources that the operation does not take are ignored.
struct Alu {
    Op op = Op::Nop;
    Reg dest;
    std::array<Source, 2> sources{};
    Pack pack = Pack::None;
    Cond cond = Cond::Always;
    FlagWrite flags = FlagWrite::None;

    bool operator==(const Alu&) const = default;
};

enum class Unit : uint8_t { Add, Mul };

// Conditions on flag A: in lane 0, in all lanes or in any lane.
enum class BranchCond : uint8_t { Always, A0, NotA0, AllA, AnyNotA, AnyA, AllNotA };
// Leaves out of the condition the pixels, or the whole quads, that have no multisample flag set.
enum class BranchLanes : uint8_t { All, LivePixels, LiveQuads };
enum class BranchTarget : uint8_t { Absolute, Relative, Link, Register };

struct Branch {
    BranchCond cond = BranchCond::Always;
    BranchLanes lanes = BranchLanes::All;
    BranchTarget target = BranchTarget::Relative;
    // Whether the uniform stream jumps too. An absolute or relative jump takes a uniform, even when not taken.
    bool moves_uniforms = true;
    BranchTarget uniform_target = BranchTarget::Relative;
    uint8_t rf_index = 0;
    // In bytes. A relative offset counts from the instruction after the delay slots.
    int32_t offset = 0;

    // Whether the condition looks at every lane that `lanes` admits, and not just at lane 0.
    bool tests_many_lanes() const {
        return cond != BranchCond::Always && cond != BranchCond::A0 && cond != BranchCond::NotA0;
    }
    // Whether the new position in the uniform stream comes from the next uniform.
    bool takes_uniform() const {
        return moves_uniforms && (uniform_target == BranchTarget::Absolute || uniform_target == BranchTarget::Relative);
    }
    bool operator==(const Branch&) const = default;
};

// The choices of a word that do not change its meaning. The decoder records them so that encoding gives the same
// word back; a compiler leaves them to the encoder.
struct PortChoice {
    // Read addresses A and B, or with four ports those of each ALU's first source, even where nothing uses them.
    std::array<uint8_t, 2> addresses{};
    // With two ports, a bit for each of the four sources that reads through port B.
    uint8_t through_b = 0;

    bool operator==(const PortChoice&) const = default;
};

struct Instruction {
    Alu add;
    Alu mul;
    uint16_t signals = 0;
    // Where ldunifrf, ldunifarf, ldvary, ldtmu, ldtlb and ldtlbu write, on devices whose signals have an address.
    Reg signal_dest;
    // A branch has no ALU operations and no signals.
    std::optional<Branch> branch;
    std::optional<PortChoice> ports;

    Alu& alu(Unit unit) { return unit == Unit::Add ? add : mul; }
    const Alu& alu(Unit unit) const { return unit == Unit::Add ? add : mul; }
    bool has(uint16_t any_of_signals) const { return (signals & any_of_signals) != 0; }
    bool is_nop() const { return add.op == Op::Nop && mul.op == Op::Nop && signals == 0 && !branch; }
};

// The index that a relative branch at `index` goes to.
constexpr int64_t branch_target_index(const Branch& branch, size_t index) {
    return int64_t(index) + 1 + branch_delay_slots + branch.offset / int32_t(instruction_bytes);
}

// The peripherals and hidden state that an instruction touches besides its registers. The rules on which operations may
// share an instruction, or follow one another, are stated in these bits.
namespace use {
enum : uint32_t {
    TmuWrite = 1 << 0,
    TmuConfig = 1 << 1, // the wrtmuc signal
    TmuRead = 1 << 2,
    TmuWait = 1 << 3,
    VpmRead = 1 << 4,
    VpmWrite = 1 << 5,
    VpmWait = 1 << 6,
    TlbRead = 1 << 7,
    TlbWrite = 1 << 8,
    Sfu = 1 << 9,
    Sync = 1 << 10,
    Peripherals = (1 << 11) - 1,

    SfuRegister = 1 << 11, // a special function started by a magic write, whose result reaches r4 late
    Uniform = 1 << 12, // takes the next word of the uniform stream
    UnifaWrite = 1 << 13, // sets the address of the second uniform stream, which can point into any buffer
    UnifaRead = 1 << 14,
    Varying = 1 << 15,
    Switch = 1 << 16,
    ReadsFlags = 1 << 17,
    WritesFlags = 1 << 18,
    ReadsMsf = 1 << 19, // the multisample flags: a bit for each covered sample, all clear in a dead or helper lane
    WritesMsf = 1 << 20,
    ReadsRtop = 1 << 21, // the hidden register through which multop feeds umul24
    WritesRtop = 1 << 22,
};
} // namespace use

struct OpInfo {
    const char* name;
    uint8_t source_count;
    bool has_dest;
    uint32_t uses;
    // For a special function, the magic register that computes it too. That is the only way to it on 3.3.
    std::optional<Magic> sfu_register;
};

// A magic register or a signal, with the use:: bits of writing or raising it.
struct NamedUses {
    const char* name;
    uint32_t uses;
};

// Generated from isa.py.
extern const OpInfo op_infos[op_count];
extern const NamedUses magic_infos[magic_count];
extern const NamedUses signal_infos[signal_count];

inline const OpInfo& info(Op op) {
    return op_infos[unsigned(op)];
}

} // namespace tepui::qpu
