"""How far the schedules of small blocks are from the best that an exact search finds."""

import subprocess
import tarfile
import tempfile
from pathlib import Path
from statistics import mean

from performance.bench import BUILD, COMPUTE_CHIPS, ROOT, Bench, Tables, built, markdown

FEWEST_NODES, MOST_NODES, MOST_STATES = 8, 32, 100_000
MEASURES = {"length": "Length", "pressure": "Peak pressure"}


def search(target: str, modules: list[Path]) -> list[list[str]]:
    """The words of each line that exact_search.cpp prints."""
    # On V3D it is nir's scheduler that hides latency.
    passes = ("nir" if target.startswith("v3d") else "mir") + "-latency-graph,nir-pressure-graph"
    # A target refuses some of the modules, and goes on with the rest.
    command = [BUILD / "tepui", "compile", *modules, "--target", target, "--print-after", passes]
    graphs = subprocess.run(list(map(str, command)), capture_output=True, text=True).stderr
    command = [BUILD / "exact-search", FEWEST_NODES, MOST_NODES, MOST_STATES]
    found = subprocess.run(list(map(str, command)), input=graphs, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [line.split() for line in found.splitlines()]


def cells(results: list[list[str]]) -> list[str]:
    gaps = [int(given) / int(best) - 1 for _, given, best in results if best != "?"]
    return [str(len(gaps)), str(len(results) - len(gaps)), f"{gaps.count(0) / len(gaps):.0%}", f"{mean(gaps):.1%}",
            f"{max(gaps):.0%}"]


def measure(bench: Bench) -> Tables:
    subprocess.run(["c++", "-O2", "-std=c++20", ROOT / "ci/performance/exact_search.cpp", "-o", BUILD / "exact-search"],
                   check=True)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(bench.shared / "suites/vulkan/shaders.tar.xz") as archive:
            archive.extractall(folder)
        modules = [*sorted((bench.shared / "kernels").glob("*.spv")), Path(folder)]
        results = {target: search(target, modules) for target in built(COMPUTE_CHIPS)}
    rows = ([f"{name}, {target}", *cells([words for words in lines if words[0] == kind])]
            for kind, name in MEASURES.items() for target, lines in results.items())
    header = ["Measure", "Blocks solved", "Not solved", "Optimal", "Mean excess", "Worst"]
    return Tables({"optimum": markdown(header, rows)}, [])
