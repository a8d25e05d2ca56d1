import io
import tarfile
from dataclasses import replace

import pytest

from tests.loopback import server_fixture, zipped  # noqa: F401
from untrained.io import downloads
from untrained.io.downloads import DownloadError
from untrained.tasks import download
from untrained.tasks.catalogue import ALL_ENTRIES, ENTRIES, SUITES
from untrained.tasks.download import fetch_task, task_state
from untrained.tasks.download_catalogue import task_files
from untrained.tasks.sources import SentEvalData

REVIEWS = "https://dl.fbaipublicfiles.com/senteval/senteval_data/datasmall_NB_ACL12.zip"
EVERYTHING = (
    "https://huggingface.co/datasets/princeton-nlp/datasets-for-simcse/resolve/main/senteval.tar"
)
CR = {
    "data/customerr/custrev.pos": b"it's good.\n" * 2407,
    "data/customerr/custrev.neg": b"bad!\n" * 1368,
}


def files_of(name):
    entry = ALL_ENTRIES[name]
    return [task_files()[f"{entry.folder}/{file}"] for file in entry.layout.files]


def tarred(members, links=()):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, member in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(member)
            archive.addfile(info, io.BytesIO(member))
        for name, target in links:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = tarfile.SYMTYPE, target
            archive.addfile(info)
    return content.getvalue()


def test_every_file_of_every_task_has_an_address_and_no_two_share_a_name():
    files = {file for name in ALL_ENTRIES for file in files_of(name)}
    assert files == set(task_files().values())
    downloads = {origin.download for file in files for origin in file.origins}
    assert len({(d.name, d.checksum) for d in downloads}) == len({d.name for d in downloads})


def test_without_a_root_a_task_is_downloaded_prepared_and_read(server):
    server.files[REVIEWS] = zipped(CR)
    for _ in range(2):
        (sentences,) = SentEvalData().reference(ENTRIES["CR"]).read().splits["train"].columns
    assert (len(sentences), sentences[0]) == (3775, ("it", "'s", "good", "."))
    assert server.asked == [REVIEWS]


def test_a_task_that_cannot_be_downloaded_tells_how_to_name_a_folder(server, monkeypatch):
    monkeypatch.setenv("UNTRAINED_OFFLINE", "1")
    with pytest.raises(DownloadError, match=r"holds downstream/CR, .* --data DIR.* data\.root=DIR"):
        SentEvalData().reference(ENTRIES["CR"])


def test_a_file_cut_short_later_is_noticed_and_made_again(server):
    server.files[REVIEWS] = zipped(CR)
    assert task_state(ENTRIES["CR"]) == "absent"
    negative = fetch_task(ENTRIES["CR"]) / "downstream/CR/custrev.neg"
    negative.write_text("bad !\n" * 74)
    assert task_state(ENTRIES["CR"]) == "incomplete: custrev.neg"
    fetch_task(ENTRIES["CR"])
    assert task_state(ENTRIES["CR"]) == "whole"


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (zipped({"data/customerr/custrev.pos": b"good\n" * 74}), "74 lines, not 2,407"),
        (zipped({"readme": b""}), "holds no data/customerr/custrev.pos"),
        (b"<html>Sign in</html>", "not the archive"),
    ],
    ids=["short", "other members", "web page"],
)
def test_wrong_content_with_no_checksum_is_refused(server, answer, reason):
    server.files[REVIEWS] = answer
    with pytest.raises(DownloadError, match=reason):
        fetch_task(ENTRIES["CR"])
    assert task_state(ENTRIES["CR"]) == "absent"


def test_a_member_past_the_limit_is_refused(server, monkeypatch):
    monkeypatch.setattr(download, "MAX_MEMBER_BYTES", 1000)
    server.files[REVIEWS] = zipped(CR)
    with pytest.raises(DownloadError, match="larger than the limit"):
        fetch_task(ENTRIES["CR"])


def test_every_downstream_task_can_come_from_the_one_archive_without_a_prefix(server, monkeypatch):
    files = [file for file in task_files().values() if file.path.parts[0] == "downstream"]
    for file in files:
        monkeypatch.setitem(task_files(), str(file.path), replace(file, fewest_lines=1))
    members = {"/".join(file.path.parts[1:]): f"{file.path}\n".encode() for file in files}
    assert {"CR/custrev.pos", "STS/STSBenchmark/sts-dev.csv"} < set(members)
    server.files[EVERYTHING] = tarred(members)
    for entry in ENTRIES.values():
        if entry.folder != "probing":
            root = fetch_task(entry)
    assert [(root / file.path).read_bytes() for file in files] == list(members.values())
    assert server.asked.count(EVERYTHING) == 1


def test_an_archive_writes_only_the_files_that_were_asked_for(server, tmp_path):
    members = {f"../../CR/{file.path.name}": b"fine\n" * file.most_lines for file in files_of("CR")}
    server.files[EVERYTHING] = tarred({**members, str(tmp_path / "stray"): b"x"})
    fetch_task(ENTRIES["CR"])
    assert {
        str(path.relative_to(tmp_path / "cache"))
        for path in tmp_path.rglob("*")
        if path.is_file() and path.suffix != ".lock"
    } == {
        "downloads/senteval.tar",
        "downloads/senteval.tar.json",
        "senteval/downstream/CR/custrev.pos",
        "senteval/downstream/CR/custrev.neg",
    }


def test_a_link_in_an_archive_is_not_followed(server, tmp_path):
    (tmp_path / "other").write_text("line\n" * 2407)
    links = [("CR/custrev.pos", str(tmp_path / "other"))]
    server.files[EVERYTHING] = tarred({}, links)
    with pytest.raises(DownloadError, match=r"holds no CR/custrev\.pos"):
        fetch_task(ENTRIES["CR"])


def test_snli_loses_its_header_and_its_unlabelled_pairs(server, monkeypatch):
    rows = b"gold\n-\t\t\t\t\tNo.\tAgreement.\nneutral\t\t\t\t\tA dog's out.\tIt runs.\tid\n"
    for file in files_of("SNLI"):
        monkeypatch.setitem(task_files(), str(file.path), replace(file, fewest_lines=1))
    archive = file.origins[0].download
    monkeypatch.setattr(downloads, "file_hash", lambda *_: archive.checksum.partition(":")[2])
    splits = ("train", "dev", "test")
    server.files[archive.url] = zipped({f"snli_1.0/snli_1.0_{name}.txt": rows for name in splits})
    dev = SentEvalData().reference(ENTRIES["SNLI"]).read().splits["dev"]
    assert dev.columns == ([("A", "dog", "'s", "out", ".")], [("It", "runs", ".")])
    assert dev.targets.tolist() == [1]


def test_a_probing_file_is_checked_by_its_git_id(server):
    (file,) = files_of("Tense")
    server.files[file.origins[0].download.url] = b"tr\tPAST\tIt was .\n" * 120_000
    with pytest.raises(DownloadError, match="not d11394b28383bb1a8148670e33d39e5fcd326b16"):
        fetch_task(ENTRIES["Tense"])


@pytest.mark.parametrize(
    "name",
    ["MR", "CR", "MPQA", "SUBJ", "SST2", "SST5", "TREC", "SICK-R", "MRPC", "STSB", *SUITES["sts"]],
)
def test_real_files_pass_their_checksums_and_give_sentevals_folder(server, real_data, name):
    raw = {path.name: path for path in (real_data / "raw").glob("*/*")}
    for file in files_of(name):
        last_copy = [origin for origin in file.origins if origin.member is None][-1]
        served = raw.get(file.path.name, real_data / "senteval" / file.path)
        server.files[last_copy.download.url] = served.read_bytes()
    root = fetch_task(ENTRIES[name])
    for file in files_of(name):
        assert (root / file.path).read_bytes() == (real_data / "senteval" / file.path).read_bytes()
