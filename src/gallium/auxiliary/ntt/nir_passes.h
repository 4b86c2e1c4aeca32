// The passes that shape nir for TGSI, each in the file of its name, and the queries of nir_queries.cpp.
#pragma once

#include "compiler/nir/nir.h"
#include "gallium/auxiliary/tgsi/chip_limits.h"

namespace tepui::ntt {

// Gives each texture coordinate that is made of varyings a location laid out as the lookup reads it.
void place_coordinates(nir::Shader& vertex, nir::Shader& fragment);

// Expands what the driver has no instruction for, and refuses what TGSI cannot hold.
void lower_operations(nir::Shader& shader, const tgsi::Limits& limits);

// Makes each load of a constant or an input read a whole vec4. In load_uniform and load_ubo, slot() then counts vec4s,
// and the offset source is absent or is added to it. load_constant becomes load_uniform from `constant_data_slot` on.
void lower_loads(nir::Shader& shader, uint32_t constant_data_slot);

// For a chip without integers. Booleans stay, and selection makes them 0.0 and 1.0.
void lower_integers(nir::Shader& shader, const tgsi::Limits& limits);

// For each instruction, the mask of its components that a side effect depends on.
std::vector<uint8_t> find_needed_channels(const nir::Code& code);

// Drops unneeded components, and splits an operation where that is cheaper than gathering its sources with MOVs.
void split_vectors(nir::Shader& shader);
// Gives each register that an output is made of its own store, which can then be scheduled as soon as it is ready.
void split_stores(nir::Shader& shader);
// Merges operations of a block that differ only in their sources' swizzles and constants.
void merge_scalars(nir::Shader& shader);

// The operations that TGSI has for one channel at a time.
bool is_scalar_operation(nir::Op op);
// Whether the instruction only names a register that an operand can read in place.
bool is_direct_load(const nir::Code& code, const nir::Instr& instr);

// A scalar with the negations and absolute values around it peeled off.
struct Modified {
    nir::Value value;
    bool negate = false;
    bool absolute = false;
};
Modified peel_modifiers(const nir::Code& code, nir::Value scalar);

// The target of a lookup, and the values in each channel of its first two sources. Unused channels are absent.
struct LookupLayout {
    tgsi::Opcode opcode = tgsi::Opcode::TEX;
    tgsi::Target target = tgsi::Target::None;
    std::array<nir::Value, 8> channels;
};
LookupLayout lay_out_lookup(const nir::Shader& shader, const nir::Instr& instr);
tgsi::Target target_of(const Resource& resource, bool shadow);

} // namespace tepui::ntt
