// The lowering of nir that comes before selection.
#pragma once

#include <functional>

#include "amd/compiler/arguments.h"
#include "compiler/nir/form/builder.h"
#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui::rdna {

inline constexpr nir::Tuning rdna_tuning{.pack_uniforms = true,
                                         .unroll_iterations = 64,
                                         .register_budget = 128,
                                         .flatten_cost = 28,
                                         .select_array_scalars = 64,
                                         .has_byte_dot_products = true};

struct Lowering {
    // Each buffer access must be checked against the range by itself, even if the offsets of its neighbours wrap.
    bool is_robust = false;
    // The passes of a binding ABI that run once the types are lowered.
    std::function<void()> after_types;
    Generation generation = Generation::Rdna2;
};

// Leaves only operations that the hardware has, and no dead code. Resources, inputs and outputs are left to the ABI.
void lower_for_selection(nir::Shader& shader, const CompileOptions& options, const Lowering& lowering);

// A step of that, which lower_short_integers.cpp describes.
void lower_short_integers(nir::Shader& shader);
// The packed form of an opcode that it makes for one 16-bit integer, or Op::none.
Op packed_twin(Op single);

// One vector instruction, on words.
inline nir::Value machine_alu(nir::Builder& b, Op op, nir::Value x, nir::Value y = {}, nir::Value z = {}) {
    return b.target_alu(1, 32, x, y, z, uint32_t(op));
}

inline nir::Value bit_field_of(nir::Builder& b, nir::Value word, unsigned first_bit, unsigned width) {
    const nir::Value position = b.u32(first_bit);
    return b.bitfield_uextract(word, position, b.u32(width));
}

// Two words: the real time, or else the wave's own count of cycles.
nir::Value read_hardware_clock(nir::Builder& b, bool is_real_time, Generation generation);

// The ends of a fragment shader's interlock. `collision` is the SGPR that tells the wave which others it overlaps.
// Only RDNA2 has that.
void enter_ordered_section(nir::Builder& b, const std::function<nir::Value()>& collision, Generation generation);
void leave_ordered_section(nir::Builder& b, Generation generation);

// Streamout on RDNA3. Under a lock that subgroups take in order, adds each count that is present to the counter of that
// number, and replaces it by the counter's old value. One lane does this, and `ordered_id` is the subgroup's.
void add_to_ordered_counters(nir::Builder& b, nir::Value ordered_id, std::span<nir::Value> counts);

// A lookup's offsets as one word, with 6 bits in each byte. It is absent if they are all 0.
nir::Value pack_texel_offset(nir::Builder& b, nir::Value offset);

} // namespace tepui::rdna
