// Joins packed blocks into one program. A branch rises above up to three instructions, which become its delay slots.
// Slots that are still empty take the next block's first instructions, if those do no harm on the other path.
#include <algorithm>

#include "broadcom/compiler/pack.h"
#include "broadcom/qpu/validate.h"

namespace tepui::v3d {
namespace {

constexpr uint32_t barred_from_delay_slots = qpu::use::Uniform | qpu::use::UnifaWrite | qpu::use::Switch;

class Layout {
public:
    Layout(const Machine& machine, const StepProgram& program, std::vector<PackedBlock> blocks)
        : machine_(machine), program_(program), blocks_(std::move(blocks)), arrivals_(blocks_.size()),
          starts_(blocks_.size()) {
        for (const StepBlock& block : program.blocks)
            for (const uint32_t target : {block.taken, block.jump})
                if (target != mir::kNone)
                    ++arrivals_[target];
    }

    Code run() {
        for (uint32_t id = 0; id < blocks_.size(); ++id) {
            const StepBlock& block = program_.blocks[id];
            starts_[id] = out_.size();
            if (arrivals_[id] != 0)
                floor_ = out_.size();
            out_.insert(out_.end(), blocks_[id].begin(), blocks_[id].end());
            if (block.branch) {
                const unsigned empty = add_branch(*block.branch, block.taken, block.branch_location);
                pad(empty - (block.jump == mir::kNone ? borrow(id + 1, block.taken, empty) : 0));
            }
            if (block.jump != mir::kNone)
                pad(add_branch({}, block.jump, out_.empty() ? 0 : out_.back().location));
        }
        return resolve();
    }

private:
    struct Link {
        size_t at;
        uint32_t target;
    };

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

    // Returns the number of empty delay slots.
    unsigned add_branch(const qpu::Branch& branch, uint32_t target, uint32_t location) {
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

    // Flags are dead at a branch's target, and so are accumulators.
    unsigned borrow(uint32_t from, uint32_t other, unsigned slots) {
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

    const Machine& machine_;
    const StepProgram& program_;
    std::vector<PackedBlock> blocks_;
    std::vector<uint32_t> arrivals_; // branches that lead to each block
    std::vector<size_t> starts_;
    std::vector<Link> links_;
    PackedBlock out_;
    size_t floor_ = 0; // no branch may rise above this: a label or another branch's delay slots
};

} // namespace

Code lay_out(const Machine& machine, const StepProgram& program, std::vector<PackedBlock> blocks) {
    return Layout(machine, program, std::move(blocks)).run();
}

} // namespace tepui::v3d
