"""What one of MLflow's runs is among the others: its name, and the tasks on which it won."""

import re
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from untrained.results.cell import BATCHES, SHARED_SETTINGS, Setup
from untrained.results.keys import assigned, is_hash, is_tunable, keys_of, model_title
from untrained.results.names import Names, model_id
from untrained.results.table import SETTING, main_scores
from untrained.results.tuning import as_typed, best_on_dev

DOT = " · "
_ALWAYS = ("title", *SHARED_SETTINGS, "seed", "synthetic")  # said even if all runs share them
_LONGEST_NAME = 230


def run_names(setups: Iterable[Setup], names: Names) -> dict[str, str]:
    """By the setup's id, as in `max sparsity=0.5 seed 10 · esn 4096 heuristic #3fa2c1`.

    A narrow column shows only the start, so that has what tells it from the other `setups`.
    """
    by_title: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for setup in setups:
        words = _words(setup, names.get(model_id(setup), "") if names else "")
        by_title[words["title"]][setup.id] = words
    found = {}
    for namesakes in by_title.values():
        keys = {key for words in namesakes.values() for key in words}
        telling = {key for key in keys if len({own.get(key) for own in namesakes.values()}) > 1}
        telling |= {"title"} if len(by_title) > 1 else set()
        for setup_id, words in namesakes.items():
            first = [text for key, text in words.items() if key in telling and text]
            rest = [words[key] for key in _ALWAYS if key not in telling and words.get(key)]
            name = DOT.join(filter(None, map(" ".join, (first, rest))))
            found[setup_id] = f"{name[:_LONGEST_NAME]} {_mark(setup_id)}"
    return found


def _words(setup: Setup, name: str) -> dict[str, str]:
    """How a name says each thing that can set a run apart, in the order in which it does."""
    own = {key: as_typed(value) for key, value in sorted(setup.settings.items())}
    own.pop("args", None)
    own |= {f"args.{key}": as_typed(v) for key, v in setup.settings.get("args", {}).items()}
    shared = {key: own.pop(key).replace("null", "") for key in SHARED_SETTINGS if key in own}
    return {
        "title": name or model_title(setup.encoder, own.get("model", "")),
        "encoder": setup.encoder,
        **shared,
        **{
            f"encoder.{key}": assigned(key, value)
            for key, value in own.items()
            if not is_hash(value) and key != BATCHES
        },
        "vectors": f"on {setup.vectors_label}" if setup.vectors else "",
        "protocol": setup.protocol["name"],
        "evaluator": setup.evaluator,
        "seed": f"seed {setup.seed}",
        "synthetic": "[synthetic]" if setup.synthetic else "",
    }


def _mark(setup_id: str) -> str:
    """It stands for all that a name leaves out."""
    return f"#{setup_id[:6]}"


def renamed(present: str, wanted: str, setup_id: str) -> str:
    """A second run of one setup keeps its number, and a name that a person typed stays."""
    ours = re.search(rf" {_mark(setup_id)}( \(\d+\))?$", present)
    return wanted + (ours[1] or "") if ours else present


def winning_cells(results: pd.DataFrame) -> set[str]:
    """The ids of each model's best setting on dev on each task, where it has several."""
    scores = main_scores(results)
    scores = scores[scores["dev"].notna()]
    if scores.empty:
        return set()
    keys = keys_of(scores)
    rivals = [scores["task"], scores["data_id"], *(keys[k] for k in keys if not is_tunable(k))]
    winners: set[str] = set()
    for (task, *_), runs in scores.groupby(rivals):
        if len(runs.drop_duplicates(SETTING)) > 1 and (best := best_on_dev(runs, [str(task)])):
            winners.update(best.runs["cell_id"])
    return winners
