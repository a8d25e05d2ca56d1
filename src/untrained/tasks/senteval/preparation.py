"""Turns published files into the ones that SentEval's shell script makes, line by line."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from untrained.text import tokenise

Lines = Iterable[bytes]  # without their line feeds
Preparation = Callable[[Lines], Lines]

_CLITICS = ["'[sSmMdD]", "'ll", "'re", "'ve", "n't", "'LL", "'RE", "'VE", "N'T"]
_FUSED_WORDS = [
    ("[Cc]an", "not"),
    ("[Dd]'", "ye"),
    ("[Gg]im", "me"),
    ("[Gg]on", "na"),
    ("[Gg]ot", "ta"),
    ("[Ll]em", "me"),
    ("[Mm]ore", "'n"),
    ("'[Tt]", "is"),
    ("'[Tt]", "was"),
    ("[Ww]an", "na"),
]
# The Penn Treebank's conventions. Each rule sees the spaces that the earlier ones put in.
_TREEBANK_RULES = [
    (re.compile(pattern.encode()), replacement.encode())
    for pattern, replacement in [
        (r'^"', "`` "),
        (r'(?<=[ (\[{<])"', " `` "),
        (r"\.\.\.|[,;:@#$%&]", r" \g<0> "),
        (r"""(?<=[^.])(\.[\])}>"']*) *$""", r" \1 "),  # only the full stop that ends the line
        (r"[?!\[\](){}<>]|--", r" \g<0> "),
        (r"^.*", r" \g<0> "),
        (r'"', " '' "),
        (r"([^'])' ", r"\1 ' "),
        *[(f"{clitic} ", r" \g<0>") for clitic in _CLITICS],
        *[(f" ({start}){end} ", rf" \1 {end} ") for start, end in _FUSED_WORDS],
        (r"  +", " "),
    ]
]


@lru_cache(maxsize=16)  # SNLI gives each premise several times running
def treebank_tokens(line: bytes) -> bytes:
    for pattern, replacement in _TREEBANK_RULES:
        line = pattern.sub(replacement, line)
    return line.lstrip(b" ")


def _spelled_out(match: re.Match[bytes]) -> bytes:
    """A byte as `cat -v` shows it: ^M for a carriage return, M-i for a Latin-1 é."""
    high, low = divmod(match[0][0], 128)
    shown = bytes([low]) if 32 <= low < 127 else b"^%c" % (low ^ 64)
    return b"M-" + shown if high else shown


def unchanged(lines: Lines) -> Lines:
    return lines


def reviews(lines: Lines) -> Lines:
    """MR, CR, SUBJ and MPQA."""
    return (treebank_tokens(re.sub(rb"[^\t -~]", _spelled_out, line)) for line in lines)


def trec(lines: Lines) -> Lines:
    return (line.translate(None, b"`'") for line in lines)


def _moses(sentence: bytes) -> str:
    return " ".join(tokenise(sentence.decode()))


def sick(lines: Lines) -> Iterator[bytes]:
    rows = (line.rstrip(b"\r") for line in lines)
    yield from islice(rows, 1)
    for row in rows:
        fields = row.split(b"\t")
        fields[1:3] = [_moses(sentence).encode() for sentence in fields[1:3]]
        yield b"\t".join(fields)


def sts_benchmark(lines: Lines) -> Iterator[bytes]:
    for line in lines:
        fields = line.split(b"\t")
        pair = [_moses(sentence).lower().encode() for sentence in fields[5:7]]
        yield b"\t".join(fields[:5] + pair)


def snli_column(column: int) -> Preparation:
    """SNLI's labels (column 0) or sentences (5 and 6), without the pairs that have no label."""

    def prepare(lines: Lines) -> Iterator[bytes]:
        for line in islice(lines, 1, None):
            fields = line.split(b"\t")
            if fields[0] != b"-":
                yield treebank_tokens(fields[column]) if column else fields[0]

    return prepare
