"""A retrieval task in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from untrained.errors import InputError, warn
from untrained.io.decoding import SET_ENCODING, decoded_lines
from untrained.progress import progress
from untrained.tasks.judged import Judgements, Texts, counted, searched_splits
from untrained.tasks.qrels import SUFFIXES, judged_rows, read_qrels
from untrained.tasks.task import Split

CORPUS = "corpus.jsonl"
MOST_CHARACTERS = 8_000_000_000  # of one file
LONGEST_LINE = 10_000_000  # characters

_DAMAGE = (OSError, EOFError, RuntimeError, NotImplementedError, zlib.error, zipfile.BadZipFile)

File = Path | zipfile.Path


def is_beir(path: Path) -> bool:
    """Any folder, or a zip that holds a corpus."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with _opened(path) as root:
            return (root / CORPUS).is_file()
    return path.is_dir()


@dataclass(frozen=True)
class Beir:
    split: str = "test"
    ignore_identical_ids: bool = False
    other_splits_absent: bool = False  # so their queries are expected to have no judgements
    encoding: str | None = None

    @property
    def files(self) -> list[str]:
        return [CORPUS, "queries.jsonl", f"qrels/{self.split}.tsv"]

    def read(self, folder: Path) -> tuple[dict[str, Split], tuple[str, ...]]:
        """As a published task, which is scored as MTEB scores it."""
        contents = self.contents(folder)
        return searched_splits(str(folder), *contents, None, self.ignore_identical_ids), ()

    def contents(self, folder: Path) -> tuple[Texts, Texts, Judgements]:
        """The queries, documents and judgements. `folder` may be a zip, which is read as it is."""
        with _opened(folder) as root, progress(f"Reading {folder.name}", None):
            corpus, queries_file, qrels = self._found_in(root)
            judgements = read_qrels(qrels, _lines(qrels, self.encoding))
            queries, documents = (_texts(file, self.encoding) for file in (queries_file, corpus))
            if not self.other_splits_absent:
                self._warn_of_unjudged(root, queries, judgements)
        return queries, documents, judgements

    def _found_in(self, root: File) -> list[File]:
        stems = [f"qrels/{self.split}", *(["qrels"] if self.split == Beir.split else [])]
        qrels = (stem + suffix for stem in stems for suffix in SUFFIXES)
        *texts, usual = self.files
        names = [*texts, next((name for name in qrels if (root / name).is_file()), usual)]
        for name in names:
            if not (root / name).is_file():
                others = ", ".join(file.name for file in _qrels_in(root))
                hint = f" Its qrels are {others}; `split` chooses one." if others else ""
                raise InputError(
                    f"{root} has no {name}. A retrieval task in BEIR's layout has "
                    f"{', '.join(self.files)}.{hint if name == usual else ''}"
                )
        return [root / name for name in names]

    def _warn_of_unjudged(self, root: File, queries: Texts, judged: Judgements) -> None:
        """One file holds the queries of all splits, so those that another judges are expected."""
        known = set(judged)
        for file in _qrels_in(root) if queries.keys() - known else ():
            with suppress(InputError):  # it is no part of this task
                known.update(query for _, query, *_ in judged_rows(_lines(file, self.encoding)))
        if unjudged := [query for query in queries if query not in known]:
            some = counted(unjudged, queries)
            warn(f"{root}: {some} queries have no judgements, and are left out.")


def document_text(record: Mapping[str, Any]) -> str:
    """The title, a space and the text, as MTEB joins them."""
    return f"{record.get('title') or ''} {record.get('text') or ''}".strip()


@contextmanager
def _opened(path: Path) -> Iterator[File]:
    """The folder of the corpus. A zip's members are streams, so none names a place on disk."""
    try:
        if not path.is_file():
            yield path
            return
        with zipfile.ZipFile(path) as archive:
            corpora = [name for name in archive.namelist() if f"/{name}".endswith(f"/{CORPUS}")]
            if len(corpora) > 1:
                raise InputError(f"{path} holds {len(corpora)} corpora. Unpack it, and name one.")
            yield zipfile.Path(archive, corpora[0].removesuffix(CORPUS) if corpora else "")
    except _DAMAGE as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def _qrels_in(root: File) -> list[File]:
    files = (root / "qrels").iterdir() if (root / "qrels").is_dir() else ()
    named = (file for file in files if file.name.endswith(SUFFIXES) and file.name[0] != ".")
    return sorted((file for file in named if file.is_file()), key=str)


def _lines(file: File, encoding: str | None) -> Iterator[tuple[str, str]]:
    """The place and text of each line that is not blank. A corpus is too large to read whole."""
    size, name = 0, str(file)
    with file.open("rb") as stream:
        lines = decoded_lines(stream, name, encoding, SET_ENCODING, LONGEST_LINE + 1)
        for number, line in enumerate(lines, start=1):
            where, size = f"{name}, line {number}", size + len(line)
            if len(line) > LONGEST_LINE:
                raise InputError(f"{where} is over the limit of {LONGEST_LINE:,} characters.")
            if size > MOST_CHARACTERS:
                raise InputError(f"{name} is over the limit of {MOST_CHARACTERS:,} characters.")
            if text := line.rstrip().removesuffix("\x1a"):  # DOS ended files with Ctrl-Z
                yield where, text


def _texts(file: File, encoding: str | None) -> dict[str, str]:
    texts: dict[str, str] = {}
    repeated = []
    for where, line in _lines(file, encoding):
        own_id, text = _record(where, line)
        if own_id in texts:
            if texts[own_id] != text:
                raise InputError(f"{where}: the id {own_id[:40]!r} already has another text.")
            repeated.append(own_id)
        texts[own_id] = text
    if repeated:
        warn(
            f"{file}: {counted(repeated, texts)} ids come again with the same text. "
            "Each counts once."
        )
    return texts


def _record(where: str, line: str) -> tuple[str, str]:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        raise InputError(f"{where}: this is not JSON. Each line must hold one object.") from None
    own_id = record.get("_id", record.get("id")) if isinstance(record, dict) else None
    if type(own_id) not in (str, int) or "text" not in record:
        raise InputError(f'{where}: expected an object with "_id" and "text".')
    if not all(isinstance(record.get(key), str | None) for key in ("title", "text")):
        raise InputError(f'{where}: "title" and "text" must be text.')
    return str(own_id).strip(), document_text(record)
