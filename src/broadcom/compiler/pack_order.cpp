// The dependencies that the packer keeps among micro-ops, and the placing of thread switches. There is no dependency
// graph: since micro-ops come in order, it is enough to remember the latest bundle that did each kind of thing.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/packer.h"
#include "broadcom/qpu/validate.h"

namespace tepui::v3d {
namespace {

// How far back a switch may go. Any earlier, it would come before work that could have overlapped the wait.
constexpr int switch_look_back = 8;

bool is_queued_in_order(const MicroOp& uop) {
    return uop.starts_request() || uop.writes(qpu::Magic::Tmud) || uop.writes(qpu::Magic::Tmu);
}

} // namespace

// An instruction reads registers and flags before it writes any, so a write may share one with earlier reads.
Packer::Time Packer::earliest_time() const {
    using namespace qpu::use;
    Time time = 0;
    const auto after = [&time](Time other) { time = std::max(time, other + 1); };
    const auto with = [&time](Time other) { time = std::max(time, other); };
    const Operands& own = operands();
    for (const ValueId id : {own.sources[0], own.sources[1], own.side_source})
        if (id != 0)
            with(values_[id].last_write + values_[id].delay);
    if (own.dest != 0 && !own.starts_dest)
        with(values_[own.dest].end());
    if (own.side_result != 0)
        with(free_since(values_[own.side_result].place) - (current_uses_ & qpu::use::Varying ? 1 : 0));
    if (own.starts_dest && values_[own.dest].pinned)
        with(free_since(values_[own.dest].place));
    if ((current_uses_ & ~(qpu::use::Uniform | Sfu | ReadsRtop | WritesRtop)) == 0)
        return time;

    if (current_uses_ & (ReadsFlags | WritesFlags))
        after(latest_.flags_write);
    if (current_uses_ & WritesFlags)
        with(std::max(latest_.flags_read, device_.flags_survive_switch ? 0 : latest_.switch_done + 1));
    if (current_uses_ & (TmuWrite | TmuConfig | TmuRead | TmuWait | Sync | WritesMsf))
        with(earliest_for_tmu());
    // Outputs overwrite inputs. Only a vertex shader's rows are known to differ from each other.
    const bool is_vpm_stream = !device_.has_vpm_ops;
    if ((current_uses_ & (VpmRead | VpmWait)) ||
        ((current_uses_ & VpmWrite) && (is_vpm_stream || machine_.stage != Stage::Vertex)))
        after(latest_.vpm_write);
    if ((current_uses_ & VpmWrite) || ((current_uses_ & VpmRead) && is_vpm_stream))
        after(latest_.vpm_read);
    if (current_uses_ & (TlbRead | TlbWrite))
        after(std::max({latest_.tile, latest_.switch_done, latest_.msf_read, latest_.msf_write}));
    if (current_uses_ & (ReadsMsf | WritesMsf))
        after(latest_.msf_write);
    if (current_uses_ & WritesMsf)
        after(latest_.msf_read);
    if (current_uses_ & qpu::use::Varying)
        after(latest_.varying);
    if ((current_uses_ & (UnifaWrite | UnifaRead)) || uop().writes_memory)
        after(latest_.unifa_read);
    if (current_uses_ & UnifaRead)
        after(latest_.unifa_write + Time(qpu::unifa_delay_slots));
    return time;
}

// Requests stay in order, and so do results. The writes of one request come after the previous request and the previous
// switch, and before the write that starts their own.
Packer::Time Packer::earliest_for_tmu() const {
    using namespace qpu::use;
    if (current_uses_ & TmuRead)
        return std::max({latest_.result, latest_.switch_done, machine_.threads == 1 ? latest_.request : never}) + 1;
    const Time settled = std::max({latest_.request, latest_.switch_done, latest_.msf_write}) + 1;
    if (current_uses_ & (TmuWait | Sync | WritesMsf))
        return std::max(settled, latest_.result + 1);
    if (current_uses_ & TmuConfig)
        return std::max(settled, latest_.config + 1);
    if (!uop().starts_request())
        return is_queued_in_order(uop()) ? std::max(settled, latest_.tmu_data + 1) : settled;
    // The results must find room in the queue.
    const size_t wanted = results_requested_ + uop().results;
    const Time room = wanted > machine_.tmu_results() ? result_times_[wanted - machine_.tmu_results() - 1] + 1 : 0;
    return std::max({settled, latest_.tmu_write + 1, latest_.config, room});
}

// Records in latest_ what the current micro-op does at `time`.
void Packer::note_time(Time time) {
    using namespace qpu::use;
    const auto note = [&](uint32_t uses, Time& latest) {
        if (current_uses_ & uses)
            latest = std::max(latest, time);
    };
    if ((current_uses_ & ~qpu::use::Uniform) == 0)
        return;
    note(ReadsFlags, latest_.flags_read);
    note(WritesFlags, latest_.flags_write);
    note(TmuWrite, latest_.tmu_write);
    note(is_queued_in_order(uop()) ? TmuWrite : 0U, latest_.tmu_data);
    note((uop().starts_request() ? TmuWrite : 0U) | TmuWait | Sync, latest_.request);
    note(TmuConfig, latest_.config);
    note(TmuRead, latest_.result);
    note(VpmRead, latest_.vpm_read);
    note(VpmWrite, latest_.vpm_write);
    note(TlbRead | TlbWrite, latest_.tile);
    note(ReadsMsf, latest_.msf_read);
    note(WritesMsf, latest_.msf_write);
    note(qpu::use::Varying, latest_.varying);
    note(UnifaWrite, latest_.unifa_write);
    note(UnifaRead, latest_.unifa_read);
    results_requested_ += uop().results;
    if (current_uses_ & TmuRead)
        result_times_.push_back(time);
}

// The last switch is a thrsw in two bundles in a row. No transient place may be in use when a switch takes effect.
bool Packer::can_switch_at(Time time, bool is_last) const {
    for (Time slot = 0; slot <= Time(qpu::switch_delay_slots) && time + slot < size(); ++slot) {
        const Bundle& candidate = at(time + slot);
        if (slot <= (is_last ? 1 : 0) && !accepts_signals(candidate, qpu::sig::Thrsw, false))
            return false;
        qpu::Effects effects;
        effects.uses = candidate.uses;
        if (qpu::find_switch_slot_hazard(device_, {}, effects, unsigned(slot)) != nullptr)
            return false;
    }
    const Time done = time + Time(qpu::switch_delay_slots);
    return done >= size() || at(done).busy == 0;
}

// As can_switch_at(), but a small immediate that is all that stands in the way gives its signal up if it can.
bool Packer::make_way_for_switch(Time time, bool is_last) {
    if (can_switch_at(time, is_last))
        return true;
    for (Time holder = time; holder <= time + (is_last ? 1 : 0) && holder < size(); ++holder) {
        const UniformId immediate = std::exchange(bundle(holder).immediate, no_uniform);
        const bool would_do = immediate != no_uniform && can_switch_at(time, is_last);
        bundle(holder).immediate = immediate;
        if (would_do)
            return load_immediate(holder) && can_switch_at(time, is_last);
    }
    return false;
}

// A switch takes effect two instructions after its thrsw, so the thrsw can stand before the request that it waits for.
void Packer::place_switch() {
    constexpr auto slots = Time(qpu::switch_delay_slots);
    const Time flags = device_.flags_survive_switch ? never : std::max(latest_.flags_read, latest_.flags_write);
    Time time = std::max({latest_.switch_done + 1, latest_.tile + 1,
                          std::max({latest_.request, latest_.result, flags}) - slots, size() - switch_look_back});
    // With no request to wait for, the switch only takes the scoreboard, which is best done late.
    if (latest_.request <= latest_.switch_done)
        time = std::max(time, size() - slots - 1);
    while (!make_way_for_switch(time, uop().last_switch))
        ++time;
    for (Time slot = 0; slot <= slots; ++slot) {
        Bundle& own = bundle(time + slot);
        own.switch_slot = int8_t(slot);
        if (slot <= (uop().last_switch ? 1 : 0)) {
            own.signals |= qpu::sig::Thrsw;
            own.uses |= qpu::use::Switch;
        }
        if (own.location == 0)
            own.location = uop().location;
    }
    latest_.switch_done = time + slots;
    bundle(latest_.switch_done).busy |= switch_bit;
    for (Place place = first_transient; place < place_count; ++place)
        free_from_[place] = std::max(free_from_[place], latest_.switch_done + 1);
}

// Whether the bundles from `time` on can be the program's last, after moving to accumulators the values whose registers
// may not be used there. The bundle at `time` takes `first_slot`: 0 if it is to hold the thrsw, or 1 if that is put in
// before it.
bool Packer::try_to_end_at(Time time, Time first_slot) {
    if (time <= latest_.switch_done ||
        (first_slot == 0 ? !make_way_for_switch(time, false) : time == latest_.varying + 1))
        return false;
    for (Time now = time; now < size(); ++now) {
        const Bundle& own = at(now);
        std::array<ValueId, 7> touched{own.reads[0], own.reads[1], own.reads[2], own.reads[3], own.signal_dest};
        for (unsigned unit = 0; unit < 2; ++unit)
            touched[5 + unit] = own.uops[unit] == no_uop ? 0 : operands_[own.uops[unit]].dest;
        for (const ValueId id : touched) {
            const Value& value = values_[id];
            if (id == 0 || value.place >= first_transient ||
                (value.last_write < time && !(uint64_t{device_.rf_lost_at_end} >> value.place & 1)))
                continue;
            if (const Place place = find_accumulator(id, {}); place != nowhere)
                promote(id, place);
        }
        const qpu::Instruction instruction = instruction_at(now);
        const qpu::Effects effects = qpu::effects_of(device_, instruction);
        const auto slot = unsigned(now - time + first_slot);
        if (qpu::find_end_slot_hazard(device_, instruction, effects, slot) != nullptr ||
            qpu::find_switch_slot_hazard(device_, instruction, effects, slot) != nullptr)
            return false;
    }
    return true;
}

void Packer::place_end() {
    constexpr auto slots = Time(qpu::switch_delay_slots);
    Time time = std::max(latest_.switch_done + 1, size() - slots - 1);
    for (; !try_to_end_at(time, 0); ++time) {
        // Where no signal is free, an instruction of its own still lets the last two be delay slots.
        if (time >= size() - slots && try_to_end_at(time, 1)) {
            bundles_.insert(bundles_.begin() + time, Bundle{});
            break;
        }
    }
    for (Time slot = slots; slot >= 0; --slot)
        bundle(time + slot).switch_slot = int8_t(slot);
    bundle(time).signals |= qpu::sig::Thrsw;
    bundle(time).uses |= qpu::use::Switch;
}

} // namespace tepui::v3d
