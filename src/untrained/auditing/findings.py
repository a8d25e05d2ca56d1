"""What a check can find."""

from dataclasses import dataclass
from typing import Literal

Leak = Literal["second call", "order", "batch mates", "batch size"]
LEAKS: dict[Leak, str] = {
    "second call": "when the same batch is encoded again",
    "order": "with its place in the batch",
    "batch mates": "with the other sentences of its batch",
    "batch size": "when it is encoded alone",
}


@dataclass(frozen=True)
class Finding:
    """`size` is a share (of a vector's length, the sentences, dimensions or tokens), or points."""

    kind: Leak | Literal["worth", "not finite", "constant", "coverage", "unchecked"]
    size: float
    message: str

    @property
    def is_leak(self) -> bool:
        return self.kind in LEAKS

    def __str__(self) -> str:
        return self.message


def low_coverage(coverage: float | None, subject: str) -> list[Finding]:
    from untrained.evaluation.encoding import coverage_warnings  # a saved audit needs no torch

    return [
        Finding("coverage", coverage or 0.0, f"{subject}: {message}.")
        for message in coverage_warnings(coverage)
    ]
