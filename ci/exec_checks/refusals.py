"""Checks that a shader which tepui cannot compile costs a draw or a pipeline, and not the program."""

from exec_checks.session import Run, Session

# The array is larger than any native back end allows.
TOO_LARGE = "uint large[140000]; large[number] = 1u; uint found = large[number * number];"
REASONS = {"v3d71": "private arrays", "a630": "private memory", "gfx1030": "bytes of scratch"}

DRAW_TEST = """[require]
GLSL >= 1.30
[vertex shader]
#version 130
uniform uint number;
in vec4 piglit_vertex;
void main() {{ {vertex} gl_Position = piglit_vertex * float(found); }}
[fragment shader]
#version 130
uniform uint number;
void main() {{ {fragment} gl_FragColor = vec4(found); }}
[test]
uniform uint number 1
clear color 0 1 0 1
clear
draw rect -1 -1 2 2
draw rect -1 -1 2 2
probe all rgba 0 1 0 1
"""

DISPATCH_TEST = f"""[require]
GL ES >= 3.1
GLSL ES >= 3.10
[compute shader]
#version 310 es
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Words {{ uint word; }};
uniform uint number;
void main() {{ {TOO_LARGE} word = found; }}
[test]
ssbo 0 4
ssbo 0 subdata int 0 7
uniform uint number 1
compute 1 1 1
probe ssbo uint 0 0 == 7
"""


def expect_reason(session: Session, run: Run, stage: str) -> None:
    run.expect(any(f"cannot compile a {stage} shader" in line and REASONS[session.target] in line
                   for line in run.errors.splitlines()), "the reason in Mesa's log")
    run.expect(run.summary["shaders"]["mesa"] == 0, "no shader for Mesa's compiler")


def check_gl_skips_what_does_not_compile(session: Session) -> None:
    small = "uint found = number;"
    for stage, text in (("vertex", DRAW_TEST.format(vertex=TOO_LARGE, fragment=small)),
                        ("fragment", DRAW_TEST.format(vertex=small, fragment=TOO_LARGE)), ("compute", DISPATCH_TEST)):
        expect_reason(session, session.run(session.shader_test(text, "-fbo")), stage)


def check_vulkan_refuses_what_does_not_compile(session: Session) -> None:
    run = session.run(session.vulkan_probe(f"{TOO_LARGE} words[i] = found;", 1), status=2)
    run.expect("Vulkan returned -13" in run.errors, "VK_ERROR_UNKNOWN")
    expect_reason(session, run, "compute")
