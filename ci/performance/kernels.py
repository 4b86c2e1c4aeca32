"""The 20 shared kernels: code against Mesa's, and pipeline creation against RADV's in the same run."""

import csv
import os
import platform
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from performance.bench import (BUILD, COMPUTE_CHIPS, ROOT, Bench, Comparison, Tables, built, headline_row, markdown,
                               ratio_table, tepui_json)
from performance.creation import RADV, environment
from performance.plot import ratio_plot

Pair = tuple[float, float]  # tepui's figure, then Mesa's


@dataclass
class Result:
    instructions: Pair
    occupancy: Pair
    creation_ms: Pair
    scratch: Pair | None
    executed: Pair | None
    cycles: Pair | None
    compile_ms: float  # tepui's compiler alone, for which Mesa has no like figure


def pipeline_ms(bench: Bench, kernel: Path, driver: str) -> float:
    output = subprocess.run([BUILD / "vk-kernel", kernel, "--repeat", str(bench.repeat)],
                            env={**os.environ, **environment(driver)}, check=True, capture_output=True,
                            text=True).stdout
    return float(re.findall(r"\d+\.\d+", output)[-1])


def measure_kernel(bench: Bench, kernel: Path, target: str, mesa: dict[str, str], radv_ms: float) -> Result:
    ours = tepui_json("compile", kernel, "--target", target, "--repeat", bench.repeat)["shaders"][0]
    driver_ms = pipeline_ms(bench, kernel, target)
    executed = cycles = None
    job = bench.shared / "reference-jobs" / target / f"{kernel.stem}.json"
    if job.exists():
        theirs = tepui_json("replay", job)
        run = tepui_json("run", kernel, "--target", target, "--workgroups", 4, "--push", 8,
                         "--buffer", f"0.0={kernel.parent / 'input.bin'}", "--buffer", "0.1=zero:163840")
        executed = run["executed_instructions"], theirs["executed_instructions"]
        cycles = run["estimated_cycles"], theirs["estimated_cycles"]
    scratch = (ours["scratch_bytes"], int(mesa["scratch_bytes"])) if mesa["scratch_bytes"] else None
    return Result((ours["instructions"], int(mesa["instructions"])), (ours["occupancy"], int(mesa["occupancy"])),
                  (driver_ms, radv_ms), scratch, executed, cycles, ours["compile_ms"])


def compare(results: dict[str, list[Result]], figure: Callable[[Result], Pair | None]) -> dict[str, Comparison]:
    return {target: Comparison([pair for row in rows if (pair := figure(row))]) for target, rows in results.items()}


def other_figures(results: dict[str, list[Result]]) -> str:
    occupancy = compare(results, lambda row: row.occupancy).values()
    scratch = compare(results, lambda row: row.scratch).values()
    return markdown(["All kernels", *results], [
        ["Kernels with higher occupancy", *(str(sum(ratio > 1 for ratio in each.ratios())) for each in occupancy)],
        ["Kernels with lower occupancy", *(str(sum(ratio < 1 for ratio in each.ratios())) for each in occupancy)],
        ["Scratch bytes, total ratio", *(f"{each.total():.2f}" if each.pairs else "-" for each in scratch)],
        ["tepui's compiler alone, ms", *(f"{sum(row.compile_ms for row in rows):.1f}" for rows in results.values())]])


def cell(result: Result) -> str:
    return "{} / {}, {} / {}, {:.2f}".format(*result.instructions, *result.occupancy, result.creation_ms[0])


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"Timed on {os.cpu_count()} cores of {names[0] if names else platform.machine()}.\n"


def measure(bench: Bench) -> Tables:
    subprocess.run([ROOT / "ci/setup-backports", "mesa-vulkan-drivers"], check=True)
    subprocess.run(["c++", "-O2", "-std=c++20", bench.shared / "tools/vk-kernel.cpp", "-lvulkan", "-o",
                    BUILD / "vk-kernel"], check=True)
    with open(bench.shared / "mesa/kernels.csv", encoding="utf-8") as table:
        mesa = {(row["kernel"], row["target"]): row for row in csv.DictReader(table)}
    sources = sorted((bench.shared / "kernels").glob("*.spv"))
    results: dict[str, list[Result]] = {target: [] for target in built(COMPUTE_CHIPS)}
    rows = []
    for kernel in sources:
        radv_ms = pipeline_ms(bench, kernel, RADV)
        for target, found in results.items():
            found.append(measure_kernel(bench, kernel, target, mesa[kernel.stem, target], radv_ms))
        rows.append([kernel.stem, f"{radv_ms:.2f}", *(cell(found[-1]) for found in results.values())])

    instructions = compare(results, lambda row: row.instructions)
    times = compare(results, lambda row: row.creation_ms)
    panels = {title: {target: comparison.ratios() for target, comparison in targets.items()}
              for title, targets in (("Instructions against Mesa", instructions),
                                     ("Pipeline creation against RADV", times))}
    (ROOT / "docs/performance.svg").write_text(ratio_plot([kernel.stem for kernel in sources], panels))
    ratios = ratio_table({"Pipeline creation": times, "Instructions": instructions,
                          "Instructions executed": compare(results, lambda row: row.executed),
                          "Estimated cycles": compare(results, lambda row: row.cycles)})
    return Tables({"kernels": "\n".join([ratios, other_figures(results), machine()]),
                   "each-kernel": markdown(["Kernel", "RADV, ms", *results], rows)},
                  [headline_row(f"Instructions, {len(sources)} compute kernels", instructions),
                   headline_row("Vulkan pipeline creation of those, against RADV's", times)])
