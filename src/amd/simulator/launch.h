// The fixed-function hardware that starts waves and takes their exports, for each kind of shader.
// docs/amd.md lists the registers that each kind starts with.
#pragma once

#include "amd/isa/pixel_inputs.h"
#include "amd/simulator/wave.h"
#include "runtime/primitive.h"
#include "runtime/quad.h"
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

    void receive(const Wave&, const Instr&, const std::array<const Lanes*, 4>&) override;
    void allocate(const Wave&, uint32_t, uint32_t) override;

protected:
    // Enough fresh waves for `threads`, with undefined LDS and scratch.
    std::span<Wave> start_waves(uint32_t threads);
    // Gives the first SGPR after them.
    Reg load_user_sgprs(Wave& wave, Reg first, size_t skipped = 0) const;
    void load_scratch_offset(Wave& wave, Reg reg) const;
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

struct PrimitiveShaderState {
    bool passthrough = true; // v0 holds the primitive as it is to be exported
    uint32_t amplification = 1; // threads for each input primitive
    uint32_t misc_outputs = 0; // a mask of MiscOutput; unless it is empty, they follow the position
    uint32_t distance_exports = 0; // which come next
    uint32_t parameters = 0; // of each vertex
    bool has_primitive_id = false; // as one more parameter, of each primitive
    uint32_t output_vertices = 1; // of a primitive
    bool first_vertex_provokes = false;
    uint32_t max_vertices = 256; // that a subgroup takes in
};

// The work of one NGG subgroup.
struct Subgroup {
    struct Input {
        std::array<uint16_t, 6> vertices{}; // indices into vertex_ids
        uint32_t primitive_id = 0;
        uint32_t invocation = 0;
    };
    std::vector<uint32_t> vertex_ids;
    uint32_t instance_id = 0;
    std::vector<Input> primitives;
};

class PrimitiveLauncher : public Launcher {
public:
    using Launcher::Launcher;
    // Appends what the subgroup exports; each vertex has four words for each parameter.
    void run(const PrimitiveShaderState& state, const Subgroup& subgroup, runtime::ShadedVertices& vertices,
             std::vector<runtime::Primitive>& primitives);

    void receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) override;
    void allocate(const Wave& wave, uint32_t vertices, uint32_t primitives) override;

private:
    void load_registers(Wave& wave, const Subgroup& subgroup, uint32_t waves) const;
    void check_export(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) const;
    void store_vertex(uint32_t thread, unsigned target, unsigned channel, uint32_t bits);
    void append_primitives(std::vector<runtime::Primitive>& primitives) const;

    PrimitiveShaderState state_;
    runtime::ShadedVertices* vertices_ = nullptr;
    uint32_t first_vertex_ = 0;
    bool allocated_ = false;
    std::vector<bool> positioned_;
    std::vector<std::optional<uint32_t>> exported_primitives_, primitive_ids_;
    std::span<const Wave> subgroup_waves_;
};

// What a pixel wave is given for a run of quads of one primitive.
struct PixelWork {
    uint32_t inputs = 0; // a mask of PixelInput
    std::span<const runtime::Quad> quads;
    std::span<const std::array<float, 4>> positions; // for each lane, if `inputs` has any
    std::span<const Parameter> parameters;
    bool front_facing = true;
    uint32_t color_targets = 0xff; // a mask; the Nth colour export goes to its Nth target
    uint32_t covered_samples = 1; // of each covered pixel
    uint32_t sample = 0; // the one that is shaded
};

class PixelLauncher : public Launcher {
public:
    using Launcher::Launcher;
    // At most a wave's worth of quads.
    void run(const PixelWork& work, std::span<runtime::QuadOutput> outputs);

    void receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) override;

private:
    void receive_color(const Instr& instr, const std::array<const Lanes*, 4>& channels, LaneMask lanes);
    void receive_depth(const Instr& instr, const std::array<const Lanes*, 4>& channels, LaneMask lanes);

    std::span<runtime::QuadOutput> outputs_;
    uint32_t color_targets_ = 0;
    bool done_ = false;
    LaneMask masked_out_ = 0; // by an exported sample mask
};

} // namespace tepui::rdna
