"""The check's findings in Markdown, shown and saved line by line so that a crash loses none."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Report:
    def __init__(self, path: Path) -> None:
        path.write_text("")
        self._path = path
        self.failures: list[str] = []
        self.left_out: set[str] = set()

    def write(self, text: str) -> None:
        print(text, flush=True)
        with self._path.open("a", encoding="utf-8") as file:
            print(text, file=file)

    def table(self, title: str, legend: str, *columns: str) -> None:
        self.write(f"\n## {title}\n\n{legend}\n" if legend else f"\n## {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *entries: object) -> None:
        self.write("| " + " | ".join(map(str, entries)) + " |")

    def at_most(self, limit: float, difference: float, what: str) -> None:
        if not difference <= limit:  # NaN fails too
            self.failures.append(f"{what}: a difference of {difference:.3g}, above {limit:g}.")

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        """An exception fails the check, but the other parts still run."""
        try:
            yield
        except Exception:
            self.failures.append(f"{what}:\n\n```\n{traceback.format_exc(limit=-4)}```")

    def conclude(self, seconds: float) -> None:
        verdict = "FAILED" if self.failures else "Passed"
        self.write(f"\n## {verdict}, in {seconds / 60:.1f} minutes")
        for line in [*self.failures, *(f"Not run: {what}." for what in sorted(self.left_out))]:
            self.write(f"\n{line}")
