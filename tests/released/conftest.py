import shutil
import tarfile
from dataclasses import replace

import pytest

from tests.released.recorded import HERE
from untrained.tasks.tables import groups
from untrained.tasks.tables.builders import draft


@pytest.fixture(scope="session")
def users_folder(tmp_path_factory):
    """A user's inputs, beside what the releases wrote from them."""
    folder = tmp_path_factory.mktemp("released")
    for part in ("inputs", "written"):
        shutil.copytree(HERE / part, folder, dirs_exist_ok=True)
    for path in folder.rglob("store.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # new in 3.11.4
            archive.extractall(path.parent)
    return folder


@pytest.fixture(autouse=True)
def in_users_folder(users_folder, monkeypatch):
    monkeypatch.chdir(users_folder)
    monkeypatch.syspath_prepend(users_folder)


@pytest.fixture(autouse=True)
def keeping_copies(monkeypatch):
    """The upgrade step for a table with near copies, which all of this user's tables have."""

    def group_rows(tables, rows, kind, options):
        return groups.group_rows(tables, rows, kind, replace(options, keep_copies=True))

    monkeypatch.setattr(draft, "group_rows", group_rows)
