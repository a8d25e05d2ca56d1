"""What a user can say about a table, in a YAML entry or as keyword arguments."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import StrictBool, StrictFloat, StrictInt

from untrained.errors import InputError
from untrained.settings import Natural, Settings
from untrained.tasks.tables.kinds import KINDS, TableKind

Name = str | StrictInt  # YAML reads a column or sheet called 2024 as a number

SPLITS = ("train", "dev", "test")
_FORMAT_OPTIONS = ("encoding", "delimiter", "quoted", "header", "sheet")
SEARCH_COLUMNS = ("query", "document", "positives", "negatives")
if TYPE_CHECKING:
    KindName = str
    MetricName = str
else:
    KindName = Literal[tuple(KINDS)]
    MetricName = Literal[tuple(metric for kind in KINDS.values() for metric in kind.metrics)]


@dataclass(eq=False)
class Options(Settings):
    name: str | None = None

    path: str | None = None
    train: str | None = None
    dev: str | None = None
    test: str | None = None

    text: Name | list[Name] | None = None  # several, such as a title and a body, are joined
    sentence1: Name | None = None
    sentence2: Name | None = None
    query: Name | None = None
    document: Name | list[Name] | None = None  # or a candidate
    positives: Name | None = None
    negatives: Name | None = None
    # false: every document is relevant to its query. A list: a column of 0 and 1 for each label.
    label: Name | list[Name] | Literal[False] | None = None
    score: Name | None = None
    split: Name | Literal[False] | None = None  # false ignores a split column
    group: Name | Literal[False] | None = None  # false ignores id columns

    kind: KindName | None = None
    metric: MetricName | None = None
    decimal: Literal[".", ","] | None = None
    tokenised: bool = False
    skip_incomplete: bool = False
    keep_copies: bool | None = None  # as in a published task: only equal texts share a fold
    separator: str | None = None  # between the labels in one field
    combine_labels: bool | None = None  # several labels in one field are one class
    drop_labels: list[str | StrictInt | StrictFloat | StrictBool] | None = None

    ignore_identical_ids: bool | None = None  # whether a query is barred from finding itself

    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    header: Natural | None = None  # its row, counted from 1; with 0, columns are named 1, 2, ...
    sheet: Name | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.path is not None and self.given(SPLITS):
            raise InputError("Give either `path` or `train`, `dev` and `test` files, not both.")
        if len(self.given(["sentence1", "sentence2"])) == 1:
            raise InputError("A pair needs both `sentence1` and `sentence2`; for one, use `text`.")
        if [] in (self.text, self.document, self.label):
            raise InputError("A list of columns may not be empty.")
        self._check_kind()
        lists = (["document", "positives"], ["document", "negatives"])
        for rivals in (["text", "sentence1"], ["label", "score"], *lists):
            if len(self.given(rivals)) == 2:
                raise InputError("Give either `{}` or `{}`, not both.".format(*rivals))
        if self.delimiter in ("tab", r"\t"):
            self.delimiter = "\t"
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"delimiter={self.delimiter!r} is not valid: give one character.")

    @property
    def named_kind(self) -> TableKind | None:
        return KINDS[self.kind] if self.kind else None

    def _check_kind(self) -> None:
        kind = self.named_kind
        searches = kind.is_search if kind else bool(self.given(SEARCH_COLUMNS))
        unused = self.given(["text", "sentence1"] if searches else SEARCH_COLUMNS)
        unused += ["tokenised"] if searches and self.tokenised else []
        unused += self.given(["label", "score"]) if kind and not kind.target else []
        if kind and kind.target == "labels":
            unused += self.given(["score", "combine_labels"])
        elif isinstance(self.label, list) or self.separator is not None:
            raise InputError(
                "`separator`, and a list of columns in `label`, are for `kind: multilabel`."
            )
        if unused:
            task = f"`kind: {self.kind}`" if self.kind else "queries and documents"
            raise InputError(f"The option `{unused[0]}` does not apply to {task}.")

    def given(self, names: Collection[str]) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    @property
    def files(self) -> dict[str, str]:
        """The paths, under the options that gave them."""
        return {name: getattr(self, name) for name in self.given(["path", *SPLITS])}

    def refuse_unused(self, used: Collection[str], source: str) -> None:
        for name in self.given(_FORMAT_OPTIONS):
            if name not in used:
                raise InputError(f"The option `{name}` does not apply to {source}.")
