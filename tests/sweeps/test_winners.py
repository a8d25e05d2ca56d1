"""Plans real sweeps against a store of invented scores."""

import shutil

import pytest
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra

from untrained.configs import config_folder
from untrained.errors import InputError
from untrained.results.store import Result, Store
from untrained.results.table import results_table
from untrained.sweeps.hydra.grids import Grids
from untrained.sweeps.hydra.winners import Winners
from untrained.sweeps.plan import Planner

pytestmark = pytest.mark.filterwarnings("ignore:The best .* is chosen from")

DEMO = ["data=demo", "++data.rows=100", "encoder=esn"]
SEARCH = ["experiment=table1", "dim=8", "seed=10", "pooling=max", "++encoder.activation=none"]
SEARCH += ["++encoder.input_scale=0.1", "++encoder.sparsity=0.5"]
OWN_EXPERIMENTS = {
    "first_stage": """
defaults: [paper, _self_]
shared: {pooling: max, encoder.spectral_radius: [0.4, 0.6, 1.0]}
""",
    "second_stage": "shared: {winners: {of: first_stage, keep: 2}}",
}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    """The cells of a sweep, given a search of four radii.

    On dev, 0.6 wins CR and the correlation tasks and 0.8 all others. On test, 1.0 wins everything.
    """
    store, planner = Store(tmp_path_factory.mktemp("store")), Planner()

    def cells(*overrides):
        arguments = [*DEMO, *overrides]
        grids = Grids(GlobalHydra.instance().config_loader(), "config", arguments)
        winners = Winners(lambda: results_table(store.results()), planner, grids, arguments)
        points = winners.resolve(grids.points())
        return [work.cell for work in planner.plan(points)]

    conf = shutil.copytree(config_folder(), tmp_path_factory.mktemp("own") / "conf")
    for name, text in OWN_EXPERIMENTS.items():
        (conf / "experiment" / f"{name}.yaml").write_text(text)
    with initialize_config_dir(str(conf), version_base="1.3"):
        for cell in cells(*SEARCH):
            radius = cell.setup.settings["spectral_radius"]
            best = 0.6 if cell.task in ("demo/CR", "demo/SICK-R", "demo/STSB") else 0.8
            scores = {
                "name": "accuracy",
                "dev": 70 - abs(radius - best) + radius / 100,
                "test": 90 * radius,
            }
            store.write(Result(cell, [scores]))
        yield cells


def chosen(cells, *names):
    return {(cell.task, *(cell.setup.settings[name] for name in names)) for cell in cells}


def test_each_task_keeps_its_dev_winner_at_other_widths(plan):
    cells = plan("experiment=table2", "tasks=[CR,MR]")
    assert len(cells) == 2 * 5
    assert chosen(cells, "dim", "pooling", "spectral_radius", "sparsity") == {
        ("demo/CR", 24576, "max", 0.6, 0.5),
        ("demo/MR", 24576, "max", 0.8, 0.5),
    }


def test_probing_takes_the_winner_over_the_classification_tasks(plan):
    cells = plan("experiment=table3", "seed=10", "tasks=[WC]")
    assert chosen(cells, "spectral_radius") == {("demo/WC", 0.8)}


@pytest.mark.parametrize(("name", "radii"), [("table1", [0.6]), ("table4", [0.6, 0.8])])
def test_a_search_on_one_seed_goes_on_with_five_for_its_winners(plan, name, radii):
    cells = plan(f"experiment={name}_winners", "dim=8", "tasks=[CR]")
    assert len(cells) == 5 * len(radii)
    assert chosen(cells, "spectral_radius") == {("demo/CR", radius) for radius in radii}
    assert {cell.id for cell in cells} & {cell.id for cell in plan(*SEARCH, "tasks=[CR]")}


def test_a_staged_search_goes_on_with_the_best_few_on_dev(plan):
    cells = plan("experiment=table1_staged", "dim=8", "tasks=[CR]")
    assert len(cells) == 4 * 5  # it would keep 16


def test_winners_take_their_grid_from_the_experiment_that_they_name(plan):
    cells = plan("experiment=second_stage", "dim=8", "tasks=[CR,MR]")
    assert chosen(cells, "spectral_radius") == {
        *(("demo/CR", radius) for radius in (0.6, 0.4)),
        *(("demo/MR", radius) for radius in (0.6, 1.0)),
    }


def test_a_setting_on_the_command_line_is_kept(plan):
    cells = plan("experiment=table2", "seed=10", "tasks=[CR]", "++encoder.spectral_radius=0.4")
    assert chosen(cells, "pooling", "spectral_radius") == {("demo/CR", "max", 0.4)}


@pytest.mark.parametrize("other", ["protocol=prototyping", "vectors=random", "++data.rows=120"])
def test_winners_under_another_condition_do_not_count(plan, other):
    with pytest.raises(InputError, match="best esn on demo/CR") as refusal:
        plan("experiment=figure1", "tasks=[CR]", other)
    command = str(refusal.value).splitlines()[-1]
    assert command.startswith("  untrained run -m experiment=table1 data=demo")
    assert other.lstrip("+") in command


def test_probing_asks_for_table_1_at_its_own_width(plan):
    with pytest.raises(InputError, match=r"experiment=table1 .* dim=32$"):
        plan("experiment=table3", "dim=32", "protocol=prototyping")
