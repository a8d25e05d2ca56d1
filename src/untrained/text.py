"""Sentences as tuples of tokens."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from untrained.errors import InputError

Sentence = tuple[str, ...]


class TokenisedText(tuple[str, ...]):
    """Tokens that remember their raw text, for encoders with a tokeniser of their own."""

    text: str

    def __eq__(self, other: object) -> bool:
        """Two texts with the same tokens may still get different vectors from such an encoder."""
        same_text = not isinstance(other, TokenisedText) or self.text == other.text
        return same_text and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


@cache
def _moses() -> Any:
    from sacremoses import MosesTokenizer

    return MosesTokenizer(lang="en")


def tokenise(text: str) -> TokenisedText:
    """Splits raw text with the Moses rules, unescaped, as SentEval prepares SICK."""
    tokens = TokenisedText(_moses().tokenize(text, escape=False))
    tokens.text = text
    return tokens


def as_text(sentence: Sentence) -> str:
    return sentence.text if isinstance(sentence, TokenisedText) else " ".join(sentence)


def is_plain_moses(sentence: Sentence) -> bool:
    """Whether Moses alone makes these tokens of the sentence's text, which then identifies them."""
    return isinstance(sentence, TokenisedText) or tokenise(as_text(sentence)) == sentence


def as_sentences(sentences: Iterable[str | Sequence[str]]) -> list[Sentence]:
    """Tokenises raw strings, and takes token lists as they are."""
    if isinstance(sentences, str):
        raise InputError("Expected a list of sentences but got one string; put it in a list.")
    return [_as_sentence(sentence, index) for index, sentence in enumerate(sentences)]


def _as_sentence(sentence: str | Sequence[str], index: int) -> Sentence:
    if isinstance(sentence, str):
        return tokenise(sentence)
    if isinstance(sentence, Iterable):
        tokens = sentence if isinstance(sentence, tuple) else tuple(sentence)
        if all(isinstance(token, str) for token in tokens):
            return tokens
    raise InputError(f"Sentence {index} is neither text nor a list of tokens: {sentence!r:.80}")


def distinct(sentences: Sequence[Sentence]) -> tuple[list[Sentence], list[int]]:
    """The distinct sentences in sorted order, and the place of each given one among them."""
    unique = sorted(dict.fromkeys(sentences))
    place = {sentence: index for index, sentence in enumerate(unique)}
    return unique, [place[sentence] for sentence in sentences]
