"""The published word vectors that the paper uses, downloaded on first use."""

from dataclasses import dataclass
from typing import Literal

from untrained.errors import InputError
from untrained.io.downloads import Download, exclusively, fetch
from untrained.vectors.base import WordVectors
from untrained.vectors.cache import FileVectors, is_converted, open_vector_file

Published = Literal["glove", "fasttext", "word2vec"]


@dataclass(frozen=True)
class Publication:
    name: str
    title: str
    file: str
    addresses: dict[str, str | None]  # folders that hold the file, and its checksum in each
    words: int
    dim: int = 300

    @property
    def downloads(self) -> list[Download]:
        return [
            Download(self.file, f"{folder}/{self.file}", checksum)
            for folder, checksum in self.addresses.items()
        ]

    def open(self) -> FileVectors:
        if vectors := self._converted():
            return vectors
        with exclusively(self.file):
            return self._converted() or fetch(
                self.title, self.name, self.downloads, self._open_download
            )

    def state(self) -> str:
        if self._converted():
            return "whole"
        path = self.downloads[0].path
        if not path.is_file():
            return "absent"
        return "incomplete" if is_converted(path) else "downloaded, not yet checked"

    def _converted(self) -> FileVectors | None:
        path = self.downloads[0].path
        if not (path.is_file() and is_converted(path)):
            return None
        vectors = open_vector_file(path)
        return vectors if self.is_whole(vectors) else None

    def _open_download(self, download: Download) -> FileVectors:
        vectors = open_vector_file(download.path)
        if not self.is_whole(vectors):
            raise InputError(
                f"it holds {len(vectors):,} words of width {vectors.dim}, "
                f"not {self.words:,} of width {self.dim}."
            )
        return vectors

    def is_whole(self, vectors: WordVectors) -> bool:
        # Not exact, because the published counts include a few words that occur twice.
        words = len(vectors) if isinstance(vectors, FileVectors) else 0
        return vectors.dim == self.dim and abs(words - self.words) <= self.words // 10_000


PUBLICATIONS: dict[str, Publication] = {
    "glove": Publication(
        "glove",
        "GloVe 840B (2.2 GB)",
        "glove.840B.300d.zip",
        {
            "https://huggingface.co/stanfordnlp/glove/resolve/main": None,
            "https://nlp.stanford.edu/data": (
                "sha256:c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f"
            ),
        },
        words=2_196_017,
    ),
    "fasttext": Publication(
        "fasttext",
        "fastText Common Crawl (1.5 GB)",
        "crawl-300d-2M.vec.zip",
        {
            "https://dl.fbaipublicfiles.com/fasttext/vectors-english": (
                "sha256:5bfffffbabdab299d4c9165c47275e8f982807a6eaca37ee1f71d3a79ddb544d"
            ),
        },
        words=2_000_000,
    ),
    "word2vec": Publication(
        "word2vec",
        "word2vec Google News (1.7 GB)",
        "word2vec-google-news-300.gz",
        {
            "https://github.com/RaRe-Technologies/gensim-data/releases/download/"
            "word2vec-google-news-300": "md5:a5e5354d40acb95f9ec66d5977d140ef",
        },
        words=3_000_000,
    ),
}
