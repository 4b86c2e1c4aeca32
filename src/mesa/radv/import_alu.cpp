// The arithmetic that RDNA has one instruction for and nir has none, and what the float controls change.
#include <cmath>
#include <numbers>

#include "compiler/nir/form/idioms.h"
#include "mesa/radv/importer.h"

namespace tepui::mesa {
namespace {

struct MachineOpcode {
    nir_op theirs;
    rdna::Op ours;
    bool saturates = false;
};

// For sources and results of 32 bits. Those of an opcode that packs a vector are its components.
constexpr MachineOpcode machine_opcodes[] = {
    {nir_op_pack_half_2x16_split, rdna::Op::v_cvt_pkrtz_f16_f32},
    {nir_op_pack_half_2x16_rtz_split, rdna::Op::v_cvt_pkrtz_f16_f32},
    {nir_op_pack_half_2x16, rdna::Op::v_cvt_pkrtz_f16_f32},
    {nir_op_pack_unorm_2x16, rdna::Op::v_cvt_pknorm_u16_f32},
    {nir_op_pack_snorm_2x16, rdna::Op::v_cvt_pknorm_i16_f32},
    {nir_op_pack_uint_2x16, rdna::Op::v_cvt_pk_u16_u32},
    {nir_op_pack_sint_2x16, rdna::Op::v_cvt_pk_i16_i32},
    {nir_op_fmulz, rdna::Op::v_mul_legacy_f32},
    {nir_op_ffmaz, rdna::Op::v_fma_legacy_f32},
    {nir_op_uadd_sat, rdna::Op::v_add_nc_u32, true},
    {nir_op_usub_sat, rdna::Op::v_sub_nc_u32, true},
    {nir_op_iadd_sat, rdna::Op::v_add_nc_i32, true},
    {nir_op_isub_sat, rdna::Op::v_sub_nc_i32, true},
    {nir_op_udot_4x8_uadd, rdna::Op::v_dot4_u32_u8},
    {nir_op_udot_4x8_uadd_sat, rdna::Op::v_dot4_u32_u8, true},
    {nir_op_sdot_4x8_iadd, rdna::Op::v_dot4_i32_i8},
    {nir_op_sdot_4x8_iadd_sat, rdna::Op::v_dot4_i32_i8, true},
    {nir_op_udot_2x16_uadd, rdna::Op::v_dot2_u32_u16},
    {nir_op_udot_2x16_uadd_sat, rdna::Op::v_dot2_u32_u16, true},
    {nir_op_sdot_2x16_iadd, rdna::Op::v_dot2_i32_i16},
    {nir_op_sdot_2x16_iadd_sat, rdna::Op::v_dot2_i32_i16, true},
    {nir_op_ubfe, rdna::Op::v_bfe_u32},
    {nir_op_ibfe, rdna::Op::v_bfe_i32},
    {nir_op_bfm, rdna::Op::v_bfm_b32},
    {nir_op_ufind_msb_rev, rdna::Op::v_ffbh_u32},
    {nir_op_ifind_msb_rev, rdna::Op::v_ffbh_i32},
    {nir_op_shfr, rdna::Op::v_alignbit_b32},
    {nir_op_alignbyte_amd, rdna::Op::v_alignbyte_b32},
    {nir_op_msad_4x8, rdna::Op::v_msad_u8},
};

constexpr auto machine_opcode_rows = [] {
    std::array<const MachineOpcode*, nir_num_opcodes> rows{};
    for (const MachineOpcode& row : machine_opcodes)
        rows[row.theirs] = &row;
    return rows;
}();

} // namespace

// RADV has turned the angle into whole turns. Where that is still to be seen, nir's own opcode keeps it foldable.
nir::Value RadvImporter::sine(const nir_alu_instr& alu, Value turns) {
    const bool is_sine = alu.op == nir_op_fsin_amd;
    const nir_scalar given = nir_scalar_resolved(alu.src[0].src.ssa, alu.src[0].swizzle[0]);
    if (alu.def.num_components == 1 && nir_scalar_is_alu(given) && nir_scalar_alu_op(given) == nir_op_fmul) {
        const nir_scalar angle = nir_scalar_chase_alu_src(given, 0), factor = nir_scalar_chase_alu_src(given, 1);
        if (nir_scalar_is_const(factor) && std::fabs(nir_scalar_as_float(factor) * 2 * std::numbers::pi - 1) < 1e-7)
            return b.alu(is_sine ? nir::Op::fsin : nir::Op::fcos, channel(*angle.def, angle.comp));
    }
    const Value wide = b.f2f(turns, 32);
    return b.f2f(rdna::machine_alu(b, is_sine ? rdna::Op::v_sin_f32 : rdna::Op::v_cos_f32, wide), alu.def.bit_size);
}

// This and the next give an absent value where the importer's own translation is right.
nir::Value RadvImporter::float_mode_component(const nir_alu_instr& alu, Value x) {
    const FloatControls controls = float_controls_of(source());
    const bool is_word = b.bit_size(x) == 32;
    const bool truncates = rdna::float_mode_for(controls).rounding(rdna::Type::F16) == rdna::FloatMode::TowardZero;
    const auto as = [&](nir::Op op) { return rdna::under_float_controls(b, controls, op, x, alu.def.bit_size); };
    switch (alu.op) {
    case nir_op_fsin_amd:
    case nir_op_fcos_amd: return sine(alu, x);
    case nir_op_f2f16: return as(nir::Op::f2f);
    case nir_op_f2f16_rtz: return is_word ? rdna::to_half_towards_zero(b, x) : Value();
    case nir_op_f2f16_rtne: return is_word && truncates ? rdna::to_nearest_half(b, x) : Value();
    case nir_op_fquantize2f16: return as(nir::Op::fquantize16);
    case nir_op_frcp: return as(nir::Op::frcp);
    case nir_op_frsq: return as(nir::Op::frsq);
    case nir_op_fsqrt: return as(nir::Op::fsqrt);
    case nir_op_flog2: return as(nir::Op::flog2);
    case nir_op_fneg: return as(nir::Op::fneg);
    case nir_op_fabs: return as(nir::Op::fabs);
    default: return {};
    }
}

nir::Value RadvImporter::machine_component(const nir_alu_instr& alu, const std::array<Value, 3>& sources) {
    const MachineOpcode& row = *machine_opcode_rows[alu.op];
    // nir knows a field at a constant place, and can take it on either unit.
    if ((alu.op == nir_op_ubfe || alu.op == nir_op_ibfe) && shader().constant(sources[1]) &&
        shader().constant(sources[2]))
        return {};
    return b.target_alu(1, 32, sources[0], sources[1], sources[2],
                        uint32_t(row.ours) | (row.saturates ? rdna::saturates_bit : 0));
}

bool RadvImporter::import_alu(const nir_alu_instr& alu) {
    const nir_op_info& info = nir_op_infos[alu.op];
    const auto component = [&](unsigned source, unsigned i) {
        return channel(*alu.src[source].src.ssa, alu.src[source].swizzle[i]);
    };
    std::vector<Value> results;
    if (alu.op == nir_op_cube_amd) {
        const Value x = component(0, 0), y = component(0, 1), z = component(0, 2);
        for (const rdna::Op op :
             {rdna::Op::v_cubetc_f32, rdna::Op::v_cubesc_f32, rdna::Op::v_cubema_f32, rdna::Op::v_cubeid_f32})
            results.push_back(rdna::machine_alu(b, op, x, y, z));
    } else if (alu.op == nir_op_mqsad_4x8) {
        const Value reference = component(0, 0), low = component(1, 0), high = component(1, 1);
        for (unsigned i = 0; i < 4; ++i) {
            const Value bytes = rdna::machine_alu(b, rdna::Op::v_alignbyte_b32, high, low, b.u32(i));
            results.push_back(rdna::machine_alu(b, rdna::Op::v_msad_u8, bytes, reference, component(2, i)));
        }
    } else if (machine_opcode_rows[alu.op] != nullptr && alu.src[0].src.ssa->bit_size == 32) {
        for (unsigned i = 0; i < alu.def.num_components; ++i) {
            std::array<Value, 3> sources;
            for (unsigned n = 0; n < std::max<unsigned>(info.num_inputs, info.input_sizes[0]); ++n)
                sources[n] = info.input_sizes[0] > 1 ? component(0, n) : component(n, i);
            // The hardware has the reference second.
            if (alu.op == nir_op_msad_4x8)
                std::swap(sources[0], sources[1]);
            results.push_back(machine_component(alu, sources));
        }
    } else if (info.num_inputs == 1 && info.input_types[0] >= nir_type_float && info.output_size == 0) {
        for (unsigned i = 0; i < alu.def.num_components; ++i)
            if (const Value result = float_mode_component(alu, component(0, i)))
                results.push_back(result);
    }
    if (results.empty() || !results[0])
        return false;
    define(alu.def, results);
    return true;
}

} // namespace tepui::mesa
