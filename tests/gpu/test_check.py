"""`make gpu-check`, at tiny sizes on the pretend device."""

import os
import subprocess
import sys

import pytest
import torch

from benchmarks import backends
from benchmarks.gpu import bundle, classifiers, encoders
from benchmarks.gpu.__main__ import main
from benchmarks.gpu.report import Report
from tests.commands import ROOT
from tests.gpu.pretend import environment
from untrained import HubEncoder
from untrained.encoders.base import Encoder
from untrained.probes import batched

CUDA = torch.device("cuda")
NOT_IN_THE_BUNDLE = """
    bm25s h5py huggingface_hub hydra matplotlib mlflow omegaconf openpyxl pyarrow Stemmer submitit
    tokenizers transformers
"""


def test_it_fails_without_a_gpu(tmp_path, capsys):
    assert main(["--out", str(tmp_path / "check.md")]) == 1
    assert "PyTorch sees no GPUs" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_it_passes_with_only_the_bundles_libraries(tmp_path):
    pytest.importorskip("triton")
    program = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({NOT_IN_THE_BUNDLE.split()}))\n"
        "runpy.run_module('benchmarks.gpu', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, "--small", "--out", tmp_path / "check.md"]
    variables = os.environ | environment(capability=(9, 0)) | {"TRITON_INTERPRET": "1"}
    output = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert output.returncode == 0, output.stdout + output.stderr
    saved = (tmp_path / "check.md").read_text("utf-8")
    assert saved in output.stdout
    assert saved.count("| Triton |") == 6
    for text in ("| RandLSTM |", "| CPU kernel |", "| plain loop, cuda |", "Not run: HubEncoder"):
        assert text in saved


def test_features_rounded_as_in_tf32_fail_it(pretend_gpu, tmp_path, monkeypatch):
    def rounding(self, sentences, encode=Encoder.encode):
        features = encode(self, sentences)
        return features.astype("f2") if self.torch_device.type == "cuda" else features

    pretend_gpu()
    monkeypatch.setattr(Encoder, "encode", rounding)
    monkeypatch.setitem(sys.modules, "transformers", None)  # slow to import
    encoders.check(report := Report(tmp_path / "check.md"), CUDA, small=True)
    assert len(report.failures) == 11
    assert all("above 0.0001" in failure for failure in report.failures)


@pytest.mark.parametrize("honest", [True, False])
def test_long_texts_must_stay_within_their_estimate(pretend_gpu, tmp_path, monkeypatch, honest):
    pytest.importorskip("sentence_transformers")
    pretend_gpu(capability=(8, 0))
    if not honest:
        monkeypatch.setattr(HubEncoder, "_working_bytes", lambda self, sentences: 0)
    report = Report(tmp_path / "check.md")
    encoders._check_long_texts(report, tmp_path / "model", CUDA, small=True)
    assert "| bfloat16 |" in (tmp_path / "check.md").read_text("utf-8")
    assert len(report.failures) == (0 if honest else 2)


@pytest.mark.parametrize("fault", ["wrong", "raises"])
def test_a_faulty_classifier_fails_it(pretend_gpu, tmp_path, monkeypatch, fault):
    def faulty(problem, fits, advance, train=batched.train):
        if fault == "raises":
            raise RuntimeError("an illegal memory access")
        problem.seed += 1
        return train(problem, fits, advance)

    pretend_gpu()
    monkeypatch.setattr(batched, "train", faulty)
    monkeypatch.setattr(backends, "CASES", {"the case": backends.Case(1, 1, 3)})
    classifiers.check(report := Report(tmp_path / "check.md"), CUDA, small=True)
    report.conclude(0)
    saved = (tmp_path / "check.md").read_text("utf-8").partition("## FAILED")[2]
    assert "the case" in saved and "nested folds" in saved
    assert ("illegal memory access" if fault == "raises" else "a difference of") in saved


def test_a_bundle_for_another_python_says_what_to_do(tmp_path):
    (tmp_path / "Makefile").write_text(bundle.makefile(["3.0"]))
    command = ["make", "gpu-check", f"PYTHON={sys.executable}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and f'ARGS="--python {bundle.THIS_PYTHON}"' in done.stderr
