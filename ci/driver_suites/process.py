"""Runs one test program and collects its output."""

import os
import re
import select
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

# What the simulated GPU and the compiler print when they refuse something. A case may pass in spite of that.
COMPLAINT = re.compile(r"^tepui: .*|^.*cannot compile an? .* shader.*", re.MULTILINE)


@dataclass
class Result:
    name: str
    status: str  # as deqp-runner writes it
    seconds: float = 0
    log: str = ""
    subtests: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.status in ("Pass", "Warn") and COMPLAINT.search(self.log):
            self.status = "Fail"


@dataclass
class Run:
    output: str
    seconds: float
    ending: str | None  # "Crash" or "Timeout"


def run(command: list[str], folder: Path, environment: dict[str, str], timeout: float, case_start: bytes = b"") -> Run:
    """The time limit starts again whenever the program prints `case_start`."""
    start = time.monotonic()
    deadline = start + timeout
    output = bytearray()
    timed_out = False
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True) as process:
        assert process.stdout
        while True:
            left = deadline - time.monotonic()
            timed_out = left <= 0 or not select.select([process.stdout], [], [], left)[0]
            if timed_out:
                os.killpg(process.pid, signal.SIGKILL)
                break
            chunk = os.read(process.stdout.fileno(), 1 << 16)
            if not chunk:
                break
            output += chunk
            if case_start and case_start in chunk:
                deadline = time.monotonic() + timeout
    ending = "Timeout" if timed_out else "Crash" if process.returncode not in (0, 1) else None
    return Run(output.decode(errors="replace"), time.monotonic() - start, ending)
