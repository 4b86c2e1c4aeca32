// The program after allocation, as single hardware operations in an order that would be correct if each had an
// instruction to itself. The packer then puts several into one.
#pragma once

#include <span>

#include "broadcom/compiler/machine.h"
#include "broadcom/qpu/effects.h"
#include "compiler/mir/passes.h"
#include "compiler/stage.h"

namespace tepui::v3d {

struct Step {
    // A source in File::Imm is the uniform `uniforms[i]`. A signal's result goes to alu.dest.
    qpu::Alu alu;
    uint16_t signal = 0;
    uint8_t results = 0; // the words that the request which this completes will return
    bool writes_memory = false; // that request may overwrite what an earlier ldunifa reads
    bool last_switch = false;
    std::array<UniformId, 2> uniforms{};
    UniformId sideband = no_uniform; // the uniform that the signal or the magic destination takes
    uint32_t location = 0;

    bool is_switch() const { return signal == qpu::sig::Thrsw; }
    bool is_masked() const { return alu.cond != qpu::Cond::Always || alu.pack != qpu::Pack::None; }
    unsigned source_count() const { return qpu::info(alu.op).source_count; }
    bool writes(qpu::Magic name) const { return alu.dest == qpu::magic(name); }
    // qpu::use bits.
    uint32_t uses() const;
    // Whether it is the write that sets a TMU request going.
    bool starts_request() const;
    // With the old value of a masked write.
    qpu::RegSet reads() const;
};

struct StepBlock {
    std::vector<Step> steps;
    std::optional<qpu::Branch> branch; // conditional, to `taken`
    uint32_t taken = mir::kNone;
    uint32_t jump = mir::kNone; // where it goes otherwise, unless that is the next block
    uint32_t branch_location = 0;
    uint64_t live_in = 0, live_out = 0; // register-file entries
};

// The last block is the one that ends the program.
struct StepProgram {
    std::vector<StepBlock> blocks;
    bool single_segment = false;
};

// What the passes after allocation share.
struct Machine {
    const qpu::Device& device;
    Stage stage;
    unsigned threads;
    UniformTable& uniforms;

    unsigned tmu_results() const { return qpu::tmu_output_entries / threads; }
};

// Expands mir's instructions, and batches TMU requests under thread switches. Spill slots start `spill_offset` bytes
// into a thread's scratch memory.
StepProgram expand(const Machine& machine, const mir::Program& program, const mir::Allocation& allocation,
                   uint32_t spill_offset);
// Marks the last switch, adding one outside control flow if need be, and adds the waits that the program's end needs.
void finish_switches(const Machine& machine, StepProgram& program);
void find_live_registers(StepProgram& program);
// Runs the copies of a branch's edge before the branch where they harm nothing, which saves a jump.
void hoist_edge_copies(StepProgram& program);
// Lets an operation write its result straight to the TMU or the tile buffer.
void fold_magic_moves(const Machine& machine, StepBlock& block);

// Of a condition on all or any lanes.
qpu::BranchCond negated(qpu::BranchCond cond);

} // namespace tepui::v3d
