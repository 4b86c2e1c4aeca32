"""What a row of the opcode table holds, and the functions that add rows."""

from dataclasses import dataclass

import formats as f


@dataclass
class Opcode:
    name: str
    encoding: f.Encoding
    codes: dict[int, int]  # its number, in the generations that have it
    unit: str
    types: dict[str, str]  # by operand slot
    flags: list[str]
    condition: int = 0  # see OpInfo in instr.h, as for the next
    variant: int = 0
    rdna3_name: str = ""

    def name_in(self, generation: int) -> str:
        return self.rdna3_name if generation == f.RDNA3 else self.name


OPCODES: dict[str, Opcode] = {}
SWAPPED: dict[str, str] = {}  # the opcode that gives the same result with its first two sources exchanged
INVERSE: dict[str, str] = {}  # the comparison or branch with the opposite result
WRITING_EXEC: dict[str, str] = {}  # the v_cmpx of a v_cmp
DUAL_CODES: dict[str, int] = {}  # its number as one half of a dual instruction
FAMILIES: dict[tuple[str, int], str] = {}  # by the family's head and the member's variant


def other_forms(op: Opcode, code: int) -> list[tuple[f.Encoding, int]]:
    """The long encoding of a short vector opcode, and the short ones that pick lanes (DPP) or parts (SDWA)."""
    if "OneForm" in op.flags:
        return []
    if op.encoding is f.VOP1:
        long, extended = [(f.VOP3, code + 0x180)], [f.VOP1_SDWA, f.VOP1_DPP, f.VOP1_DPP8]
    elif op.encoding is f.VOP2:
        long = [(f.VOP3_CARRY if "sdst" in op.types else f.VOP3, code + 0x100)]
        extended = [f.VOP2_DPP, f.VOP2_DPP8] + [f.VOP2_SDWA] * ("ReadsDst" not in op.flags)
        if op.name.startswith(("v_dot", "v_pk")):
            long = []
    elif op.encoding is f.VOPC:
        long = [(f.VOP3_TO_SGPR, code)]
        extended = [f.VOPC_SDWA_VCC] + [f.VOPC_SDWA, f.VOPC_DPP, f.VOPC_DPP8] * ("dst" in op.types)
    else:
        return []
    return long + [(form, code) for form in extended if is_narrow(op)]


def is_narrow(op: Opcode) -> bool:
    return not any(kind.endswith(("64", "128", "256")) for kind in op.types.values())


def has_long_dpp(op: Opcode) -> bool:
    """v_cmpx has it too, but LLVM and ACO hold that unsafe."""
    if op.encoding is f.VOP3P:
        return "Mixed" in op.flags or op.name == "v_dot2_f32_f16"
    multiplies = op.unit == "SlowValu" and op.encoding is f.VOP3
    return is_narrow(op) and "dst" in op.types and not multiplies and "lane" not in op.name


def forms_of(op: Opcode, generation: int) -> list[tuple[f.Encoding, int]]:
    """Its number in each of its encodings."""
    if generation not in op.codes:
        return []
    forms = [(op.encoding, op.codes[generation]), *other_forms(op, op.codes[generation])]
    if has_long_dpp(op):
        forms += [(dpp, code) for form, code in forms for dpp in f.LONG_DPP_FORMS.get(form.name, [])]
    return [(form, code) for form, code in forms if generation in form.layouts]


def add(encoding: f.Encoding, unit: str, signature: str, flags: str = "", condition: int = 0, **codes: int) -> None:
    """`signature` is "RESULTS <- SOURCES" in operand types; `_` skips a slot. `codes` are RDNA2's numbers."""
    results, sources = (side.split() for side in signature.split("<-"))
    slots = [*zip(f.SLOTS[:2], results), *zip(f.SLOTS[2:], sources)]
    for name, code in codes.items():
        types = {slot: kind for slot, kind in slots if kind != "_"}
        kept_flags = [flag for flag in flags.split() if flag != "Commutes"]
        OPCODES[name] = Opcode(name, encoding, {f.RDNA2: code}, unit, types, kept_flags, condition)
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
