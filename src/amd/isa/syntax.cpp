// The names of registers and modifiers in assembly text. They are LLVM's.
#include <algorithm>

#include "amd/isa/tables.h"
#include "util/text.h"

namespace tepui::rdna {

const ModifierSyntax& syntax(Modifier modifier) {
    using enum ModifierStyle;
    static constexpr std::string_view selects[] = {"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"};
    static constexpr std::string_view unused[] = {"UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"};
    static constexpr std::string_view dims[] = {
        "SQ_RSRC_IMG_1D",       "SQ_RSRC_IMG_2D",       "SQ_RSRC_IMG_3D",      "SQ_RSRC_IMG_CUBE",
        "SQ_RSRC_IMG_1D_ARRAY", "SQ_RSRC_IMG_2D_ARRAY", "SQ_RSRC_IMG_2D_MSAA", "SQ_RSRC_IMG_2D_MSAA_ARRAY"};
    static constexpr ModifierSyntax table[] = {
        {"offset", Special},
        {"quad_perm", Special},
        {"mul", Special},
        {"op_sel", BitList, &Instr::op_sel},
        {"op_sel_hi", BitList, &Instr::op_sel_hi},
        {"neg_lo", BitList, &Instr::neg},
        {"neg_hi", BitList, &Instr::abs},
        {"clamp", Flag, &Instr::clamp},
        {"dst_sel", Named, &Instr::dst_sel, selects},
        {"dst_unused", Named, &Instr::dst_unused, unused},
        {"src0_sel", Named, &Instr::src0_sel, selects},
        {"src1_sel", Named, &Instr::src1_sel, selects},
        {"row_mask", Hex, &Instr::row_mask},
        {"bank_mask", Hex, &Instr::bank_mask},
        {"bound_ctrl", Decimal, &Instr::bound_ctrl},
        {"fi", Decimal, &Instr::fi},
        {"glc", Flag, &Instr::glc},
        {"slc", Flag, &Instr::slc},
        {"dlc", Flag, &Instr::dlc},
        {"offen", Flag, &Instr::offen},
        {"idxen", Flag, &Instr::idxen},
        {"offset0", Decimal, &Instr::offset0},
        {"offset1", Decimal, &Instr::offset1},
        {"dmask", Hex, &Instr::dmask},
        {"dim", Named, &Instr::dim, dims},
        {"unorm", Flag, &Instr::unorm},
        {"done", Flag, &Instr::done},
        {"compr", Flag, &Instr::compr},
        {"vm", Flag, &Instr::vm},
        {"a16", Flag, &Instr::a16},
        {"d16", Flag, &Instr::d16},
        {"dpp8", Special},
        {"gds", Flag, &Instr::gds},
        {"tfe", Flag, &Instr::tfe},
        {"lwe", Flag, &Instr::lwe},
        {"format", Decimal, &Instr::format},
        {"high", Flag, &Instr::high},
        {"wait_exp", Special},
        {"wait_vdst", Special},
    };
    return table[unsigned(modifier)];
}

std::span<const NamedValue> special_registers() {
    static constexpr NamedValue table[] = {{"vcc", vcc, 2},
                                           {"vcc_lo", vcc},
                                           {"vcc_hi", vcc + 1},
                                           {"m0", m0},
                                           {"exec", exec, 2},
                                           {"exec_lo", exec},
                                           {"exec_hi", exec_hi},
                                           {"null", null_reg},
                                           {"src_scc", scc},
                                           {"scc", scc},
                                           {"src_pops_exiting_wave_id", pops_exiting_wave_id}};
    return table;
}

std::span<const NamedValue> float_constants() {
    static constexpr NamedValue table[] = {{"0.5", 240},  {"-0.5", 241}, {"1.0", 242},
                                           {"-1.0", 243}, {"2.0", 244},  {"-2.0", 245},
                                           {"4.0", 246},  {"-4.0", 247}, {"0.15915494", 248}};
    return table;
}

std::span<const NamedValue> dpp_controls() {
    static constexpr NamedValue table[] = {{"row_shl", DppRowShl, 16},
                                           {"row_shr", DppRowShr, 16},
                                           {"row_ror", DppRowRor, 16},
                                           {"row_mirror", DppRowMirror},
                                           {"row_half_mirror", DppRowHalfMirror},
                                           {"row_share", DppRowShare, 16},
                                           {"row_xmask", DppRowXmask, 16}};
    return table;
}

std::string hardware_register_text(uint16_t imm) {
    static constexpr NamedValue names[] = {{"MODE", HwMode},
                                           {"FLAT_SCR_LO", HwFlatScratchLo},
                                           {"FLAT_SCR_HI", HwFlatScratchHi},
                                           {"SHADER_CYCLES", HwShaderCycles}};
    const HardwareField field = HardwareField::unpack(imm);
    std::string name = fmt::format("{}", field.id);
    for (const NamedValue& known : names)
        if (known.value == field.id)
            name = fmt::format("HW_REG_{}", known.name);
    return field.lowest == 0 && field.width == 32 ? fmt::format("hwreg({})", name)
                                                  : fmt::format("hwreg({}, {}, {})", name, field.lowest, field.width);
}

std::span<const std::string_view> delay_names() {
    static constexpr std::string_view names[] = {
        "NO_DEP",        "VALU_DEP_1",    "VALU_DEP_2",        "VALU_DEP_3",   "VALU_DEP_4",   "TRANS32_DEP_1",
        "TRANS32_DEP_2", "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3"};
    return names;
}

std::span<const std::string_view> skip_names() {
    static constexpr std::string_view names[] = {"SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"};
    return names;
}

std::string message_text(uint16_t imm, Generation generation) {
    static constexpr NamedValue since_rdna3[] = {{"HS_TESSFACTOR", message_hs_tessfactor},
                                                 {"DEALLOC_VGPRS", message_dealloc_vgprs},
                                                 {"GS_ALLOC_REQ", message_gs_alloc_req},
                                                 {"RTN_GET_REALTIME", message_get_realtime}};
    if (!traits(generation).has_legacy_stages) {
        const auto* known = std::ranges::find(since_rdna3, imm, &NamedValue::value);
        return known != std::end(since_rdna3) ? fmt::format("sendmsg(MSG_{})", known->name) : fmt::format("{}", imm);
    }
    static constexpr std::string_view operations[] = {"NOP", "CUT", "EMIT", "EMIT_CUT"};
    const unsigned kind = imm & 15, operation = imm >> 4 & 15, stream = imm >> 8;
    if (imm == message_gs_alloc_req || imm == message_ordered_ps_done)
        return imm == message_gs_alloc_req ? "sendmsg(MSG_GS_ALLOC_REQ)" : "sendmsg(MSG_ORDERED_PS_DONE)";
    if (imm == message_gs_done)
        return "sendmsg(MSG_GS_DONE, GS_OP_NOP)";
    if (kind == message_gs && operation != 0 && operation < 4 && stream < 4)
        return fmt::format("sendmsg(MSG_GS, GS_OP_{}, {})", operations[operation], stream);
    return fmt::format("{}", imm);
}

std::string export_target_name(unsigned target, Generation generation) {
    if (target < MrtZ)
        return fmt::format("mrt{}", target);
    if (target >= Pos0 && target < Pos0 + 5)
        return fmt::format("pos{}", target - Pos0);
    if (target >= Param0)
        return traits(generation).has_attribute_ring ? "" : fmt::format("param{}", target - Param0);
    if (target == NullTarget)
        return traits(generation).has_export_flags ? "null" : "";
    if (target == DualSource0 || target == DualSource1)
        return generation >= Generation::Rdna3 ? fmt::format("dual_src_blend{}", target - DualSource0) : "";
    return target == MrtZ ? "mrtz" : target == PrimitiveTarget ? "prim" : "";
}

std::string mnemonic(Op op, Encoding encoding, Generation generation) {
    const OpInfo& opcode = info(op);
    const bool interpolates = opcode.has(OpFlag::ReadsM0);
    const bool is_only_long = encoding == opcode.encoding && !is_short_vector(encoding);
    const bool several = opcode.encodings[unsigned(generation)] != uint64_t{1} << unsigned(encoding) && !is_only_long;
    return std::string(op_name(op, generation)) + (several || interpolates ? info(encoding).suffix : "");
}

} // namespace tepui::rdna
