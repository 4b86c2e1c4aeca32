// The thread's two ALUs: reading operands, the operations that involve the thread's state, flags, and where results go.
// An instruction is run in two phases, compute() and commit(), because both ALUs read before either writes.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "broadcom/simulator/thread.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

template <typename Function>
void set_lanes(Value& result, Function function) {
    for (unsigned lane = 0; lane < lane_count; ++lane)
        result.lanes[lane] = function(lane);
}

void inherit_undefined(Op op, const Value& a, const Value& b, Value& result) {
    result.undefined = 0;
    if (a.undefined | b.undefined)
        result.spoil(undefined_lanes(op, a, b), a.undefined ? a.origin : b.origin);
}

// Each lane takes the value of lane from(lane).
template <typename From>
Value permuted(const Value& value, From from) {
    Value result;
    set_lanes(result, [&](unsigned lane) { return value.lanes[from(lane)]; });
    result.undefined = lanes_where([&](unsigned lane) { return value.undefined >> from(lane) & 1; });
    result.origin = value.origin;
    return result;
}

// fdx and fdy: the difference across each quad. `step` is the distance between the two lanes, 1 along x and 2 along y.
void differentiate(const Value& value, unsigned step, Value& result) {
    const Value high = permuted(value, [step](unsigned lane) { return lane | step; });
    const Value low = permuted(value, [step](unsigned lane) { return lane & ~step; });
    find_kernel(Op::Fsub)(result.lanes, high.lanes, low.lanes);
    inherit_undefined(Op::Fsub, high, low, result);
}

// Computes sin(pi * x). The unit is only known to be right for x from -0.5 to 0.5, so elsewhere the result is
// undefined.
void half_turn_sine(const Value& turns, Value& result) {
    set_lanes(result,
              [&](unsigned lane) { return as_bits(float(std::sin(std::numbers::pi * as_float(turns.lanes[lane])))); });
    inherit_undefined(Op::Sin, turns, turns, result);
    result.spoil(lanes_where([&](unsigned lane) { return std::abs(as_float(turns.lanes[lane])) > 0.5F; }) &
                     ~turns.undefined,
                 {Origin::UnspecifiedResult});
}

void special_function(Magic name, const Value& argument, Value& result) {
    if (name == Magic::Sin)
        return half_turn_sine(argument, result);
    if (name == Magic::Rsqrt2)
        fail(ErrorKind::Fault, "the simulator does not model rsqrt2");
    const auto is_it = [name](const OpInfo& row) { return row.sfu_register == name; };
    const auto op = Op(std::find_if(op_infos, op_infos + op_count, is_it) - op_infos);
    find_kernel(op)(result.lanes, argument.lanes, argument.lanes);
    inherit_undefined(op, argument, argument, result);
}

// The operations that combine the live lanes which their condition selects.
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

uint32_t product_24(uint32_t a, uint32_t b) {
    return (a & 0xffffff) * (b & 0xffffff);
}

} // namespace

Flag Thread::condition(Cond cond) const {
    switch (cond) {
    case Cond::Always: break;
    case Cond::IfA: return flag_a_;
    case Cond::IfB: return flag_b_;
    case Cond::IfNotA: return !flag_a_;
    case Cond::IfNotB: return !flag_b_;
    }
    return {all_lanes, 0};
}

// The live lanes that a condition selects. Side effects follow from it, so it must be defined in all live lanes.
LaneMask Thread::selected_live_lanes(const Flag& lanes) const {
    if (lanes.undefined & live_)
        Value::fail_undefined(lanes.undefined & live_, lanes.origin,
                              "the condition of a write to a peripheral, or of a vote");
    return lanes.set & live_;
}

void Thread::compute(const Alu& alu, const AluStep& step, AluResult& result) {
    const Value* sources[2] = {&slots_[step.sources[0]], &slots_[step.sources[1]]};
    if (step.is_plain) {
        step.kernel(result.value.lanes, sources[0]->lanes, sources[1]->lanes);
        return inherit_undefined(alu.op, *sources[0], *sources[1], result.value);
    }
    for (unsigned i = 0; i < 2; ++i) {
        if (alu.sources[i].unpack != Unpack::None) {
            apply_unpack(alu.sources[i].unpack, *sources[i], unpacked_[i]);
            sources[i] = &unpacked_[i];
        }
    }
    const Value &a = *sources[0], &b = *sources[1];
    result.lanes = condition(alu.cond);
    if (step.kernel) {
        step.kernel(result.value.lanes, a.lanes, b.lanes);
        inherit_undefined(alu.op, a, b, result.value);
    } else {
        compute_stateful(alu.op, a, b, result);
    }
    if (alu.flags != FlagWrite::None)
        result.test = test_flag(alu.op, info(alu.flags).test, a, b, result.value);
    if (alu.pack != Pack::None)
        apply_pack(alu.pack, slots_[step.dest], result.value);
}

// A case that breaks out of the switch is one that has no meaningful result.
void Thread::compute_stateful(Op op, const Value& a, const Value& b, AluResult& result) {
    Value& value = result.value;
    value.undefined = 0;
    switch (op) {
    case Op::Sin: return half_turn_sine(a, value);
    case Op::Fdx:
    case Op::Fdy: differentiate(a, op == Op::Fdx ? 1 : 2, value); return forgive_undefined(value);
    case Op::Tidx: return value.fill(start_.thread_index);
    case Op::Eidx: return set_lanes(value, [](unsigned lane) { return lane; });
    // multop leaves in rtop what the 24-bit product lacks of the full one, and umul24 adds that and clears it.
    case Op::Umul24:
        set_lanes(value, [&](unsigned lane) { return product_24(a.lanes[lane], b.lanes[lane]) + rtop_.lanes[lane]; });
        inherit_undefined(op, a, b, value);
        value.spoil(rtop_.undefined, rtop_.origin);
        rtop_.fill(0);
        rtop_is_set_ = false;
        return;
    case Op::Flafirst:
    case Op::Flnafirst: {
        const Flag flag = op == Op::Flafirst ? flag_a_ : !flag_a_;
        set_lanes(value, [&](unsigned lane) { return int(lane) == std::countr_zero(flag.set); });
        return value.spoil(flag.undefined ? all_lanes : 0, flag.origin);
    }
    case Op::Ballot:
    case Op::Bcastf:
    case Op::Alleq:
    case Op::Allfeq: return vote(op, a, selected_live_lanes(result.lanes), value);
    case Op::Shuffle:
        value = permuted(a, [&](unsigned lane) { return b.lanes[lane] % lane_count; });
        forgive_undefined(value);
        return value.spoil(b.undefined, b.origin);
    case Op::Multop:
        set_lanes(rtop_, [&](unsigned lane) {
            return a.lanes[lane] * b.lanes[lane] - product_24(a.lanes[lane], b.lanes[lane]);
        });
        inherit_undefined(op, a, b, rtop_);
        rtop_is_set_ = true;
        break;
    case Op::Tmuwt: stall_until(tmu_.wait_for_writes()); break;
    case Op::Fcmp:
    case Op::Barrierid: break;
    default: return compute_stage_op(op, a, b, result);
    }
    value.spoil(all_lanes, {Origin::UnspecifiedResult});
}

// The operations on the hardware that only some stages have: pixels and the VPM.
void Thread::compute_stage_op(Op op, const Value& a, const Value& b, AluResult& result) {
    Value& value = result.value;
    if (start_.pixels && (op == Op::Msf || op == Op::Setmsf))
        start_.pixels->check_flags_readable();
    switch (op) {
    case Op::Msf: value.lanes = multisample_flags_; return;
    case Op::Iid: value.lanes = start_.invocation_ids; return;
    case Op::Xcd: value.lanes = pixels().x; return;
    case Op::Ycd: value.lanes = pixels().y; return;
    case Op::Fxcd: value.lanes = pixels().float_coordinate(0); return;
    case Op::Fycd: value.lanes = pixels().float_coordinate(1); return;
    case Op::Revf: value.lanes = pixels().back_facing; return;
    case Op::Sampid: value.lanes = pixels().sample_id; return;
    case Op::LdvpmvIn:
    case Op::LdvpmvOut: return vpm().load(a, true, live_, value);
    case Op::LdvpmdIn:
    case Op::LdvpmdOut: return vpm().load(a, false, live_, value);
    case Op::LdvpmgIn: return vpm().gather(a, b, value);
    case Op::Stvpmv:
    case Op::Stvpmd: vpm().store(a, op == Op::Stvpmv, b, selected_live_lanes(result.lanes)); break;
    case Op::Vpmsetup: vpm().set_up_stream(a.scalar(live_, "the word of vpmsetup")); break;
    case Op::Vpmwt: vpm().wait(); break;
    case Op::Setmsf: set_multisample_flags(a, result.lanes); break;
    default: fail(ErrorKind::Fault, "the simulator does not model {}", info(op).name);
    }
    value.spoil(all_lanes, {Origin::UnspecifiedResult});
}

void Thread::set_multisample_flags(const Value& flags, const Flag& lanes) {
    const LaneMask selected = selected_live_lanes(lanes);
    flags.require(selected, "the value of setmsf");
    for_each_bit(selected, [&](unsigned lane) { multisample_flags_[lane] = flags.lanes[lane] & 15; });
    live_ = lanes_where([this](unsigned lane) { return multisample_flags_[lane] != 0; });
}

void Thread::commit(const Alu& alu, const AluStep& step, AluResult& result) {
    if (step.is_plain) {
        slots_[step.dest] = result.value;
        return;
    }
    if (alu.flags != FlagWrite::None)
        write_flags(alu.flags, result.test);
    if (info(alu.op).has_dest)
        write_register(alu.dest, result.value, result.lanes);
}

void Thread::write_flags(FlagWrite write, const Flag& test) {
    if (const FlagWriteInfo& how = info(write); how.is_update) {
        flag_a_ = (how.negates_a ? !flag_a_ : flag_a_) & (how.negates_test ? !test : test);
    } else {
        flag_b_ = flag_a_;
        flag_a_ = test;
    }
}

void Thread::write_register(Reg dest, const Value& value, const Flag& lanes) {
    // r5 holds one word for each quad, so a plain write to it replicates the first lane of each.
    if (dest.file == File::Magic || dest == acc(5))
        return write_magic(dest == acc(5) ? Magic::Quad : Magic(dest.index), value, lanes);
    Value& slot = slots_[slot_of(dest)];
    if (lanes.set == all_lanes)
        slot = value;
    else
        slot.merge(value, lanes.set);
    slot.spoil(lanes.undefined, lanes.origin);
}

void Thread::write_magic(Magic name, const Value& value, const Flag& lanes) {
    const uint32_t uses = magic_infos[unsigned(name)].uses;
    selected_live_lanes(lanes);
    if ((uses & use::TmuWrite) && name != Magic::Tmuc) {
        if ((uses & use::Uniform) || ((name == Magic::Tmu || name == Magic::Tmul) && tmu_.wants_implicit_config()))
            tmu_.configure(next_uniform());
        // The TMU's register gets no value in the lanes that the condition leaves out.
        const LaneMask written = lanes.set & ~lanes.undefined;
        Value masked = value;
        masked.spoil(~written & ~value.undefined, value.undefined ? value.origin : Origin{Origin::MaskedLane});
        forgive_undefined(masked, ~written);
        return tmu_.write(name, masked, {written, live_}, issued_, issued_ + stalled_ + time_away_);
    }
    if (lanes.set != all_lanes)
        fail(ErrorKind::Fault, "the simulator does not model a conditional write to this register");
    if (uses & use::SfuRegister) {
        special_function(name, value, late_sfu_.value);
        late_sfu_.slot = slot_of(acc(4));
        late_sfu_.wait = sfu_register_delay_slots;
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
        Value& replicated = slots_[slot_of(device_.implicit_dest)];
        replicated = permuted(value, [kept](unsigned lane) { return lane & kept; });
        return forgive_undefined(replicated);
    }
    default: fail(ErrorKind::Fault, "the simulator does not model {}", magic_infos[unsigned(name)].name);
    }
}

} // namespace tepui::qpu
