// The execution modes and decorations that steer arithmetic: denormals, rounding and fast math.
//
// nir has one flag, `exact`, for all that a shader can forbid. So whatever withholds one liberty withholds them all.
#include "compiler/nir/form/arithmetic.h"
#include "compiler/spirv/newer_enums.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {

bool Reader::allows_fast_math(uint64_t mode) {
    constexpr uint32_t every_liberty = SpvFPFastMathModeNotNaNMask | SpvFPFastMathModeNotInfMask |
                                       SpvFPFastMathModeNSZMask | SpvFPFastMathModeAllowRecipMask |
                                       newer::fast_math_transforms;
    return (mode & SpvFPFastMathModeFastMask) != 0 || (mode & every_liberty) == every_liberty;
}

bool Reader::read_arithmetic_mode() {
    switch (word(2)) {
    case SpvExecutionModeSignedZeroInfNanPreserve: forced_flags_ |= nir::flag::exact; break;
    case SpvExecutionModeDenormPreserve:
    case SpvExecutionModeDenormFlushToZero:
    case SpvExecutionModeRoundingModeRTZ: read_float_control(); break;
    case newer::mode_fast_math_default: fast_math_modes_.push_back(at_); break;
    case SpvExecutionModeDerivativeGroupLinearNV: derivative_group_ = DerivativeGroup::Linear; break;
    case SpvExecutionModeDerivativeGroupQuadsNV: derivative_group_ = DerivativeGroup::Quads; break;
    // These always hold: nir's lanes rejoin as early as they can, and the capability for quad control counts as a use
    // of quad operations, with which helper lanes take part in every subgroup operation.
    case SpvExecutionModeRoundingModeRTE:
    case SpvExecutionModeSubgroupUniformControlFlowKHR:
    case newer::mode_maximally_reconverges:
    case newer::mode_quad_derivatives:
    case newer::mode_require_full_quads: break;
    default: return false;
    }
    return true;
}

void Reader::read_float_control() {
    const uint32_t size = word(3);
    require(size == 16 || size == 32 || size == 64, "a float has 16, 32 or 64 bits");
    FloatControls& controls = interface_.float_controls;
    if (word(2) == SpvExecutionModeDenormPreserve) {
        controls.keeps_denormals |= size;
        if (size != 64)
            need(size == 16 ? ShaderFeature::PreserveDenormals16 : ShaderFeature::PreserveDenormals32);
        if (size != 32) // nir keeps these anyway
            return;
        shader_.form.keeps_denormals = true;
    } else if (word(2) == SpvExecutionModeDenormFlushToZero) {
        controls.flushes_denormals |= size;
        need(size == 64 ? ShaderFeature::FlushDenormals64 : ShaderFeature::FlushDenormals);
        shader_.form.strict_floats = true;
    } else {
        controls.rounds_to_zero |= size;
        need(ShaderFeature::RoundTowardsZero);
        shader_.form.strict_floats = true;
    }
    // This keeps the linker from moving arithmetic into a stage with other controls.
    forced_flags_ |= nir::flag::exact;
}

// These modes name constants, which are defined after them.
void Reader::finish_arithmetic_modes() {
    for (const uint32_t mode : fast_math_modes_) {
        seek(mode);
        if (!allows_fast_math(constant_at(4)))
            forced_flags_ |= nir::flag::exact;
    }
    if (derivative_group_ == DerivativeGroup::None)
        return;
    const std::array<uint32_t, 3>& size = interface_.workgroup_size;
    const bool forms_quads = derivative_group_ == DerivativeGroup::Linear ? interface_.workgroup_invocations() % 4 == 0
                                                                          : (size[0] | size[1]) % 2 == 0;
    require(entry_.stage == Stage::Compute && forms_quads, "the workgroup cannot be divided into derivative groups");
}

// An OpFConvert, which may have a rounding mode of its own.
Value Reader::convert_float() {
    const Value x = float_number(3);
    const Type& type = number_result_type();
    require(type.base == BaseType::Float, "the result type does not fit the conversion");
    const uint32_t mode = id_at(2).first_decoration != 0 ? decorations_of(id_at(2)).rounding : none;
    const bool truncates = (interface_.float_controls.rounds_to_zero & type.bit_size) != 0;
    const uint32_t usual = truncates ? SpvFPRoundingModeRTZ : SpvFPRoundingModeRTE;
    if (mode == none || mode == usual || type.bit_size >= b.bit_size(x))
        return b.f2f(x, type.bit_size);
    require(mode <= SpvFPRoundingModeRTN, "the rounding mode is unknown");
    return narrow_float(b, x, type.bit_size, nir::Rounding(mode));
}

} // namespace tepui::spirv
