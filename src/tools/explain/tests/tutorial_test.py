"""Runs the commands of docs/tutorial.md, and checks that they print what it shows. Usage: tutorial_test.py TEPUI"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[4]


def steps(text):
    """Each command, with its here-document, and the lines shown after it."""
    for block in re.findall(r"^```console\n(.*?)^```", text, re.M | re.S):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, end, shown = step.partition("\nEND\n" if "<<" in step else "\n")
            yield command + end, shown


def check(command, shown, folder):
    result = subprocess.run(["bash", "-c", command], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            text=True, check=False)
    pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in shown.split("..."))
    assert re.fullmatch(pattern, result.stdout.strip(), re.S), f"{command}printed:\n{result.stdout}\nnot:\n{shown}"
    assert (result.returncode != 0) == (" fails " in shown), f"{command}exited with {result.returncode}"


def main():
    found = list(steps((ROOT / "docs/tutorial.md").read_text()))
    assert "2 of 4 threads" in found[0][1] and any("full occupancy, 4 threads" in shown for _, shown in found)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bin").mkdir()
        Path(folder, "bin/tepui").symlink_to(Path(sys.argv[1]).resolve())
        Path(folder, "examples").symlink_to(ROOT / "examples")
        for command, shown in found:
            check(command, shown, folder)


if __name__ == "__main__":
    main()
