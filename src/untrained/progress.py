"""Messages and progress bars, on standard error. Bars appear only in a terminal."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from untrained.credentials import redacted

Advance = Callable[[float], None]

# Markup is off because messages quote users' file names and labels.
console = Console(stderr=True, markup=False, emoji=False, highlight=False)

_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeElapsedColumn(),
    console=console,
    transient=True,
    refresh_per_second=4,
)
_bars_lock = threading.Lock()


def say(message: str, style: str | None = None) -> None:
    console.print(redacted(message), style=style, soft_wrap=True)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Advance]:
    """Shows a bar while the block runs, and yields the function that advances it."""
    if not console.is_terminal:
        yield lambda amount: None
        return
    with _bars_lock:
        bar = _bars.add_task(description, total=total)
        _bars.start()
    try:
        yield lambda amount: _bars.advance(bar, amount)
    finally:
        with _bars_lock:
            _bars.remove_task(bar)
            if not _bars.tasks:
                _bars.stop()
