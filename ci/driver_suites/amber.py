"""The Amber scripts of Khronos's Vulkan CTS, run by Amber's own program."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from driver_suites.piglit import Job
from driver_suites.process import Result, run

# The first were made by a fuzzer. The second are for stages that tepui leaves to Mesa's compiler.
LEFT_OUT = ("graphicsfuzz", "ray_tracing")
# The driver lacks a feature, or Amber or the glslang that it was built with does.
LACKS_A_FEATURE = re.compile(r"Unable to find Vulkan device supporting|[Mm]issing (required )?.*(feature|extension)"
                             r"|feature not returned|does not support|not supported|Unrecognized environment")
# The CTS says in its own code which version of SPIR-V a script is written for. The first that assembles is taken.
SPIRV_VERSIONS = ("spv1.3", "spv1.5")


def run_script(program: Path, script: Path, name: str, timeout: float) -> list[Result]:
    for version in SPIRV_VERSIONS:
        command = [str(program), "-d", "-v", "1.3", "-t", version, "-f", str(int(timeout * 1000)), str(script)]
        done = run(command, script.parent, {}, timeout)
        if not re.search("Invalid shader|Shader assembly failed", done.output):
            break
    status = "Pass" if "1 pass, 0 fail" in done.output else "Skip" if LACKS_A_FEATURE.search(done.output) else "Fail"
    return [Result(name, done.ending or status, done.seconds, done.output)]


def jobs(folder: Path, is_wanted: Callable[[str], bool], timeout: float) -> Iterator[Job]:
    for script in sorted((folder / "scripts").rglob("*.amber")):
        parts = script.relative_to(folder / "scripts").with_suffix("").parts
        name = ".".join(("amber", *parts))
        if parts[0] not in LEFT_OUT and is_wanted(name):
            yield partial(run_script, folder / "amber", script, name, timeout)
