// The packer's values, and which place each one has when.
#include <algorithm>
#include <limits>
#include <utility>

#include "broadcom/compiler/packer.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

// A long stay in an accumulator would keep several short ones out.
constexpr int longest_stay = 32;
constexpr uint32_t longest_open_stay_in_steps = 24;

} // namespace

Packer::Packer(const Machine& machine)
    : machine_(machine), device_(machine.device),
      first_rf_(Place(device_.rf_per_thread(machine.threads) - register_budget(device_, machine.threads))),
      end_rf_(Place(device_.rf_per_thread(machine.threads))), holders_(machine.uniforms.size()),
      uses_to_come_(holders_.size()) {}

void Packer::start_block(const StepBlock& block) {
    steps_ = block.steps;
    for (Step& step : steps_) {
        // A load needs no ALU.
        if (step.alu.op == qpu::Op::Mov && step.uniforms[0] != no_uniform && device_.signals_have_address &&
            step.alu.dest.file == qpu::File::Rf && step.uses() == 0 && !step.is_masked() &&
            step.alu.sources[0].unpack == qpu::Unpack::None && !machine_.uniforms.small_immediate(step.uniforms[0])) {
            step.alu.op = qpu::Op::Nop;
            step.signal = qpu::sig::Ldunifrf;
            step.sideband = std::exchange(step.uniforms[0], no_uniform);
        }
        for (const UniformId id : step.uniforms)
            ++uses_to_come_[id];
    }
    for (const UniformId id : held_)
        holders_[id] = 0;
    held_.clear();
    words_.clear();
    words_.reserve(steps_.size() + 8);
    result_times_.clear();
    results_requested_ = 0;
    next_switch_ = 0;
    latest_ = {};
    free_from_ = {};
    occupants_ = {};
    open_rf_ = holding_rf_ = 0;
    open_fleeting_ = 0;
    find_values(block.live_in, block.live_out);
}

void Packer::find_values(uint64_t live_in, uint64_t live_out) {
    values_.assign(1, {});
    values_.reserve(steps_.size() * 2 + qpu::rf_count);
    operands_.assign(steps_.size(), {});
    next_start_.fill(no_step);
    std::array<ValueId, place_count> current{};
    const auto start = [&](Place place, uint32_t index) {
        const bool follows_own_value = current[place] != 0 && !values_[current[place]].is_open;
        if (place < first_fleeting)
            (follows_own_value ? values_[current[place]].next_in_home : next_start_[place]) = index;
        values_.push_back({.last_step = index, .place = place, .pinned = place >= first_fleeting});
        return current[place] = ValueId(values_.size() - 1);
    };
    const auto use = [&](Place place, uint32_t index) {
        values_[current[place]].last_step = index;
        return current[place];
    };

    for_each_bit(live_in & ~low_mask(first_rf_), [&](unsigned entry) {
        const ValueId id = occupants_[entry] = start(Place(entry), no_step);
        values_[id].pinned = values_[id].is_open = true;
        open_rf_ |= uint64_t{1} << entry;
    });
    for (uint32_t index = 0; index < steps_.size(); ++index) {
        const Step& step = steps_[index];
        Operands& own = operands_[index];
        for (unsigned i = 0; i < step.source_count(); ++i)
            if (const Place place = place_of(step.alu.sources[i].reg); place != nowhere)
                own.sources[i] = use(place, index);
        if (const Place place = place_of(step.alu.dest); place != nowhere) {
            own.starts_dest = !step.is_masked();
            own.dest = own.starts_dest ? start(place, index) : use(place, index);
            values_[own.dest].is_rewritten = !own.starts_dest;
        }
        const uint32_t uses = step.uses();
        values_[own.dest].needs_rf |= step.signal == 0 && (uses & (qpu::use::Sfu | qpu::use::VpmRead));
        if (uses & qpu::use::ReadsRtop)
            own.side_source = use(rtop_place, index);
        else if (uses & qpu::use::WritesRtop)
            own.side_result = start(rtop_place, index);
        else if (uses & qpu::use::Varying)
            own.side_result = start(implicit_place, index);
        else if (uses & qpu::use::SfuRegister)
            values_[own.side_result = start(first_fleeting + 4, index)].delay = qpu::sfu_register_delay_slots + 1;
        // Reading a special function's result at once would stall.
        if ((uses & qpu::use::Sfu) && own.dest != 0)
            values_[own.dest].delay = 2;
    }
    for_each_bit(live_out & ~low_mask(first_rf_), [&](unsigned entry) {
        values_[current[entry]].last_step = no_step;
        values_[current[entry]].pinned = true;
    });
}

Packer::Place Packer::place_of(qpu::Reg reg) const {
    if (reg == device_.implicit_dest)
        return implicit_place;
    return reg.file == qpu::File::Rf ? reg.index : reg.file == qpu::File::Acc ? first_fleeting + reg.index : nowhere;
}

qpu::Reg Packer::register_of(ValueId id) const {
    const Place place = values_[id].place;
    return place == implicit_place  ? device_.implicit_dest
           : place < first_fleeting ? qpu::rf(place)
                                    : qpu::acc(place - first_fleeting);
}

uint8_t Packer::busy_between(Time first, Time end) const {
    uint8_t busy = end > size() ? open_fleeting_ : 0;
    for (Time time = first; time < std::min(end, size()); ++time)
        busy |= at(time).busy;
    return busy & switch_bit ? 0xff : busy;
}

void Packer::mark(Place place, Time first, Time end, bool busy) {
    for (Time time = first; time < end; ++time) {
        uint8_t& mask = word(time).busy;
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
    if (place < first_fleeting) {
        value.free_before = free_from_[place];
        occupants_[place] = id;
        holding_rf_ &= ~(uint64_t{1} << place);
        open_rf_ |= uint64_t{1} << place;
    } else {
        word(time);
        mark(place, time, size(), true);
        open_fleeting_ |= bit_of(place);
    }
}

void Packer::close_value(ValueId id) {
    Value& value = values_[id];
    if (!std::exchange(value.is_open, false))
        return;
    if (value.place < first_fleeting) {
        open_rf_ &= ~(uint64_t{1} << value.place);
    } else {
        open_fleeting_ &= ~bit_of(value.place);
        mark(value.place, value.end(), size(), false);
    }
    free_from_[value.place] = value.end();
}

// From when the present step could write the place. A source that dies in it may be overwritten by it.
Packer::Time Packer::free_since(Place place) const {
    const bool is_open = place < first_fleeting ? open_rf_ >> place & 1 : open_fleeting_ & bit_of(place);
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
            if (free_from_[entry] <= time && next_start_[entry] >= value.last_step && next_start_[entry] > now_)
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

// For a value that is in use at least until plan.time.
Packer::Place Packer::find_accumulator(ValueId id, const Plan& plan) const {
    const Value& value = values_[id];
    if (value.pinned || value.needs_rf || !device_.has_accumulators)
        return nowhere;
    // Expanded sequences name r4, and r3 as well where signals have no address, so those must come free again.
    const bool stays_open = value.is_open && !dies_now(id);
    const uint8_t usable = !stays_open ? 0b11111 : device_.signals_have_address ? 0b1111 : 0b111;
    const Time end = stays_open ? size() + 1 : std::max(value.end(), plan.time);
    if (end - value.first_write > longest_stay ||
        (stays_open && (value.last_step > next_switch_ || value.last_step - now_ > longest_open_stay_in_steps)))
        return nowhere;
    const uint8_t free = usable & ~plan.taken & ~busy_between(value.first_write, end);
    if (free == 0)
        return nowhere;
    return Place(first_fleeting + (stays_open ? std::countr_zero(free) : 7 - std::countl_zero(free)));
}

void Packer::promote(ValueId id, Place place) {
    Value& value = values_[id];
    if (value.place >= first_fleeting) {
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
        open_fleeting_ |= bit_of(place);
}

} // namespace tepui::v3d
