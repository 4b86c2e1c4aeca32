// A program as the simulator runs it: decoded and checked once, for any number of waves.
#pragma once

#include <span>
#include <vector>

#include "amd/isa/codec.h"

namespace tepui::rdna {

// The fields of the program resource registers that change how code runs.
struct ProgramConfig {
    uint32_t wave_size = 64;
    uint32_t vgpr_count = 256;
    uint32_t lds_bytes = 0;
    uint32_t scratch_bytes_per_wave = 0;
    bool flush_f32_denormals = true;
    bool round_f16_to_zero = false;
};

// An instruction, with what the simulator would otherwise look up each time that it runs.
struct Step {
    Instr instr;
    const OpInfo* op = nullptr;
    std::array<uint8_t, SlotCount> sizes{};
    uint8_t cycles = 1;
    uint32_t target = 0; // of a branch
};

class Executable {
public:
    // Faults on a hazard, and on a VGPR beyond the configured count.
    Executable(std::span<const uint32_t> code, const ProgramConfig& config);

    const ProgramConfig& config() const { return config_; }
    std::span<const Step> steps() const { return steps_; }
    [[noreturn]] void fault(uint32_t index, const char* message) const;

private:
    ProgramConfig config_;
    std::vector<Step> steps_;
    std::vector<uint32_t> offsets_;
};

} // namespace tepui::rdna
