// Instruction selection, from scheduled nir to mir. selector.h has the ideas behind it.
//
// It needs a scalar 32-bit shader that V3D's lowering and the binding ABI have been through. It leaves mir with
// variables, for mir::prepare() to put into SSA form. The cost is linear, and it is paid for each schedule that
// choose_threads() tries.
#pragma once

#include "broadcom/compiler/context.h"
#include "broadcom/compiler/machine.h"
#include "compiler/nir/analysis/analysis.h"

namespace tepui::v3d {

// What selection needs to know of a lowered shader. It does not depend on the schedule, so one analysis serves several
// attempts. The vectors are indexed by nir::InstrId.
struct SelectionAnalysis {
    SelectionAnalysis(const nir::Shader& shader, bool saves_registers);

    // Selection spends instructions to save registers that nir_schedule does not see, such as the operands that a
    // deferred chain of conditions keeps alive.
    bool saves_registers;

    nir::Uses uses;
    std::vector<uint8_t> divergent; // empty if the shader has nothing that asks
    std::vector<nir::KnownBits> known_bits; // empty if it has no multiplication
    // A *deferred* instruction is emitted by its users, and not where it stands: a condition that lives only in the
    // flags, or an operation that writes its result under a bcsel's condition.
    std::vector<uint8_t> deferred;
    // For a boolean, how many flag writes it takes to get it into flag A. With more than one it is a *chain*.
    std::vector<uint8_t> tests;
    // For a bcsel, the next in a ring of those in its block that have the same condition.
    std::vector<nir::InstrId> next_select;
    std::vector<uint32_t> cost_before; // a rough count of the machine instructions before this one
    std::vector<uint8_t> holds_break; // for an `if` and an `else`: its branch may leave the loop around it
    uint32_t loops = 0;
    bool uses_quads = false; // it takes derivatives, so helper lanes must compute what the live ones do
    bool uses_subgroups = false;
    bool discards = false;
    bool loads_memory = false;
    bool writes_memory = false;
};

struct Selection {
    mir::Program program;
    unsigned max_threads = qpu::max_threads; // fewer if a TMU request is too long, or there can be no last switch
    const char* thread_limit = "the length of a TMU request"; // why, in words for `tepui explain`
    uint32_t array_bytes = 0; // of private arrays, for each thread
    uint32_t loops = 0;
};

struct SelectionInput {
    const CompileContext& context;
    const mir::Target& target;
    const nir::Shader& shader;
    const SelectionAnalysis& analysis;
};

// Also fills in the parts of `launch` that depend on the code, such as the order of the varyings.
Selection select_instructions(const SelectionInput& input, const nir::Schedule& schedule, unsigned threads,
                              UniformTable& uniforms, Launch& launch);

} // namespace tepui::v3d
