// The order in which a native back end lowers nir. It is three steps, and the back end's own passes go between them:
//
//     lower_to_words(shader, chip, options);
//     ...          // what changes or adds accesses, texture lookups, inputs and system values
//     shape_memory_accesses(shader, chip, options);
//     ...          // what needs the accesses in their final widths, such as the binding ABI
//     finish_lowering(shader, chip, options);
//
// The shader must be scalar and optimised. Every pass runs under its name, so `--print-after` can show it.
#pragma once

#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/passes.h"
#include "compiler/options.h"

namespace tepui::nir {

// The form in which the hardware tells an invocation where it is in its workgroup.
enum class LocalId : uint8_t { Both, IndexOnly, CoordinatesOnly };

enum class SubgroupSupport : uint8_t {
    Own, // the back end deals with every subgroup operation
    Ballots, // it has no votes or elections; see lower_votes_to_ballots()
    None, // lanes can only exchange values through shared memory; see lower_subgroups_to_shared()
};

// What a chip has, as far as the shared passes need to know.
struct Capabilities {
    // For lower_to_words().
    OpSet word_accesses; // loads and stores that cannot move single bytes
    OpSet half_accesses; // those of them that can move 16 bits
    HalfFloats half_floats = HalfFloats::Packed;
    bool has_wide_alu = false; // see lower_for_wide_alu()
    OpSet missing_double_alu; // of such a chip; see expand_doubles()
    std::function<bool(const Instr&)> has_float_atomic; // see lower_float_atomics()
    LocalId local_id = LocalId::Both;
    SubgroupSupport subgroups = SubgroupSupport::Own;
    unsigned subgroup_size = 0; // only needed for SubgroupSupport::None
    // A pass of the back end's that must see 8- and 16-bit arithmetic before it is widened.
    std::function<void()> on_narrow_types;

    // For shape_memory_accesses().
    std::function<bool(const Variable&)> goes_to_scratch; // if empty, every array that is left does
    std::function<bool(const MemoryAccess&)> is_legal_access;
    OpSet missing_alu; // expanded from there on
    // No input may be loaded after an output has been stored. Loads then sink at the end of this step, so the back end
    // must only turn outputs into stores after it.
    bool reads_inputs_first = false;

    // For finish_lowering().
    bool has_fma = false;
    std::optional<Op> free_load; // see Reassociation
    uint32_t hoisting_budget = 0; // the live 32-bit values up to which invariants are moved out of loops
    // A pass of the back end's that must see the regrouped sums and products before they are fused.
    std::function<void()> before_fusing;
};

// Removes the types, and the forms of lookups and system values, that the chip lacks. Returns the opcodes of the 8- and
// 16-bit accesses that it had to make of whole words.
OpSet lower_to_words(Shader& shader, const Capabilities& chip, const CompileOptions& options);

// Moves arrays to scratch memory, and merges or splits loads and stores into the widths that the chip has.
void shape_memory_accesses(Shader& shader, const Capabilities& chip, const CompileOptions& options);

// Expands the missing ALU operations, regroups and fuses arithmetic, and moves instructions to where they cost least.
// It leaves no dead code, so the shader is ready for the scheduler. With CompileOptions::validate it is then checked.
void finish_lowering(Shader& shader, const Capabilities& chip, const CompileOptions& options);

} // namespace tepui::nir
