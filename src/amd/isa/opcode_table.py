"""What a row of the opcode table holds, and the functions that add rows."""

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
    """The long encoding of a short vector opcode, and those that pick lanes (DPP) or parts of registers (SDWA)."""
    if "OneForm" in op.flags:
        return []
    narrow = not any(kind.endswith("64") for kind in op.types.values())
    if op.encoding is f.VOP1:
        long, extended = [(f.VOP3, op.code + 0x180)], [f.VOP1_SDWA, f.VOP1_DPP, f.VOP1_DPP8]
    elif op.encoding is f.VOP2:
        long = [(f.VOP3_CARRY if "sdst" in op.types else f.VOP3, op.code + 0x100)]
        extended = [f.VOP2_DPP, f.VOP2_DPP8] + [f.VOP2_SDWA] * ("ReadsDst" not in op.flags)
        if op.name.startswith(("v_dot", "v_pk")):
            long = []
    elif op.encoding is f.VOPC:
        long = [(f.VOP3_TO_SGPR, op.code)]
        extended = [f.VOPC_SDWA_VCC] + [f.VOPC_SDWA, f.VOPC_DPP, f.VOPC_DPP8] * ("dst" in op.types)
    else:
        return []
    return long + [(form, op.code) for form in extended if narrow]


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
