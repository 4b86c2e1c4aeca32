// Issues the instructions in order under the model of timing.h, with a scoreboard for results and a queue for each
// counter of s_waitcnt. Both arms of every branch are counted, as they are when a wave diverges.
//
// A loop is walked twice. The first walk pays for what was started before the loop; the second sees what one turn
// leaves to the next, and stands for all the later turns. The cost is the code's length times two to the loops' depth.
#include "amd/isa/estimate.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "amd/isa/timing.h"
#include "amd/isa/validate.h"

namespace tepui::rdna {
namespace {

// For each instruction that heads a loop, the index after the loop's last one; 0 for the others.
std::vector<uint32_t> find_loop_ends(const Program& program) {
    std::vector<uint32_t> ends(program.instrs.size());
    for (uint32_t i = 0; i < ends.size(); ++i)
        if (info(program.instrs[i].op).unit == Unit::Branch)
            if (const std::optional<uint32_t> target = program.branch_target(i); target && *target <= i)
                ends[*target] = i + 1;
    // Ranges that overlap without nesting are one loop, whose turns start in several places.
    std::vector<uint32_t> open;
    for (uint32_t i = 0; i < ends.size(); ++i) {
        while (!open.empty() && ends[open.back()] <= i)
            open.pop_back();
        if (ends[i] != 0)
            open.push_back(i);
        for (; open.size() > 1 && ends[open.back()] > ends[open.end()[-2]]; open.pop_back())
            ends[open.end()[-2]] = std::exchange(ends[open.back()], 0);
    }
    return ends;
}

class Estimator {
public:
    Estimator(const Program& program, unsigned wave_size)
        : program_(program), wave_size_(wave_size), loop_ends_(find_loop_ends(program)) {}

    CycleEstimate run() {
        walk(0, program_.instrs.size(), 1, 0);
        const auto loops = std::count_if(loop_ends_.begin(), loop_ends_.end(), [](uint32_t end) { return end != 0; });
        return {latency_, *std::max_element(busy_.begin(), busy_.end()), uint32_t(loops)};
    }

private:
    using Queue = std::deque<uint64_t>; // the cycle at which each operation finishes

    // With a depth above 0, the range is a loop's body.
    void walk(uint32_t first, uint32_t end, uint64_t weight, unsigned depth) {
        for (uint32_t i = first; i < end;) {
            if (loop_ends_[i] != 0 && (i != first || depth == 0) && depth < estimated_loop_depth) {
                walk(i, loop_ends_[i], weight, depth + 1);
                walk(i, loop_ends_[i], weight * (estimated_turns - 1), depth + 1);
                i = loop_ends_[i];
                continue;
            }
            const uint64_t before = cycle_;
            issue(program_.instrs[i++], weight);
            latency_ += (cycle_ - before) * weight;
        }
    }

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
    std::vector<uint32_t> loop_ends_;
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
