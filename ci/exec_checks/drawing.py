"""Checks that programs reach the chosen driver and compiler, and draw the right pictures."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from exec_checks.display import Display, Picture
from exec_checks.session import PIGLIT, Failure, Run, Session

RENDERERS = {"v3d42": "V3D 4.2.14", "v3d71": "V3D 7.1.7", "a630": "FD630", "softpipe": "softpipe", "virgl": "virgl",
             "gfx1030": "zink Vulkan 1.4(AMD Radeon"}
VULKAN_DEVICES = RENDERERS | {"a630": "Turnip Adreno (TM) 630", "gfx1030": "AMD Radeon", "gfx1100": "AMD Radeon"}
VKCUBE = ["vkcube", "--c", "1", "--width", "320", "--height", "240"]

# From the bottom left.
QUADRANT_COLORS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)]
QUADRANTS = """[require]
GLSL >= 1.10
[vertex shader passthrough]
[fragment shader]
uniform sampler2D image;
void main() { gl_FragColor = texture2D(image, gl_FragCoord.xy / 250.0); }
[test]
texture rgbw 0 (64, 64)
draw rect -1 -1 2 2
probe rgb 60 60 1 0 0
probe rgb 190 60 0 1 0
probe rgb 60 190 0 0 1
probe rgb 190 190 1 1 1
"""


def renderer_of(session: Session) -> str:
    return RENDERERS[session.target]


def expect_clean_summary(session: Session, run: Run) -> None:
    summary = run.summary
    run.expect(list(summary) == ["shaders", "compile_ms", "executed_instructions", "estimated_cycles", "faults"],
               "the summary's keys")
    run.expect(0 < summary["shaders"][session.compiler] == sum(summary["shaders"].values()),
               f"shaders of {session.compiler} only")
    run.expect(summary["compile_ms"] > 0 and summary["faults"] == 0, "a compile time and no faults")
    if session.target not in ("softpipe", "virgl"):
        run.expect(0 < summary["executed_instructions"] <= summary["estimated_cycles"], "instructions and cycles")


def check_renderers(session: Session) -> None:
    with_display = {"DISPLAY": session.display.name}
    cases = [(platform, with_display) for platform in ("surfaceless_egl", "x11_egl", "glx")]
    cases.append(("surfaceless_egl", {}))
    for platform, display in cases:
        run = session.run([PIGLIT / "bin/glinfo"], 0, PIGLIT_PLATFORM=platform, **display)
        run.expect(f"GL_RENDERER = {renderer_of(session)}" in run.output, f"{renderer_of(session)} on {platform}")


def check_gl_without_a_display(session: Session) -> None:
    expect_clean_summary(session, session.run(session.shader_test(QUADRANTS, "-fbo")))


def check_gl_windows(session: Session) -> None:
    """Without -auto, piglit shows its window and waits for a key."""
    command = [word for word in session.shader_test(QUADRANTS) if word != "-auto"]
    for platform in "glx", "x11_egl":
        session.display.clear()
        environment = os.environ | {"DISPLAY": session.display.name, "PIGLIT_PLATFORM": platform}
        with subprocess.Popen([*session.exec_command(), "--", *command], env=environment,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            deadline = time.monotonic() + 60
            colors: list[tuple[int, ...]] = []
            while colors != QUADRANT_COLORS and time.monotonic() < deadline and process.poll() is None:
                time.sleep(0.1)
                picture = session.display.picture()
                colors = [picture.color(x, y) for y in (190, 60) for x in (60, 190)]
            process.terminate()
        if colors != QUADRANT_COLORS:
            raise Failure(f"the window on {platform} shows {colors}")


def check_front_buffers_and_pixmaps(session: Session) -> None:
    for program in ("glx-swap-singlebuffer", "glx-copy-sub-buffer", "glx-swap-pixmap", "glx-swap-pbuffer",
                    "glx-pixmap-crosscheck", "egl-nok-texture-from-pixmap"):
        run = session.run([PIGLIT / "bin" / program, "-auto"], DISPLAY=session.display.name, PIGLIT_PLATFORM="glx")
        run.expect('"result": "pass"' in run.output, "a pass")


def check_glmark2(session: Session) -> None:
    # Six scenes multiply the error of a mediump value by 72, too much for an Adreno, which narrows towards zero.
    run = session.run(["glmark2-es2", "--validate"], DISPLAY=session.display.name, FD_MESA_DEBUG="nofp16")
    run.expect(renderer_of(session) in run.output, "the target's renderer")
    # The other six scenes have nothing to compare with.
    run.expect(run.output.count("Validation: Success") == 27 and "Failure" not in run.output, "27 successes")
    expect_clean_summary(session, run)


def check_vulkan_compute(session: Session) -> None:
    run = session.run(session.vulkan_probe("words[i] = i * number + gl_NumWorkGroups.x;", 3))
    answer = json.loads(run.output)
    run.expect(answer["device"].startswith(VULKAN_DEVICES[session.target]), "the target's device")
    run.expect(answer["result"] == 0 and answer["words"] == [3 * i + 4 for i in range(64)], "the shader's results")
    run.expect(0 < answer["timestamps"][0] < answer["timestamps"][1], "rising timestamps")
    expect_clean_summary(session, run)


def first_frame(display: Display, run_vkcube: Callable[[], object]) -> Picture:
    """Mesa drops a frame that is still queued when the program ends, so this may take a few tries."""
    for _ in range(50):
        display.clear()
        run_vkcube()
        picture = display.picture()
        if len(set(picture.pixels)) > 100:
            return picture
    raise Failure("vkcube shows no cube")


@cache
def cube_on_lavapipe(display: Display) -> Picture:
    manifest = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), None)
    if manifest is None:
        raise Failure("lavapipe, which draws the reference picture, is not installed")
    environment = os.environ | {"DISPLAY": display.name, "VK_ICD_FILENAMES": str(manifest)}
    return first_frame(display, lambda: subprocess.run(VKCUBE, check=True, capture_output=True, env=environment))


def check_vkcube(session: Session) -> None:
    """It is what lavapipe draws, but for the edges, and the same bytes with any number of threads."""
    runs: list[Run] = []

    def draw(threads: int) -> Picture:
        return first_frame(session.display, lambda: runs.append(
            session.run(VKCUBE, DISPLAY=session.display.name, TEPUI_THREADS=str(threads))))

    pictures = {draw(threads) for threads in (1, 2, 7)}
    run = runs[-1]
    run.expect(VULKAN_DEVICES[session.target] in run.errors, "the target's device")
    expect_clean_summary(session, run)
    run.expect(len(pictures) == len({each.summary["executed_instructions"] for each in runs}) == 1,
               "the same picture and instructions with any number of threads")
    differences = cube_on_lavapipe(session.display).count_differences(pictures.pop(), tolerance=8)
    run.expect(differences < 100, f"lavapipe's picture, but {differences} pixels differ")
