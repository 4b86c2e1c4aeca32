"""Has llvm-mc disassemble all that tepui emits for the kernels and shader-db: check_output.py BUILD_DIR SHARED_DIR."""

import subprocess
import sys
from pathlib import Path

import llvm_mc


def main() -> int:
    build, shared = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    kernels = sorted((shared / "kernels").glob("*.spv"))
    programs = sorted((shared / "shader-db" / "shaders").rglob("*.shader_test"))
    status = 0
    runs = [(chip, name, files, wave_size) for chip, step in [("gfx1030", 1), ("gfx1100", 5)]
            for name, files, wave_size in [("kernels", kernels, 64), ("kernels", kernels, 32),
                                           ("shader-db", programs[::step], 64)]]
    for chip, name, files, wave_size in runs:
        label = f"{chip} llvm-mc, {name}, wave{wave_size}"
        command = [str(build / "tepui"), "compile", "--target", chip, "--wave-size", str(wave_size), "--listing"]
        result = subprocess.run([*command, *files], capture_output=True, text=True, check=False, timeout=900)
        try:
            if result.returncode != 0:
                raise ValueError(result.stderr.strip())
            listing = llvm_mc.parse_listing(result.stdout)
            llvm_mc.compare(listing, wave_size, chip)
            print(f"{label}: ok: agrees on {len(listing)} instructions")
        except ValueError as error:
            print(f"{label}: FAILED: {error}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
