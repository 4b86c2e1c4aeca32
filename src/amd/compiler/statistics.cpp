#include "amd/compiler/statistics.h"

#include <algorithm>

#include "util/bits.h"
#include "util/text.h"

namespace tepui::rdna {
namespace {

// Four SIMDs share 128 KiB of LDS, which is handed out in blocks of 1 KiB.
uint32_t resident_waves(const ShaderLaunch& launch, const Interface& interface) {
    const uint32_t by_registers = waves_per_simd(launch.vgprs, launch.wave_size);
    if (launch.lds_bytes == 0)
        return by_registers;
    const uint32_t threads = interface.stage == Stage::Compute
                                 ? interface.workgroup_invocations()
                                 : std::max(launch.max_vertices, launch.max_primitives * launch.amplification);
    return std::min(by_registers,
                    divide_up(128 / divide_up(launch.lds_bytes, 1024) * divide_up(threads, launch.wave_size), 4));
}

} // namespace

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
    statistics.occupancy = fragment ? waves : waves * launch.wave_size / 32;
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
            format("FS shader: %u inst, %u code-size, %u vgprs, %u waves, %u spills, %u scratch, %u color-outputs",
                   statistics.instructions, bytes, launch.vgprs, waves, statistics.spills, statistics.scratch_bytes,
                   selection.color_outputs);
}

} // namespace tepui::rdna
