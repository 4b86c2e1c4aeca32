"""How compile time and memory grow with ten times the input."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from performance.bench import BUILD, Bench, built, markdown

HEAD = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
uint i = gl_GlobalInvocationID.x, x = data[i], y = data[i + 64u];
"""


def long_block(size: int) -> str:
    return "".join(f"x += y ^ {n}u; y ^= x >> 3u;\n" for n in range(size))


def many_blocks(size: int) -> str:
    return "".join(f"if ((x & {n + 1}u) != 0u) data[i + {n}u] = y; else y += data[x & 63u]; x ^= y;\n"
                   for n in range(size))


def many_live_values(size: int) -> str:
    loads = "".join(f"uint v{n} = data[i + {n * 64}u];\n" for n in range(size))
    updates = "".join(f"v{n} += v{(n + 1) % size};\n" for n in range(size))
    return loads + "for (; x != 0u; x >>= 1u) {\n" + updates + "}\n" + "".join(f"y ^= v{n};\n" for n in range(size))


def deep_nesting(size: int) -> str:
    return "".join(f"if (x > {n}u) {{ x -= data[y & 63u]; y += x;\n" for n in range(size)) + "}" * size + "\n"


# The larger long block has 100,000 instructions.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "One long block": (long_block, 2500), "Many blocks": (many_blocks, 200),
    "Many live values": (many_live_values, 400), "Deep nesting": (deep_nesting, 50),
}


def cost(module: Path, target: str) -> tuple[float, float]:
    """Milliseconds, and the process's peak in MiB."""
    command = [str(BUILD / "tepui"), "compile", str(module), "--target", target, "--json", "--repeat", "3"]
    with tempfile.TemporaryFile() as output:
        usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)[2]
        output.seek(0)
        return json.load(output)["shaders"][0]["compile_ms"], usage.ru_maxrss / 1024


def make_module(folder: Path, body: str) -> Path:
    source = folder / f"{len(body)}.comp"
    source.write_text(HEAD + body + "data[i] = x + y;\n}\n")
    subprocess.run(["glslangValidator", "--quiet", "-V", source, "-o", source.with_suffix(".spv")], check=True)
    return source.with_suffix(".spv")


def measure(bench: Bench) -> dict[str, str]:
    targets = built(["v3d42", "v3d71", "a630", "gfx1030", "softpipe"])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (shape, size) in SHAPES.items():
            small, large = (make_module(Path(folder), shape(count)) for count in (size, 10 * size))
            costs = ((cost(small, target), cost(large, target)) for target in targets)
            rows.append([name, *(f"{after[0] / before[0]:.1f}x, {after[0]:.0f} ms, {after[1]:.0f} MiB"
                                 for before, after in costs)])
    return {"scaling": markdown(["Input", *targets], rows)}
