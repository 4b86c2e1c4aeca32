// What a driver sets up for one shader stage before waves of it run: code, register counts, constants and descriptors.
#pragma once

#include <bitset>
#include <vector>

#include "freedreno/isa/core.h"
#include "freedreno/isa/footprint.h"
#include "runtime/texture.h"
#include "util/bits.h"

namespace tepui::adreno {

using LaneMask = __uint128_t;

constexpr LaneMask first_lanes(unsigned count) {
    return count >= double_wave_lanes ? ~LaneMask{0} : (LaneMask{1} << count) - 1;
}

// Repeats a mask of four lanes over the whole wave.
constexpr LaneMask in_every_quad(unsigned lanes) {
    return ~LaneMask{0} / 15 * lanes;
}

void for_each_lane(LaneMask lanes, auto visit) {
    for (unsigned first = 0; lanes != 0; first += 64, lanes >>= 64)
        for_each_bit(uint64_t(lanes), [&](unsigned lane) { visit(first + lane); });
}

// A buffer is a texture of 32-bit words, as it is for the hardware.
struct Descriptor {
    runtime::Texture texture;
    runtime::Sampler sampler;

    static Descriptor buffer(uint64_t address, uint32_t bytes);
    // The same memory as a texture of bytes.
    static Descriptor byte_view(uint64_t address, uint32_t bytes);
};

using DescriptorTable = std::vector<Descriptor>;

struct ShaderState {
    // Decodes the code, once for all launches.
    ShaderState(const Core& runs_on, std::span<const uint8_t> code);

    void set_const(uint32_t number, uint32_t value);
    // Makes all constants undefined, and the preamble due again.
    void forget_consts();

    const Core& core;
    std::vector<Instruction> program;
    std::vector<Footprint> footprints;

    uint32_t full_registers = max_register_vec4s; // in vec4s; using a higher one is a fault
    uint32_t private_bytes = 0; // for each lane
    uint32_t wave_lanes = single_wave_lanes;
    uint32_t branch_stack = 0; // entries; parking lanes at more addresses is a fault
    bool wide = false; // see result_latency()

    std::array<uint32_t, const_words> consts{};
    std::bitset<const_words> const_defined;
    bool preamble_done = false;

    DescriptorTable textures, samplers, images, uniform_buffers;
    std::array<DescriptorTable, 8> bindless;
};

} // namespace tepui::adreno
