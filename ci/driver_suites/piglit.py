"""piglit's cases: .shader_test files, and the programs of its quick_gl profile."""

import ast
import gzip
import itertools
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from driver_suites.display import Displays
from driver_suites.process import Result, run

STATUSES = {"pass": "Pass", "fail": "Fail", "skip": "Skip", "warn": "Warn", "crash": "Crash", "timeout": "Timeout"}
FILES_PER_PROCESS = 40
# v3d offers only GL 3.1, though its compiler has geometry and compute shaders for GLES.
OVERRIDES = {"MESA_GL_VERSION_OVERRIDE": "4.3", "MESA_GLSL_VERSION_OVERRIDE": "430",
             "MESA_EXTENSION_OVERRIDE": "+GL_ARB_compute_shader +GL_ARB_shader_image_load_store"}
# The profile gives these -fbo, but they swap a window's buffers, and abort if they have none.
WINDOWED = ("oes_compressed_etc1_rgb8_texture-basic", "oes_draw_texture", "oes_fixed_point-attribute-arrays",
            "ppgtt_memory_alignment", "viewport-clamp")

Job = Callable[[], list[Result]]


def runner_name(name: str) -> str:
    """A comma would break the lists."""
    return name.replace(",", "-")


def shader_test_name(path: str) -> str:
    """`path` starts below piglit's folder."""
    return runner_name(re.sub(r"^(generated_)?tests/|\.shader_test$", "", path).replace("/", "@").lower())


def reports(output: str) -> Iterator[tuple[str | None, str]]:
    """Each subtest's name and status, and the whole program's status with no name."""
    for text in re.findall(r'PIGLIT: (\{"(?:result|subtest)".*\})', output):
        try:
            report = json.loads(text)
        except ValueError:  # piglit does not escape quotation marks in a name
            continue
        if "result" in report:
            yield None, STATUSES[report["result"]]
        for name, status in report.get("subtest", {}).items():
            yield runner_name(name), STATUSES[status]


def with_image_format(text: str) -> str:
    """v3d cannot store to an image whose declaration has no format, which GLES does not allow. This adds it."""
    bound = re.search(r"^image texture \d+ GL_(\w+)", text, re.MULTILINE)
    return re.sub(r"^(?=writeonly uniform image)", f"layout({bound[1].lower()}) ", text, flags=re.MULTILINE) \
        if bound else text


@dataclass
class Piglit:
    root: Path
    timeout: float
    is_wanted: Callable[[str], bool]
    displays: Displays
    scratch: Path

    def environment(self, more: dict[str, str]) -> dict[str, str]:
        return {"PIGLIT_SOURCE_DIR": str(self.root), "PIGLIT_PLATFORM": "surfaceless_egl"} | more

    def run_alone(self, name: str, command: list[str], more: dict[str, str]) -> list[Result]:
        program = self.root / "bin" / command[0]
        if not program.exists():  # Debian builds piglit without a few of its programs
            return [Result(name, "Skip")]
        done = run([str(program), *command[1:]], self.root, self.environment(more), self.timeout)
        statuses = dict(reports(done.output))
        subtests = {subtest: status for subtest, status in statuses.items() if subtest is not None}
        reported = statuses.get(None, "Pass" if subtests else "Fail")
        status = reported if done.ending is None else done.ending
        return [Result(name, status, done.seconds, done.output, subtests)]

    def run_on_x(self, name: str, command: list[str], more: dict[str, str]) -> list[Result]:
        with self.displays.borrow() as display:
            return self.run_alone(name, command, more | {"DISPLAY": display, "PIGLIT_PLATFORM": "mixed_glx_egl"})

    def run_files(self, program: str, files: list[tuple[str, str]], more: dict[str, str]) -> list[Result]:
        """Starting a driver costs more than most cases, so they share a process. Any that fails is run again alone."""
        results: list[Result] = []
        while len(results) < len(files):
            left = files[len(results):]
            command = [f"{self.root}/bin/{program}", *(path for _, path in left), "-report-subtests", "-auto", "-fbo"]
            done = run(command, self.root, self.environment(more), self.timeout, b"PIGLIT TEST:")
            logs = re.findall(r'.*?PIGLIT: \{"subtest".*?\n', done.output, re.DOTALL)
            for (name, path), log in zip(left, logs):
                result = Result(name, next(reports(log))[1], done.seconds / len(logs), log)
                is_settled = result.status in ("Pass", "Skip")
                results += [result] if is_settled else self.run_alone(name, [program, path, "-auto", "-fbo"], more)
            if len(logs) < len(left):
                name, path = left[len(logs)]
                results += self.run_alone(name, [program, path, "-auto", "-fbo"], more)
        return results

    def shader_tests_of(self, extension: str) -> list[str]:
        paths = self.root.glob(f"*tests/spec/{extension}/**/*.shader_test")
        return sorted(str(path.relative_to(self.root)) for path in paths)

    def shader_jobs(self, paths: list[str], overridden: bool) -> Iterator[Job]:
        """With `overridden`, only the geometry and compute cases, under names that start with gl43-."""
        cases = []
        for path in paths:
            name = ("gl43-" if overridden else "") + shader_test_name(path)
            if not self.is_wanted(name):
                continue
            text = (self.root / path).read_text(encoding="utf-8", errors="replace")
            if overridden and not re.search(r"^\[(geometry|compute) shader", text, re.MULTILINE):
                continue
            if overridden:
                path = str(self.scratch / f"{name}.shader_test")
                Path(path).write_text(with_image_format(text), encoding="utf-8")
            es = re.search(r"^GL(?:SL)? ES *[<>=]+ *(\d)", text, re.MULTILINE)
            program = "shader_runner" + ("" if not es else "_gles3" if es[1] == "3" else "_gles2")
            # shader_runner keeps its context for as long as the versions asked for stay the same.
            versions = re.findall(r"^GL(?:SL)? .*", text, re.MULTILINE)
            cases.append((program, versions, name, path))
        for (program, _), group in itertools.groupby(sorted(cases), lambda case: case[:2]):
            files = [(name, path) for _, _, name, path in group]
            for first in range(0, len(files), FILES_PER_PROCESS):
                yield partial(self.run_files, program, files[first:first + FILES_PER_PROCESS],
                              OVERRIDES if overridden else {})

    def quick_gl_jobs(self) -> Iterator[Job]:
        """A case that draws to a window, or tests GLX or EGL itself, runs on X, as in Mesa's CI."""
        with gzip.open(self.root / "tests/quick_gl.xml.gz") as profile:
            tests = ElementTree.parse(profile).getroot()
        for test in tests:
            name = runner_name(test.attrib["name"])
            options = {row.attrib["name"]: ast.literal_eval(row.attrib["value"]) for row in test.iter("option")}
            if options.get("require_platforms") == ["wgl"] or not self.is_wanted(name):
                continue
            command = options["command"]
            if test.attrib["type"] == "gl_builtin":
                command[1] = "tests/" + command[1]
            more = {row.attrib["name"]: row.attrib["value"] for row in test.iter("env")}
            is_offscreen = options["run_concurrent"] and command[0] not in WINDOWED
            needs_x = not is_offscreen or "require_platforms" in options or "egl" in name
            yield partial(self.run_on_x if needs_x else self.run_alone, name,
                          command + ["-auto"] + ["-fbo"] * is_offscreen, more)
