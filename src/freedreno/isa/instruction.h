// One Adreno instruction as plain data, and its 64-bit word. The compiler, the assembler and the simulator all work
// on this form. a6xx.xml says which members each op has.
//
// An op belongs to one of eight categories, which are the hardware's own: 0 is control flow, 1 moves and conversions, 2
// and 3 arithmetic with up to two and with three sources, 4 special functions, 5 textures, 6 memory, and 7 barriers and
// aliases.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "freedreno/isa/opcodes.h"

namespace tepui::adreno {

struct Core;

// Registers and constants are numbered 4 * N + component. Half register h is a half of full register h / 2.
inline constexpr int32_t lane_registers = 192;
inline constexpr int32_t first_shared_register = 192; // r48.x to r55.w hold one value for the whole wave
inline constexpr int32_t shared_register_end = 224;
inline constexpr int32_t a0 = 244;
inline constexpr int32_t a1 = 245;
inline constexpr int32_t p0 = 248; // and the three after it
inline constexpr int32_t no_register = 252; // r63.x: a result that nobody wants
inline constexpr int32_t const_words = 2048;

inline constexpr int32_t max_immediate = 511; // of category 2, with either sign
inline constexpr int32_t max_prefetch_register = 63; // the first of its result, full or half

// Only fragment and compute shaders can have the double width.
inline constexpr uint32_t single_wave_lanes = 64;
inline constexpr uint32_t double_wave_lanes = 128;

enum class Type : uint8_t { F16, F32, U16, U32, S16, S32, U8, U64 }; // only atomics have the last
enum class Condition : uint8_t { Lt, Le, Gt, Ge, Eq, Ne };
enum class Rounding : uint8_t { Zero, Even, Up, Down };
enum class Atomic : uint8_t { Add, Sub, Exchange, Increment, Decrement, CompareExchange, Min, Max, And, Or, Xor };
// Where a descriptor's number is: in the instruction, in a register that all lanes agree on, or in one that they need
// not. The bindless kinds index descriptor set `base` in place of the stage's own table.
enum class Access : uint8_t { Direct, Uniform, PerLane, Bindless, BindlessUniform, BindlessPerLane };
// Which lane shfl reads: its own number with a mask applied, or the one at a distance, which may wrap around the wave.
enum class Shuffle : uint8_t { None, Xor, Up, Down, RotateUp = 6, RotateDown };

constexpr bool is_named(Shuffle shuffle) {
    return shuffle != Shuffle::None && (shuffle <= Shuffle::Down || shuffle >= Shuffle::RotateUp);
}

constexpr bool is_bindless(Access access) {
    return access >= Access::Bindless;
}

constexpr Access access_of(bool bindless, bool direct, bool per_lane) {
    if (bindless)
        return direct ? Access::Bindless : per_lane ? Access::BindlessPerLane : Access::BindlessUniform;
    return direct ? Access::Direct : per_lane ? Access::PerLane : Access::Uniform;
}

// Whether values of this type are held in half registers.
constexpr bool is_half(Type type) {
    return type != Type::F32 && type != Type::U32 && type != Type::S32 && type != Type::U64;
}

constexpr bool is_float(Type type) {
    return type == Type::F16 || type == Type::F32;
}

constexpr bool is_signed(Type type) {
    return type == Type::S16 || type == Type::S32;
}

// The only floats that an arithmetic instruction can hold as an immediate: the values of Operand::TableFloat.
inline constexpr float float_table[] = {0.0F,        0.5F,        1.0F,        2.0F,        2.71828183F, 3.14159265F,
                                        0.31830989F, 0.69314718F, 1.44269504F, 0.30103000F, 3.32192809F, 4.0F};

struct Operand {
    enum Kind : uint8_t { None, Register, Const, Immediate, TableFloat, RelativeRegister, RelativeConst, Invalid };

    Kind kind = None;
    bool half : 1 = false;
    bool negate : 1 = false; // for a predicate or the source of a bitwise op, this inverts it
    bool absolute : 1 = false;
    bool advance : 1 = false; // (r): each repetition takes the next number
    int32_t value = 0; // a number, the immediate, an index into float_table, or an offset from a0.x

    bool is_register(int32_t number) const { return kind == Register && value == number; }
    bool is_shared() const { return kind == Register && value >= first_shared_register && value < shared_register_end; }
    bool is_relative() const { return kind == RelativeRegister || kind == RelativeConst; }
    bool is_const() const { return kind == Const || kind == RelativeConst; }
    bool operator==(const Operand&) const = default;
};

constexpr Operand register_operand(int32_t number, bool half = false) {
    return {.kind = Operand::Register, .half = half && number < a0, .value = number};
}

constexpr Operand immediate_operand(int32_t value) {
    return {.kind = Operand::Immediate, .value = value};
}

struct Instruction {
    Op op = Op::Nop;
    bool sy = false; // first wait for textures and memory
    bool ss = false; // first wait for special functions, local memory, and sources that are still being read
    bool jp = false; // parked lanes rejoin here
    bool eq = false; // helper lanes end here
    bool ul = false; // the last use of the value in a0.x
    bool ei = false; // the last read of any varying, which releases their storage; on add.u and add.s, halves the sum
    bool sat = false; // clamp the result to 0..1, or an integer sum or difference to the range of its type
    uint8_t repeat = 0; // (rptN): run N more times, each into the next register
    uint8_t nop = 0; // (nopN): idle for N slots afterwards

    Operand dst, a, b, c, d; // swz also writes c, and sct b, c and d

    // Comparisons and conversions. `type` is also that of a texel or of an element in memory.
    Condition condition = Condition::Lt;
    Type type = Type::F16;
    Type source_type = Type::F16;
    Rounding rounding = Rounding::Zero;

    // Dot products of bytes.
    bool signed_a = false;
    bool high = false; // dp2acc takes the upper two bytes; dp4acc takes source b as signed

    // Textures. `access` and `base` also serve the memory instructions that take a descriptor.
    Access access = Access::Direct;
    uint8_t base = 0;
    bool uses_a1 = false; // bindless: a1.x has the sampler's set in its low three bits, and a direct texture above them
    bool a1_has_sampler = false; // from the seventh generation on, it has the direct sampler there instead
    uint8_t sampler = 0;
    uint8_t texture = 0;
    uint8_t mask = 0; // the components of the result that are written
    bool three_d = false;
    bool array = false;
    bool shadow = false;
    bool texel_offset = false;
    bool project = false;
    uint8_t log_cluster = 0; // brcst.active: of the lanes in a cluster

    // Memory.
    Atomic atomic = Atomic::Add;
    bool typed = false; // converts through the format of an image
    uint8_t dimensions = 0; // the registers of a coordinate
    uint8_t size = 0; // in elements
    uint8_t shift = 2; // ldg.a and stg.a: from source d to bytes. The seventh generation has only 0, and then `offset`
    // stc, stsc and ldg.k: the first constant; ldc: the first component; ldlv, ldg.a and stg.a: an offset in words
    uint16_t slot = 0;
    uint16_t rows = 0; // ldc.k and ldg.k: in vec4s; stsc: in words
    Shuffle shuffle = Shuffle::None;

    // Aliases.
    uint8_t more_aliases = 0; // the first alias.tex counts those that follow it
    uint8_t component = 0; // alias.rt: of colour target `base`

    // What a fence or barrier orders.
    bool global = false;
    bool local = false;
    bool reads = false;
    bool writes = false;

    int32_t offset = 0; // in bytes, but in elements for isam.v, ldib and stib
    int32_t target = 0; // in instructions, from this one

    unsigned category() const { return info(op).category; }
    bool is_alu() const { return category() >= 1 && category() <= 3; }
    bool is_indexed() const { return dst.is_relative() || a.is_relative() || b.is_relative() || c.is_relative(); }
    bool releases_varyings() const { return ei && info(op).is_varying; }
    // Mesa looks a descriptor up in the preamble, with no result, only to have it cached.
    bool discards_result() const { return dst.is_register(no_register); }
    bool reads_a1() const {
        return uses_a1 || op == Op::LdcK || ((op == Op::Stc || op == Op::LdgK) && access == Access::Uniform);
    }
    // The registers of an atomic's result. Its operands take as many, or twice as many for a comparison.
    unsigned atomic_words() const { return type == Type::U64 ? 2 : 1; }
    unsigned atomic_operands() const { return atomic_words() * (atomic == Atomic::CompareExchange ? 2 : 1); }
    // Issue slots, without those of (nopN).
    unsigned slots() const { return op == Op::Swz ? 2 : op == Op::Gat || op == Op::Sct ? 4 : 1 + repeat; }
    bool operator==(const Instruction&) const = default;
};

// A mov that converts nothing.
constexpr Instruction move_of(Type type, Operand dst = {}, Operand source = {}) {
    return {.op = Op::Mov, .dst = dst, .a = source, .type = type, .source_type = type};
}

// Throws if a member does not fit its field. Members that the op lacks are ignored.
uint64_t encode(const Instruction& instruction);
// A word can mean different things on different chips, but an Instruction has only one encoding.
std::optional<Instruction> decode(uint64_t word, const Core& core);

// Code is little-endian words.
std::vector<uint8_t> encode_program(std::span<const Instruction> program);
// Throws at the first word that is no instruction.
std::vector<Instruction> decode_program(std::span<const uint8_t> code, const Core& core);

} // namespace tepui::adreno
