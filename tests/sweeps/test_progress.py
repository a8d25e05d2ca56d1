import re
import threading

import pytest

from untrained.errors import UntrainedWarning
from untrained.progress import say
from untrained.results.cell import Cell, Setup
from untrained.results.store import Result, Store
from untrained.sweeps import watcher
from untrained.sweeps.watcher import report


@pytest.mark.parametrize(
    ("figures", "line"),
    [
        ((3300, 0, 0, 0, 60), "0 of 3,300 cells done after 1 min."),
        (
            (3300, 1300, 0, 300, 600),
            "1,300 of 3,300 cells done after 10 min; about 1 h 7 min left.",
        ),
        ((10, 8, 2, 8, 120), "8 of 10 cells done and 2 failed after 2 min."),
    ],
)
def test_the_time_left_follows_the_pace_of_this_run(figures, line):
    assert report(*figures) == line


def test_without_a_terminal_progress_comes_by_the_clock(sweep, monkeypatch, capsys):
    def say_and_go_on(line):
        say(line)
        if line.startswith("3 of 6"):
            sweep.gate.unlink(missing_ok=True)

    monkeypatch.setattr(watcher, "SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(watcher, "say", say_and_go_on)
    sweep.gate.write_text("hold")
    giving_up = threading.Timer(120, sweep.gate.unlink)
    giving_up.start()
    try:
        assert sweep.run_here() == 0
    finally:
        giving_up.cancel()
    lines = capsys.readouterr().err.splitlines()
    assert any(re.fullmatch(r"3 of 6 cells done after .*; about .* left\.", one) for one in lines)
    assert not any("demo/CR" in line and "accuracy" in line for line in lines)


def test_a_warning_that_differs_only_in_its_figures_is_given_once_for_a_task(tmp_path):
    store, cells = Store(tmp_path), []
    for seed, task in enumerate(["CR", "CR", "MR"]):
        cells.append(Cell(Setup("boe", {}, {}, {}, "builtin", seed, True), task, "demo", ""))
        store.write(Result(cells[-1], [], warnings=[f"it covers {9 + seed}%"]))
    with pytest.warns(UntrainedWarning) as warned:
        watcher.Watcher(store, cells, "sweep")
    assert [str(one.message) for one in warned] == ["CR: it covers 9%.", "MR: it covers 11%."]
