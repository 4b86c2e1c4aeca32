// Joins the packed blocks into one program, and adds the branches.
//
// A branch takes effect three instructions after it issues. It rises above up to three of its block's last
// instructions, which become those delay slots. Slots that are still empty take the next block's first instructions, if
// these do no harm on the other path, and nops otherwise. A branch also moves the uniform stream, by an offset that is
// itself a uniform. The cost is linear.
#include <algorithm>

#include "broadcom/compiler/pack.h"
#include "broadcom/qpu/validate.h"

namespace tepui::v3d {
namespace {

constexpr uint32_t barred_from_delay_slots = qpu::use::Uniform | qpu::use::UnifaWrite | qpu::use::Switch;

class Layout {
public:
    Layout(const MachineContext& machine, const MicroProgram& program, std::vector<PackedBlock> blocks)
        : machine_(machine), program_(program), blocks_(std::move(blocks)), arrivals_(program.count_arrivals()),
          starts_(blocks_.size()) {}

    Code run() {
        for (MicroBlockId id; id < blocks_.size(); ++id) {
            const MicroBlock& block = program_.blocks[id];
            starts_[id] = out_.size();
            if (arrivals_[id] != 0)
                floor_ = out_.size();
            out_.insert(out_.end(), blocks_[id].begin(), blocks_[id].end());
            if (block.branch) {
                const unsigned empty = add_branch(*block.branch, block.taken, block.branch_location);
                pad(empty - (block.jump == no_micro_block ? borrow(id + 1, block.taken, empty) : 0));
            }
            if (block.jump != no_micro_block)
                pad(add_branch({}, block.jump, out_.empty() ? 0 : out_.back().location));
        }
        return resolve();
    }

private:
    // A branch whose offsets are still to be filled in.
    struct Link {
        size_t at;
        MicroBlockId target;
    };

    // Whether the branch has no hazard with the instructions before position `at`.
    bool can_stand_at(size_t at, const PackedInstruction& branch) const {
        const qpu::Effects effects = qpu::effects_of(machine_.device, branch.instruction);
        for (size_t distance = 1; distance <= std::min<size_t>(at, qpu::max_hazard_distance); ++distance) {
            const PackedInstruction& earlier = out_[at - distance];
            qpu::Effects earlier_effects;
            earlier_effects.uses = earlier.uses;
            if (qpu::find_hazard(machine_.device, earlier.instruction, earlier_effects, branch.instruction, effects,
                                 unsigned(distance)) != nullptr)
                return false;
        }
        // A varying's constant term arrives after a set number of instructions.
        return at == 0 || !(out_[at - 1].uses & qpu::use::Varying);
    }

    // Inserts the branch as early as it may go, and returns the number of delay slots that are still empty.
    unsigned add_branch(const qpu::Branch& branch, MicroBlockId target, uint32_t location) {
        PackedInstruction packed{{}, no_uniform, 0, location};
        packed.instruction.branch = branch;
        while (!can_stand_at(out_.size(), packed))
            pad(1);
        const uint32_t barred =
            barred_from_delay_slots |
            (branch.cond != qpu::BranchCond::Always ? qpu::use::WritesFlags | qpu::use::WritesMsf : 0U);
        size_t best = out_.size();
        for (size_t at = out_.size(); at > floor_ && out_.size() - at < qpu::branch_delay_slots;) {
            if ((out_[--at].uses & barred) || out_[at].in_switch)
                break;
            if (can_stand_at(at, packed))
                best = at;
        }
        const auto filled = unsigned(out_.size() - best);
        out_.insert(out_.begin() + ptrdiff_t(best), packed);
        links_.push_back({best, target});
        floor_ = best + 1 + qpu::branch_delay_slots;
        return qpu::branch_delay_slots - filled;
    }

    // Moves up to `slots` instructions from the start of the fall-through block into the delay slots, where they also
    // run on the way to `other`. They may write flags and accumulators, which are dead at any branch's target. Returns
    // how many.
    unsigned borrow(MicroBlockId from, MicroBlockId other, unsigned slots) {
        PackedBlock& block = blocks_[from];
        constexpr uint32_t harmless = qpu::use::ReadsFlags | qpu::use::WritesFlags | qpu::use::ReadsRtop |
                                      qpu::use::WritesRtop | qpu::use::ReadsMsf;
        unsigned count = 0;
        while (arrivals_[from] == 0 && count < slots && count < block.size() && (block[count].uses & ~harmless) == 0 &&
               !block[count].in_switch &&
               (qpu::effects_of(machine_.device, block[count].instruction).writes.rf &
                program_.blocks[other].live_in) == 0)
            ++count;
        out_.insert(out_.end(), block.begin(), block.begin() + count);
        block.erase(block.begin(), block.begin() + count);
        return count;
    }

    void pad(unsigned count) {
        out_.insert(out_.end(), count, {{}, no_uniform, 0, out_.empty() ? 0 : out_.back().location});
    }

    // Works out each branch's distance in the code and in the uniform stream.
    Code resolve() {
        std::vector<int32_t> uniforms_before(out_.size() + 1);
        for (size_t i = 0; i < out_.size(); ++i)
            uniforms_before[i + 1] = uniforms_before[i] + (out_[i].uniform != no_uniform || out_[i].instruction.branch);
        for (const auto [at, target] : links_) {
            const auto distance = int32_t(starts_[target]) - int32_t(at + 1 + qpu::branch_delay_slots);
            out_[at].instruction.branch->offset = distance * int32_t(qpu::instruction_bytes);
            out_[at].uniform =
                machine_.uniforms.constant(uint32_t(uniforms_before[starts_[target]] - uniforms_before[at + 1]) * 4);
        }
        Code code;
        code.instructions.reserve(out_.size());
        for (const PackedInstruction& packed : out_) {
            code.instructions.push_back(packed.instruction);
            code.uniforms.push_back(packed.uniform);
            code.locations.push_back(packed.location);
        }
        return code;
    }

    const MachineContext& machine_;
    const MicroProgram& program_;
    std::vector<PackedBlock> blocks_;
    std::vector<uint32_t> arrivals_; // branches that lead to each block
    std::vector<size_t> starts_;
    std::vector<Link> links_;
    PackedBlock out_;
    size_t floor_ = 0; // no branch may rise above this: a label or another branch's delay slots
};

} // namespace

Code lay_out(const MachineContext& machine, const MicroProgram& program, std::vector<PackedBlock> blocks) {
    return Layout(machine, program, std::move(blocks)).run();
}

} // namespace tepui::v3d
