// The thread's sequencing: issue, signals, branches, switches and the clock. The ALUs are in thread_alu.cpp.
//
// The cycle estimate is one for each instruction, plus stalls. While a thread is switched away, each of the QPU's
// other threads is taken to run for as long as this one just did, which hides that much of the TMU's latency.
#include "broadcom/simulator/thread.h"

#include <cstring>
#include <utility>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

constexpr Flag every_lane{all_lanes, 0};

} // namespace

Thread::Thread(const Program& program, const Machine& machine)
    : program_(program), device_(program.device()), machine_(machine),
      tmu_(machine.memory, machine.states, program.threading().threads) {
    for (unsigned code = 0; code < small_immediate_count; ++code)
        slots_[first_immediate_slot + code].fill(small_immediate_value(code));
}

void Thread::start(const ThreadStart& start) {
    start_ = start;
    for (unsigned i = 0; i < first_immediate_slot; ++i) {
        slots_[i].spoil(all_lanes, {Origin::NeverWritten, i < rf_count ? rf(i) : acc(i - rf_count)});
        forgive_undefined(slots_[i]);
    }
    flag_a_ = flag_b_ = {};
    live_ = start.live;
    multisample_flags_ = start.pixels ? start.pixels->sample_flags : whole_pixel_flags(live_);
    rtop_.fill(0);
    rtop_is_set_ = rf0_in_danger_ = at_barrier_ = false;
    late_varying_.wait = late_sfu_.wait = 0;
    tmu_.reset();
    pc_ = 0;
    branch_target_ = unifa_address_ = std::nullopt;
    uniform_address_ = start.uniforms_address;
    uniform_region_ = nullptr;
    issued_ = stalled_ = time_away_ = segment_start_ = 0;
}

void Thread::set_payload(unsigned rf_index, const Lanes& lanes) {
    slots_[rf_index].lanes = lanes;
    slots_[rf_index].undefined = 0;
}

ThreadStatus Thread::run_to_switch() {
    try {
        return run_steps();
    } catch (const Error& error) {
        throw Error(ErrorKind::Fault, program_.describe_at(pc_, error.what()));
    }
}

void Thread::run_to_end() {
    while (run_to_switch() != ThreadStatus::Ended) {
    }
}

// The validator has seen to it that no path leaves the program.
ThreadStatus Thread::run_steps() {
    for (const std::span<const Step> steps = program_.steps();;) {
        const Step& step = steps[pc_];
        execute(step);
        ++issued_;
        if (step.sequel == Sequel::None || (step.sequel == Sequel::Branch && !branch_target_)) {
            ++pc_;
        } else if (step.sequel == Sequel::Branch) {
            machine_.counters.check_steps(issued_);
            pc_ = *std::exchange(branch_target_, std::nullopt);
        } else {
            const ThreadStatus status = step.sequel == Sequel::End ? end() : switch_away(step);
            ++pc_;
            return status;
        }
    }
}

// Both ALUs read before anything is written. Signals come before the ALUs' writes, as wrtmuc must precede the write
// that starts its lookup, and ldtmu makes room for one.
void Thread::execute(const Step& step) {
    const Instruction& instruction = step.instruction;
    const bool adds = instruction.add.op != Op::Nop, multiplies = instruction.mul.op != Op::Nop;
    if (adds)
        compute(instruction.add, step.alus[0], results_[0]);
    if (multiplies)
        compute(instruction.mul, step.alus[1], results_[1]);
    if (late_varying_.wait | late_sfu_.wait)
        land_late_writes();
    if (instruction.signals & ~sig::Thrsw)
        run_signals(instruction);
    if (adds)
        commit(instruction.add, step.alus[0], results_[0]);
    if (multiplies)
        commit(instruction.mul, step.alus[1], results_[1]);
    if (instruction.branch)
        branch(*instruction.branch);
    stalled_ += step.stalls;
    if (step.writes_rf0)
        rf0_in_danger_ = step.endangers_rf0;
}

// ldvary's constant term and the result of a special-function register arrive some instructions after their cause.
void Thread::land_late_writes() {
    for (LateWrite* late : {&late_varying_, &late_sfu_})
        if (late->wait != 0 && --late->wait == 0)
            slots_[late->slot] = late->value;
}

void Thread::run_signals(const Instruction& instruction) {
    for_each_bit(instruction.signals & ~sig::Thrsw, [&](unsigned bit) {
        const auto signal = uint16_t(1 << bit);
        Value value;
        switch (signal) {
        case sig::Ldunif:
        case sig::Ldunifrf: value.fill(next_uniform()); break;
        case sig::Ldunifa:
        case sig::Ldunifarf:
            if (!unifa_address_)
                fail(ErrorKind::Fault, "ldunifa comes before any write to unifa");
            if (*unifa_address_ % 4 != 0)
                fail(ErrorKind::Fault, "unifa's address 0x{:x} is not a multiple of 4", *unifa_address_);
            if (tmu_.has_lately_written(*unifa_address_))
                fail(ErrorKind::Fault, "ldunifa would miss what the TMU has written to 0x{:x}", *unifa_address_);
            value.fill(machine_.memory.load(*unifa_address_));
            *unifa_address_ += 4;
            break;
        case sig::Ldtmu: stall_until(tmu_.read(value, issued_)); break;
        case sig::Ldvpm: vpm().read_stream(value); break;
        case sig::Ldtlbu: pixels().configure(next_uniform()); [[fallthrough]];
        case sig::Ldtlb: pixels().read(value); break;
        case sig::Ldvary: {
            pixels().next_varying(value, late_varying_.value);
            late_varying_.slot = slot_of(device_.implicit_dest);
            late_varying_.wait = 1;
            break;
        }
        case sig::Wrtmuc: return tmu_.configure(next_uniform());
        default: fail(ErrorKind::Fault, "the simulator does not model {}", signal_infos[bit].name);
        }
        if (signal & (sig::Ldunif | sig::Ldunifa))
            slots_[slot_of(device_.implicit_dest)] = value;
        else
            write_register(signal_result(device_, instruction, signal), value, every_lane);
    });
}

// The region is cached, because nearly every other instruction takes a uniform.
uint32_t Thread::next_uniform() {
    if (!uniform_region_ || !uniform_region_->contains(uniform_address_, 4)) {
        uniform_region_ = machine_.memory.find(uniform_address_, 4);
        if (!uniform_region_)
            fail(ErrorKind::Fault, "the uniform stream has no word {}",
                 int32_t(uniform_address_ - start_.uniforms_address) / 4);
    }
    uint32_t word = 0;
    std::memcpy(&word, &uniform_region_->bytes()[uniform_address_ - uniform_region_->address()], 4);
    uniform_address_ += 4;
    return word;
}

void Thread::stall_until(uint64_t time) {
    const uint64_t now = issued_ + stalled_ + time_away_;
    stalled_ += time > now ? time - now : 0;
}

bool Thread::is_taken(const Branch& branch) const {
    const BranchCond cond = branch.cond;
    if (cond == BranchCond::Always)
        return true;
    LaneMask lanes = 1;
    if (branch.tests_many_lanes() && branch.lanes == BranchLanes::All) {
        lanes = all_lanes;
    } else if (branch.tests_many_lanes()) {
        if (start_.pixels)
            start_.pixels->check_flags_readable();
        lanes = branch.lanes == BranchLanes::LiveQuads ? whole_quads(live_) : live_;
    }
    // Every condition asks whether some lane has A set (or clear), or whether none has. Such a lane is a *witness*. One
    // defined witness settles the branch, whatever the undefined lanes hold.
    const bool wants_a = cond == BranchCond::A0 || cond == BranchCond::AnyA || cond == BranchCond::AllNotA;
    const Flag witness = wants_a ? flag_a_ : !flag_a_;
    // Lanes with no invocation hold garbage on the hardware too; they may steer the branch, but are not a fault.
    if ((witness.set & ~witness.undefined & lanes) == 0 && (witness.undefined & lanes & live_) != 0)
        Value::fail_undefined(witness.undefined & lanes & live_, witness.origin, "the branch's condition");
    return ((witness.set & lanes) != 0) != (cond == BranchCond::AllA || cond == BranchCond::AllNotA);
}

// A branch takes effect after its delay slots, but moves the uniform stream at once: no delay slot may take a uniform.
void Thread::branch(const Branch& branch) {
    if (branch.target != BranchTarget::Relative || (branch.moves_uniforms && !branch.takes_uniform()))
        fail(ErrorKind::Fault, "the simulator models only relative branches");
    const uint32_t word = branch.moves_uniforms ? next_uniform() : 0;
    if (!is_taken(branch))
        return;
    branch_target_ = uint32_t(branch_target_index(branch, pc_));
    if (branch.moves_uniforms)
        uniform_address_ = branch.uniform_target == BranchTarget::Relative ? uniform_address_ + word : word;
}

// The next thread overwrites the accumulators and rtop, so they become undefined. `last` is the second delay slot.
ThreadStatus Thread::switch_away(const Step& last) {
    tmu_.check_switch();
    tmu_.note_switch();
    if (start_.pixels)
        start_.pixels->note_switch(program_.steps()[pc_ - 1].instruction.has(sig::Thrsw));
    if (at_barrier_)
        tmu_.check_idle("at a barrier");
    else if (device_.switch_needs_lookup && !tmu_.is_busy())
        fail(ErrorKind::Fault, "{} cannot switch threads with no lookup outstanding", device_.name);

    for (unsigned i = 0; i < accumulator_count; ++i)
        slots_[first_accumulator_slot + i].spoil(all_lanes, {Origin::LostAtSwitch, acc(i)});
    if (rtop_is_set_)
        rtop_.spoil(all_lanes, {Origin::LostAtSwitch});
    if (!device_.flags_survive_switch)
        flag_a_ = flag_b_ = {0, all_lanes, {Origin::LostAtSwitch}};
    if (std::exchange(rf0_in_danger_, false) && last.signal_writes_rf)
        slots_[0].spoil(all_lanes, {Origin::LostAtSwitch, rf(0)});

    time_away_ += (issued_ - segment_start_) * (program_.threading().threads - 1);
    segment_start_ = issued_;
    return std::exchange(at_barrier_, false) ? ThreadStatus::AtBarrier : ThreadStatus::Switched;
}

ThreadStatus Thread::end() {
    tmu_.check_switch();
    tmu_.check_idle("when the thread ends");
    if (at_barrier_)
        fail(ErrorKind::Fault, "the thread ends with no switch at which to wait for its barrier");
    if (start_.vpm)
        start_.vpm->check_finished(device_.needs_vpm_wait);
    if (start_.pixels)
        start_.pixels->check_finished();
    machine_.counters.executed_instructions += issued_;
    machine_.counters.estimated_cycles += issued_ + stalled_;
    return ThreadStatus::Ended;
}

Vpm& Thread::vpm() const {
    if (!start_.vpm)
        fail(ErrorKind::Fault, "only vertex and geometry threads have VPM rows");
    return *start_.vpm;
}

Pixels& Thread::pixels() const {
    if (!start_.pixels)
        fail(ErrorKind::Fault, "only fragment threads have pixels, varyings and a tile buffer");
    return *start_.pixels;
}

} // namespace tepui::qpu
