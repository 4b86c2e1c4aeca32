// nir: the SSA form that all back ends share. docs/nir.md describes it with examples.
//
// A shader is one array of instructions in program order, and a value is named by its instruction's index. Control
// flow is structured, and written as markers in that array:
//
//     if condition                     loop initial...
//         ...                              phi ...        one for each initial value
//     else then_values...                  ...
//         ...                              break exit_values...
//     endif else_values...             endloop next...    the only back edge: there is no `continue`
//     phi ...                          phi ...            one for each exit value
//
// An edge carries its values as sources, and the phis at its destination receive them in order; a phi has no sources
// of its own. So every definition precedes its uses. A value is visible only until the end of the branch or loop that
// defines it, which makes the form loop-closed. Constants and undefs are the exception: they belong to no region, and
// a back end makes them where it uses them. A jump is the last instruction of its region; the marker that follows
// has flag::unreached and no sources.
//
// Until optimize() has run, a shader may also use `block`/`leave`/`endblock` (a jump to the end of any enclosing
// block), and values outside their region, provided that the definition dominates the use.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/features.h"
#include "compiler/nir/form/op_info.h"
#include "compiler/source_line.h"
#include "util/error.h"
#include "util/index.h"
#include "util/pool_vector.h"

namespace tepui {
struct DecisionLog;
}

namespace tepui::nir {

using InstrId = Index<struct InstrIndex>; // in Code::instrs
using VariableId = Index<struct VariableIndex>; // in Shader::variables

// Instruction 0 is a nop that nothing uses, so its index can mean "none".
inline constexpr InstrId no_instr{0};
inline constexpr InstrId first_instr{1};

// The instructions from `first` up to but not including `stop`, for a range-based for.
struct InstrRange {
    struct Iterator {
        uint32_t number;

        InstrId operator*() const { return InstrId(number); }
        void operator++() { ++number; }
        bool operator!=(Iterator stop) const { return number < stop.number; }
    };

    InstrId first;
    InstrId stop;

    Iterator begin() const { return {first}; }
    Iterator end() const { return {stop}; }
};

// A Value has 22 bits for the index.
inline constexpr uint32_t max_instructions = 1U << 22;

// A source: one to four components of an instruction's result, in any order. The default is an absent source.
//
// It is one word: the instruction in bits 10 to 31, the number of components less one in bits 8 and 9, and two bits of
// swizzle for each component below those. Unused swizzle bits are zero, so equal values have equal words.
class Value {
public:
    constexpr Value() = default;
    constexpr explicit Value(InstrId index, unsigned components = 1)
        : bits_(index << 10 | (components - 1) << 8 | (0xe4U & ((1U << 2 * components) - 1))) {}

    constexpr explicit operator bool() const { return bits_ != 0; }
    constexpr InstrId index() const { return InstrId(bits_ >> 10); }
    constexpr unsigned components() const { return (bits_ >> 8 & 3) + 1; }
    // Which of the instruction's components is this value's component `i`.
    constexpr unsigned swizzle(unsigned i = 0) const { return bits_ >> 2 * i & 3; }
    // A bit for each of the instruction's components that this value has.
    constexpr unsigned component_mask() const {
        unsigned mask = 1U << swizzle(0);
        for (unsigned i = 1; i < components(); ++i)
            mask |= 1U << swizzle(i);
        return mask;
    }
    constexpr uint32_t bits() const { return bits_; }

    // One component of this value, or `count` neighbouring ones.
    constexpr Value channel(unsigned i) const { return from_bits((bits_ & ~0x3ffU) | swizzle(i)); }
    constexpr Value channels(unsigned first, unsigned count) const {
        return from_bits((bits_ & ~0x3ffU) | (count - 1) << 8 |
                         ((bits_ & 0xff) >> 2 * first & ((1U << 2 * count) - 1)));
    }
    // Component 0, `count` times.
    constexpr Value splat(unsigned count) const {
        return from_bits((bits_ & ~0x3ffU) | (count - 1) << 8 | (swizzle(0) * 0x55U & ((1U << 2 * count) - 1)));
    }
    // This value with the instruction's component `component` added at the end.
    constexpr Value append(unsigned component) const {
        return from_bits((bits_ + 0x100) | component << 2 * components());
    }
    // The components of this value that `selector`'s swizzle picks.
    constexpr Value swizzled_like(Value selector) const {
        Value result = channel(selector.swizzle(0));
        for (unsigned i = 1; i < selector.components(); ++i)
            result = result.append(swizzle(selector.swizzle(i)));
        return result;
    }
    // The same swizzle of another instruction.
    constexpr Value with_index(InstrId index) const { return from_bits(index << 10 | (bits_ & 0x3ff)); }

    constexpr bool operator==(const Value&) const = default;

private:
    static constexpr Value from_bits(uint32_t bits) {
        Value value;
        value.bits_ = bits;
        return value;
    }

    uint32_t bits_ = 0;
};

namespace flag {
inline constexpr uint8_t exact = 1 << 0; // `precise`: no rule that changes rounding, NaNs or signed zeros applies
inline constexpr uint8_t relaxed = 1 << 1; // `mediump`: 16 bits would do
inline constexpr uint8_t reorderable = 1 << 2; // a load from memory that nothing writes during the launch
inline constexpr uint8_t coherent = 1 << 3; // an access that other invocations may race with: never merged or cached
inline constexpr uint8_t non_uniform = 1 << 4; // the descriptor index may differ between lanes
inline constexpr uint8_t unreached = 1 << 5; // else, endif, endloop, endblock: the region before it never falls through
// A load of read-only memory that a later store may overwrite through another name, but no earlier one can. It keeps
// its place before those stores, yet may use a cache that does not see them.
inline constexpr uint8_t unclobbered = 1 << 6;
// On an access to a buffer, image or texture whose binding a back end has resolved: the `index` sources are the
// descriptors themselves, in whatever shape the target likes, and `resource` is no row of Interface::resources. For an
// image its low byte is the ImageDim, and the rest is the target's.
inline constexpr uint8_t bindless = 1 << 7;
} // namespace flag

enum class AtomicOp : uint8_t {
    Add,
    IMin,
    IMax,
    UMin,
    UMax,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
    FAdd,
    FMin,
    FMax
};
enum class Scope : uint8_t { Subgroup, Workgroup, Device };
// What the source asked for. Expand means to flatten an `if` or to unroll a loop, and Keep means not to.
enum class Hint : uint8_t { None, Expand, Keep };

// Positions of a texture instruction's sources.
namespace tex_source {
enum : uint8_t { index, sampler_index, coord, projector, comparator, lod, ddx, ddy, texel_offset, min_lod, count };
}

struct Instr {
    Op op = Op::nop;
    uint8_t components = 0; // of the result; 0 if there is none
    uint8_t bit_size = 0; // 1, 8, 16, 32 or 64
    uint32_t flags : 8 = 0;
    uint32_t source_count : 24 = 0;
    uint32_t first_source = 0; // in Code::source_pool
    uint32_t imm[3] = {}; // read them through the accessors below
    SourceLine line;
    uint32_t name = 0; // index into Shader::names

    const OpInfo& info() const { return nir::info(op); }
    bool has(Traits any_of_traits) const { return info().has(any_of_traits); }
    bool has_flag(uint8_t any_of_flags) const { return (flags & any_of_flags) != 0; }
    bool is_constant_or_undef() const { return op == Op::constant || op == Op::undef; }
    // Whether it depends on its sources alone.
    bool is_pure() const { return has(trait::pure) || has_flag(flag::reorderable); }

    // The markers of a construct name one another in a ring: if -> else -> endif -> if, loop <-> endloop, and block <->
    // endblock. A jump names the loop or block that it leaves, and a phi names the marker that it follows.
    InstrId partner() const { return InstrId(imm[0]); }
    Hint hint() const { return Hint(imm[1]); }
    uint64_t constant_bits() const { return imm[0] | uint64_t(imm[1]) << 32; } // zero-extended

    // The named immediates of opcodes.py.
    uint32_t resource() const { return imm[0]; }
    VariableId variable() const { return VariableId(imm[0]); }
    uint32_t location() const { return imm[0]; }
    uint32_t kind() const { return imm[0]; }
    uint32_t argument() const { return imm[0]; }
    uint32_t target() const { return imm[0]; }
    uint32_t from_zero() const { return imm[0]; }
    uint32_t stream() const { return imm[0]; }
    uint32_t descriptor_set() const { return imm[0]; }
    uint32_t memory() const { return imm[0]; }
    Op reduction() const { return Op(imm[0]); }
    uint32_t component() const { return imm[1]; }
    uint32_t sampler() const { return imm[1]; }
    uint32_t slot() const { return imm[1]; }
    uint32_t write_mask() const { return imm[1]; }
    uint32_t cluster_size() const { return imm[1]; }
    uint32_t maximum() const { return imm[1]; }
    Scope scope() const { return Scope(imm[1]); }
    uint32_t addend() const { return imm[2]; }
    AtomicOp atomic() const { return AtomicOp(imm[2]); }
    Interpolation interpolation() const { return Interpolation(imm[2]); }
    uint32_t channel() const { return imm[2]; }
    uint32_t rows() const { return imm[2]; }
    uint32_t variant() const { return imm[2]; }
    uint32_t sample_index() const { return imm[2]; }
};

// A private array of scalars or vectors. A struct is a variable for each member, and a matrix an array of columns.
struct Variable {
    uint32_t name = 0;
    uint8_t components = 1;
    uint8_t bit_size = 32;
    uint32_t length = 1;
};

// The instructions in program order. Their sources lie together in one pool, which spares an allocation for each.
struct Code {
    PoolVector<Instr> instrs{Instr{}};
    PoolVector<Value> source_pool;
    OpSet ops; // every opcode that occurs, and perhaps some that no longer do
    // These two let passes skip work. Whoever edits instructions in place must clear them.
    bool is_all_live = false; // remove_dead_code() would find nothing
    bool is_simplified = false; // the algebraic rules have seen every instruction

    uint32_t size() const { return uint32_t(instrs.size()); }
    // The index after the last instruction, which the next one to be built gets.
    InstrId end_id() const { return InstrId(instrs.size()); }
    // Every instruction but the nop, in program order.
    InstrRange ids() const { return {first_instr, end_id()}; }
    const Instr& operator[](InstrId index) const { return instrs[index]; }
    const Instr& def(Value value) const { return instrs[value.index()]; }
    unsigned bit_size(Value value) const { return def(value).bit_size; }
    Value result(InstrId index) const { return Value(index, instrs[index].components); }

    std::span<const Value> sources(const Instr& instr) const {
        return {source_pool.data() + instr.first_source, instr.source_count};
    }
    Value source(const Instr& instr, unsigned i) const { return source_pool[instr.first_source + i]; }

    // Component `i` of a value, traced through vec to the instruction that computes it.
    Value scalar(Value value, unsigned i = 0) const {
        const Instr& instr = def(value);
        return instr.op == Op::vec ? source(instr, value.swizzle(i)) : value.channel(i);
    }
    // Component `i`, zero-extended, if it is a constant.
    std::optional<uint64_t> constant(Value value, unsigned i = 0) const {
        const Instr& instr = def(scalar(value, i));
        return instr.op == Op::constant ? std::optional(instr.constant_bits()) : std::nullopt;
    }

    // The marker that ends the if, loop or block that starts at `start`.
    InstrId end_of(InstrId start) const {
        const InstrId partner = instrs[start].partner();
        return instrs[start].op == Op::if_ ? instrs[partner].partner() : partner;
    }
    // The marker whose phis receive the sources of `edge`, which is a loop, else, endif, endloop or break.
    InstrId destination(InstrId edge) const {
        const Instr& instr = instrs[edge];
        if (instr.op == Op::break_)
            return instrs[instr.partner()].partner();
        return instr.op == Op::else_ || instr.op == Op::endloop ? instr.partner() : edge;
    }
    // The phis that follow a marker.
    InstrRange phis(InstrId marker) const {
        InstrId end = marker + 1;
        while (end < size() && instrs[end].op == Op::phi)
            ++end;
        return {marker + 1, end};
    }
    uint32_t phi_count(InstrId marker) const { return phis(marker).stop - marker - 1; }
};

// How the builder shapes what it builds. It stays with the shader, so that every pass keeps the shape.
struct Form {
    bool simplify = true; // fold, apply the algebraic rules and number values
    bool scalar = false; // ALU operations, derivatives and phis have one component
    bool keeps_denormals = false; // folding does not flush those of 32 bits
    // Float arithmetic is neither folded nor rewritten, since it must round towards zero or flush every denormal.
    bool strict_floats = false;
    OpSet lowered; // ALU opcodes that are expanded into others; see lower_alu()
};

struct Shader : Code {
    Interface interface;
    Form form;
    PoolVector<Variable> variables;
    std::vector<FeatureUse> features; // that the source uses, each once
    uint32_t scratch_bytes = 0; // for each invocation
    std::vector<std::string> names{std::string()}; // of the source's variables, for listings and `explain`
    std::vector<std::string> source_files; // what SourceLine::file() numbers
    std::shared_ptr<DecisionLog> log; // only while the compile is being explained; see explain.h

    Stage stage() const { return interface.stage; }
    uint32_t add_name(std::string name) {
        names.push_back(std::move(name));
        return uint32_t(names.size() - 1);
    }
    VariableId add_variable(const Variable& variable) {
        variables.push_back(variable);
        return VariableId(variables.size() - 1);
    }
    Place place(SourceLine line) const;
};

} // namespace tepui::nir
