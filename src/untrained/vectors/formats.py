"""Reads GloVe text, word2vec text and binary, and fastText `.vec`, told apart by content."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from untrained.errors import InputError
from untrained.io.decoding import encoding_of

MAX_LINE_BYTES = 1 << 20
MAX_BINARY_WORD_BYTES = 10_000
MAX_DIM = 16_384
MAX_WORDS = 20_000_000
_LEAST_ODD_WORDS, _LEAST_ODD_SHARE = 20, 0.02  # that are not UTF-8, to ask for a file's encoding

Block = tuple[list[str], np.ndarray]  # consecutive words and their vectors
_RawBlock = tuple[list[bytes], np.ndarray]

_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t]*(?:\r\n|\r|\n|\Z)")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_BINARY_WORD = re.compile(rb"\n?([^\x00\n ]{0,%d}) " % MAX_BINARY_WORD_BYTES)
_MAX_PHRASE_BYTES = 500
_MORE_OF_A_PHRASE = re.compile(rb"[^\x00-\x20\x7f]{0,100} ")

_FASTTEXT_MODEL = "a native fastText model. Use the .vec file that comes with it"
_OTHER_FILES = {
    rb"\xba\x16\x4f\x2f": _FASTTEXT_MODEL,
    rb"(..\x00\x00){6}[\x01-\x04]\x00{3}[\x01-\x03]\x00{3}": _FASTTEXT_MODEL,  # before 2017
    rb"\x80[\x02-\x05]|\(dp\d+\n|ccopy_reg\n": (
        "a Python pickle, which can run code and is never opened. "
        "If you trust it, load it with gensim and call save_word2vec_format"
    ),
    rb"\x93NUMPY": "a NumPy array, which has no words. Write each word and its numbers on a line",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to get the file itself",
    rb"(?i)\s*<(!doctype html|html[^>\n]*>\s*<)": "a web page. Download the file itself",
    rb"\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|\x1f\x8b|PK\x03\x04|.{257}ustar(\x00|  \x00)": (
        "an archive other than a single gz, bz2 or zip. Unpack it first"
    ),
}


class VectorReader:
    """One pass over a file. What deserves a warning is in `warnings` afterwards."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self.encoding = "utf-8"
        self._not_utf8: list[str] = []

    def blocks(self, chunks: Iterator[bytes]) -> Iterator[Block]:
        start = next(chunks, b"")
        if not (encoding := encoding_of(start, "utf-8")).startswith("utf-8"):  # a byte-order mark
            text = codecs.iterdecode(chain([start], chunks), encoding, "replace")
            chunks = map(str.encode, text)
            start = next(chunks, b"")
        start = start.removeprefix(codecs.BOM_UTF8)
        for signature, kind in _OTHER_FILES.items():
            if re.match(signature, start, re.DOTALL):
                raise InputError(f"{self.path} is {kind}.")

        header = _HEADER.match(start)
        if header is None:
            claimed, blocks = None, self._text(chain([start], chunks), 1, None)
        else:
            claimed, dim, body = int(header[1]), int(header[2]), start[header.end() :]
            self._check_size(claimed, dim)
            chunks = chain([body], chunks)
            first_line = len(header[0].splitlines()) + 1
            is_text = _is_text(body[:MAX_LINE_BYTES])
            blocks = self._text(chunks, first_line, dim) if is_text else self._binary(chunks, dim)

        rows = 0
        for words, matrix in blocks:
            if not rows:
                self.encoding = _encoding_of_words(words)
            self._check_size(rows := rows + len(words), matrix.shape[1])
            yield [self._decode(word) for word in words], matrix
        if rows == 0:
            raise InputError(f"{self.path} holds no word vectors.")
        if claimed not in (None, rows):
            self.warnings.append(f"its header says {claimed:,} words, but it holds {rows:,}.")
        if self._not_utf8:
            self.warnings.append(
                f"{len(self._not_utf8):,} of its words are not UTF-8; "
                f"the first was read as {self._not_utf8[0]!r:.60}."
            )

    def _check_size(self, rows: int, dim: int) -> None:
        if rows > MAX_WORDS:
            raise InputError(f"{self.path}: {rows:,} words; the limit is {MAX_WORDS:,}.")
        if not 1 <= dim <= MAX_DIM:
            raise InputError(f"{self.path}: vectors {dim:,} wide; it must be 1 to {MAX_DIM:,}.")

    def _error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def _decode(self, word: bytes) -> str:
        if self.encoding != "utf-8":
            return word.decode(self.encoding, "replace")
        try:
            return word.decode()
        except UnicodeDecodeError as error:
            # word2vec cuts long words at a byte count. One odd byte after ASCII is Latin-1, though.
            is_cut = error.reason == "unexpected end of data" and not word[:-1].isascii()
        self._not_utf8.append(word.decode("utf-8" if is_cut else "cp1252", "replace"))
        return self._not_utf8[-1]

    def _lines(self, chunks: Iterator[bytes], first: int) -> Iterator[dict[int, bytes]]:
        """Groups of the lines that are not blank, by line number."""
        rest = b""
        for chunk in chain(chunks, [None]):
            lines = (rest + (chunk or b"")).splitlines(keepends=True)
            for number, line in enumerate(lines, first):
                if len(line) > MAX_LINE_BYTES:
                    raise self._error(number, f"longer than the limit, {MAX_LINE_BYTES:,} bytes.")
            rest = lines.pop() if lines and chunk is not None else b""
            if group := {n: text for n, line in enumerate(lines, first) if (text := line.rstrip())}:
                yield group
            first += len(lines)

    def _text(self, chunks: Iterator[bytes], first: int, dim: int | None) -> Iterator[_RawBlock]:
        for count, lines in enumerate(self._lines(chunks, first)):
            if dim is None:
                self._check_for_words(lines)
            if count == 0 or dim is None:
                dim = self._width(lines, dim)
            rows = [self._split(number, line, dim) for number, line in lines.items()]
            matrix = _parse([numbers for _, numbers in rows])
            if matrix is None:
                raise self._bad_number(list(lines), [numbers for _, numbers in rows])
            yield [word for word, _ in rows], matrix

    def _check_for_words(self, lines: dict[int, bytes]) -> None:
        """Whole numbers may be words, and so may a few fractions among others."""
        starts = [line.split(maxsplit=1)[0] for line in lines.values()]
        if len(starts) > 1 and all(map(_NUMBER.fullmatch, starts)):
            fractions = sum(bool(re.search(rb"[.,eE]", start)) for start in starts)
            if 2 * fractions > len(starts):
                raise InputError(
                    f"{self.path} holds only numbers, and no words. "
                    "Write each word before its numbers, on the same line."
                )

    def _width(self, lines: dict[int, bytes], claimed: int | None) -> int:
        """What most of the first lines agree on, as any one word may end in a number."""
        widths = Counter(_count_numbers(line) for line in list(lines.values())[:25])
        width = min(widths, key=lambda width: (-widths[width], width != claimed))
        if width == 0:
            raise self._error(min(lines), "expected a word and its numbers, separated by spaces.")
        if claimed is not None and claimed < width:
            raise self._error(min(lines), f"the header says {claimed} numbers, found {width}.")
        self._check_size(0, width)
        return claimed or width

    def _split(self, number: int, line: bytes, dim: int) -> tuple[bytes, bytes]:
        """A line's word, which may hold spaces, and its numbers with one space between them."""
        word, _, numbers = line.partition(b" ")
        if numbers and numbers.count(b" ") == dim - 1 and b"\t" not in line:
            return word, numbers
        word, *fields = line.rsplit(maxsplit=dim)
        if len(fields) == dim - 1 and line[:1].isspace():  # the word is itself a blank
            return b"", b" ".join(line.split())
        # `route 66` is a word, but `cat 0.25` is a word and a number too many.
        may_have_extra = _count_numbers(word) and not word.split()[-1].isdigit()
        if len(fields) < dim or (may_have_extra and _count_numbers(line) > dim):
            found = _count_numbers(line)
            raise self._error(number, f"expected a word and {dim} numbers, found {found}.")
        return word.lstrip(), b" ".join(fields)

    def _bad_number(self, numbers: list[int], rows: list[bytes]) -> InputError:
        place = next(place for place, row in enumerate(rows) if _parse([row]) is None)
        field = next(field for field in rows[place].split(b" ") if _parse([field]) is None)
        shown = field[:40].decode(errors="replace")
        return self._error(numbers[place], f"expected a finite number, found {shown!r}.")

    def _binary(self, chunks: Iterator[bytes], dim: int) -> Iterator[_RawBlock]:
        rest, done, size = b"", 0, 4 * dim
        longest_row = MAX_BINARY_WORD_BYTES + _MAX_PHRASE_BYTES + size + 2
        for chunk in chain(chunks, [None]):
            data, start, words, values = rest + (chunk or b""), 0, [], []
            last = len(data) - size - (0 if chunk is None else _MAX_PHRASE_BYTES)
            while (word := _BINARY_WORD.match(data, start)) and (end := word.end()) <= last:
                if _MORE_OF_A_PHRASE.match(data, end):
                    end = _end_of_phrase(data, end, dim)
                start = end + size
                words.append(data[word.start(1) : end - 1])
                values.append(data[end:start])
            matrix = np.frombuffer(b"".join(values), "<f4").reshape(-1, dim)
            for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1)):
                raise InputError(f"{self.path}, row {done + row + 1}: a number is not finite.")
            yield words, matrix
            rest, done = data[start:], done + len(words)
            if len(rest) > longest_row:
                break
        if rest.strip(b"\r\n"):
            raise InputError(
                f"{self.path}, row {done + 1}: expected a word and {dim} numbers in word2vec's "
                "binary format. The file is damaged or cut short; get it again."
            )


def _encoding_of_words(words: list[bytes]) -> str:
    """UTF-8 if only a few stray from it, as in any crawl, or are cut inside their last letter."""
    decoder = codecs.getincrementaldecoder("utf-8")
    odd = sum("\ufffd" in decoder("replace").decode(word) for word in words)
    if odd < max(_LEAST_ODD_WORDS, _LEAST_ODD_SHARE * len(words)):
        return "utf-8"
    return encoding_of(b" ".join(words))


def _end_of_phrase(data: bytes, first: int, dim: int) -> int:
    """Where a binary row's numbers start: at `first`, unless its word goes on after a space.

    Nothing in the format marks that. But text read as floats, and floats read from the wrong
    byte, have sizes that no word vector has.
    """
    end, last = first, min(first + _MAX_PHRASE_BYTES, len(data) - 4 * dim)
    while end <= last:
        sizes = np.abs(np.frombuffer(data, "<f4", dim, end))
        if ((sizes == 0) | ((sizes > 1e-15) & (sizes < 1e6))).all():
            is_text = "\ufffd" not in data[first:end].decode(errors="replace")
            return end if is_text else first
        if not (more := _MORE_OF_A_PHRASE.match(data, end)):
            break
        end = more.end()
    return first


def _count_numbers(line: bytes) -> int:
    """How many numbers end the line. Its first field is a word, whatever it looks like."""
    if line.count(b"\t") == 1:  # Wikipedia2Vec ends the word, which may hold spaces, with a tab
        line = b"word" + line[line.index(b"\t") :]
    return len(list(takewhile(_NUMBER.fullmatch, line.split()[:0:-1])))


def _is_text(body: bytes) -> bool:
    """Whether what follows the words is digits. Few of the bytes of binary floats are."""
    lines = [line for line in body.splitlines()[:100] if line.strip()]
    if all(_NUMBER.fullmatch(line.split()[-1]) for line in lines):
        return True
    values = b"".join(line.partition(b" ")[2] for line in lines)
    return len(values.translate(None, b"0123456789.,-+eE \t")) < len(values) / 3


def _parse(rows: list[bytes]) -> np.ndarray | None:
    """Equally long rows of numbers as a matrix, or None if one is not a finite number."""
    fields = pc.split_pattern(pa.array(rows, pa.binary()), " ").flatten()
    if any(b"," in row for row in rows):  # written under a locale with decimal commas
        fields = pc.replace_substring(fields, ",", ".")
    try:
        values = fields.cast(pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return values.reshape(len(rows), -1) if np.isfinite(values).all() else None
