// The passes over nir. Each is described where it is defined. All but lower_blocks(), promote_variables() and
// remove_dead_code() need the strict form of form/shader.h, and keep it. A pass that returns bool says whether it
// changed the shader. lowering/shared_lowering.h runs them in the order that the native back ends need.
#pragma once

#include <functional>

#include "compiler/nir/optimization/optimize.h"

namespace tepui::nir {

// Drops what nothing needs, in place. Other passes leave dead instructions behind, so a back end ends with this.
void remove_dead_code(Shader& shader);
// Keeps just the instructions listed, in that order, which must be a valid one. A phi left out loses its edge values.
void reorder(Shader& shader, std::span<const InstrId> order);
// One copy through the builder, which reruns the rules.
void simplify(Shader& shader);

// The steps of optimize().

// Each early exit from a block or an unrolled loop becomes one more level of nested ifs. Above this number, a block
// becomes a loop that runs once instead, and a loop is not unrolled.
inline constexpr uint32_t most_nested_leaves = 32;
void lower_blocks(Shader& shader, bool may_add_loops = false);
bool promote_variables(Shader& shader);
enum class UnrollGoal : uint8_t { FreeArrays, Speed };
bool unroll_loops(Shader& shader, const Tuning& tuning, UnrollGoal goal);
bool flatten_ifs(Shader& shader, const Tuning& tuning);
bool lower_indexed_variables(Shader& shader, const Tuning& tuning);

// From here on, these ALU opcodes are expanded into others (algebraic_rules.py and expand_*.cpp say how), and no rule
// brings them back. Division by a constant becomes a multiplication.
void lower_alu(Shader& shader, const OpSet& ops);

// Puts the variables for which `chosen` holds into scratch memory, tightly packed, and grows Shader::scratch_bytes.
void lower_variables_to_scratch(Shader& shader, const std::function<bool(const Variable&)>& chosen);

// Divides coordinates and comparators by their projector.
void lower_projectors(Shader& shader);
// Computes local_invocation_id from local_invocation_index, or the other way round.
void lower_local_id_to_index(Shader& shader);
void lower_local_index_to_id(Shader& shader);

struct Reassociation {
    bool fuses = false; // fuse_multiply_add() will follow
    std::optional<Op> free_load; // arithmetic on only constants and these loads is done once per draw, so is free
};
// Regroups scalar sums and products that are not exact, so that they share work or fuse.
void reassociate(Shader& shader, Reassociation goal);

// Turns fadd(fmul(a, b), c) into ffma where the product has no other kind of use and neither is exact.
void fuse_multiply_add(Shader& shader);

// Moves what does not change in a loop out of it, while the estimated pressure stays within the budget.
void hoist_invariants(Shader& shader, uint32_t register_budget);
// Moves pure instructions into the one branch that uses them, and loads of inputs and uniforms to their first use.
void sink_instructions(Shader& shader);

// A load or store that vectorize_memory() would like to make.
struct MemoryAccess {
    Op op;
    unsigned components;
    unsigned bit_size;
    // The offset is known to be `align_offset` modulo `align`, which is a power of two.
    uint32_t align;
    uint32_t align_offset;
    bool merges = false; // it is wider than the access that it starts in
};
// Rewrites every offset as iadd(base, constant), so that accesses share bases, trims the components that nothing reads
// from loads, merges neighbouring accesses in a block into vectors that `legal` accepts, and splits those that it does
// not. A scalar access must always be legal.
void vectorize_memory(Shader& shader, const std::function<bool(const MemoryAccess&)>& legal);

} // namespace tepui::nir
