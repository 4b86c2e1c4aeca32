"""Mesa's v3dv on the simulated GPUs, with only the compiler switched: pipeline creation, and the kernels' cycles."""

import json
import resource
import signal
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from performance.bench import BUILD, ROOT, Bench, Comparison, Tables, built, markdown, ratio_table

CHIPS = ("v3d42", "v3d71")
MOST_REPEATS = 5


@dataclass
class Timed:
    """One module's pipeline creation, in milliseconds of processor time; None if it gave no pipeline."""
    name: str
    tepui: float | None
    mesa: float | None
    mesa_was_stopped: bool


def under_exec(target: str, compiler: str, summary: Path, command: Sequence[object]) -> list[str]:
    return [str(BUILD / "tepui"), "exec", "--target", target, "--compiler", compiler, "--summary", str(summary),
            "--", "env", "MESA_SHADER_CACHE_DISABLE=true", *map(str, command)]


def build_client(source: Path, name: str) -> Path:
    subprocess.run(["c++", "-O2", "-std=c++20", source, "-lvulkan", "-o", BUILD / name], check=True)
    return BUILD / name


def time_module(bench: Bench, client: Path, module: Path, target: str, folder: Path) -> Timed:
    def limit_time() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (bench.time_limit, bench.time_limit + 1))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    command = [client, min(bench.repeat, MOST_REPEATS), module]
    ours, theirs = (subprocess.run(under_exec(target, compiler, folder / "summary.json", command), text=True,
                                   capture_output=True, preexec_fn=limit_time) for compiler in ("tepui", "mesa"))
    tepui, mesa = (float(run.stdout.split()[-1]) if run.returncode == 0 else None for run in (ours, theirs))
    return Timed(module.name.split(".")[0], tepui, mesa, theirs.returncode in (-signal.SIGXCPU, 128 + signal.SIGXCPU))


def cycles(client: Path, kernel: Path, target: str, compiler: str, folder: Path) -> float:
    summary = folder / "summary.json"
    command = [client, kernel, "--repeat", 1, "--run", kernel.parent / "input.bin", folder / "output.bin"]
    subprocess.run(under_exec(target, compiler, summary, command), check=True, stdout=subprocess.DEVNULL)
    return float(json.loads(summary.read_text())["estimated_cycles"])


def compare(rows: list[Timed]) -> Comparison:
    return Comparison([(row.tepui, row.mesa) for row in rows if row.tepui and row.mesa])


def outcomes(bench: Bench, timed: dict[str, list[Timed]]) -> str:
    def slowest(rows: list[Timed]) -> str:
        return "{1}, {0:.0f} ms".format(*max((row.tepui or 0, row.name) for row in rows)) if rows else "-"

    return markdown(["Kernels and ggml modules", *timed], [
        ["tepui compiles", *(f"{sum(bool(row.tepui) for row in rows)} of {len(rows)}" for rows in timed.values())],
        ["Mesa compiles", *(f"{sum(bool(row.mesa) for row in rows)} of {len(rows)}" for rows in timed.values())],
        [f"Mesa was stopped after {bench.time_limit} s",
         *(str(sum(row.mesa_was_stopped for row in rows)) for rows in timed.values())],
        ["tepui's slowest of those", *(slowest([row for row in rows if row.mesa_was_stopped])
                                       for rows in timed.values())],
        ["tepui's slowest of all", *(slowest(rows) for rows in timed.values())]])


def measure(bench: Bench) -> Tables:
    subprocess.run([ROOT / "bin/build-mesa"], check=True)
    creator = build_client(ROOT / "ci/performance/create_pipelines.cpp", "create-pipelines")
    runner = build_client(bench.shared / "tools/vk-kernel.cpp", "vk-kernel")
    kernels = sorted((bench.shared / "kernels").glob("*.spv"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with tarfile.open(bench.shared / "suites/vulkan/shaders.tar.xz") as archive:
            archive.extractall(folder)
        ggml = sorted(folder.glob("ggml*/*.spv"))
        timed = {target: [time_module(bench, creator, module, target, folder) for module in kernels + ggml]
                 for target in built(CHIPS)}
        ran = {target: Comparison([(cycles(runner, kernel, target, "tepui", folder),
                                    cycles(runner, kernel, target, "mesa", folder)) for kernel in kernels])
               for target in timed}
    ratios = ratio_table({
        "Creating the kernels": {chip: compare(rows[:len(kernels)]) for chip, rows in timed.items()},
        "Creating ggml's modules": {chip: compare(rows[len(kernels):]) for chip, rows in timed.items()},
        "The kernels' estimated cycles": ran})
    return Tables({"v3dv": "\n".join([ratios, outcomes(bench, timed)])}, [])
