"""What the parts of the benchmark share."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
COMPUTE_CHIPS = ("v3d42", "v3d71", "a630", "gfx1030")


@dataclass
class Bench:
    shared: Path
    repeat: int
    time_limit: int  # seconds after which a pipeline's creation is stopped
    fraction: int  # inside Mesa, one program in so many is taken


@dataclass
class Tables:
    """What a section measured."""
    blocks: dict[str, str]  # the text for each marked block of docs/performance.md
    headline: list[list[str]]  # rows of the README's table, with a cell for each of COMPUTE_CHIPS that is built


@dataclass
class Comparison:
    """One figure of tepui's and of Mesa's, for each shader."""
    pairs: list[tuple[float, float]]

    def ratios(self) -> list[float]:
        return [ours / theirs for ours, theirs in self.pairs]

    def total(self) -> float:
        return sum(ours for ours, _ in self.pairs) / sum(theirs for _, theirs in self.pairs)

    def cells(self) -> list[str]:
        """The columns that RATIOS names."""
        ratios = self.ratios()
        return [f"{figure:.2f}" for figure in (median(ratios), max(ratios), self.total(), geometric_mean(ratios))]

    def brief(self) -> str:
        return "{} ({})".format(*self.cells()) if self.pairs else "-"


RATIOS = ("Median", "Worst", "Total", "Geometric mean")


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


def ratio_table(measures: dict[str, dict[str, Comparison]]) -> str:
    """A row for each measure on each target that has it."""
    return markdown(["Measure", *RATIOS], ([f"{name}, {target}", *comparison.cells()]
                                           for name, targets in measures.items()
                                           for target, comparison in targets.items() if comparison.pairs))


def headline_row(label: str, targets: dict[str, Comparison]) -> list[str]:
    return [label, *(comparison.brief() for comparison in targets.values())]
