"""The TGSI opcodes that tepui reads, writes and runs. The enum, the properties and the arithmetic come from here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Opcode:
    name: str
    kind: str
    # A letter for each: f, i or u, or r for a resource. The result is "" if there is none.
    sources: str
    result: str
    # C++ for one channel, from the sources a to d.
    formula: str = ""


OPCODES: list[Opcode] = []


def add(kind: str, names: str, signature: str, formula: str = "") -> None:
    sources, result = signature.split(">")
    OPCODES.extend(Opcode(name, kind, sources, result, formula) for name in names.split())


for _name, _signature, _formula in (
    ("MOV", "f>f", "a"),
    ("ADD", "ff>f", "flush(a + b)"),
    ("MUL", "ff>f", "flush(a * b)"),
    ("DIV", "ff>f", "flush(a / b)"),
    ("MAD", "fff>f", "flush(a * b + c)"),
    ("LRP", "fff>f", "a * b + (1 - a) * c"),
    ("MIN", "ff>f", "b < a || a != a ? b : a"),
    ("MAX", "ff>f", "b > a || a != a ? b : a"),
    ("FRC", "f>f", "a - std::floor(a)"),
    ("FLR", "f>f", "std::floor(a)"),
    ("CEIL", "f>f", "std::ceil(a)"),
    ("TRUNC", "f>f", "std::trunc(a)"),
    ("ROUND", "f>f", "std::nearbyint(a)"),
    ("SSG", "f>f", "a > 0 ? 1 : a < 0 ? -1 : 0"),
    ("CMP", "fff>f", "a < 0 ? b : c"),
    ("UCMP", "uff>f", "a != 0 ? b : c"),
    ("SLT", "ff>f", "a < b"),
    ("SGE", "ff>f", "a >= b"),
    ("SEQ", "ff>f", "a == b"),
    ("SNE", "ff>f", "a != b"),
    ("FSLT", "ff>i", "-(a < b)"),
    ("FSGE", "ff>i", "-(a >= b)"),
    ("FSEQ", "ff>i", "-(a == b)"),
    ("FSNE", "ff>i", "-(a != b)"),
    ("ISLT", "ii>i", "-(a < b)"),
    ("ISGE", "ii>i", "-(a >= b)"),
    ("USLT", "uu>i", "-(a < b)"),
    ("USGE", "uu>i", "-(a >= b)"),
    ("USEQ", "uu>i", "-(a == b)"),
    ("USNE", "uu>i", "-(a != b)"),
    ("F2I", "f>i", "truncate_within(a, INT32_MIN, INT32_MAX)"),
    ("F2U", "f>u", "truncate_within(a, INT32_MIN, UINT32_MAX)"),
    ("I2F", "i>f", "a"),
    ("U2F", "u>f", "a"),
    ("ARL", "f>i", "truncate_within(std::floor(a), INT32_MIN, INT32_MAX)"),
    ("UARL", "u>u", "a"),
    ("UADD", "uu>u", "a + b"),
    ("UMUL", "uu>u", "a * b"),
    ("UMAD", "uuu>u", "a * b + c"),
    ("IMUL_HI", "ii>i", "int64_t(a) * b >> 32"),
    ("UMUL_HI", "uu>u", "uint64_t(a) * b >> 32"),
    ("IDIV", "ii>i", "b == 0 ? -1 : int64_t(a) / b"),
    ("MOD", "ii>i", "b == 0 ? -1 : int64_t(a) % b"),
    ("UDIV", "uu>u", "b == 0 ? ~0U : a / b"),
    ("UMOD", "uu>u", "b == 0 ? ~0U : a % b"),
    ("INEG", "i>i", "-int64_t(a)"),
    ("IABS", "i>i", "std::abs(int64_t(a))"),
    ("ISSG", "i>i", "(a > 0) - (a < 0)"),
    ("IMIN", "ii>i", "std::min(a, b)"),
    ("IMAX", "ii>i", "std::max(a, b)"),
    ("UMIN", "uu>u", "std::min(a, b)"),
    ("UMAX", "uu>u", "std::max(a, b)"),
    ("NOT", "u>u", "~a"),
    ("AND", "uu>u", "a & b"),
    ("OR", "uu>u", "a | b"),
    ("XOR", "uu>u", "a ^ b"),
    ("SHL", "uu>u", "a << (b & 31)"),
    ("ISHR", "iu>i", "a >> (b & 31)"),
    ("USHR", "uu>u", "a >> (b & 31)"),
    ("UBFE", "uuu>u", "a >> (b & 31) & low_mask(c)"),
    ("IBFE", "uuu>i", "c == 0 || c > 32 ? 0 : sign_extend(a >> (b & 31), c)"),
    ("BFI", "uuuu>u", "a ^ ((a ^ b << (c & 31)) & low_mask(d) << (c & 31))"),
    ("BREV", "u>u", "reverse_bits(a)"),
    ("POPC", "u>u", "std::popcount(a)"),
    ("LSB", "u>i", "a == 0 ? -1 : std::countr_zero(a)"),
    ("UMSB", "u>i", "31 - std::countl_zero(a)"),
    ("IMSB", "i>i", "31 - std::countl_zero(uint32_t(a < 0 ? ~a : a))"),
):
    add("Channel", _name, _signature, _formula)

add("Scalar", "RCP", "f>f", "1 / a")
add("Scalar", "RSQ", "f>f", "1 / std::sqrt(a)")
add("Scalar", "SQRT", "f>f", "std::sqrt(a)")
add("Scalar", "EX2", "f>f", "flush(std::exp2(a))")
add("Scalar", "LG2", "f>f", "std::log2(a)")
add("Scalar", "POW", "ff>f", "flush(std::pow(a, b))")
add("Scalar", "SIN", "f>f", "std::sin(a)")
add("Scalar", "COS", "f>f", "std::cos(a)")
add("Dot", "DP2 DP3 DP4", "ff>f")
add("Derivative", "DDX DDY DDX_FINE DDY_FINE", "f>f")

add("Texture", "TEX TXP TXB TXL LODQ", "fr>f")
add("Texture", "TEX2 TXB2 TXL2 TG4", "ffr>f")
add("Texture", "TXD", "fffr>f")
add("Texture", "TXF TXQ", "ir>f")
add("Texture", "TXQS", "r>u")

add("Memory", "LOAD", "ru>u")
add("Memory", "STORE", "uu>r")
add("Memory", "RESQ", "r>u")
add("Atomic", "ATOMUADD ATOMXCHG ATOMAND ATOMOR ATOMXOR ATOMUMIN ATOMUMAX ATOMIMIN ATOMIMAX", "ruu>u")
add("Atomic", "ATOMCAS", "ruuu>u")

add("Flow", "IF", "f>")
add("Flow", "UIF", "u>")
add("Flow", "ELSE ENDIF BGNLOOP ENDLOOP BRK CONT END", ">")

add("Other", "KILL_IF", "f>")
add("Other", "KILL DEMOTE BARRIER NOP", ">")
add("Other", "EMIT ENDPRIM MEMBAR", "u>")
add("Other", "READ_HELPER", ">u")
add("Other", "INTERP_CENTROID", "f>f")
add("Other", "INTERP_OFFSET", "ff>f")

TYPES = {"": "None", "f": "Float", "i": "Int", "u": "Uint", "r": "Resource"}
C_TYPES = {"f": "float", "i": "int32_t", "u": "uint32_t"}
