"""The published files of trained encoders, downloaded on first use."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from untrained.errors import InputError
from untrained.io.downloads import Download, exclusively, fetch

T = TypeVar("T")

_ELMO = (
    "https://allennlp.s3.amazonaws.com/models/elmo/2x4096_512_2048cnn_2xhighway/"
    "elmo_2x4096_512_2048cnn_2xhighway_"
)
_INFERSENT = "https://dl.fbaipublicfiles.com/infersent/"
# Under its name in `untrained data`, the title and address of each of a model's files.
CHECKPOINTS = {
    "elmo": {"ELMo's options": f"{_ELMO}options.json", "ELMo's weights": f"{_ELMO}weights.hdf5"},
    "infersent1": {"InferSent 1": f"{_INFERSENT}infersent1.pkl"},
    "infersent2": {"InferSent 2": f"{_INFERSENT}infersent2.pkl"},
}


def _download(url: str) -> Download:
    return Download(url.rpartition("/")[2], url)


def checkpoint_state(name: str) -> str:
    present = [_download(url).path.is_file() for url in CHECKPOINTS[name].values()]
    if all(present):
        return "downloaded, checked on use"
    return "incomplete" if any(present) else "absent"


def read_published(name: str, title: str, read: Callable[[Path], T]) -> T:
    """Downloads on first use. No checksums are known, so `read` must refuse a wrong file."""
    download = _download(CHECKPOINTS[name][title])
    with suppress(InputError):  # tried without the lock, so that the cache may be read-only
        return read(download.path)
    with exclusively(download.name):
        return fetch(title, name, [download], lambda arrived: read(arrived.path))
