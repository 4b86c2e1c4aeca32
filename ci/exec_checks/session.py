"""Runs programs under `tepui exec`, and collects what is wrong with the results."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from exec_checks.display import Display

PIGLIT = next(Path("/usr/lib").glob("*/piglit"), Path("piglit"))
TIMEOUT_SECONDS = 300


class Failure(Exception):
    pass


@dataclass
class Run:
    command: list[str]
    status: int
    output: str
    errors: str
    summary: dict[str, Any]

    def expect(self, holds: object, what: str) -> None:
        if not holds:
            raise Failure(f"expected {what}\n{' '.join(self.command)}\nexit status {self.status}, {self.summary}\n"
                          f"{self.output[-1500:]}{self.errors[-1500:]}")

    def fault_lines(self) -> list[str]:
        return [line for line in self.errors.splitlines() if line.startswith("tepui: GPU fault")]


@dataclass
class Session:
    """One driver with one compiler."""
    build: Path
    folder: Path
    display: Display
    target: str
    compiler: str
    options: list[str] = field(default_factory=list)

    def exec_command(self) -> list[str]:
        return [str(self.build / "tepui"), "exec", "--target", self.target, "--compiler", self.compiler, *self.options]

    def run(self, command: Sequence[str | Path], status: int = 0, **variables: str) -> Run:
        """DISPLAY is set only if it is among the variables."""
        summary = self.folder / "summary.json"
        summary.unlink(missing_ok=True)
        words = [*self.exec_command(), "--summary", str(summary), "--", *map(str, command)]
        environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
        environment |= {"PIGLIT_PLATFORM": "surfaceless_egl", "PIGLIT_SOURCE_DIR": str(PIGLIT), **variables}
        result = subprocess.run(words, cwd=self.folder, env=environment, capture_output=True, text=True,
                                timeout=TIMEOUT_SECONDS, check=False)
        run = Run(words, result.returncode, result.stdout, result.stderr,
                  json.loads(summary.read_text()) if summary.exists() else {})
        run.expect(result.returncode == status, f"exit status {status}")
        return run

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def shader_test(self, text: str, *arguments: str) -> list[str | Path]:
        runner = "shader_runner_gles3" if "GL ES >=" in text else "shader_runner"
        return [PIGLIT / "bin" / runner, self.write("case.shader_test", text), "-auto", *arguments]

    def vulkan_probe(self, body: str, number: int, *options: str) -> list[str | Path]:
        """`body` is that of a compute shader with 16 invocations `i`, the buffer `words` and the constant `number`."""
        source = self.write("probe.comp", f"""#version 450
            layout(local_size_x = 16) in;
            layout(binding = 0) buffer Words {{ uint words[]; }};
            layout(push_constant) uniform Push {{ uint number; }};
            void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}""")
        subprocess.run(["glslangValidator", "--quiet", "-V", *options, source, "-o", self.folder / "probe.spv"],
                       check=True)
        return [self.build / "src/mesa/shim/vulkan-probe", "probe.spv", str(number)]

    def with_mutator(self) -> str:
        """For LD_PRELOAD. The link is in the working folder, since the build's path may have spaces."""
        link = self.folder / "mutator.so"
        if not link.exists():
            link.symlink_to(self.build / "src/mesa/shim/libjob_mutator.so")
        return "./mutator.so"
