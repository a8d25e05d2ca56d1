"""Finds keys, tokens and passwords, and keeps them out of all that is stored or shown.

`without_secrets` is for settings, and `redacted` for messages. A secret is no part of a cell's id,
so a setting that is taken for one by mistake would share its results with its other values. Names
with a second meaning, such as `token` and `key`, therefore count only with a value that looks it.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import lru_cache
from typing import Any, TextIO
from urllib.parse import unquote

HIDDEN = "***"

# Each is matched against the end of a name, as lower-case words: `X-Api-Key` is `x api key`.
_ALWAYS = re.compile(
    r"\b(\w*(password|passwd|passphrase|secret|credential|cookie)s?|authorization|bearer"
    r"|(api|access|secret|private|subscription|license|auth|account) ?keys?( id)?"
    r"|(api|access|auth|bearer|refresh|session|hf|hub) ?token)$"
)
_TOKEN = re.compile(r"\b(token|auth|jwt|pwd|pass)$")
_KEY = re.compile(r"\b(key|sig|signature)$")
_OF_A_MODEL = re.compile(
    r"\b(bos|eos|pad|unk|sep|cls|mask|start|end|stop|special|pooling|query|document"
    r"|model|checkpoint|cache|run|object) \w+$"
)
_NO_PLAIN_WORD = re.compile(r"(?![\[<]|[a-z_]{0,23}$)\S{8,}$")  # not `[CLS]` or `last_word`
_RANDOM = re.compile(r"^sk-|(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{12}|[a-zA-Z\d]{20}")

# Secrets that show by their place or their shape in a text. The group is the secret itself.
_IN_TEXT = [
    re.compile(r"(?<=://)[^\s/:@]*:(?!\d+[/?])(\S+)@"),  # user:password@, but not host:port/a@b
    re.compile(r"(?:(?<=https://)|(?<=http://))([^\s/:@]+)@"),
    re.compile(r"\b(?:Bearer|Basic) (?![a-zA-Z][a-z]*\b)([\w.~+/=-]{8,})"),
    re.compile(r"(?<![\w-])(sk-[\w-]{20,}|hf_[a-zA-Z\d]{30,})"),
]
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]+)=["']*([^\s&;,"'=?]+=*)""")
_ENTRY = re.compile(r"""(?<![\w-])([\w-]+)(?:["']: *["']|:["']*)([^\s,:"'{}/]+[^\s,"'{}]*)""")
_HEADER = re.compile(r"^(\w+-[\w-]+|[Aa]uthorization|[Cc]ookie): *(.+)")

_SHORT_WORD = re.compile(r".{0,4}|[a-zA-Z]{,7}")  # `none` or `ollama`: messages may need it
_SHORTEST_IN_ENVIRONMENT = 12  # a shorter one could equal a setting by chance
_known: set[str] = set()


def is_secret(name: str, value: Any) -> bool:
    """Whether the whole value of a setting, header or variable of this name is one."""
    looks_it = _test_for(name)
    return bool(looks_it and value and value is not True and looks_it(value))


def without_secrets(settings: Any) -> Any:
    """Nested settings as they would be had no secret been given. What is left out is remembered."""
    return _without(settings, _in_environment())


def remember(settings: Any) -> None:
    """From now on `redacted` knows the secrets among these settings, wherever they turn up."""
    without_secrets(settings)


def known_secrets() -> list[str]:
    """Those that were met in settings, and those in the environment; the longest first."""
    return sorted({*_known, *_in_environment()}, key=len, reverse=True)


def redacted(message: str) -> str:
    """With `HIDDEN` in place of each secret that is known, or that shows by its name or shape."""
    for secret in known_secrets():
        message = message.replace(secret, HIDDEN)
    for pattern in _IN_TEXT:
        message = pattern.sub(lambda found: _hiding(found, 1), message)
    for pattern in (_ASSIGNMENT, _ENTRY):
        message = pattern.sub(lambda f: _hiding(f, 2) if _names_secret(f) else f[0], message)
    return message


@contextmanager
def redacting_output() -> Iterator[None]:
    """Also covers what other people's code prints, and the traceback of an error that escapes."""
    out, errors = (_RedactingStream(stream) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(errors):
        try:
            yield
        except Exception:
            sys.excepthook = _show_redacted
            raise


class _RedactingStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(redacted(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _show_redacted(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    import traceback

    sys.stderr.write(redacted("".join(traceback.format_exception(kind, error, trace))))


@lru_cache(maxsize=4096)
def _test_for(name: str) -> Callable[[Any], Any] | None:
    """What a value must pass to be a secret under this name; None if none is."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    if _ALWAYS.search(words):
        return bool
    if _OF_A_MODEL.search(words):
        return None
    if _TOKEN.search(words):
        is_pair = words.endswith("auth")  # (user, password), as HTTP clients take it
        return lambda value: (
            _NO_PLAIN_WORD.match(value)
            if isinstance(value, str)
            else (is_pair and isinstance(value, list | tuple))
        )
    if _KEY.search(words):
        return lambda value: isinstance(value, str) and _RANDOM.search(value)
    return None


def _without(value: Any, elsewhere: Iterable[str]) -> Any:
    if isinstance(value, str):
        text, found = _text_without(value)
        _learn(found)
        for secret in elsewhere:  # second, so that the environment decides as little as it can
            text = text.replace(secret, "")
        return text
    if type(value) in (list, tuple):
        return type(value)(_without(item, elsewhere) for item in value)
    if not isinstance(value, Mapping):
        return value
    kept = {}
    for name, own in value.items():
        if is_secret(str(name), own):
            _learn(own)
        elif (rest := _without(own, elsewhere)) is own or rest or not own:  # else it held no more
            kept[name] = rest
    return kept


@lru_cache(maxsize=4096)
def _text_without(text: str) -> tuple[str, tuple[str, ...]]:
    """The text without the secrets in it, and those secrets."""
    found: list[str] = []

    def cut(match: re.Match[str]) -> str:
        if match.lastindex == 2 and not _names_secret(match):
            return match[0]
        found.append(match.groups()[-1])
        return ""

    for pattern in (_HEADER, _ASSIGNMENT, *_IN_TEXT):
        text = pattern.sub(cut, text)
    return text, tuple(found)


def _names_secret(match: re.Match[str]) -> bool:
    """`api_key=${oc.env:KEY}` and `export KEY=$OTHER` only say where one is."""
    return (
        not match[2].startswith(("${", "$("))
        and is_secret(match[1], match[2])
        and not (re.fullmatch(r"\$[A-Z_]+", match[2]))
    )


def _hiding(match: re.Match[str], group: int) -> str:
    start, end = (place - match.start() for place in match.span(group))
    return match[0][:start] + HIDDEN + match[0][end:]


def _learn(secret: Any) -> None:
    if isinstance(secret, Mapping | list | tuple):
        for part in secret.values() if isinstance(secret, Mapping) else secret:
            _learn(part)
        return
    text = str(secret)
    # A server may quote the key without its `Bearer`, and Python quotes it with escapes.
    forms = {text, unquote(text), repr(text)[1:-1], re.sub(r"^(Bearer|Basic|Token) ", "", text)}
    _known.update(form for form in forms if not _SHORT_WORD.fullmatch(form))


def _in_environment() -> list[str]:
    """So that `${oc.env:OPENAI_API_KEY}` is a secret under any setting's name."""
    values = {name: os.environ.get(name, "") for name in filter(_test_for, list(os.environ))}
    return [
        value
        for name, value in values.items()
        if len(value) >= _SHORTEST_IN_ENVIRONMENT
        and is_secret(name, value)
        and not os.path.exists(value)  # noqa: PTH110 (as PWD does; pathlib fails on a long one)
    ]
