// What RADV hands to its back end for one program: a shader, or two stages that the hardware runs as one.
#pragma once

#include <span>

#include "aco_interface.h"
#include "amd/isa/instr.h"
#include "compiler/nir/nir.h"

namespace tepui::mesa {

struct RadvRequest {
    const aco_compiler_options& options;
    const aco_shader_info& info;
    const ac_shader_args& args;
    std::span<nir_shader* const> shaders;
    bool is_robust = false;

    gl_shader_stage first_stage() const { return shaders.front()->info.stage; }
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

// The mode that a shader's float controls ask for. Denormals of 32 bits are slow to keep, and the others are free.
inline rdna::FloatMode float_mode_of(const nir_shader& shader) {
    using Mode = rdna::FloatMode;
    const unsigned controls = shader.info.float_controls_execution_mode;
    const bool others_truncate = nir_is_rounding_mode_rtz(controls, 16) || nir_is_rounding_mode_rtz(controls, 64);
    const bool others_flush = nir_is_denorm_flush_to_zero(controls, 16) || nir_is_denorm_flush_to_zero(controls, 64);
    return {uint8_t((nir_is_rounding_mode_rtz(controls, 32) ? Mode::TowardZero : Mode::NearestEven) |
                    (others_truncate ? Mode::TowardZero : Mode::NearestEven) << 2 |
                    (nir_is_denorm_preserve(controls, 32) ? Mode::Keep : Mode::Flush) << 4 |
                    (others_flush ? Mode::Flush : Mode::Keep) << 6)};
}

} // namespace tepui::mesa
