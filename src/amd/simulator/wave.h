// One wave's registers, and the loop that runs it. Each unit's instructions are in a file of their own.
//
// The simulator is stricter than the hardware, so that a compiler's mistake is a fault and not a rare wrong result.
// Beside its value, every SGPR bit and every VGPR lane says whether it is undefined. The result of a memory instruction
// arrives at once, but may not be touched until an s_waitcnt covers it.
#pragma once

#include <optional>

#include "amd/isa/validate.h"
#include "amd/simulator/executable.h"
#include "amd/simulator/image_layout.h"
#include "runtime/counters.h"
#include "runtime/memory.h"

namespace tepui::rdna {

using LaneMask = uint64_t;
struct alignas(16) Lanes : std::array<uint32_t, 64> {};

// Up to 64 bits of scalar data.
struct Scalar {
    uint64_t bits = 0;
    uint64_t undefined = 0;
};

// One channel of an interpolated attribute: the provoking vertex, and the differences of the other two from it.
struct Parameter {
    uint32_t p0 = 0, p10 = 0, p20 = 0;
};

class Wave;

// The fixed-function hardware at the other end of `exp` and `s_sendmsg`.
class ExportSink {
public:
    virtual ~ExportSink() = default;
    // `channels` is null where the export has none. Packed ones hold two 16-bit values each.
    virtual void receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) = 0;
    virtual void allocate(const Wave& wave, uint32_t vertices, uint32_t primitives) = 0;
};

// What the waves of one workgroup share.
struct Environment {
    runtime::Memory& memory;
    runtime::Counters& counters;
    runtime::Region* lds = nullptr;
    uint64_t border_colors = 0; // the address of the table that samplers index
    ImageSupport images{};
    ExportSink* sink = nullptr;
    std::span<const Parameter> parameters; // four for each attribute
    uint32_t primitive_mask = 0; // what m0 must hold for an interpolation
    LaneMask helpers = 0; // the lanes of a pixel wave that cover no sample
};

class Wave {
public:
    Wave(const Executable& executable, Environment& environment);

    // Makes every register undefined and goes to the first instruction. `index` is the wave's place in its group.
    void start(unsigned index = 0);
    // Runs up to an s_barrier, giving true, or to the end.
    bool run();
    bool ended() const { return ended_; }
    uint64_t steps() const { return steps_; }
    unsigned index() const { return index_; }
    // Whether a write to a buffer or an image may not have reached memory yet.
    bool is_storing() const;

    const ProgramConfig& config() const { return executable_.config(); }
    Environment& environment() const { return environment_; }
    unsigned size() const { return config().wave_size; }
    LaneMask all_lanes() const { return all_lanes_; }
    // Faults if a bit of EXEC is undefined.
    LaneMask active() const;

    // `size` is 1 or 2 registers. Constants are widened as the hardware does for the type.
    Scalar read(Reg reg, unsigned size, const Instr& instr, Type type = Type::B32) const;
    // Faults if any bit is undefined; `what` names the operand in the message.
    uint64_t read_defined(Reg reg, unsigned size, const Instr& instr, const char* what) const;
    void write(Reg reg, unsigned size, Scalar value);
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
    const Lanes& read_defined_lanes(Reg reg, LaneMask lanes, const char* what);
    LaneMask undefined_lanes(Reg reg) const { return vgprs_[reg - first_vgpr].undefined; }
    // Says which of `lanes` become undefined, and gives the register to be filled in.
    Lanes& write_lanes(Reg reg, LaneMask lanes, LaneMask undefined = 0) {
        Vgpr& state = vgprs_[reg - first_vgpr];
        if (((state.loading | state.exporting) & lanes) != 0)
            fail_wait(reg, "overwritten");
        state.undefined = (state.undefined & ~lanes) | (undefined & lanes);
        state.ready = cycle_ + latency_;
        return values_[reg - first_vgpr];
    }
    // Finishes a vector memory or LDS instruction: its result is `data`, to be waited for.
    void deliver(const Step& step, LaneMask lanes, std::span<const Lanes> data, std::span<const LaneMask> undefined);
    void deliver_scalars(const Step& step, std::span<const Scalar> data);

    uint64_t flat_scratch() const;

private:
    struct Vgpr {
        LaneMask undefined = ~LaneMask{0}, loading = 0, exporting = 0; // the last two wait for an s_waitcnt
        uint64_t ready = 0; // the cycle from which its value can be read
    };
    // An instruction that no s_waitcnt has covered yet.
    struct Outstanding {
        const Step* step;
        LaneMask lanes;
        uint64_t finish;
    };
    using Queue = std::vector<Outstanding>;

    bool execute(const Step& step);
    bool execute_control(const Step& step);
    void execute_branch(const Step& step);
    void execute_export(const Step& step);
    void wait(WaitCounts counts);
    void drain(Queue& queue, size_t left);
    void drain_exports(ExportKind kind, size_t left);
    void mark(const Outstanding& entry, bool outstanding);
    void check_overwrite(const Step& step, LaneMask lanes) const;
    [[noreturn]] static void fail_wait(Reg reg, const char* access);

    const Executable& executable_;
    Environment& environment_;
    LaneMask all_lanes_;
    std::array<uint32_t, 128> sgprs_{}, undefined_sgpr_bits_{};
    std::array<bool, 128> loading_sgprs_{};
    std::vector<Lanes> values_;
    std::vector<Vgpr> vgprs_;
    Queue vmem_, lds_, smem_;
    std::array<Queue, export_kind_count> exports_;
    std::array<std::optional<uint32_t>, 2> flat_scratch_;
    uint32_t pc_ = 0, index_ = 0, latency_ = 0;
    uint64_t steps_ = 0, cycle_ = 0;
    bool ended_ = false;
    bool storing_ = false; // since the last wait for vscnt to reach 0
};

void execute_scalar_alu(Wave& wave, const Step& step);
void execute_vector_alu(Wave& wave, const Step& step);
void execute_scalar_load(Wave& wave, const Step& step);
void execute_vector_memory(Wave& wave, const Step& step);
void execute_lds(Wave& wave, const Step& step);
void execute_image(Wave& wave, const Step& step);

// Runs the waves of a workgroup in turn, each up to its next barrier.
void run_workgroup(std::span<Wave> waves);

} // namespace tepui::rdna
