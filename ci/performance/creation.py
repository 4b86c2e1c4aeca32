"""Times pipeline creation on RADV and on tepui's Vulkan driver, with one client."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from performance.bench import BUILD, ROOT

RADV = "radv"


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


def create(module: Path, driver: str, repeat: int, constants: Sequence[int] = ()) -> Creation:
    """`driver` is RADV or one of tepui's targets."""
    words = subprocess.run([client(), str(repeat), module, *map(str, constants)],
                           env={**os.environ, **environment(driver)}, check=True, capture_output=True,
                           text=True).stdout.split()
    return Creation(int(words[-2]), float(words[-1]))
