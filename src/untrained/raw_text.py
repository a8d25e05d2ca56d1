"""Text that is split into tokens only if an encoder reads them."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, cast, get_args

from untrained.text import Sentence, TokenisedText, tokenise

# What a text is encoded for; a model may have a prompt for each. A task marks only the two in a
# search. The others follow from its kind.
Role = Literal[
    "", "query", "document", "classification", "clustering", "similarity", "duplicates", "bitext"
]
ROLES: tuple[Role, ...] = get_args(Role)
SEARCH_ROLES: tuple[Role, ...] = ("query", "document")

_LONG_WORD = re.compile(r"(?<!\S)\S{1000,}")  # Moses is quadratic in some long words


class RawText(TokenisedText):
    """A sentence whose length and items are those of its tokens, which are made at first use.

    Moses takes longer than many encoders, and a corpus's tokens more memory than its text. The
    tuple itself holds the text and the role, so comparing and hashing need no tokens.
    """

    def __new__(cls, text: str, role: Role = "") -> "RawText":
        return super().__new__(cls, (text, role))

    def __getnewargs__(self) -> tuple[str, Role]:
        return self.text, self.role

    @property
    def text(self) -> str:  # type: ignore[override]
        return super().__getitem__(0)

    @property
    def role(self) -> Role:
        return cast(Role, super().__getitem__(1))

    @cached_property
    def tokens(self) -> Sentence:
        text = _LONG_WORD.sub(lambda word: word[0][:1000], self.text)
        return tuple(map(sys.intern, tokenise(text)))

    def __len__(self) -> int:
        return len(self.tokens)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tokens)

    def __getitem__(self, index: Any) -> Any:
        return self.tokens[index]

    def __contains__(self, token: object) -> bool:
        return token in self.tokens

    def __add__(self, other: Any) -> Any:
        return self.tokens + tuple(other)

    def __radd__(self, other: Sentence) -> Sentence:
        return other + self.tokens

    __eq__, __ne__, __hash__ = tuple.__eq__, tuple.__ne__, tuple.__hash__


def role_of(sentence: Sentence) -> Role:
    return sentence.role if isinstance(sentence, RawText) else ""


def by_role(sentences: Sequence[Sentence], most: int) -> Iterator[tuple[Role, list[int]]]:
    """The places of at most so many sentences at a time, which have one role."""
    roles = [*map(role_of, sentences)]
    for role in dict.fromkeys(roles):
        places = [place for place, own in enumerate(roles) if own == role]
        for start in range(0, len(places), most):
            yield role, places[start : start + most]


def length_of(sentence: Sentence) -> int:
    """In tokens; for raw text, in what stands between spaces."""
    return sentence.text.count(" ") + 1 if isinstance(sentence, RawText) else len(sentence)
