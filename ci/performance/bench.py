"""What the parts of the benchmark share."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


@dataclass
class Bench:
    shared: Path
    repeat: int


def tepui(*arguments: object) -> str:
    command = [str(BUILD / "tepui"), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def tepui_json(*arguments: object) -> Any:
    return json.loads(tepui(*arguments, "--json"))


def built(targets: Iterable[str]) -> list[str]:
    offered = tepui("compile", "--help").replace(",", " ").split()
    return [target for target in targets if target in offered]


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
