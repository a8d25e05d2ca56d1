import pytest
import torch

from untrained.errors import InputError
from untrained.io.tensors import read_tensors, write_tensors


def test_tensors_that_share_memory_come_back_with_their_json(tmp_path):
    matrix = torch.arange(6.0).view(2, 3)
    write_tensors(tmp_path / "file", "kind", {"a": matrix, "b": matrix.T}, {"units": 3}, 1)
    tensors, about = read_tensors(tmp_path / "file", "kind", 2, "a test")
    assert about == {"units": 3}
    assert torch.equal(tensors["a"], matrix) and torch.equal(tensors["b"], matrix.T)


def test_a_newer_foreign_or_damaged_file_is_named(tmp_path):
    path = tmp_path / "file"
    write_tensors(path, "kind", {"a": torch.ones(4)}, {}, 2)
    with pytest.raises(InputError, match="format 2, which needs a newer version"):
        read_tensors(path, "kind", 1, "a test")
    with pytest.raises(InputError, match="not written by a test"):
        read_tensors(path, "other", 2, "a test")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="is damaged"):
        read_tensors(path, "kind", 2, "a test")
