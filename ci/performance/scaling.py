"""How compile time and memory grow with ten times the input."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from performance.bench import BUILD, Bench, Tables, built, markdown


@dataclass
class Dialect:
    """The statements of which the inputs are made. Chips without compute shaders or integers need their own."""
    targets: list[str]
    suffix: str
    program: str
    step: str
    branch: str
    load: str
    loop: str
    nest: str


COMPUTE = Dialect(
    ["v3d42", "v3d71", "a630", "gfx1030", "softpipe"], "comp",
    program="""#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
uint i = gl_GlobalInvocationID.x, x = data[i], y = data[i + 64u];
BODY
data[i] = x + y; }""",
    step="x += y ^ Nu; y ^= x >> 3u;",
    branch="if ((x & (Nu + 1u)) != 0u) data[i + Nu] = y; else y += data[x & 63u]; x ^= y;",
    load="uint vN = data[i + Nu * 64u];",
    loop="for (; x != 0u; x >>= 1u)",
    nest="if (x > Nu) { x -= data[y & 63u]; y += x;")

FRAGMENT = Dialect(
    ["v3d33", "i915", "r300", "r500"], "frag",
    program="""#version 450
layout(binding = 0) uniform sampler2D map;
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 colour;
void main() {
float x = at.x, y = at.y;
BODY
colour = vec4(x + y); }""",
    step="x += y * N.5; y -= fract(x);",
    branch="if (x > N.0) y += textureLod(map, vec2(x, y), 0.0).x; else y *= x; x -= y;",
    load="float vN = texture(map, at + N.0).x;",
    loop="for (; x > 1.0; x *= 0.5)",
    nest="if (x > N.0) { x -= textureLod(map, vec2(y), 0.0).x; y += x;")


def repeat(statement: str, size: int) -> str:
    return "".join(statement.replace("N", str(n)) + "\n" for n in range(size))


def many_live_values(dialect: Dialect, size: int) -> str:
    updates = "".join(f"v{n} += v{(n + 1) % size};\n" for n in range(size))
    return f"{repeat(dialect.load, size)}{dialect.loop} {{\n{updates}}}\n{repeat('y += vN;', size)}"


# The larger long block has 100,000 instructions.
SHAPES: dict[str, tuple[Callable[[Dialect, int], str], int]] = {
    "One long block": (lambda dialect, size: repeat(dialect.step, size), 2500),
    "Many blocks": (lambda dialect, size: repeat(dialect.branch, size), 200),
    "Many live values": (many_live_values, 400),
    "Deep nesting": (lambda dialect, size: repeat(dialect.nest, size) + "}" * size, 50),
}


@dataclass
class Cost:
    milliseconds: float
    mebibytes: float
    is_refused: bool


def cost(module: Path, target: str) -> Cost:
    command = [str(BUILD / "tepui"), "compile", str(module), "--target", target, "--json", "--repeat", "5"]
    with tempfile.TemporaryFile() as output:
        usage = os.wait4(subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL).pid, 0)[2]
        output.seek(0)
        shaders = json.load(output)["shaders"]
    milliseconds = shaders[0]["compile_ms"] if shaders else 1000 * (usage.ru_utime + usage.ru_stime)
    return Cost(milliseconds, usage.ru_maxrss / 1024, not shaders)


def make_module(folder: Path, dialect: Dialect, body: str) -> Path:
    source = folder / f"{len(body)}.{dialect.suffix}"
    source.write_text(dialect.program.replace("BODY", body))
    subprocess.run(["glslangValidator", "--quiet", "-V", source, "-o", source.with_suffix(".spv")], check=True)
    return source.with_suffix(".spv")


def growth(before: Cost, after: Cost) -> str:
    return (f"{'refused in ' * after.is_refused}{after.milliseconds:.0f} ms "
            f"({after.milliseconds / before.milliseconds:.1f}x), "
            f"{after.mebibytes:.0f} MiB ({after.mebibytes / before.mebibytes:.1f}x)")


def measure(bench: Bench) -> Tables:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for dialect in COMPUTE, FRAGMENT:
            pairs = [[make_module(Path(folder), dialect, shape(dialect, count)) for count in (size, 10 * size)]
                     for shape, size in SHAPES.values()]
            rows += [[target, *(growth(cost(small, target), cost(large, target)) for small, large in pairs)]
                     for target in built(dialect.targets)]
    return Tables({"scaling": markdown(["Target", *SHAPES], rows)}, [])
