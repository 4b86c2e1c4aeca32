// What the compiler knows about each opcode. The table is generated from tables/opcodes.py. To ask whether an opcode
// belongs to a group, test a trait: the order of the enumerators means nothing.
#pragma once

#include <array>
#include <initializer_list>

#include "compiler/interface.h"
#include "compiler/nir/opcodes.h"

namespace tepui::nir {

// Accesses to different kinds of memory never alias.
enum class Memory : uint8_t {
    None,
    Uniform,
    Constant,
    UniformBuffer,
    Buffer,
    Image,
    Shared,
    Scratch,
    Variable,
    Output
};
inline constexpr unsigned memory_count = 10;

constexpr uint32_t memory_bit(Memory memory) {
    return 1U << unsigned(memory);
}

struct AluType {
    BaseType base = BaseType::Uint;
    uint8_t bit_size = 0; // 0 if it takes the size that the operation's other unsized types have
};

struct OpInfo {
    Traits traits;
    uint8_t source_count; // 0 also for vec and control flow, whose count varies
    Memory memory;
    bool has_result;
    int8_t offset_source; // which source is the byte offset, or -1
    int8_t value_source; // which source is the value that it stores or works on, or -1
    bool converts; // an ALU operation whose result size is chosen apart from that of its source
    AluType result_type;
    AluType source_types[4];
    const char* name;
    const char* immediate_names[3];

    bool has(Traits any_of_traits) const { return (traits & any_of_traits) != 0; }
};

extern const OpInfo op_infos[op_count];

inline const OpInfo& info(Op op) {
    return op_infos[unsigned(op)];
}

// A set of opcodes, as a bit for each.
class OpSet {
public:
    OpSet() = default;
    OpSet(std::initializer_list<Op> ops) {
        for (const Op op : ops)
            add(op);
    }

    void add(Op op) { words_[unsigned(op) / 64] |= bit_of(op); }
    void add(const OpSet& other) {
        for (size_t i = 0; i < words_.size(); ++i)
            words_[i] |= other.words_[i];
    }
    OpSet complement() const {
        OpSet others;
        for (size_t i = 0; i < words_.size(); ++i)
            others.words_[i] = ~words_[i];
        return others;
    }
    void remove(Op op) { words_[unsigned(op) / 64] &= ~bit_of(op); }
    bool has(Op op) const { return (words_[unsigned(op) / 64] & bit_of(op)) != 0; }
    bool has_any(const OpSet& other) const {
        uint64_t common = 0;
        for (size_t i = 0; i < words_.size(); ++i)
            common |= words_[i] & other.words_[i];
        return common != 0;
    }

private:
    static uint64_t bit_of(Op op) { return uint64_t{1} << unsigned(op) % 64; }

    std::array<uint64_t, (op_count + 63) / 64> words_{};
};

// The opcodes that have any of these traits.
OpSet ops_with(Traits any_of_traits);

} // namespace tepui::nir
