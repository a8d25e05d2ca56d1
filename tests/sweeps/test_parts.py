"""The keys `join`, `fuse`, `encoder.truncate` and `encoder.precision`."""

from collections import Counter

import pytest

import untrained
from tests.endpoint import endpoint_fixture, hashed_words  # noqa: F401
from untrained import Joined, UntrainedError
from untrained.probes.protocol import Protocol
from untrained.sweeps.choices import Choice
from untrained.sweeps.hydra.embedded import Runner, configs
from untrained.sweeps.plan import Planner, pack
from untrained.sweeps.request import Blueprint, Request
from untrained.sweeps.sending import sent_by
from untrained.sweeps.spec import Spec
from untrained.tasks.sources import DemoData, load_tasks
from untrained.text import as_text

CONVERGED = Protocol.named("converged")


def planned(*keys):
    return Planner().plan(configs(["data.rows=60", *keys], 100))


def swept(store, *keys):
    runner = Runner([], store)
    points = configs(["data.rows=60", *keys], 100)
    requests = [one for point in points for one in runner.planner.requests(point)]
    return [result for own in runner.run(requests, "test") for result in own]


def blueprint(name, **settings):
    return Blueprint(Choice.named("encoder", name), dim=16, **settings)


def test_joined_cells_have_the_ids_and_scores_of_the_last_release(tmp_path):
    joined = [
        blueprint("borep", join=[blueprint("ngrams")]),
        blueprint("ngrams", join=[blueprint("borep")]),
        blueprint("boe", project_to=8, join=[blueprint("boe")]),
    ]
    request = Request(joined, load_tasks(["TREC", "MRPC"], DemoData(100)), [CONVERGED], [10])
    (results,) = Runner([], tmp_path).run([request], "test")
    assert {one.cell.id: one.metrics[0]["test"] for one in results} == {
        "fcec1996cc3560c83c88": 90.28,
        "89d29c7c66bb02fc0f54": 86.0,
        "08e8450b3662b0e1b119": 90.28,
        "042c602f7efa7c0fedbe": 86.0,
        "b53c470be2d5b7631c38": 76.39,
        "24545d655dbd1c2a9217": 76.0,
    }


def test_parts_inherit_the_sweeps_keys_and_share_the_first_ones_job():
    keys = ["encoder=boe", "dim=8", "tasks=SciFact", "seed=1,2", "fuse=null,bm25"]
    works = planned(*keys, "join=null,[ngrams,{encoder:borep,relu:true,pooling:max}]")
    assert len(works) == 8
    assert len(pack(works)) == 1
    last = works[-1]
    assert last.cell.setup.encoder == "boe+ngrams+borep+bm25"
    borep = last.cell.setup.settings["beside"][1]
    assert (borep["dim"], borep["relu"], borep["pooling"]) == (8, True, "max")
    assert Spec.from_config(last.spec.as_config()).blueprint == last.spec.blueprint


def test_a_further_part_is_drawn_anew_for_each_seed(tmp_path, demo_vectors):
    keys = ["encoder=ngrams", "join=borep", "dim=4", "tasks=STSB-cosine", "seed=1,2"]
    (task,) = load_tasks("STSB-cosine", DemoData(60))
    results = swept(tmp_path, *keys)
    for result in results:
        part = untrained.BOREP(demo_vectors, dim=4, seed=result.cell.setup.seed)
        request = Request([Joined([untrained.NGrams(), part])], [task], [CONVERGED], [0])
        ((here,),) = Runner([], tmp_path).run([request], "test")
        assert result.predictions == here.predictions
    assert results[0].predictions != results[1].predictions


def test_the_defaults_leave_ids_alone_and_a_sparse_encoder_ignores_the_keys():
    keys = ["encoder=borep,bm25", "dim=8", "tasks=SciFact"]
    usual = {work.cell.id for work in planned(*keys)}
    works = planned(*keys, "encoder.truncate=null,8,4", "encoder.precision=float32,binary")
    assert usual < {work.cell.id for work in works}
    assert (len(works), len(pack(works))) == (5, 2)


def test_no_text_is_sent_again_and_a_changed_model_is_noticed(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("UNTRAINED_VECTOR_CACHE_GB", "1")
    keys = [*endpoint.keys, "tasks=SciFact"]
    smaller = [*keys, "encoder.truncate=null,4", "encoder.precision=int8,binary", "fuse=null,bm25"]
    (task,) = load_tasks("SciFact", DemoData(60))
    swept(tmp_path, *keys)
    endpoint.texts.clear()
    assert len({result.predictions for result in swept(tmp_path, *smaller)}) == 8
    assert len(endpoint.texts) < 40 < len({*map(as_text, task.sentences())})  # samples, for checks
    endpoint.embed = lambda text: -hashed_words(text)
    editions = Counter(one.cell.setup.settings.get("edition") for one in swept(tmp_path, *smaller))
    assert editions == {2: 8}


def test_an_endpoint_is_announced_and_watched_as_a_further_part(endpoint, tmp_path):
    part = f"join={{encoder:endpoint,url:'{endpoint.url}',model:{endpoint.model}}}"
    keys = ["encoder=ngrams", part, "tasks=STSB-cosine"]
    (line,) = sent_by(planned(*keys), Planner().loader)
    assert endpoint.url in line
    (first,), (again,) = swept(tmp_path, *keys), swept(tmp_path, *keys)
    endpoint.embed = lambda text: -hashed_words(text)
    assert first.cell.id == again.cell.id != swept(tmp_path, *keys)[0].cell.id


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["join=ngram"], "ngrams"),
        (["join=3"], "an encoder's name"),
        (["join={encoder:boe,relu:true}"], "relu"),
        (["fuse=bm25"], "ranks no documents"),
        (["encoder.precision=int4"], "'int8' or 'binary'"),
        (["dim=8", "encoder.truncate=9"], "has 8 features"),
        (["encoder=ngrams", "encoder.precision=int8"], "not in this sweep"),
    ],
)
def test_bad_keys_are_refused_by_the_plan(keys, message):
    with pytest.raises(UntrainedError, match=message):
        planned("tasks=TREC", *keys)
