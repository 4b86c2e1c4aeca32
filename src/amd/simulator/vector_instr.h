// A vector ALU instruction while it runs: how it reads its sources and writes its result, whatever it computes.
//
// The usual source is a register or a constant as it is, and the usual result a whole register. Those are inline. All
// modifiers are further passes over the lanes, in modifiers.cpp.
#pragma once

#include "amd/simulator/vector_ops.h"
#include "amd/simulator/wave.h"

namespace tepui::rdna {

// Makes the host round as the wave's mode asks for the step's result. Kernels are called through pointers, so no
// compiler moves their arithmetic out of the scope.
class RoundingScope {
public:
    RoundingScope(FloatMode mode, const Step& step) {
        if ((mode.bits & 15) != 0)
            enter(mode, step);
    }
    ~RoundingScope() {
        if (entered_)
            leave();
    }
    RoundingScope(const RoundingScope&) = delete;
    RoundingScope& operator=(const RoundingScope&) = delete;

private:
    void enter(FloatMode mode, const Step& step);
    static void leave();

    bool entered_ = false;
};

struct VectorInstr {
    // The buffers are written before they are read, and clearing them would cost more than most instructions.
    VectorInstr(Wave& on, const Step& to_run)
        : wave(on), step(to_run), lanes(on.active()), count(lanes_to_reach(lanes)) {}

    // One dword of a source, before modifiers. Only the lanes of `needed` must have arrived.
    const Lanes& raw(unsigned index, LaneMask needed, unsigned dword = 0) {
        if (const Reg reg = step.sources[index]; is_vgpr(reg)) {
            undefined |= wave.undefined_lanes(reg + dword);
            return wave.read_lanes(reg + dword, needed);
        }
        fill_lanes(buffers[index], count, [bits = uint32_t(scalar(index) >> 32 * dword)](size_t) { return bits; });
        return buffers[index];
    }
    uint64_t scalar(unsigned index) {
        const Scalar value = wave.read(step, Slot(Src0 + index));
        undefined |= value.undefined != 0 ? ~LaneMask{0} : 0;
        return value.bits;
    }
    // A source as the kernel takes it. `half` is for packed opcodes. DPP may switch some of `lanes` off.
    const Lanes& source(unsigned index, unsigned half = 0) { return source_for(index, lanes, half); }
    const Lanes& source_for(unsigned index, LaneMask needed, unsigned half = 0) {
        return (step.modified_sources >> index & 1) != 0 ? modified_source(index, needed, half) : raw(index, needed);
    }

    void store(Reg reg, const Lanes& values, LaneMask undefined_lanes) {
        merge_lanes(wave.write_lanes(reg, lanes, undefined_lanes, step.latency), values, lanes);
    }
    // Sends `result` through the output modifiers to the destination.
    void write_result() {
        if (step.modified_result) {
            finish_result();
            place_result();
        }
        store(step.instr.reg[Dst], result, undefined);
    }
    void write_mask(Reg reg, LaneMask bits) { wave.write(reg, wave.size() / 32, {bits & lanes, undefined & lanes}); }
    void write_comparison(LaneMask bits) {
        write_mask(step.op->has(OpFlag::WritesExec) ? exec : step.instr.reg[Dst], bits);
    }

    void run_kernel(const KernelCall& call) const {
        const RoundingScope rounding(call.mode, step);
        step.kernel(call);
    }
    // A result that fills whole runs of lanes goes straight to its register.
    void compute_and_write(KernelCall call) {
        const bool direct = !step.modified_result && lanes == low_mask(count);
        if (direct)
            call.out = &wave.write_lanes(step.instr.reg[Dst], lanes, undefined, step.latency);
        run_kernel(call);
        if (!direct)
            write_result();
    }

    // In modifiers.cpp. finish_result() scales, clamps and narrows; place_result() fills the rest of the register.
    const Lanes& modified_source(unsigned index, LaneMask needed, unsigned half);
    void finish_result();
    void place_result();
    // In cross_lane.cpp: Src0 as DPP moves it, in the first buffer.
    const Lanes& dpp_source();

    Wave& wave;
    const Step& step;
    LaneMask lanes;
    unsigned count; // of the lanes that are computed
    LaneMask undefined = 0; // in any source that has been read
    std::array<Lanes, 3> buffers;
    Lanes result;
};

// Whether a source or the result needs the passes of modifiers.cpp.
bool has_source_modifiers(const Step& step, unsigned index);
bool has_result_modifiers(const Step& step);

RowPattern dpp_pattern(const Instr& instr);

// These give null for an opcode that is not theirs.
Handler find_cross_lane_handler(Op op);
Handler find_interpolation_handler(const Step& step);
Handler find_product_handler(const Step& step);
Handler find_wide_handler(const Step& step);

} // namespace tepui::rdna
