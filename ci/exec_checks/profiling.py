"""Checks `tepui exec --profile` and `--capture`, on programs whose hot lines are known."""

import dataclasses
import html
import json
import re
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from exec_checks.session import Run, Session

# Only the run tells that the loop outweighs the line after it: 16 turns would not.
HOT_LOOP = """[require]
GL ES >= 3.0
GLSL ES >= 3.00
SIZE 16 16
[vertex shader]
#version 300 es
in vec4 piglit_vertex;
void main() { gl_Position = piglit_vertex; }
[fragment shader]
#version 300 es
precision highp float;
uniform int turns;
out vec4 color;
vec4 f(vec4 v) { return sin(cos(sin(cos(sin(cos(sin(cos(v * v + v)))))))); }
void main() {
    float x = gl_FragCoord.x;
    for (int i = 0; i < turns; ++i)
        x = log2(sqrt(x * x + 1.0) / (x + 2.0) + 1.5) + exp2(sin(x) * cos(x)); // <b>hot</b>
    color = f(f(f(f(x * gl_FragCoord))));
}
[test]
uniform int turns 400
draw rect -1 -1 2 2
"""
HOT_LOOP_LINE = 9

# The probe's own lines put this body's first on line 5.
HOT_KERNEL = """uint x = words[i];
    for (uint k = 0; k < number; ++k)
        x = (x * x + 12345u) / (k + 3u) % (x | 7u);
    words[i] = x;"""
HOT_KERNEL_LINE = 7

Row = dict[str, str]


def table_of(page: str, section: str) -> list[Row]:
    table = re.search(f'<section id="{section}".*?</section>', page, re.DOTALL)
    return [{heading: html.unescape(re.sub("<.*?>", "", cell))
             for heading, cell in re.findall('<td data-heading="(.*?)".*?>(.*?)</td>', row)}
            for row in re.findall("<tr .*?</tr>", table[0] if table else "")]


def number(cell: str) -> int:
    return int(re.sub("[,.%]", "", cell))


def record(session: Session, command: Sequence[str | Path], status: int = 0,
           **variables: str) -> tuple[Run, str, list[Row]]:
    """Gives the run, its page and the ranking. The capture is in the folder `captured`."""
    shutil.rmtree(session.folder / "captured", ignore_errors=True)
    recording = dataclasses.replace(session, options=["--profile", "profile.html", "--capture", "captured"])
    run = recording.run(command, status, **variables)
    page = (session.folder / "profile.html").read_text()
    rows = table_of(page, "ranking")
    cycles = [number(row["Cycles"]) for row in rows]
    run.expect(sum(cycles) == run.summary["estimated_cycles"] and cycles == sorted(cycles, reverse=True),
               f"the summary's cycles in order, not {rows}")
    run.expect(sum(number(row["Share"]) for row in rows) == 1000, f"shares that add up to 100%, not {rows}")
    run.expect("Cycles are estimates" in page, "a page that says what its cycles are")
    return run, page, rows


def tepui(session: Session, *arguments: str) -> str:
    return subprocess.run([session.build / "tepui", *arguments], cwd=session.folder, capture_output=True, text=True,
                          check=True).stdout


def expect_usable_capture(session: Session, run: Run, files: list[str]) -> None:
    found = sorted(path.name for path in (session.folder / "captured").iterdir())
    run.expect(found == [*files, "target.txt"], f"{files} in the capture, not {found}")
    run.expect(" shader: " in tepui(session, "shader-db", "captured", "--target", session.target), "statistics")
    explained = json.loads(tepui(session, "explain", "captured", "--target", session.target, "--json"))
    run.expect(explained["shaders"] and not explained["errors"], "a capture that explain takes")
    tepui(session, "report", "captured", "captured", "--no-lost")


def check_gl_profile(session: Session) -> None:
    command = session.shader_test(HOT_LOOP, "-fbo")
    run, page, rows = record(session, command)
    hottest = table_of(page, "hot-lines")[0]
    run.expect(rows[0]["Shader"] == "program-001.frag" and rows[0]["Hottest line"] == f"line {HOT_LOOP_LINE}" and
               hottest["Source"].endswith("// <b>hot</b>"), f"the loop's body on top, not {rows[0]} and {hottest}")
    run.expect(rows[0]["Occupancy"] and rows[0]["Limited by"], f"an occupancy and its limit in {rows[0]}")
    run.expect(any(row["Shader"].startswith("program-001.vert") for row in rows), f"the vertex shader in {rows}")
    expect_usable_capture(session, run, ["program-001.shader_test"])

    # SIGINT would be ignored where a script has started these checks in the background.
    run, page, twice = record(session, ["sh", "-c", '"$@" & "$@"; wait; kill $$', "sh", *command], -signal.SIGTERM,
                              TEPUI_THREADS="3")
    run.expect(all(number(twice[0][column]) == 2 * number(rows[0][column]) for column in ("Cycles", "Launches")),
               f"twice {rows[0]}, not {twice[0]}")
    run.expect("ended by signal 15" in page, "a page that tells of the interruption")


def check_vulkan_profile(session: Session) -> None:
    run, _, rows = record(session, session.vulkan_probe(HOT_KERNEL, 100, "-g"))
    run.expect((rows[0]["Shader"], rows[0]["Hottest line"]) == ("pipeline-001.comp.spv", f"line {HOT_KERNEL_LINE}"),
               f"the loop's body on top, not {rows[0]}")
    expect_usable_capture(session, run, ["pipeline-001.comp.spv"])


def check_the_drivers_shaders_are_told_apart(session: Session) -> None:
    """On V3D, a clear that follows a draw is a draw of the driver's."""
    run, _, rows = record(session, session.shader_test(HOT_LOOP + "clear color 1 0 1 1\nclear\n", "-fbo"))
    run.expect(any(row["Shader"].startswith("The driver's own") and row["Stage"] == "fragment" for row in rows),
               f"the driver's fragment shader in {rows}")


def check_recording_spares_files(session: Session) -> None:
    (session.folder / "mine").mkdir(exist_ok=True)
    kept = session.write("mine/program-001.shader_test", "mine")
    for options, status in ((["--capture", "mine"], 1), (["--capture", str(kept)], 1), (["--profile", "mine"], 1),
                            (["--profile", str(kept)], 2)):
        run = dataclasses.replace(session, options=options).run(["echo", kept], status)
        run.expect(not run.output and kept.read_text() == "mine", "a refusal before the command runs")


def check_capture_without_a_gpu(session: Session) -> None:
    run = dataclasses.replace(session, options=["--profile", "profile.html"]).run(["true"], status=2)
    run.expect(session.target in run.errors, "a refusal that names the target")
    shutil.rmtree(session.folder / "captured", ignore_errors=True)
    run = dataclasses.replace(session, options=["--capture", "captured"]).run(session.shader_test(HOT_LOOP, "-fbo"))
    expect_usable_capture(session, run, ["program-001.shader_test"])
