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


def summary(pairs: Pairs) -> str:
    def row(label: str, figure: str, reduce: Callable[[list[float]], float]) -> list[str]:
        return [label, *(f"{reduce([getattr(ours, figure) / getattr(radv, figure) for ours, radv in found]):.2f}"
                         if figure == "milliseconds" or target == "gfx1030" else "-"
                         for target, found in pairs.items())]

    rows = []
    for name, figure in (("Pipeline creation", "milliseconds"), ("Instructions", "instructions")):
        rows += [row(f"{name}, geometric mean", figure, geometric_mean), row("The same, median", figure, median),
                 row("The same, worst module", figure, max)]
    return markdown(["Against RADV", *pairs], rows)


def measure(bench: Bench) -> dict[str, str]:
    repeat = min(bench.repeat, MOST_REPEATS)
    pairs: Pairs = {target: [] for target in built(["v3d42", "v3d71", "a630", "gfx1030"])}
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(bench.shared / "suites/vulkan/shaders.tar.xz") as archive:
            archive.extractall(folder)
        for job in all_jobs(subgroup=64):
            module = Path(folder, f"{job.module}.comp.spv")
            radv = create(module, RADV, repeat, job.spec)
            for target, found in pairs.items():
                found.append((create(module, target, repeat, job.spec), radv))
    return {"ggml": summary(pairs)}
