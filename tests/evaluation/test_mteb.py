"""Every kind against the `mteb` package on the same rows, and that package's tasks as ours."""

import zlib

import numpy as np
import pytest

import untrained
from untrained import UntrainedError
from untrained.cli import main
from untrained.tasks.catalogue import SUITES
from untrained.tasks.sources import DemoData, find_tasks, load_tasks

pytestmark = pytest.mark.slow  # the package takes long to import

THEIRS = {"map": "map_at_1000", "spearman": "cosine_spearman", "pearson": "cosine_pearson"}
THEIRS |= {"ap": "cosine_ap", "macro_f1": "f1"}


@pytest.fixture(scope="module")
def peer():
    pytest.importorskip("mteb")
    from tests import mteb_peer

    return mteb_peer


@pytest.fixture(scope="module")
def model(demo_vectors):
    encoder = untrained.BOE(demo_vectors)

    class Model:
        """With a little noise, or texts with the same words would tie but for rounding."""

        def encode(self, texts):
            seeds = (zlib.crc32(text.encode()) for text in texts)
            noise = [np.random.default_rng(seed).normal(0, 0.02, 32) for seed in seeds]
            return (encoder.encode(texts) + noise).astype(np.float32)

    return Model()


def demo(name):
    return load_tasks(name, DemoData())[0]


def assert_agree(peer, model, theirs, ours=None, tolerance=1e-3):
    """The package rounds some scores to five decimals."""
    found = untrained.evaluate(model, ours or theirs, data="demo", protocol="mteb")
    expected = peer.peer_scores(model, theirs)
    assert found["task"].nunique() == len(expected)
    for (_, own), scores in zip(found.groupby("task", sort=False), expected.values(), strict=True):
        wanted = [100 * scores[THEIRS.get(metric, metric)] for metric in own["metric"]]
        assert list(own["test"]) == pytest.approx(wanted, abs=tolerance)
    return found


@pytest.mark.parametrize("name", SUITES["embedding"])
def test_each_kind_agrees_with_the_package(peer, model, name):
    # Equal sentences have a cosine of 1 but for rounding, which orders them otherwise there.
    tolerance = 0.05 if name.endswith("cosine") else 1e-3
    found = assert_agree(peer, model, peer.as_mteb(demo(name)), name, tolerance)
    through = untrained.evaluate(model, peer.as_mteb(demo(name)), protocol="mteb")
    assert set(through["task"]) == {"mteb/Local"}
    assert list(through["test"]) == pytest.approx(list(found["test"]))


def test_ties_and_identical_ids_are_treated_alike(peer):
    class Coarse:
        def encode(self, texts):
            return np.eye(3, dtype=np.float32)[[len(text) % 3 for text in texts]]

    for name in ("SciFact", "WikiQA", "Tatoeba-deu"):
        assert_agree(peer, Coarse(), peer.as_mteb(demo(name)))
    for name in ("SciFact", "WikiQA"):
        assert_agree(peer, Coarse(), peer.as_mteb(demo(name), ignore_identical_ids=True))


def test_a_relevant_document_need_not_be_a_candidate(peer, model):
    task = peer.as_mteb(demo("WikiQA"))
    parts = task.dataset["default"]["test"]
    parts["top_ranked"] = {query: own[2:] for query, own in parts["top_ranked"].items()}
    assert_agree(peer, model, task)


def test_the_packages_other_settings_are_followed(peer, model):
    from mteb.abstasks import AbsTaskClustering, AbsTaskClusteringLegacy

    few = {"samples_per_label": 3, "n_experiments": 4}
    assert_agree(peer, model, peer.as_mteb(demo("Banking77"), **few))
    rows = peer.columns_of(demo("StackOverflow").splits["test"], "sentences", "labels")
    paths = [[str(label % 2), str(label)] for label in rows["labels"]]
    plan = {"max_fraction_of_documents_to_embed": 0.5, "max_documents_per_cluster": 300}
    data = peer.tables(test={**rows, "labels": paths})
    assert_agree(
        peer, model, peer.local(AbsTaskClustering, "Clustering", "v_measure", data, **plan)
    )
    sets = peer.tables(test={name: [own[:150], own[150:]] for name, own in rows.items()})
    assert_agree(peer, model, peer.local(AbsTaskClusteringLegacy, "Clustering", "v_measure", sets))


def test_a_multilingual_task_is_a_task_for_each_subset(peer, model, monkeypatch):
    from mteb.abstasks import AbsTaskBitextMining

    sides = peer.columns_of(demo("Tatoeba-deu").splits["test"], "de", "en")
    about = {"eval_langs": {"de-en": ["deu-Latn", "eng-Latn"], "en-de": ["eng-Latn", "deu-Latn"]}}
    subsets = {
        subset: peer.tables(test={"sentence1": sides[subset[:2]], "sentence2": sides[subset[3:]]})
        for subset in about["eval_langs"]
    }

    def bitext(data=subsets, **attributes):
        return peer.local(AbsTaskBitextMining, "BitextMining", "f1", data, about, **attributes)

    assert_agree(peer, model, bitext(peer.tables(test=sides), parallel_subsets=True))
    monkeypatch.setattr(peer.mteb, "get_task", lambda name: bitext())
    found = assert_agree(peer, model, bitext(), "mteb:Local")
    assert list(found["task"].unique()) == ["mteb/Local/de-en", "mteb/Local/en-de"]
    (reference,) = find_tasks("mteb:Local/en-de", DemoData())
    assert reference.as_item() == "mteb:Local/en-de" and reference.read().kind == "bitext"
    with pytest.raises(UntrainedError, match="Choices: de-en, en-de"):
        find_tasks("mteb:Local/fr-en", DemoData())


def test_what_cannot_be_taken_is_refused_before_any_download(peer, model, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    for name, message in {
        "SciFakt": "has no task or benchmark 'SciFakt'",
        "SummEval": "is of the type Summarization",
        "CIFAR10": "on image",
        "Core17InstructionRetrieval": "has a protocol of its own",
        "SciFact": "Offline mode is on",
    }.items():
        with pytest.raises(UntrainedError, match=message):
            find_tasks(f"mteb:{name}", DemoData())
    for name in ("_evaluate_subset", "skip_first_result"):
        with pytest.raises(UntrainedError, match=f"has its own {name}"):
            find_tasks(peer.as_mteb(demo("SciFact"), **{name: dict}), DemoData())


def test_its_results_are_exported_known_and_kept_from_the_papers_tables(
    peer, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(peer.mteb, "get_task", lambda name: peer.as_mteb(demo("STSB-cosine")))
    monkeypatch.chdir(tmp_path)
    sweep = ["run", "encoder=boe", "vectors=demo", "tasks=[mteb:Local]"]
    assert main(sweep) == 0
    assert main(["export", "--out", "results.csv"]) == 0
    assert main([*sweep, "store=another", "known=results.csv"]) == 0
    assert "1 known from exports, 0 done, 0 to run" in capsys.readouterr().out
    assert main(["report", "--results", "results.csv", "--out", "report"]) == 0
    assert "mteb/Local" in (tmp_path / "report/summary.md").read_text()
    assert "mteb" not in (tmp_path / "report/table1.md").read_text()
