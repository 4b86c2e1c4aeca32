"""Prints a line of assembly for every opcode of the table in each of its encodings: opcode_samples.py GENERATION.

That is a number from formats.py. Dual instructions are for wave32, and all the others for wave64.
"""

import sys

import formats as f
from opcode_table import Opcode
from opcodes import DUAL_CODES, OPCODES, forms_of

SIZES = {"B64": 2, "I64": 2, "F64": 2, "Mask": 2, "B96": 3, "B128": 4, "B256": 8, "B512": 16, "Matrix": 4}
SCALAR = (f.SOP1, f.SOP2, f.SOPC, f.SOPK, f.SOPK_READ, f.SMEM)
IMPLIES_VCC = (f.VOPC, f.VOPC_SDWA_VCC, f.VOPC_DPP, f.VOPC_DPP8, f.VOP2, f.VOP2_SDWA, f.VOP2_DPP, f.VOP2_DPP8)
TAILS = {f.VOPC_DPP.name: " row_shl:1", f.VOPC_DPP8.name: " dpp8:[1,0,3,2,5,4,7,6]",
         f.SOPP.name: " 1", f.SOPK.name: ", 0x123", f.SOPK_READ.name: ", 0x123", f.VINTRP.name: ", attr3.z",
         f.VINTRP_MOVE.name: ", p20, attr3.z", f.DS.name: " offset:260", f.DS_PAIR.name: " offset0:3 offset1:9 gds",
         f.SMEM.name: " offset:0x40 glc", f.GLOBAL.name: " offset:-8 glc", f.SCRATCH.name: " offset:-8",
         f.MUBUF_LOAD.name: " idxen offset:12 slc dlc", f.MUBUF_STORE.name: " offen glc",
         f.VOP1_DPP.name: " row_shr:3 bank_mask:0x5", f.VOP2_DPP.name: " quad_perm:[1,0,3,2] bound_ctrl:1",
         f.VOP1_SDWA.name: " dst_sel:BYTE_2 src0_sel:WORD_1", f.VOP2_SDWA.name: " src1_sel:BYTE_3",
         f.VOP1_DPP8.name: " dpp8:[7,6,5,4,3,2,0,1]", f.VOP2_DPP8.name: " dpp8:[1,1,0,0,7,2,4,4] fi:1",
         f.MTBUF_LOAD.name: " format:22 idxen offset:12", f.MTBUF_STORE.name: " format:22 offen glc slc",
         f.FLAT.name: " glc", f.VOP3P.name: " op_sel:[1,0] clamp", f.VINTERP.name: " clamp wait_exp:3",
         f.LDSDIR.name: ", attr3.z wait_vdst:9"}
for dpp, dpp8 in f.LONG_DPP_FORMS.values():
    TAILS.update({dpp.name: " row_xmask:3 row_mask:0x5 fi:1", dpp8.name: " dpp8:[7,6,5,4,3,2,0,1]"})
WHOLE_LINES = {"s_barrier": "", "s_code_end": "", "buffer_gl0_inv": "", "buffer_gl1_inv": "", "s_sendmsg": "9",
               "s_setreg_b32": "hwreg(HW_REG_FLAT_SCR_HI), s3", "exp": "mrt2 v1, off, v7, v9 done",
               "s_getreg_b32": "s3, hwreg(HW_REG_SHADER_CYCLES, 0, 20)", "s_memtime": "s[2:3]",
               "s_setreg_imm32_b32": "hwreg(HW_REG_MODE, 2, 6), 0xc3", "s_memrealtime": "s[4:5]",
               "s_waitcnt_depctr": "0xffe3", "ds_swizzle_b32": "v1, v2 offset:32795",
               "v_interp_p1ll_f16": "v1, v2, attr3.z high", "v_interp_p2_f16": "v1, v2, attr3.z, v4 high clamp",
               "v_nop": "",
               "s_delay_alu": "instid0(VALU_DEP_2) | instskip(SKIP_1) | instid1(SALU_CYCLE_1)",
               "s_sendmsg_rtn_b64": "s[2:3], sendmsg(MSG_RTN_GET_REALTIME)", "s_waitcnt_vscnt": "null, 0x3",
               "ds_ordered_count": "v1, v2 offset:768 gds", "ds_add_gs_reg_rtn": "v2, v4 offset:4 gds",
               "ds_sub_gs_reg_rtn": "v2, v4 offset:8 gds", "s_waitcnt": "vmcnt(37) expcnt(2) lgkmcnt(9)",
               "v_wmma_f32_16x16x16_f16": "v[0:3], v[8:15], v[16:23], v[4:7]",
               "v_wmma_f16_16x16x16_f16": "v[0:3], v[8:15], v[16:23], v[4:7]",
               "v_wmma_i32_16x16x16_iu8": "v[0:3], v[8:11], v[16:19], v[4:7] neg_lo:[1,0,0] clamp",
               "v_dot4_i32_iu8": "v0, v1, v2, v3 neg_lo:[0,1,0] clamp"}
# Lines for the fields that no opcode's own sample sets.
EXTRA_LINES = ["s_sendmsg 3", "s_mov_b32 m0, null",
               "image_sample_l v[0:2], v[4:5], s[8:15], s[4:7] dmask:0xf dim:SQ_RSRC_IMG_2D a16 tfe d16",
               "image_atomic_add v[0:1], v4, s[8:15] dmask:0x3 dim:SQ_RSRC_IMG_1D glc",
               "v_mad_u16 v0, v1, v2, v3 op_sel:[1,0,0,1] clamp", "v_add_f64 v[0:1], -v[2:3], |s[4:5]| mul:2"]
OWN_LINES = {f.RDNA2: ["s_sendmsg 7", "s_sendmsg 0x122", "s_sendmsg 0x12", "exp mrt2 v1, v1, v7, v7 done compr vm"],
             f.RDNA3: ["s_sendmsg 2", "exp dual_src_blend1 v1, v2, off, off",
                       "scratch_load_b32 v1, v2, s3 offset:-4096",
                       "scratch_load_b32 v1, v2, off", "scratch_load_b32 v1, off, off offset:4095",
                       "buffer_load_format_x v[1:2], v3, s[4:7], m0 idxen tfe", "v_add_f16_e32 v1.h, v2, v3.h",
                       "v_mov_b16_e32 v1, v2.h", "v_interp_p2_f16_f32 v1, -v2, v3, v4 op_sel:[1,0,0,1]"]}


def is_known_to_llvm(op: Opcode, encoding: f.Encoding, generation: int) -> bool:
    """ACO emits these forms too. They are made of fields that other samples check, but LLVM does not take them."""
    lacks_dpp = op.name in ("v_fma_legacy_f32", "v_fmac_legacy_f32", "v_pk_fmac_f16")
    if generation == f.RDNA3:
        return op.name not in ("v_dual", "v_swap_b16") and not ("Dpp" in encoding.name and lacks_dpp)
    if encoding in (f.VOPC_DPP, f.VOPC_DPP8) or op.name.endswith("format_d16_hi_x"):
        return False
    if op.name == "v_cvt_pkrtz_f16_f32":
        return encoding is not f.VOP2_SDWA
    return not ("Dpp" in encoding.name and lacks_dpp)


def registers(file: str, first: int, size: int) -> str:
    return f"{file}{first}" if size == 1 else f"{file}[{first}:{first + size - 1}]"


def is_scalar(op: Opcode, encoding: f.Encoding, slot: str) -> bool:
    if encoding in SCALAR or op.types[slot] == "Mask":
        return True
    if op.unit == "Vmem" or "16_b32" in op.name and "permlane" in op.name:
        return slot in ("src1", "src2")
    lanes = {"v_readfirstlane_b32": ["dst"], "v_readlane_b32": ["dst", "src1"], "v_writelane_b32": ["src0", "src1"]}
    return slot in lanes.get(op.name, [])


def operand(op: Opcode, encoding: f.Encoding, slot: str) -> str:
    if op.types[slot] == "Mask" and encoding in IMPLIES_VCC:
        return "vcc"
    if encoding.implied.get(slot) == f.LITERAL:
        return "0x1234" if op.types[slot] == "F16" else "0x12345678"
    if encoding is f.SCRATCH and slot == "src0":
        return "off"
    return registers("s" if is_scalar(op, encoding, slot) else "v", 16 * f.SLOTS.index(slot),
                     SIZES.get(op.types[slot], 1))


def image_line(op: Opcode, generation: int) -> str:
    parts = op.name.split("_")
    extras = sum({"c": 1, "o": 1, "b": 1, "l": 1, "cl": 1, "d": 4, "g16": -2, "mip": 1}.get(part, 0) for part in parts)
    count = 1 if "resinfo" in parts else 2 + extras
    listed = min(count, 5) if generation == f.RDNA3 else count
    names = [registers("v", 9 + 2 * i, count - i if i == listed - 1 else 1) for i in range(listed)]
    address = "v9" if count == 1 else f"[{', '.join(names)}]"
    data, dmask = ("v[0:3]", 2) if "gather4" in parts else ("v[0:1]", 3) if "cmpswap" in op.name else ("v0", 1)
    return f"{op.name} {data}, {address}, s[8:15]{', s[4:7]' * ('src2' in op.types)} dmask:{dmask} dim:SQ_RSRC_IMG_2D"


def sample_line(op: Opcode, encoding: f.Encoding, generation: int) -> str:
    if op.name in WHOLE_LINES:
        return f"{op.name_in(generation)} {WHOLE_LINES[op.name]}"
    if encoding in (f.MIMG_LOAD, f.MIMG_STORE):
        return image_line(op, generation)
    operands = ", ".join(operand(op, encoding, slot) for slot in encoding.operands if slot in op.types)
    return f"{op.name_in(generation)}{encoding.suffix} {operands}{TAILS.get(encoding.name, '')}"


def dual_half(name: str, first: int) -> str:
    sources = {"v_mov_b32": "v{0}", "v_fmaak_f32": "v{0}, v{1}, 0x12345678", "v_fmamk_f32": "v{0}, 0x12345678, v{1}"}
    operands = sources.get(name, "v{0}, v{1}").format(first + 8, first + 16)
    return f"v_dual_{OPCODES[name].rdna3_name[2:]} v{first}, {operands}"


def sample_lines(generation: int) -> list[str]:
    lines = [sample_line(op, encoding, generation) for op in OPCODES.values()
             for encoding, _ in forms_of(op, generation) if is_known_to_llvm(op, encoding, generation)]
    if generation in f.VOPD.layouts:
        lines += [f"{dual_half(name if code < 16 else 'v_mov_b32', 2)} :: {dual_half(name, 5)}"
                  for name, code in DUAL_CODES.items()]
    return lines + EXTRA_LINES + OWN_LINES[generation]


if __name__ == "__main__":
    print("\n".join(sample_lines(int(sys.argv[1]))))
