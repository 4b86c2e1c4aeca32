"""The fails, skips and flakes lists of deqp-runner: ours, which gate a run, and those that real boards recorded."""

import re
from pathlib import Path

from driver_suites.process import Result

FAILING = ("Fail", "Crash", "Timeout", "Missing")


def read_list(path: Path) -> list[str]:
    lines = (line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


class Expectations:
    def __init__(self, prefix: Path | None, compiler: str = "") -> None:
        """Reads PREFIX-fails.txt, -skips.txt and -flakes.txt, and those of PREFIX-COMPILER that exist."""
        def read(kind: str) -> list[str]:
            own = Path(f"{prefix}-{compiler}-{kind}.txt")
            return read_list(Path(f"{prefix}-{kind}.txt")) + (read_list(own) if own.exists() else [])

        fails, skips, flakes = (read(kind) if prefix else [] for kind in ("fails", "skips", "flakes"))
        self.statuses = {name.strip(): status.strip() for name, status, *_ in (line.split(",") for line in fails)}
        self.skips = [re.compile(pattern) for pattern in skips]
        self.flakes = [re.compile(pattern) for pattern in flakes]

    def is_skipped(self, name: str) -> bool:
        return any(pattern.search(name) for pattern in self.skips)

    def is_flaky(self, name: str) -> bool:
        return any(pattern.search(name) for pattern in self.flakes)

    def expects_failure(self, result: Result) -> bool:
        """Whether the case is listed as failing, or one of its subtests."""
        names = [result.name, *(f"{result.name}@{subtest}" for subtest in result.subtests)]
        return any(self.statuses.get(name) in FAILING for name in names)

    def judge(self, name: str, status: str) -> str:
        """The status as results.csv has it."""
        expected = self.statuses.get(name, "Pass")
        if expected in FAILING:
            status = "ExpectedFail" if status == expected else status if status in FAILING else \
                f"UnexpectedImprovement({status})"
        return "KnownFlake" if is_unexpected(status) and self.is_flaky(name) else status


def is_unexpected(status: str) -> bool:
    return status in FAILING or status.startswith("UnexpectedImprovement")


def has_failed(result: Result) -> bool:
    return any(status in FAILING for status in (result.status, *result.subtests.values()))


def compare_with_board(results: list[Result], board: Expectations) -> tuple[int, list[Result]]:
    """How many cases have a result both here and on the board, and those of them that pass only on one side.

    A board's lists name no passes, so a case that they leave out is taken to pass there.
    """
    comparable = [result for result in results if result.status != "Skip" and not board.is_skipped(result.name)]
    return len(comparable), [result for result in comparable
                             if has_failed(result) != board.expects_failure(result) and not board.is_flaky(result.name)]
