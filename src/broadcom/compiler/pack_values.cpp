// The packer's values, and which place each one has when. The allocator's registers are first renamed into values, one
// for each whole write, so that a value can then be moved without regard to others that shared its register.
//
// A value is *open* from when its write has been placed until its last use has. While it is open its end is unknown, so
// it holds its place in every later bundle.
#include <algorithm>
#include <limits>
#include <utility>

#include "broadcom/compiler/packer.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

// A long stay in an accumulator would keep several short ones out.
constexpr int longest_stay = 32;
constexpr uint32_t longest_open_stay_in_uops = 24;

} // namespace

Packer::Packer(const MachineContext& machine)
    : machine_(machine), device_(machine.device),
      first_rf_(Place(device_.rf_per_thread(machine.threads) - register_budget(device_, machine.threads))),
      end_rf_(Place(device_.rf_per_thread(machine.threads))), holders_(machine.uniforms.size()),
      uses_to_come_(holders_.size()) {}

void Packer::start_block(const MicroBlock& block) {
    uops_.assign(block.uops.begin(), block.uops.end());
    for (MicroOp& uop : uops_) {
        // A move of a uniform to a register can be an ldunifrf, which needs no ALU.
        if (uop.alu.op == qpu::Op::Mov && uop.uniforms[0] != no_uniform && device_.signals_have_address &&
            uop.alu.dest.file == qpu::File::Rf && uop.uses() == 0 && !uop.is_masked() &&
            uop.alu.sources[0].unpack == qpu::Unpack::None && !machine_.uniforms.small_immediate(uop.uniforms[0])) {
            uop.alu.op = qpu::Op::Nop;
            uop.signal = qpu::sig::Ldunifrf;
            uop.sideband = std::exchange(uop.uniforms[0], no_uniform);
        }
        for (const UniformId id : uop.uniforms)
            ++uses_to_come_[id];
    }
    for (const UniformId id : held_)
        holders_[id] = 0;
    held_.clear();
    bundles_.clear();
    bundles_.reserve(uops_.size() + 8);
    result_times_.clear();
    results_requested_ = 0;
    next_switch_ = 0;
    latest_ = {};
    free_from_ = {};
    occupants_ = {};
    open_rf_ = holding_rf_ = 0;
    open_transient_ = 0;
    find_values(block.live_in, block.live_out);
}

// Fills in values_ and operands_. Values that cross the block's boundary are pinned to their registers.
void Packer::find_values(uint64_t live_in, uint64_t live_out) {
    values_.assign(1, {});
    values_.reserve(uops_.size() * 2 + qpu::rf_count);
    operands_.assign(uops_.size(), {});
    next_start_.fill(no_uop);
    std::array<ValueId, place_count> current{};
    const auto start = [&](Place place, uint32_t index) {
        const bool follows_own_value = current[place] != 0 && !values_[current[place]].is_open;
        if (place < first_transient)
            (follows_own_value ? values_[current[place]].next_in_register : next_start_[place]) = index;
        values_.push_back({.last_uop = index, .place = place, .pinned = place >= first_transient});
        return current[place] = ValueId(values_.size() - 1);
    };
    const auto use = [&](Place place, uint32_t index) {
        values_[current[place]].last_uop = index;
        return current[place];
    };

    for_each_bit(live_in & ~low_mask(first_rf_), [&](unsigned entry) {
        const ValueId id = occupants_[entry] = start(Place(entry), no_uop);
        values_[id].pinned = values_[id].is_open = true;
        open_rf_ |= uint64_t{1} << entry;
    });
    for (uint32_t index = 0; index < uops_.size(); ++index) {
        const MicroOp& uop = uops_[index];
        Operands& own = operands_[index];
        for (unsigned i = 0; i < uop.source_count(); ++i)
            if (const Place place = place_of(uop.alu.sources[i].reg); place != nowhere)
                own.sources[i] = use(place, index);
        if (const Place place = place_of(uop.alu.dest); place != nowhere) {
            own.starts_dest = !uop.is_masked();
            own.dest = own.starts_dest ? start(place, index) : use(place, index);
            values_[own.dest].is_rewritten = !own.starts_dest;
        }
        const uint32_t uses = uop.uses();
        values_[own.dest].needs_rf |= uop.signal == 0 && (uses & (qpu::use::Sfu | qpu::use::VpmRead));
        if (uses & qpu::use::ReadsRtop)
            own.side_source = use(rtop_place, index);
        else if (uses & qpu::use::WritesRtop)
            own.side_result = start(rtop_place, index);
        else if (uses & qpu::use::Varying)
            own.side_result = start(implicit_place, index);
        else if (uses & qpu::use::SfuRegister)
            values_[own.side_result = start(first_transient + 4, index)].delay = qpu::sfu_register_delay_slots + 1;
        // Reading a special function's result at once would stall.
        if ((uses & qpu::use::Sfu) && own.dest != 0)
            values_[own.dest].delay = 2;
    }
    for_each_bit(live_out & ~low_mask(first_rf_), [&](unsigned entry) {
        values_[current[entry]].last_uop = no_uop;
        values_[current[entry]].pinned = true;
    });
}

Packer::Place Packer::place_of(qpu::Reg reg) const {
    if (reg == device_.implicit_dest)
        return implicit_place;
    return reg.file == qpu::File::Rf ? reg.index : reg.file == qpu::File::Acc ? first_transient + reg.index : nowhere;
}

qpu::Reg Packer::register_of(ValueId id) const {
    const Place place = values_[id].place;
    return place == implicit_place   ? device_.implicit_dest
           : place < first_transient ? qpu::rf(place)
                                     : qpu::acc(place - first_transient);
}

// The transient places that are in use at some time in the range. If it holds a thread switch, that is all of them.
uint8_t Packer::busy_between(Time first, Time end) const {
    uint8_t busy = end > size() ? open_transient_ : 0;
    for (Time time = first; time < std::min(end, size()); ++time)
        busy |= at(time).busy;
    return busy & switch_bit ? 0xff : busy;
}

void Packer::mark(Place place, Time first, Time end, bool busy) {
    for (Time time = first; time < end; ++time) {
        uint8_t& mask = bundle(time).busy;
        mask = busy ? mask | bit_of(place) : mask & ~bit_of(place);
    }
    if (busy)
        free_from_[place] = std::max(free_from_[place], end);
}

void Packer::open_value(ValueId id, Place place, Time time) {
    Value& value = values_[id];
    value.place = place;
    value.first_write = value.last_write = time;
    value.is_open = true;
    if (place < first_transient) {
        value.free_before = free_from_[place];
        occupants_[place] = id;
        holding_rf_ &= ~(uint64_t{1} << place);
        open_rf_ |= uint64_t{1} << place;
    } else {
        bundle(time);
        mark(place, time, size(), true);
        open_transient_ |= bit_of(place);
    }
}

void Packer::close_value(ValueId id) {
    Value& value = values_[id];
    if (!std::exchange(value.is_open, false))
        return;
    if (value.place < first_transient) {
        open_rf_ &= ~(uint64_t{1} << value.place);
    } else {
        open_transient_ &= ~bit_of(value.place);
        mark(value.place, value.end(), size(), false);
    }
    free_from_[value.place] = value.end();
}

// From when the present micro-op could write the place. A source that dies in it may be overwritten by it.
Packer::Time Packer::free_since(Place place) const {
    const bool is_open = place < first_transient ? open_rf_ >> place & 1 : open_transient_ & bit_of(place);
    if (!is_open)
        return free_from_[place];
    for (const ValueId id : operands().sources)
        if (id != 0 && values_[id].place == place && dies_now(id))
            return values_[id].end();
    return std::numeric_limits<Time>::max();
}

// A value may borrow an entry that the allocator does not need again before the value is dead. High entries come
// first, because the program's last instructions may not touch the lowest.
Packer::Place Packer::find_dest_register(Time time) const {
    const Value& value = values_[operands().dest];
    const bool home_is_free = free_since(value.place) <= time;
    const uint64_t better_kept = holding_rf_ | device_.rf_lost_at_end;
    if (value.pinned || (home_is_free && !(better_kept >> value.place & 1)))
        return home_is_free ? value.place : nowhere;
    const uint64_t closed = ~open_rf_ & low_mask(end_rf_) & ~low_mask(first_rf_);
    for (uint64_t free : {closed & ~better_kept, closed & better_kept}) {
        while (free != 0) {
            const auto entry = Place(63 - std::countl_zero(free));
            free ^= uint64_t{1} << entry;
            if (free_from_[entry] <= time && next_start_[entry] >= value.last_uop && next_start_[entry] > current_)
                return entry;
        }
    }
    return home_is_free ? value.place : nowhere;
}

// The entry that has been free for longest, so that what the others hold can still be reused.
Packer::Place Packer::find_spare_register(Time since) const {
    Place best = nowhere;
    for_each_bit(~open_rf_ & low_mask(end_rf_) & ~low_mask(first_rf_), [&](unsigned entry) {
        if (free_from_[entry] <= since) {
            since = free_from_[entry];
            best = Place(entry);
        }
    });
    return best;
}

// An accumulator that is free from the value's write until its end, and at least until plan.time.
Packer::Place Packer::find_accumulator(ValueId id, const Plan& plan) const {
    const Value& value = values_[id];
    if (value.pinned || value.needs_rf || !device_.has_accumulators)
        return nowhere;
    // Expanded sequences name r4, and r3 as well where signals have no address, so those must come free again.
    const bool stays_open = value.is_open && !dies_now(id);
    const uint8_t usable = !stays_open ? 0b11111 : device_.signals_have_address ? 0b1111 : 0b111;
    const Time end = stays_open ? size() + 1 : std::max(value.end(), plan.time);
    if (end - value.first_write > longest_stay ||
        (stays_open && (value.last_uop > next_switch_ || value.last_uop - current_ > longest_open_stay_in_uops)))
        return nowhere;
    const uint8_t free = usable & ~plan.taken & ~busy_between(value.first_write, end);
    if (free == 0)
        return nowhere;
    return Place(first_transient + (stays_open ? std::countr_zero(free) : 7 - std::countl_zero(free)));
}

// Moves a value to an accumulator for its whole life, and gives back the place that it had.
void Packer::promote(ValueId id, Place place) {
    Value& value = values_[id];
    if (value.place >= first_transient) {
        mark(value.place, value.first_write, value.end(), false);
    } else if (occupants_[value.place] == id) {
        holding_rf_ &= ~(uint64_t{1} << value.place);
        occupants_[value.place] = 0;
        open_rf_ &= ~(uint64_t{1} << value.place);
        free_from_[value.place] = value.free_before;
    }
    value.place = place;
    mark(place, value.first_write, value.is_open ? size() : value.end(), true);
    if (value.is_open)
        open_transient_ |= bit_of(place);
}

} // namespace tepui::v3d
