"""The RDNA instruction encodings: where each member of `Instr` sits, and the order in which it is written as text."""

import re
from dataclasses import dataclass, field

RDNA2, RDNA3 = GENERATIONS = (0, 1)  # as in generation.h


@dataclass(frozen=True)
class Piece:
    """`width` bits of a member, from its bit `shift`, stored at bit `position` of the instruction."""

    member: str
    shift: int
    width: int
    position: int
    inverted: bool = False


@dataclass
class Layout:
    """An encoding's bits in one generation."""

    dwords: int = 1
    opcode: tuple[int, int] = (0, 0)  # position and width
    mask: int = 0  # the bits that identify the encoding
    match: int = 0
    known: int = 0  # those and the bits of all fields
    pieces: list[Piece] = field(default_factory=list)
    opcode_top: int | None = None  # where the opcode's highest bit is, if it lies apart from the others
    implied: dict[str, int] = field(default_factory=dict)  # bits that a member has without their being stored
    signed_width: int = 0  # of `imm`, if it has a sign


@dataclass
class Encoding:
    name: str
    operands: list[str]
    modifiers: list[str]
    suffix: str
    implied: dict[str, int]  # registers, by slot
    layouts: dict[int, Layout]  # in the generations that have it


ENCODINGS: list[Encoding] = []
SLOTS = ["dst", "sdst", "src0", "src1", "src2", "src3"]
VGPR, VCC, LITERAL = 256, 106, 255


def member_of(name: str) -> str:
    return f"reg[{SLOTS.index(name)}]" if name in SLOTS else name


def parse_layout(text: str, implied: dict[str, int]) -> Layout:
    """`text` lists fields as WHAT@POSITION:WIDTH. WHAT is `op`, `op_top`, `ignored`, a constant, or a member of Instr.

    `member.N` starts at the member's bit N, `~member.N` is stored inverted, `-member` has a sign, and `v:member` is a
    bare VGPR number.
    """
    result = Layout(implied={member_of(slot): value for slot, value in implied.items()})
    for item in text.split():
        parts = re.fullmatch(r"(~|-|v:)?(\w+)(?:\.(\d+))?@(\d+):(\d+)", item)
        assert parts, item
        mark, what, shift, position, width = parts[1], parts[2], int(parts[3] or 0), int(parts[4]), int(parts[5])
        result.dwords = max(result.dwords, 1 + position // 32)
        result.known |= ((1 << width) - 1) << position
        if what == "op":
            result.opcode = (position, width)
        elif what == "op_top":
            result.opcode_top = position
        elif what[0].isdigit():
            result.mask |= ((1 << width) - 1) << position
            result.match |= int(what, 0) << position
        elif what != "ignored":
            result.pieces.append(Piece(member_of(what), shift, width, position, mark == "~"))
            if mark == "v:":
                result.implied[member_of(what)] = VGPR
            if mark == "-":
                result.signed_width = width
    return result


def encoding(name: str, layout: str | list[str], operands: str, modifiers: str = "", suffix: str = "",
             **implied: int) -> Encoding:
    """`layout` holds for all generations, or is a list with one for each, which is empty where the encoding is not."""
    texts = [layout] * len(GENERATIONS) if isinstance(layout, str) else layout
    layouts = {generation: parse_layout(text, implied) for generation, text in enumerate(texts) if text}
    ENCODINGS.append(Encoding(name, operands.split(), modifiers.split(), suffix, implied, layouts))
    return ENCODINGS[-1]


def each(layouts: list[str], more: str) -> list[str]:
    return [f"{layout} {more}" for layout in layouts]


SOP1 = encoding("Sop1", "src0@0:8 op@8:8 dst@16:7 0x17d@23:9", "dst src0")
SOP1_MESSAGE = encoding("Sop1Message", ["", "imm@0:8 op@8:8 dst@16:7 0x17d@23:9"], "dst")
SOPC = encoding("Sopc", "src0@0:8 src1@8:8 op@16:7 0x17e@23:9", "src0 src1")
SOPP = encoding("Sopp", "imm@0:16 op@16:7 0x17f@23:9", "")
SOPK = encoding("Sopk", "imm@0:16 dst@16:7 op@23:5 0xb@28:4", "dst")
SOPK_READ = encoding("SopkRead", "imm@0:16 src0@16:7 op@23:5 0xb@28:4", "src0")
SOPK_LITERAL = encoding("SopkLiteral", "imm@0:16 op@23:5 0xb@28:4", "src0", src0=LITERAL)
SOP2 = encoding("Sop2", "src0@0:8 src1@8:8 dst@16:7 op@23:7 2@30:2", "dst src0 src1")
SMEM = encoding("Smem", each(["dlc@14:1 glc@16:1", "dlc@13:1 glc@14:1"],
                             "src0.1@0:6 dst@6:7 op@18:8 0x3d@26:6 -imm@32:21 src1@57:7"),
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
VOP1_SDWA = encoding("Vop1Sdwa", [f"{_VOP1} v:dst@17:8 {_SDWA0} {_SDWA_DST} src1_sel@56:3", ""], _ALU, _SDWA_TEXT,
                     "_sdwa")
VOP1_DPP = encoding("Vop1Dpp", f"{_VOP1} v:dst@17:8 {_DPP}", _ALU, _DPP_TEXT, "_dpp")
VOP1_DPP8 = encoding("Vop1Dpp8", f"{_VOP1} v:dst@17:8 {_DPP8}", _ALU, "dpp8 fi", "_dpp")
VOP1 = encoding("Vop1", f"{_VOP1} v:dst@17:8 src0@0:9", _ALU, suffix="_e32")
VOP1_TO_SGPR = encoding("Vop1ToSgpr", f"{_VOP1} dst@17:8 src0@0:9", _ALU)
VOPC_SDWA_VCC = encoding("VopcSdwaVcc", [f"{_VOPC} {_SDWA0} {_SDWA1} 0@47:1", ""], _ALU, "src0_sel src1_sel", "_sdwa",
                         dst=VCC)
VOPC_SDWA = encoding("VopcSdwa", [f"{_VOPC} {_SDWA0} {_SDWA1} dst@40:7 1@47:1", ""], _ALU, "src0_sel src1_sel", "_sdwa")
VOPC_DPP = encoding("VopcDpp", f"{_VOPC} v:src1@9:8 {_DPP}", _ALU, _DPP_TEXT, "_dpp", dst=VCC)
VOPC_DPP8 = encoding("VopcDpp8", f"{_VOPC} v:src1@9:8 {_DPP8}", _ALU, "dpp8 fi", "_dpp", dst=VCC)
VOPC = encoding("Vopc", f"{_VOPC} src0@0:9 v:src1@9:8", _ALU, suffix="_e32", dst=VCC)
VOP2_SDWA = encoding("Vop2Sdwa", [f"{_VOP2} {_SDWA0} {_SDWA1} {_SDWA_DST}", ""], _ALU, _SDWA_TEXT + " src1_sel",
                     "_sdwa", sdst=VCC, src2=VCC)
VOP2_DPP = encoding("Vop2Dpp", f"{_VOP2} v:src1@9:8 {_DPP}", _ALU, _DPP_TEXT, "_dpp", sdst=VCC, src2=VCC)
VOP2_DPP8 = encoding("Vop2Dpp8", f"{_VOP2} v:src1@9:8 {_DPP8}", _ALU, "dpp8 fi", "_dpp", sdst=VCC, src2=VCC)
VOP2 = encoding("Vop2", f"{_VOP2} src0@0:9 v:src1@9:8", _ALU, suffix="_e32", sdst=VCC, src2=VCC)
VOP2_MK = encoding("Vop2Mk", f"{_VOP2} src0@0:9 v:src2@9:8", _ALU, src1=LITERAL)
VOP2_AK = encoding("Vop2Ak", f"{_VOP2} src0@0:9 v:src1@9:8", _ALU, src2=LITERAL)

# The long encodings take DPP in a third word. ACO repeats the signs there, where they have no effect.
_LONG_DPP = "0xfa@32:9 v:src0@64:8 imm@72:9 fi@82:1 bound_ctrl@83:1 ignored@84:4 bank_mask@88:4 row_mask@92:4"
_LONG_DPP8 = "~fi@32:1 fi@33:1 0x3a@34:7 v:src0@64:8 imm@72:24"
LONG_DPP_FORMS: dict[str, list[Encoding]] = {}


def long_encoding(name: str, layout: str, modifiers: str, suffix: str) -> Encoding:
    layout += " clamp@15:1 src1@41:9 src2@50:9 neg@61:3"
    LONG_DPP_FORMS[name] = [encoding(name + kind, ["", f"{layout} {word}"], _ALU, f"{modifiers} {text}", "_e64_dpp")
                            for kind, word, text in [("Dpp", _LONG_DPP, _DPP_TEXT), ("Dpp8", _LONG_DPP8, "dpp8 fi")]]
    return encoding(name, f"{layout} src0@32:9", _ALU, modifiers, suffix)


_VOP3 = "op@16:10 0x35@26:6 omod@59:2"
VOP3 = long_encoding("Vop3", f"{_VOP3} v:dst@0:8 abs@8:3 op_sel@11:4", "op_sel clamp omod", "_e64")
VOP3_TO_SGPR = long_encoding("Vop3ToSgpr", f"{_VOP3} dst@0:8 abs@8:3 op_sel@11:2", "op_sel clamp", "_e64")
VOP3_CARRY = long_encoding("Vop3Carry", f"{_VOP3} v:dst@0:8 sdst@8:7", "clamp", "_e64")
VOP3P = long_encoding("Vop3p", "v:dst@0:8 abs@8:3 op_sel@11:3 op_sel_hi.2@14:1 op@16:7 0x198@23:9 op_sel_hi@59:2",
                      "op_sel op_sel_hi neg_lo neg_hi clamp", "")
# Two operations at once; see dual.h. One result is even and the other odd, so the second's lowest bit is not stored.
VOPD = encoding("Vopd", ["", "src0@0:9 v:src1@9:8 imm.8@17:5 imm@22:4 0x32@26:6 src2@32:9 v:src3@41:8 v:sdst.1@49:7 "
                         "~sdst@56:1 v:dst@56:8"], "")

_VINTRP = "channel@8:2 target@10:6 op@16:2 v:dst@18:8 0x32@26:6"
VINTRP = encoding("Vintrp", [f"{_VINTRP} v:src0@0:8", ""], "dst src0", suffix="_e32")
VINTRP_MOVE = encoding("VintrpMove", [f"{_VINTRP} imm@0:2", ""], "dst", suffix="_e32")
VOP3_INTERP = encoding("Vop3Interp", ["v:dst@0:8 op_sel.3@14:1 clamp@15:1 op@16:10 0x35@26:6 target@32:6 channel@38:2 "
                                      "high@40:1 src0@41:9 src1@50:9", ""], "dst src0 src1", "high op_sel clamp")
VINTERP = encoding("Vinterp", ["", "v:dst@0:8 imm@8:3 op_sel@11:4 clamp@15:1 op@16:7 0x19a@23:9 src0@32:9 src1@41:9 "
                               "src2@50:9 neg@61:3"], _ALU, "clamp op_sel wait_exp")
LDSDIR = encoding("Ldsdir", ["", "v:dst@0:8 channel@8:2 target@10:6 imm@16:4 op@20:2 0xce@24:8"], "dst", "wait_vdst")

_DS = "gds@17:1 op@18:8 0x36@26:6 v:src0@32:8 v:src1@40:8 v:src2@48:8 v:dst@56:8"
DS = encoding("Ds", f"{_DS} imm@0:16", "dst src0 src1 src2", "offset gds")
DS_PAIR = encoding("DsPair", f"{_DS} offset0@0:8 offset1@8:8", "dst src0 src1 src2", "offset0 offset1 gds")

_BUFFER = each(["offen@12:1 idxen@13:1 dlc@15:1 slc@54:1", "slc@12:1 dlc@13:1 offen@54:1 idxen@55:1"],
               "imm@0:12 glc@14:1 v:src0@32:8 src1.2@48:5 src2@56:8")
_BUFFER_TEXT = "idxen offen offset glc slc dlc"
_MUBUF = each(_BUFFER, "op@18:8 0x38@26:6")
_MTBUF = each([f"{_BUFFER[RDNA2]} op@16:3 op_top@53:1", f"{_BUFFER[RDNA3]} op@15:4"], "format@19:7 0x3a@26:6")
MUBUF_LOAD = encoding("MubufLoad", each([f"{_MUBUF[RDNA2]} tfe@55:1", f"{_MUBUF[RDNA3]} tfe@53:1"], "v:dst@40:8"),
                      "dst src0 src1 src2", f"{_BUFFER_TEXT} tfe")
MUBUF_STORE = encoding("MubufStore", each(_MUBUF, "v:src3@40:8"), "src3 src0 src1 src2", _BUFFER_TEXT)
MTBUF_LOAD = encoding("MtbufLoad", each(_MTBUF, "v:dst@40:8"), "dst src0 src1 src2", f"format {_BUFFER_TEXT}")
MTBUF_STORE = encoding("MtbufStore", each(_MTBUF, "v:src3@40:8"), "src3 src0 src1 src2", f"format {_BUFFER_TEXT}")

_MIMG = each(["op_top@0:1 nsa_dwords@1:2 dim@3:3 dlc@7:1 unorm@12:1 glc@13:1 op@18:7 slc@25:1 src2.2@53:5 a16@62:1 "
              "d16@63:1",
              "nsa_dwords@0:1 dim@2:3 unorm@7:1 slc@12:1 dlc@13:1 glc@14:1 a16@16:1 d16@17:1 op@18:8 src2.2@58:5"],
             "dmask@8:4 0x3c@26:6 v:src0@32:8 src1.2@48:5")
_MIMG_TEXT = "dmask dim unorm glc slc dlc a16 tfe lwe d16"
MIMG_LOAD = encoding("MimgLoad", each([f"{_MIMG[RDNA2]} tfe@16:1 lwe@17:1", f"{_MIMG[RDNA3]} tfe@53:1 lwe@54:1"],
                                      "v:dst@40:8"), "dst src0 src1 src2", _MIMG_TEXT)
MIMG_STORE = encoding("MimgStore", each(_MIMG, "v:src3@40:8"), "src3 src0 src1", _MIMG_TEXT)


def flat_encoding(name: str, segment: int, rdna2: str, rdna3: str, operands: str) -> Encoding:
    layouts = [f"dlc@12:1 {segment}@14:2 glc@16:1 slc@17:1 {rdna2}",
               f"dlc@13:1 glc@14:1 slc@15:1 {segment}@16:2 {rdna3}"]
    return encoding(name, each(layouts, "op@18:7 0x37@26:6 v:src0@32:8 v:src3@40:8 v:dst@56:8"), operands,
                    "offset glc slc dlc")


# A flat access has no scalar base, and RDNA2 ignores its offset.
FLAT = flat_encoding("Flat", 0, "0x7d@48:7", "imm@0:12 0x7c@48:7", "dst src0 src3")
SCRATCH = flat_encoding("Scratch", 1, "-imm@0:12 src1@48:7", "-imm@0:13 src1@48:7 offen@55:1", "dst src0 src3 src1")
GLOBAL = flat_encoding("Global", 2, "-imm@0:12 src1@48:7", "-imm@0:13 src1@48:7", "dst src0 src3 src1")

EXP = encoding("Exp", each(["compr@10:1 vm@12:1", ""], "dmask@0:4 target@4:6 done@11:1 0x3e@26:6 v:src0@32:8 "
                           "v:src1@40:8 v:src2@48:8 v:src3@56:8"), "src0 src1 src2 src3", "done compr vm")
