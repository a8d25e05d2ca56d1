import numpy as np
import pytest

from tests.commands import ROOT
from untrained import ESN, SIF, NGrams
from untrained.cli import encode, main
from untrained.errors import InputError
from untrained.io.lines import stream_lines

TEXT = ["encode", "--text", "in.txt", "--out", "out.npy"]


@pytest.fixture
def lines(tmp_path, monkeypatch, sentences):
    monkeypatch.chdir(tmp_path)
    lines = [" ".join(sentence) for sentence in sentences]
    (tmp_path / "in.txt").write_text("\n".join(lines))
    return lines


def test_a_file_is_encoded_piece_by_piece(lines, demo_vectors, monkeypatch, capsys):
    monkeypatch.setattr(encode, "_MOST_LINES_AT_ONCE", 25)
    keys = ["vectors=demo", "encoder=esn", "encoder.sparsity=0.25", "dim=8", "seed=0"]
    assert main([*TEXT, *keys]) == 0
    expected = ESN(demo_vectors, sparsity=0.25, dim=8, seed=0).encode(lines)
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-6)
    assert "cover only" in capsys.readouterr().err


def test_the_default_vectors_are_refused_for_another_script(lines, tmp_path, capsys):
    (tmp_path / "in.txt").write_text("熊猫吃竹子。\nСтарые книги", "utf-8")
    assert main([*TEXT, "encoder=boe"]) != 0
    assert "not in Latin script" in capsys.readouterr().err
    assert main([*TEXT, "encoder=boe", "vectors=demo"]) == 0


def test_an_encoder_is_fitted_saved_and_used_again(lines, demo_vectors):
    expected = SIF(demo_vectors).fit(lines).encode(lines)
    for options in (["encoder=sif", "--fit", "in.txt", "--save", "sif"], ["--load", "sif"]):
        assert main([*TEXT, "vectors=demo", *options]) == 0
        np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-6)


def test_sparse_features_are_written_and_need_no_word_vectors(lines):
    expected = NGrams().fit(lines).encode(lines).toarray()
    for options in (["encoder=ngrams", "--fit", "in.txt", "--save", "own"], ["--load", "own"]):
        assert main([*TEXT, *options]) == 0
        np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["encoder=tfidf"], "--fit FILE"),
        (["dim=4,8"], "one value"),
        (["tasks=CR"], "Cannot use 'tasks=CR'"),
        (["dim=4", "--load", "saved"], "Cannot use 'dim=4'"),
        (["--load", "in.txt"], "damaged"),
        (["--out", "in.txt"], "already reads or writes in.txt"),
        (["--out", "."], "is a folder"),
        (["--text", "absent.txt"], "no file absent.txt"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(lines, tmp_path, capsys, options, message):
    assert main([*TEXT, "vectors=demo", *options]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]


def test_a_tables_sentences_are_written_once_each_on_one_line(tmp_path):
    rows = [f'"Line {number % 15}\nisn\'t over.",{number % 2}' for number in range(30)]
    (tmp_path / "own.csv").write_text("\n".join(["text,label", *rows]))
    out = tmp_path / "sentences.txt"
    assert main(["encode", "--sentences-of", str(tmp_path / "own.csv"), "--out", str(out)]) == 0
    lines = sorted(f"Line {n} isn't over." for n in range(15))
    assert out.read_text().splitlines() == lines + lines[::2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_read_however_they_were_saved(tmp_path, encoding, end):
    (tmp_path / "in.txt").write_bytes(f"cafe\u0301\u2028noir {end}{end}b{end}".encode(encoding))
    assert list(stream_lines(tmp_path / "in.txt")) == ["café noir", "", "b"]


def test_a_line_that_is_no_text_is_located(tmp_path):
    (tmp_path / "in.txt").write_bytes(b"a\nb\0c\0")
    with pytest.raises(InputError, match="line 2: this is not utf-8"):
        list(stream_lines(tmp_path / "in.txt"))


def test_keys_may_stand_on_both_sides_of_flags(lines):
    assert main(["encode", "dim=4", "vectors=demo", *TEXT[1:3], "seed=1", *TEXT[3:], "dim=6"]) == 0
    assert np.load("out.npy").shape == (len(lines), 6)


def test_loading_without_vectors_says_which_are_needed(lines, tmp_path, capsys):
    (tmp_path / "own.txt").write_text("cat 1 2\n")
    own = ["vectors=file", "vectors.path=own.txt"]
    for keys, hint in ((["vectors=demo"], "vectors=demo"), (own, "vectors.path=.../own.txt")):
        assert main([*TEXT, *keys, "dim=4", "--save", "saved"]) == 0
        assert main([*TEXT, "--load", "saved"]) == 1
        assert hint in capsys.readouterr().err
    assert main([*TEXT, "--load", str(ROOT / "tests/encoders/saved/boe.safetensors")]) == 1
    assert "vectors.path=FILE" in capsys.readouterr().err
