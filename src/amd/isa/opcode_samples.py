"""Prints a line of assembly for every opcode of the table in each of its encodings."""

import formats as f
from opcodes import OPCODES, Opcode

SIZES = {"B64": 2, "I64": 2, "Mask": 2, "B96": 3, "B128": 4, "B256": 8, "B512": 16}
SCALAR = (f.SOP1, f.SOP2, f.SOPC, f.SOPK, f.SOPK_READ, f.SMEM)
IMPLIES_VCC = (f.VOPC, f.VOPC_SDWA_VCC, f.VOP2, f.VOP2_SDWA, f.VOP2_DPP)
TAILS = {f.SOPP.name: " 1", f.SOPK.name: ", 0x123", f.SOPK_READ.name: ", 0x123", f.VINTRP.name: ", attr3.z",
         f.VINTRP_MOVE.name: ", p20, attr3.z", f.DS.name: " offset:260", f.DS_PAIR.name: " offset0:3 offset1:9",
         f.SMEM.name: " offset:0x40 glc", f.GLOBAL.name: " offset:-8 glc", f.SCRATCH.name: " offset:-8",
         f.MUBUF_LOAD.name: " idxen offset:12 slc dlc", f.MUBUF_STORE.name: " offen glc",
         f.VOP1_DPP.name: " row_shr:3 bank_mask:0x5", f.VOP2_DPP.name: " quad_perm:[1,0,3,2] bound_ctrl:1",
         f.VOP1_SDWA.name: " dst_sel:BYTE_2 src0_sel:WORD_1", f.VOP2_SDWA.name: " src1_sel:BYTE_3",
         f.VOP3P.name: " op_sel:[1,0] clamp"}
WHOLE_LINES = {"s_barrier": "", "s_code_end": "", "buffer_gl0_inv": "", "buffer_gl1_inv": "", "s_sendmsg": "9",
               "s_setreg_b32": "hwreg(HW_REG_FLAT_SCR_HI), s3", "exp": "mrt2 v1, v1, v7, v7 done compr vm"}


def registers(file: str, first: int, size: int) -> str:
    return f"{file}{first}" if size == 1 else f"{file}[{first}:{first + size - 1}]"


def is_scalar(op: Opcode, encoding: f.Encoding, slot: str) -> bool:
    if encoding in SCALAR or op.types[slot] == "Mask":
        return True
    if op.unit == "Vmem" or "permlane" in op.name:
        return slot in ("src1", "src2")
    lanes = {"v_readfirstlane_b32": ["dst"], "v_readlane_b32": ["dst", "src1"], "v_writelane_b32": ["src0", "src1"]}
    return slot in lanes.get(op.name, [])


def operand(op: Opcode, encoding: f.Encoding, slot: str) -> str:
    if op.types[slot] == "Mask" and encoding in IMPLIES_VCC:
        return "vcc"
    if encoding.implied.get(f.member_of(slot)) == f.LITERAL:
        return "0x12345678"
    if encoding is f.SCRATCH and slot == "src0":
        return "off"
    return registers("s" if is_scalar(op, encoding, slot) else "v", 16 * f.SLOTS.index(slot),
                     SIZES.get(op.types[slot], 1))


def image_line(op: Opcode) -> str:
    parts = op.name.split("_")
    extras = sum({"c": 1, "o": 1, "b": 1, "l": 1, "d": 4, "mip": 1}.get(part, 0) for part in parts)
    count = 1 if "resinfo" in parts else 2 + extras
    address = "v9" if count == 1 else "[" + ", ".join(f"v{9 + 2 * i}" for i in range(count)) + "]"
    data, dmask = ("v[0:3]", 2) if "gather4" in parts else ("v[0:1]", 3) if "cmpswap" in parts else ("v0", 1)
    return f"{op.name} {data}, {address}, s[8:15]{', s[4:7]' * ('src2' in op.types)} dmask:{dmask} dim:SQ_RSRC_IMG_2D"


def sample_line(op: Opcode, encoding: f.Encoding) -> str:
    if op.name in WHOLE_LINES:
        return f"{op.name} {WHOLE_LINES[op.name]}"
    if encoding in (f.MIMG_LOAD, f.MIMG_STORE):
        return image_line(op)
    operands = ", ".join(operand(op, encoding, slot) for slot in encoding.operands if slot in op.types)
    return f"{op.name}{encoding.suffix} {operands}{TAILS.get(encoding.name, '')}"


if __name__ == "__main__":
    print("\n".join(sample_line(op, encoding) for op in OPCODES.values() for encoding, _ in op.forms))
