"""The 20 shared kernels: code against Mesa's, and compile time against ACO's in the same run."""

import csv
import os
import platform
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from performance.bench import BUILD, ROOT, Bench, built, markdown, tepui_json
from performance.creation import RADV, environment
from performance.plot import ratio_plot


@dataclass
class Result:
    instructions: int
    mesa_instructions: int
    occupancy: int
    mesa_occupancy: int
    scratch: int
    mesa_scratch: int | None
    executed_ratio: float | None
    cycle_ratio: float | None
    time_ratio: float
    driver_time_ratio: float


def pipeline_ms(bench: Bench, kernel: Path, driver: str) -> float:
    output = subprocess.run([BUILD / "vk-kernel", kernel, "--repeat", str(bench.repeat)],
                            env={**os.environ, **environment(driver)}, check=True, capture_output=True,
                            text=True).stdout
    return float(re.findall(r"\d+\.\d+", output)[-1])


def measure_kernel(bench: Bench, kernel: Path, target: str, mesa: dict[str, str], aco_ms: float) -> Result:
    ours = tepui_json("compile", kernel, "--target", target, "--repeat", bench.repeat)["shaders"][0]
    driver_ms = pipeline_ms(bench, kernel, target)
    executed = cycles = None
    job = bench.shared / "reference-jobs" / target / f"{kernel.stem}.json"
    if job.exists():
        theirs = tepui_json("replay", job)
        run = tepui_json("run", kernel, "--target", target, "--workgroups", 4, "--push", 8,
                         "--buffer", f"0.0={kernel.parent / 'input.bin'}", "--buffer", "0.1=zero:163840")
        executed = run["executed_instructions"] / theirs["executed_instructions"]
        cycles = run["estimated_cycles"] / theirs["estimated_cycles"]
    return Result(ours["instructions"], int(mesa["instructions"]), ours["occupancy"], int(mesa["occupancy"]),
                  ours["scratch_bytes"], int(mesa["scratch_bytes"]) if mesa["scratch_bytes"] else None,
                  executed, cycles, ours["compile_ms"] / aco_ms, driver_ms / aco_ms)


def summary(results: dict[str, list[Result]]) -> str:
    def mean(ratio: Callable[[Result], float | None]) -> Callable[[list[Result]], str]:
        return lambda rows: f"{geometric_mean(ratio(row) or 1 for row in rows):.2f}" if ratio(rows[0]) else "-"

    def scratch(rows: list[Result]) -> str:
        theirs = sum(row.mesa_scratch or 0 for row in rows)
        return f"{sum(row.scratch for row in rows) / theirs:.2f}" if theirs else "-"

    figures: dict[str, Callable[[list[Result]], str]] = {
        "Instructions, geometric mean": mean(lambda row: row.instructions / row.mesa_instructions),
        "Instructions, total": lambda rows: (
            f"{sum(row.instructions for row in rows) / sum(row.mesa_instructions for row in rows):.2f}"),
        "Instructions executed, geometric mean": mean(lambda row: row.executed_ratio),
        "Estimated cycles, geometric mean": mean(lambda row: row.cycle_ratio),
        "Scratch bytes, total": scratch,
        "Kernels with higher occupancy": lambda rows: str(sum(row.occupancy > row.mesa_occupancy for row in rows)),
        "Kernels with lower occupancy": lambda rows: str(sum(row.occupancy < row.mesa_occupancy for row in rows)),
        "Compile time against ACO, geometric mean": mean(lambda row: row.time_ratio),
        "The same, worst kernel": lambda rows: f"{max(row.time_ratio for row in rows):.2f}",
        "Vulkan pipeline creation against RADV, geometric mean": mean(lambda row: row.driver_time_ratio),
    }
    return markdown(["Against Mesa", *results], ([name, *map(figure, results.values())]
                                                 for name, figure in figures.items()))


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"Timed on {os.cpu_count()} cores of {names[0] if names else platform.machine()}.\n"


def measure(bench: Bench) -> dict[str, str]:
    subprocess.run([ROOT / "ci/setup-backports", "mesa-vulkan-drivers"], check=True)
    subprocess.run(["c++", "-O2", "-std=c++20", bench.shared / "tools/vk-kernel.cpp", "-lvulkan", "-o",
                    BUILD / "vk-kernel"], check=True)
    with open(bench.shared / "mesa/kernels.csv", encoding="utf-8") as table:
        mesa = {(row["kernel"], row["target"]): row for row in csv.DictReader(table)}
    sources = sorted((bench.shared / "kernels").glob("*.spv"))
    results: dict[str, list[Result]] = {target: [] for target in built(["v3d42", "v3d71", "a630", "gfx1030"])}
    rows = []
    for kernel in sources:
        aco_ms = pipeline_ms(bench, kernel, RADV)
        for target, found in results.items():
            found.append(measure_kernel(bench, kernel, target, mesa[kernel.stem, target], aco_ms))
        rows.append([kernel.stem, f"{aco_ms:.2f}", *(
            f"{last.instructions} / {last.mesa_instructions}, {last.occupancy} / {last.mesa_occupancy}, "
            f"{last.time_ratio * aco_ms:.2f}" for *_, last in results.values())])
    panels = {
        "Instructions against Mesa": {target: [row.instructions / row.mesa_instructions for row in found]
                                      for target, found in results.items()},
        "Compile time against ACO": {target: [row.time_ratio for row in found] for target, found in results.items()},
    }
    (ROOT / "docs/performance.svg").write_text(ratio_plot([kernel.stem for kernel in sources], panels))
    return {"kernels": summary(results) + "\n" + machine(),
            "each-kernel": markdown(["Kernel", "ACO, ms", *results], rows)}
