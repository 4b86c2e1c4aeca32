// The fixed-function hardware that starts waves and takes their exports, for each kind of shader.
// docs/amd.md lists the registers that each kind starts with.
#pragma once

#include "amd/simulator/wave.h"
#include "util/error.h"

namespace tepui::rdna {

// A program with the state that all kinds share. It keeps its waves from one launch to the next.
class Launcher : public ExportSink {
public:
    // `scratch` has room for a workgroup's waves; it is null if the program has none, or a driver has set up a ring.
    Launcher(const Executable& executable, runtime::Memory& memory, runtime::Counters& counters,
             runtime::Region* scratch);
    Launcher(const Launcher&) = delete;
    Launcher& operator=(const Launcher&) = delete;

    std::vector<std::optional<uint32_t>> user_sgprs; // one without a value stays undefined
    Environment& environment() { return environment_; }
    // The place in a scratch ring, counted in waves, from which this launcher's waves take theirs.
    uint32_t first_scratch_slot = 0;
    uint64_t scratch_ring = 0; // its address, where the hardware sets FLAT_SCRATCH; that of `scratch` to begin with

    void receive(const Wave&, const Instr&, const std::array<const Lanes*, 4>&) override;
    void allocate(const Wave&, uint32_t, uint32_t) override;

protected:
    // Enough fresh waves for `threads`, with undefined LDS and scratch.
    std::span<Wave> start_waves(uint32_t threads);
    // Gives the first SGPR after them.
    Reg load_user_sgprs(Wave& wave, Reg first, size_t skipped = 0) const;
    // Gives the wave its offset in the ring in `reg`, or its address in FLAT_SCRATCH.
    void load_scratch_offset(Wave& wave, Reg reg) const;
    const GenerationTraits& traits() const { return rdna::traits(executable_.config().generation); }
    // How many of `total` threads fall to the wave.
    static uint32_t share_of(const Wave& wave, size_t total);
    template <typename Value>
    static void load_vgpr(Wave& wave, unsigned index, uint32_t lanes, Value value) {
        if (index >= wave.config().vgpr_count)
            fail(ErrorKind::Fault, "the wave has fewer VGPRs than the hardware fills at its start");
        Lanes& values = wave.write_lanes(vgpr(index), low_mask(lanes));
        for (unsigned lane = 0; lane < lanes; ++lane)
            values[lane] = value(lane);
    }

    const Executable& executable_;
    Environment environment_;

private:
    runtime::Region lds_;
    runtime::Region* scratch_;
    std::vector<Wave> waves_;
};

struct ComputeState {
    std::array<uint32_t, 3> workgroup_size{1, 1, 1};
    std::array<bool, 3> has_workgroup_id{};
    bool has_group_info = false;
    uint32_t local_id_components = 1;
};

class ComputeLauncher : public Launcher {
public:
    using Launcher::Launcher;
    void dispatch(const ComputeState& state, const std::array<uint32_t, 3>& count,
                  const std::array<uint32_t, 3>& base = {});
    void run_workgroup_at(const ComputeState& state, const std::array<uint32_t, 3>& id);
};

} // namespace tepui::rdna
