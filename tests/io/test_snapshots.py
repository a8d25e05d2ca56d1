import hashlib

import huggingface_hub.constants
import pytest

from untrained.io import reading, snapshots
from untrained.io.files import cache_folder, digest, write_text
from untrained.io.snapshots import find_snapshot

FILES = ["config.json", "tokenizer.json", "vocab.txt", "merges.txt", "model.safetensors"]


def save_model(folder):
    folder.mkdir(parents=True)
    for name in FILES:
        (folder / name).write_text(name)
    return folder


@pytest.fixture
def model(tmp_path):
    return save_model(tmp_path / "tiny")


def test_a_chat_template_is_part_of_a_folders_content(model):
    hashes = {name: hashlib.sha256(name.encode()).hexdigest()[:20] for name in FILES}
    revisions = [find_snapshot(str(model), None).revision]
    assert revisions == [digest(hashes)]
    for template in ("{{ text }}", "User: {{ text }}"):
        (model / "chat_template.jinja").write_text(template)
        revisions.append(find_snapshot(str(model), None).revision)
    assert len(set(revisions)) == 3


def test_each_file_of_a_model_is_hashed_once(model, monkeypatch):
    hashed = []
    monkeypatch.setattr(reading, "file_hash", lambda path: hashed.append(path.name) or "0")
    for _ in range(3):
        find_snapshot(str(model), None)
    assert sorted(hashed) == sorted(FILES)


def test_a_download_without_templates_is_completed_once_at_its_commit(tmp_path, monkeypatch):
    commit, asked = "a" * 40, []
    folder = save_model(tmp_path / "models--lab--tiny/snapshots" / commit)
    write_text(tmp_path / "models--lab--tiny/refs/main", commit)

    def download(model, revision, allow_patterns, ignore_patterns):
        asked.append((revision, "*.jinja" in allow_patterns))
        return folder

    monkeypatch.setattr(snapshots, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("UNTRAINED_CACHE", str(tmp_path / "cache"))
    for switch in ("UNTRAINED_OFFLINE", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(switch, raising=False)
    write_text(cache_folder("hub", digest(["lab/tiny", commit])), "lab/tiny")
    assert [find_snapshot("lab/tiny", None).revision for _ in range(2)] == [commit] * 2
    assert asked == [(commit, True)]
