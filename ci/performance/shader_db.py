"""The shared shader-db collection against Mesa's figures."""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from performance.bench import BUILD, COMPUTE_CHIPS, RATIOS, ROOT, Bench, Tables, built, markdown, tepui, tepui_json

MEASURES = ("inst", "inst-and-preamble", "threads", "waves", "spills", "scratch", "stp", "sfu-stalls", "sstall",
            "systall", "loops", "temps")
# Mesa compiles advanced blending into a shader that declares it, and tepui does not, so the two counts are not alike.
ADVANCED_BLENDING = re.compile(rb"\bblend_support_\w+")


def median_and_worst(figure: dict[str, Any], shaders: int) -> tuple[float, float]:
    """Of each shader's ratio. `figure` is a measure of `tepui report`, which lists only the shaders that differ."""
    ratios = []
    for shader in figure["helped"] + figure["hurt"]:
        offset = 0 if shader["before"] and shader["after"] else 1  # as in the report's geometric mean
        ratios.append((shader["after"] + offset) / (shader["before"] + offset))
    ratios += [1.0] * (shaders - len(ratios))
    return median(ratios), min(ratios) if figure["higher_is_better"] else max(ratios)


def compare(mesa: Path, ours: Path) -> dict[str, list[str]]:
    """For each measure, the columns that RATIOS names, then both sums."""
    report = tepui_json("report", mesa, ours)
    rows = {}
    for name in MEASURES:
        if (figure := report["measures"].get(name)) and (figure["before"] or figure["after"]):
            ratios = (*median_and_worst(figure, report["shaders"]), figure["total_ratio"], figure["geometric_mean"])
            rows[name] = [*("-" if ratio is None else f"{ratio:.2f}" for ratio in ratios),
                          f"{figure['before']:,.0f}", f"{figure['after']:,.0f}"]
    return rows


def estimate_mesa_stalls(bench: Bench) -> Path:
    """Statistics of Mesa's a630 code, by the estimator that tepui uses on its own."""
    checker = "src/freedreno/isa/a630-check-listings"
    subprocess.run([ROOT / "bin/build", checker], check=True)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(bench.shared / "mesa/listings-a630.tar.xz") as archive:
        archive.extractall(folder)
        lines = subprocess.run([BUILD / checker, "--stalls", *Path(folder).rglob("*.txt")], check=True,
                               stdout=subprocess.PIPE, text=True).stdout
    statistics = BUILD / "shader-db-a630-mesa-stalls.txt"
    statistics.write_text(lines.replace(".txt - ", ".shader_test - "))
    return statistics


def measure(bench: Bench) -> Tables:
    programs = sorted((bench.shared / "shader-db/shaders").rglob("*.shader_test"))
    alike = [program for program in programs if not ADVANCED_BLENDING.search(program.read_bytes())]
    rows, briefs, totals = [], [], []
    for target in built([*COMPUTE_CHIPS, "softpipe"]):
        ours = BUILD / f"shader-db-{target}.txt"
        ours.write_text(tepui("shader-db", "--target", target, *alike))
        measures = compare(bench.shared / f"mesa/shader-db-{target}.txt", ours)
        rows += [[f"{target} `{name}`", *cells] for name, cells in measures.items()]
        if target == "a630":
            rows += [[f"{target} `{name}`, one estimator", *cells]
                     for name, cells in compare(estimate_mesa_stalls(bench), ours).items()]
        if target in COMPUTE_CHIPS:
            middle, worst, total, *_ = measures["inst"]
            briefs.append(f"{middle} ({worst})")
            totals.append(total)
    left_out = f"Of {len(programs)} programs, {len(programs) - len(alike)} ask for advanced blending and are left out."
    return Tables({"shader-db": f"{markdown(['Measure', *RATIOS, 'Mesa', 'tepui'], rows)}\n{left_out}\n"},
                  [[f"Instructions, {len(alike)} shader-db programs", *briefs], ["The same, in total", *totals]])
