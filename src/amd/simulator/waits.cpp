// The queues behind the counters of s_waitcnt.
//
// An instruction marks the lanes of the registers that it loads or holds, so that an ALU instruction has only one mask
// to test for each operand. A wait takes the marks off again. Several queues feed one counter and finish in any order
// among themselves, so a count of N only says that at most N are left in each.
#include <algorithm>

#include "amd/isa/timing.h"
#include "amd/simulator/wave.h"
#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::rdna {

bool Wave::is_storing() const {
    const auto is_atomic = [](const Outstanding& entry) { return entry.atomic; };
    return !ended() && (visible_stores_ > stores_finished_ ||
                        std::any_of(queues_[VmemQueue].begin(), queues_[VmemQueue].end(), is_atomic));
}

// Loads through one path write in order. Sampled and unsampled ones take different paths.
void Wave::check_overwrite(Reg reg, unsigned queue, const Outstanding& entry) const {
    for (const unsigned other_queue : {VmemQueue, LdsQueue, GdsQueue, ParameterQueue}) {
        for (const Outstanding& other : queues_[other_queue]) {
            const bool overlaps = unsigned(reg - vgpr(other.vgprs[0])) < other.vgpr_count;
            if (overlaps && (other.lanes & entry.lanes) != 0 &&
                (other_queue != queue || other.sampled != entry.sampled))
                fail_wait(reg, "overwritten");
        }
    }
}

void Wave::deliver(const Step& step, LaneMask lanes, std::span<const Lanes> data, std::span<const LaneMask> undefined) {
    const Queue queue = step.op->unit == Unit::Vmem            ? VmemQueue
                        : step.op->unit == Unit::ParameterLoad ? ParameterQueue
                        : step.instr.gds                       ? GdsQueue
                                                               : LdsQueue;
    const bool visible = queue == VmemQueue && step.op->has(OpFlag::Stores) && step.instr.encoding != Encoding::Scratch;
    if (const LaneMask helpers = lanes & environment_.helpers; visible && helpers != 0)
        fail(ErrorKind::Fault, "helper lane {} writes to memory", std::countr_zero(helpers));
    if (queue == VmemQueue && step.sizes[Dst] == 0) {
        // A full counter holds the operation back until the oldest is done.
        stores_finished_ += stores_issued_ - stores_finished_ == WaitCounts::max_vm;
        ++stores_issued_;
        (step.stores_attribute ? attribute_stores_ : visible ? visible_stores_ : scratch_stores_) = stores_issued_;
        return;
    }
    drain(queue, (queue == ParameterQueue ? WaitCounts::max_exp : WaitCounts::max_vm) - 1);
    lds_issued_ += queue == LdsQueue;
    const bool holds_all_lanes = traits(generation()).loads_hold_all_lanes && queue != ParameterQueue;
    Outstanding entry{.lanes = holds_all_lanes ? all_lanes() : lanes,
                      .finish = cycle_ + result_latency(step.op->unit),
                      .vgpr_count = step.sizes[Dst],
                      .sampled = step.op->has(OpFlag::Sampled),
                      .atomic = step.op->is_atomic()};
    runtime::vectorized([&] {
        for (unsigned i = 0; i < entry.vgpr_count; ++i) {
            const Reg reg = operand_reg(step.instr, Dst) + i;
            entry.vgprs[i] = reg - first_vgpr;
            if (LaneMask& loading = vgprs_[entry.vgprs[i]].loading; (loading & entry.lanes) != 0) {
                check_overwrite(reg, queue, entry);
                loading &= ~lanes;
                shares_marks_ = true;
            }
            merge_lanes(write_lanes(reg, lanes, undefined[i]), data[i], lanes);
        }
    });
    enqueue(queue, entry);
    if (queue == GdsQueue)
        hold_sources(GdsSources, step, lanes);
}

void Wave::deliver_scalars(const Step& step, std::span<const uint32_t> data, uint32_t undefined_dwords) {
    for (unsigned i = 0; i < data.size(); ++i) {
        const Reg reg = step.instr.reg[Dst] + i;
        write(reg, 1, {data[i], (undefined_dwords >> i & 1) != 0 ? ~0U : 0});
        loading_sgprs_[reg] = true;
    }
    scalar_loads_finish_ = cycle_ + result_latency(Unit::Smem);
}

void Wave::hold_sources(unsigned queue, const Step& step, LaneMask lanes) {
    drain(queue, WaitCounts::max_exp - 1);
    Outstanding entry{lanes, cycle_ + result_latency(Unit::Export)};
    for (const Slot slot : {Src0, Src1, Src2, Src3}) {
        for (unsigned i = 0; i < step.sizes[slot]; ++i) {
            const unsigned index = step.instr.reg[slot] + i - first_vgpr;
            shares_marks_ |= (vgprs_[index].held & lanes) != 0;
            entry.vgprs[entry.vgpr_count++] = index;
        }
    }
    enqueue(queue, entry);
}

void Wave::enqueue(unsigned queue, const Outstanding& entry) {
    queues_[queue].push_back(entry);
    used_queues_ |= 1 << queue;
    mark(queue, entry, true);
}

void Wave::mark(unsigned queue, const Outstanding& entry, bool outstanding) {
    for (unsigned i = 0; i < entry.vgpr_count; ++i) {
        Vgpr& state = vgprs_[entry.vgprs[i]];
        LaneMask& marks = queue >= GdsSources ? state.held : state.loading;
        marks = outstanding ? marks | entry.lanes : marks & ~entry.lanes;
    }
}

// Finishes the oldest entries until `left` remain.
void Wave::drain(unsigned queue, size_t left) {
    std::vector<Outstanding>& entries = queues_[queue];
    if (entries.size() <= left)
        return;
    const auto end = entries.end() - left;
    for (auto entry = entries.begin(); entry != end; ++entry) {
        mark(queue, *entry, false);
        cycle_ = std::max(cycle_, entry->finish);
    }
    entries.erase(entries.begin(), end);
    if (left == 0)
        used_queues_ &= ~(1 << queue);
    if (!shares_marks_)
        return;
    for_each_bit(used_queues_, [&](unsigned other) {
        for (const Outstanding& entry : queues_[other])
            mark(other, entry, true);
    });
    shares_marks_ = used_queues_ != 0;
}

void Wave::wait(WaitCounts counts) {
    for_each_bit(used_queues_, [&](unsigned queue) {
        drain(queue, queue == VmemQueue ? counts.vm : queue >= ParameterQueue ? counts.exp : counts.lgkm);
    });
    // Scalar loads return in any order.
    if (counts.lgkm == 0 && scalar_loads_finish_ != 0) {
        cycle_ = std::max(cycle_, scalar_loads_finish_);
        scalar_loads_finish_ = 0;
        loading_sgprs_.fill(false);
    }
}

} // namespace tepui::rdna
