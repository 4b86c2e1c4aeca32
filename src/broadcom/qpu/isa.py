"""The QPU instruction set of V3D 3.3, 4.2 and 7.1, from which the enums and the coding tables are generated.

An operation's modifiers are folded into its opcode, and an operation with fewer than two sources spends the spare
source fields on selecting it. So each generation is described as a flat list of forms: one row for every operation
with every legal choice of modifiers.
"""

from dataclasses import dataclass, replace
from typing import Optional


@dataclass(frozen=True)
class Op:
    name: str
    sources: int
    uses: str = ""
    has_dest: bool = True


def family(names: str, sources: int, uses: str = "", has_dest: bool = True) -> list[Op]:
    return [Op(name, sources, uses, has_dest) for name in names.split()]


OPS = [
    Op("nop", 0, has_dest=False),
    *family("fadd faddnf fsub fmin fmax fcmp fmul vfpack vfmin vfmax vfmul", 2),
    *family("add sub min max umin umax shl shr asr ror and or xor vadd vsub smul24", 2),
    *family("vpack v8pack v10pack v11fpack", 2),
    Op("umul24", 2, "ReadsRtop WritesRtop"),
    Op("multop", 2, "WritesRtop"),
    *family("mov fmov not neg clz itof utof fround ftrunc ffloor fceil ftoin ftoiz ftouz ftoc fdx fdy", 1),
    *family("ftounorm16 ftosnorm16 vftounorm8 vftosnorm8 vftounorm10lo vftounorm10hi", 1),
    *family("recip rsqrt rsqrt2 exp log sin", 1, "Sfu"),
    *family("ballot bcastf alleq allfeq", 1, "Sfu ReadsMsf"),
    *family("rotq rot shuffle", 2, "Sfu"),
    *family("flapush flbpush", 1, "ReadsFlags"),
    Op("flpop", 1, "WritesFlags"),
    *family("vfla vflna vflb vflnb flafirst flnafirst", 0, "ReadsFlags"),
    *family("tidx eidx lr fxcd fycd xcd ycd revf iid sampid barrierid", 0),
    Op("msf", 0, "ReadsMsf"),
    Op("setmsf", 1, "WritesMsf"),
    Op("setrevf", 1),
    Op("tmuwt", 0, "TmuWait"),
    *family("vpmwt vdwwt", 0, "VpmWait"),
    Op("vpmsetup", 1, "VpmWrite"),
    *family("ldvpmv_in ldvpmv_out ldvpmd_in ldvpmd_out ldvpmp", 1, "VpmRead"),
    *family("ldvpmg_in ldvpmg_out", 2, "VpmRead"),
    *family("stvpmv stvpmd stvpmp", 2, "VpmWrite", has_dest=False),
]

# Each signal and each magic register, with what using it involves.
SIGNALS = {
    "thrsw": "Switch", "ldvary": "Varying", "ldvpm": "VpmRead", "ldtmu": "TmuRead", "ldtlb": "TlbRead",
    "ldtlbu": "TlbRead Uniform", "ldunif": "Uniform", "ldunifrf": "Uniform", "ldunifa": "UnifaRead",
    "ldunifarf": "UnifaRead", "wrtmuc": "TmuConfig Uniform", "ucb": "", "rotate": "",
}
TMU_PARAMETERS = "tmuc tmus tmut tmur tmui tmub tmudref tmuoff tmuscm tmusf tmuslod tmuhs tmuhscm tmuhsf tmuhslod"
SFU_REGISTERS = "recip rsqrt exp log sin rsqrt2"
MAGIC = {
    "tlb": "TlbWrite", "tlbu": "TlbWrite Uniform", "unifa": "UnifaWrite",
    "tmu": "TmuWrite", "tmul": "TmuWrite", "tmud": "TmuWrite", "tmua": "TmuWrite", "tmuau": "TmuWrite Uniform",
    **{name: "TmuWrite" for name in TMU_PARAMETERS.split()},
    "vpm": "VpmWrite", "vpmu": "VpmWrite Uniform", "sync": "Sync", "syncu": "Sync Uniform", "syncb": "Sync",
    **{name: "Sfu SfuRegister" for name in SFU_REGISTERS.split()},
    "r5rep": "", "quad": "", "rep": "",
}


@dataclass(frozen=True)
class FlagWrite:
    name: str
    mnemonic: str = ""
    test: str = "Zero"
    is_update: bool = False
    negates_a: bool = False
    negates_test: bool = False


# In the order of the hardware's codes. instruction.h says what they do.
FLAG_TESTS = {"z": "Zero", "n": "Negative", "c": "Carry"}
FLAG_UPDATES = [("and", "and", False, False), ("and_not", "andn", False, True), ("nor_not", "norn", True, False),
                ("nor", "nor", True, True)]
FLAG_WRITES = [
    FlagWrite("none"),
    *(FlagWrite(f"push_{letter}", "push" + letter, test) for letter, test in FLAG_TESTS.items()),
    *(FlagWrite(f"{name}_{letter}", mnemonic + letter, test, True, negates_a, negates_test)
      for letter, test in FLAG_TESTS.items() for name, mnemonic, negates_a, negates_test in FLAG_UPDATES),
]

# Modifiers and their codes. The one that changes nothing comes first, so that the encoder finds it first.
PACK = {"none": 0, "l": 1, "h": 2}
FLOAT_UNPACK = {"none": 1, "abs": 0, "l": 2, "h": 3}
FLOAT_UNPACK_WITHOUT_ABS = {"none": 1, "l": 2, "h": 3}
CLAMPING_UNPACK = {**FLOAT_UNPACK, "sat": 4, "nsat": 5, "max0": 6}
HALF_UNPACK = {"none": 0, "ff": 1, "ll": 2, "hh": 3, "swp": 4}
INTEGER_UNPACK = {"none": 0, "ul": 1, "uh": 2, "il": 3, "ih": 4}
UNPACKS = list({**CLAMPING_UNPACK, **HALF_UNPACK, **INTEGER_UNPACK})
PLAIN = {"none": 0}


@dataclass(frozen=True)
class Form:
    op: str
    opcode: int
    select_b: Optional[int] = None  # the value of the second source field, where it is part of the opcode
    select_a: Optional[int] = None
    pack: str = "none"
    unpack_a: str = "none"
    unpack_b: str = "none"
    order: str = "Any"  # two commutative operations share an opcode, and the order of the sources tells them apart
    dest: str = "Any"  # RfOnly and RfFlagged spend the magic bit on the opcode; Selector spends the whole address
    select_dest: int = 0


def consecutive(names: str, first: int) -> list[Form]:
    return [Form(name, first + i) for i, name in enumerate(names.split())]


def selected(names: str, opcode: int, first: int = 0, dest: str = "Any") -> list[Form]:
    return [Form(name, opcode, first + i, dest=dest) for i, name in enumerate(names.split())]


def float_binary(op: str, base: int, order: str = "Any", packs: dict[str, int] = PACK,
                 unpacks: dict[str, int] = FLOAT_UNPACK) -> list[Form]:
    return [Form(op, base + 16 * p + 4 * a + b, pack=pack, unpack_a=first, unpack_b=second, order=order)
            for pack, p in packs.items() for first, a in unpacks.items() for second, b in unpacks.items()]


def half_binary(op: str, base: int) -> list[Form]:
    return [Form(op, base + code, unpack_a=unpack) for unpack, code in HALF_UNPACK.items()]


def vpm_stores(opcode: int) -> list[Form]:
    return [Form(name, opcode, dest="Selector", select_dest=i) for i, name in enumerate(["stvpmv", "stvpmd", "stvpmp"])]


def vpm_loads() -> list[Form]:
    inputs = [*selected("ldvpmv_in ldvpmd_in ldvpmp", 188, dest="RfOnly"), Form("ldvpmg_in", 189, dest="RfOnly")]
    return inputs + [replace(form, op=form.op[:-2] + "out", dest="RfFlagged") for form in inputs if "_in" in form.op]


COMMON_ADD = [
    *float_binary("fadd", 0, "Ascending"), *float_binary("faddnf", 0, "Descending"), *float_binary("fsub", 64),
    *float_binary("fmin", 128, "Ascending"), *float_binary("fmax", 128, "Descending"),
    *float_binary("vfpack", 48, packs=PLAIN, unpacks=FLOAT_UNPACK_WITHOUT_ABS),
    Form("add", 56), Form("sub", 60), *consecutive("min max umin umax shl shr asr ror", 120),
    *consecutive("and or xor vadd vsub", 181),
    *selected("not neg flapush flbpush flpop", 186), *selected("setmsf setrevf", 186, 6),
]
COMMON_MUL = [*consecutive("add sub umul24", 1), *consecutive("smul24 multop", 9), *float_binary("fmul", 16)]

# The one-source float operations in the order of their codes. Those that give an integer take no pack.
ROUNDINGS = [("fround", "ftoin"), ("ftrunc", "ftoiz"), ("ffloor", "ftouz"), ("fceil", "ftoc"), ("fdx", ""), ("fdy", "")]


def roundings() -> list[tuple[int, int, Form]]:
    """Each form with its row of ROUNDINGS and its unpack code; select_b holds the pack code."""
    return [(row, code, Form(op, 0, select, pack=pack, unpack_a=unpack))
            for row, (to_float, to_integer) in enumerate(ROUNDINGS)
            for op, packs in ((to_float, PACK), (to_integer, {"none": 3})) if op
            for pack, select in packs.items() for unpack, code in FLOAT_UNPACK_WITHOUT_ABS.items()]


def sourceless(names: str, first: int) -> list[Form]:
    """With multiplexers, the two 3-bit source fields together select one of these."""
    return [Form(name, 187, (first + i) // 8, (first + i) % 8) for i, name in enumerate(names.split())]


MUX_ADD = [
    *COMMON_ADD, *float_binary("fcmp", 192), *half_binary("vfmin", 176), *half_binary("vfmax", 240),
    *sourceless("nop tidx eidx lr vfla vflna vflb vflnb", 0), *sourceless("xcd", 11), *sourceless("ycd msf revf", 15),
    *(Form(op, 187, 1, first + code, pack=pack) for op, first in (("fxcd", 0), ("fycd", 4))
      for pack, code in PACK.items()),
    *sourceless("tmuwt vpmwt", 21),
    *(replace(form, opcode=241 + 4 * code + row // 2, select_b=row % 2 * 4 + (form.select_b or 0))
      for row, code, form in roundings()),
    *(Form(op, 252, first + code, pack=pack) for op, first in (("itof", 0), ("utof", 4))
      for pack, code in PACK.items()),
    Form("clz", 252, 3),
]
MUX_MUL = [
    *COMMON_MUL, *half_binary("vfmul", 4), Form("nop", 15, 4, 0), Form("mov", 15, 7),
    *(Form("fmov", 14 + p // 2, p % 2 * 4 + a, pack=pack, unpack_a=unpack)
      for pack, p in PACK.items() for unpack, a in FLOAT_UNPACK.items()),
]


def direct_moves(opcode: int) -> list[Form]:
    return [*(Form("fmov", opcode, 4 * a + p, pack=pack, unpack_a=unpack)
              for pack, p in PACK.items() for unpack, a in CLAMPING_UNPACK.items()),
            *(Form("mov", opcode, 4 * a + 3, unpack_a=unpack) for unpack, a in INTEGER_UNPACK.items())]


DIRECT_ADD = [
    *COMMON_ADD, *float_binary("fcmp", 192, packs=PLAIN), Form("clz", 186, 5),
    *selected("nop tidx eidx lr vfla vflna vflb vflnb xcd ycd msf revf iid sampid barrierid tmuwt vpmwt "
              "flafirst flnafirst", 187),
    *(Form(op, opcode, first + code, pack=pack)
      for op, opcode, first in (("fxcd", 187, 32), ("fycd", 187, 36), ("itof", 246, 32), ("utof", 246, 36))
      for pack, code in PACK.items()),
    *vpm_loads(), *vpm_stores(190),
    *selected("recip rsqrt exp log sin rsqrt2 ballot bcastf alleq allfeq", 188, 32),
    *(replace(form, opcode=245 + row // 4, select_b=row % 4 * 16 + 4 * code + (form.select_b or 0))
      for row, code, form in roundings()),
    *consecutive("vpack v8pack", 247), *direct_moves(249), *consecutive("v10pack v11fpack rotq rot shuffle", 250),
]
DIRECT_MUL = [
    *COMMON_MUL, *direct_moves(14), *selected("ftounorm16 ftosnorm16 vftounorm8 vftosnorm8", 14, 32),
    *selected("vftounorm10lo vftounorm10hi", 14, 48), Form("nop", 14, 63),
]


def with_switch(code: int, signals: str) -> dict[int, str]:
    return {code: signals, code + 1: signals + " thrsw"}


# imm0 to imm3 say which source field holds a small immediate. With multiplexers it is always read port B.
COMMON_SIGNALS = {
    **with_switch(0, ""), **with_switch(2, "ldunif"), **with_switch(4, "ldtmu"), **with_switch(6, "ldtmu ldunif"),
    **with_switch(8, "ldvary"), **with_switch(10, "ldvary ldunif"), 15: "imm1", 16: "ldtlb", 17: "ldtlbu", 22: "ucb",
}
ADDRESSED_SIGNALS = {
    **COMMON_SIGNALS, **with_switch(12, "ldunifrf"), **with_switch(18, "wrtmuc"), **with_switch(20, "ldvary wrtmuc"),
    24: "ldunifa", 25: "ldunifarf",
}


def addresses(names: str, first: int) -> dict[int, str]:
    return dict(enumerate(names.split(), first))


COMMON_MAGIC = {**addresses("tlb tlbu", 7), **addresses("tmud tmua tmuau vpm vpmu sync syncu", 11)}
ACCUMULATOR_MAGIC = {**addresses(SFU_REGISTERS, 19), 55: "r5rep"}
NAMED_TMU_MAGIC = {9: "unifa", 18: "syncb", **addresses(TMU_PARAMETERS, 32)}


@dataclass(frozen=True)
class Generation:
    name: str
    add: list[Form]
    mul: list[Form]
    signals: dict[int, str]
    magic: dict[int, str]


GENERATIONS = [
    Generation(
        "v3d33",
        [*MUX_ADD, *sourceless("vdwwt", 18), Form("vpmsetup", 187, 3)],
        MUX_MUL,
        {**COMMON_SIGNALS, **with_switch(12, "ldvary ldtmu"), 14: "imm1 ldvary", 23: "rotate",
         **with_switch(24, "ldvpm"), **with_switch(26, "ldvpm ldunif"), **with_switch(28, "ldvpm ldtmu"),
         30: "imm1 ldvpm"},
        {**COMMON_MAGIC, **ACCUMULATOR_MAGIC, **addresses("tmu tmul", 9)}),
    Generation(
        "v3d42",
        [*MUX_ADD, *sourceless("iid sampid barrierid", 18), *sourceless("flafirst flnafirst", 23),
         Form("recip", 186, 5), *selected("rsqrt exp log sin rsqrt2", 188, 3), *vpm_loads(), *vpm_stores(248)],
        MUX_MUL,
        {**ADDRESSED_SIGNALS, 14: "imm1 ldvary", 23: "rotate", 31: "imm1 ldtmu"},
        {**COMMON_MAGIC, **ACCUMULATOR_MAGIC, **NAMED_TMU_MAGIC}),
    Generation(
        "v3d71",
        DIRECT_ADD,
        DIRECT_MUL,
        {**ADDRESSED_SIGNALS, 14: "imm0", **with_switch(26, "ldtmu wrtmuc"), 30: "imm2", 31: "imm3"},
        {**COMMON_MAGIC, **NAMED_TMU_MAGIC, 5: "quad", 55: "rep"}),
]


def camel(name: str) -> str:
    return "".join(part.capitalize() for part in name.split("_"))
