// Runs a few lines of assembly as a compute shader.
#pragma once

#include "amd/isa/text.h"
#include "amd/simulator/descriptor.h"
#include "amd/simulator/launch.h"
#include "amd/simulator/program_cache.h"
#include "util/error.h"

namespace tepui::rdna {

struct BenchSettings {
    uint32_t threads = 64, wave_size = 64;
    bool trap_undefined = true, wgp_mode = true;
    uint64_t step_limit = 1000;
    std::string later_part; // code that lies at the address in s[4:5]
    Generation generation = Generation::Rdna2;
};

// Runs `body` with the thread's number in v0, four times that in v1 and a buffer in s[0:3], then stores v2 there. Word
// N of the buffer starts as 0x80402000 + N. v16 and up are shared in a wave64.
inline std::vector<uint32_t> run_assembly(const std::string& body, const BenchSettings& settings = {}) {
    const std::string end =
        fmt::format("\n{} v2, v1, s[0:3], 0 offen\ns_endpgm", op_name(Op::buffer_store_dword, settings.generation));
    const uint32_t bytes = 4 * settings.threads;
    runtime::Memory memory;
    runtime::Counters counters{.step_limit = settings.step_limit, .trap_undefined = settings.trap_undefined};
    const runtime::Region& buffer = memory.allocate("buffer", bytes);
    for (uint32_t i = 0; i < settings.threads; ++i)
        memory.store(buffer.address() + 4 * i, 0x80402000 + i);
    const Executable executable(assemble("v_lshlrev_b32 v1, 2, v0\n" + body + end, settings.generation),
                                {.wave_size = settings.wave_size,
                                 .vgpr_count = 16,
                                 .lds_bytes = bytes,
                                 .shared_vgpr_count = settings.wave_size == 64 ? 8U : 0,
                                 .wgp_mode = settings.wgp_mode,
                                 .generation = settings.generation});
    ComputeLauncher launcher(executable, memory, counters, nullptr);
    ProgramCache programs;
    runtime::Region gds("GDS", 0, 256, runtime::Fill::Zero);
    launcher.environment().programs = &programs;
    launcher.environment().gds = &gds;
    StreamoutCounters streamout;
    launcher.environment().streamout = &streamout;
    const BufferDescriptor descriptor = pack_descriptor(Buffer{buffer.address(), bytes}, settings.generation);
    launcher.user_sgprs.assign(descriptor.begin(), descriptor.end());
    if (!settings.later_part.empty()) {
        std::vector<uint32_t> code = assemble(settings.later_part + end, settings.generation);
        code.resize(code.size() + prefetch_dwords, ~0U);
        launcher.user_sgprs.emplace_back(memory.allocate_words("later part", code).address());
        launcher.user_sgprs.emplace_back(0);
    }
    launcher.dispatch({.workgroup_size = {settings.threads, 1, 1}}, {1, 1, 1});
    return words_from_bytes(buffer.bytes());
}

// Empty if there is none.
inline std::string fault_of(const std::string& body, const BenchSettings& settings = {}) {
    try {
        run_assembly(body, settings);
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

} // namespace tepui::rdna
