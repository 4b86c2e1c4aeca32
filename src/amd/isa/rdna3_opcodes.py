"""RDNA3's column of the opcode table: the rows that it drops, renumbers and renames, and those that it adds.

A row that is not named here keeps its number and its name. An `Op` always has RDNA2's name.
"""

import re
from collections.abc import Callable

import formats as f
from memory_opcodes import ATOMICS, BUFFER_ADDRESS
from opcode_table import DUAL_CODES, OPCODES, Opcode, add, join_family

DROPPED = (r"v_interp_.*|v_dot2_[iu]32_.*|v_dot4c?_i32_i8|s_mem(real)?time|.*_atomic_f.*_x2|image_atomic_f.*|"
           r"image_gather4_(c|l|b|c_l|c_b)_o")

# Runs of opcodes with consecutive numbers, by the first. `*` is 32 and then 64 bits, and `_` is one that tepui lacks.
RUNS = [
    (6, "s_absdiff_i32 _ s_lshl_b* s_lshr_b* s_ashr_i* s_lshl1_add_u32 s_lshl2_add_u32 s_lshl3_add_u32 s_lshl4_add_u32 "
     "s_min_i32 s_min_u32 s_max_i32 s_max_u32 s_and_b* s_or_b* s_xor_b* s_nand_b* s_nor_b* s_xnor_b* s_andn2_b* "
     "s_orn2_b* s_bfe_u32 s_bfe_i32 s_bfe_u64 s_bfe_i64 s_bfm_b* s_mul_i32 s_mul_hi_u32 s_mul_hi_i32 _ s_cselect_b*"),
    (0, "s_mov_b* _ _ s_brev_b* _ _ s_ff1_i32_b* s_flbit_i32_b* s_flbit_i32 s_flbit_i32_i64 s_sext_i32_i8 "
     "s_sext_i32_i16"),
    (0x14, "s_bitreplicate_b64_b32 s_abs_i32 _ _ s_bcnt1_i32_b* _ _ s_wqm_b* s_not_b* s_and_saveexec_b* "
     "s_or_saveexec_b* s_xor_saveexec_b* s_nand_saveexec_b* s_nor_saveexec_b* s_xnor_saveexec_b* s_andn1_saveexec_b* "
     "_ _ s_andn2_saveexec_b* s_orn2_saveexec_b* _ _ s_andn2_wrexec_b*"),
    (0x47, "s_getpc_b64 s_setpc_b64 s_swappc_b64"),
    (0x10, "s_cmp_eq_u64 s_cmp_lg_u64"),
    (0x11, "s_getreg_b32 s_setreg_b32 s_setreg_imm32_b32 _ _ _ _ s_waitcnt_vscnt"),
    (3, "s_sleep s_inst_prefetch s_clause _ _ s_waitcnt_depctr s_waitcnt"),
    (0x10, "s_trap s_round_mode s_denorm_mode"),
    (0x20, "s_branch s_cbranch_scc0 s_cbranch_scc1 s_cbranch_vccz s_cbranch_vccnz s_cbranch_execz s_cbranch_execnz"),
    (0x30, "s_endpgm _ _ _ _ s_setprio s_sendmsg _ _ _ _ _ _ s_barrier"),
    (0x7d, "v_cmp_class_f16 v_cmp_class_f*"),
    (0xfd, "v_cmpx_class_f16 v_cmpx_class_f*"),
    (0x18, "v_lshlrev_b32 v_lshrrev_b32 v_ashrrev_i32"),
    (0x20, "v_add_co_ci_u32 v_sub_co_ci_u32 v_subrev_co_ci_u32"),
    (0x209, "v_fma_legacy_f32 v_mad_i32_i24 v_mad_u32_u24 v_cubeid_f32 v_cubesc_f32 v_cubetc_f32 v_cubema_f32 "
     "v_bfe_u32 v_bfe_i32 v_bfi_b32 v_fma_f* _ v_alignbit_b32 v_alignbyte_b32 _ v_min3_f32 v_min3_i32 v_min3_u32 "
     "v_max3_f32 v_max3_i32 v_max3_u32 v_med3_f32 v_med3_i32 v_med3_u32 v_sad_u8 _ _ v_sad_u32 v_cvt_pk_u8_f32"),
    (0x239, "v_msad_u8 _ _ _ v_mqsad_u32_u8 _ _ v_xor3_b32 v_mad_u16 _ _ v_perm_b32 v_xad_u32 v_lshl_add_u32 "
     "v_add_lshl_u32 v_fma_f16 v_min3_f16 v_min3_i16 v_min3_u16 v_max3_f16 v_max3_i16 v_max3_u16 v_med3_f16 "
     "v_med3_i16 v_med3_u16 _ v_mad_i16 _ v_add3_u32 v_lshl_or_b32 v_and_or_b32 v_or3_b32 v_mad_u32_u16 "
     "v_mad_i32_i16 v_permlane16_b32 v_permlanex16_b32"),
    (0x2fe, "v_mad_u64_u32 v_mad_i64_i32 v_add_co_u32 v_sub_co_u32 v_subrev_co_u32"),
    (0x31c, "v_ldexp_f32 v_bfm_b32 v_bcnt_u32_b32 v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32 v_cvt_pknorm_i16_f32 "
     "v_cvt_pknorm_u16_f32 v_cvt_pk_u16_u32 v_cvt_pk_i16_i32 v_sub_nc_i32 v_add_nc_i32 v_add_f64 v_mul_f64 v_min_f64 "
     "v_max_f64 v_ldexp_f64 v_mul_lo_u32 v_mul_hi_u32 v_mul_hi_i32"),
    (0x338, "v_lshlrev_b16 v_lshrrev_b16 v_ashrrev_i16 _ v_lshlrev_b64 v_lshrrev_b64 v_ashrrev_i64"),
    (0x2b, "buffer_gl0_inv buffer_gl1_inv"),
    (0x79, "ds_add_rtn_f32"),
    (6, "image_store image_store_mip _ _ " + " ".join(f"image_atomic_{name}" for name in ATOMICS if name[0] != "f")),
    (0x17, "image_get_resinfo"),
    (0x2f, "image_gather4 image_gather4_l image_gather4_b image_gather4_lz image_gather4_c image_gather4_c_lz "
     "image_gather4_o image_gather4_lz_o image_gather4_c_lz_o image_get_lod image_sample_d_g16 image_sample_c_d_g16 "
     "image_sample_d_o_g16 image_sample_c_d_o_g16"),
    (0x54, "image_sample_c_d_cl_g16 image_sample_d_cl_o_g16 image_sample_c_d_cl_o_g16"),
    (0x5f, "image_sample_d_cl_g16 _ _ _ image_gather4_c_l image_gather4_c_b"),
]

# Each is applied in turn to RDNA2's name.
RENAMINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    ("andn1", "and_not0"), ("(and|or)n2", r"\1_not1"), ("^s_ff1", "s_ctz"), ("^s_flbit_i32_b", "s_clz_i32_u"),
    ("^s_flbit", "s_cls"), ("^s_inst_prefetch", "s_set_inst_prefetch_distance"), ("_flr_", "_floor_"),
    ("ffbh_u32", "clz_i32_u32"), ("ffbh", "cls"), ("ffbl", "ctz_i32"), ("legacy", "dx9_zero"), ("dot2c", "dot2acc"),
    ("_pk(rtz|norm)", r"_pk_\1"),
    ("dwordx2", "b64"), ("dwordx3", "b96"), ("dwordx4", "b128"), ("dwordx8", "b256"), ("dwordx16", "b512"),
    ("dword", "b32"), ("(load)_ubyte", r"\1_u8"), ("_sbyte", "_i8"), ("_byte", "_b8"), ("_ushort", "_u16"),
    ("_sshort", "_i16"), ("_short", "_b16"), (r"^((?!ds_)\w+_(?:load|store))_(\w+?)_(d16(?:_hi)?)", r"\1_\3_\2"),
    (r"^((?!image)\w+_atomic)_(?:([fu])(m..|cmpswap)|s(m..))$", lambda m: f"{m[1]}_{m[3] or m[4]}_{m[2] or 'i'}32"),
    (r"_atomic_(?:u(m..)|s(m..))_x2", lambda m: f"_atomic_{m[1] or m[2]}_{'u' if m[1] else 'i'}64"),
    (r"^((?!image)\w+_atomic_(?:add|sub|inc|dec))(_x2)?$", lambda m: f"{m[1]}_u{64 if m[2] else 32}"),
    (r"^((?!image)\w+_atomic_[a-z]+)(_x2)?$", lambda m: f"{m[1]}_b{64 if m[2] else 32}"),
    ("^ds_read", "ds_load"), ("^ds_write", "ds_store"), ("^ds_wrxchg", "ds_storexchg"), ("^ds_cmpst", "ds_cmpstore"),
    ("^(ds_load|ds_store)2st64", r"\1_2addr_stride64"), ("^(ds_load|ds_store)2", r"\1_2addr"), ("_inreg$", ""),
]


def renumber(first: int, names: list[str]) -> None:
    for code, name in enumerate(names, first):
        if name in OPCODES and f.RDNA3 in OPCODES[name].codes:
            OPCODES[name].codes[f.RDNA3] = code


def renumber_comparison(op: Opcode) -> None:
    firsts = {"f16": 0, "f32": 0x10, "f64": 0x20, "i16": 0x30, "u16": 0x38, "i32": 0x40, "u32": 0x48, "i64": 0x50,
              "u64": 0x58}
    op.codes[f.RDNA3] = firsts[op.name[-3:]] + op.condition + 0x80 * ("WritesExec" in op.flags)


def renumber_memory() -> None:
    words, halves = ["dword", "dwordx2", "dwordx3", "dwordx4"], ["ubyte_d16", "sbyte_d16", "short_d16"]
    accesses = [*(f"load_{name}" for name in ["ubyte", "sbyte", "ushort", "sshort", *words]),
                *(f"store_{name}" for name in ["byte", "short", *words]),
                *(f"load_{name}{half}" for half in ["", "_hi"] for name in halves),
                "store_byte_d16_hi", "store_short_d16_hi"]
    for prefix in ["buffer", "global", "flat", "scratch"]:
        renumber(0x10, [f"{prefix}_{name}" for name in accesses])
        atomics = [f"{prefix}_atomic_{name}" for name in ATOMICS]
        renumber(0x33, [*atomics[:4], "_", *atomics[4:-3], *(f"{name}_x2" for name in atomics[:-3])])
        renumber(0x50, atomics[-3:])
    renumber(8, [f"buffer_{verb}_format_d16_{'xyzw'[:count]}" for verb in ["load", "store"] for count in range(1, 5)])
    for first, levels in [(0x1b, ["", "_d", "_l", "_b", "_lz"]), (0x40, ["_cl", "_d_cl", "_b_cl"])]:
        renumber(first, [f"image_sample{c}{level}{o}" for o in ["", "_o"] for c in ["", "_c"] for level in levels])


def new(encoding: f.Encoding, unit: str, signature: str, flags: str = "", **codes: int) -> None:
    add(encoding, unit, signature, flags, 0, **codes)
    for name, code in codes.items():
        OPCODES[name].codes = {f.RDNA3: code}


def add_scalar_and_memory_rows() -> None:
    new(f.SOP2, "Salu", "B32 <- B32 B32", s_pack_hl_b32_b16=0x35)
    new(f.SOPP, "Control", "<-", s_delay_alu=7, s_wait_event=0xb)
    new(f.SOP1_MESSAGE, "Smem", "B64 <-", s_sendmsg_rtn_b64=0x4d)
    for prefix, encoding, address in [("buffer", f.MUBUF_STORE, BUFFER_ADDRESS), ("global", f.GLOBAL, "Varies B64 _"),
                                      ("flat", f.FLAT, "B64 _ _")]:
        new(encoding, "Vmem", f"B32 <- {address} B32", "Loads Stores", **{f"{prefix}_atomic_add_f32": 0x56})
        join_family(f"{prefix}_atomic_swap", len(ATOMICS), f"{prefix}_atomic_add_f32")
    # Streamout's lock and counters. RDNA2 has the first too, but needs none of them.
    new(f.DS, "Lds", "B32 <- B32", "Loads Stores Streamout", ds_ordered_count=0x3f)
    new(f.DS, "Lds", "B32 <- _ B32", "Loads Stores Streamout", ds_add_gs_reg_rtn=0x7a, ds_sub_gs_reg_rtn=0x7b)
    new(f.LDSDIR, "ParameterLoad", "B32 <-", "ReadsM0", lds_param_load=0)


def add_vector_rows() -> None:
    new(f.VOP1, "Valu", "B16 <- B16", v_mov_b16=0x1c, v_not_b16=0x69)
    new(f.VOP1, "Valu", "B16 <- B16", "OneForm ReadsDst", v_swap_b16=0x66)
    new(f.VOP1, "Valu", "B32 <- B32", "OneForm", v_permlane64_b32=0x67)
    new(f.VOP1, "Valu", "B32 <- I16", v_cvt_i32_i16=0x6a)
    new(f.VOP1, "Valu", "B32 <- B16", v_cvt_u32_u16=0x6b)
    new(f.VOP3, "Valu", "B16 <- B16 B16", "Commutes", v_and_b16=0x362, v_or_b16=0x363, v_xor_b16=0x364)
    new(f.VOP3, "Valu", "B16 <- B16 B16 Mask", v_cndmask_b16=0x25d)
    for suffix, kind, code in [("f32", "F32", 0x25e), ("f16", "F16", 0x260), ("u32", "B32", 0x262),
                               ("i32", "B32", 0x264)]:
        new(f.VOP3, "Valu", f"{kind} <- {kind} {kind} {kind}", "Commutes",
            **{f"v_maxmin_{suffix}": code, f"v_minmax_{suffix}": code + 1})
    new(f.VOP3P, "Valu", "B32 <- B32 B32 B32", "SignsInNeg", v_dot4_i32_iu8=0x16)
    new(f.VOP3P, "SlowValu", "Matrix <- B256 B256 Matrix", v_wmma_f32_16x16x16_f16=0x40, v_wmma_f16_16x16x16_f16=0x42)
    new(f.VOP3P, "SlowValu", "Matrix <- B128 B128 Matrix", "SignsInNeg", v_wmma_i32_16x16x16_iu8=0x44)
    new(f.VINTERP, "Valu", "F32 <- F32 F32 F32", v_interp_p10_f32=0, v_interp_p2_f32_inreg=1)
    new(f.VINTERP, "Valu", "F32 <- F16 F32 F16", v_interp_p10_f16_f32=2)
    new(f.VINTERP, "Valu", "F16 <- F16 F32 F32", v_interp_p2_f16_f32=3)
    new(f.VOPD, "Valu", "B32 B32 <- B32 Varies B32 Varies", v_dual=0)
    # Those from 16 up can only be the second half.
    halves = ("fmac_f32 fmaak_f32 fmamk_f32 mul_f32 add_f32 sub_f32 subrev_f32 mul_legacy_f32 mov_b32 cndmask_b32 "
              "max_f32 min_f32 dot2c_f32_f16 _ _ _ add_nc_u32 lshlrev_b32 and_b32")
    DUAL_CODES.update({f"v_{name}": code for code, name in enumerate(halves.split()) if name != "_"})


def add_rdna3() -> None:
    for op in OPCODES.values():
        if not re.fullmatch(DROPPED, op.name):
            op.codes[f.RDNA3] = op.codes[f.RDNA2]
            if op.encoding is f.VOPC and op.condition != 0:
                renumber_comparison(op)
    for first, run in RUNS:
        names = re.sub(r"(\w+)\*", r"\g<1>32 \g<1>64", run).split()
        assert all(name == "_" or name in OPCODES for name in names), run
        renumber(first, names)
    renumber_memory()
    add_scalar_and_memory_rows()
    add_vector_rows()
    for op in OPCODES.values():
        op.rdna3_name = op.name
        for pattern, replacement in RENAMINGS:
            op.rdna3_name = re.sub(pattern, replacement, op.rdna3_name)
