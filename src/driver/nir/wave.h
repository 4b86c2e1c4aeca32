// The reference interpreter: one subgroup of a nir shader, optimised or not, whose lanes run in lock-step under a mask.
//
// Every component of every value has a register of its own. Lanes that leave the path being run are parked at the
// marker where they rejoin it, so the whole state of control flow is a mask for each marker, and a run can be resumed.
#pragma once

#include <array>
#include <vector>

#include "compiler/nir/form/shader.h"
#include "driver/launch.h"

namespace tepui::driver::interpreter {

inline constexpr unsigned wave_lanes = 32;
using LaneMask = uint32_t;
using Register = std::array<uint64_t, wave_lanes>; // zero-extended bit patterns

// A lane's values of the sources that an input or output has: a vertex and a row, a pixel offset, or a sample.
struct IoSources {
    std::optional<uint32_t> first, second;
    uint32_t first_y = 0;
};

// What differs between stages.
class StageIo {
public:
    virtual ~StageIo() = default;
    // One component of an input or a system value.
    virtual uint32_t load(const nir::Instr& instr, unsigned lane, unsigned component, const IoSources& sources) = 0;
    virtual void store_output(unsigned lane, uint32_t location, uint32_t component, uint32_t bits);
    virtual void store_indexed_output(const nir::Instr& instr, unsigned component, const IoSources& sources,
                                      uint32_t bits);
    virtual void emit_vertex(unsigned lane, unsigned stream);
    virtual void end_primitive(unsigned lane, unsigned stream);

protected:
    [[noreturn]] static void refuse(const char* operation);
};

// A shader, and what is worked out once for all its waves.
struct PreparedShader {
    explicit PreparedShader(nir::Shader source);

    nir::Shader shader;
    std::vector<uint32_t> first_register; // of each instruction's result
    std::vector<nir::InstrId> region_end; // the marker that ends the region after each instruction
    std::vector<uint32_t> variable_register; // of each variable's first element
    uint32_t register_count = 0;
};

// The registers and the control state of one subgroup. It can be started again and again for the same shader.
class Wave {
public:
    explicit Wave(const PreparedShader& prepared);

    // Lanes 0 to lanes - 1 start at the first instruction. `shared` is the workgroup's memory, if there is any.
    void start(const Launch& launch, StageIo& io, unsigned lanes, LaneMask helpers = 0,
               runtime::Region* shared = nullptr);
    // Runs up to the next workgroup barrier, and says whether the shader has ended instead.
    bool run();
    // The lanes that are helpers, or were discarded.
    LaneMask silenced() const { return silenced_; }

private:
    struct Address {
        uint8_t* bytes = nullptr; // null if it is out of range
        uint64_t simulated = 0; // if it lies in runtime::Memory
    };

    Register& result(unsigned component = 0) { return registers_[prepared_.first_register[pc_] + component]; }
    const Register& read(nir::Value value, unsigned component = 0) const {
        return registers_[prepared_.first_register[value.index()] + value.swizzle(component)];
    }
    nir::Value source(unsigned i) const { return shader_.source(shader_[pc_], i); }
    // 0 for an absent source.
    uint32_t word(nir::Value value, unsigned lane, unsigned component = 0) const {
        return value && component < value.components() ? uint32_t(read(value, component)[lane]) : 0;
    }
    float real(nir::Value value, unsigned lane, unsigned component = 0) const;
    LaneMask true_lanes(nir::Value condition) const;
    void write_active(Register& to, const Register& from) const;

    // wave.cpp
    void step(const nir::Instr& instr);
    void control(const nir::Instr& instr);
    void pass_to_phis(const nir::Instr& edge, nir::InstrId marker);
    IoSources io_sources(const nir::Instr& instr, unsigned lane) const;
    void stage_operation(const nir::Instr& instr);
    // wave_alu.cpp
    void evaluate(nir::Op op, unsigned bits, unsigned result_bits, const uint64_t* const* operands, uint64_t* results,
                  unsigned count) const;
    void alu(const nir::Instr& instr);
    void dot(const nir::Instr& instr);
    // wave_memory.cpp
    void access_variable(const nir::Instr& instr);
    void access_memory(const nir::Instr& instr);
    uint64_t atomic(const nir::Instr& instr, unsigned lane, uint64_t address);
    Address locate(const nir::Instr& instr, unsigned lane, uint32_t skip, uint32_t size);
    // wave_texture.cpp
    void texture(const nir::Instr& instr);
    runtime::Lookup lookup_of(const nir::Instr& instr, unsigned lane) const;
    runtime::Texel texture_lane(const nir::Instr& instr, unsigned lane);
    uint64_t image_atomic(const nir::Instr& instr, unsigned lane, const runtime::Texture& texture,
                          const runtime::TexelIndex& index);
    void image(const nir::Instr& instr);
    // wave_subgroup.cpp
    void derivative(const nir::Instr& instr);
    void subgroup(const nir::Instr& instr);
    void combine_lanes(const nir::Instr& instr);

    const PreparedShader& prepared_;
    const nir::Shader& shader_;
    const Launch* launch_ = nullptr;
    const StageState* state_ = nullptr;
    StageIo* io_ = nullptr;
    runtime::Region* shared_ = nullptr;

    std::vector<Register> registers_;
    std::vector<Register> in_flight_; // an edge's values, which may be the phis that receive them
    std::vector<uint8_t> scratch_;
    std::vector<LaneMask> parked_; // for each marker, the lanes that wait there
    unsigned lanes_ = 0;
    LaneMask active_ = 0;
    LaneMask silenced_ = 0;
    nir::InstrId pc_;
    uint64_t steps_ = 0;
    uint64_t counted_steps_ = 0; // those of them that the launch's counters have
};

runtime::AtomicOp runtime_atomic(nir::AtomicOp op);

} // namespace tepui::driver::interpreter
