"""The shared shader-db collection against Mesa's figures."""

import subprocess
import tarfile
import tempfile
from pathlib import Path

from performance.bench import BUILD, ROOT, Bench, built, markdown, tepui, tepui_json

MEASURES = ("inst", "inst-and-preamble", "threads", "waves", "spills", "scratch", "stp", "sfu-stalls", "sstall",
            "systall", "loops", "temps")


def compare(target: str, mesa: Path, ours: Path, note: str = "") -> list[list[str]]:
    measures = tepui_json("report", mesa, ours)["measures"]
    return [[f"{target} `{name}`{note}", f"{figure['before']:,.0f}", f"{figure['after']:,.0f}",
             "-" if figure["total_ratio"] is None else f"{figure['total_ratio']:.3f}",
             f"{figure['geometric_mean']:.3f}"]
            for name in MEASURES if (figure := measures.get(name)) and (figure["before"] or figure["after"])]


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


def measure(bench: Bench) -> dict[str, str]:
    rows = []
    for target in built(["v3d42", "v3d71", "a630", "gfx1030", "softpipe"]):
        ours = BUILD / f"shader-db-{target}.txt"
        ours.write_text(tepui("shader-db", "--target", target, bench.shared / "shader-db/shaders"))
        rows += compare(target, bench.shared / f"mesa/shader-db-{target}.txt", ours)
        if target == "a630":
            rows += compare(target, estimate_mesa_stalls(bench), ours, ", one estimator")
    return {"shader-db": markdown(["Measure", "Mesa", "tepui", "Total ratio", "Geometric mean"], rows)}
