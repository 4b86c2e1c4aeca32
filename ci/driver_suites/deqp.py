"""Khronos's dEQP-GLES programs, with the arguments that Mesa's CI gives them."""

import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from driver_suites.piglit import Job
from driver_suites.process import Result, run

ARGUMENTS = ["--deqp-gl-config-name=rgba8888d24s8ms0", "--deqp-surface-type=pbuffer", "--deqp-surface-width=256",
             "--deqp-surface-height=256", "--deqp-visibility=hidden", "--deqp-log-images=disable",
             "--deqp-log-shader-sources=disable", "--deqp-log-flush=disable", "--deqp-log-filename=/dev/null"]
STATUSES = {"Pass": "Pass", "NotSupported": "Skip", "QualityWarning": "Warn", "CompatibilityWarning": "Warn",
            "Waiver": "Warn"}
CASES_PER_PROCESS = 100


def run_cases(program: Path, names: list[str], timeout: float) -> list[Result]:
    """After a crash, a new process takes the cases that are left."""
    results: dict[str, Result] = {}
    while left := [name for name in names if name not in results]:
        with tempfile.NamedTemporaryFile("w") as case_list:
            case_list.write("".join(name + "\n" for name in left))
            case_list.flush()
            command = [str(program), *ARGUMENTS, f"--deqp-caselist-file={case_list.name}"]
            done = run(command, program.parent, {"EGL_PLATFORM": "surfaceless"}, timeout, b"Test case '")
        parts = re.split(r"^Test case '(.*)'\.\.$", done.output, flags=re.MULTILINE)
        started = dict(zip(parts[1::2], parts[2::2]))
        for name, log in started.items():
            verdict = re.search(r"^  (\w+) \(", log, re.MULTILINE)
            status = STATUSES.get(verdict[1], "Fail") if verdict else done.ending or "Crash"
            results[name] = Result(name, status, done.seconds / len(started), log)
        if started.keys().isdisjoint(left):
            results.update((name, Result(name, "Missing", log=done.output)) for name in left)
    return list(results.values())


def jobs(folder: Path, module: str, names: list[str], timeout: float) -> Iterator[Job]:
    program = folder / "modules" / module / f"deqp-{module}"
    for first in range(0, len(names), CASES_PER_PROCESS):
        yield partial(run_cases, program, names[first:first + CASES_PER_PROCESS], timeout)
