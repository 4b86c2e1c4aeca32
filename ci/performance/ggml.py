"""ggml's modules through Vulkan: pipeline creation against RADV's in the same run, and instructions against ACO's."""

import tarfile
import tempfile
from pathlib import Path

from ggml.jobs import all_jobs
from performance.bench import COMPUTE_CHIPS, Bench, Comparison, Tables, built, headline_row, ratio_table
from performance.creation import RADV, create

MOST_REPEATS = 5


def measure(bench: Bench) -> Tables:
    repeat = min(bench.repeat, MOST_REPEATS)
    times = {target: Comparison([]) for target in built(COMPUTE_CHIPS)}
    instructions = {target: Comparison([]) for target in times}
    jobs = list(all_jobs(subgroup=64))
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(bench.shared / "suites/vulkan/shaders.tar.xz") as archive:
            archive.extractall(folder)
        for job in jobs:
            module = Path(folder, f"{job.module}.comp.spv")
            radv = create(module, RADV, repeat, job.spec)
            for target in times:
                ours = create(module, target, repeat, job.spec)
                times[target].pairs.append((ours.milliseconds, radv.milliseconds))
                if target == "gfx1030":  # RADV's count is for this chip alone
                    instructions[target].pairs.append((ours.instructions, radv.instructions))
    return Tables({"ggml": ratio_table({"Pipeline creation": times, "Instructions": instructions})},
                  [headline_row(f"Instructions, {len(jobs)} ggml modules", instructions),
                   headline_row("Vulkan pipeline creation of those, against RADV's", times)])
