// One hardware thread of a QPU: 16 lanes that run a program from its start to its end.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "broadcom/simulator/pixels.h"
#include "broadcom/simulator/program.h"
#include "broadcom/simulator/tmu.h"
#include "broadcom/simulator/vpm.h"
#include "runtime/counters.h"
#include "runtime/memory.h"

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

// A Thread can be started again and again. Anything that would hang the hardware, or give an unpredictable result
// there, throws ErrorKind::Fault with the instruction.
class Thread {
public:
    Thread(const Program& program, const Machine& machine);

    // Makes every register undefined; the caller then sets the payload.
    void start(const ThreadStart& start);
    void set_payload(unsigned rf_index, const Lanes& lanes);

    ThreadStatus run_to_switch();
    // For a thread that shares a barrier with no other.
    void run_to_end();
    uint64_t issued() const { return issued_; }
    bool traps_undefined() const { return machine_.counters.trap_undefined; }

private:
    // Makes the lanes defined, unless Counters::trap_undefined is set. It is for values that a valid shader may leave
    // undefined and still use, such as the derivative of a variable that a neighbour never set.
    void forgive_undefined(Value& value, LaneMask lanes = all_lanes) const {
        if (!traps_undefined())
            value.undefined &= ~lanes;
    }

    struct AluResult {
        Value value;
        // What the flag write, if there is one, has tested.
        Flag test;
        // The lanes that the condition selects.
        Flag lanes;
    };
    // A result that is on its way to a register.
    struct LateWrite {
        Value value;
        uint8_t slot = 0;
        // Instructions to go, or 0 if there is no write.
        uint8_t wait = 0;
    };

    ThreadStatus run_steps();
    void execute(const Step& step);
    void compute(const Alu& alu, const AluStep& step, AluResult& result);
    void compute_stateful(Op op, const Value& a, const Value& b, AluResult& result);
    void compute_stage_op(Op op, const Value& a, const Value& b, AluResult& result);
    void commit(const Alu& alu, const AluStep& step, AluResult& result);
    void write_flags(FlagWrite write, const Flag& test);
    void write_register(Reg dest, const Value& value, const Flag& lanes);
    void write_magic(Magic name, const Value& value, const Flag& lanes);
    void run_signals(const Instruction& instruction);
    void land_late_writes();
    void set_multisample_flags(const Value& flags, const Flag& lanes);
    void branch(const Branch& branch);
    bool is_taken(const Branch& branch) const;
    ThreadStatus switch_away(const Step& last);
    ThreadStatus end();

    Flag condition(Cond cond) const;
    LaneMask selected_live_lanes(const Flag& lanes) const;
    uint32_t next_uniform();
    void stall_until(uint64_t time);
    Vpm& vpm() const;
    Pixels& pixels() const;

    const Program& program_;
    const Device& device_;
    Machine machine_;
    ThreadStart start_;
    Tmu tmu_;

    std::array<Value, slot_count> slots_;
    std::array<AluResult, 2> results_;
    std::array<Value, 2> unpacked_;
    Flag flag_a_, flag_b_;
    Lanes multisample_flags_{};
    LaneMask live_ = 0; // the lanes that have a multisample flag
    Value rtop_;
    bool rtop_is_set_ = false;
    LateWrite late_varying_, late_sfu_;
    bool rf0_in_danger_ = false; // see Step::endangers_rf0
    bool at_barrier_ = false;

    uint32_t pc_ = 0;
    std::optional<uint32_t> branch_target_; // set while the delay slots of a taken branch run
    uint32_t uniform_address_ = 0;
    const runtime::Region* uniform_region_ = nullptr;
    std::optional<uint32_t> unifa_address_;

    uint64_t issued_ = 0, stalled_ = 0;
    // The time that the QPU spent on its other threads, and the instruction at which this one last got it back.
    uint64_t time_away_ = 0, segment_start_ = 0;
};

} // namespace tepui::qpu
