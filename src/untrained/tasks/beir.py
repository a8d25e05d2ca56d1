"""A retrieval task in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from untrained.errors import InputError, warn
from untrained.progress import progress
from untrained.tasks.judged import counted, searched_splits
from untrained.tasks.task import Split

CORPUS = "corpus.jsonl"
MOST_BYTES = 8_000_000_000  # of one file, unpacked
LONGEST_LINE = 10_000_000  # bytes

_COLUMNS = ["query-id", "corpus-id", "score"]
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,9}(\.0*)?")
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
    ignore_identical_ids: bool | None = None  # None does not, but warns where it seems meant
    other_splits_absent: bool = False  # so their queries are expected to have no judgements

    @property
    def files(self) -> list[str]:
        return [CORPUS, "queries.jsonl", f"qrels/{self.split}.tsv"]

    def read(self, folder: Path) -> tuple[dict[str, Split], tuple[str, ...]]:
        """`folder` may be a zip, which is read as it is."""
        with _opened(folder) as root, progress(f"Reading {folder.name}", None):
            corpus, queries_file, qrels = self._found_in(root)
            judgements, queries = _judgements(qrels), _texts(queries_file)
            documents = _texts(corpus)
            if not self.other_splits_absent:
                _warn_of_unjudged(root, queries, judgements)
        own = [q for q in judgements if queries.get(q) and queries[q] in documents.get(q, "")]
        if own and self.ignore_identical_ids is None:
            warn(
                f"{folder}: {counted(own, judgements)} queries are also in the corpus, under the "
                "same id, and will find themselves. Set `ignore_identical_ids` to true to bar "
                "that, as for ArguAna, or to false to end this warning."
            )
        barred = bool(self.ignore_identical_ids)
        return searched_splits(str(folder), queries, documents, judgements, None, barred), ()

    def _found_in(self, root: File) -> list[File]:
        for name in self.files:
            if not (root / name).is_file():
                others = ", ".join(file.name for file in _qrels_in(root))
                hint = f" Its qrels are {others}; `split` chooses one." if others else ""
                raise InputError(
                    f"{root} has no {name}. A retrieval task in BEIR's layout has "
                    f"{', '.join(self.files)}.{hint if name.startswith('qrels') else ''}"
                )
        return [root / name for name in self.files]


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
    named = (file for file in files if re.fullmatch(r"[^.].*\.tsv", file.name) and file.is_file())
    return sorted(named, key=str)


def _lines(file: File) -> Iterator[tuple[str, str]]:
    """The place and text of each line that is not blank. A corpus is too large to read whole."""
    size, name = 0, str(file)
    with file.open("rb") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), b""), 1):
            where, size = f"{name}, line {number}", size + len(line)
            if len(line) > LONGEST_LINE:
                raise InputError(f"{where} is over the limit of {LONGEST_LINE:,} bytes.")
            if size > MOST_BYTES:
                raise InputError(f"{name} is over the limit of {MOST_BYTES:,} bytes.")
            try:
                text = line.decode().removeprefix("\ufeff").rstrip()
            except UnicodeDecodeError:
                raise InputError(f"{where}: this is not UTF-8 text. Save it as UTF-8.") from None
            if text:
                yield where, text


def _texts(file: File) -> dict[str, str]:
    texts: dict[str, str] = {}
    repeated = []
    for where, line in _lines(file):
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


def _judgements(file: File) -> dict[str, dict[str, int]]:
    judgements: dict[str, dict[str, int]] = {}
    repeats = 0
    for where, query, document, written in _judged_rows(file):
        if not _WHOLE_NUMBER.fullmatch(written):
            raise InputError(f"{where}: the relevance {written[:40]!r} is not a whole number.")
        own, relevance = judgements.setdefault(query, {}), int(float(written))
        repeats += document in own
        if own.setdefault(document, relevance) != relevance:
            raise InputError(f"{where}: this query and document already have another relevance.")
    if repeats:
        warn(f"{file}: {repeats:,} judgements repeat an earlier one. Each counts once.")
    return judgements


def _judged_rows(file: File) -> Iterator[tuple[str, ...]]:
    """Each row's place and `_COLUMNS`. Some files lack the header, and joined ones repeat it."""
    header = _COLUMNS
    for number, (where, line) in enumerate(_lines(file)):
        fields = [_unquoted(field) for field in line.split("\t")]
        names = [field.lower().replace("_", "-") for field in fields]
        if set(_COLUMNS) <= set(names):
            header = names
        elif len(fields) != len(header):
            raise InputError(f"{where}: expected {', '.join(header)}, with tabs between.")
        elif number or not fields[-1][:1].isalpha():  # else a header with other names
            yield where, *(fields[header.index(name)] for name in _COLUMNS)


def _unquoted(field: str) -> str:
    field = field.strip()
    return (
        field[1:-1].replace('""', '"') if len(field) > 1 and field[0] == field[-1] == '"' else field
    )


def _warn_of_unjudged(root: File, queries: Mapping[str, str], judged: Mapping[str, Any]) -> None:
    """One file holds the queries of all splits, so those that another split judges are expected."""
    known = set(judged)
    for file in _qrels_in(root) if queries.keys() - known else ():
        known.update(query for _, query, *_ in _judged_rows(file))
    if unjudged := [query for query in queries if query not in known]:
        warn(f"{root}: {counted(unjudged, queries)} queries have no judgements, and are left out.")
