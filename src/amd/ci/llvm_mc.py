"""Compares tepui's RDNA2 listings with what LLVM's disassembler makes of the same words."""

import re
import struct
import subprocess

Listing = list[tuple[str, tuple[int, ...]]]
SEPARATOR = "s_sleep 61", 0xbf8e003d


def parse_listing(text: str) -> Listing:
    """The text and words of each instruction."""
    lines = re.findall(r"^\t(\w.*?) *; (?:[0-9a-f]+: )?((?:[0-9a-f]{8} ?)+)$", text, re.MULTILINE)
    return [(line, tuple(int(word, 16) for word in words.split())) for line, words in lines]


def disassemble(instructions: list[tuple[int, ...]], wave_size: int) -> list[str]:
    data = (struct.pack(f"<{len(words) + 1}I", *words, SEPARATOR[1]) for words in instructions)
    command = ["llvm-mc-15", "-arch=amdgcn", "-mcpu=gfx1030", f"-mattr=+wavefrontsize{wave_size}", "-disassemble"]
    result = subprocess.run(command, input="\n".join(" ".join(map(hex, line)) for line in data), capture_output=True,
                            text=True, check=False, timeout=300)
    return [" ".join(part.split()) for part in result.stdout.replace(".text", "").split(f"{SEPARATOR[0]}")][:-1]


def normalize(text: str, words: tuple[int, ...]) -> str:
    """Removes the differences that are a matter of notation."""
    if text.startswith(("s_branch", "s_cbranch")):
        return re.sub(r"BB\d+", str(words[0] & 0xffff), text)
    if text.startswith("image_"):
        # LLVM rounds a run of more than eight address registers up to sixteen.
        return re.sub(r"(, v\[(\d+):(\d+)\])", lambda m: f", v[{m[2]}:]" if int(m[3]) - int(m[2]) >= 8 else m[1], text)
    if text.startswith("tbuffer_"):
        # LLVM names formats, and leaves out the first. The samples' one is compared.
        return re.sub(r" format:(?!22\b)\S+", "", text.replace("[BUF_FMT_32_FLOAT]", "22"))
    if text.startswith("ds_swizzle"):
        return re.sub(r"offset:swizzle\(.*\)", f"offset:{words[0] & 0xffff}", text)
    if text.startswith("s_waitcnt_depctr"):
        return f"s_waitcnt_depctr {words[0] & 0xffff}"
    if text.startswith("v_pk_fmac_f16"):
        return text.replace("_e32", "")
    if text.startswith("v_fma_mix") and len(words) == 3:
        # LLVM shows only the low half of this literal.
        return text.replace(hex(words[2]), hex(words[2] & 0xffff) if words[2] & 0xffff else "0")
    return text


def compare(listing: Listing, wave_size: int) -> None:
    """Raises ValueError, with the first differences, unless opcodes, operands and modifiers all agree."""
    unique = list({words: text for text, words in listing}.items())
    theirs = disassemble([words for words, _ in unique], wave_size)
    if not unique or len(theirs) != len(unique):
        raise ValueError(f"llvm-mc finds {len(theirs)} instructions, not {len(unique)}")
    differences = [f"\n  ours: {ours}\n  LLVM: {other}" for (words, ours), other in zip(unique, theirs)
                   if normalize(ours, words) != normalize(other, words)]
    if differences:
        raise ValueError(f"{len(differences)} instructions differ:{''.join(differences[:20])}")
