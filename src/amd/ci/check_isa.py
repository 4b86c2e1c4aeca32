"""Checks the RDNA instruction set and simulator against others' work: check_isa.py BUILD_DIR SHARED_DIR.

The opcode table is compared with llvm-mc; Mesa's code must decode, encode back, validate, and replay.
"""

import re
import struct
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import llvm_mc


def tepui(build: Path, *arguments: object) -> str:
    result = subprocess.run([build / "tepui", *map(str, arguments)], capture_output=True, text=True, timeout=300)
    if result.returncode != 0:
        raise ValueError(result.stderr.strip())
    return result.stdout


def check_table(build: Path, scratch: Path, chip: str, generation: int) -> str:
    samples = Path(__file__).resolve().parents[1] / "isa" / "opcode_samples.py"
    (scratch / "table.s").write_bytes(subprocess.check_output([sys.executable, "-B", samples, str(generation)]))
    tepui(build, "asm", scratch / "table.s", "-t", chip, "-o", scratch / "table.bin")
    listing = llvm_mc.parse_listing(tepui(build, "disasm", scratch / "table.bin", "-t", chip))
    llvm_mc.compare(listing, 64, chip)
    return f"llvm-mc agrees on {len(listing)} opcodes and encodings"


def check_round_trip(build: Path, scratch: Path, texts: list[str], target: str) -> int:
    words = [word for text in texts for _, line in llvm_mc.parse_listing(text) for word in line]
    (scratch / "mesa.bin").write_bytes(struct.pack(f"<{len(words)}I", *words))
    ours = llvm_mc.parse_listing(tepui(build, "disasm", scratch / "mesa.bin", "-t", target, "--validate"))
    if [word for _, line in ours for word in line] != words:
        raise ValueError("the code does not encode back")
    return len(ours)


def check_mesa_code(build: Path, scratch: Path, shared: Path) -> str:
    texts = [path.read_text() for path in sorted((shared / "reference-jobs" / "gfx1030").glob("*.txt"))]
    with tarfile.open(shared / "mesa" / "listings-gfx1030.tar.xz") as archive:
        files = (archive.extractfile(member) for member in archive)
        texts += [shader for file in files if file for shader in file.read().decode().split("Shader Stats")[:-1]]
    by_target: dict[str, list[str]] = {"gfx1030": [], "gfx1030-wave32": []}
    for text in texts:
        text = re.sub(r"(.*\n)\t\(then repeated (\d+) times\)\n", lambda m: m[1] * (int(m[2]) + 1), text)
        wave32 = re.search(r"exec_lo|vcc_lo|saveexec_b32|v_cmp\w+ s\d|v_cndmask\w+ .*, s\d+ ;", text)
        # Fragment shaders are listed without their end.
        by_target["gfx1030-wave32" if wave32 else "gfx1030"].append(text + "\n\ts_endpgm ; bf810000\n")
    count = sum(check_round_trip(build, scratch, group, target) for target, group in by_target.items())
    return f"{count} instructions of {len(texts)} shaders decode, encode back and validate"


def check_jobs(build: Path, shared: Path) -> str:
    jobs = sorted((shared / "reference-jobs" / "gfx1030").glob("*.json"))
    if not jobs:
        raise ValueError("there are no jobs")
    for job in jobs:
        tepui(build, "replay", job)
    return f"{len(jobs)} jobs match"


def main() -> int:
    build, shared = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        checks: dict[str, Callable[[], str]] = {
            "gfx1030 opcode table": lambda: check_table(build, Path(folder), "gfx1030", 0),
            "gfx1100 opcode table": lambda: check_table(build, Path(folder), "gfx1100", 1),
            "gfx1030 Mesa's code": lambda: check_mesa_code(build, Path(folder), shared),
            "gfx1030 replay": lambda: check_jobs(build, shared)}
        for name, check in checks.items():
            try:
                print(f"{name}: ok: {check()}")
            except ValueError as error:
                print(f"{name}: FAILED: {error}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
