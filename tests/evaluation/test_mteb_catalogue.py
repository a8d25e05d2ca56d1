"""Every text task of the installed `mteb` package gets that package's main score, or is refused.

Nothing is downloaded: the package's own task objects are given generated rows.
"""

import warnings
import zlib
from copy import copy

import numpy as np
import pytest

import untrained
from untrained import UntrainedError
from untrained.cli import main
from untrained.errors import UntrainedWarning
from untrained.tasks.embedding.mteb_scope import NotTaken, check_taken, has_candidates
from untrained.tasks.sources import DemoData, find_tasks

pytestmark = pytest.mark.slow  # the package takes long to import

ONLY_LOADS = {"metadata", "load_data", "dataset_transform", "fast_loading", "superseded_by"}


@pytest.fixture(scope="module")
def peer():
    pytest.importorskip("mteb")
    from tests import mteb_peer

    return mteb_peer


class Topics:
    """A text is "TOPIC NUMBER". Its vector lies near its topic's, and lengths vary."""

    def encode(self, texts):
        def drawn(text):
            return np.random.default_rng(zlib.crc32(text.encode())).normal(size=8)

        return np.float32([drawn(text.split()[0]) + 1.2 * drawn(text) + 0.5 for text in texts])


def generated(peer, task, seed):
    """One split of one subset, in the columns that the task names."""
    from datasets import Dataset

    draw, kinds = np.random.default_rng(seed), peer.abstasks
    topics = draw.choice(4, 123, p=[0.55, 0.25, 0.1, 0.1])

    def texts(topics):
        return [f"{topic} {draw.integers(10**9)}" for topic in topics]

    if isinstance(task, kinds.AbsTaskRetrieval):
        ids, asked = [f"d{n}" for n in range(len(topics))], range(20)
        some = {f"d{n}": draw.choice(ids, 30, replace=False).tolist() for n in asked}
        relevant = {
            query: {one: int(draw.integers(1, 3)) for one in own[:8]} for query, own in some.items()
        }
        return {
            "corpus": Dataset.from_dict({"id": ids, "text": texts(topics)}),
            "queries": Dataset.from_dict({"id": ids[:20], "text": texts(topics[:20])}),
            "relevant_docs": relevant,
            "top_ranked": some if has_candidates(task) else None,
        }
    others = np.where(draw.random(len(topics)) < 0.3, topics, draw.permutation(topics))
    if isinstance(task, kinds.AbsTaskMultilabelClassification):
        # Some rows have no label, and each split has one that no other has.
        labels = [sorted({a, b} - {3}) for a, b in zip(topics, others, strict=True)]
        labels[::9] = [[*own, 10 + seed[1]] for own in labels[::9]]
        columns = {task.input_column_name: texts(topics), task.label_column_name: labels}
    elif isinstance(task, kinds.AbsTaskClassification):
        columns = {task.input_column_name: texts(topics), task.label_column_name: topics}
    elif isinstance(task, kinds.AbsTaskClustering):
        topics = np.tile(topics, 10)  # it may take 4% of them
        paths = [[str(topic % 2), str(topic)][: 1 + (n % 4 > 0)] for n, topic in enumerate(topics)]
        columns = {task.input_column_name: texts(topics), task.label_column_name: paths}
    elif isinstance(task, kinds.AbsTaskClusteringLegacy):
        columns = {"sentences": [texts(topics), texts(others)], "labels": [topics, others]}
    elif isinstance(task, kinds.AbsTaskPairClassification):
        columns = {task.input1_column_name: texts(topics), task.input2_column_name: texts(others)}
        columns[task.label_column_name] = 1 * (topics == others)
    elif isinstance(task, kinds.AbsTaskSTS):
        columns = dict(zip(task.column_names, [texts(topics), texts(others)], strict=True))
        columns["score"] = 5.0 - abs(topics - others)
    else:
        sides = ["sentence1", "sentence2"]
        if task.parallel_subsets:
            sides = [side for pair in task.hf_subsets for side in pair.split("-")]
        columns = {side: texts(range(60)) for side in sides}
        columns = {side: own + own[:6] for side, own in columns.items()}  # repeats count as misses
    return Dataset.from_dict(columns)


def with_rows(peer, task):
    from datasets import DatasetDict

    task.hf_subsets = task.hf_subsets[:2]
    task.filter_eval_splits(list(task.eval_splits)[:2])
    splits = dict.fromkeys([*task.eval_splits, getattr(task, "train_split", task.eval_splits[0])])
    holder = dict if isinstance(task, peer.abstasks.AbsTaskRetrieval) else DatasetDict
    task.dataset = {
        subset: holder({split: generated(peer, task, [m, n]) for n, split in enumerate(splits)})
        for m, subset in enumerate(task.hf_subsets)
    }
    if getattr(task, "parallel_subsets", False):
        task.dataset = task.dataset[task.hf_subsets[0]]
    for name, few in {
        "max_documents_per_cluster": 200,
        "n_clusters": 2,
        "n_experiments": 2,
        "max_eval_samples": getattr(task, "max_eval_samples", None) and 90,
    }.items():
        if hasattr(task, name):  # only to save time
            setattr(task, name, few)
    task.data_loaded = True
    return task


def way_of_scoring(task):
    """Equal for tasks that differ only in their rows and in the numbers of their settings."""
    classes = type(task).__mro__
    base = next(one for one in classes if one.__module__.startswith("mteb.abstasks"))
    written = {
        (name, value if callable(value) else type(value))
        for own in classes[: classes.index(base)]
        for name, value in vars(own).items()
        if hasattr(base, name) and name not in ONLY_LOADS and not name.startswith("__")
    }
    splits = len(task.eval_splits) > 1, getattr(task, "train_split", "") in task.eval_splits
    return base, task.metadata.main_score, has_candidates(task), splits, frozenset(written)


def their_main_scores(peer, task):
    options = {"encode_kwargs": {"batch_size": 1024, "show_progress_bar": False}}
    by_split = [task.evaluate(peer.Peer(Topics()), split, **options) for split in task.eval_splits]
    return [100 * own[subset]["main_score"] for subset in task.hf_subsets for own in by_split]


def our_main_scores(tasks):
    return list(untrained.evaluate(Topics(), tasks).drop_duplicates("task")["test"])


@pytest.mark.filterwarnings("ignore")
def test_every_text_task_gets_the_main_score_or_is_refused(peer, monkeypatch):
    from mteb.get_tasks import _TASKS_REGISTRY

    monkeypatch.setattr("torch.manual_seed", lambda seed: None)  # slow, and called for each task
    every = [kind() for kind in _TASKS_REGISTRY.values() if kind.metadata.modalities == ["text"]]
    ways, refused = {}, []
    for task in (task for task in every if not task.is_aggregate):
        try:
            check_taken(task)
            ways.setdefault(way_of_scoring(task), task)
        except NotTaken:
            refused.append(task.metadata.name)
    assert len(every) > 1300 and len(refused) < 0.05 * len(every), refused
    differing = {}
    for task in ways.values():
        ours, theirs = our_main_scores(with_rows(peer, task)), their_main_scores(peer, task)
        if ours != pytest.approx(theirs, abs=1e-3):  # the package rounds to five decimals
            differing[task.metadata.name] = ours, theirs
    assert not differing


@pytest.mark.parametrize("labels", [[0, 1, 2, -1], [[0], [0, 1], [1, 2], [1, 3]]])
def test_a_missing_number_is_no_class_in_clustering(peer, labels):
    texts = [f"{n % 4} {n}" for n in range(200)]
    data = peer.tables(test={"sentences": texts, "labels": labels * 50})
    plan = {"max_fraction_of_documents_to_embed": 0.5, "max_documents_per_cluster": 200}
    task = peer.local(peer.abstasks.AbsTaskClustering, "Clustering", "v_measure", data, **plan)
    assert our_main_scores(task) == pytest.approx(their_main_scores(peer, task))


@pytest.mark.filterwarnings("ignore:unknown class")
@pytest.mark.parametrize("name", ["CEDRClassification", "VABBMultiLabelClassification"])
def test_multilabel_tasks_are_taken(peer, name):
    task = with_rows(peer, peer.mteb.get_task(name))
    (ours,) = our_main_scores(task)
    assert [ours] == pytest.approx(their_main_scores(peer, task)) and 5 < ours < 95
    with pytest.raises(NotTaken, match="tested on its training rows"):
        check_taken(peer.mteb.get_task("SwedishPatentCPCGroupClassification"))


@pytest.fixture
def loads(peer, monkeypatch):
    """The package's tasks load generated rows. Returns the names of those that did."""
    loaded = []

    def load(task):
        loaded.append(task.metadata.name)
        with_rows(peer, task)

    monkeypatch.setattr("untrained.tasks.embedding.from_mteb._load", load)
    return loaded


def names_of(tasks):
    return [reference.as_item() for reference in find_tasks(tasks, DemoData())]


def test_a_benchmark_gives_its_tasks_and_names_those_left_out(peer, loads):
    with pytest.warns(UntrainedWarning, match="41 tasks") as caught:
        names = names_of("mteb:MTEB(eng, v2)")
    (left_out,) = (str(one.message) for one in caught if "41 tasks" in str(one.message))
    assert "MindSmallReranking" in left_out and "SummEvalSummarization.v2" in left_out
    assert len(names) == 39 and "mteb:MassiveIntentClassification/en@test" in names
    assert not any(task.data_loaded for task in peer.mteb.get_benchmark("MTEB(eng, v2)").tasks)
    assert names_of("mteb:MassiveIntentClassification/en@test") == [names[15]]
    assert len(names_of("mteb:CQADupstackRetrieval")) == 12


def test_each_split_is_a_task(loads):
    name = "mteb:MassiveIntentClassification/en"
    assert names_of(name) == [f"{name}@validation", f"{name}@test"]
    with pytest.raises(UntrainedError, match="Choices: validation, test"):
        names_of(f"{name}@dev")


def test_a_benchmarks_name_passes_the_command_line(peer, loads, monkeypatch, tmp_path, capsys):
    benchmark = peer.mteb.get_benchmark("MTEB(eng, v2)")
    few = copy(benchmark)
    few.tasks = [task for task in benchmark.tasks if task.metadata.name in ("STS12", "STS13")]
    monkeypatch.setattr(peer.mteb, "get_benchmark", {"MTEB(eng, v2)": few}.__getitem__)
    monkeypatch.chdir(tmp_path)
    assert names_of(few) == ["mteb:STS12", "mteb:STS13"]
    for tasks, cells in {"mteb:MTEB(eng, v2)": 2, "[mteb:MTEB(eng, v2),mteb:STS14]": 3}.items():
        assert main(["run", "encoder=ngrams", f"tasks={tasks}", "dry_run=true"]) == 0
        assert f"Plan: {cells} cells" in capsys.readouterr().out
    listed = "mteb:MTEB(eng, v2),mteb:STS14"
    assert main(["encode", "--sentences-of", listed, "--out", "texts.txt"]) == 0


def test_what_is_too_large_is_refused_before_it_is_loaded(loads):
    for name, message in {
        "FloresBitextMining": "41,412 subsets.*Name some",
        "MindSmallReranking": "Run it with mteb",
        "BrightLeetcodeRetrieval": "candidates, over the limit",
        "MSMARCOv2": "texts, over the limit",
        "FollowIR": "None of the tasks",
        "MTEB(eng,v2)": r"Did you mean: MTEB\(eng, v2\)",
    }.items():
        with pytest.raises(UntrainedError, match=message):
            names_of(f"mteb:{name}")
    assert not loads
    assert names_of("mteb:FloresBitextMining/deu_Latn-eng_Latn")


@pytest.mark.parametrize("name", ["AskUbuntuDupQuestions", "BrightPonyRetrieval"])
def test_candidates_that_were_not_loaded_stop_the_run(peer, name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a task is in beta
        task = with_rows(peer, peer.mteb.get_task(name))
    task.dataset["default"][task.eval_splits[0]]["top_ranked"] = None
    with pytest.raises(UntrainedError, match="top_ranked"):
        names_of(task)


def test_the_sides_of_a_pair_get_the_prompts_that_the_task_names(peer):
    (reference,) = find_tasks(with_rows(peer, peer.mteb.get_task("TERRa.V2")), DemoData())
    assert [own[0].role for own in reference.read().splits["test"].columns] == ["document", "query"]
