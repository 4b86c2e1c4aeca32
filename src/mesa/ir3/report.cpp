// The figures by which ci/compare-compilers judges a variant. They are taken from its encoded code and from what the
// driver will program, by one rule, whichever compiler made it. Mesa's disassembler must take the code as well.
#include "freedreno/isa/core.h"
#include "freedreno/isa/counts.h"
#include "freedreno/isa/estimate.h"
#include "mesa/ir3/disassembler.h"
#include "mesa/switch/switch.h"
#include "tepui_ir3.h"
#include "util/shader_log.h"
#include "util/text.h"

#include "ir3_shader.h"
#include "util/log.h"
#include "util/u_debug.h"

namespace tepui::mesa {
namespace {

// The core whose instructions Mesa's compiler uses, with the sizes of the chip itself.
adreno::Core judged_core_of(const ir3_compiler& compiler) {
    adreno::Core core = compiler.gen >= 7         ? adreno::a750_core
                        : compiler.has_scalar_alu ? adreno::a660_core
                                                  : adreno::a630_core;
    core.max_waves = compiler.max_waves;
    core.register_vec4s = compiler.reg_size_vec4;
    core.branch_stack_entries = compiler.branchstack_size;
    core.shared_bytes = compiler.local_mem_size;
    return core;
}

uint32_t resident_waves_of(const ir3_shader_variant& variant, const adreno::Core& core, uint32_t registers,
                           uint32_t lanes) {
    const uint32_t waves =
        std::min(core.waves_by_registers(registers, lanes), core.waves_by_branch_stack(variant.branchstack));
    if (variant.type != MESA_SHADER_COMPUTE || variant.shared_size == 0 || variant.local_size_variable)
        return waves;
    const uint32_t invocations = variant.local_size[0] * variant.local_size[1] * variant.local_size[2];
    return std::min(waves, core.waves_by_shared_memory(variant.shared_size, divide_up(invocations, lanes)));
}

std::string figures_of(const ir3_shader_variant& variant) {
    const std::span code(reinterpret_cast<const uint8_t*>(variant.bin), size_t{4} * variant.info.sizedwords);
    disassemble_with_mesa(code, variant.compiler->gen);
    const adreno::Core core = judged_core_of(*variant.compiler);
    const std::vector<adreno::Instruction> program = adreno::decode_program(code, core);
    const bool is_wide = variant.type == MESA_SHADER_FRAGMENT || variant.type == MESA_SHADER_COMPUTE;
    std::vector<uint8_t> prefetched;
    for (unsigned i = 0; i < variant.num_sampler_prefetch; ++i)
        prefetched.push_back(variant.sampler_prefetch[i].wrmask);
    const adreno::Counts counts = adreno::count_program(program, is_wide);
    const adreno::CycleEstimate estimate = adreno::estimate_cycles(program, is_wide, prefetched);

    const uint32_t lanes = variant.info.double_threadsize ? adreno::double_wave_lanes : adreno::single_wave_lanes;
    const uint32_t registers = variant.info.max_reg + 1;
    const uint32_t waves = resident_waves_of(variant, core, registers, lanes);
    return fmt::format("{} inst, {} inst+preamble, {} cycles, {} cycles+preamble, {} nops, {} sstall, {} systall, "
                       "{} waves, {} lanes, {} full, {} loops, {} scratch",
                       counts.instructions, counts.instructions + counts.preamble, estimate.cycles,
                       estimate.cycles + estimate.preamble_cycles, counts.nops, counts.ss_stalls, counts.sy_stalls,
                       waves, waves * lanes, registers, estimate.loops, variant.pvtmem_size);
}

} // namespace
} // namespace tepui::mesa

void tepui_ir3_report(ir3_shader_variant* variant) {
    static const bool is_wanted = debug_get_bool_option("TEPUI_ESTIMATES", false);
    // Whether a second variant with fewer constants is made at all depends on the compiler.
    if (!is_wanted || variant->key.safe_constlen)
        return;
    const char* stage = ir3_shader_stage(variant);
    try {
        mesa_log(MESA_LOG_INFO, "tepui", "%s shader: %s", stage, tepui::mesa::figures_of(*variant).c_str());
    } catch (const std::exception& error) {
        mesa_log(MESA_LOG_ERROR, "tepui", "cannot judge a %s shader: %s", stage, error.what());
    }
}

// The GPU fetches whole groups of instructions, so the padding after the code is logged too.
void tepui_ir3_log(const ir3_shader* shader, const ir3_shader_variant* variant) {
    if (tepui::shader_log::is_kept() && variant->bin != nullptr)
        tepui::mesa::log_code(*shader->nir, {std::as_bytes(std::span(variant->bin, variant->info.size / 4)),
                                             variant->binning_pass, uint32_t(variant->info.max_waves), "waves"});
}
