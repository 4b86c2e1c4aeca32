// What a driver sets up for one shader stage before waves of it run: code, register counts, constants and descriptors.
#pragma once

#include <bitset>
#include <memory>

#include "freedreno/isa/core.h"
#include "freedreno/simulator/program.h"
#include "freedreno/simulator/resources.h"
#include "runtime/coverage.h"

namespace tepui::adreno {

// Waves on several threads may share one. The first to reach the preamble runs it, and the others wait for that.
struct ShaderState {
    ShaderState(const Core& runs_on, std::shared_ptr<const Program> code) : core(runs_on), program(std::move(code)) {}
    ShaderState(const Core& runs_on, std::span<const uint8_t> code, Rules rules = Rules::All)
        : ShaderState(runs_on, std::make_shared<Program>(code, runs_on, rules)) {}

    void set_const(uint32_t number, uint32_t value);
    // Makes all constants undefined, and the preamble due again.
    void forget_consts();
    // Throws if the chip has fewer samples.
    void set_sample_positions(const runtime::SamplePattern& pattern);

    // The value of an aliased output, once a wave has ended. Throws a fault if the preamble has set no such alias.
    uint32_t aliased_output(unsigned target, unsigned component, Widen widen) const;
    // An immediate or a constant that an alias names, widened if it is a half.
    uint32_t alias_value(const Operand& source, Widen widen) const;

    // At shps: says whether the calling wave is to run the preamble. If so, it must call finish_preamble().
    bool claim_preamble();
    // A preamble that was cut short by a fault is due again, so that the waves that wait for it meet the fault too.
    void finish_preamble(bool completed);

    const Core& core;
    std::shared_ptr<const Program> program;
    std::shared_ptr<const Resources> resources;

    uint32_t full_registers = max_register_vec4s; // in vec4s; using a higher one is a fault
    uint32_t const_vec4s = const_words / 4; // likewise, except for the constants that all stages share
    uint32_t private_bytes = 0; // for each lane
    uint32_t wave_lanes = single_wave_lanes;
    uint32_t branch_stack = 0; // entries; parking lanes at more addresses is a fault
    bool wide = false; // a fragment or compute shader; see result_latency()
    // For a simulated device, which must run what a GPU survives: an index past the end of registers, local memory or
    // private memory reads zero and writes nothing, and a descriptor that is marked uniform is the first lane's.
    bool forgiving = false;

    // The launch has the preamble run ahead of the waves, so it may use only the scalar ALU. See
    // suits_early_preamble().
    bool early_preamble = false;
    // What stsc copies from.
    std::array<uint32_t, 64> push_consts{};
    // What alias.rt has put in place of each component of each colour output: an immediate or a constant.
    std::array<std::array<Operand, 4>, 8> target_aliases{};

    // For rgetpos: x and y of each sample, from the pixel's centre.
    std::array<std::array<float, 2>, runtime::max_samples> sample_positions{};

    std::array<uint32_t, const_words> consts{};
    std::bitset<const_words> const_defined; // read only with Counters::trap_undefined

private:
    enum Preamble : uint32_t { Due, Running, Done };
    uint32_t preamble_ = Due; // accessed atomically
};

} // namespace tepui::adreno
