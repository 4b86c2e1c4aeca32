// The ALU operations that involve the thread's state or its stage's hardware, and writes to the magic registers.
#include <bit>

#include "broadcom/simulator/arithmetic.h"
#include "broadcom/simulator/thread.h"

namespace tepui::qpu {
namespace {

// The operations that combine some of the lanes.
void vote(Op op, const Value& value, LaneMask lanes, Value& result) {
    const Lanes& words = value.lanes;
    const uint32_t first = words[std::countr_zero(lanes) % lane_count];
    const auto differs = [&](unsigned lane) {
        return op == Op::Allfeq ? as_float(words[lane]) != as_float(first) : words[lane] != first;
    };
    if (op == Op::Ballot)
        result.fill(lanes & lanes_where([&](unsigned lane) { return words[lane] != 0; }));
    else
        result.fill(op == Op::Bcastf ? first : (lanes & lanes_where(differs)) == 0);
    if (value.undefined & (op == Op::Bcastf ? lanes & -lanes : lanes))
        result.spoil(all_lanes, value.origin);
}

} // namespace

// The live lanes that a condition selects. Side effects follow from it, so it must be defined in all live lanes.
LaneMask Thread::selected_live_lanes(const Step& step) const {
    const Flag lanes = condition(step);
    if (lanes.undefined & live_)
        Value::fail_undefined(lanes.undefined & live_, lanes.origin,
                              "the condition of a write to a peripheral, or of a vote");
    return lanes.set & live_;
}

// `detail` is the operation. The destination is never one of the sources.
void Thread::compute(const Step& step) {
    const auto op = Op(step.detail);
    const Value &a = slots[step.a], &b = slots[step.b];
    Value& result = slots[step.dest];
    result.undefined = 0;
    switch (op) {
    case Op::Tidx: return result.fill(start_.thread_index);
    case Op::Eidx: return set_lanes(result.lanes, [](unsigned lane) { return lane; });
    case Op::Flafirst:
    case Op::Flnafirst: {
        const Flag lanes = op == Op::Flafirst ? flags[flag::A] : !flags[flag::A];
        set_lanes(result.lanes, [&](unsigned lane) { return int(lane) == std::countr_zero(lanes.set); });
        return result.spoil(lanes.undefined ? all_lanes : 0, lanes.origin);
    }
    case Op::Ballot:
    case Op::Bcastf:
    case Op::Alleq:
    case Op::Allfeq: {
        // In a fragment thread the helper pixels of a live quad take part too.
        const Flag lanes = condition(step);
        const LaneMask helpers = start_.pixels ? whole_quads(live_) & lanes.set & ~lanes.undefined : 0;
        return vote(op, a, selected_live_lanes(step) | helpers, result);
    }
    case Op::Shuffle:
        result = permuted(a, [&](unsigned lane) { return b.lanes[lane] % lane_count; });
        forgive_undefined(result);
        return result.spoil(b.undefined, b.origin);
    default: return compute_stage_op(step);
    }
}

// The operations on the TMU, the pixels and the VPM. A case that breaks out of the switch has no meaningful result.
void Thread::compute_stage_op(const Step& step) {
    const auto op = Op(step.detail);
    const Value &a = slots[step.a], &b = slots[step.b];
    Value& result = slots[step.dest];
    if (start_.pixels && (op == Op::Msf || op == Op::Setmsf))
        start_.pixels->check_flags_readable();
    switch (op) {
    case Op::Msf: return copy_lanes(result.lanes, multisample_flags_);
    case Op::Iid: return copy_lanes(result.lanes, start_.invocation_ids);
    case Op::Xcd: return copy_lanes(result.lanes, pixels().x);
    case Op::Ycd: return copy_lanes(result.lanes, pixels().y);
    case Op::Fxcd: return copy_lanes(result.lanes, pixels().float_coordinate(0));
    case Op::Fycd: return copy_lanes(result.lanes, pixels().float_coordinate(1));
    case Op::Revf: return copy_lanes(result.lanes, pixels().back_facing);
    case Op::Sampid: return copy_lanes(result.lanes, pixels().sample_id);
    case Op::LdvpmvIn:
        vpm().load(a, true, live_, result);
        if (a.lanes[0] < stored_vpm_rows_.size() && stored_vpm_rows_[a.lanes[0]])
            result.spoil(all_lanes, {Origin::OverwrittenInput});
        return;
    case Op::LdvpmvOut: return vpm().load(a, true, live_, result);
    case Op::LdvpmdIn:
    case Op::LdvpmdOut: return vpm().load(a, false, live_, result);
    case Op::LdvpmgIn: return vpm().gather(a, b, result);
    case Op::Stvpmv: {
        const LaneMask lanes = selected_live_lanes(step);
        if (a.lanes[0] < stored_vpm_rows_.size() && lanes == live_)
            stored_vpm_rows_[a.lanes[0]] = true;
        return vpm().store(a, true, b, lanes);
    }
    case Op::Stvpmd: return vpm().store(a, false, b, selected_live_lanes(step));
    case Op::Vpmsetup: vpm().set_up_stream(a.scalar(live_, "the word of vpmsetup")); break;
    case Op::Vpmwt: vpm().wait(); break;
    case Op::Tmuwt: stall_until(tmu_.wait_for_writes(), step); break;
    case Op::Setmsf: set_multisample_flags(a, selected_live_lanes(step)); break;
    default: fail(ErrorKind::Fault, "the simulator does not model {}", info(op).name);
    }
    result.fill(0);
    result.spoil(all_lanes, {Origin::UnspecifiedResult});
}

void Thread::set_multisample_flags(const Value& new_flags, LaneMask lanes) {
    new_flags.require(lanes, "the value of setmsf");
    set_lanes(multisample_flags_, [&](unsigned lane) {
        return select_bits((lane_bits[lane] & lanes) != 0, new_flags.lanes[lane] & all_sample_flags,
                           multisample_flags_[lane]);
    });
    live_ = lanes_where([this](unsigned lane) { return multisample_flags_[lane] != 0; });
}

// In both of these, `detail` is the register and `a` the value.
template <bool is_scratch>
void Thread::write_tmu(const Step& step) {
    const auto name = Magic(step.detail);
    selected_live_lanes(step);
    if (name == Magic::Tmuau || ((name == Magic::Tmu || name == Magic::Tmul) && tmu_.wants_implicit_config()))
        tmu_.configure(next_uniform());
    const Flag lanes = condition(step);
    const LaneMask written = lanes.set & ~lanes.undefined;
    const auto write = [&](const Value& value) {
        tmu_.write(name, value, {written, live_, is_scratch, traps_undefined()}, issued_before(step), clock_at(step));
    };
    const Value& value = slots[step.a];
    if (written == all_lanes)
        return write(value);
    // The TMU's register gets no value in the lanes that the condition leaves out.
    Value masked = value;
    masked.spoil(~written & ~value.undefined, value.undefined ? value.origin : Origin{Origin::MaskedLane});
    forgive_undefined(masked, ~written);
    write(masked);
}

void Thread::write_magic(const Step& step) {
    const auto name = Magic(step.detail);
    const Value& value = slots[step.a];
    selected_live_lanes(step);
    if (condition(step).set != all_lanes)
        fail(ErrorKind::Fault, "the simulator does not model a conditional write to this register");
    // The step before this one has computed the function.
    if (magic_infos[step.detail].uses & use::SfuRegister) {
        late_sfu_wait_ = sfu_register_delay_slots;
        return;
    }
    switch (name) {
    case Magic::Tmuc: return tmu_.configure(value.scalar(live_, "a TMU configuration word"));
    case Magic::Tlbu: pixels().configure(next_uniform()); [[fallthrough]];
    case Magic::Tlb: return pixels().write(value, multisample_flags_, live_);
    case Magic::Vpm: return vpm().write_stream(value, live_);
    case Magic::Unifa: unifa_address_ = value.scalar(0, "the address written to unifa"); return;
    case Magic::Syncb: at_barrier_ = true; return;
    case Magic::Quad:
    case Magic::Rep:
    case Magic::R5rep: {
        const unsigned kept = name == Magic::Quad ? ~3U : 0;
        Value& replicated = slots[slot_of(device_.implicit_dest)];
        replicated = permuted(value, [kept](unsigned lane) { return lane & kept; });
        return forgive_undefined(replicated);
    }
    default: fail(ErrorKind::Fault, "the simulator does not model {}", magic_infos[unsigned(name)].name);
    }
}

HandlerVersions Thread::alu_handler_of(Action action) {
    switch (action) {
    case Action::Compute: return versions_of<call<&Thread::compute>>;
    case Action::WriteTmu: return versions_of<call<&Thread::write_tmu<false>>>;
    case Action::WriteScratchAddress: return versions_of<call<&Thread::write_tmu<true>>>;
    default: return versions_of<call<&Thread::write_magic>>;
    }
}

} // namespace tepui::qpu
