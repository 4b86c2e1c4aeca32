// One hardware thread of a QPU: 16 lanes that run a program from its start to its end.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "broadcom/simulator/pixels.h"
#include "broadcom/simulator/program.h"
#include "broadcom/simulator/tmu.h"
#include "broadcom/simulator/vpm.h"
#include "runtime/counters.h"
#include "runtime/memory.h"
#include "util/error.h"

namespace tepui::qpu {

// What all threads of a launch share.
struct Machine {
    runtime::Memory& memory;
    const TextureStates& states;
    runtime::Counters& counters;
};

struct ThreadStart {
    uint32_t uniforms_address = 0;
    // The lanes that hold an invocation or a covered pixel. The others run too, with no multisample flags.
    LaneMask live = all_lanes;
    uint32_t thread_index = 0;
    // The stage's own hardware; using what is absent is a fault. The caller has reset and filled it.
    Vpm* vpm = nullptr;
    Pixels* pixels = nullptr;
    // What iid gives: each lane's invocation of a geometry shader.
    Lanes invocation_ids{};
};

enum class ThreadStatus : uint8_t { Switched, AtBarrier, Ended };

// The steps that need more of a thread than its registers.
enum class Action : uint8_t {
    LoadUniform,
    LoadThroughUnifa,
    LoadVarying,
    LoadFromTmu,
    OtherSignal,
    LandLateWrites,
    Stall,
    NoteRf0Write,
    TestBranch,
    Jump,
    Switch,
    End,
    Compute,
    WriteTmu,
    WriteScratchAddress,
    WriteMagic,
};

// A Thread can be started again and again, and no run depends on the one before. Anything that would hang the hardware,
// or give an unpredictable result there, throws ErrorKind::Fault with the instruction.
class Thread : private Registers {
public:
    Thread(const Program& program, const Machine& machine);

    // Makes every register undefined; the caller then sets the payload.
    void start(const ThreadStart& start);
    void set_payload(unsigned rf_index, const Lanes& lanes) {
        copy_lanes(slots[rf_index].lanes, lanes);
        slots[rf_index].undefined = 0;
    }

    ThreadStatus run_to_switch();
    // For a thread that shares a barrier with no other.
    void run_to_end();
    // The instructions issued up to the latest switch.
    uint64_t issued() const { return segment_start_; }
    // Throws a fault if `threads` that have each come as far as this one are past the step limit between them.
    void check_shared_steps(unsigned threads) const;
    // Throws a fault that names the switch at which the thread stands.
    [[noreturn]] void fail_at_switch(const std::string& message) const;
    bool traps_undefined() const { return machine_.counters.trap_undefined; }

    static HandlerVersions handler_of(Action action);

private:
    // Makes a Handler of a member, which need not return the next step if that is simply the one that follows.
    template <auto member>
    static const Step* call(Registers& registers, const Step* step) {
        Thread& thread = static_cast<Thread&>(registers);
        if constexpr (std::is_void_v<decltype((thread.*member)(*step))>) {
            (thread.*member)(*step);
            return step + 1;
        } else {
            return (thread.*member)(*step);
        }
    }
    static HandlerVersions alu_handler_of(Action action);

    // In thread.cpp.
    void load_uniform(const Step& step);
    void load_through_unifa(const Step& step);
    void load_varying(const Step& step);
    void load_from_tmu(const Step& step);
    void other_signal(const Step& step);
    void land_late_writes(const Step& step);
    void stall(const Step&) { ++stalled_; }
    void note_rf0_write(const Step& step) { rf0_in_danger_ = step.detail != 0; }
    void test_branch(const Step& step);
    const Step* jump(const Step& step);
    const Step* switch_away(const Step& step);
    const Step* end(const Step& step);
    bool is_taken(const Branch& branch) const;
    void check_steps(uint64_t issued, unsigned threads) const;

    // In thread_alu.cpp.
    void compute(const Step& step);
    void compute_stage_op(const Step& step);
    template <bool is_scratch>
    void write_tmu(const Step& step);
    void write_magic(const Step& step);
    void set_multisample_flags(const Value& new_flags, LaneMask lanes);
    LaneMask selected_live_lanes(const Step& step) const;

    uint32_t next_uniform() {
        if (uniform_address_ - uniform_window_start_ >= uniform_window_size_) [[unlikely]]
            find_uniform_window();
        uint32_t word = 0;
        std::memcpy(&word, uniform_window_ + (uniform_address_ - uniform_window_start_), 4);
        uniform_address_ += 4;
        return word;
    }
    [[gnu::noinline]] void find_uniform_window();

    // Instructions are counted only where the thread leaves the straight line.
    uint64_t issued_before(const Step& step) const { return issued_minus_index_ + step.instruction; }
    uint64_t clock_at(const Step& step) const { return issued_before(step) + stalled_ + time_away_; }
    void stall_until(uint64_t time, const Step& step) { stalled_ += std::max(time, clock_at(step)) - clock_at(step); }
    Vpm& vpm() const {
        if (!start_.vpm)
            fail(ErrorKind::Fault, "only vertex and geometry threads have VPM rows");
        return *start_.vpm;
    }
    Pixels& pixels() const {
        if (!start_.pixels)
            fail(ErrorKind::Fault, "only fragment threads have pixels, varyings and a tile buffer");
        return *start_.pixels;
    }

    const Program& program_;
    const Device& device_;
    Machine machine_;
    ThreadStart start_;

    const Step* next_step_ = nullptr;
    ThreadStatus status_ = ThreadStatus::Ended;
    bool branch_is_taken_ = false; // set while the delay slots of a taken branch run
    bool at_barrier_ = false;
    bool rf0_in_danger_ = false; // see make_steps.cpp
    // Instructions to go until slot::LateVarying and slot::LateSfu reach their registers, or 0.
    uint8_t late_varying_wait_ = 0, late_sfu_wait_ = 0;
    LaneMask live_ = 0; // the lanes that have a multisample flag
    Lanes multisample_flags_{};
    std::bitset<max_geometry_inputs> stored_vpm_rows_; // of those that can hold an input

    uint32_t uniform_address_ = 0;
    // The addresses at which a word can be read from the buffer that held the latest uniform, and its bytes.
    uint32_t uniform_window_start_ = 0, uniform_window_size_ = 0;
    const uint8_t* uniform_window_ = nullptr;
    std::optional<uint32_t> unifa_address_;

    uint64_t issued_minus_index_ = 0, stalled_ = 0;
    // The time that the QPU spent on its other threads, and the instruction at which this one last got it back.
    uint64_t time_away_ = 0, segment_start_ = 0;
    Tmu tmu_;
};

} // namespace tepui::qpu
