// The thread's sequencing: signals, branches, switches and the clock. What else it does is in thread_alu.cpp.
//
// The cycle estimate is one for each instruction, plus stalls. While a thread is switched away, each of the QPU's
// other threads is taken to run for as long as this one just did, which hides that much of the TMU's latency.
#include "broadcom/simulator/thread.h"

#include <utility>

namespace tepui::qpu {
namespace {

// A request costs the host as much as some tens of instructions, so an endless loop of them is stopped sooner.
constexpr uint64_t steps_per_tmu_request = 25, min_tmu_request_limit = runtime::default_step_limit / 2;

} // namespace

Thread::Thread(const Program& program, const Machine& machine)
    : program_(program), device_(program.device()), machine_(machine),
      tmu_(machine.memory, machine.states, program.threading().threads) {}

void Thread::start(const ThreadStart& start) {
    start_ = start;
    trapped = traps_undefined() ? all_lanes : 0;
    const auto forget = [this](Reg reg) {
        Value& value = slots[slot_of(reg)];
        value.fill(0);
        value.spoil(trapped, {Origin::NeverWritten, reg});
    };
    for_each_bit(program_.registers_read_first().rf, [&](unsigned index) { forget(rf(index)); });
    for_each_bit(program_.registers_read_first().acc, [&](unsigned index) { forget(acc(index)); });
    flags[flag::A] = flags[flag::B] = {};
    if (std::exchange(rtop_is_set, false))
        slots[slot::Rtop].fill(0);
    live_ = start.live;
    multisample_flags_ = start.pixels ? start.pixels->sample_flags : whole_pixel_flags(live_);
    branch_is_taken_ = rf0_in_danger_ = at_barrier_ = false;
    late_varying_wait_ = late_sfu_wait_ = 0;
    stored_vpm_rows_.reset();
    tmu_.reset();
    next_step_ = program_.steps().data();
    unifa_address_ = std::nullopt;
    uniform_address_ = start.uniforms_address;
    uniform_window_size_ = 0;
    issued_minus_index_ = stalled_ = time_away_ = segment_start_ = 0;
}

ThreadStatus Thread::run_to_switch() {
    const Step* step = next_step_;
    try {
        while (const Step* next = step->run(*this, step))
            step = next;
    } catch (const Error& error) {
        throw Error(ErrorKind::Fault, program_.describe_at(step->instruction, error.what()));
    }
    next_step_ = step + 1;
    return status_;
}

void Thread::run_to_end() {
    while (run_to_switch() != ThreadStatus::Ended) {
    }
}

void Thread::check_shared_steps(unsigned threads) const {
    try {
        check_steps(segment_start_, threads);
    } catch (const Error& error) {
        fail_at_switch(error.what());
    }
}

void Thread::fail_at_switch(const std::string& message) const {
    throw Error(ErrorKind::Fault, program_.describe_at(next_step_[-1].instruction - switch_delay_slots, message));
}

void Thread::find_uniform_window() {
    const runtime::Region* region = machine_.memory.find(uniform_address_, 4);
    if (!region)
        fail(ErrorKind::Fault, "the uniform stream has no word {}",
             int32_t(uniform_address_ - start_.uniforms_address) / 4);
    uniform_window_ = region->bytes().data();
    uniform_window_start_ = uint32_t(region->address());
    uniform_window_size_ = uint32_t(std::min<uint64_t>(region->size() - 3, UINT32_MAX - uniform_window_start_));
}

void Thread::load_uniform(const Step& step) {
    slots[step.dest].fill(next_uniform());
}

void Thread::load_through_unifa(const Step& step) {
    if (!unifa_address_)
        fail(ErrorKind::Fault, "ldunifa comes before any write to unifa");
    if (*unifa_address_ % 4 != 0)
        fail(ErrorKind::Fault, "unifa's address 0x{:x} is not a multiple of 4", *unifa_address_);
    if (tmu_.has_lately_written(*unifa_address_))
        fail(ErrorKind::Fault, "ldunifa would miss what the TMU has written to 0x{:x}", *unifa_address_);
    slots[step.dest].fill(machine_.memory.load(*unifa_address_));
    *unifa_address_ += 4;
}

void Thread::load_varying(const Step& step) {
    pixels().next_varying(slots[step.dest], slots[slot::LateVarying]);
    late_varying_wait_ = 1;
}

// `detail` says whether a switch must have come since the request.
void Thread::load_from_tmu(const Step& step) {
    Value& value = slots[step.dest];
    stall_until(tmu_.read(value, issued_before(step), step.detail != 0), step);
    // Lanes that took no part in the request get garbage, which a valid shader may compute with and spill.
    if (value.undefined && value.origin.cause == Origin::MaskedLane)
        forgive_undefined(value);
}

// `detail` is the number of the signal's bit.
void Thread::other_signal(const Step& step) {
    switch (1 << step.detail) {
    case sig::Wrtmuc: return tmu_.configure(next_uniform());
    case sig::Ldvpm: return vpm().read_stream(slots[step.dest]);
    case sig::Ldtlbu: pixels().configure(next_uniform()); [[fallthrough]];
    case sig::Ldtlb: return pixels().read(slots[step.dest]);
    default: fail(ErrorKind::Fault, "the simulator does not model {}", signal_infos[step.detail].name);
    }
}

// ldvary's constant term and the result of a special-function register arrive some instructions after their cause.
void Thread::land_late_writes(const Step&) {
    if (late_varying_wait_ != 0 && --late_varying_wait_ == 0)
        slots[slot_of(device_.implicit_dest)].take(slots[slot::LateVarying]);
    if (late_sfu_wait_ != 0 && --late_sfu_wait_ == 0)
        slots[slot_of(acc(4))].take(slots[slot::LateSfu]);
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
    const Flag witness = wants_a ? flags[flag::A] : !flags[flag::A];
    // Lanes with no invocation hold garbage on the hardware too; they may steer the branch, but are not a fault.
    if ((witness.set & ~witness.undefined & lanes) == 0 && (witness.undefined & lanes & live_) != 0)
        Value::fail_undefined(witness.undefined & lanes & live_, witness.origin, "the branch's condition");
    return ((witness.set & lanes) != 0) != (cond == BranchCond::AllA || cond == BranchCond::AllNotA);
}

// A branch takes effect after its delay slots, but moves the uniform stream at once: no delay slot may take a uniform.
void Thread::test_branch(const Step& step) {
    const Branch& branch = *program_.instructions()[step.instruction].branch;
    if (branch.target != BranchTarget::Relative || (branch.moves_uniforms && !branch.takes_uniform()))
        fail(ErrorKind::Fault, "the simulator models only relative branches");
    const uint32_t word = branch.moves_uniforms ? next_uniform() : 0;
    branch_is_taken_ = is_taken(branch);
    if (branch_is_taken_ && branch.moves_uniforms)
        uniform_address_ = branch.uniform_target == BranchTarget::Relative ? uniform_address_ + word : word;
}

// The step follows the last delay slot, but has the index of the branch.
const Step* Thread::jump(const Step& step) {
    if (!std::exchange(branch_is_taken_, false))
        return &step + 1;
    check_steps(issued_before(step) + 1 + branch_delay_slots, 1);
    issued_minus_index_ -=
        int64_t{program_.instructions()[step.instruction].branch->offset / int32_t{instruction_bytes}};
    return &program_.steps()[step.target];
}

void Thread::check_steps(uint64_t issued, unsigned threads) const {
    machine_.counters.check_steps(issued * threads);
    const uint64_t limit = std::max(machine_.counters.step_limit / steps_per_tmu_request, min_tmu_request_limit);
    if (tmu_.requests() * threads > limit)
        fail(ErrorKind::Fault, "the shader has not ended after {} requests to the TMU", limit);
}

// The next thread overwrites the accumulators and rtop, so they become undefined. The step is in the second delay slot,
// and `detail` says whether a signal writes the register file there.
const Step* Thread::switch_away(const Step& step) {
    tmu_.check_switch();
    tmu_.note_switch();
    if (start_.pixels)
        start_.pixels->note_switch(program_.instructions()[step.instruction - 1].has(sig::Thrsw));
    if (at_barrier_)
        tmu_.check_idle("at a barrier");
    else if (device_.switch_needs_lookup && !tmu_.is_busy())
        fail(ErrorKind::Fault, "{} cannot switch threads with no lookup outstanding", device_.name);

    for (unsigned i = 0; device_.has_accumulators && i < accumulator_count; ++i)
        slots[slot::FirstAccumulator + i].spoil(all_lanes, {Origin::LostAtSwitch, acc(i)});
    if (rtop_is_set)
        slots[slot::Rtop].spoil(all_lanes, {Origin::LostAtSwitch});
    if (!device_.flags_survive_switch)
        flags[flag::A] = flags[flag::B] = {0, all_lanes, {Origin::LostAtSwitch}};
    if (std::exchange(rf0_in_danger_, false) && step.detail != 0)
        slots[0].spoil(all_lanes, {Origin::LostAtSwitch, rf(0)});

    const uint64_t issued = issued_before(step) + 1;
    time_away_ += (issued - segment_start_) * (program_.threading().threads - 1);
    segment_start_ = issued;
    status_ = std::exchange(at_barrier_, false) ? ThreadStatus::AtBarrier : ThreadStatus::Switched;
    return nullptr;
}

const Step* Thread::end(const Step& step) {
    tmu_.check_switch();
    tmu_.check_idle("when the thread ends");
    if (at_barrier_)
        fail(ErrorKind::Fault, "the thread ends with no switch at which to wait for its barrier");
    if (start_.vpm)
        start_.vpm->check_finished(device_.needs_vpm_wait);
    if (start_.pixels)
        start_.pixels->check_finished();
    segment_start_ = issued_before(step) + 1;
    machine_.counters.executed_instructions += segment_start_;
    machine_.counters.estimated_cycles += segment_start_ + stalled_;
    machine_.counters.charge({program_.code_hash(), 1, segment_start_ + stalled_});
    status_ = ThreadStatus::Ended;
    return nullptr;
}

HandlerVersions Thread::handler_of(Action action) {
    switch (action) {
    case Action::LoadUniform: return versions_of<call<&Thread::load_uniform>>;
    case Action::LoadThroughUnifa: return versions_of<call<&Thread::load_through_unifa>>;
    case Action::LoadVarying: return versions_of<call<&Thread::load_varying>>;
    case Action::LoadFromTmu: return versions_of<call<&Thread::load_from_tmu>>;
    case Action::OtherSignal: return versions_of<call<&Thread::other_signal>>;
    case Action::LandLateWrites: return versions_of<call<&Thread::land_late_writes>>;
    case Action::Stall: return versions_of<call<&Thread::stall>>;
    case Action::NoteRf0Write: return versions_of<call<&Thread::note_rf0_write>>;
    case Action::TestBranch: return versions_of<call<&Thread::test_branch>>;
    case Action::Jump: return versions_of<call<&Thread::jump>>;
    case Action::Switch: return versions_of<call<&Thread::switch_away>>;
    case Action::End: return versions_of<call<&Thread::end>>;
    default: return alu_handler_of(action);
    }
}

} // namespace tepui::qpu
