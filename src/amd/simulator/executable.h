// A program as the simulator runs it: decoded and checked once, for any number of waves on any number of threads.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "amd/isa/codec.h"
#include "amd/simulator/lanes.h"

namespace tepui::runtime {
class Memory;
}

namespace tepui::rdna {

// The fields of the program resource registers that change how code runs. DX10_CLAMP is on, and IEEE_MODE off.
struct ProgramConfig {
    uint32_t wave_size = 64;
    uint32_t vgpr_count = 256;
    uint32_t lds_bytes = 0;
    uint32_t scratch_bytes_per_wave = 0;
    FloatMode float_mode;
    // These follow the others. Each has 32 lanes, which the two halves of a wave64 share.
    uint32_t shared_vgpr_count = 0;
    // A workgroup may span two compute units, whose first caches do not keep each other's accesses in order.
    bool wgp_mode = true;
    Generation generation = Generation::Rdna2;

    bool operator==(const ProgramConfig&) const = default;
};

class Wave;
struct Step;
struct KernelCall;
using Handler = void (*)(Wave& wave, const Step& step);
using Kernel = void (*)(const KernelCall& call);

// How DPP or a permute moves values: in every row of 16 lanes alike, from that row or the one that `row_flip` names.
struct RowPattern {
    LaneMask enabled = ~LaneMask{0}; // the lanes that may be written
    std::array<uint8_t, 16> from{};
    uint16_t valid = 0xffff; // a bit for each lane whose source lies in the row
    uint8_t row_flip = 0;
    bool fetches_idle = false;
    bool bound = false; // a lane with no source then reads 0; otherwise it is switched off
};

// An instruction, with all that the simulator would otherwise work out each time that it runs.
struct Step {
    Instr instr;
    const OpInfo* op = nullptr;
    Handler run = nullptr;
    std::array<uint8_t, SlotCount> sizes{};
    uint8_t cycles = 1, latency = 1;
    bool stores_attribute = false; // to the attribute ring
    uint32_t target = 0; // of a branch
    // The values of those of Src0 to Src2 that are constants.
    std::array<uint64_t, 3> constants{};

    // The rest is for the vector ALU.
    Kernel kernel = nullptr;
    std::array<Reg, 3> sources{}; // an opcode that reads its destination has that last
    uint8_t source_count = 0;
    uint8_t modified_sources = 0; // a bit for each that does not go to the kernel as it is
    bool modified_result = false;
    RowPattern dpp;
    Handler run_unshared = nullptr; // what `run` wraps, if the result is a shared VGPR
    const Step* halves = nullptr; // the two of a dual instruction
};

// The type in which a source is read. The instruction chooses it for v_fma_mix.
Type source_type(const Instr& instr, Slot slot);
// An inline constant or a literal, widened as the hardware does for the type.
uint64_t constant_value(Reg reg, uint32_t literal_bits, Type type);

class Executable {
public:
    // Faults on a hazard, and on a VGPR beyond the configured count. `address` is what s_getpc counts from.
    Executable(std::span<const uint32_t> code, const ProgramConfig& config, uint64_t address = 0);
    // The code at an address, as far as its branches lead. Where it jumps to is a program of its own.
    Executable(runtime::Memory& memory, uint64_t address, const ProgramConfig& config);

    const ProgramConfig& config() const { return config_; }
    uint64_t code_hash() const { return code_hash_; } // only of code that came from memory
    // One more step, which faults, follows these.
    std::span<const Step> steps() const { return std::span(steps_).first(steps_.size() - 1); }
    uint64_t address_of(const Step& step) const { return address_ + uint64_t{4} * offsets_[&step - steps_.data()]; }
    // Whether memory still holds the code that this was made from.
    bool is_current(const runtime::Memory& memory) const;
    // Of buffers, global memory or images: the order of workgroups may then show in the results.
    bool has_memory_atomics() const { return has_memory_atomics_; }
    // To those, or to GDS. The attribute ring does not count, since each subgroup has its own part.
    bool writes_memory() const { return writes_memory_; }
    [[noreturn]] void fault(const Step& step, const char* message) const;

private:
    void make_steps(const Program& program);

    ProgramConfig config_;
    uint64_t address_, code_hash_ = 0;
    std::vector<uint32_t> words_; // only of code that came from memory
    std::vector<Step> steps_;
    std::vector<std::unique_ptr<std::array<Step, 2>>> dual_halves_;
    std::vector<uint32_t> offsets_;
    bool has_memory_atomics_ = false, writes_memory_ = false;
};

} // namespace tepui::rdna
