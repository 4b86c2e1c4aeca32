"""Compares tepui's RDNA listings with what LLVM's disassembler makes of the same words."""

import re
import struct
import subprocess

Listing = list[tuple[str, tuple[int, ...]]]
# It has the same word on every chip.
SEPARATOR = "s_nop 61", 0xbf80003d


def parse_listing(text: str) -> Listing:
    """The text and words of each instruction."""
    lines = re.findall(r"^\t(\w.*?) *; (?:[0-9a-f]+: )?((?:[0-9a-f]{8} ?)+)$", text, re.MULTILINE)
    return [(line, tuple(int(word, 16) for word in words.split())) for line, words in lines]


def disassemble(instructions: list[tuple[int, ...]], chip: str, features: str) -> list[str]:
    data = (struct.pack(f"<{len(words) + 1}I", *words, SEPARATOR[1]) for words in instructions)
    command = ["llvm-mc-19", "-arch=amdgcn", f"-mcpu={chip}", f"-mattr={features}", "-disassemble"]
    result = subprocess.run(command, input="\n".join(" ".join(map(hex, line)) for line in data), capture_output=True,
                            text=True, check=False, timeout=300)
    return [" ".join(part.split()) for part in result.stdout.replace(".text", "").split(f"{SEPARATOR[0]}")][:-1]


def normalize(text: str, words: tuple[int, ...]) -> str:
    """Removes the differences that are a matter of notation."""
    text = re.sub(r"(v\d+)\.l\b", r"\1", text)
    if "_gs_reg_rtn" in text:
        # LLVM always names the two registers that a counter of 64 bits would fill.
        return re.sub(r"v\[(\d+):\d+\]", r"v\1", text)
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
    if text.startswith(("v_pk_fmac_f16", "v_dot")):
        return text.replace("_e32", "")
    if re.match(r"v_cmp_\w+(?<!_e64)_dpp ", text):
        return text.replace("_dpp", "", 1)
    if text.startswith("v_fma_mix") and len(words) == 3:
        # LLVM shows only the low half of this literal.
        return text.replace(hex(words[2]), hex(words[2] & 0xffff) if words[2] & 0xffff else "0")
    return text


def features_for(text: str, wave_size: int) -> str:
    """Dual instructions are only for wave32, and LLVM knows the halves of VGPRs only when it is asked to."""
    true16 = text.startswith("v_mov_b16") or re.search(r"v\d+\.h", text)
    return f"+wavefrontsize{32 if text.startswith('v_dual') else wave_size}" + (",+real-true16" if true16 else "")


def compare(listing: Listing, wave_size: int, chip: str = "gfx1030") -> None:
    """Raises ValueError, with the first differences, unless opcodes, operands and modifiers all agree."""
    if not listing:
        raise ValueError("the listing has no instruction")
    groups: dict[str, dict[tuple[int, ...], str]] = {}
    for text, words in listing:
        groups.setdefault(features_for(text, wave_size), {})[words] = text
    differences = []
    for features, unique in groups.items():
        theirs = disassemble(list(unique), chip, features)
        if len(theirs) != len(unique):
            raise ValueError(f"llvm-mc finds {len(theirs)} instructions, not {len(unique)}")
        differences += [f"\n  ours: {ours}\n  LLVM: {other}" for (words, ours), other in zip(unique.items(), theirs)
                        if normalize(ours, words) != normalize(other, words)]
    if differences:
        raise ValueError(f"{len(differences)} instructions differ:{''.join(differences[:20])}")
