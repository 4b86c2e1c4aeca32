"""Real modules through Vulkan: pipeline creation against RADV's in the same run, and instructions against ACO's."""

import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ggml.jobs import all_jobs
from performance.bench import COMPUTE_CHIPS, Bench, Comparison, Tables, built, headline_row, markdown, ratio_table
from performance.creation import RADV, create


@dataclass
class Figures:
    """One target's, for the modules whose pipelines both drivers create."""
    names: list[str] = field(default_factory=list)
    times: Comparison = field(default_factory=lambda: Comparison([]))
    instructions: Comparison = field(default_factory=lambda: Comparison([]))

    def worst(self) -> str:
        return max(zip(self.times.ratios(), self.names))[1]


def compare(bench: Bench, modules: Sequence[tuple[Path, Sequence[int]]]) -> dict[str, Figures]:
    """Each module comes with its specialization values."""
    figures = {target: Figures() for target in built(COMPUTE_CHIPS)}
    for module, constants in modules:
        if not (radv := create(bench, module, RADV, constants)):
            continue
        for target, found in figures.items():
            if not (ours := create(bench, module, target, constants)):
                continue
            found.names.append(f"{module.parent.name}/{module.name.split('.')[0]}")
            found.times.pairs.append((ours.milliseconds, radv.milliseconds))
            if target == "gfx1030":  # RADV's count is for this chip alone
                found.instructions.pairs.append((ours.instructions, radv.instructions))
    return figures


def measure(bench: Bench) -> Tables:
    jobs = list(all_jobs(subgroup=64))
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(bench.shared / "suites/vulkan/shaders.tar.xz") as archive:
            archive.extractall(folder)
        modules = sorted(Path(folder).rglob("*.comp.spv"))
        stored = compare(bench, [(module, ()) for module in modules])
        ggml = compare(bench, [(Path(folder, f"{job.module}.comp.spv"), job.spec) for job in jobs])

    stored_times = {target: found.times for target, found in stored.items()}
    times = {target: found.times for target, found in ggml.items()}
    instructions = {target: found.instructions for target, found in ggml.items()}
    ratios = ratio_table({"Creating all modules": stored_times, "Creating ggml's, specialized": times,
                          "Instructions of those": instructions})
    extent = markdown(["All modules", *stored], [
        [f"Created, of {len(modules)}", *(str(len(found.names)) for found in stored.values())],
        ["The worst", *(found.worst() for found in stored.values())]])
    return Tables({"ggml": "\n".join([ratios, extent])},
                  [headline_row(f"Instructions, {len(jobs)} ggml modules", instructions),
                   headline_row(f"Vulkan pipeline creation of {len(modules)} real modules, against RADV's",
                                stored_times)])
