"""A line on the terminal that counts long work off. Where stderr is not a terminal, it prints nothing."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def counted_off(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    """Each item counts as done when `items` gives it."""
    if not sys.stderr.isatty():
        yield from items
        return
    start = time.monotonic()

    def show(done: int) -> None:
        minutes, seconds = divmod(int(time.monotonic() - start), 60)
        print(f"\033[K{title}: {done}/{total} ({100 * done // max(total, 1)}%), {minutes}:{seconds:02}", end="\r",
              file=sys.stderr, flush=True)

    try:
        show(0)
        for done, item in enumerate(items, 1):
            show(done)
            yield item
    finally:
        print("\033[K", end="", file=sys.stderr, flush=True)
