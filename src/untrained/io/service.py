"""Asks an OpenAI-compatible `/v1/embeddings` for vectors, within whatever limits it has."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np

from untrained.errors import InputError, UntrainedError

_OPENAI = "https://api.openai.com/v1"
_CHARACTERS_PER_REQUEST = 200_000  # OpenAI takes 300,000 tokens, and TEI 2 MB
_SHORTENING = 0.9
_FEWEST_CHARACTERS = 32  # every model takes so many, so such a refusal has another cause
_LONGEST_REASON = 300
# Services agree on neither a status nor an error code for an input beyond their limits.
_REFUSALS = (400, 413, 422)
_TOO_MUCH = re.compile(r"token|length|context|characters|batch|too (long|large|many)|at most", re.I)


class ServiceError(UntrainedError):
    """A service could not be reached, refused a request, or answered with no vectors."""


class _TooMuch(ServiceError):
    """Fewer or shorter texts may be accepted."""


class Answer(NamedTuple):
    places: list[int]  # among the texts that were asked for
    vectors: np.ndarray  # float32 [places, width]
    is_cut: bool = False


def base_url(url: str) -> str:
    """The same for `http://host:8000`, `http://host:8000/v1` and `.../v1/embeddings`."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    # The address is not quoted, as it may hold a secret.
    if not is_valid:
        raise InputError("encoder.url should be an address such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "encoder.url is stored with the results, so it can hold no password and no query. Put "
            "the key into an environment variable, and name that in encoder.key_env."
        )
    path = parts.path.rstrip("/").removesuffix("/embeddings") if parts.path.strip("/") else "/v1"
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


@dataclass(frozen=True, kw_only=True)
class Service:
    url: str  # from `base_url`
    model: str
    dimensions: int | None
    key_env: str | None
    batch_size: int
    concurrency: int
    retries: int

    def answers(self, texts: Sequence[str]) -> Iterator[Answer]:
        """In the order in which they come. After a failure, those under way are still yielded."""
        client, stopped = self._client(), threading.Event()

        def ask(places: list[int]) -> tuple[list[Answer], Exception | None]:
            received: list[Answer] = []
            try:
                if not stopped.is_set():
                    received.extend(self._within_limits(client, texts, places))
            except Exception as error:
                stopped.set()
                return received, error
            return received, None

        failure = None
        # Unlike an executor's, these threads do not hold up Ctrl-C while they wait to retry.
        with ThreadPool(self.concurrency) as pool:
            for received, error in pool.imap_unordered(ask, self._batches(texts)):
                failure = failure or error
                yield from received
        if failure:
            raise failure

    def first_answer(self, text: str) -> np.ndarray:
        """One text's vector. Where nothing listens, the address is wrong: that is said at once."""
        import openai

        client = self._client()
        try:
            return self._vectors(client.with_options(max_retries=0), [text])[0]
        except ServiceError as error:
            busy = openai.RateLimitError, openai.InternalServerError, openai.APITimeoutError
            if not isinstance(error.__context__, busy):
                raise
        return self._vectors(client, [text])[0]

    def _batches(self, texts: Sequence[str]) -> list[list[int]]:
        batches: list[list[int]] = []
        room = 0
        for place, text in enumerate(texts):
            if not batches or len(batches[-1]) == self.batch_size or len(text) > room:
                batches.append([])
                room = _CHARACTERS_PER_REQUEST
            batches[-1].append(place)
            room -= len(text)
        return batches

    def _within_limits(
        self, client: Any, texts: Sequence[str], places: list[int]
    ) -> Iterator[Answer]:
        if len(places) == 1:
            yield self._shortened(client, texts[places[0]], places)
            return
        try:
            yield Answer(places, self._vectors(client, [texts[place] for place in places]))
        except _TooMuch:
            middle = len(places) // 2
            for half in (places[:middle], places[middle:]):
                yield from self._within_limits(client, texts, half)

    def _shortened(self, client: Any, text: str, places: list[int]) -> Answer:
        """The cut depends on this text alone, and only the accepted request is paid for."""
        length = len(text)
        while True:
            try:
                return Answer(places, self._vectors(client, [text[:length]]), length < len(text))
            except _TooMuch:
                if length <= _FEWEST_CHARACTERS:
                    raise
                length = int(length * _SHORTENING)

    def _vectors(self, client: Any, texts: list[str]) -> np.ndarray:
        """One request, which the client repeats after 429, 5xx and lost connections."""
        import openai

        options = {"dimensions": self.dimensions} if self.dimensions else {}
        unsigned = {} if self._key() else {"Authorization": openai.Omit()}
        try:
            answer = client.embeddings.create(
                model=self.model, input=texts, extra_headers=unsigned, **options
            )
            return _in_order(answer.data, len(texts))
        except openai.APIStatusError as error:
            raise self._refusal(error, texts) from None
        except openai.APIConnectionError as error:
            cause = self._without_secrets(str(error.__cause__ or error), texts)
            raise ServiceError(f"No answer from {self.url}: {cause}") from None
        except (AttributeError, TypeError, ValueError):
            raise ServiceError(
                f"{self.url}/embeddings did not answer with one vector for each text. "
                "Is it an OpenAI-compatible endpoint?"
            ) from None

    def _refusal(self, error: Any, texts: list[str]) -> ServiceError:
        status, body = error.status_code, error.body
        said = str(body.get("message", body) if isinstance(body, dict) else body or "")
        said = self._without_secrets(said, texts)
        is_too_much = status == 413 or (status in _REFUSALS and _TOO_MUCH.search(said))
        key = "Check the key." if self._key() else "No key was sent: set encoder.key_env=VARIABLE."
        advice = {
            401: key,
            403: key,
            404: "Check encoder.url and encoder.model.",
            429: "Try again later, or with encoder.concurrency=1.",
        }
        return (_TooMuch if is_too_much else ServiceError)(
            f"{self.url} answered {status} for the model {self.model}: "
            f"{said[:_LONGEST_REASON]!r}. {advice.get(status, '')}".strip()
        )

    def _without_secrets(self, message: str, texts: list[str]) -> str:
        """A service may quote the request, and errors are stored."""
        for secret in (self._key(), *(text for text in texts if len(text.split()) > 1)):
            message = message.replace(secret, "...") if secret else message
        return message

    @property
    def _is_openais(self) -> bool:
        """Whether it is the service that the OPENAI_* variables are meant for."""
        meant = os.environ.get("OPENAI_BASE_URL") or _OPENAI
        return urlsplit(meant.lower())[:2] == urlsplit(self.url)[:2]

    def _key(self) -> str:
        if self.key_env is None:
            return os.environ.get("OPENAI_API_KEY", "").strip() if self._is_openais else ""
        if not (key := os.environ.get(self.key_env, "").strip()):
            raise InputError(  # not quoted, as it may be the key itself
                "encoder.key_env should name an environment variable that holds the key, "
                "but none of that name is set."
            )
        return key

    def _client(self) -> Any:
        if not ((key := self._key()).isascii() and key.isprintable()):
            raise InputError("The key holds a line break or another character that no key has.")
        return _client(self.url, key, self._is_openais, self.retries)


@cache  # so that connections are used again
def _client(url: str, key: str, is_openais: bool, retries: int) -> Any:
    import openai

    # The client adds these headers from the environment, whichever host it talks to.
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    ambient = ["OpenAI-Organization", "OpenAI-Project", *(n.split(":")[0].strip() for n in lines)]
    headers: dict[str, Any] = {} if is_openais else dict.fromkeys(ambient, openai.Omit())
    if key:
        headers = {name: v for name, v in headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
    return openai.OpenAI(
        base_url=url,
        api_key=key or "none",  # or it would read OPENAI_API_KEY
        max_retries=retries,
        default_headers=headers,
        http_client=openai.DefaultHttpxClient(follow_redirects=False),  # texts go to `url` alone
    )


def _in_order(rows: Sequence[Any], count: int) -> np.ndarray:
    """A row without an `index` is where it stands."""
    by_index = {
        place if row.index is None else row.index: row.embedding for place, row in enumerate(rows)
    }
    if len(rows) != count or by_index.keys() != set(range(count)):
        raise ValueError
    vectors = np.array([by_index[index] for index in range(count)], np.float32)
    if vectors.ndim != 2 or not vectors.size:
        raise ValueError
    return vectors
