// The properties of each opcode, generated from opcodes.py.
#pragma once

#include <bitset>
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
    uint16_t traits;
    uint8_t source_count; // 0 also for vec and control flow, whose count varies
    Memory memory;
    bool has_result;
    int8_t offset_source; // which source is the byte offset, or -1
    int8_t value_source; // which source is the value that it stores or works on, or -1
    bool converts; // an ALU result whose size is its own
    AluType result_type;
    AluType source_types[4];
    const char* name;
    const char* immediate_names[3];

    bool has(uint16_t any_of_traits) const { return (traits & any_of_traits) != 0; }
};

extern const OpInfo op_infos[op_count];

inline const OpInfo& info(Op op) {
    return op_infos[unsigned(op)];
}

class OpSet {
public:
    OpSet() = default;
    OpSet(std::initializer_list<Op> ops) {
        for (const Op op : ops)
            add(op);
    }

    void add(Op op) { bits_[unsigned(op)] = true; }
    void add(const OpSet& other) { bits_ |= other.bits_; }
    void remove(Op op) { bits_[unsigned(op)] = false; }
    bool has(Op op) const { return bits_[unsigned(op)]; }
    bool has_any(const OpSet& other) const { return (bits_ & other.bits_).any(); }

private:
    std::bitset<op_count> bits_;
};

} // namespace tepui::nir
