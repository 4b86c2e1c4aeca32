// The program between register allocation and packing.
//
// A *micro-op* is one thing that a QPU instruction can do: an ALU operation or a signal. A block lists its micro-ops in
// an order that would be correct if each had an instruction to itself and hazards did not exist. The packer then puts
// several into one instruction, and keeps the distances that the hardware needs.
#pragma once

#include <span>

#include "broadcom/compiler/machine.h"
#include "broadcom/qpu/effects.h"
#include "compiler/mir/passes.h"
#include "compiler/stage.h"

namespace tepui::v3d {

struct MicroOp {
    // A source in File::Imm is the uniform `uniforms[i]`. A signal's result goes to alu.dest.
    qpu::Alu alu;
    uint16_t signal = 0;
    uint8_t results = 0; // the words that the request which this completes will return
    bool writes_memory = false; // that request may overwrite what an earlier ldunifa reads
    bool last_switch = false; // this thrsw is the program's last before its end
    std::array<UniformId, 2> uniforms{};
    UniformId sideband = no_uniform; // the uniform that the signal or the magic destination takes
    uint32_t location = 0; // a SourceLine's bits

    bool is_switch() const { return signal == qpu::sig::Thrsw; }
    bool is_masked() const { return alu.cond != qpu::Cond::Always || alu.pack != qpu::Pack::None; }
    unsigned source_count() const { return qpu::info(alu.op).source_count; }
    bool writes(qpu::Magic name) const { return alu.dest == qpu::magic(name); }
    // The qpu::use bits of all that it touches besides registers.
    uint32_t uses() const;
    // Whether it is the write that sets a TMU request going.
    bool starts_request() const;
    // Its sources, and the destination of a masked write, since that keeps part of the old value.
    qpu::RegSet reads() const;
};

using MicroBlockId = Index<struct MicroBlockIndex>; // in MicroProgram::blocks
inline constexpr MicroBlockId no_micro_block{~0U};

struct MicroBlock {
    std::vector<MicroOp> uops;
    std::optional<qpu::Branch> branch; // conditional, to `taken`
    MicroBlockId taken = no_micro_block;
    MicroBlockId jump = no_micro_block; // where it goes otherwise, unless that is the next block
    uint32_t branch_location = 0;
    uint64_t live_in = 0, live_out = 0; // register-file entries
};

// The last block is the one that ends the program.
struct MicroProgram {
    std::vector<MicroBlock> blocks;
    bool single_segment = false; // see Launch::single_segment

    // For each block, the branches and jumps that lead to it.
    std::vector<uint32_t> count_arrivals() const;
};

// What the passes after allocation share.
struct MachineContext {
    const qpu::Device& device;
    Stage stage;
    unsigned threads;
    UniformTable& uniforms;

    unsigned tmu_results() const { return qpu::tmu_output_entries / threads; }
};

// Expands mir's instructions, and batches TMU requests under thread switches. Spill slots start `spill_offset` bytes
// into a thread's scratch memory.
MicroProgram expand(const MachineContext& machine, const mir::Program& program, const mir::Allocation& allocation,
                    uint32_t spill_offset);
// Marks the last switch, adding one outside control flow if need be, and adds the waits that the program's end needs.
void finish_switches(const MachineContext& machine, MicroProgram& program);
// Fills in each block's live_in and live_out, which the passes below and the packer need.
void find_live_registers(MicroProgram& program);
// Runs the copies of a branch's edge before the branch where they harm nothing, which saves a jump.
void hoist_edge_copies(MicroProgram& program);
// Lets an operation write its result straight to the TMU or the tile buffer, instead of through a register.
void fold_magic_moves(const MachineContext& machine, MicroProgram& program);

// The opposite of a condition on all or any lanes.
qpu::BranchCond negated(qpu::BranchCond cond);

} // namespace tepui::v3d
