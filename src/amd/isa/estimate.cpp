// Issues the instructions in order under the model of timing.h, with a scoreboard for results and a queue for each
// counter of s_waitcnt. Both arms of every branch are counted, as they are when a wave diverges, and loops as
// LoopNest weighs them.
//
// RDNA3 does not switch waves when a vector instruction needs the result of another. Unless an s_delay_alu has held the
// wave back, that stall keeps the vector ALU busy.
#include "amd/isa/estimate.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "amd/isa/dual.h"
#include "amd/isa/timing.h"
#include "amd/isa/validate.h"
#include "util/loop_nest.h"

namespace tepui::rdna {
namespace {

// For each instruction that heads a loop, the index after the loop's last one; 0 for the others.
std::vector<uint32_t> find_loop_ends(const Program& program) {
    std::vector<uint32_t> ends(program.instrs.size());
    for (uint32_t i = 0; i < ends.size(); ++i)
        if (info(program.instrs[i].op).unit == Unit::Branch)
            if (const std::optional<uint32_t> target = program.branch_target(i); target && *target <= i)
                ends[*target] = i + 1;
    return ends;
}

class Estimator {
public:
    Estimator(const Program& program, unsigned wave_size) : program_(program), wave_size_(wave_size) {}

    CycleEstimate run() {
        const LoopNest nest(find_loop_ends(program_));
        nest.walk([&](uint32_t index, uint64_t weight) {
            const uint64_t before = cycle_;
            issue(program_.instrs[index], weight);
            latency_ += (cycle_ - before) * weight;
        });
        return {latency_, *std::max_element(busy_.begin(), busy_.end()), nest.loops()};
    }

private:
    using Queue = std::deque<uint64_t>; // the cycle at which each operation finishes

    void wait(Queue& queue, size_t left) {
        for (; queue.size() > left; queue.pop_front())
            cycle_ = std::max(cycle_, queue.front());
    }

    void wait_for_counters(const Instr& instr) {
        if (instr.op == Op::s_waitcnt_vscnt)
            wait(stores_, instr.imm);
        if (instr.encoding == Encoding::Vinterp)
            wait(exports_, instr.imm);
        if (instr.op != Op::s_waitcnt)
            return;
        const WaitCounts counts = WaitCounts::unpack(instr.imm);
        wait(loads_, counts.vm);
        wait(exports_, counts.exp);
        wait(lds_and_scalar_, counts.lgkm);
    }

    template <typename Visit>
    void for_each_register(const Instr& instr, Slot slot, Visit visit) {
        for (unsigned i = 0, size = operand_size(instr, slot, wave_size_); i < size; ++i)
            if (const Reg reg = operand_reg(instr, slot, i); is_vgpr(reg) || is_scalar_register(reg))
                visit(ready_[reg % ready_.size()]);
    }

    void wait_for_operands(const Instr& instr, const OpInfo& op) {
        const auto await = [&](uint64_t ready) { cycle_ = std::max(cycle_, ready); };
        for (const Slot slot : {Src0, Src1, Src2, Src3})
            for_each_register(instr, slot, await);
        if (op.has(OpFlag::ReadsDst))
            for_each_register(instr, Dst, await);
        if (op.has(OpFlag::ReadsScc))
            await(ready_[scc]);
        if (op.has(OpFlag::ReadsM0))
            await(ready_[m0]);
        if (instr.op == Op::s_cbranch_vccz || instr.op == Op::s_cbranch_vccnz)
            await(ready_[vcc]);
        const bool tests_exec = instr.op == Op::s_cbranch_execz || instr.op == Op::s_cbranch_execnz;
        if (tests_exec || op.has(OpFlag::WritesExec) || (op.unit >= Unit::Valu && op.unit != Unit::Smem))
            await(ready_[exec]);
    }

    void wait_for_hinted_result(unsigned number) {
        if (number > AluDelay::salu)
            cycle_ = std::max(cycle_, last_salu_);
        else if (number > AluDelay::transcendental && number < AluDelay::salu)
            cycle_ = std::max(cycle_, last_transcendentals_[number - AluDelay::transcendental - 1]);
        else if (number > AluDelay::valu && number <= AluDelay::transcendental)
            cycle_ = std::max(cycle_, last_valus_[number - AluDelay::valu - 1]);
    }

    void follow_delay_hints(const Instr& instr) {
        if (instr.op == Op::s_delay_alu) {
            hint_ = AluDelay::unpack(instr.imm);
            return;
        }
        wait_for_hinted_result(std::exchange(hint_.first, 0));
        if (hint_.skip-- == 0)
            wait_for_hinted_result(std::exchange(hint_, {}).second);
    }

    void note_for_delay_hints(const Instr& instr, uint64_t finish) {
        if (info(instr.op).unit == Unit::Salu)
            last_salu_ = finish;
        if (!info(instr.op).is_valu())
            return;
        std::array<uint64_t, 4>& last = is_transcendental(instr.op) ? last_transcendentals_ : last_valus_;
        last = {finish, last[0], last[1], last[2]};
    }

    void issue(const Instr& instr, uint64_t weight) {
        const OpInfo& op = info(instr.op);
        if (instr.op == Op::s_code_end)
            return;
        wait_for_counters(instr);
        const bool takes_hints = traits(program_.generation).has_dual_issue;
        if (takes_hints)
            follow_delay_hints(instr);
        const uint64_t offered = cycle_;
        for_each_operation(instr, [&](const Instr& part) { wait_for_operands(part, info(part.op)); });
        const uint64_t finish = cycle_ + result_latency(op.unit);
        if (takes_hints) {
            busy_[unsigned(Unit::Valu)] += op.is_valu() ? (cycle_ - offered) * weight : 0;
            note_for_delay_hints(instr, finish);
        }
        if (op.unit == Unit::Vmem) {
            (operand_size(instr, Dst, wave_size_) != 0 ? loads_ : stores_).push_back(finish);
        } else if (op.unit >= Unit::Smem) {
            (op.unit >= Unit::Export ? exports_ : lds_and_scalar_).push_back(finish);
        } else {
            for (const Slot slot : {Dst, Sdst})
                for_each_register(instr, slot, [&](uint64_t& ready) { ready = finish; });
            if (op.has(OpFlag::WritesScc))
                ready_[scc] = finish;
            if (writes_exec(instr))
                ready_[exec] = finish;
        }
        const unsigned cycles =
            issue_cycles(instr, wave_size_, program_.generation) + (instr.op == Op::s_nop ? instr.imm & 15 : 0);
        busy_[unsigned(op.is_valu() ? Unit::Valu : op.unit)] += cycles * weight;
        cycle_ += cycles;
    }

    const Program& program_;
    unsigned wave_size_;
    uint64_t cycle_ = 0, latency_ = 0; // the first is the walk's clock, and the second weighs its steps
    std::array<uint64_t, 512> ready_{}; // by Reg
    std::array<uint64_t, unsigned(Unit::ParameterLoad) + 1> busy_{};
    AluDelay hint_; // what is left of the last one
    // When the latest results are ready, the newest first.
    std::array<uint64_t, 4> last_valus_{}, last_transcendentals_{};
    uint64_t last_salu_ = 0;
    Queue loads_, stores_, exports_, lds_and_scalar_;
};

} // namespace

CycleEstimate estimate_cycles(const Program& program, unsigned wave_size) {
    return Estimator(program, wave_size).run();
}

} // namespace tepui::rdna
