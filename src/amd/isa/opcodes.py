"""The RDNA2 opcodes that tepui knows. Their numbers and operands are checked against llvm-mc by ci/suites/amd-isa."""

from dataclasses import dataclass, field

import formats as f


@dataclass
class Opcode:
    name: str
    encoding: f.Encoding
    code: int
    unit: str
    types: dict[str, str]  # by operand slot
    flags: list[str]
    condition: int = 0  # see OpInfo in instr.h, as for the next
    variant: int = 0
    forms: list[tuple[f.Encoding, int]] = field(default_factory=list)  # its number in each of its encodings


OPCODES: dict[str, Opcode] = {}
SWAPPED: dict[str, str] = {}  # the opcode that gives the same result with its first two sources exchanged
INVERSE: dict[str, str] = {}  # the comparison or branch with the opposite result
WRITING_EXEC: dict[str, str] = {}  # the v_cmpx of a v_cmp
FAMILIES: dict[tuple[str, int], str] = {}  # by the family's head and the member's variant


def other_forms(op: Opcode) -> list[tuple[f.Encoding, int]]:
    narrow = not any(kind.endswith("64") for kind in op.types.values())
    extended = narrow and "OneForm" not in op.flags
    if op.encoding is f.VOP1 and "OneForm" not in op.flags:
        return [(f.VOP3, op.code + 0x180)] + [(f.VOP1_SDWA, op.code), (f.VOP1_DPP, op.code)] * extended
    if op.encoding is f.VOP2:
        wide = f.VOP3_CARRY if "sdst" in op.types else f.VOP3
        sdwa = "ReadsDst" not in op.flags and "pkrtz" not in op.name
        return [(wide, op.code + 0x100), (f.VOP2_DPP, op.code)] + [(f.VOP2_SDWA, op.code)] * sdwa
    if op.encoding is f.VOPC:
        sdwa = extended and "dst" in op.types
        return [(f.VOP3_TO_SGPR, op.code)] + [(f.VOPC_SDWA, op.code), (f.VOPC_SDWA_VCC, op.code)] * sdwa
    return []


def add(encoding: f.Encoding, unit: str, signature: str, flags: str = "", condition: int = 0, **codes: int) -> None:
    """`signature` is "RESULTS <- SOURCES" in operand types; `_` skips a slot."""
    results, sources = (side.split() for side in signature.split("<-"))
    slots = [*zip(f.SLOTS[:2], results), *zip(f.SLOTS[2:], sources)]
    for name, code in codes.items():
        types = {slot: kind for slot, kind in slots if kind != "_"}
        op = Opcode(name, encoding, code, unit, types, [x for x in flags.split() if x != "Commutes"], condition)
        op.forms = [(encoding, code), *other_forms(op)]
        OPCODES[name] = op
        if "Commutes" in flags:
            SWAPPED[name] = name


def join_family(head: str, variant: int, name: str) -> None:
    """Opcodes that differ only in a size, an atomic operation or optional operands are found through one of them."""
    OPCODES[name].variant = variant
    FAMILIES[head, variant] = name


def wide_form(op: Opcode) -> str:
    """The scalar opcode that does the same to 64 bits, as the lane masks of a wave64 need."""
    name = op.name.removesuffix("32") + "64"
    return name if op.unit == "Salu" and name in OPCODES else "none"


def add_scalar_alu() -> None:
    def sop2(signature: str, flags: str = "", **codes: int) -> None:
        add(f.SOP2, "Salu", signature, flags, 0, **codes)

    def sop1(signature: str, flags: str = "", **codes: int) -> None:
        add(f.SOP1, "Salu", signature, flags, 0, **codes)

    binary = "B32 <- B32 B32"
    sop2(binary, "WritesScc", s_add_u32=0, s_sub_u32=1, s_add_i32=2, s_sub_i32=3, s_min_i32=6, s_min_u32=7, s_max_i32=8,
         s_max_u32=9, s_lshl_b32=0x1e, s_lshr_b32=0x20, s_ashr_i32=0x22, s_bfe_u32=0x27, s_bfe_i32=0x28,
         s_lshl1_add_u32=0x2e, s_lshl2_add_u32=0x2f, s_lshl3_add_u32=0x30, s_lshl4_add_u32=0x31)
    sop2(binary, "ReadsScc WritesScc", s_addc_u32=4, s_subb_u32=5)
    sop2(binary, s_bfm_b32=0x24, s_mul_i32=0x26, s_pack_ll_b32_b16=0x32, s_mul_hi_u32=0x35, s_mul_hi_i32=0x36)
    sop2("B64 <- B64 B32", "WritesScc", s_lshl_b64=0x1f, s_lshr_b64=0x21, s_ashr_i64=0x23, s_bfe_u64=0x29)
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
        sop1(f"{kind} <- {kind}", "", **{f"s_mov_b{bits}": 3 + wide})
        sop1(f"{kind} <- {kind}", "WritesScc", **{f"s_not_b{bits}": 7 + wide, f"s_wqm_b{bits}": 9 + wide})
        sop1(f"B32 <- {kind}", "WritesScc", **{f"s_bcnt1_i32_b{bits}": 0xf + wide})
        sop1(f"B32 <- {kind}", "", **{f"s_ff1_i32_b{bits}": 0x13 + wide, f"s_flbit_i32_b{bits}": 0x15 + wide})
        add(f.SOPC, "Salu", f"<- {kind} B32", "WritesScc", 0,
            **{f"s_bitcmp0_b{bits}": 0xc + 2 * wide, f"s_bitcmp1_b{bits}": 0xd + 2 * wide})
    for shift in range(1, 5):
        join_family("s_lshl1_add_u32", shift, f"s_lshl{shift}_add_u32")
    sop1("B32 <- B32", s_brev_b32=0xb, s_flbit_i32=0x17, s_sext_i32_i8=0x19, s_sext_i32_i16=0x1a)
    sop1("B32 <- B32", "WritesScc", s_abs_i32=0x34)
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
        s_code_end=0x1f, s_inst_prefetch=0x20, s_clause=0x21)
    add(f.SOPP, "Branch", "<-", s_branch=2, s_cbranch_vccz=6, s_cbranch_vccnz=7, s_cbranch_execz=8, s_cbranch_execnz=9)
    add(f.SOPP, "Branch", "<-", "ReadsScc", s_cbranch_scc0=4, s_cbranch_scc1=5)
    for zero, not_zero in [("scc0", "scc1"), ("vccz", "vccnz"), ("execz", "execnz")]:
        INVERSE.update({f"s_cbranch_{zero}": f"s_cbranch_{not_zero}", f"s_cbranch_{not_zero}": f"s_cbranch_{zero}"})
    add(f.SOPK_READ, "Control", "<- B32", s_setreg_b32=0x13, s_waitcnt_vscnt=0x17)


def add_vector_comparisons() -> None:
    floats = "f lt eq le gt lg ge o u nge nlg ngt nle neq nlt tru".split()
    integers = "f lt eq le gt ne ge t".split()
    families = [("f32", "F32", 0), ("f16", "F16", 0xc8), ("i32", "I32", 0x80), ("u32", "B32", 0xc0),
                ("i64", "I64", 0xa0), ("u64", "B64", 0xe0)]
    for suffix, kind, base in families:
        names = floats if kind[0] == "F" else integers
        for condition in range(1, len(names) - 1):
            code = base + condition + (0x18 if kind == "F16" and condition >= 8 else 0)
            mirrored = condition & 10 | (condition & 1) << 2 | (condition & 4) >> 2
            for prefix, result, flags, offset in [("v_cmp", "Mask", "", 0), ("v_cmpx", "_", "WritesExec", 0x10)]:
                name = f"{prefix}_{names[condition]}_{suffix}"
                add(f.VOPC, "Valu", f"{result} <- {kind} {kind}", flags, condition, **{name: code + offset})
                SWAPPED[name] = f"{prefix}_{names[mirrored]}_{suffix}"
                INVERSE[name] = f"{prefix}_{names[len(names) - 1 - condition]}_{suffix}"
            WRITING_EXEC[f"v_cmp_{names[condition]}_{suffix}"] = f"v_cmpx_{names[condition]}_{suffix}"
    for suffix, kind, code in [("f32", "F32", 0x88), ("f16", "F16", 0x8f)]:
        add(f.VOPC, "Valu", f"Mask <- {kind} B32", "", 0, **{f"v_cmp_class_{suffix}": code})
        add(f.VOPC, "Valu", f"_ <- {kind} B32", "WritesExec", 0, **{f"v_cmpx_class_{suffix}": code + 0x10})


def add_vector_float() -> None:
    add(f.VOP1, "Valu", "F32 <- F32", v_fract_f32=0x20, v_trunc_f32=0x21, v_ceil_f32=0x22, v_rndne_f32=0x23,
        v_floor_f32=0x24, v_frexp_mant_f32=0x40)
    add(f.VOP1, "SlowValu", "F32 <- F32", v_exp_f32=0x25, v_log_f32=0x27, v_rcp_f32=0x2a, v_rcp_iflag_f32=0x2b,
        v_rsq_f32=0x2e, v_sqrt_f32=0x33, v_sin_f32=0x35, v_cos_f32=0x36)
    add(f.VOP2, "Valu", "F32 <- F32 F32", "Commutes", v_add_f32=3, v_mul_legacy_f32=7, v_mul_f32=8, v_min_f32=0xf,
        v_max_f32=0x10)
    add(f.VOP2, "Valu", "F32 <- F32 F32", v_sub_f32=4, v_subrev_f32=5)
    add(f.VOP2, "Valu", "F32 <- F32 F32", "Commutes ReadsDst", v_fmac_f32=0x2b)
    ternary = "F32 <- F32 F32 F32"
    add(f.VOP2_MK, "Valu", ternary, v_fmamk_f32=0x2c)
    add(f.VOP2_AK, "Valu", ternary, v_fmaak_f32=0x2d)
    add(f.VOP3, "Valu", ternary, "Commutes", v_fma_f32=0x14b, v_min3_f32=0x151, v_max3_f32=0x154, v_med3_f32=0x157)
    add(f.VOP3, "Valu", ternary, v_cubeid_f32=0x144, v_cubesc_f32=0x145, v_cubetc_f32=0x146, v_cubema_f32=0x147)
    add(f.VOP3, "Valu", "F32 <- F32 I32", v_ldexp_f32=0x362)

    add(f.VOP1, "Valu", "F16 <- F16", v_floor_f16=0x5b, v_ceil_f16=0x5c, v_trunc_f16=0x5d, v_rndne_f16=0x5e,
        v_fract_f16=0x5f)
    add(f.VOP1, "SlowValu", "F16 <- F16", v_rcp_f16=0x54, v_sqrt_f16=0x55, v_rsq_f16=0x56, v_log_f16=0x57,
        v_exp_f16=0x58,
        v_sin_f16=0x60, v_cos_f16=0x61)
    add(f.VOP2, "Valu", "F16 <- F16 F16", "Commutes", v_add_f16=0x32, v_mul_f16=0x35, v_max_f16=0x39, v_min_f16=0x3a)
    add(f.VOP2, "Valu", "F16 <- F16 F16", v_sub_f16=0x33, v_subrev_f16=0x34)
    add(f.VOP3, "Valu", "F16 <- F16 F16 F16", "Commutes", v_fma_f16=0x34b)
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
        v_cvt_f32_ubyte2=0x13,
        v_cvt_f32_ubyte3=0x14)
    add(f.VOP1, "Valu", "B32 <- F32", v_cvt_u32_f32=7, v_cvt_i32_f32=8, v_cvt_flr_i32_f32=0xd, v_frexp_exp_i32_f32=0x3f)
    add(f.VOP1, "Valu", "F16 <- F32", v_cvt_f16_f32=0xa)
    add(f.VOP1, "Valu", "F32 <- F16", v_cvt_f32_f16=0xb)
    add(f.VOP2, "Valu", "B32 <- F32 F32", v_cvt_pkrtz_f16_f32=0x2f)
    add(f.VOP3, "Valu", "B32 <- F32 F32", v_cvt_pknorm_i16_f32=0x368, v_cvt_pknorm_u16_f32=0x369)
    add(f.VOP3, "Valu", "B32 <- F16 F16", v_pack_b32_f16=0x311)


def add_vector_integer() -> None:
    binary, ternary = "B32 <- B32 B32", "B32 <- B32 B32 B32"
    add(f.VOP1, "Valu", "B32 <- B32", v_mov_b32=1, v_not_b32=0x37, v_bfrev_b32=0x38, v_ffbh_u32=0x39, v_ffbl_b32=0x3a,
        v_ffbh_i32=0x3b)
    add(f.VOP1, "Valu", "B32 <- B32", "OneForm ReadsDst", v_swap_b32=0x65)
    add(f.VOP2, "Valu", "B32 <- B32 B32 Mask", v_cndmask_b32=1)
    add(f.VOP2, "Valu", binary, "Commutes", v_mul_i32_i24=9, v_mul_u32_u24=0xb, v_min_i32=0x11, v_max_i32=0x12,
        v_min_u32=0x13, v_max_u32=0x14, v_and_b32=0x1b, v_or_b32=0x1c, v_xor_b32=0x1d, v_xnor_b32=0x1e,
        v_add_nc_u32=0x25)
    add(f.VOP2, "Valu", binary, v_lshrrev_b32=0x16, v_ashrrev_i32=0x18, v_lshlrev_b32=0x1a, v_sub_nc_u32=0x26,
        v_subrev_nc_u32=0x27)
    add(f.VOP2, "Valu", "B32 Mask <- B32 B32 Mask", v_add_co_ci_u32=0x28, v_sub_co_ci_u32=0x29)
    add(f.VOP3_CARRY, "Valu", "B32 Mask <- B32 B32", v_add_co_u32=0x30f, v_sub_co_u32=0x310)
    add(f.VOP3, "Valu", ternary, v_mad_i32_i24=0x142, v_mad_u32_u24=0x143, v_bfe_u32=0x148, v_bfe_i32=0x149,
        v_bfi_b32=0x14a, v_alignbit_b32=0x14e, v_min3_i32=0x152, v_min3_u32=0x153, v_max3_i32=0x155, v_max3_u32=0x156,
        v_med3_i32=0x158, v_med3_u32=0x159, v_xor3_b32=0x178, v_perm_b32=0x344, v_xad_u32=0x345, v_lshl_add_u32=0x346,
        v_add_lshl_u32=0x347, v_add3_u32=0x36d, v_lshl_or_b32=0x36f, v_and_or_b32=0x371, v_or3_b32=0x372)
    add(f.VOP3, "Valu", binary, v_bfm_b32=0x363, v_bcnt_u32_b32=0x364, v_mbcnt_lo_u32_b32=0x365,
        v_mbcnt_hi_u32_b32=0x366)
    add(f.VOP3, "SlowValu", binary, "Commutes", v_mul_lo_u32=0x169, v_mul_hi_u32=0x16a, v_mul_hi_i32=0x16c)
    add(f.VOP3_CARRY, "SlowValu", "B64 Mask <- B32 B32 B64", v_mad_u64_u32=0x176)
    add(f.VOP3, "Valu", "B64 <- B32 B64", "NarrowBus", v_lshlrev_b64=0x2ff, v_lshrrev_b64=0x300, v_ashrrev_i64=0x301)
    SWAPPED.update(v_sub_nc_u32="v_subrev_nc_u32", v_subrev_nc_u32="v_sub_nc_u32")

    add(f.VOP1_TO_SGPR, "Valu", "B32 <- B32", v_readfirstlane_b32=2)
    add(f.VOP3_TO_SGPR, "Valu", binary, "IgnoresExec", v_readlane_b32=0x360)
    add(f.VOP3, "Valu", binary, "IgnoresExec ReadsDst", v_writelane_b32=0x361)
    add(f.VOP3, "Valu", ternary, "ReadsDst", v_permlane16_b32=0x377, v_permlanex16_b32=0x378)
    add(f.VINTRP, "Valu", "F32 <- F32", "ReadsM0", v_interp_p1_f32=0)
    add(f.VINTRP, "Valu", "F32 <- F32", "ReadsM0 ReadsDst", v_interp_p2_f32=1)
    add(f.VINTRP_MOVE, "Valu", "F32 <-", "ReadsM0", v_interp_mov_f32=2)


TUPLES = {1: "B32", 2: "B64", 3: "B96", 4: "B128", 8: "B256", 16: "B512"}
# In the order of `Atomic` in instr.h, with how far each one's number lies past that of the swap.
ATOMICS = {"swap": 0, "cmpswap": 1, "add": 2, "sub": 3, "smin": 5, "umin": 6, "smax": 7, "umax": 8, "and": 9, "or": 10,
           "xor": 11}


def add_access(encoding: f.Encoding, address: str, flags: str, head: str, name: str, code: int, size: int) -> None:
    """A load or a store of `size` bytes."""
    data = TUPLES[max(size // 4, 1)]
    signature = f"{data} <- {address}" if "Loads" in flags else f"<- {address} {data}"
    unit = "Smem" if encoding is f.SMEM else "Lds" if encoding is f.DS else "Vmem"
    add(encoding, unit, signature, flags, 0, **{name: code})
    join_family(name if "SignExtends" in flags else head, size, name)


def add_buffer_memory() -> None:
    for prefix, address, first in [("s_load", "B64 B32", 0), ("s_buffer_load", "B128 B32", 8)]:
        for code, dwords in enumerate([1, 2, 4, 8, 16], first):
            name = f"{prefix}_dword" + (f"x{dwords}" if dwords > 1 else "")
            add_access(f.SMEM, address, "Loads", f"{prefix}_dword", name, code, 4 * dwords)
    loads = {"ubyte": (8, 1), "sbyte": (9, 1), "ushort": (0xa, 2), "sshort": (0xb, 2)}
    stores = {"byte": (0x18, 1), "short": (0x1a, 2)}
    for name, code, size in [("dword", 0xc, 4), ("dwordx2", 0xd, 8), ("dwordx3", 0xf, 12), ("dwordx4", 0xe, 16)]:
        loads[name], stores[name] = (code, size), (code + 0x10, size)
    buffer = "Varies B128 B32"
    for prefix, load, store, address in [("buffer", f.MUBUF_LOAD, f.MUBUF_STORE, buffer),
                                         ("global", f.GLOBAL, f.GLOBAL, "Varies B64 _"),
                                         ("scratch", f.SCRATCH, f.SCRATCH, "Varies B32 _")]:
        for name, (code, size) in loads.items():
            flags = "Loads SignExtends" if name[0] == "s" else "Loads"
            add_access(load, address, flags, f"{prefix}_load_dword", f"{prefix}_load_{name}", code, size)
        for name, (code, size) in stores.items():
            add_access(store, address, "Stores", f"{prefix}_store_dword", f"{prefix}_store_{name}", code, size)
        for variant, (name, code) in enumerate(ATOMICS.items() if prefix != "scratch" else []):
            data = "B64" if name == "cmpswap" else "B32"
            add(store, "Vmem", f"B32 <- {address} {data}", "Loads Stores", 0,
                **{f"{prefix}_atomic_{name}": 0x30 + code})
            join_family(f"{prefix}_atomic_swap", variant, f"{prefix}_atomic_{name}")
    for encoding, flags, prefix, first in [(f.MUBUF_LOAD, "Loads Formatted", "buffer_load_format_", 0),
                                           (f.MUBUF_STORE, "Stores Formatted", "buffer_store_format_", 4)]:
        for last in range(4):
            add_access(encoding, buffer, flags, prefix + "x", prefix + "xyzw"[:last + 1], first + last, 4 * last + 4)
    add(f.MUBUF_LOAD, "Control", "<-", buffer_gl0_inv=0x71, buffer_gl1_inv=0x72)


def add_images() -> None:
    add(f.MIMG_LOAD, "Vmem", "Varies <- Varies B256", "Loads", image_load=0)
    add(f.MIMG_LOAD, "Vmem", "Varies <- Varies B256", "Loads Level", image_load_mip=1, image_get_resinfo=0xe)
    add(f.MIMG_STORE, "Vmem", "<- Varies B256 _ Varies", "Stores", image_store=8)
    for variant, (name, code) in enumerate(ATOMICS.items()):
        add(f.MIMG_STORE, "Vmem", "Varies <- Varies B256 _ Varies", "Loads Stores", 0,
            **{f"image_atomic_{name}": 0xf + code})
        join_family("image_atomic_swap", variant, f"image_atomic_{name}")
    sampled = "Varies <- Varies B256 B128"
    add(f.MIMG_LOAD, "Vmem", sampled, "Loads Sampled", image_get_lod=0x60)
    levels = [("", 0, ""), ("_d", 2, "Gradients"), ("_l", 4, "Level"), ("_b", 5, "Bias"), ("_lz", 7, "LevelZero")]
    for prefix, base, kind in [("image_sample", 0x20, "Sampled"), ("image_gather4", 0x40, "Sampled Gather")]:
        for level, level_code, level_flag in levels:
            for compare, offset in [(0, 0), (1, 0), (0, 1), (1, 1)] if (base, level) != (0x40, "_d") else []:
                name = prefix + "_c" * compare + level + "_o" * offset
                flags = f"Loads {kind} {level_flag}" + " Compare" * compare + " Offset" * offset
                add(f.MIMG_LOAD, "Vmem", sampled, flags, 0, **{name: base + level_code + 8 * compare + 16 * offset})
                join_family(prefix + level, compare + 2 * offset, name)


def add_lds() -> None:
    for size, read, write in [(1, 0x3a, 0x1e), (2, 0x3c, 0x1f), (4, 0x36, 0xd), (8, 0x76, 0x4d), (12, 0xfe, 0xde),
                              (16, 0xff, 0xdf)]:
        add_access(f.DS, "B32", "Loads", "ds_read_b32", f"ds_read_{'u' if size < 4 else 'b'}{8 * size}", read, size)
        add_access(f.DS, "B32", "Stores", "ds_write_b32", f"ds_write_b{8 * size}", write, size)
    for size, read in [(1, 0x39), (2, 0x3b)]:
        add_access(f.DS, "B32", "Loads SignExtends", "", f"ds_read_i{8 * size}", read, size)
    add(f.DS_PAIR, "Lds", "B64 <- B32", "Loads", ds_read2_b32=0x37)
    add(f.DS_PAIR, "Lds", "<- B32 B32 B32", "Stores", ds_write2_b32=0xe)
    # Each LDS atomic has a form with a result and one without, except the two swaps, which always have one.
    add(f.DS, "Lds", "B32 <- B32 B32", "Loads Stores", ds_wrxchg_rtn_b32=0x2d)
    add(f.DS, "Lds", "B32 <- B32 B32 B32", "Loads Stores", ds_cmpst_rtn_b32=0x30)
    for head in ["ds_add_u32", "ds_add_rtn_u32"]:
        join_family(head, 0, "ds_wrxchg_rtn_b32")
        join_family(head, 1, "ds_cmpst_rtn_b32")
    atomics = {"add_u32": 0, "sub_u32": 1, "min_i32": 5, "min_u32": 7, "max_i32": 6, "max_u32": 8, "and_b32": 9,
               "or_b32": 0xa, "xor_b32": 0xb}
    for variant, (name, code) in enumerate(atomics.items(), 2):
        returning = "ds_" + name.replace("_", "_rtn_")
        add(f.DS, "Lds", "<- B32 B32", "Loads Stores", 0, **{f"ds_{name}": code})
        add(f.DS, "Lds", "B32 <- B32 B32", "Loads Stores", 0, **{returning: code + 0x20})
        join_family("ds_add_u32", variant, f"ds_{name}")
        join_family("ds_add_rtn_u32", variant, returning)
    add(f.DS, "Lds", "B32 <- B32 B32", ds_bpermute_b32=0xb3)


add_scalar_alu()
add_scalar_comparisons()
add_control()
add_vector_comparisons()
add_vector_float()
add_conversions()
add_vector_integer()
add_buffer_memory()
add_images()
add_lds()
add(f.EXP, "Export", "<- Varies Varies Varies Varies", exp=0)
