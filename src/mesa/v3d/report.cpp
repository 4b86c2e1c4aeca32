// The figures by which ci/compare-compilers judges a variant. They are taken from its encoded code and from what the
// driver will program, by one rule, whichever compiler made it.
#include "broadcom/compiler/backend.h"
#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/estimate.h"
#include "mesa/switch/switch.h"
#include "mesa/v3d/request.h"
#include "util/shader_log.h"
#include "util/text.h"

#include "util/log.h"
#include "util/u_debug.h"

void tepui_v3d_report(const v3d_compiler* compiler, const char* stage, const v3d_prog_data* prog_data,
                      const uint64_t* code, uint32_t instructions) {
    using namespace tepui;
    static const bool is_wanted = debug_get_bool_option("TEPUI_ESTIMATES", false);
    if (!is_wanted)
        return;
    try {
        const qpu::Device& device = v3d::device_of(mesa::v3d_chip_of(*compiler));
        const qpu::CycleEstimate estimate =
            qpu::estimate_cycles(device, qpu::decode_program(device, {code, instructions}), prog_data->threads);
        const std::string figures =
            fmt::format("{} inst, {} cycles, {} threads, {} loops, {} scratch", instructions, estimate.cycles,
                        prog_data->threads, estimate.loops, prog_data->spill_size);
        mesa_log(MESA_LOG_INFO, "tepui", "%s shader: %s", stage, figures.c_str());
    } catch (const std::exception& error) {
        mesa_log(MESA_LOG_ERROR, "tepui", "cannot judge a %s shader: %s", stage, error.what());
    }
}

void tepui_v3d_log(const v3d_compiler* compiler, const v3d_key* key, v3d_prog_data** prog_data,
                   const nir_shader* shader, const uint64_t* code, const uint32_t* code_bytes) {
    using namespace tepui::mesa;
    if (tepui::shader_log::is_kept() && code != nullptr)
        log_code(*shader, {std::as_bytes(std::span(code, *code_bytes / sizeof(*code))),
                           V3dRequest{*compiler, *key, *shader}.is_binning(), (*prog_data)->threads, "threads"});
}
