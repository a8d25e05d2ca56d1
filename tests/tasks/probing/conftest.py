import pytest

from tests.tasks.probing.treebank import documents, written


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    return written(tmp_path_factory.mktemp("corpus") / "tales.conllu", "".join(documents()))
