// The shaders that registers point at, and the state that all their waves get from the GPU.
#pragma once

#include "amd/device/gpu.h"
#include "amd/device/registers/registers.h"
#include "amd/simulator/program_cache.h"
#include "amd/simulator/wave.h"

namespace tepui::amd_device {

// What every stage's first resource register says. The caller adds LDS and scratch.
rdna::ProgramConfig program_config(const Model& model, uint32_t rsrc1, uint32_t wave_size);

// The scratch ring of the compute or the graphics stages, from its TMPRING_SIZE register.
struct ScratchRing {
    ScratchRing(const Model& model, uint32_t size_register);

    uint32_t bytes_per_wave, waves;
};

// Any thread may call these.
class Programs {
public:
    explicit Programs(Gpu& gpu) : gpu_(gpu) {}

    // For a known program the cost is a comparison of its bytes, so call it once for a draw and not for each wave.
    std::shared_ptr<const rdna::Executable> load(uint64_t address, const rdna::ProgramConfig& config);
    // Gives waves the GDS, the image layouts, the border colours and the other programs to which they may jump.
    void connect(rdna::Environment& environment, uint64_t border_colors);
    rdna::ProgramCache& cache() { return cache_; }

private:
    Gpu& gpu_;
    rdna::ProgramCache cache_;
};

// An address in two registers, which hold its bits from 8 and from 40 up.
inline uint64_t address_in(uint32_t low, uint32_t high) {
    return (uint64_t{high & 0xff} << 32 | low) << 8;
}

// The same for a register and the one after it.
template <typename Register>
uint64_t address_in(const Registers& registers) {
    return address_in(registers.word<Register>(), registers.word<Register>(1));
}

} // namespace tepui::amd_device
