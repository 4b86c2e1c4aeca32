"""Times pipeline creation on RADV and on tepui's Vulkan driver, with one client."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from performance.bench import BUILD, ROOT, Bench

RADV = "radv"
MOST_REPEATS = 5


@dataclass
class Creation:
    instructions: int
    milliseconds: float


@cache
def client() -> Path:
    subprocess.run([ROOT / "ci/setup-backports", "mesa-vulkan-drivers"], check=True)
    subprocess.run(["c++", "-O2", "-std=c++20", ROOT / "ci/performance/create_pipelines.cpp", "-lvulkan", "-o",
                    BUILD / "create-pipelines"], check=True)
    return BUILD / "create-pipelines"


def environment(driver: str) -> dict[str, str]:
    if driver != RADV:
        return {"VK_ICD_FILENAMES": str(BUILD / "tepui_icd.json"), "TEPUI_TARGET": driver}
    manifest = next(Path("/usr/share/vulkan/icd.d").glob("radeon_icd*.json"))
    return {"VK_ICD_FILENAMES": str(manifest), "RADV_FORCE_FAMILY": "navi21", "RADV_DEBUG": "nocache",
            "MESA_SHADER_CACHE_DISABLE": "true"}


def create(bench: Bench, module: Path, driver: str, constants: Sequence[int]) -> Creation | None:
    """`driver` is RADV or one of tepui's targets. Gives None, and says why, if it refuses or takes too long."""
    command = [str(client()), str(min(bench.repeat, MOST_REPEATS)), str(module), *map(str, constants)]
    try:
        words = subprocess.run(command, env={**os.environ, **environment(driver)}, check=True, capture_output=True,
                               text=True, timeout=bench.time_limit).stdout.split()
    except subprocess.TimeoutExpired:
        print(f"{driver} was stopped on {module.name} after {bench.time_limit} s")
    except subprocess.CalledProcessError as refusal:
        print(f"{driver} does not create {module.name}: {refusal.stderr.strip()}")
    else:
        return Creation(int(words[-2]), float(words[-1]))
    return None
