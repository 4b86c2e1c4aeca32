"""The RDNA2 instruction encodings: where each member of `Instr` sits, and the order in which it is written as text."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Piece:
    """`width` bits of a member, from its bit `shift`, stored at bit `position` of the 64-bit instruction."""

    member: str
    shift: int
    width: int
    position: int
    inverted: bool = False


@dataclass
class Encoding:
    name: str
    dwords: int
    opcode: tuple[int, int]  # position and width
    operands: list[str]
    modifiers: list[str]
    suffix: str
    mask: int = 0  # the bits that identify the encoding
    match: int = 0
    pieces: list[Piece] = field(default_factory=list)
    opcode_top: int | None = None  # where the opcode's highest bit is, if it lies apart from the others
    implied: dict[str, int] = field(default_factory=dict)  # bits that a member has without their being stored

    def known_bits(self) -> int:
        fields = [self.opcode, *((piece.position, piece.width) for piece in self.pieces)]
        if self.opcode_top is not None:
            fields.append((self.opcode_top, 1))
        known = self.mask
        for position, width in fields:
            known |= ((1 << width) - 1) << position
        return known


ENCODINGS: list[Encoding] = []
SLOTS = ["dst", "sdst", "src0", "src1", "src2", "src3"]
VGPR, VCC, LITERAL = 256, 106, 255


def member_of(name: str) -> str:
    return f"reg[{SLOTS.index(name)}]" if name in SLOTS else name


def encoding(name: str, layout: str, operands: str, modifiers: str = "", suffix: str = "", **implied: int) -> Encoding:
    """`layout` lists fields as WHAT@POSITION:WIDTH. WHAT is `op`, `op_top`, a constant, or a member of Instr.

    `member.N` starts at the member's bit N, `~member.N` is stored inverted, and `v:member` is a bare VGPR number.
    """
    result = Encoding(name, 1, (0, 0), operands.split(), modifiers.split(), suffix)
    result.implied = {member_of(slot): value for slot, value in implied.items()}
    for item in layout.split():
        parts = re.fullmatch(r"(~|v:)?(\w+)(?:\.(\d+))?@(\d+):(\d+)", item)
        assert parts, item
        mark, what, shift, position, width = parts[1], parts[2], int(parts[3] or 0), int(parts[4]), int(parts[5])
        result.dwords = max(result.dwords, 1 + position // 32)
        if what == "op":
            result.opcode = (position, width)
        elif what == "op_top":
            result.opcode_top = position
        elif what[0].isdigit():
            result.mask |= ((1 << width) - 1) << position
            result.match |= int(what, 0) << position
        else:
            result.pieces.append(Piece(member_of(what), shift, width, position, mark == "~"))
            if mark == "v:":
                result.implied[member_of(what)] = VGPR
    ENCODINGS.append(result)
    return result


SOP1 = encoding("Sop1", "src0@0:8 op@8:8 dst@16:7 0x17d@23:9", "dst src0")
SOPC = encoding("Sopc", "src0@0:8 src1@8:8 op@16:7 0x17e@23:9", "src0 src1")
SOPP = encoding("Sopp", "imm@0:16 op@16:7 0x17f@23:9", "")
SOPK = encoding("Sopk", "imm@0:16 dst@16:7 op@23:5 0xb@28:4", "dst")
SOPK_READ = encoding("SopkRead", "imm@0:16 src0@16:7 op@23:5 0xb@28:4", "src0")
SOPK_LITERAL = encoding("SopkLiteral", "imm@0:16 op@23:5 0xb@28:4", "src0", src0=LITERAL)
SOP2 = encoding("Sop2", "src0@0:8 src1@8:8 dst@16:7 op@23:7 2@30:2", "dst src0 src1")
SMEM = encoding("Smem", "src0.1@0:6 dst@6:7 dlc@14:1 glc@16:1 op@18:8 0x3d@26:6 imm@32:21 src1@57:7",
                "dst src0 src1", "offset glc dlc")

_VOP1 = "op@9:8 0x3f@25:7"
_VOP2 = "op@25:6 v:dst@17:8 0@31:1"
_VOPC = "op@17:8 0x3e@25:7"
_ALU = "dst sdst src0 src1 src2"
_SDWA0 = "0xf9@0:9 src0@32:8 src0_sel@48:3 sext@51:1 neg@52:1 abs@53:1 ~src0.8@55:1"
_SDWA1 = "src1@9:8 src1_sel@56:3 sext.1@59:1 neg.1@60:1 abs.1@61:1 ~src1.8@63:1"
_SDWA_DST = "dst_sel@40:3 dst_unused@43:2 clamp@45:1 omod@46:2"
_DPP = ("0xfa@0:9 v:src0@32:8 imm@40:9 fi@50:1 bound_ctrl@51:1 neg@52:1 abs@53:1 neg.1@54:1 abs.1@55:1 "
        "bank_mask@56:4 row_mask@60:4")
_DPP8 = "~fi@0:1 fi@1:1 0x3a@2:7 v:src0@32:8 imm@40:24"
_DPP_TEXT = "dpp row_mask bank_mask bound_ctrl fi"
_SDWA_TEXT = "clamp omod dst_sel dst_unused src0_sel"

# The extended forms come first: they are the plain ones with a reserved value in src0.
VOP1_SDWA = encoding("Vop1Sdwa", f"{_VOP1} v:dst@17:8 {_SDWA0} {_SDWA_DST} src1_sel@56:3", _ALU, _SDWA_TEXT, "_sdwa")
VOP1_DPP = encoding("Vop1Dpp", f"{_VOP1} v:dst@17:8 {_DPP}", _ALU, _DPP_TEXT, "_dpp")
VOP1_DPP8 = encoding("Vop1Dpp8", f"{_VOP1} v:dst@17:8 {_DPP8}", _ALU, "dpp8 fi", "_dpp")
VOP1 = encoding("Vop1", f"{_VOP1} v:dst@17:8 src0@0:9", _ALU, suffix="_e32")
VOP1_TO_SGPR = encoding("Vop1ToSgpr", f"{_VOP1} dst@17:8 src0@0:9", _ALU)
VOPC_SDWA_VCC = encoding("VopcSdwaVcc", f"{_VOPC} {_SDWA0} {_SDWA1} 0@47:1", _ALU, "src0_sel src1_sel", "_sdwa",
                         dst=VCC)
VOPC_SDWA = encoding("VopcSdwa", f"{_VOPC} {_SDWA0} {_SDWA1} dst@40:7 1@47:1", _ALU, "src0_sel src1_sel", "_sdwa")
VOPC_DPP = encoding("VopcDpp", f"{_VOPC} v:src1@9:8 {_DPP}", _ALU, _DPP_TEXT, "_dpp", dst=VCC)
VOPC_DPP8 = encoding("VopcDpp8", f"{_VOPC} v:src1@9:8 {_DPP8}", _ALU, "dpp8 fi", "_dpp", dst=VCC)
VOPC = encoding("Vopc", f"{_VOPC} src0@0:9 v:src1@9:8", _ALU, suffix="_e32", dst=VCC)
VOP2_SDWA = encoding("Vop2Sdwa", f"{_VOP2} {_SDWA0} {_SDWA1} {_SDWA_DST}", _ALU, _SDWA_TEXT + " src1_sel", "_sdwa",
                     sdst=VCC, src2=VCC)
VOP2_DPP = encoding("Vop2Dpp", f"{_VOP2} v:src1@9:8 {_DPP}", _ALU, _DPP_TEXT, "_dpp", sdst=VCC, src2=VCC)
VOP2_DPP8 = encoding("Vop2Dpp8", f"{_VOP2} v:src1@9:8 {_DPP8}", _ALU, "dpp8 fi", "_dpp", sdst=VCC, src2=VCC)
VOP2 = encoding("Vop2", f"{_VOP2} src0@0:9 v:src1@9:8", _ALU, suffix="_e32", sdst=VCC, src2=VCC)
VOP2_MK = encoding("Vop2Mk", f"{_VOP2} src0@0:9 v:src2@9:8", _ALU, src1=LITERAL)
VOP2_AK = encoding("Vop2Ak", f"{_VOP2} src0@0:9 v:src1@9:8", _ALU, src2=LITERAL)

_SOURCES = "clamp@15:1 src0@32:9 src1@41:9 src2@50:9 neg@61:3"
_VOP3 = f"{_SOURCES} op@16:10 0x35@26:6 omod@59:2"
VOP3 = encoding("Vop3", f"{_VOP3} v:dst@0:8 abs@8:3 op_sel@11:4", _ALU, "op_sel clamp omod", "_e64")
VOP3_TO_SGPR = encoding("Vop3ToSgpr", f"{_VOP3} dst@0:8 abs@8:3", _ALU, "clamp", "_e64")
VOP3_CARRY = encoding("Vop3Carry", f"{_VOP3} v:dst@0:8 sdst@8:7", _ALU, "clamp", "_e64")
VOP3P = encoding("Vop3p",
                 f"{_SOURCES} v:dst@0:8 abs@8:3 op_sel@11:3 op_sel_hi.2@14:1 op@16:7 0x198@23:9 op_sel_hi@59:2",
                 _ALU, "op_sel op_sel_hi neg_lo neg_hi clamp")

_VINTRP = "channel@8:2 target@10:6 op@16:2 v:dst@18:8 0x32@26:6"
VINTRP = encoding("Vintrp", f"{_VINTRP} v:src0@0:8", "dst src0", suffix="_e32")
VINTRP_MOVE = encoding("VintrpMove", f"{_VINTRP} imm@0:2", "dst", suffix="_e32")
VOP3_INTERP = encoding("Vop3Interp", "v:dst@0:8 op_sel.3@14:1 clamp@15:1 op@16:10 0x35@26:6 target@32:6 channel@38:2 "
                       "high@40:1 src0@41:9 src1@50:9", "dst src0 src1", "high op_sel clamp")

_DS = "gds@17:1 op@18:8 0x36@26:6 v:src0@32:8 v:src1@40:8 v:src2@48:8 v:dst@56:8"
DS = encoding("Ds", f"{_DS} imm@0:16", "dst src0 src1 src2", "offset gds")
DS_PAIR = encoding("DsPair", f"{_DS} offset0@0:8 offset1@8:8", "dst src0 src1 src2", "offset0 offset1 gds")

_BUFFER = "imm@0:12 offen@12:1 idxen@13:1 glc@14:1 dlc@15:1 v:src0@32:8 src1.2@48:5 slc@54:1 src2@56:8"
_BUFFER_TEXT = "idxen offen offset glc slc dlc"
_MUBUF = f"{_BUFFER} op@18:8 0x38@26:6"
_MTBUF = f"{_BUFFER} op@16:3 op_top@53:1 format@19:7 0x3a@26:6"
MUBUF_LOAD = encoding("MubufLoad", f"{_MUBUF} v:dst@40:8 tfe@55:1", "dst src0 src1 src2", f"{_BUFFER_TEXT} tfe")
MUBUF_STORE = encoding("MubufStore", f"{_MUBUF} v:src3@40:8", "src3 src0 src1 src2", _BUFFER_TEXT)
MTBUF_LOAD = encoding("MtbufLoad", f"{_MTBUF} v:dst@40:8", "dst src0 src1 src2", f"format {_BUFFER_TEXT}")
MTBUF_STORE = encoding("MtbufStore", f"{_MTBUF} v:src3@40:8", "src3 src0 src1 src2", f"format {_BUFFER_TEXT}")

_MIMG = ("nsa_dwords@1:2 dim@3:3 dlc@7:1 dmask@8:4 unorm@12:1 glc@13:1 op@18:7 slc@25:1 0x3c@26:6 v:src0@32:8 "
         "op_top@0:1 src1.2@48:5 src2.2@53:5 a16@62:1 d16@63:1")
_MIMG_TEXT = "dmask dim unorm glc slc dlc a16 tfe lwe d16"
MIMG_LOAD = encoding("MimgLoad", f"{_MIMG} v:dst@40:8 tfe@16:1 lwe@17:1", "dst src0 src1 src2", _MIMG_TEXT)
MIMG_STORE = encoding("MimgStore", f"{_MIMG} v:src3@40:8", "src3 src0 src1", _MIMG_TEXT)

_FLAT = "dlc@12:1 glc@16:1 slc@17:1 op@18:7 0x37@26:6 v:src0@32:8 v:src3@40:8 v:dst@56:8"
# A flat access has no scalar base, and the hardware ignores its offset.
FLAT = encoding("Flat", f"{_FLAT} 0@14:2 0x7d@48:7", "dst src0 src3", "glc slc dlc")
SCRATCH = encoding("Scratch", f"{_FLAT} imm@0:12 src1@48:7 1@14:2", "dst src0 src3 src1", "offset glc slc dlc")
GLOBAL = encoding("Global", f"{_FLAT} imm@0:12 src1@48:7 2@14:2", "dst src0 src3 src1", "offset glc slc dlc")

EXP = encoding("Exp", "dmask@0:4 target@4:6 compr@10:1 done@11:1 vm@12:1 0x3e@26:6 v:src0@32:8 v:src1@40:8 v:src2@48:8 "
               "v:src3@56:8", "src0 src1 src2 src3", "done compr vm")

SIGNED_IMMEDIATE = {"Smem": 21, "Scratch": 12, "Global": 12}
