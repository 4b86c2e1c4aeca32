// Facts about a shader in the strict form. Each analysis is one or two linear walks, and returns a table with an entry
// for each instruction. Nothing is cached: a pass that copies the code makes every table stale.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// Not zero for what a side effect depends on, control flow included.
PoolVector<uint8_t> find_live(const Code& code);

struct Uses {
    std::vector<uint32_t> count; // sources that name the instruction
    std::vector<InstrId> last; // the last instruction that does, or no_instr
    std::vector<uint8_t> components; // mask of the components that they read
};
Uses find_uses(const Code& code);

// Not zero for a value that may differ between the lanes of a subgroup; for an `if` whose condition may; for a `break`
// that only some lanes of its loop may take; and for a `loop` with such a break. A phi after that loop is divergent
// even if the value that it receives is not, since lanes leave in different iterations.
std::vector<uint8_t> find_divergence(const Shader& shader);

// For scalars of up to 32 bits: which bits are certainly zero, and a bound on the unsigned value.
struct KnownBits {
    uint32_t zeros = 0;
    uint32_t maximum = ~0U;
};
std::vector<KnownBits> find_known_bits(const Shader& shader);

// Roughly how many machine instructions this becomes.
unsigned instruction_cost(const Instr& instr);

// The 32-bit values live after each instruction, in program order. Constants and booleans are not counted.
std::vector<uint32_t> estimate_pressure(const Code& code);

// offset == base + constant, modulo the offset's size. The base is absent if the offset is a constant.
struct SplitOffset {
    Value base;
    int64_t constant = 0;
};
SplitOffset split_offset(const Code& code, Value offset);

} // namespace tepui::nir
