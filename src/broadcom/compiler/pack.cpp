// Finds a bundle for each micro-op: an ALU or a signal, a way to get its uniform operands, and read ports. packer.h has
// the idea.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/packer.h"
#include "broadcom/qpu/coding.h"
#include "util/error.h"

namespace tepui::v3d {
namespace {

// In bundles: how far back a micro-op may go, how far before its user a uniform may be loaded, and how long after its
// last use a loaded uniform is still worth keeping. These bounds keep the cost linear.
constexpr int uop_look_back = 40;
constexpr int load_look_back = 12;
constexpr int longest_reuse = 48;
constexpr unsigned shared_read_ports = 2;
constexpr uint8_t add_unit = 1, mul_unit = 2;
constexpr uint32_t flag_uses = qpu::use::ReadsFlags | qpu::use::WritesFlags;

// One field holds both ALUs' conditions and flag writes, and has codes for only some pairs.
bool flags_can_share(const qpu::Alu& add, const qpu::Alu& mul) {
    if (mul.flags == qpu::FlagWrite::None)
        return true;
    return add.flags == qpu::FlagWrite::None && (add.cond == qpu::Cond::Always || !qpu::is_update(mul.flags));
}

} // namespace

// The ALUs that can run a micro-op. Where the add ALU has no move, alu_for() makes one from `or` or `fmin`.
uint8_t Packer::units_for(const MicroOp& uop) const {
    const qpu::Alu& alu = uop.alu;
    switch (alu.op) {
    case qpu::Op::Nop: return 0;
    case qpu::Op::Add:
    case qpu::Op::Sub:
        // Only the add ALU is known to set the carry.
        return qpu::info(alu.flags).test == qpu::FlagTest::Carry ? add_unit : add_unit | mul_unit;
    case qpu::Op::Mov: return add_unit | mul_unit;
    case qpu::Op::Fmov: return alu.flags == qpu::FlagWrite::None ? add_unit | mul_unit : mul_unit;
    default: return qpu::has_op(device_, qpu::Unit::Add, alu.op) ? add_unit : mul_unit;
    }
}

// Whether the bundle still has a signal code with these added. A small immediate needs a code too.
bool Packer::accepts_signals(const Bundle& bundle, uint16_t signals, bool with_immediate) const {
    const uint16_t all = bundle.signals | signals;
    if ((bundle.signals & signals) != 0 ||
        (device_.signals_have_address && (all & qpu::addressed_signals) && (bundle.uses & flag_uses)))
        return false;
    with_immediate |= bundle.immediate != no_uniform;
    return (!with_immediate && std::has_single_bit(all)) || all == 0 || qpu::has_signals(device_, all, with_immediate);
}

// The rules of qpu::find_conflict() and of a switch's delay slots, for a bundle that is not yet an instruction.
bool Packer::accepts_uses(const Bundle& bundle, uint32_t uses) const {
    using namespace qpu::use;
    const uint32_t all = bundle.uses | uses;
    if ((bundle.uses & uses & (Peripherals | qpu::use::Uniform | UnifaWrite)) ||
        ((all & qpu::use::Uniform) && (all & UnifaRead)))
        return false;
    if ((uses & flag_uses) && device_.signals_have_address && (bundle.signals & qpu::addressed_signals))
        return false;
    if (bundle.switch_slot >= 0) {
        const uint32_t banned =
            UnifaWrite | (device_.switch_slots_without_ldvary >> bundle.switch_slot & 1 ? qpu::use::Varying : 0U) |
            (device_.switch_slots_without_sfu_op >> bundle.switch_slot & 1 ? Sfu : 0U) |
            (bundle.switch_slot > 0 ? SfuRegister : 0U);
        if (uses & banned)
            return false;
    }
    const uint32_t peripherals = all & Peripherals & ~device_.free_peripherals;
    return (peripherals & (peripherals - 1)) == 0 ||
           std::count(device_.peripheral_pairs.begin(), device_.peripheral_pairs.end(), peripherals) != 0;
}

bool Packer::has_spare_port(const Bundle& bundle) const {
    unsigned used = bundle.immediate != no_uniform;
    for (unsigned i = 0; i < bundle.read_count; ++i)
        used += values_[bundle.reads[i]].place < first_transient;
    return !device_.has_accumulators || used < shared_read_ports;
}

// Finds the micro-op an ALU. One that is in the bundle already may change sides to make room.
bool Packer::plan_units(Plan& plan) const {
    const Bundle& own = at(plan.time);
    plan.uops = own.uops;
    if (current_units_ == 0)
        return accepts_signals(own, uop().signal, false);
    const uint32_t other = own.uops[0] != no_uop ? own.uops[0] : own.uops[1];
    if (other == no_uop) {
        plan.uops[current_units_ & mul_unit ? 1 : 0] = current_;
        return true;
    }
    const uint8_t other_units = units_for(uops_[other]);
    if ((current_units_ & mul_unit) && (other_units & add_unit) && flags_can_share(uops_[other].alu, uop().alu))
        plan.uops = {other, current_};
    else if ((current_units_ & add_unit) && (other_units & mul_unit) && flags_can_share(uop().alu, uops_[other].alu))
        plan.uops = {current_, other};
    else
        return false;
    return true;
}

// Tries to use an earlier load of the uniform. It may still be where it was loaded, or that load can be changed to
// write a place that lasts until now.
bool Packer::plan_reuse(Plan& plan) const {
    plan.holder = holders_[plan.loaded];
    const Value& value = values_[plan.holder];
    if (plan.holder == 0 || plan.time <= value.first_write || plan.time - value.last_read > longest_reuse)
        return false;
    plan.holder_place = value.place;
    if (plan.time <= value.last_read || value.is_open)
        return true;
    if (value.place < first_transient)
        return occupants_[value.place] == plan.holder;
    if (!(busy_between(value.end(), plan.time) & bit_of(value.place)))
        return true;

    Bundle load = at(value.first_write);
    load.signals &= ~(qpu::sig::Ldunif | qpu::sig::Ldunifrf);
    if (plan.time - value.first_write > longest_reuse || !device_.signals_have_address ||
        !accepts_signals(load, qpu::sig::Ldunifrf, false))
        return false;
    bool readers_have_ports = true;
    for (Time time = value.first_write + 1; time <= value.last_read; ++time)
        if (std::count(at(time).reads.begin(), at(time).reads.end(), plan.holder) != 0)
            readers_have_ports &= has_spare_port(at(time));
    plan.holder_place = readers_have_ports ? find_spare_register(value.first_write) : nowhere;
    if (plan.holder_place == nowhere)
        plan.holder_place = find_accumulator(plan.holder, plan);
    return plan.holder_place != nowhere;
}

// Finds the latest earlier bundle that can load the uniform: by ldunif if its fixed destination stays free, or else by
// ldunifrf into any free place. The last of values_ is a spare one, in which the load is tried out.
bool Packer::plan_load(Plan& plan) {
    plan.is_new_load = true;
    plan.holder = ValueId(values_.size() - 1);
    uint8_t busy = 0;
    for (Time time = plan.time - 1; time >= std::max(0, plan.time - load_look_back); --time) {
        const Bundle& loader = at(time);
        busy |= loader.busy & switch_bit ? 0xff : loader.busy;
        if (loader.uses & (qpu::use::Uniform | qpu::use::UnifaRead))
            continue;
        values_.back() = {.first_write = time, .last_write = time, .last_read = plan.time};
        if (!(busy & bit_of(implicit_place)) && accepts_signals(loader, qpu::sig::Ldunif, false)) {
            plan.holder_place = implicit_place;
            return true;
        }
        if (!device_.signals_have_address || !accepts_signals(loader, qpu::sig::Ldunifrf, false))
            continue;
        plan.holder_place = find_spare_register(time);
        if (plan.holder_place == nowhere)
            plan.holder_place = find_accumulator(plan.holder, plan);
        if (plan.holder_place != nowhere)
            return true;
    }
    return false;
}

// Moves operands to accumulators until the rest fit the two ports. Those that stay the shortest go first.
bool Packer::plan_ports(Plan& plan) const {
    if (!device_.has_accumulators)
        return true;
    const Bundle& own = at(plan.time);
    std::array<ValueId, 7> in_rf{};
    unsigned count = 0;
    const auto add = [&](ValueId id) {
        const Place place = id == plan.holder ? plan.holder_place : values_[id].place;
        if (id != 0 && place < first_transient &&
            std::find(in_rf.begin(), in_rf.begin() + count, id) == in_rf.begin() + count)
            in_rf[count++] = id;
    };
    for (unsigned i = 0; i < own.read_count; ++i)
        add(own.reads[i]);
    add(operands().sources[0]);
    add(operands().sources[1]);
    add(plan.holder);
    const unsigned ports = shared_read_ports - (own.immediate != no_uniform || plan.immediate != no_uniform ? 1 : 0);
    if (count <= ports)
        return true;
    if (plan.holder != 0 && plan.holder_place >= first_transient)
        plan.taken |= bit_of(plan.holder_place);
    const auto stay = [&](ValueId id) {
        const Value& value = values_[id];
        return std::max(value.end(), plan.time) - value.first_write +
               (value.is_open && !dies_now(id) ? uop_look_back : 0);
    };
    std::array<int64_t, in_rf.size()> ranks{};
    for (unsigned i = 0; i < count; ++i)
        ranks[i] = int64_t{stay(in_rf[i])} << 32 | in_rf[i];
    for (unsigned i = 0; i < count && count - plan.promotion_count > ports; ++i) {
        std::swap(ranks[i], *std::min_element(ranks.begin() + i, ranks.begin() + count));
        const auto id = ValueId(ranks[i]);
        // A masked write that is being placed would outlast the span that was checked.
        const Place place = id == operands().dest && dies_now(id) ? nowhere : find_accumulator(id, plan);
        if (place != nowhere) {
            plan.promotions[plan.promotion_count++] = {id, place};
            plan.taken |= bit_of(place);
        }
    }
    return count - plan.promotion_count <= ports;
}

// Tries one division of the uniform operands into a small immediate and a load. Either may be absent.
bool Packer::plan_with(Plan& plan, UniformId immediate, UniformId loaded) {
    const Bundle& own = at(plan.time);
    if (immediate != no_uniform) {
        // With a port for each source, the signal names the one source that is an immediate.
        const bool is_repeated = own.immediate != no_uniform || uop().uniforms[0] == uop().uniforms[1];
        if (!machine_.uniforms.small_immediate(immediate) || (is_repeated && !device_.has_accumulators) ||
            (own.immediate != no_uniform ? own.immediate != immediate : !accepts_signals(own, 0, true)))
            return false;
    }
    const Plan bare = plan;
    const auto attempt = [&](auto find_holder) {
        plan.immediate = immediate;
        plan.loaded = loaded;
        if (find_holder() && plan_ports(plan))
            return true;
        plan = bare;
        return false;
    };
    if (loaded == no_uniform)
        return attempt([] { return true; });
    return attempt([&] { return plan_reuse(plan); }) || attempt([&] { return plan_load(plan); });
}

bool Packer::plan_operands(Plan& plan) {
    const auto [a, b] = uop().uniforms;
    if (a != no_uniform && b != no_uniform && a != b)
        return plan_with(plan, a, b) || plan_with(plan, b, a);
    const UniformId only = std::max(a, b);
    if (only == no_uniform)
        return plan_ports(plan);
    // A small immediate takes a signal each time, and graphics shaders run short of signals. So a constant that is
    // needed again is loaded if it can be, and its last use takes it from there.
    if (machine_.stage != Stage::Compute && uses_to_come_[only] > 1) {
        // A row number in the first signal would leave none in which to load the next, and so on through all inputs.
        const bool would_start_chain = plan.time == 0 && (current_uses_ & qpu::use::VpmRead);
        return plan_with(plan, no_uniform, only) || (!would_start_chain && plan_with(plan, only, no_uniform));
    }
    if (machine_.stage != Stage::Compute && holders_[only] != 0) {
        Plan reuse = plan;
        reuse.loaded = only;
        if (plan_reuse(reuse) && plan_ports(reuse)) {
            plan = reuse;
            return true;
        }
    }
    return plan_with(plan, only, no_uniform) || plan_with(plan, no_uniform, only);
}

bool Packer::plan_uop(Plan& plan) {
    // An operand that moved to the accumulator which this micro-op writes might still be needed there afterwards.
    for (const ValueId id : {operands().dest, operands().side_result})
        if (id != 0 && values_[id].place >= first_transient)
            plan.taken |= bit_of(values_[id].place);
    if (!accepts_uses(at(plan.time), current_uses_) || !plan_units(plan))
        return false;
    if (current_units_ != 0 && !plan_operands(plan))
        return false;
    if (!operands().starts_dest)
        return true;
    plan.dest_place = find_dest_register(plan.time);
    return plan.dest_place != nowhere;
}

void Packer::remember_holder(UniformId uniform, ValueId holder) {
    if (std::exchange(holders_[uniform], holder) == 0)
        held_.push_back(uniform);
}

// An ldunifrf is not needed if its value can take over a register that still holds the uniform from an earlier load.
bool Packer::adopt_loaded_uniform() {
    const ValueId id = operands().dest, holder = holders_[uop().sideband];
    Value& value = values_[id];
    Value& old = values_[holder];
    if (holder == 0 || value.pinned || old.is_open || old.place >= first_transient || occupants_[old.place] != holder ||
        next_start_[old.place] < value.last_uop || dies_now(id))
        return false;
    next_start_[value.place] = value.next_in_register;
    open_value(id, old.place, old.first_write);
    value.last_read = old.last_read;
    // Earlier instructions know the entry by the other value, so neither may move.
    value.pinned = old.pinned = true;
    holders_[uop().sideband] = value.is_rewritten ? 0 : id;
    holding_rf_ |= uint64_t{!value.is_rewritten} << old.place;
    return true;
}

// Records a new load, or lengthens the life of an earlier one and moves it if the plan says so.
void Packer::commit_uniform(const Plan& plan) {
    Value& value = values_[plan.holder];
    Bundle& loader = bundle(value.first_write);
    if (plan.is_new_load) {
        loader.uses |= qpu::use::Uniform;
        loader.uniform = plan.loaded;
        if (loader.location == 0)
            loader.location = uop().location;
        remember_holder(plan.loaded, plan.holder);
    } else if (value.place >= first_transient && value.place != plan.holder_place) {
        mark(value.place, value.first_write, value.end(), false);
    }
    const bool moves = value.place != plan.holder_place;
    const Time unmarked = moves ? value.first_write : value.end();
    value.last_read = std::max(value.last_read, plan.time);
    if (plan.holder_place >= first_transient) {
        mark(plan.holder_place, unmarked, value.end(), true);
    } else {
        holding_rf_ |= uint64_t{1} << plan.holder_place;
        if (moves) {
            value.free_before = free_from_[plan.holder_place];
            occupants_[plan.holder_place] = plan.holder;
        }
        free_from_[plan.holder_place] = std::max(free_from_[plan.holder_place], value.end());
    }
    value.place = plan.holder_place;
    if (moves) {
        loader.signals &= ~(qpu::sig::Ldunif | qpu::sig::Ldunifrf);
        loader.signals |= value.place == implicit_place ? qpu::sig::Ldunif : qpu::sig::Ldunifrf;
        if (value.place != implicit_place)
            loader.signal_dest = plan.holder;
    }
    for (unsigned i = 0; i < 2; ++i)
        if (uop().uniforms[i] == plan.loaded)
            operands_[current_].sources[i] = plan.holder;
    if (plan.is_new_load)
        values_.emplace_back();
}

// Frees a bundle's signal, if its small immediate can come from a register instead. That takes no more ports.
bool Packer::load_immediate(Time time) {
    Plan plan{.time = time, .loaded = at(time).immediate};
    if (!plan_reuse(plan) && !plan_load(plan))
        return false;
    const uint32_t being_placed = current_;
    for (const uint32_t user : at(time).uops) {
        if (user == no_uop)
            continue;
        current_ = user;
        commit_uniform(plan);
        plan.is_new_load = false;
    }
    current_ = being_placed;
    Bundle& own = bundle(time);
    own.immediate = no_uniform;
    if (std::count(own.reads.begin(), own.reads.end(), plan.holder) == 0)
        own.reads[own.read_count++] = plan.holder;
    return true;
}

// Carries the plan out: the sources are read, values change places, the results begin, and the bundle takes the
// micro-op.
void Packer::commit(const Plan& plan) {
    const Time time = plan.time;
    if (plan.loaded != no_uniform)
        commit_uniform(plan);
    const Operands& own = operands();
    for (const ValueId id : {own.sources[0], own.sources[1], own.side_source}) {
        if (id == 0)
            continue;
        values_[id].last_read = std::max(values_[id].last_read, time);
        Bundle& reader = bundle(time);
        if (id != own.side_source && std::count(reader.reads.begin(), reader.reads.end(), id) == 0)
            reader.reads[reader.read_count++] = id;
        if (dies_now(id) && id != own.dest)
            close_value(id);
    }
    for (unsigned i = 0; i < plan.promotion_count; ++i)
        promote(plan.promotions[i].first, plan.promotions[i].second);
    if (own.starts_dest) {
        if (const Place home = values_[own.dest].place; home < first_transient)
            next_start_[home] = values_[own.dest].next_in_register;
        open_value(own.dest, plan.dest_place, time);
    } else if (own.dest != 0) {
        values_[own.dest].last_write = time;
        values_[own.dest].delay = 1;
    }
    if (own.side_result != 0)
        open_value(own.side_result, values_[own.side_result].place, time + (current_uses_ & qpu::use::Varying ? 1 : 0));
    for (const ValueId id : {own.dest, own.side_result})
        if (id != 0 && dies_now(id))
            close_value(id);

    Bundle& target = bundle(time);
    target.uops = plan.uops;
    target.uses |= current_uses_;
    target.signals |= uop().signal;
    if (uop().signal & qpu::addressed_signals)
        target.signal_dest = own.dest;
    if (uop().sideband != no_uniform)
        target.uniform = uop().sideband;
    if (uop().signal == qpu::sig::Ldunifrf && !values_[own.dest].is_rewritten) {
        remember_holder(uop().sideband, own.dest);
        holding_rf_ |= uint64_t{1} << plan.dest_place;
    }
    if (plan.immediate != no_uniform)
        target.immediate = plan.immediate;
    if (target.location == 0 || current_units_ != 0)
        target.location = uop().location;
    note_time(time);
}

void Packer::place_uop() {
    if (uop().signal == qpu::sig::Ldunifrf && adopt_loaded_uniform())
        return;
    current_uses_ = uop().uses();
    current_units_ = units_for(uop());
    const Time limit = size() + 2 * load_look_back;
    for (Time time = std::max(earliest_time(), size() - uop_look_back);; ++time) {
        TEPUI_CHECK(time < limit);
        const Bundle& candidate = bundle(time);
        if (current_units_ != 0 && candidate.uops[0] != no_uop && candidate.uops[1] != no_uop)
            continue;
        if (Plan plan{time}; plan_uop(plan))
            return commit(plan);
    }
}

PackedBlock Packer::pack(const MicroBlock& block, bool ends_program) {
    start_block(block);
    values_.emplace_back();
    for (current_ = 0; current_ < uops_.size(); ++current_) {
        while (next_switch_ < uops_.size() && (next_switch_ < current_ || !uops_[next_switch_].is_switch()))
            ++next_switch_;
        if (uop().is_switch())
            place_switch();
        else
            place_uop();
        for (const UniformId id : uop().uniforms)
            --uses_to_come_[id];
    }
    if (ends_program)
        place_end();
    return finish_block();
}

std::vector<PackedBlock> pack(const MachineContext& machine, const MicroProgram& program) {
    Packer packer(machine);
    std::vector<PackedBlock> blocks;
    for (const MicroBlock& block : program.blocks)
        blocks.push_back(packer.pack(block, &block == &program.blocks.back()));
    return blocks;
}

} // namespace tepui::v3d
