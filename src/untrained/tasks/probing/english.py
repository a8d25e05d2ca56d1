"""`probing-ud`: the tasks of four English treebanks of Universal Dependencies."""

from functools import partial
from pathlib import Path

from untrained.errors import InputError
from untrained.io.downloads import Download, DownloadError, exclusively, fetch
from untrained.io.reading import text_checksum
from untrained.progress import say
from untrained.tasks.catalogue import ENGLISH_PROBING
from untrained.tasks.probing.building import Built, build, cached
from untrained.tasks.probing.files import unpacked

LICENCES = (
    f"{ENGLISH_PROBING} is built from the English treebanks of Universal Dependencies: EWT "
    "(CC BY-SA 4.0), and GUM, LinES and ParTUT (CC BY-NC-SA 4.0). Credit them, share alike, and "
    "make no commercial use of these tasks."
)
FOLDER = "treebanks"  # under a data folder, and among the downloads

_SITE = "https://raw.githubusercontent.com/UniversalDependencies"
_COMMITS = {
    "EWT": "15d613d8447b3478787d4c278730a1e48a945efb",
    "GUM": "afb41ee9bca57991125814fa04d96a0e61470c8b",
    "LinES": "30927439b9d383d21d0c86e647ba493cd89adf8c",
    "ParTUT": "bd9434bf851c0f33b883efaac57c00c25aab296a",
}
_GIT_IDS = {
    ("EWT", "train"): "34731d23bafeeff233fdcee18ffc0254b1aa0e28",
    ("EWT", "dev"): "a994b6990643429070ecc6e236d26ad6a04bfefb",
    ("EWT", "test"): "c59667960ae967636606f47bc35f132a5557ad39",
    ("GUM", "dev"): "c302cf2a8dee9604b33b6f215a0c23efe6fc5971",
    ("GUM", "test"): "d2efc22fa870b39d17475fefca631e2ba726b523",
    ("LinES", "train"): "21e62b48392d7d04ab1659b57d89a8e0233655e4",
    ("LinES", "dev"): "f297b9c57dbf5071a69b1c8b51c07d521904a23e",
    ("LinES", "test"): "6bf78dfe079bf810d8f44a3735cce98cd6eefa6c",
    ("ParTUT", "train"): "4df86fb465bfc4d0036903a919e05cf8b01396b4",
    ("ParTUT", "dev"): "6528d5e371923fe401d99f1dcfad894c25a20080",
    ("ParTUT", "test"): "a0712dd67acb6e47b4e21a947a9db70cdb42aea7",
}


def _download(treebank: str, split: str, git_id: str) -> Download:
    name = f"en_{treebank.lower()}-ud-{split}.conllu"
    url = f"{_SITE}/UD_English-{treebank}/{_COMMITS[treebank]}/{name}"
    return Download(f"{FOLDER}/{name}", url, f"git:{git_id}")


DOWNLOADS = [_download(*file, git_id) for file, git_id in _GIT_IDS.items()]


def english_tasks(root: Path | None = None) -> Built:
    """From the cache; else from the treebanks in the data folder `root`; else downloaded."""
    return build(_checksums(), partial(_files, root))


def english_state() -> str:
    return "whole" if cached(_checksums()) else "absent"


def _checksums() -> list[str]:
    return [str(download.checksum) for download in DOWNLOADS]


def _files(root: Path | None) -> list[Path]:
    if root and not root.is_dir():
        raise InputError(f"The data folder {root} does not exist.")
    files = [(root and _own_copy(download, root)) or _fetched(download) for download in DOWNLOADS]
    say(LICENCES)
    return files


def _own_copy(download: Download, root: Path) -> Path | None:
    name = download.path.name
    places = (folder / own for folder in (root / FOLDER, root) for own in (name, f"{name}.gz"))
    if not (path := next(filter(Path.is_file, places), None)):
        return None
    if text_checksum(unpacked(path)) != download.checksum:
        raise InputError(
            f"{path} is not the version that {ENGLISH_PROBING} is built from, {download.url}. "
            f"For tasks from your own version, list probing:{path.parent}/en_*"
        )
    return path


def _fetched(download: Download) -> Path:
    try:
        with exclusively(FOLDER):
            return fetch(download.path.name, ENGLISH_PROBING, [download], lambda one: one.path)
    except DownloadError as error:
        raise DownloadError(
            f"{error}\nIf you have a folder that holds the treebanks, name it with --data DIR, "
            "or in a sweep with data.root=DIR."
        ) from None
