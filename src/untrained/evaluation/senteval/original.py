"""Runs the original SentEval package, adapted in memory to CPUs and to current Python and NumPy."""

import importlib
import importlib.util
import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from untrained.errors import InputError
from untrained.evaluation.budget import Budget
from untrained.evaluation.builtin import Builtin
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores, Trial
from untrained.probes.features import Features
from untrained.probes.protocol import Protocol
from untrained.progress import progress
from untrained.tasks.catalogue import ENTRIES, find_entry
from untrained.tasks.task import Task


def find_package(checkout: str | None) -> Path:
    """The folder that holds the package `senteval`."""
    if checkout is None:
        installed = importlib.util.find_spec("senteval")
        if installed is None or installed.origin is None:
            raise InputError(
                "SentEval is not installed. Clone https://github.com/facebookresearch/SentEval "
                "and add evaluator.path=FOLDER."
            )
        return Path(installed.origin).parents[1]
    folder = Path(checkout).expanduser().absolute()
    if not (folder / "senteval" / "engine.py").is_file():
        raise InputError(f"{folder} is no SentEval checkout: it has no senteval/engine.py.")
    return folder


class _Except:
    """A module with a few of its names replaced."""

    def __init__(self, module: Any, **replaced: Any) -> None:
        self.__dict__.update(replaced, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


def _ragged_array(values: list[Any]) -> np.ndarray:
    if values and isinstance(values[0], list):
        return np.fromiter(values, dtype=object)
    return np.array(values)


@contextmanager
def adapted(checkout: str | None, device: torch.device) -> Iterator[Any]:
    """Yields the package. Afterwards PyTorch and the global random state are as they were."""
    with ExitStack() as stack:
        enter = stack.enter_context
        enter(warnings.catch_warnings())
        warnings.filterwarnings("ignore", ".*invalid escape sequence")

        def swap(owner: Any, name: str, value: Any) -> None:
            # An inherited attribute is uncovered again by deleting ours.
            own = name in vars(owner)
            restore = (
                (setattr, owner, name, getattr(owner, name)) if own else (delattr, owner, name)
            )
            stack.callback(*restore)
            setattr(owner, name, value)

        swap(sys, "path", [str(find_package(checkout)), *sys.path])
        package = importlib.import_module("senteval")
        swap(package.utils, "inspect", SimpleNamespace(getargspec=inspect.getfullargspec))
        swap(package.sts, "np", _Except(np, array=_ragged_array))
        stack.callback(np.random.set_state, np.random.get_state())
        enter(torch.random.fork_rng(devices=[device] if device.type == "cuda" else []))
        enter(torch.enable_grad())
        replaced: dict[str, Any] = {"from_numpy": torch.as_tensor}  # SNLI's labels are lists
        if device.type == "cuda":
            enter(torch.cuda.device(device))
        else:
            cuda = _Except(torch.cuda, is_available=lambda: True, FloatTensor=torch.FloatTensor)
            replaced |= {"device": lambda name: device, "cuda": cuda}
            for kind in (torch.Tensor, torch.nn.Module):
                swap(kind, "cuda", lambda self: self)
        for module in (package.tools.classifier, package.tools.relatedness):
            swap(module, "torch", _Except(torch, **replaced))
        yield package


@dataclass(eq=False)
class OriginalSentEval(Builtin):
    """`evaluator=senteval`: the package in the checkout at `path`, or else as installed."""

    name = "senteval"

    path: str | None = None

    def check(self, task: Task, protocol: Protocol, budget: Budget) -> None:
        super().check(task, protocol, budget)
        if not task.origin or task.origin.location.get("task") not in ENTRIES:
            raise InputError(f"SentEval cannot read {task.name}; use evaluator=builtin for it.")
        if protocol.standardise or protocol.classifier != "senteval" or budget:
            label = budget.added_to(protocol.identity)["name"]
            raise InputError(f"SentEval has no {label}; use evaluator=builtin for it.")
        find_package(self.path)

    def score(self, trial: Trial, rows: Rows, features: Features) -> Scores:
        return _score(self.path, rows, features, trial.protocol, trial.seed)


def _score(
    checkout: str | None, rows: Rows, features: Features, protocol: Protocol, seed: int
) -> Scores:
    """SentEval reads and sorts the task itself, and its batcher is served from `features`."""
    assert rows.task.origin
    task_name, root = (rows.task.origin.location[key] for key in ("task", "root"))
    vectors = features.vectors.cpu().numpy()
    places = np.concatenate([features.first, features.second])
    calls = rows.batches()

    def batcher(params: Any, batch: list[list[str]]) -> np.ndarray:
        expected = next(calls)
        if list(map(tuple, batch)) != expected.sentences:
            raise InputError(f"SentEval reads other rows of {task_name} under {root} than we do.")
        return vectors[places[expected.places]]

    classifier = {name: value for name, value in asdict(protocol).items() if name != "classifier"}
    params = {name: classifier.pop(name) for name in ("kfold", "usepytorch")}
    params |= {"task_path": str(root), "seed": seed % 2**32, "classifier": classifier}
    with (
        adapted(checkout, features.vectors.device) as package,
        progress(f"SentEval on {task_name}", None),
    ):
        found = package.engine.SE(params, batcher).eval(find_entry(task_name).senteval_name)
    return Scores(
        {name: (dev and float(dev), float(test)) for name, (dev, test) in _metrics(found).items()},
        targets=rows.task.tested_targets if "mse" in found else None,  # they show a failed fit
    )


def _metrics(found: dict[str, Any]) -> dict[str, tuple[float | None, float]]:
    if "acc" in found:
        f1 = {"f1": (None, found["f1"])} if "f1" in found else {}
        return {"accuracy": (found["devacc"], found["acc"]), **f1}
    if "all" in found:
        return {
            name + suffix: (None, 100 * np.nan_to_num(found["all"][name][average]))
            for name in ("pearson", "spearman")
            for suffix, average in (("", "mean"), ("_weighted", "wmean"))
        }
    return {
        "pearson": (100 * found["devpearson"], 100 * found["pearson"]),
        "spearman": (None, 100 * found["spearman"]),
        "mse": (None, found["mse"]),
    }
