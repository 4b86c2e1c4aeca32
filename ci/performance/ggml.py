"""ggml's modules through Vulkan: pipeline creation against RADV's in the same run, and instructions against ACO's."""

import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

from ggml.jobs import all_jobs
from performance.bench import Bench, built, markdown
from performance.creation import RADV, Creation, create

MOST_REPEATS = 5
Pairs = dict[str, list[tuple[Creation, Creation]]]  # for each target, its figures beside RADV's


def summary(specialized: Pairs, defaults: Pairs) -> str:
    def row(label: str, figure: str, pairs: Pairs, reduce: Callable[[list[float]], float]) -> list[str]:
        return [label, *(f"{reduce([getattr(ours, figure) / getattr(radv, figure) for ours, radv in found]):.2f}"
                         if figure == "milliseconds" or target == "gfx1030" else "-"
                         for target, found in pairs.items())]

    rows = []
    for name, figure in (("Pipeline creation", "milliseconds"), ("Instructions", "instructions")):
        rows += [row(f"{name}, geometric mean", figure, specialized, geometric_mean),
                 row("The same, median", figure, specialized, median),
                 row("The same, worst module", figure, specialized, max),
                 row("The same, geometric mean at the modules' default values", figure, defaults, geometric_mean)]
    return markdown(["Against RADV", *specialized], rows)


def measure_modules(folder: str, specialize: bool, repeat: int) -> Pairs:
    pairs: Pairs = {target: [] for target in built(["v3d42", "v3d71", "a630", "gfx1030"])}
    for job in all_jobs(subgroup=64):
        module, constants = Path(folder, f"{job.module}.comp.spv"), job.spec if specialize else ()
        radv = create(module, RADV, repeat, constants)
        for target, found in pairs.items():
            found.append((create(module, target, repeat, constants), radv))
    return pairs


def measure(bench: Bench) -> dict[str, str]:
    repeat = min(bench.repeat, MOST_REPEATS)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(bench.shared / "suites/vulkan/shaders.tar.xz") as archive:
            archive.extractall(folder)
        return {"ggml": summary(measure_modules(folder, True, repeat), measure_modules(folder, False, repeat))}
