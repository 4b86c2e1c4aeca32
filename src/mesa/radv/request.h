// What RADV hands to its back end for one program: a shader, or two stages that the hardware runs as one.
#pragma once

#include <span>

#include "aco_interface.h"
#include "amd/compiler/float_mode.h"
#include "compiler/nir/nir.h"

namespace tepui::mesa {

struct RadvRequest {
    const aco_compiler_options& options;
    const aco_shader_info& info;
    const ac_shader_args& args;
    std::span<nir_shader* const> shaders;
    bool is_robust = false;

    gl_shader_stage first_stage() const { return shaders.front()->info.stage; }
    rdna::Generation generation() const {
        return options.gfx_level >= GFX11 ? rdna::Generation::Rdna3 : rdna::Generation::Rdna2;
    }
    gl_shader_stage last_stage() const { return shaders.back()->info.stage; }
    // Shader objects compile the two stages apart. The first then ends by jumping to the second.
    bool is_first_part() const {
        return info.merged_shader_compiled_separately &&
               (first_stage() == MESA_SHADER_VERTEX || first_stage() == MESA_SHADER_TESS_EVAL);
    }
    bool is_second_part() const { return info.merged_shader_compiled_separately && !is_first_part(); }

    // The first register of an argument.
    rdna::Reg register_of(unsigned index) const {
        return args.args[index].file == AC_ARG_SGPR ? rdna::sgpr(args.args[index].offset)
                                                    : rdna::vgpr(args.args[index].offset);
    }
    rdna::Reg register_of(ac_arg argument) const {
        return argument.used ? register_of(argument.arg_index) : rdna::Reg{};
    }
};

inline FloatControls float_controls_of(const nir_shader& shader) {
    const unsigned mode = shader.info.float_controls_execution_mode;
    FloatControls controls;
    for (const uint8_t bits : {16, 32, 64}) {
        controls.keeps_denormals |= nir_is_denorm_preserve(mode, bits) ? bits : 0;
        controls.flushes_denormals |= nir_is_denorm_flush_to_zero(mode, bits) ? bits : 0;
        controls.rounds_to_zero |= nir_is_rounding_mode_rtz(mode, bits) ? bits : 0;
    }
    return controls;
}

inline rdna::FloatMode float_mode_of(const nir_shader& shader) {
    return rdna::float_mode_for(float_controls_of(shader));
}

} // namespace tepui::mesa
