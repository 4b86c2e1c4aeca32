"""Mesa's drivers on the simulated GPUs, with only the compiler switched: the time of pipeline creation, and the code.

ci/compare-compilers measures each target, and this sums up the files that it writes.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from driver_suites.figures import Figures, Pairs, pairs_of, ratios_of, read_statistics
from performance.bench import BUILD, ROOT, Bench, Tables, markdown, tepui_json

MOST_REPEATS = 5
# Each set's folder in compare-compilers' output.
SETS = {"kernels": "kernels", "Vulkan shaders": "vulkan", "shader-db": "."}
# Mesa's V3D compiler crashes on these, and the others take minutes.
EXCLUDED = "ubershaders"
BLOATED = 1.25

# What the drivers call each measure. The first name that a target reports is taken.
INSTRUCTIONS = ("inst", "Instructions")
CYCLES = ("cycles", "Latency")
MAIN_COLUMNS = {"Pipeline creation": ("creation",), "Estimated cycles": CYCLES, "Instructions": INSTRUCTIONS}
OTHER_COLUMNS = {"Time in the compiler": ("microseconds",), "Cycles with the preamble": ("cycles+preamble",),
                 "Instructions with the preamble": ("inst+preamble",),
                 "Waves or threads": ("waves", "threads", "Subgroups per SIMD")}
SUMMED_COLUMNS = {"Loops left": ("loops", "Branches"), "Scratch bytes": ("scratch", "Scratch size")}


@dataclass
class Measured:
    """One set of shaders on one target."""
    label: str
    mesa: Figures
    tepui: Figures

    def pairs(self, names: tuple[str, ...]) -> Pairs:
        reported = {measure for figures in self.mesa.values() for measure in figures}
        return next((pairs_of(self.mesa, self.tepui, name) for name in names if name in reported), {})

    def summary(self, names: tuple[str, ...], with_spread: bool = False) -> str:
        pairs = self.pairs(names)
        ratios = ratios_of(pairs).values()
        if not ratios:
            return "-"
        theirs, ours = map(sum, zip(*pairs.values()))
        spread = f" ({median(ratios):.2f}, {max(ratios):.2f})" if with_spread else ""
        return f"{ours / theirs:.2f}, {geometric_mean(ratios):.2f}{spread}"

    def sums(self, names: tuple[str, ...]) -> str:
        pairs = self.pairs(names).values()
        return f"{sum(ours for _, ours in pairs):,.0f} for {sum(theirs for theirs, _ in pairs):,.0f}" if pairs else "-"

    def shaders(self) -> Pairs:
        """The entry for a whole program's time has no instructions."""
        return {name: pair for name, pair in self.pairs(INSTRUCTIONS).items() if any(pair)}

    def bloated(self) -> int:
        cycles = self.pairs(CYCLES)
        return sum(ours > BLOATED * theirs and cycles[name][1] >= cycles[name][0]
                   for name, (theirs, ours) in self.shaders().items())

    def only_from(self, ours: Figures, theirs: Figures) -> int:
        return sum(any(name in ours[shader] for name in INSTRUCTIONS) for shader in ours.keys() - theirs.keys())


def native_targets() -> list[str]:
    return [chip["name"] for chip in tepui_json("targets")["targets"] if chip["vulkan"] and chip["family"] != "tgsi"]


def run_target(bench: Bench, target: str, output: Path) -> list[Measured]:
    for stale in output.rglob("*.txt"):
        stale.unlink()
    command = [BUILD / "tepui", "exec", "--target", target, "--", ROOT / "ci/compare-compilers", "--output", output,
               "--repeat", min(bench.repeat, MOST_REPEATS), "--timeout", bench.time_limit]
    # The kernels are too few to be sampled.
    for inputs in (["--vulkan", bench.shared / "kernels"],
                   [bench.shared / "shader-db/shaders", "--exclude", EXCLUDED, "--fraction", bench.fraction,
                    "--vulkan", bench.shared / "suites/vulkan/shaders.tar.xz"]):
        # Status 1 also says that only Mesa's compiler takes some shader, which the table shows.
        subprocess.run([str(word) for word in (*command, *inputs)], check=False)
    return [Measured(f"{target}, {title}", *(read_statistics(output / folder / f"{compiler}.txt")
                                             for compiler in ("mesa", "tepui"))) for title, folder in SETS.items()]


def measure(bench: Bench) -> Tables:
    subprocess.run([ROOT / "bin/build-mesa"], check=True)
    rows = [row for target in native_targets()
            for row in run_target(bench, target, BUILD / "results/compilers" / target)]
    return Tables({"inside-mesa": tables_of(rows, bench)}, [])


def tables_of(rows: list[Measured], bench: Bench) -> str:
    main = markdown(
        ["Total, geometric mean (median, worst)", *MAIN_COLUMNS, "Larger and no faster"],
        ([row.label, *(row.summary(names, True) for names in MAIN_COLUMNS.values()),
          f"{row.bloated()} of {len(row.shaders()):,}"] for row in rows))
    other = markdown(
        ["Total, geometric mean", *OTHER_COLUMNS, *SUMMED_COLUMNS, "Only from Mesa", "Only from tepui"],
        ([row.label, *map(row.summary, OTHER_COLUMNS.values()), *map(row.sums, SUMMED_COLUMNS.values()),
          str(row.only_from(row.mesa, row.tepui)), str(row.only_from(row.tepui, row.mesa))] for row in rows))
    sample = ""
    if bench.fraction > 1:
        sample = f"These are for all the kernels, and of the rest for one program in {bench.fraction}. "
    return f"{main}\n{other}\n{sample}A compile was stopped after {bench.time_limit} s.\n"
