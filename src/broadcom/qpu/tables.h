// The coding tables that are generated from isa.py, and the fields of a word. Private to the encoder and decoder.
#pragma once

#include "broadcom/qpu/instruction.h"
#include "util/bits.h"

namespace tepui::qpu {

inline constexpr uint8_t no_selector = 0xff;
inline constexpr uint32_t reserved_signals = ~0u;

// Small immediates are signalled too. In CodingTables::signals they lie above the sig:: bits, one for each source
// field.
constexpr uint32_t immediate_signal(unsigned source_field) {
    return 1u << (16 + source_field);
}

// For two commutative operations that share an opcode: the order of sources that selects this one.
enum class SourceOrder : uint8_t { Any, Ascending, Descending };
// RfOnly and RfFlagged spend the destination's magic bit on the opcode, and Selector spends its whole address.
enum class DestCoding : uint8_t { Any, RfOnly, RfFlagged, Selector };

// One operation with one choice of modifiers, and its encoding. An operation with fewer than two sources is selected
// by the values `select_a` and `select_b` in the spare source fields.
struct Form {
    Op op;
    Pack pack;
    Unpack unpack_a, unpack_b;
    uint8_t opcode, select_a, select_b;
    SourceOrder order;
    DestCoding dest;
    uint8_t select_dest;
};

// The forms are sorted by operation; `by_opcode` lists their indices sorted by opcode.
struct FormTable {
    const Form* forms;
    const uint16_t* op_starts;
    const uint16_t* by_opcode;
    const uint16_t* opcode_starts;
};

struct CodingTables {
    FormTable units[2];
    uint32_t signals[32];
    uint8_t magic_addresses[magic_count];
};

extern const CodingTables v3d33_tables, v3d42_tables, v3d71_tables;
extern const char* const unpack_names[unpack_count];

struct Field {
    uint8_t lowest, width;

    uint32_t get(uint64_t word) const { return get_field(word, lowest, width); }
    uint64_t put(uint32_t value) const { return (value & low_mask(width)) << lowest; }
};

namespace field {
// Indexed by Unit.
inline constexpr Field opcode[2] = {{24, 8}, {58, 6}};
inline constexpr Field dest[2] = {{32, 6}, {38, 6}};
inline constexpr Field dest_is_magic[2] = {{44, 1}, {45, 1}};
// Indexed by Unit * 2 + source. A word has either multiplexers and ports 0 and 1, or all four ports.
inline constexpr Field mux[4] = {{12, 3}, {15, 3}, {18, 3}, {21, 3}};
inline constexpr Field port[4] = {{6, 6}, {0, 6}, {18, 6}, {12, 6}};
inline constexpr Field signals = {53, 5};
// Conditions and flag writes, or the destination of a signal.
inline constexpr Field flags = {46, 7};

inline constexpr Field branch_marker = {56, 8};
inline constexpr Field branch_cond = {32, 3};
inline constexpr Field branch_lanes = {21, 2};
inline constexpr Field branch_target = {12, 2};
inline constexpr Field branch_moves_uniforms = {14, 1};
inline constexpr Field branch_uniform_target = {15, 3};
inline constexpr Field branch_offset_low = {35, 21};
inline constexpr Field branch_offset_high = {24, 8};
} // namespace field

inline constexpr uint32_t branch_marker = 2;
inline constexpr uint32_t mux_port_a = 6, mux_port_b = 7;
// Write addresses are 6 bits and a magic bit.
inline constexpr uint32_t magic_bit = 64;
inline constexpr uint32_t discard_address = 6;

// Whether the first source ranks above the second, which is what tells fmax from fmin and faddnf from fadd.
// A rank is built from the source's field, its unpack code in the opcode, and whether it is a small immediate.
inline bool sources_descend(uint32_t opcode, uint32_t field_a, uint32_t field_b, uint32_t immediate_fields) {
    return (immediate_fields & 1) * 256 + (opcode >> 2 & 3) * 64 + field_a >
           (immediate_fields >> 1 & 1) * 256 + (opcode & 3) * 64 + field_b;
}

} // namespace tepui::qpu
