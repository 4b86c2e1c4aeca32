"""The opcodes that tepui knows, with RDNA2's numbers; rdna3_opcodes.py adds RDNA3's column and rows.

Their numbers and operands are checked against llvm-mc by ci/suites/amd-isa.
"""

import formats as f
from memory_opcodes import add_memory
from opcode_table import (DUAL_CODES, FAMILIES, INVERSE, OPCODES, SWAPPED, WRITING_EXEC, add, forms_of, join_family,
                          wide_form)
from rdna3_opcodes import add_rdna3

__all__ = ["DUAL_CODES", "FAMILIES", "INVERSE", "OPCODES", "SWAPPED", "WRITING_EXEC", "forms_of", "wide_form"]


def add_scalar_alu() -> None:
    def sop2(signature: str, flags: str = "", **codes: int) -> None:
        add(f.SOP2, "Salu", signature, flags, 0, **codes)

    def sop1(signature: str, flags: str = "", **codes: int) -> None:
        add(f.SOP1, "Salu", signature, flags, 0, **codes)

    binary = "B32 <- B32 B32"
    sop2(binary, "WritesScc", s_add_u32=0, s_sub_u32=1, s_add_i32=2, s_sub_i32=3, s_min_i32=6, s_min_u32=7, s_max_i32=8,
         s_max_u32=9, s_lshl_b32=0x1e, s_lshr_b32=0x20, s_ashr_i32=0x22, s_bfe_u32=0x27, s_bfe_i32=0x28,
         s_absdiff_i32=0x2c, s_lshl1_add_u32=0x2e, s_lshl2_add_u32=0x2f, s_lshl3_add_u32=0x30, s_lshl4_add_u32=0x31)
    sop2(binary, "ReadsScc WritesScc", s_addc_u32=4, s_subb_u32=5)
    sop2(binary, s_bfm_b32=0x24, s_mul_i32=0x26, s_pack_ll_b32_b16=0x32, s_pack_lh_b32_b16=0x33,
         s_pack_hh_b32_b16=0x34, s_mul_hi_u32=0x35, s_mul_hi_i32=0x36)
    sop2("B64 <- B64 B32", "WritesScc", s_lshl_b64=0x1f, s_lshr_b64=0x21, s_bfe_u64=0x29)
    sop2("B64 <- I64 B32", "WritesScc", s_ashr_i64=0x23, s_bfe_i64=0x2a)
    sop2("B64 <- B32 B32", s_bfm_b64=0x25)
    for wide, (bits, kind) in enumerate([(32, "B32"), (64, "B64")]):
        sop2(f"{kind} <- {kind} {kind}", "ReadsScc", **{f"s_cselect_b{bits}": 0xa + wide})
        truth_tables = {"and": 8, "or": 14, "xor": 6, "andn2": 4, "orn2": 13, "nand": 7, "nor": 1, "xnor": 9}
        for index, (logic, table) in enumerate(truth_tables.items()):
            add(f.SOP2, "Salu", f"{kind} <- {kind} {kind}", "WritesScc", table,
                **{f"s_{logic}_b{bits}": 0xe + 2 * index + wide})
            add(f.SOP1, "Salu", f"{kind} <- {kind}", "WritesScc WritesExec", table,
                **{f"s_{logic}_saveexec_b{bits}": [0x3c, 0x24][wide] + index})
        add(f.SOP1, "Salu", f"{kind} <- {kind}", "WritesScc WritesExec", 2,
            **{f"s_andn1_saveexec_b{bits}": [0x44, 0x37][wide]})
        add(f.SOP1, "Salu", f"{kind} <- {kind}", "WritesScc WritesExec", truth_tables["andn2"],
            **{f"s_andn2_wrexec_b{bits}": [0x47, 0x3a][wide]})
        sop1(f"{kind} <- {kind}", "", **{f"s_mov_b{bits}": 3 + wide})
        sop1(f"{kind} <- {kind}", "WritesScc", **{f"s_not_b{bits}": 7 + wide, f"s_wqm_b{bits}": 9 + wide})
        sop1(f"{kind} <- {kind}", "", **{f"s_brev_b{bits}": 0xb + wide})
        sop1(f"B32 <- {kind}", "WritesScc", **{f"s_bcnt1_i32_b{bits}": 0xf + wide})
        sop1(f"B32 <- {kind}", "", **{f"s_ff1_i32_b{bits}": 0x13 + wide, f"s_flbit_i32_b{bits}": 0x15 + wide})
        add(f.SOPC, "Salu", f"<- {kind} B32", "WritesScc", 0,
            **{f"s_bitcmp0_b{bits}": 0xc + 2 * wide, f"s_bitcmp1_b{bits}": 0xd + 2 * wide})
    for shift in range(1, 5):
        join_family("s_lshl1_add_u32", shift, f"s_lshl{shift}_add_u32")
    sop1("B32 <- B32", s_flbit_i32=0x17, s_sext_i32_i8=0x19, s_sext_i32_i16=0x1a)
    sop1("B32 <- B32", "WritesScc", s_abs_i32=0x34)
    sop1("B32 <- I64", s_flbit_i32_i64=0x18)
    sop1("B64 <- B32", s_bitreplicate_b64_b32=0x3b)
    add(f.SOPK, "Salu", "B32 <-", s_movk_i32=0)
    add(f.SOPK, "Salu", "B32 <-", "ReadsScc ReadsDst", s_cmovk_i32=2)
    add(f.SOPK, "Salu", "B32 <-", "WritesScc ReadsDst", s_addk_i32=0xf)
    add(f.SOPK, "Salu", "B32 <-", "ReadsDst", s_mulk_i32=0x10)


def add_scalar_comparisons() -> None:
    names = {2: "eq", 5: "lg", 4: "gt", 6: "ge", 1: "lt", 3: "le"}
    for index, (condition, name) in enumerate(names.items()):
        for unsigned, (suffix, kind) in enumerate([("i32", "I32"), ("u32", "B32")]):
            code = index + 6 * unsigned
            add(f.SOPC, "Salu", f"<- {kind} {kind}", "WritesScc", condition, **{f"s_cmp_{name}_{suffix}": code})
            add(f.SOPK_READ, "Salu", f"<- {kind}", "WritesScc", condition, **{f"s_cmpk_{name}_{suffix}": code + 3})
            INVERSE[f"s_cmp_{name}_{suffix}"] = f"s_cmp_{names[7 - condition]}_{suffix}"
    add(f.SOPC, "Salu", "<- B64 B64", "WritesScc", 2, s_cmp_eq_u64=0x12)
    add(f.SOPC, "Salu", "<- B64 B64", "WritesScc", 5, s_cmp_lg_u64=0x13)
    for one, other in [("s_cmp_eq_u64", "s_cmp_lg_u64"), ("s_bitcmp0_b32", "s_bitcmp1_b32")]:
        INVERSE.update({one: other, other: one})


def add_control() -> None:
    add(f.SOPP, "Control", "<-", s_nop=0, s_endpgm=1, s_barrier=0xa, s_waitcnt=0xc, s_setprio=0xf, s_sendmsg=0x10,
        s_code_end=0x1f, s_inst_prefetch=0x20, s_clause=0x21, s_sleep=0xe, s_trap=0x12, s_waitcnt_depctr=0x23,
        s_round_mode=0x24, s_denorm_mode=0x25)
    add(f.SOP1, "Control", "B64 <-", s_getpc_b64=0x1f)
    add(f.SOP1, "Control", "<- B64", s_setpc_b64=0x20)
    add(f.SOP1, "Control", "B64 <- B64", s_swappc_b64=0x21)
    add(f.SOPP, "Branch", "<-", s_branch=2, s_cbranch_vccz=6, s_cbranch_vccnz=7, s_cbranch_execz=8, s_cbranch_execnz=9)
    add(f.SOPP, "Branch", "<-", "ReadsScc", s_cbranch_scc0=4, s_cbranch_scc1=5)
    for zero, not_zero in [("scc0", "scc1"), ("vccz", "vccnz"), ("execz", "execnz")]:
        INVERSE.update({f"s_cbranch_{zero}": f"s_cbranch_{not_zero}", f"s_cbranch_{not_zero}": f"s_cbranch_{zero}"})
    add(f.SOPK_READ, "Control", "<- B32", s_setreg_b32=0x13, s_waitcnt_vscnt=0x17)
    add(f.SOPK_LITERAL, "Control", "<- B32", s_setreg_imm32_b32=0x15)
    add(f.SOPK, "Control", "B32 <-", s_getreg_b32=0x12)


def add_vector_comparisons() -> None:
    floats = "f lt eq le gt lg ge o u nge nlg ngt nle neq nlt tru".split()
    integers = "f lt eq le gt ne ge t".split()
    families = [("f32", "F32", 0), ("f16", "F16", 0xc8), ("i32", "I32", 0x80), ("u32", "B32", 0xc0),
                ("i64", "I64", 0xa0), ("u64", "B64", 0xe0), ("f64", "F64", 0x20), ("i16", "I16", 0x88),
                ("u16", "B16", 0xa8)]
    for suffix, kind, base in families:
        names = floats if kind[0] == "F" else integers
        unit = "DoubleValu" if kind == "F64" else "Valu"
        for condition in range(1, len(names) - 1):
            code = base + condition + (0x18 if kind == "F16" and condition >= 8 else 0)
            mirrored = condition & 10 | (condition & 1) << 2 | (condition & 4) >> 2
            for prefix, result, flags, offset in [("v_cmp", "Mask", "", 0), ("v_cmpx", "_", "WritesExec", 0x10)]:
                name = f"{prefix}_{names[condition]}_{suffix}"
                add(f.VOPC, unit, f"{result} <- {kind} {kind}", flags, condition, **{name: code + offset})
                SWAPPED[name] = f"{prefix}_{names[mirrored]}_{suffix}"
                INVERSE[name] = f"{prefix}_{names[len(names) - 1 - condition]}_{suffix}"
            WRITING_EXEC[f"v_cmp_{names[condition]}_{suffix}"] = f"v_cmpx_{names[condition]}_{suffix}"
    for suffix, kind, code in [("f32", "F32", 0x88), ("f16", "F16", 0x8f), ("f64", "F64", 0xa8)]:
        unit = "DoubleValu" if kind == "F64" else "Valu"
        classes = "B16" if kind == "F16" else "B32"
        add(f.VOPC, unit, f"Mask <- {kind} {classes}", "", 0, **{f"v_cmp_class_{suffix}": code})
        add(f.VOPC, unit, f"_ <- {kind} {classes}", "WritesExec", 0, **{f"v_cmpx_class_{suffix}": code + 0x10})


def add_vector_float() -> None:
    add(f.VOP1, "Valu", "F32 <- F32", v_fract_f32=0x20, v_trunc_f32=0x21, v_ceil_f32=0x22, v_rndne_f32=0x23,
        v_floor_f32=0x24, v_frexp_mant_f32=0x40)
    add(f.VOP1, "SlowValu", "F32 <- F32", v_exp_f32=0x25, v_log_f32=0x27, v_rcp_f32=0x2a, v_rcp_iflag_f32=0x2b,
        v_rsq_f32=0x2e, v_sqrt_f32=0x33, v_sin_f32=0x35, v_cos_f32=0x36)
    add(f.VOP2, "Valu", "F32 <- F32 F32", "Commutes", v_add_f32=3, v_mul_legacy_f32=7, v_mul_f32=8, v_min_f32=0xf,
        v_max_f32=0x10)
    add(f.VOP2, "Valu", "F32 <- F32 F32", v_sub_f32=4, v_subrev_f32=5)
    add(f.VOP2, "Valu", "F32 <- F32 F32", "Commutes ReadsDst", v_fmac_f32=0x2b, v_fmac_legacy_f32=6)
    ternary = "F32 <- F32 F32 F32"
    add(f.VOP2_MK, "Valu", ternary, v_fmamk_f32=0x2c)
    add(f.VOP2_AK, "Valu", ternary, v_fmaak_f32=0x2d)
    add(f.VOP3, "Valu", ternary, "Commutes", v_fma_f32=0x14b, v_min3_f32=0x151, v_max3_f32=0x154, v_med3_f32=0x157,
        v_fma_legacy_f32=0x140)
    add(f.VOP3, "Valu", ternary, v_cubeid_f32=0x144, v_cubesc_f32=0x145, v_cubetc_f32=0x146, v_cubema_f32=0x147)
    add(f.VOP3, "Valu", "F32 <- F32 I32", v_ldexp_f32=0x362)

    add(f.VOP1, "Valu", "F16 <- F16", v_floor_f16=0x5b, v_ceil_f16=0x5c, v_trunc_f16=0x5d, v_rndne_f16=0x5e,
        v_fract_f16=0x5f, v_frexp_mant_f16=0x59)
    add(f.VOP1, "SlowValu", "F16 <- F16", v_rcp_f16=0x54, v_sqrt_f16=0x55, v_rsq_f16=0x56, v_log_f16=0x57,
        v_exp_f16=0x58, v_sin_f16=0x60, v_cos_f16=0x61)
    add(f.VOP2, "Valu", "F16 <- F16 F16", "Commutes", v_add_f16=0x32, v_mul_f16=0x35, v_max_f16=0x39, v_min_f16=0x3a)
    add(f.VOP2, "Valu", "F16 <- F16 F16", v_sub_f16=0x33, v_subrev_f16=0x34)
    add(f.VOP3, "Valu", "F16 <- F16 F16 F16", "Commutes", v_fma_f16=0x34b, v_min3_f16=0x351, v_max3_f16=0x354,
        v_med3_f16=0x357)
    add(f.VOP2, "Valu", "F16 <- F16 F16", "Commutes ReadsDst", v_fmac_f16=0x36)
    add(f.VOP2_MK, "Valu", "F16 <- F16 F16 F16", v_fmamk_f16=0x37)
    add(f.VOP2_AK, "Valu", "F16 <- F16 F16 F16", v_fmaak_f16=0x38)
    add(f.VOP2, "Valu", "F16 <- F16 I16", v_ldexp_f16=0x3b)
    add(f.VOP2, "Valu", "F16x2 <- F16x2 F16x2", "Commutes ReadsDst", v_pk_fmac_f16=0x3c)
    add(f.VOP2, "Valu", "F32 <- F16x2 F16x2", "Commutes ReadsDst", v_dot2c_f32_f16=2)
    add(f.VOP3P, "Valu", "F32 <- F16x2 F16x2 F32", v_dot2_f32_f16=0x13)
    add(f.VOP3P, "Valu", "F16x2 <- F16x2 F16x2", v_pk_add_f16=0xf, v_pk_mul_f16=0x10, v_pk_min_f16=0x11,
        v_pk_max_f16=0x12)
    add(f.VOP3P, "Valu", "F16x2 <- F16x2 F16x2 F16x2", v_pk_fma_f16=0xe)
    add(f.VOP3P, "Valu", ternary, "Mixed", v_fma_mix_f32=0x20)
    add(f.VOP3P, "Valu", "F16 <- F32 F32 F32", "Mixed", v_fma_mixlo_f16=0x21, v_fma_mixhi_f16=0x22)
    SWAPPED.update(v_sub_f32="v_subrev_f32", v_subrev_f32="v_sub_f32", v_sub_f16="v_subrev_f16",
                   v_subrev_f16="v_sub_f16")


def add_conversions() -> None:
    add(f.VOP1, "Valu", "F32 <- I32", v_cvt_f32_i32=5)
    add(f.VOP1, "Valu", "F32 <- B32", v_cvt_f32_u32=6, v_cvt_f32_ubyte0=0x11, v_cvt_f32_ubyte1=0x12,
        v_cvt_f32_ubyte2=0x13, v_cvt_f32_ubyte3=0x14)
    add(f.VOP1, "Valu", "B32 <- F32", v_cvt_u32_f32=7, v_cvt_i32_f32=8, v_cvt_flr_i32_f32=0xd, v_frexp_exp_i32_f32=0x3f)
    add(f.VOP1, "Valu", "F16 <- F32", v_cvt_f16_f32=0xa)
    add(f.VOP1, "Valu", "F32 <- F16", v_cvt_f32_f16=0xb)
    add(f.VOP2, "Valu", "B32 <- F32 F32", v_cvt_pkrtz_f16_f32=0x2f)
    add(f.VOP3, "Valu", "B32 <- F32 F32", v_cvt_pknorm_i16_f32=0x368, v_cvt_pknorm_u16_f32=0x369)
    add(f.VOP3, "Valu", "B32 <- F16 F16", v_pack_b32_f16=0x311, v_cvt_pknorm_i16_f16=0x312,
        v_cvt_pknorm_u16_f16=0x313)
    add(f.VOP3, "Valu", "B32 <- B32 B32", v_cvt_pk_u16_u32=0x36a, v_cvt_pk_i16_i32=0x36b)
    add(f.VOP3, "Valu", "B32 <- F32 B32 B32", v_cvt_pk_u8_f32=0x15e)
    add(f.VOP1, "Valu", "F16 <- B16", v_cvt_f16_u16=0x50)
    add(f.VOP1, "Valu", "F16 <- I16", v_cvt_f16_i16=0x51)
    add(f.VOP1, "Valu", "B16 <- F16", v_cvt_u16_f16=0x52)
    add(f.VOP1, "Valu", "I16 <- F16", v_cvt_i16_f16=0x53, v_frexp_exp_i16_f16=0x5a)


def add_doubles() -> None:
    def double(encoding: f.Encoding, signature: str, flags: str = "", **codes: int) -> None:
        add(encoding, "DoubleValu", signature, flags, 0, **codes)

    double(f.VOP1, "F64 <- F64", v_trunc_f64=0x17, v_ceil_f64=0x18, v_rndne_f64=0x19, v_floor_f64=0x1a, v_rcp_f64=0x2f,
           v_rsq_f64=0x31, v_sqrt_f64=0x34, v_frexp_mant_f64=0x3d, v_fract_f64=0x3e)
    double(f.VOP1, "B32 <- F64", v_cvt_i32_f64=3, v_cvt_u32_f64=0x15, v_frexp_exp_i32_f64=0x3c)
    double(f.VOP1, "F32 <- F64", v_cvt_f32_f64=0xf)
    double(f.VOP1, "F64 <- F32", v_cvt_f64_f32=0x10)
    double(f.VOP1, "F64 <- I32", v_cvt_f64_i32=4)
    double(f.VOP1, "F64 <- B32", v_cvt_f64_u32=0x16)
    double(f.VOP3, "F64 <- F64 F64", "Commutes", v_add_f64=0x164, v_mul_f64=0x165, v_min_f64=0x166, v_max_f64=0x167)
    double(f.VOP3, "F64 <- F64 F64 F64", "Commutes", v_fma_f64=0x14c)
    double(f.VOP3, "F64 <- F64 I32", v_ldexp_f64=0x168)


def add_narrow_integers() -> None:
    """16-bit integers, alone and in pairs, and the sums over the parts of a register."""
    add(f.VOP3, "Valu", "B16 <- B16 B16", "Commutes", v_add_nc_u16=0x303, v_mul_lo_u16=0x305, v_max_u16=0x309,
        v_min_u16=0x30b)
    add(f.VOP3, "Valu", "I16 <- I16 I16", "Commutes", v_add_nc_i16=0x30d, v_max_i16=0x30a, v_min_i16=0x30c)
    add(f.VOP3, "Valu", "B16 <- B16 B16", v_sub_nc_u16=0x304, v_lshrrev_b16=0x307, v_lshlrev_b16=0x314)
    add(f.VOP3, "Valu", "I16 <- I16 I16", v_sub_nc_i16=0x30e, v_ashrrev_i16=0x308)
    add(f.VOP3, "Valu", "B16 <- B16 B16 B16", "Commutes", v_mad_u16=0x340, v_min3_u16=0x353, v_max3_u16=0x356,
        v_med3_u16=0x359)
    add(f.VOP3, "Valu", "I16 <- I16 I16 I16", "Commutes", v_mad_i16=0x35e, v_min3_i16=0x352, v_max3_i16=0x355,
        v_med3_i16=0x358)
    add(f.VOP3, "Valu", "B32 <- B16 B16 B32", "Commutes", v_mad_u32_u16=0x373)
    add(f.VOP3, "Valu", "B32 <- I16 I16 B32", "Commutes", v_mad_i32_i16=0x375)

    add(f.VOP3P, "Valu", "B16x2 <- B16x2 B16x2", v_pk_mul_lo_u16=1, v_pk_lshlrev_b16=4, v_pk_lshrrev_b16=5,
        v_pk_add_u16=0xa, v_pk_sub_u16=0xb, v_pk_max_u16=0xc, v_pk_min_u16=0xd)
    add(f.VOP3P, "Valu", "I16x2 <- I16x2 I16x2", v_pk_add_i16=2, v_pk_sub_i16=3, v_pk_ashrrev_i16=6, v_pk_max_i16=7,
        v_pk_min_i16=8)
    add(f.VOP3P, "Valu", "B16x2 <- B16x2 B16x2 B16x2", v_pk_mad_u16=9)
    add(f.VOP3P, "Valu", "I16x2 <- I16x2 I16x2 I16x2", v_pk_mad_i16=0)

    add(f.VOP3P, "Valu", "B32 <- I16x2 I16x2 B32", v_dot2_i32_i16=0x14)
    add(f.VOP3P, "Valu", "B32 <- B16x2 B16x2 B32", v_dot2_u32_u16=0x15)
    add(f.VOP3P, "Valu", "B32 <- B32 B32 B32", v_dot4_i32_i8=0x16, v_dot4_u32_u8=0x17)
    add(f.VOP2, "Valu", "B32 <- B32 B32", "Commutes ReadsDst", v_dot4c_i32_i8=0xd)
    add(f.VOP3, "Valu", "B32 <- B32 B32 B32", v_sad_u8=0x15a, v_sad_u32=0x15d, v_msad_u8=0x171)
    add(f.VOP3, "SlowValu", "B128 <- B64 B32 B128", v_mqsad_u32_u8=0x175)


def add_vector_integer() -> None:
    binary, ternary = "B32 <- B32 B32", "B32 <- B32 B32 B32"
    add(f.VOP1, "Valu", "B32 <- B32", v_mov_b32=1, v_not_b32=0x37, v_bfrev_b32=0x38, v_ffbh_u32=0x39, v_ffbl_b32=0x3a,
        v_ffbh_i32=0x3b)
    add(f.VOP1, "Valu", "B32 <- B32", "OneForm ReadsDst", v_swap_b32=0x65)
    add(f.VOP1, "Valu", "<-", "OneForm", v_nop=0)
    add(f.VOP2, "Valu", "B32 <- B32 B32 Mask", v_cndmask_b32=1)
    add(f.VOP2, "Valu", binary, "Commutes", v_mul_i32_i24=9, v_mul_u32_u24=0xb, v_min_i32=0x11, v_max_i32=0x12,
        v_min_u32=0x13, v_max_u32=0x14, v_and_b32=0x1b, v_or_b32=0x1c, v_xor_b32=0x1d, v_xnor_b32=0x1e,
        v_add_nc_u32=0x25, v_mul_hi_i32_i24=0xa, v_mul_hi_u32_u24=0xc)
    add(f.VOP2, "Valu", binary, v_lshrrev_b32=0x16, v_ashrrev_i32=0x18, v_lshlrev_b32=0x1a, v_sub_nc_u32=0x26,
        v_subrev_nc_u32=0x27)
    add(f.VOP2, "Valu", "B32 Mask <- B32 B32 Mask", v_add_co_ci_u32=0x28, v_sub_co_ci_u32=0x29,
        v_subrev_co_ci_u32=0x2a)
    add(f.VOP3_CARRY, "Valu", "B32 Mask <- B32 B32", v_add_co_u32=0x30f, v_sub_co_u32=0x310, v_subrev_co_u32=0x319)
    add(f.VOP3, "Valu", ternary, v_mad_i32_i24=0x142, v_mad_u32_u24=0x143, v_bfe_u32=0x148, v_bfe_i32=0x149,
        v_bfi_b32=0x14a, v_alignbit_b32=0x14e, v_min3_i32=0x152, v_min3_u32=0x153, v_max3_i32=0x155, v_max3_u32=0x156,
        v_med3_i32=0x158, v_med3_u32=0x159, v_xor3_b32=0x178, v_perm_b32=0x344, v_xad_u32=0x345, v_lshl_add_u32=0x346,
        v_add_lshl_u32=0x347, v_add3_u32=0x36d, v_lshl_or_b32=0x36f, v_and_or_b32=0x371, v_or3_b32=0x372,
        v_alignbyte_b32=0x14f)
    add(f.VOP3, "Valu", binary, v_bfm_b32=0x363, v_bcnt_u32_b32=0x364, v_mbcnt_lo_u32_b32=0x365,
        v_mbcnt_hi_u32_b32=0x366, v_sub_nc_i32=0x376, v_add_nc_i32=0x37f)
    add(f.VOP3, "SlowValu", binary, "Commutes", v_mul_lo_u32=0x169, v_mul_hi_u32=0x16a, v_mul_hi_i32=0x16c)
    add(f.VOP3_CARRY, "SlowValu", "B64 Mask <- B32 B32 B64", v_mad_u64_u32=0x176)
    add(f.VOP3_CARRY, "SlowValu", "B64 Mask <- I32 I32 I64", v_mad_i64_i32=0x177)
    add(f.VOP3, "Valu", "B64 <- B32 B64", "NarrowBus", v_lshlrev_b64=0x2ff, v_lshrrev_b64=0x300)
    add(f.VOP3, "Valu", "B64 <- B32 I64", "NarrowBus", v_ashrrev_i64=0x301)
    SWAPPED.update(v_sub_nc_u32="v_subrev_nc_u32", v_subrev_nc_u32="v_sub_nc_u32")

    add(f.VOP1_TO_SGPR, "Valu", "B32 <- B32", v_readfirstlane_b32=2)
    add(f.VOP3_TO_SGPR, "Valu", binary, "IgnoresExec", v_readlane_b32=0x360)
    add(f.VOP3, "Valu", binary, "IgnoresExec ReadsDst", v_writelane_b32=0x361)
    add(f.VOP3, "Valu", ternary, "ReadsDst", v_permlane16_b32=0x377, v_permlanex16_b32=0x378)
    add(f.VINTRP, "Valu", "F32 <- F32", "ReadsM0", v_interp_p1_f32=0)
    add(f.VINTRP, "Valu", "F32 <- F32", "ReadsM0 ReadsDst", v_interp_p2_f32=1)
    add(f.VINTRP_MOVE, "Valu", "F32 <-", "ReadsM0", v_interp_mov_f32=2)
    add(f.VOP3_INTERP, "Valu", "F32 <- F32", "ReadsM0", v_interp_p1ll_f16=0x342)
    add(f.VOP3_INTERP, "Valu", "F16 <- F32 F32", "ReadsM0", v_interp_p2_f16=0x35a)


add_scalar_alu()
add_scalar_comparisons()
add_control()
add_vector_comparisons()
add_vector_float()
add_conversions()
add_vector_integer()
add_doubles()
add_narrow_integers()
add_memory()
add(f.EXP, "Export", "<- Varies Varies Varies Varies", exp=0)
add_rdna3()
