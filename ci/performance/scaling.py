"""How compile time and memory grow with ten times the input."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from performance.bench import BUILD, COMPUTE_CHIPS, Bench, Tables, built, markdown
from performance.families import FAMILIES

BOUND = 12  # for ten times the input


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
    instructions: int
    is_refused: bool


def cost(module: Path, target: str) -> Cost:
    command = [str(BUILD / "tepui"), "compile", str(module), "--target", target, "--json", "--repeat", "5"]
    with tempfile.TemporaryFile() as output:
        usage = os.wait4(subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL).pid, 0)[2]
        output.seek(0)
        shaders = json.load(output)["shaders"]
    milliseconds = shaders[0]["compile_ms"] if shaders else 1000 * (usage.ru_utime + usage.ru_stime)
    return Cost(milliseconds, usage.ru_maxrss / 1024, sum(shader["instructions"] for shader in shaders), not shaders)


def make_module(source: Path, text: str) -> Path:
    source.write_text(text)
    module = source.with_suffix(".spv")
    subprocess.run(["glslangValidator", "--quiet", "--target-env", "vulkan1.2", source, "-o", module], check=True)
    return module


def growth(before: Cost, after: Cost) -> str:
    return (f"{'refused in ' * after.is_refused}{after.milliseconds:.0f} ms "
            f"({after.milliseconds / before.milliseconds:.1f}x), "
            f"{after.mebibytes:.0f} MiB ({after.mebibytes / before.mebibytes:.1f}x)")


def shape_rows(folder: Path, dialect: Dialect) -> list[list[str]]:
    pairs = [[make_module(folder / f"{count}.{dialect.suffix}", dialect.program.replace("BODY", shape(dialect, count)))
              for count in (size, 10 * size)] for shape, size in SHAPES.values()]
    return [[target, *(growth(cost(small, target), cost(large, target)) for small, large in pairs)]
            for target in built(dialect.targets)]


def family_row(target: str, modules: dict[str, list[Path]]) -> list[str]:
    """Where the code grows more than tenfold, the time and the memory may grow that much more."""
    times, memories = {}, {}
    for name, (small, large) in modules.items():
        before, after = cost(small, target), cost(large, target)
        if not before.is_refused and not after.is_refused:
            allowance = max(after.instructions / before.instructions / 10, 1)
            times[name] = after.milliseconds / before.milliseconds / allowance
            memories[name] = after.mebibytes / before.mebibytes / allowance
    over = [f"{name} ({time:.1f}x)" for name, time in times.items() if time > BOUND]
    return [target, str(len(times)), f"{median(times.values()):.1f}x", f"{max(memories.values()):.1f}x",
            ", ".join(over) or "None"]


def measure(bench: Bench) -> Tables:
    with tempfile.TemporaryDirectory() as folder:
        shapes = shape_rows(Path(folder), COMPUTE) + shape_rows(Path(folder), FRAGMENT)
        modules = {name: [make_module(Path(folder, f"{name}-{size}.{family.stage}"), family.make(size))
                          for size in (family.usual, 10 * family.usual)] for name, family in FAMILIES.items()}
        families = [family_row(target, modules) for target in built([*COMPUTE_CHIPS, "softpipe"])]
    header = ["Target", "Families", "Median time", "Worst memory", f"Time over {BOUND}x"]
    return Tables({"scaling": markdown(["Target", *SHAPES], shapes), "families": markdown(header, families)}, [])
