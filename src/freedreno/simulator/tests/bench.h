// Runs assembly text in one workgroup, for the simulator's tests.
#pragma once

#include <functional>

#include "freedreno/isa/assembly.h"
#include "freedreno/simulator/descriptor_writer.h"
#include "freedreno/simulator/dispatch.h"
#include "util/error.h"

namespace tepui::adreno {

struct Outcome {
    std::string fault;
    std::vector<uint32_t> words;
};

// Runs one workgroup, with the local id in r0.xyz and a buffer as image 0. The texture's words count from 0.
inline Outcome simulate(
    const std::string& text, uint32_t invocations = 4,
    const std::function<void(ShaderState&)>& adjust = [](ShaderState&) {}, runtime::Texture texture = {},
    const Core& core = a630_core) {
    runtime::Memory memory;
    runtime::Counters counters{.step_limit = 10000};
    const runtime::Region& buffer = memory.allocate("buffer", 4 * invocations);
    ShaderState shader(core, encode_program(assemble(text)));
    texture.address = memory.allocate_words("texture", std::array{0U, 1U, 2U, 3U}).address();
    DescriptorWriter writer(memory);
    shader.resources =
        writer.upload({.textures = {writer.describe_texture(texture, false)},
                       .images = {describe_buffer(buffer.address(), invocations)},
                       .samplers = {writer.describe_sampler({}, false)},
                       .uniform_buffers = {writer.describe_uniform_buffer(buffer.address(), 4 * invocations)}});
    shader.full_registers = 4;
    shader.private_bytes = 8;
    shader.branch_stack = 1;
    adjust(shader);
    counters.trap_undefined = !shader.forgiving;
    Outcome outcome;
    try {
        run_dispatch(shader, {.local_size = {invocations, 1, 1}, .shared_bytes = 512, .local_id_register = 0}, memory,
                     counters);
    } catch (const Error& error) {
        outcome.fault = error.what();
    }
    for (uint32_t i = 0; i < invocations; ++i)
        outcome.words.push_back(memory.load(buffer.address() + 4 * i));
    return outcome;
}

inline bool faults_with(const std::string& text, const char* complaint) {
    return simulate(text).fault.find(complaint) != std::string::npos;
}

inline const std::string store_r1x = "\n(rpt5)nop\n stib.b.untyped.1d.u32.1.imm r1.x, r0.x, 0\n end";

} // namespace tepui::adreno
