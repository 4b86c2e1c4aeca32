// A wave of up to 128 lanes running Adreno code. Results appear at once, and a scoreboard faults any access that
// the hardware would not have been ready for. docs/adreno-internals.md lists the checks.
//
// A wave belongs to one host thread. It is large, so whoever launches many keeps it and calls start() again.
#pragma once

#include "freedreno/simulator/registers.h"
#include "freedreno/simulator/scoreboard.h"
#include "freedreno/simulator/state.h"
#include "runtime/counters.h"

namespace tepui::adreno {

// One word of a primitive's varyings: base + i * di + j * dj. With no slope it is `base`, whatever bits those are.
struct Varying {
    uint32_t base = 0;
    float di = 0;
    float dj = 0;

    // From its values at a primitive's vertices. Equal ones have no slope, even if they are infinite.
    static Varying through(uint32_t v0, uint32_t v1, uint32_t v2) {
        const auto slope = [v0](uint32_t to) { return to == v0 ? 0 : as_float(to) - as_float(v0); };
        return {v0, slope(v1), slope(v2)};
    }
};

// A lookup that the hardware makes before a fragment shader starts, at the coordinates in two neighbouring varyings.
struct Prefetch {
    uint32_t varying = 0;
    DescriptorId texture;
    DescriptorId sampler;
    RegisterUse result{};
    uint8_t mask = 0;
};

class Wave {
public:
    // Why run() returned. Chain is the end of a stage that hands its wave to the next.
    enum class Stop : uint8_t { None, End, Barrier, Chain };

    Wave(runtime::Memory& memory, runtime::Counters& counters) : memory_(&memory), counters_(&counters) {}

    // Makes every register undefined. `lanes` includes the helpers. chmask will turn on `chained_lanes` in their place.
    void start(ShaderState& shader, LaneMask lanes, LaneMask chained_lanes = 0);
    // After Stop::Chain: goes on in the next stage's code, with the registers as they are.
    void chain_to(ShaderState& shader);
    // Throws ErrorKind::Fault, naming the instruction.
    Stop run();

    // Gives the first lanes a value each, whether or not they run.
    void set_input(RegisterUse where, std::span<const uint32_t> values);
    // `i` and `j` are the weights of each lane. Call it after the inputs have been set, as it may overwrite them.
    void prefetch(const Prefetch& prefetch, const uint32_t* i, const uint32_t* j);
    // An output after Stop::End, indexed by lane. In `lanes` it may not still be on its way, and with
    // Counters::trap_undefined it must be defined. A half is widened into `buffer`.
    const uint32_t* output(RegisterUse where, LaneMask lanes, Row& buffer, Widen widen = Widen::Zero) const;

    // Set after start(), where the stage has them.
    runtime::Region* local_memory = nullptr;
    std::array<std::span<const Varying>, double_wave_lanes / 4> varyings; // by quad
    bool has_quads = false; // a fragment shader's lanes are quads of pixels
    LaneMask alive = 0; // neither helpers nor killed: only these have side effects

private:
    struct Parked {
        uint32_t address;
        LaneMask lanes;
    };

    // wave.cpp
    Stop run_steps();
    Stop execute(const Step& step);
    Stop execute_flow(const Instruction& instruction);
    LaneMask predicate(const Operand& operand) const;
    void branch(LaneMask taken, int32_t distance);
    void park(uint32_t address, LaneMask lanes);
    void rejoin(const Instruction& instruction);
    Stop end_helpers();
    void note_writes_without_helpers(const Step& step);
    void update_lanes();
    void check_outside_preamble() const;
    LaneMask lanes_served_by(const Instruction& instruction) const;
    bool has_lane_register(int64_t number, bool half) const;
    void check_lane_register(int64_t number, bool half) const;
    // Register `operand + index`, its alias or an immediate, which has to be defined in `lanes`. `role` names it in
    // the fault.
    const uint32_t* need(const Operand& operand, unsigned index, LaneMask lanes, const char* role, Row& buffer,
                         Widen widen = Widen::Zero) const;
    // The same, but it may be undefined.
    const uint32_t* read(const Operand& operand, unsigned index, Widen widen, Row& buffer) const;
    LaneMask defined(const Operand& operand, unsigned index) const;
    Stop execute_barrier_or_alias(const Instruction& instruction);

    // execute_alu.cpp
    void execute_alu(const Step& step);
    void execute_tracked(const Step& step, unsigned repetition);
    LaneSource read_source(const Step& step, unsigned which, unsigned repetition, LaneMask& is_defined);
    const uint32_t* index_register() const;
    LaneSource read_indexed_const(int32_t offset, Row& buffer);
    LaneSource read_indexed_register(int32_t offset, bool half, unsigned slot, Row& buffer, LaneMask& is_defined);
    void for_each_indexed(int32_t offset, bool half, unsigned slot, auto visit);
    LaneMask defined_result(const Instruction& instruction, LaneSource condition,
                            const std::array<LaneMask, 3>& sources) const;
    void finish_alu(const Step& step, unsigned repetition, const LaneSources& sources, LaneMask is_defined);
    void execute_parallel_move(const Instruction& instruction);
    void execute_mask_move(const Instruction& instruction);

    // execute_quads.cpp
    void execute_varying(const Step& step);
    void read_varying(uint32_t word, const uint32_t* i, const uint32_t* j, Row& result) const;
    void load_varyings(const Instruction& instruction);
    void execute_derivative(const Instruction& instruction);
    void shuffle(RegisterUse source, RegisterUse result, auto lane_read_by);
    void broadcast_in_clusters(const Instruction& instruction);
    void write_lane_numbers(const Instruction& instruction);
    void execute_quad_shuffle(const Instruction& instruction);
    void execute_shuffle(const Instruction& instruction);
    void read_sample_position(const Instruction& instruction);
    void check_helpers() const;
    void check_helpers_computed(const Operand& operand, unsigned count) const;

    // execute_texture.cpp
    void execute_texture(const Step& step);
    void look_up(const Step& step);
    uint32_t a1_of(const Instruction& lookup) const;
    uint32_t direct_texture(const Instruction& lookup) const;
    void read_lookup_sources(TextureRequest& request);
    void write_texels(const Operand& dst, unsigned mask, bool are_floats, LaneMask lanes, LaneMask is_defined);
    const Resources& resources() const;
    void check_uniform(const uint32_t* numbers, LaneMask lanes) const;
    // Calls visit(id, lanes) for each descriptor that `lanes` name with register c + index, or else with `direct`.
    void for_each_descriptor(const Instruction& instruction, unsigned index, uint32_t direct, LaneMask lanes,
                             auto visit);

    // execute_memory.cpp
    class Transfer;
    void execute_memory(const Instruction& instruction);
    void access_global(const Instruction& instruction, LaneMask lanes);
    void access_on_chip(const Instruction& instruction, LaneMask lanes);
    void access_buffer(const Instruction& instruction, LaneMask lanes);
    void load_elements(const Instruction& lookup);
    void access_image(const Instruction& instruction, LaneMask lanes);

    // execute_consts.cpp
    uint32_t first_lane_of(const Operand& operand, unsigned index, const char* role);
    void write_consts(const Instruction& instruction);
    void load_consts(const Instruction& instruction, uint32_t first, uint32_t words);

    runtime::Memory* memory_;
    runtime::Counters* counters_;
    ShaderState* shader_ = nullptr;

    Registers registers_;
    Scoreboard scoreboard_;
    std::unique_ptr<runtime::Region> private_memory_;
    // For widened sources and for results. A lookup with gradients and offsets has the most sources.
    std::array<Row, 18> buffers_{};
    Texels results_{};

    uint32_t pc_ = 0;
    uint32_t next_pc_ = 0;
    uint64_t steps_ = 0;
    LaneMask active_ = 0; // not parked
    LaneMask predicated_ = 0; // not switched off by predt or predf
    LaneMask chained_ = 0;
    LaneMask needed_ = 0; // whose registers matter, now or later
    LaneMask ended_helpers_ = 0; // by (eq). Their registers stay, for derivatives to read.
    // If there are any: for each half of a register, the lanes that have written it since.
    std::array<LaneMask, size_t{2} * lane_registers> written_without_helpers_{};
    // These three follow from those above; see update_lanes().
    LaneMask executing_ = 0;
    LaneRange range_;
    bool writes_unmasked_ = false; // no lane in the range would mind
    std::vector<Parked> parked_; // the earliest address last
    Aliases aliases_; // of the lookup that is running
    bool varyings_released_ = false;
    bool runs_preamble_ = false;
};

void Wave::for_each_descriptor(const Instruction& instruction, unsigned index, uint32_t direct, LaneMask lanes,
                               auto visit) {
    const auto visit_number = [&](uint32_t number, LaneMask same) {
        visit(DescriptorId{number, is_bindless(instruction.access), instruction.base}, same);
    };
    if (lanes == 0)
        return;
    if (instruction.c.kind != Operand::Register)
        return visit_number(direct, lanes);
    Row buffer;
    const uint32_t* numbers = need(instruction.c, index, lanes, "the descriptor", buffer);
    if (instruction.access == Access::PerLane || instruction.access == Access::BindlessPerLane)
        return for_each_value(numbers, lanes, visit_number);
    // A helper lane may hold a number that makes no sense.
    const LaneMask deciding = (lanes & alive) != 0 ? lanes & alive : lanes;
    check_uniform(numbers, lanes & alive);
    visit_number(numbers[lowest_lane(deciding)], lanes);
}

} // namespace tepui::adreno
