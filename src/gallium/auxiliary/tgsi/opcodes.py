"""The TGSI opcodes that tepui reads, writes and runs. The enum, the properties and the arithmetic come from here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Opcode:
    name: str
    kind: str
    # A letter for each: f, i or u; d, l or q for their 64-bit forms; or r for a resource. The result may be "".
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

# A 64-bit value lies in x and y, the low word first. TGSI allows a second in z and w, which virglrenderer gets wrong.
for _name, _signature, _formula in (
    ("DADD", "dd>d", "a + b"),
    ("DMUL", "dd>d", "a * b"),
    ("DDIV", "dd>d", "a / b"),
    ("DMAD", "ddd>d", "a * b + c"),
    ("DMIN", "dd>d", "std::fmin(a, b)"),
    ("DMAX", "dd>d", "std::fmax(a, b)"),
    ("DRCP", "d>d", "1 / a"),
    ("DRSQ", "d>d", "1 / std::sqrt(a)"),
    ("DSQRT", "d>d", "std::sqrt(a)"),
    ("DFRAC", "d>d", "a - std::floor(a)"),
    ("DFLR", "d>d", "std::floor(a)"),
    ("DCEIL", "d>d", "std::ceil(a)"),
    ("DTRUNC", "d>d", "std::trunc(a)"),
    ("DROUND", "d>d", "std::nearbyint(a)"),
    ("DSSG", "d>d", "a > 0 ? 1 : a < 0 ? -1 : 0"),
    ("DLDEXP", "di>d", "std::ldexp(a, b)"),
    ("DSLT", "dd>i", "-(a < b)"),
    ("DSGE", "dd>i", "-(a >= b)"),
    ("DSEQ", "dd>i", "-(a == b)"),
    ("DSNE", "dd>i", "-(a != b)"),
    ("F2D", "f>d", "a"),
    ("I2D", "i>d", "a"),
    ("U2D", "u>d", "a"),
    ("D2F", "d>f", "a"),
    ("D2I", "d>i", "truncate_within(a, INT32_MIN, INT32_MAX)"),
    ("D2U", "d>u", "truncate_within(a, INT32_MIN, UINT32_MAX)"),
    ("U64ADD", "qq>q", "a + b"),
    ("U64MUL", "qq>q", "a * b"),
    ("I64DIV", "ll>l", "b == 0 ? 0 : __int128(a) / b"),
    ("I64MOD", "ll>l", "b == 0 ? -1 : __int128(a) % b"),
    ("U64DIV", "qq>q", "b == 0 ? UINT64_MAX : a / b"),
    ("U64MOD", "qq>q", "b == 0 ? UINT64_MAX : a % b"),
    ("I64NEG", "q>q", "0 - a"),
    ("I64ABS", "l>q", "a < 0 ? 0 - uint64_t(a) : uint64_t(a)"),
    ("I64SSG", "l>l", "(a > 0) - (a < 0)"),
    ("I64MIN", "ll>l", "std::min(a, b)"),
    ("I64MAX", "ll>l", "std::max(a, b)"),
    ("U64MIN", "qq>q", "std::min(a, b)"),
    ("U64MAX", "qq>q", "std::max(a, b)"),
    ("U64SHL", "qu>q", "a << (b & 63)"),
    ("I64SHR", "lu>l", "a >> (b & 63)"),
    ("U64SHR", "qu>q", "a >> (b & 63)"),
    ("I64SLT", "ll>i", "-(a < b)"),
    ("I64SGE", "ll>i", "-(a >= b)"),
    ("U64SLT", "qq>i", "-(a < b)"),
    ("U64SGE", "qq>i", "-(a >= b)"),
    ("U64SEQ", "qq>i", "-(a == b)"),
    ("U64SNE", "qq>i", "-(a != b)"),
    ("I642F", "l>f", "a"),
    ("U642F", "q>f", "a"),
    ("I642D", "l>d", "a"),
    ("U642D", "q>d", "a"),
    ("F2I64", "f>l", "truncate_to_signed(a)"),
    ("D2I64", "d>l", "truncate_to_signed(a)"),
    ("F2U64", "f>q", "truncate_to_unsigned(a)"),
    ("D2U64", "d>q", "truncate_to_unsigned(a)"),
):
    add("Wide", _name, _signature, _formula)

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
add("Atomic", "ATOMFADD", "ruu>u")

add("Flow", "IF", "f>")
add("Flow", "UIF", "u>")
add("Flow", "ELSE ENDIF BGNLOOP ENDLOOP BRK CONT END", ">")

add("Other", "KILL_IF", "f>")
add("Other", "KILL DEMOTE BARRIER NOP", ">")
add("Other", "EMIT ENDPRIM MEMBAR", "u>")
add("Other", "READ_HELPER CLOCK", ">u")
add("Other", "VOTE_ANY VOTE_ALL", "u>u")
add("Other", "INTERP_CENTROID FBFETCH", "f>f")
add("Other", "INTERP_SAMPLE", "fu>f")
add("Other", "INTERP_OFFSET", "ff>f")

TYPES = {"": "None", "f": "Float", "i": "Int", "u": "Uint", "d": "Wide", "l": "Wide", "q": "Wide", "r": "Resource"}
C_TYPES = {"f": "float", "i": "int32_t", "u": "uint32_t", "d": "double", "l": "int64_t", "q": "uint64_t"}
