"""Checks that a bad job or shader is named and fails its submit, with no crash and no hang."""

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from exec_checks.drawing import QUADRANTS
from exec_checks.session import Run, Session

DEVICE_LOST = -4
INSTRUCTION = r"instruction \d+ \(.+\)"
PACKET = r"(binning|rendering) list: .*at 0x[0-9a-f]+"
# A packet, a draw or an instruction; a missing packet; or a job that is only a few registers.
PLACE = rf"control-list job: .*(at 0x\w+[:,]|{INSTRUCTION}|would never finish)|in a (compute|texture-formatting) job"

# Without the probe the program itself exits with 0. The driver flushes when the result is read.
FRAGMENT_TEST = """[require]
GL ES >= 3.1
GLSL ES >= 3.10
[vertex shader passthrough]
[fragment shader]
#version 310 es
precision highp float;
precision highp int;
layout(binding = 0, std430) buffer Words {{ uint words[]; }};
uniform uint number;
out vec4 color;
void main() {{ uint i = uint(gl_FragCoord.x); {body} color = vec4(0.0); }}
[test]
ssbo 0 256
uniform uint number {number}
draw rect -1 -1 0.02 0.02
probe rgb 100 100 0 0 0
"""

BLENDED_TEST = """[require]
GLSL >= 1.30
SIZE 80 70
[vertex shader]
#version 130
in vec4 piglit_vertex;
out vec2 place;
void main() { gl_Position = piglit_vertex; place = piglit_vertex.xy; }
[fragment shader]
#version 130
uniform sampler2D image;
in vec2 place;
void main() { gl_FragColor = texture(image, place); }
[test]
clear
texture miptree 0
enable GL_DEPTH_TEST
draw rect -1 -1 1.5 1.5
draw instanced rect 2 0 0 1 1
"""


def expect_fault(run: Run, pattern: str) -> None:
    run.expect(run.fault_lines() and all(re.search(pattern, line) for line in run.fault_lines()),
               f"faults that match {pattern}")
    run.expect(run.summary["faults"] == len(run.fault_lines()), "each fault in the summary")


def run_faulting(session: Session, gl: Sequence[str | Path], vulkan: Sequence[str | Path], pattern: str,
                 **variables: str) -> None:
    # The shell prints the program's own status, which the fault would hide.
    run = session.run(["sh", "-c", '"$@"; echo "status $?"', "sh", *gl], 1, **variables)
    expect_fault(run, pattern)
    run.expect("Draw call returned" in run.errors, "v3d to see its submit fail")
    run.expect(re.search("status [01]$", run.output), "the program to end in order")
    run = session.run(vulkan, 1, **variables)
    expect_fault(run, pattern)
    run.expect(json.loads(run.output)["result"] == DEVICE_LOST, "a lost device")


def run_bad_shader(session: Session, body: str, number: int, pattern: str) -> None:
    gl = session.shader_test(FRAGMENT_TEST.format(body=body, number=number), "-fbo")
    run_faulting(session, gl, session.vulkan_probe(body, number), f"{INSTRUCTION}.*{pattern}")


def check_malformed_job(session: Session) -> None:
    run_faulting(session, session.shader_test(QUADRANTS, "-fbo"), session.vulkan_probe("words[i] = i;", 0),
                 PACKET, LD_PRELOAD=session.with_mutator())


def check_access_outside_a_buffer(session: Session) -> None:
    run_bad_shader(session, "words[i + number] = i;", 1 << 28, "store")


def check_endless_shader(session: Session) -> None:
    run_bad_shader(session, "while (words[i] != number) words[i] ^= 2u;", 1, "")


def check_hang_loses_the_device(session: Session) -> None:
    run = session.run(session.vulkan_probe("while (words[i] != number) words[i] ^= 2u;", 1), 1)
    expect_fault(run, r"instruction \d+|byte 0x\w+, `")
    run.expect(json.loads(run.output)["result"] == DEVICE_LOST, "a lost device")


def check_mutated_jobs(session: Session) -> None:
    """MUTANTS and MUTANT_SEED in the environment make a longer or another run of it."""
    count = os.environ.get("MUTANTS", "60")
    commands: list[Sequence[str | Path]] = [session.shader_test(BLENDED_TEST, "-fbo"),
                                            session.vulkan_probe("words[i] = i * number;", 3),
                                            ["vkcube", "--c", "1", "--width", "80", "--height", "70"]]
    for command in commands:
        run = session.run(["sh", "-c", '"$@" && echo finished', "sh", *command], 1, MUTANTS=count, TEPUI_THREADS="1",
                          LD_PRELOAD=session.with_mutator(), DISPLAY=session.display.name)
        mutants = re.findall(r"^mutant (\d+): (.*)", run.errors, re.MULTILINE)
        outcomes = Counter(outcome for _, outcome in mutants)
        killed = [mutant for mutant in mutants if mutant[1] not in ("ran", "failed")]
        run.expect(not killed, f"no crash or hang, but got {killed}")
        run.expect(outcomes["ran"] and outcomes["failed"] == len(run.fault_lines()) == run.summary["faults"],
                   f"a line for each failure of {outcomes}")
        vague = [line for line in run.fault_lines()
                 if not re.search(PLACE, line) or re.search("internal error|::", line)]
        run.expect(not vague, f"each fault to name its place, unlike {vague[:3]}")
        run.expect(run.output.endswith("finished\n"), "the jobs themselves to run after their mutants")
