// One wave's registers, and the loop that runs it. Each unit's instructions are in a file of their own.
//
// The simulator is stricter than the hardware, so that a compiler's mistake is a fault and not a rare wrong result.
// Beside its value, every SGPR bit and every VGPR lane says whether it is undefined. The result of a memory instruction
// arrives at once, but may not be touched until an s_waitcnt covers it.
#pragma once

#include <memory>
#include <optional>

#include "amd/isa/validate.h"
#include "amd/simulator/environment.h"
#include "amd/simulator/executable.h"

namespace tepui::rdna {

// Up to 64 bits of scalar data.
struct Scalar {
    uint64_t bits = 0;
    uint64_t undefined = 0;
};

class Wave {
public:
    enum class State : uint8_t { Running, Paused, AtBarrier, Ended };

    Wave(const Executable& executable, Environment& environment);

    // Goes to the first instruction. `index` is the wave's place in its group. EXEC becomes undefined. So do the other
    // registers if undefined values are trapped; otherwise they hold a pattern.
    void start(unsigned index = 0);
    // Runs up to an s_barrier or to the end. A long loop pauses, since it may be waiting for another wave.
    State run();
    State state() const { return state_; }
    bool ended() const { return state_ == State::Ended; }
    uint64_t steps() const { return steps_; }
    unsigned index() const { return index_; }
    // In cycles. It goes on from one wave to the next.
    uint64_t clock() const { return started_ + cycle_; }
    // Whether a write to a buffer or an image may not have reached memory yet.
    bool is_storing() const;
    bool is_storing_attributes() const { return attribute_stores_ > stores_finished_; }

    const ProgramConfig& config() const { return executable_.config(); }
    Environment& environment() const { return environment_; }
    Generation generation() const { return config().generation; }
    unsigned size() const { return size_; }
    LaneMask all_lanes() const { return low_mask(size_); }
    FloatMode float_mode() const { return float_mode_; }
    uint64_t flat_scratch() const;
    void set_flat_scratch(uint64_t address) { flat_scratch_ = {uint32_t(address), uint32_t(address >> 32)}; }
    // Faults if a bit of EXEC is undefined.
    LaneMask active() const {
        if (active_.undefined != 0)
            fail_undefined("EXEC");
        return active_.bits;
    }

    // `size` is 1 or 2 registers. Constants are widened as the hardware does for the type.
    Scalar read(Reg reg, unsigned size, const Instr& instr, Type type = Type::B32) const;
    // The same for one of Src0 to Src2, and faster.
    Scalar read(const Step& step, Slot slot) const {
        const Reg reg = step.instr.reg[slot];
        if (is_scalar_register(reg))
            return read_sgprs(reg, step.sizes[slot]);
        return reg == scc ? condition_code : Scalar{step.constants[slot - Src0]};
    }
    Scalar read_sgprs(Reg reg, unsigned size) const {
        if (loading_sgprs_[reg] || loading_sgprs_[reg + size - 1])
            fail_wait(reg + !loading_sgprs_[reg], "read");
        if (size == 1)
            return {sgprs_[reg], undefined_sgpr_bits_[reg]};
        return {sgprs_[reg] | uint64_t{sgprs_[reg + 1]} << 32,
                undefined_sgpr_bits_[reg] | uint64_t{undefined_sgpr_bits_[reg + 1]} << 32};
    }
    // Faults if any bit is undefined; `what` names the operand in the message.
    uint64_t read_defined(Reg reg, unsigned size, const Instr& instr, const char* what) const {
        const Scalar value = is_scalar_register(reg) ? read_sgprs(reg, size) : read(reg, size, instr);
        if (value.undefined != 0)
            fail_undefined(what);
        return value.bits;
    }
    void write(Reg reg, unsigned size, Scalar value) {
        for (unsigned i = 0; i < size && reg != null_reg; ++i) {
            if (loading_sgprs_[reg + i])
                fail_wait(reg + i, "overwritten");
            sgprs_[reg + i] = uint32_t(value.bits >> 32 * i);
            undefined_sgpr_bits_[reg + i] = uint32_t(value.undefined >> 32 * i);
        }
        if (reg >= exec)
            update_active();
    }
    void set_sgpr(Reg reg, uint32_t value) { write(reg, 1, {value}); }
    void set_exec(LaneMask lanes) { write(exec, size() / 32, {lanes}); }
    Scalar condition_code;

    // Faults if one of `lanes` is still being loaded.
    const Lanes& read_lanes(Reg reg, LaneMask lanes) {
        const Vgpr& state = vgprs_[reg - first_vgpr];
        if ((state.loading & lanes) != 0)
            fail_wait(reg, "read");
        cycle_ = std::max(cycle_, state.ready);
        return values_[reg - first_vgpr];
    }
    const Lanes& read_defined_lanes(Reg reg, LaneMask lanes, const char* what) {
        const Lanes& values = read_lanes(reg, lanes);
        if ((undefined_lanes(reg) & lanes) != 0)
            fail_undefined(reg, lanes, what);
        return values;
    }
    LaneMask undefined_lanes(Reg reg) const { return vgprs_[reg - first_vgpr].undefined; }
    // For an instruction that looks into idle lanes. Another arm of a branch may be loading those, which spoils them.
    LaneMask unreliable_lanes(Reg reg) const {
        const Vgpr& state = vgprs_[reg - first_vgpr];
        return state.undefined | (environment_.counters.trap_undefined ? state.loading : 0);
    }
    // Says which of `lanes` become undefined, and gives the register to be filled in.
    Lanes& write_lanes(Reg reg, LaneMask lanes, LaneMask undefined = 0, unsigned latency = 0) {
        Vgpr& state = vgprs_[reg - first_vgpr];
        if (((state.loading | state.held) & lanes) != 0)
            fail_wait(reg, "overwritten");
        state.undefined = (state.undefined & ~lanes) | (undefined & lanes);
        state.ready = cycle_ + latency;
        return values_[reg - first_vgpr];
    }
    // For a load into half of a register, which may follow one into the other half without a wait.
    const Lanes& lanes_in_flight(Reg reg) const { return values_[reg - first_vgpr]; }

    // A shared VGPR is kept twice, once in each half. These make the halves equal again after a write.
    struct SharedState {
        Lanes values;
        LaneMask undefined;
    };
    SharedState shared_state(Reg reg) const { return {lanes_in_flight(reg), undefined_lanes(reg)}; }
    void restore(Reg reg, const SharedState& state);
    void share_halves(Reg reg, const SharedState& before);

    // In waits.cpp. The first finishes a vector memory or DS instruction: its result is `data`, to be waited for.
    void deliver(const Step& step, LaneMask lanes, std::span<const Lanes> data, std::span<const LaneMask> undefined);
    void deliver_scalars(const Step& step, std::span<const uint32_t> data, uint32_t undefined_dwords);
    void wait(WaitCounts counts);

    // In workgroup.cpp. An access that other waves can see is noted before it is delivered.
    void note_access(const Footprint& access);
    void list_unfinished(std::vector<Footprint>& accesses);

    // In control.cpp.
    void execute_control(const Step& step);
    void execute_branch(const Step& step);
    void execute_export(const Step& step);

private:
    struct Vgpr {
        LaneMask undefined = ~LaneMask{0};
        LaneMask loading = 0, held = 0; // until an s_waitcnt; an export or a GDS access holds its sources
        uint64_t ready = 0; // the cycle from which its value can be read
    };
    // An instruction that no s_waitcnt has covered yet, and the VGPRs that it loads or holds.
    struct Outstanding {
        LaneMask lanes;
        uint64_t finish;
        std::array<uint8_t, 6> vgprs{};
        uint8_t vgpr_count = 0;
        bool sampled = false, atomic = false;
    };
    // The operations of one queue finish in order. Those from GdsSources on hold their sources and EXEC.
    enum Queue : uint8_t { VmemQueue, LdsQueue, GdsQueue, ParameterQueue, GdsSources, FirstExportQueue };
    static constexpr unsigned queue_count = FirstExportQueue + export_kind_count;

    void enter(const Executable& part);
    void update_active();
    void enqueue(unsigned queue, const Outstanding& entry);
    void hold_sources(unsigned queue, const Step& step, LaneMask lanes);
    void drain(unsigned queue, size_t left);
    void mark(unsigned queue, const Outstanding& entry, bool outstanding);
    void check_overwrite(Reg reg, unsigned queue, const Outstanding& entry) const;
    void forget_finished_accesses();
    void jump(uint64_t address);
    uint32_t hardware_register(unsigned id) const;
    void set_hardware_register(const Step& step);
    void send_message(const Instr& instr);
    [[noreturn]] static void fail_wait(Reg reg, const char* access);
    [[noreturn]] static void fail_undefined(const char* what);
    [[noreturn]] void fail_undefined(Reg reg, LaneMask lanes, const char* what) const;

    const Executable& executable_;
    Environment& environment_;
    const Executable* part_ = nullptr; // the one that runs now, which is another after a jump
    std::shared_ptr<const Executable> later_part_, earlier_part_;
    const Step* next_ = nullptr;
    State state_ = State::Ended;
    uint32_t size_, index_ = 0;
    uint64_t steps_ = 0, pause_after_ = 0, cycle_ = 0, started_ = 0, part_started_ = 0;

    Scalar active_; // EXEC, cut to the wave's size
    FloatMode float_mode_;
    std::array<std::optional<uint32_t>, 2> flat_scratch_;
    std::array<uint32_t, 128> sgprs_{}, undefined_sgpr_bits_{};
    std::vector<Lanes> values_;
    std::vector<Vgpr> vgprs_;

    std::array<bool, 128> loading_sgprs_{};
    uint64_t scalar_loads_finish_ = 0; // 0 if there are none
    std::array<std::vector<Outstanding>, queue_count> queues_;
    uint32_t used_queues_ = 0; // a bit for each that is not empty
    bool shares_marks_ = false; // whether two outstanding instructions may have a VGPR in common
    // Stores have no registers to guard, so they are only counted.
    uint64_t lds_issued_ = 0, stores_issued_ = 0, stores_finished_ = 0;
    // The count after the last store to scratch, to the attribute ring, and to other memory that other waves can see.
    uint64_t scratch_stores_ = 0, attribute_stores_ = 0, visible_stores_ = 0;
    std::vector<Footprint> accesses_; // the latest, which include all that are unfinished
};

// Chooses the step's kernel and handler. Fails for a modifier that the opcode does not honour.
Handler prepare_vector_alu(Step& step);
void execute_scalar_alu(Wave& wave, const Step& step);
void execute_scalar_load(Wave& wave, const Step& step);
void execute_vector_memory(Wave& wave, const Step& step);
void execute_lds(Wave& wave, const Step& step);
void execute_parameter_load(Wave& wave, const Step& step);
void execute_image(Wave& wave, const Step& step);

// Runs the waves of a workgroup in turn, each up to its next barrier, until all have ended.
void run_workgroup(std::span<Wave> waves);

} // namespace tepui::rdna
