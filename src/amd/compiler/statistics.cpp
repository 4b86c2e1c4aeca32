#include "amd/compiler/statistics.h"

#include <algorithm>

#include "util/bits.h"
#include "util/text.h"

namespace tepui::rdna {

// Four SIMDs share 128 KiB of LDS, which is handed out in blocks of 1 KiB.
uint32_t waves_by_lds(uint32_t bytes, const ShaderLaunch& launch, const Interface& interface) {
    const uint32_t threads = interface.stage == Stage::Compute
                                 ? interface.workgroup_invocations()
                                 : std::max(launch.max_vertices, launch.max_primitives * launch.amplification);
    return divide_up(128 / divide_up(bytes, 1024) * divide_up(threads, launch.wave_size), 4);
}

uint32_t resident_waves(const ShaderLaunch& launch, const Interface& interface) {
    const uint32_t by_registers = waves_per_simd(launch.vgprs, launch.wave_size);
    return launch.lds_bytes == 0 ? by_registers
                                 : std::min(by_registers, waves_by_lds(launch.lds_bytes, launch, interface));
}

uint32_t reported_occupancy(uint32_t waves, const ShaderLaunch& launch, const Interface& interface) {
    return interface.stage == Stage::Fragment ? waves : waves * launch.wave_size / 32;
}

void count_statistics(const MachineCode& code, const ShaderLaunch& launch, const Interface& interface,
                      const Selection& selection, Statistics& statistics) {
    const bool fragment = interface.stage == Stage::Fragment;
    // Mesa's main part leaves every colour in a VGPR, so ours is charged a move for each that it does not.
    statistics.instructions = selection.scalar_colors;
    uint32_t bytes = 4 * selection.scalar_colors, waits = 0;
    for (const Line& line : code.lines) {
        if (fragment && line.epilog)
            continue;
        ++statistics.instructions;
        bytes += 4 * size_in_dwords(line.instr);
        waits += line.instr.op == Op::s_waitcnt;
    }
    const uint32_t waves = resident_waves(launch, interface);
    statistics.occupancy = reported_occupancy(waves, launch, interface);
    statistics.scratch_bytes = launch.scratch_bytes_per_wave;
    statistics.counters.insert(statistics.counters.end(), {{"wave_size", launch.wave_size},
                                                           {"vgprs", launch.vgprs},
                                                           {"user_sgprs", uint32_t(launch.user_words.size() + 2)},
                                                           {"lds_bytes", launch.lds_bytes},
                                                           {"code_bytes", bytes},
                                                           {"waits", waits},
                                                           {"all_instructions", uint32_t(code.lines.size())}});
    if (fragment)
        statistics.shader_db_line =
            fmt::format("FS shader: {} inst, {} code-size, {} vgprs, {} waves, {} spills, {} scratch, {} color-outputs",
                        statistics.instructions, bytes, launch.vgprs, waves, statistics.spills,
                        statistics.scratch_bytes, selection.color_outputs);
}

} // namespace tepui::rdna
