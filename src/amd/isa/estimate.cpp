// Issues the instructions in order under the model of timing.h, with a scoreboard for results and a queue for each
// counter of s_waitcnt. Both arms of every branch are counted, as they are when a wave diverges, and loops as
// LoopNest weighs them.
#include "amd/isa/estimate.h"

#include <algorithm>
#include <deque>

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

    void issue(const Instr& instr, uint64_t weight) {
        const OpInfo& op = info(instr.op);
        if (instr.op == Op::s_code_end)
            return;
        wait_for_counters(instr);
        wait_for_operands(instr, op);
        const uint64_t finish = cycle_ + result_latency(op.unit);
        if (op.unit == Unit::Vmem) {
            (operand_size(instr, Dst, wave_size_) != 0 ? loads_ : stores_).push_back(finish);
        } else if (op.unit >= Unit::Smem) {
            (op.unit == Unit::Export ? exports_ : lds_and_scalar_).push_back(finish);
        } else {
            for (const Slot slot : {Dst, Sdst})
                for_each_register(instr, slot, [&](uint64_t& ready) { ready = finish; });
            if (op.has(OpFlag::WritesScc))
                ready_[scc] = finish;
            if (writes_exec(instr))
                ready_[exec] = finish;
        }
        const unsigned cycles = issue_cycles(op.unit, wave_size_) + (instr.op == Op::s_nop ? instr.imm & 15 : 0);
        busy_[unsigned(op.is_valu() ? Unit::Valu : op.unit)] += cycles * weight;
        cycle_ += cycles;
    }

    const Program& program_;
    unsigned wave_size_;
    uint64_t cycle_ = 0, latency_ = 0; // the first is the walk's clock, and the second weighs its steps
    std::array<uint64_t, 512> ready_{}; // by Reg
    std::array<uint64_t, unsigned(Unit::Export) + 1> busy_{};
    Queue loads_, stores_, exports_, lds_and_scalar_;
};

} // namespace

CycleEstimate estimate_cycles(const Program& program, unsigned wave_size) {
    return Estimator(program, wave_size).run();
}

} // namespace tepui::rdna
