"""Programs from conda-forge, for those that Debian 12 lacks or has only without Vulkan."""

import shutil
import subprocess
import sys
from pathlib import Path


def conda_program(prefix: Path, package: str, name: str) -> Path:
    """Installs the package in `prefix`, unless the program is there already."""
    program = prefix / "bin" / name
    if not program.exists():
        if shutil.which("micromamba") is None:
            sys.exit(f"micromamba is needed to install {package} in {prefix}")
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge",
                        package], check=True)
    return program
