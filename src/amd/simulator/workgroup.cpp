// Runs the waves of a workgroup, and finds the waits that are missing before their barriers.
//
// s_barrier itself waits for no memory access, and need not: the source may have asked for no order, or for none on
// that kind of memory. So an access that is outstanding there is no fault yet. It becomes one if another wave touches
// the same bytes before the next barrier, since the hardware could then do the two in either order.
#include <algorithm>

#include "amd/simulator/wave.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// A wave keeps at least the accesses that its two counters can hold, of which an LDS pair has two.
constexpr size_t max_noted_accesses = 256;

void check_race(const Footprint& access, const Footprint& earlier) {
    if (access.space != earlier.space || !(access.writes || earlier.writes))
        return;
    for_each_bit(access.lanes, [&](unsigned lane) {
        const uint32_t last = access.addresses[lane] + access.bytes - 1;
        const auto overlaps = [&](size_t i) { return last - earlier.addresses[i] < access.bytes + earlier.bytes - 1; };
        if ((lanes_where(64, overlaps) & earlier.lanes) != 0)
            fail(ErrorKind::Fault,
                 "lane {} races with {} that wave {} left outstanding at the barrier: that needs an {} first", lane,
                 access.space == Footprint::lds ? "an LDS access" : "a store", earlier.wave,
                 access.space == Footprint::lds ? "s_waitcnt" : "s_waitcnt_vscnt");
    });
}

} // namespace

void Wave::note_access(const Footprint& access) {
    const bool in_lds = access.space == Footprint::lds;
    // Two stores to memory may be meant to leave either value.
    if (in_lds || !access.writes)
        for (const Footprint& earlier : environment_.unfinished)
            if (earlier.wave != index_)
                check_race(access, earlier);
    if (!in_lds && !access.writes)
        return;
    if (accesses_.size() == max_noted_accesses || (queues_[LdsQueue].empty() && stores_finished_ == stores_issued_))
        forget_finished_accesses();
    Footprint& noted = accesses_.emplace_back(access);
    noted.wave = index_;
    noted.number = in_lds ? lds_issued_ : stores_issued_;
}

void Wave::forget_finished_accesses() {
    const uint64_t lds_finished = lds_issued_ - queues_[LdsQueue].size();
    std::erase_if(accesses_, [&](const Footprint& access) {
        return access.number < (access.space == Footprint::lds ? lds_finished : stores_finished_);
    });
}

void Wave::list_unfinished(std::vector<Footprint>& accesses) {
    forget_finished_accesses();
    accesses.insert(accesses.end(), accesses_.begin(), accesses_.end());
}

void run_workgroup(std::span<Wave> waves) {
    if (waves.empty())
        return;
    Environment& environment = waves[0].environment();
    environment.has_several_waves = waves.size() > 1;
    environment.unfinished.clear();
    // A wave that has ended no longer counts at a barrier.
    for (Wave::State runnable = Wave::State::Paused;;) {
        bool paused = false, waiting = false;
        uint64_t steps = 0;
        for (Wave& wave : waves) {
            const Wave::State state = wave.state() == runnable ? wave.run() : wave.state();
            paused |= state == Wave::State::Paused;
            waiting |= state == Wave::State::AtBarrier;
            if (state == Wave::State::AtBarrier)
                environment.counters.check_steps(steps += wave.steps());
        }
        if (!paused && !waiting)
            return;
        runnable = paused ? Wave::State::Paused : Wave::State::AtBarrier;
        if (paused)
            continue;
        environment.unfinished.clear();
        for (Wave& wave : waves)
            if (!wave.ended())
                wave.list_unfinished(environment.unfinished);
    }
}

} // namespace tepui::rdna
