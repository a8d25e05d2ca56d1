"""Sizes past which a table is refused. docs/own-data.md lists them."""

from dataclasses import dataclass

from untrained.errors import InputError


@dataclass
class Limit:
    most: int
    what: str

    def check(self, size: int, subject: object) -> None:
        if size > self.most:
            raise InputError(f"{subject} is over the limit of {self.most:,} {self.what}.")


BYTES = Limit(1_000_000_000, "bytes, unpacked")
ROWS = Limit(5_000_000, "rows")
COLUMNS = Limit(20_000, "columns")
LINE = Limit(1_000_000, "characters")
SENTENCE = Limit(100_000, "characters")
TOKENS = Limit(20_000, "tokens")
WORD = Limit(5_000, "characters without a space")  # Moses is quadratic in some long words
ANSWERS = Limit(50_000_000, "rows times labels")
ROWS_ABOVE_HEADER = 50
