"""Reads the files of figures that ci/compare-compilers writes, and pairs one measure of the two compilers."""

import re
from collections import Counter
from pathlib import Path

Figures = dict[str, dict[str, float]]  # by shader, then by measure
Pairs = dict[str, tuple[float, float]]  # Mesa's figure and tepui's, by shader

HIGHER_IS_BETTER = {"threads", "waves", "lanes", "Subgroups per SIMD", "Max Waves Per Core"}


def read_statistics(file: Path) -> Figures:
    shaders: Figures = {}
    times_seen: Counter[str] = Counter()
    for name, fields in re.findall(r"^([^#\n].*) shader: (.*)", file.read_text(), re.MULTILINE):
        times_seen[name] += 1
        figures = shaders.setdefault(name if times_seen[name] == 1 else f"{name}#{times_seen[name]}", {})
        for numbers, measures in re.findall(r"([\d.:]+) ([^,]+)", fields):
            figures.update(zip(measures.split(":"), map(float, numbers.split(":"))))
    return shaders


def pairs_of(mesa: Figures, tepui: Figures, measure: str) -> Pairs:
    """For the shaders that both compile. A driver leaves out some figures when they are zero."""
    return {name: (mesa[name].get(measure, 0), tepui[name].get(measure, 0)) for name in mesa if name in tepui}


def ratios_of(pairs: Pairs) -> dict[str, float]:
    """tepui's over Mesa's. Zeros are treated as `tepui report` treats them."""
    return {name: new / old if old and new else (new + 1) / (old + 1)
            for name, (old, new) in pairs.items() if old or new}
