"""Links shader-db's programs on a Mesa driver, and collects the statistics that the driver reports through KHR_debug.

One process links many programs. If one of them ends it, the next process goes on from the program after that.
"""

import ctypes
import multiprocessing
import os
import re
import signal
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from .opengl import Context, Refusal, gl, link, split_sections
from .progress import counted_off

ANY_VERSION = {"MESA_GL_VERSION_OVERRIDE": "4.6COMPAT", "MESA_GLSL_VERSION_OVERRIDE": "460"}
# These take only the programs that their own version of OpenGL allows.
OWN_VERSION = {"virgl", "i915", "r300", "r500"}
# What the drivers need in order to compile a program when it is linked. Each ignores the others' variables.
VARIABLES = {"V3D_DEBUG": "precompile", "FD_MESA_DEBUG": "shaderdb", "ZINK_DEBUG": "shaderdb,nobgc",
             "TEPUI_ESTIMATES": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
# Of the drivers' own statistics, these say nothing of the finished code.
IGNORED_FIGURES = re.compile(r"\d+ (Driver pipeline hash|Hash|Combined \w+|Pre-Sched \w+|Copies|\w+ Clause)(, |$)")
# What piglit's shader_runner supplies for "[vertex shader passthrough]".
PASSTHROUGH = "attribute vec4 piglit_vertex; void main() { gl_Position = piglit_vertex; }"

DONT_CARE, DEBUG_OUTPUT, SHADER_COMPILER, NOTIFICATION = 0x1100, 0x92E0, 0x8248, 0x826B


@dataclass
class Program:
    shaders: list[str] = field(default_factory=list)  # "STAGE shader: FIGURE, FIGURE"
    failure: str = ""


# Mesa's own debug log keeps only ten messages.
MESSAGES: list[str] = []
ON_MESSAGE = ctypes.CFUNCTYPE(None, *[ctypes.c_uint] * 5, ctypes.c_char_p, ctypes.c_void_p)(
    lambda *arguments: MESSAGES.append(arguments[5].decode(errors="replace").strip()))


@cache
def reporting_context(is_es: bool) -> Context:
    context = Context(2, 0, is_es)
    with context:
        gl("Enable", DEBUG_OUTPUT)
        gl("DebugMessageCallback", ON_MESSAGE, None)
        gl("DebugMessageControl", DONT_CARE, DONT_CARE, DONT_CARE, 0, None, 0)
        gl("DebugMessageControl", SHADER_COMPILER, DONT_CARE, NOTIFICATION, 0, None, 1)
    return context


def estimated_shaders(log: str) -> list[str]:
    """What an adapter has counted in the finished code, by one rule for both compilers; see TEPUI_ESTIMATES."""
    return re.findall(r"tepui: info: (.* shader: .*)", log)


def back_end_microseconds(output: str) -> float:
    attempts = re.split(r"^attempt\n", output, flags=re.MULTILINE)[1:]
    return min(sum(map(int, re.findall(r"^compile_ns (\d+)", attempt, re.MULTILINE))) for attempt in attempts) / 1000


def pipeline_times(events: str) -> str:
    """Of the pipelines that creation_layer.cpp has timed; empty if there are none."""
    pipelines = re.findall(r"^(attempt\n.*?)^created (\S+)", events, re.MULTILINE | re.DOTALL)
    times = f"{sum(back_end_microseconds(attempts) for attempts, _ in pipelines):.1f} microseconds"
    # The one attempt that there always is also gathers statistics.
    if os.environ.get("TEPUI_CREATIONS") != "0":
        times += f", {1000 * sum(float(time) for _, time in pipelines):.1f} creation"
    return times if pipelines else ""


def uses_zink() -> bool:
    return os.environ.get("MESA_LOADER_DRIVER_OVERRIDE") == "zink"


def link_program(path: Path, events: IO[str], log: IO[str]) -> Program:
    sections = split_sections(path.read_text(errors="replace"))
    if "vertex shader passthrough" in sections:
        sections["vertex shader"] = PASSTHROUGH
    required = re.search(r"GLSL (ES )?>= (\d)\.(\d\d)", sections.get("require", ""))
    if not required:
        return Program(failure="it requires no version of GLSL")
    is_es, number = bool(required[1]), required[2] + required[3]
    program = Program()
    with reporting_context(is_es):
        # A new context compiles the driver's own shaders.
        MESSAGES.clear()
        events.read()
        log.read()
        try:
            gl("DeleteProgram", link(sections, f"{number} es" if is_es and number != "100" else number))
        except Refusal as refusal:
            program.failure = str(refusal)
    # The driver reports on the empty shader that replaces one which tepui could not compile.
    logged = log.read()
    if errors := re.findall("tepui: error: (.*)", logged):
        program.failure = errors[0]
    recorded = events.read()
    times = [int(time) / 1000 for time in re.findall(r"^compile_ns (\d+)", recorded, re.MULTILINE)]

    for message in MESSAGES:
        if " shader: " in message:
            program.shaders.append(IGNORED_FIGURES.sub("", message))
        elif program.shaders and re.fullmatch(r"\d+ scratch", message):
            program.shaders[-1] += f", {message}"
    estimated = estimated_shaders(logged)
    program.shaders = estimated or program.shaders
    if timed := pipeline_times(recorded):
        program.shaders.append(f"every shader: {timed}")
    # Where a shader and its binning variant are compiled together, their times cannot be told apart either.
    elif len(times) == len(program.shaders) and not estimated:
        program.shaders = [f"{shader}, {time:.1f} microseconds" for shader, time in zip(program.shaders, times)]
    elif times:
        # The driver does not report on each shader that it compiles, so the times cannot be told apart.
        program.shaders.append(f"every shader: {sum(times):.1f} microseconds")
    return program


def link_in_this_process(paths: list[Path], variables: dict[str, str], timeout: int, results: Connection) -> None:
    # These have no names, so that a crash leaves no file.
    with tempfile.TemporaryFile("r") as events, tempfile.TemporaryFile("r", errors="replace") as log:
        os.environ.update(variables, TEPUI_EVENTS=f"/proc/self/fd/{events.fileno()}",
                          MESA_LOG_FILE=f"/proc/self/fd/{log.fileno()}")
        for path in paths:
            signal.alarm(timeout)
            results.send(link_program(path, events, log))


def link_each(paths: list[Path], variables: dict[str, str], timeout: int) -> Iterator[Program]:
    done = 0
    while done < len(paths):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.Process(target=link_in_this_process, args=(paths[done:], variables, timeout, sender))
        process.start()
        sender.close()
        try:
            while done < len(paths):
                yield receiver.recv()
                done += 1
            process.join()
        except EOFError:
            process.join()
            if not process.exitcode or process.exitcode > 0:
                raise Refusal(f"{paths[done]}: the driver cannot be used") from None
            yield Program(failure=f"the driver got {signal.Signals(-process.exitcode).name}")
            done += 1


def link_all(paths: list[Path], target: str, compiler: str, timeout: int,
             more_variables: dict[str, str]) -> list[Program]:
    variables = VARIABLES | more_variables | {"TEPUI_COMPILER": compiler}
    variables |= {} if target in OWN_VERSION else ANY_VERSION
    return list(counted_off(link_each(paths, variables, timeout), f"Linking with {compiler}", len(paths)))
