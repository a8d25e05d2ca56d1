import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st

from tests.commands import ROOT
from tests.sweeps.sweeps import outcomes
from untrained.cli import main
from untrained.results.store import Store
from untrained.sweeps.hydra.app import prepared
from untrained.sweeps.hydra.embedded import configs
from untrained.sweeps.plan import Planner
from untrained.sweeps.spec import BuiltSpec, Spec
from untrained.tasks.demo import demo_data_folder, demo_vectors_file

SMALL = "tasks=CR data.rows=100 dim=16 protocol.kfold=2"


@pytest.fixture
def plan(tmp_path, capsys):
    """The cells, those done, those to run, and the jobs."""

    def counts(keys):
        capsys.readouterr()
        assert main(["run", "--dry-run", f"store={tmp_path}/store", *keys.split()]) == 0
        line = capsys.readouterr().out.splitlines()[0]
        return tuple(int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", line))

    return counts


@pytest.mark.parametrize(
    ("keys", "cells", "jobs"),
    [
        ("", 10, 1),
        ("tasks=CR encoder=boe,borep,randlstm,esn dim=8,16 init=he,xavier seed=1,2", 22, 21),
        ("tasks=CR,MR,[CR,TREC] pooling=null,max,mean encoder.relu=true,false", 12, 1),
        ("tasks=CR encoder=boe,esn encoder.sparsity=0,0.0,0.5", 3, 3),
        ("tasks=CR init=he,normal encoder.normal_std=1,2", 3, 3),
        ("tasks=CR seed=range(3) encoder=glob(bo*)", 6, 4),
        ("tasks=CR tf32=false,true", 2, 2),
        ("tasks=CR experiment=demo", 33, 31),
        ("tasks=CR experiment=demo ++seed=7 encoder=esn", 2, 2),
        ("tasks=CR data=demo experiment=table1 seed=1 encoder=esn", 256, 32),
        ("tasks=CR data=demo experiment=table1,table7 seed=1 encoder=borep,randlstm", 26, 12),
        ("tasks=CR data=demo experiment=table8 seed=1", 48, 24),
        ("data=demo experiment=table6", 5, 1),
    ],
)
def test_duplicates_are_dropped_and_shared_work_is_packed(plan, keys, cells, jobs, tmp_path):
    assert plan(keys) == (cells, 0, cells, jobs)
    assert not (tmp_path / "store").exists()


def test_only_what_decides_a_result_makes_a_new_cell(plan, tmp_path):
    data = shutil.copytree(demo_data_folder(100), tmp_path / "data")
    vectors = shutil.copy(demo_vectors_file(), tmp_path / "vectors.txt")
    keys = "encoder=boe,borep dim=16 tasks=[CR,TREC] protocol.kfold=2 data=senteval vectors=file"
    here = f"{keys} data.root={data} vectors.path={vectors}"
    assert main(["run", f"store={tmp_path}/store", *here.split()]) == 0
    elsewhere = f"{keys} data.root={demo_data_folder(100)} vectors.path={demo_vectors_file()}"
    assert plan(f"{elsewhere} device=cpu memory_gb=9 launcher=local") == (4, 4, 0, 0)
    assert plan(f"{here} init=he")[1:3] == (2, 2)
    assert plan(f"{here} protocol.tenacity=4")[1] == plan(f"{here} seed=11")[1] == 0
    reviews = data / "downstream/CR/custrev.pos"
    reviews.write_bytes(b"x" + reviews.read_bytes()[1:])
    assert plan(here)[1:3] == (2, 2)
    vectors.write_bytes(b"x" + vectors.read_bytes()[1:])
    assert plan(here)[1] == 0


def test_a_spec_gives_the_same_cell_after_a_job_file_has_held_it():
    keys = ["encoder=esn,ngrams", "dim=8", "shots=12", "tf32=true", "protocol.nhid=3", "tasks=CR"]
    planner = Planner()
    works = planner.plan(configs([*keys, "data.rows=100"], 9))
    assert len(works) == 2
    for work in works:
        spec = Spec.from_config(json.loads(json.dumps(replace(work.spec, edition=2).as_config())))
        cell = BuiltSpec(spec, planner.loader).cell(planner.loader.task(work.task))
        settings = {**work.cell.setup.settings, "edition": 2}
        assert cell.as_json() == work.cell.as_json() | {"settings": settings}


def test_a_cells_result_does_not_depend_on_its_job_mates(tmp_path):
    keys = ["run", "encoder=esn", "dim=16", "data.rows=100", "protocol.kfold=2"]
    many = ["pooling=max,mean", "encoder.input_scale=0.2,0.05", "tasks=[CR,SICK-E,SICK-R]"]
    assert main([*keys, *many, f"store={tmp_path}/a"]) == 0
    shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns("results"))
    one = ["pooling=mean", "encoder.input_scale=0.05", "tasks=SICK-R"]
    assert main([*keys, *one, f"store={tmp_path}/b"]) == 0
    together, alone = (outcomes(Store(tmp_path / name).results()) for name in "ab")
    assert (len(together), len(alone)) == (12, 1)
    assert alone.items() <= together.items()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("dimm=4", "Unknown key 'dimm'. Did you mean 'dim'?"),
        ("dim=wide", "wide"),
        ("dim=8,0", "dim=0 is not valid"),
        ("encoder=boe init=hee", "'he' or 'xavier'"),
        ("encoder=lstm", "Did you mean 'randlstm'?"),
        ("encoder=boe,ens", "Unknown encoder 'ens'"),
        ("encoder=esn dim=8,7", "dim=7 is odd"),
        ("encoder=esn encoder.sparsty=0", "Did you mean 'encoder.sparsity'?"),
        ("encoder.sparsity=0", "a setting of encoder=esn"),
        ("encoder.dim=8", "Write dim="),
        ("data.root=/x", "Choose it with data=senteval"),
        ("data=/", "write data=senteval data.root=/"),
        (f"vectors={__file__}", f"write vectors=file vectors.path={__file__}"),
        ("--data /", "keys in place of --data"),
        ("data=senteval data.root=/absent", "/absent does not exist"),
        ("vectors=file", "needs vectors.path"),
        ("vectors=file vectors.path=/absent.txt", "/absent.txt"),
        ("tasks=[CR,SICK]", "Unknown task 'SICK'"),
        ("tasks=[]", "empty"),
        ("encoder=glob(zz*)", "The sweep is empty"),
        ("seed=range(0)", "The sweep is empty"),
        ("seed=range(2000) dim=range(1,2000)", "the limit is 1,000,000"),
        ("device=cuda:99", "PyTorch sees"),
        ("experiment=tabel1", "Did you mean 'table1'?"),
        ("launcher=local launcher.wrokers=2", "Did you mean 'workers'?"),
        ("launcher=local,slurm", "cannot be swept"),
        ("evaluator=senteval evaluator.path=/", "no SentEval checkout"),
        ("protocol.optim=adamw", "Unknown optimiser"),
        ("dim", "KEY=VALUE"),
        ("store=", "name is empty"),
        ("encoder=boe,esn --cfg job", "one value"),
    ],
)
def test_mistakes_fail_before_any_work(keys, message, tmp_path, capsys):
    assert main(["run", f"store={tmp_path}/store", *keys.split()]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "store").exists()


def test_users_can_add_experiments_that_name_their_own_tasks(plan, tmp_path):
    rows = "".join(f"sentence {row},{'ab'[row % 2]}\n" for row in range(30))
    (tmp_path / "reviews.csv").write_text(f"body,stars\n{rows}")
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(
        "shared:\n  vectors: demo\n"
        f"  tasks: [CR, {{path: {tmp_path}/reviews.csv, text: body, label: stars}}]\n"
        "grids:\n  - encoder: boe\n  - {encoder: esn, encoder.sparsity: [0, 0.5]}\n"
    )
    assert plan(f"experiment=mine --config-dir {tmp_path}")[0] == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [("grids:\n  encoder: boe\n", "each after a `-`"), ("grids: [\n", "not valid YAML")],
)
def test_a_mistake_in_an_experiment_file_is_named(text, message, tmp_path, capsys):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/bad.yaml").write_text(text)
    assert main(["run", "experiment=bad", "--config-dir", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err


def test_a_printed_config_has_the_defaults_of_each_class(capsys):
    assert main(["run", "encoder=esn", "encoder.sparsity=0", "protocol=paper", "--cfg", "job"]) == 0
    config = yaml.safe_load(capsys.readouterr().out)
    assert (config["dim"], config["seed"], config["protocol"]["kfold"]) == (4096, 10, 10)
    assert (config["encoder"]["sparsity"], config["encoder"]["leak_rate"]) == (0, 1)


@given(st.text("aé 1'\"\\,=()[]~?%/.", min_size=1).filter(lambda text: text[0] not in "'\""))
def test_any_store_path_passes_through_hydras_grammar(path):
    assert OverridesParser.create().parse_override(prepared(f"store={path}")).value() == path


def test_run_py_works_bare_and_says_that_its_scores_are_synthetic(tmp_path):
    command = [sys.executable, ROOT / "run.py", "-m", *SMALL.split()]
    output = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert "Plan: 1 cell, 0 done" in output and "SYNTHETIC" in output and "demo/CR" in output
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
