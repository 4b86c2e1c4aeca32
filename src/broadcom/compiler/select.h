// Instruction selection: scheduled nir to mir.
#pragma once

#include "broadcom/compiler/machine.h"
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/scheduling/schedule.h"
#include "compiler/options.h"

namespace tepui::v3d {

// What selection needs to know of a lowered shader, whatever its order. The rungs of the ladder share it.
struct ShaderFacts {
    ShaderFacts(const nir::Shader& shader, bool frugal);

    // Selection spends instructions to save registers that nir_schedule does not see, such as the operands that a
    // deferred chain of conditions keeps alive.
    bool is_frugal;

    nir::Uses uses;
    std::vector<uint8_t> divergent; // empty if the shader has nothing that asks
    std::vector<nir::KnownBits> known_bits; // empty if it has no multiplication
    // Instructions that are emitted by their users: conditions, which live in the flags, and masked operations.
    std::vector<uint8_t> deferred;
    // For a boolean, the flag updates that compute it.
    std::vector<uint8_t> tests;
    // For a select: the next in a ring of those in its block that have the same condition.
    std::vector<uint32_t> next_choice;
    std::vector<uint32_t> cost_before; // a running estimate of the instructions
    std::vector<uint8_t> holds_break; // for an `if` and an `else`: its branch may leave the loop around it
    uint32_t loops = 0;
    bool uses_quads = false;
    bool discards = false;
    bool loads_memory = false;
    bool writes_memory = false;
};

struct Selection {
    mir::Program program;
    unsigned most_threads = qpu::max_threads; // fewer if a TMU request is too long, or there can be no last switch
    uint32_t array_bytes = 0; // for each thread
};

struct SelectionInput {
    const qpu::Device& device;
    const mir::Target& target;
    const nir::Shader& shader;
    const ShaderFacts& facts;
    const VariantKey& key;
};

// If not, a lookup returns pairs of 16-bit floats.
bool returns_32_bit(const nir::Shader& shader, const VariantKey& key, const nir::Instr& lookup);

// Fills in the launch's inputs and what else depends on the code.
Selection select_instructions(const SelectionInput& input, const nir::Schedule& schedule, unsigned threads,
                              UniformTable& uniforms, Launch& launch);

} // namespace tepui::v3d
