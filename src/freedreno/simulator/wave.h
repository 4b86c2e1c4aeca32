// A wave of up to 128 lanes running Adreno 6xx code. Results appear at once, and a scoreboard faults any access that
// the hardware would not have been ready for.
//
// Each half register also records the lanes in which it is defined. Undefined values may flow through arithmetic, and
// fault only where they decide something, such as an address, a branch or an output. docs/adreno-internals.md lists the
// checks.
#pragma once

#include "freedreno/isa/hazards.h"
#include "freedreno/simulator/scoreboard.h"
#include "freedreno/simulator/state.h"
#include "runtime/counters.h"
#include "runtime/quad.h"

namespace tepui::adreno {

// A texture lookup at a varying that the hardware makes before a fragment shader starts, at the weights in r0.xy.
struct Prefetch {
    uint32_t varying = 0;
    Instruction lookup; // a plain sam; its coordinates are ignored
};

class Wave {
public:
    // Why run() returned. Chain is the end of a vertex shader that hands its wave to a geometry shader.
    enum class Stop : uint8_t { None, End, Barrier, Chain };

    Wave(runtime::Memory& memory, runtime::Counters& counters) : memory_(&memory), counters_(&counters) {}

    // Makes every register undefined. `lanes` includes the helpers.
    void start(ShaderState& shader, LaneMask lanes);
    // After Stop::Chain: goes on in the next stage's code, with the registers as they are.
    void chain_to(ShaderState& shader);
    // Throws ErrorKind::Fault, naming the instruction.
    Stop run();

    void set_register(RegisterUse where, unsigned lane, uint32_t value);
    void prefetch(const Prefetch& prefetch);
    // An output after Stop::End. It must be defined, and not still on its way.
    uint32_t output(RegisterUse where, unsigned lane) const;

    // Set after start(), where the stage has them.
    runtime::Region* local_memory = nullptr;
    const runtime::QuadBatch* varyings = nullptr;
    LaneMask chained_lanes = 0; // those that chmask turns on
    LaneMask alive = 0; // neither helpers nor killed: only these have side effects

private:
    using Row = std::array<uint32_t, double_wave_lanes>; // one register, in every lane
    // A source, widened to 32 bits.
    struct Lanes {
        const uint32_t* values;
        LaneMask defined;
    };
    enum class Widen : uint8_t { Zero, Sign, Float };
    struct Parked {
        uint32_t address;
        LaneMask lanes;
    };

    // wave.cpp
    Stop step(const Instruction& instruction);
    Stop execute_flow(const Instruction& instruction);
    LaneMask predicate(const Operand& operand) const;
    void branch(LaneMask taken, int32_t distance);
    void park(uint32_t address, LaneMask lanes);
    LaneMask executing() const { return active_ & predicated_; }
    LaneMask lanes_served_by(const Instruction& instruction) const;
    void check_number(int64_t number, bool half) const;
    uint32_t load(RegisterUse where, unsigned lane) const;
    LaneMask defined(RegisterUse where) const;
    void store(RegisterUse where, unsigned lane, uint32_t value, bool is_defined);
    // Register `operand + index`, in one lane. `role` names it in the fault if it is undefined.
    uint32_t need(const Operand& operand, unsigned index, unsigned lane, const char* role) const;

    // execute_alu.cpp
    Lanes read(const Operand& operand, unsigned repetition, Widen widen, Row& buffer);
    Lanes read_relative(const Operand& operand, int32_t offset, Row& buffer);
    Lanes read_source(const Instruction& instruction, const Operand& operand, unsigned repetition, Row& buffer);
    void write(const Operand& dst, unsigned repetition, const Row& values, LaneMask is_defined);
    std::array<LaneMask, 2> defined_halves(const Operand& source, unsigned repetition) const;
    void carry_halves(const Operand& dst, unsigned repetition, const std::array<LaneMask, 2>& halves);
    void execute_move(const Instruction& instruction, unsigned repetition);
    void execute_swap(const Instruction& instruction);
    void execute_arithmetic(const Instruction& instruction, unsigned repetition);
    LaneMask read_varying(const Instruction& instruction, unsigned repetition, Row& result);

    // execute_texture.cpp
    const Descriptor& descriptor(const Instruction& instruction, const DescriptorTable& table, uint32_t number) const;
    void execute_texture(const Instruction& instruction);
    void execute_quad_exchange(const Instruction& instruction);
    float load_float(const Operand& operand, unsigned index, unsigned lane) const;
    int32_t load_integer(const Operand& operand, unsigned index, unsigned lane) const;
    runtime::Lookup lookup_of(const Instruction& instruction, unsigned lane) const;
    runtime::Texel texel_of(const Instruction& instruction, unsigned lane);
    void store_texel(const Instruction& instruction, unsigned mask, unsigned lane, const runtime::Texel& texel,
                     bool is_defined);

    // execute_memory.cpp
    void execute_memory(const Instruction& instruction);
    void transfer(const Instruction& instruction, unsigned lane);
    void access_descriptor(const Instruction& instruction, unsigned lane);
    void access_image(const Instruction& instruction, const runtime::Texture& image, unsigned lane);
    std::pair<runtime::Region*, uint64_t> locate(const Instruction& instruction, unsigned lane, unsigned bytes);

    runtime::Memory* memory_;
    runtime::Counters* counters_;
    ShaderState* shader_ = nullptr;

    std::vector<Row> registers_{256};
    std::array<LaneMask, unit_count> defined_{};
    Scoreboard scoreboard_;
    std::unique_ptr<runtime::Region> private_memory_;

    uint32_t pc_ = 0;
    uint32_t next_pc_ = 0;
    uint64_t steps_ = 0;
    unsigned width_ = 0; // no lane from here on runs
    LaneMask active_ = 0; // not parked
    LaneMask predicated_ = 0; // not switched off by predt or predf
    std::vector<Parked> parked_; // the earliest address last
    bool varyings_released_ = false;
};

// Register `operand + index`.
constexpr RegisterUse nth_register(const Operand& operand, unsigned index) {
    return {uint8_t(operand.value + index), operand.half, 0};
}

} // namespace tepui::adreno
