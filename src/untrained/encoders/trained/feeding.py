"""How texts reach a hub model: with which prompt, by which route, how long, in which batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from typing import Any

import torch

from untrained.encoders.batches import batches_of_one_length
from untrained.encoders.trained import loading
from untrained.encoders.trained.pretrained import Sizes
from untrained.encoders.trained.readers import TOKENS_AT_ONCE, Reader, readable
from untrained.raw_text import SEARCH_ROLES, by_role
from untrained.text import Sentence, as_text

_SENTENCES_AT_ONCE = 32768
_LONGEST_MEASURED = 64  # so many texts are tokenised to find the most tokens,
_FEW_TOKENS = 512  # unless they can have no more than these


@dataclass(frozen=True)
class Feed:
    sizes: Sizes
    prompts: Mapping[str, str]  # by role; "" for the others
    prefix: str  # for the roles that have no prompt
    max_length: int | None
    tokeniser: Callable[[Reader], Any]

    def prompt_and_prefix(self, role: str) -> tuple[str, str]:
        """A model may leave a prompt out of its pooling, but a prefix is part of the text."""
        if role in self.prompts:
            return self.prompts[role], ""
        return self.prompts.get("", ""), self.prefix

    def route(self, role: str) -> str | None:
        return self.sizes.routes.get(role if role in SEARCH_ROLES else "")

    def share_cut(self, sentences: Sequence[Sentence]) -> float | None:
        if not (sentences and self.sizes.every_reader):
            return None
        count = 0
        for role, places in by_role(sentences, _SENTENCES_AT_ONCE):
            if reader := self._reader(role):
                _, whole = self._texts(role, (sentences[place] for place in places))
                with loading.in_use:
                    count += reader.count_cut(partial(self.tokeniser, reader), whole)
        return count / len(sentences)

    def longest(self, sentences: Sequence[Sentence]) -> list[tuple[Reader, int]]:
        """For each role, its reader and the most tokens that it gets in one text."""
        longest = []
        for role, places in by_role(sentences, max(1, len(sentences))):
            if reader := self._reader(role):
                own = (sentences[place] for place in places)
                some = nlargest(_LONGEST_MEASURED, own, key=lambda one: len(as_text(one)))
                _, whole = self._texts(role, some)
                length = min(reader.limit, max(map(reader.most_tokens, whole)))
                if length > _FEW_TOKENS:
                    length = max(self._lengths(reader, whole))
                longest.append((reader, length))
        return longest

    def batches(
        self, sentences: Sequence[Sentence], dtype: torch.dtype, device: torch.device
    ) -> Iterator[tuple[str, list[int], list[str]]]:
        """A role, rows and their texts. A text without a token is left out, and so stays zero."""
        for role, places in by_role(sentences, _SENTENCES_AT_ONCE):
            texts, whole = self._texts(role, (sentences[place] for place in places))
            if reader := self._reader(role):
                lengths = self._lengths(reader, whole)
                size = partial(reader.rows_at_once, dtype=dtype, device=device)
                batches = batches_of_one_length(lengths, size)
            else:
                lengths = [len(text.split()) for text in whole]
                batches = batches_of_one_length(lengths, TOKENS_AT_ONCE[device.type])
            for rows in batches:
                if lengths[rows[0]]:
                    yield role, [places[row] for row in rows], [texts[row] for row in rows]

    def _reader(self, role: str) -> Reader | None:
        if not (fields := self.sizes.readers.get(role if role in SEARCH_ROLES else "")):
            return None
        reader = Reader(*fields)
        return reader._replace(limit=self.max_length or reader.limit)

    def _texts(self, role: str, sentences: Iterable[Sentence]) -> tuple[list[str], list[str]]:
        """Without their prompt, and with it."""
        prompt, prefix = self.prompt_and_prefix(role)
        texts = [readable(prefix + as_text(sentence)) for sentence in sentences]
        return texts, [prompt + text for text in texts]

    def _lengths(self, reader: Reader, texts: Sequence[str]) -> list[int]:
        with loading.in_use:
            return [min(n, reader.limit) for n in reader.lengths(self.tokeniser(reader), texts)]
