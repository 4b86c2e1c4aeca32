"""Prints the -D options of a build of Mesa, one to a line: print_macros.py BUILD.

Mesa's headers do not compile without them, and some change the layout of its structures.
"""

import json
import shlex
import sys
from pathlib import Path


def main() -> None:
    commands = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text(encoding="utf-8"))
    command = next(entry["command"] for entry in commands if entry["file"].endswith("/compiler/nir/nir.c"))
    print("\n".join(word for word in shlex.split(command) if word.startswith("-D")))


if __name__ == "__main__":
    main()
