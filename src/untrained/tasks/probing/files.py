"""From a path to a corpus's files, its name and its sentences."""

import glob
import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from untrained.errors import InputError, describe
from untrained.io.decoding import decode
from untrained.io.lines import as_line
from untrained.progress import progress
from untrained.tasks.probing.sentences import Passage, has_address
from untrained.tasks.probing.treebanks import COLUMNS, read_treebank
from untrained.text import tokenise

MOST_BYTES = 1_000_000_000  # of one file, unpacked

_LONGEST_LINE = 1000  # characters; a longer one has too many tokens, and is slow to split
_NOT_PROSE = (".csv", ".tsv", ".json", ".jsonl", ".xml", ".html", ".yaml", ".yml")
_FIRST_WORD = re.compile(r"1(-\d+)?\s(.*\s)?_(\s|$)")  # of CoNLL, even if its tabs were lost
_TAGGED = regex.compile(r"(\S[^\s/_|]*+[/_|]\S++\s+){3}")  # as in `The/DT dog/NN barked/VBD`
_UD_NAME = re.compile(r"([a-z]{2,3})_\w+-ud-")  # starts with the language
# Moses cuts a word at its apostrophe by English rules, and differently at a curly one.
_INNER_APOSTROPHE = regex.compile(
    r"""(?<=\p{L}) ['\u2019] (?=\p{L})
    | (?<=\S\s) ['\u2019] (?=(?:s|m|d|re|ve|ll)(?:\s|$))  # in text that was split already: it 's
    | (?<=(?:^|\s)(?:[cdjlmnst]|\p{L}*qu)) ['\u2019] (?=\s\p{L})  # and French l' eau
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_AS_LETTERS = {"'": "\ua78c", "\u2019": "\u02bc"}
_AS_APOSTROPHES = str.maketrans({letter: mark for mark, letter in _AS_LETTERS.items()})
_UNSPLIT_CLAUSE = regex.compile(r"\p{Line_Break=SA}{25}")  # Thai, Lao, Khmer or Burmese


def corpus_files(path: Path) -> list[Path]:
    """A file, a folder's CoNLL-U files, or those of all that a pattern such as `ud/fr_*` matches.

    A pattern gives `.txt` files only if it finds no treebank, beside which they are licences.
    """
    if path.is_file():
        return [path]
    if not (matches := _matches(path)):
        lack = "matches no file" if glob.has_magic(str(path)) else "does not exist"
        raise InputError(f"{path} {lack}.")
    inside = [file for folder in matches if folder.is_dir() for file in folder.iterdir()]
    if not (files := _of_kind(".conllu", matches + inside) or _of_kind(".txt", matches)):
        raise InputError(
            f"{path} has no .conllu or .conllu.gz file. For those of its folders, write "
            f"probing:{path / '*'}, and for plain text probing:{path / '*.txt'}"
        )
    languages = sorted({found[1] for file in files if (found := _UD_NAME.match(file.name))})
    if len(languages) > 1 and path.is_dir():
        raise InputError(
            f"{path} has treebanks of several languages ({', '.join(languages)}), and a probe "
            f"would learn to tell those apart. Choose one: probing:{path / languages[0]}_*"
        )
    return files


def is_corpus(path: Path) -> bool:
    return bool(_matches(path))


def corpus_name(path: Path, files: Sequence[Path]) -> str:
    if path.is_dir():
        return path.resolve().name
    shared = os.path.commonprefix([_unpacked_name(file).stem for file in files])  # noqa: RUF071
    return shared.removesuffix("-ud-").rstrip("-_") or files[0].parent.name


def unpacked(path: Path) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {describe(error)}") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes, unpacked.")
    return content


def read_file(path: Path) -> Iterator[Passage]:
    if (suffix := _suffix(path)) in _NOT_PROSE:
        raise InputError(f"{path} is neither CoNLL-U nor plain text with a sentence on each line.")
    lines = decode(unpacked(path), path, "utf-8" if suffix == ".conllu" else None).split("\n")
    is_treebank = suffix == ".conllu" or _starts_as_treebank(lines)
    if not is_treebank:
        _check_plain_text(lines, path)
    with progress(f"Reading {path.name}", len(lines)) as advance:

        def shown() -> Iterator[str]:
            for start in range(0, len(lines), 1000):
                yield from lines[start : start + 1000]
                advance(1000)

        yield from read_treebank(shown(), path) if is_treebank else _plain_text(shown())


def _matches(path: Path) -> list[Path]:
    """What exists is no pattern, though its name may look like one."""
    folder = next(one for one in (path, *path.parents) if one.exists())
    return [path] if folder == path else list(folder.glob(str(path.relative_to(folder))))


def _of_kind(suffix: str, paths: Sequence[Path]) -> list[Path]:
    return sorted({path for path in paths if _suffix(path) == suffix and path.is_file()})


def _starts_as_treebank(lines: Sequence[str]) -> bool:
    first = next((line for line in lines if line.strip() and line[0] != "#"), "")
    has_columns = first[:1] == "1" and first.count("\t") == COLUMNS - 1
    return has_columns or bool(_FIRST_WORD.match(first[:_LONGEST_LINE]))


def _plain_text(lines: Iterator[str]) -> Iterator[Passage]:
    for line in map(as_line, lines):
        if 0 < len(line) <= _LONGEST_LINE and not has_address(line):  # Moses would split it up
            disguised = _INNER_APOSTROPHE.sub(lambda mark: _AS_LETTERS[mark[0]], line)
            tokens = " ".join(tokenise(disguised)).translate(_AS_APOSTROPHES).split()
            yield Passage(tuple(map(sys.intern, tokens)), "")


def _check_plain_text(lines: Sequence[str], path: Path) -> None:
    filled = [line.strip() for line in lines if line.strip()]
    if sum("\t" in line for line in filled) > len(filled) / 2:
        raise InputError(
            f"{path} has columns separated by tabs, but is not CoNLL-U. Keep only its sentences."
        )
    if sum(bool(_TAGGED.match(line[:_LONGEST_LINE])) for line in filled) > len(filled) / 2:
        raise InputError(f"{path} has a tag on each word. Keep only the words.")
    if sum(bool(_UNSPLIT_CLAUSE.search(line)) for line in filled) > len(filled) / 4:
        raise InputError(
            f"{path} has no spaces between its words. Put them in with a word segmenter, "
            "or give the corpus as CoNLL-U."
        )


def _unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _suffix(path: Path) -> str:
    return _unpacked_name(path).suffix.lower()
