"""The shared shader-db collection against Mesa's figures."""

from performance.bench import BUILD, Bench, built, markdown, tepui, tepui_json

MEASURES = ("inst", "inst-and-preamble", "threads", "waves", "spills", "scratch", "stp", "sfu-stalls", "sstall",
            "systall", "loops", "temps")


def measure(bench: Bench) -> dict[str, str]:
    rows = []
    for target in built(["v3d42", "v3d71", "a630", "gfx1030", "softpipe"]):
        ours = BUILD / f"shader-db-{target}.txt"
        ours.write_text(tepui("shader-db", "--target", target, bench.shared / "shader-db/shaders"))
        report = tepui_json("report", bench.shared / f"mesa/shader-db-{target}.txt", ours)
        for name in MEASURES:
            figure = report["measures"].get(name)
            if figure and (figure["before"] or figure["after"]):
                total = "-" if figure["total_ratio"] is None else f"{figure['total_ratio']:.3f}"
                rows.append([f"{target} `{name}`", f"{figure['before']:,.0f}", f"{figure['after']:,.0f}", total,
                             f"{figure['geometric_mean']:.3f}"])
    return {"shader-db": markdown(["Measure", "Mesa", "tepui", "Total ratio", "Geometric mean"], rows)}
