"""Which results may meet in one table. Nothing is averaged or chosen across conditions."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import pandas as pd

from untrained import defaults
from untrained.errors import InputError
from untrained.results.cell import COMPUTATION
from untrained.results.keys import protocol_keys
from untrained.results.splitting import split_alike
from untrained.tasks.catalogue import ENGLISH_PROBING, SUITES

RULE = (
    "real data before demo data, then the paper's protocol, then GloVe, then the newest "
    "computation, then the most results; and of each task's data, the version with most results"
)
_TASKS = [*SUITES["downstream"], *SUITES["probing"], *SUITES[ENGLISH_PROBING]]


@cache
def vectors_family(vectors_settings: str) -> str:
    """What the vectors are, or are declared to stand for: `glove`, `random`, `none`, ..."""
    settings = json.loads(vectors_settings)
    return settings.get("stands_for") or settings.get("name", "none")


def _has_own_vectors(results: pd.DataFrame) -> pd.Series:
    """Runs whose vectors are part of what they are: Tables 6 and 8, and the trained encoders."""
    family = results["vectors_settings"].map(vectors_family)
    return family.isin(["random", "none"]) | (results["encoder"] == "infersent")


@dataclass(frozen=True, order=True)
class Condition:
    data: str = "senteval"
    protocol: str = "paper"
    evaluator: str = "builtin"
    computation: int = COMPUTATION
    vectors: str = ""  # empty if every run has vectors of its own
    vectors_settings: str = "{}"
    protocol_settings: str = '{"name": "paper"}'

    @property
    def family(self) -> str:
        return vectors_family(self.vectors_settings)

    def holds(self, results: pd.DataFrame) -> pd.Series:
        scored_alike = (results["protocol"] == self.protocol) & (
            results["evaluator"] == self.evaluator
        )
        return (
            (results["data"] == self.data)
            & (results["computation"] == self.computation)
            & (scored_alike | (results["evaluator"] == "padding"))
            & ((results["vectors_settings"] == self.vectors_settings) | _has_own_vectors(results))
        )

    def options(self) -> dict[str, str]:
        """The options of `untrained report` that choose it."""
        values = asdict(self)
        del values["vectors_settings"], values["protocol_settings"]
        return {name: str(value) for name, value in values.items() if value}

    @property
    def overrides(self) -> list[str]:
        """What a sweep needs besides its experiment. Results record no paths, so one is `PATH`."""
        vectors = json.loads(self.vectors_settings)
        values = {
            "data": self.data,
            "vectors": vectors.get("name"),
            "vectors.path": "PATH" if vectors.get("name") == "file" else None,
            **{f"vectors.{key}": vectors.get(key) for key in ("stands_for", "model")},
            "vectors.std": json.dumps(vectors["std"]) if "std" in vectors else None,
            **protocol_keys(self.protocol_settings),
            "evaluator": self.evaluator,
        }
        usual = {**asdict(Condition()), "vectors": "demo" if self.data == "demo" else "glove"}
        usual["vectors.std"] = str(defaults.HUB_STD)
        return [
            f"{key}='{value}'" if "," in value else f"{key}={value}"
            for key, value in values.items()
            if value and value != usual.get(key)
        ]


@dataclass(frozen=True, eq=False)
class PaperScope:
    """The results that fill the paper's tables."""

    condition: Condition
    results: pd.DataFrame
    left_out: list[str]  # for each other condition or version of data, the options that choose it
    standardised: pd.DataFrame  # the same condition's results with standardised features


def choose_scope(
    results: pd.DataFrame, wanted: Mapping[str, Any], data_versions: Sequence[str] = ()
) -> PaperScope:
    """Takes the first condition by `RULE` among those whose options start like `wanted`."""
    # The English treebanks come from data=senteval too, and may stand in for its probing tasks.
    is_english = results["task"].isin(SUITES[ENGLISH_PROBING]) & (results["data"] == "probing")
    results = results.assign(data=results["data"].mask(is_english, "senteval"))
    results = results[results["data"].isin(["senteval", "demo"])]  # whatever the others are called
    results = split_alike(results)
    conditions = _conditions(results)
    in_tables = results[results["task"].str.removeprefix("demo/").isin(_TASKS)]
    filling = [condition for condition in conditions if condition.holds(in_tables).any()]
    condition = _first_wanted(list(dict.fromkeys(filling + conditions)), wanted)
    held, other_versions = _one_version_each(results[condition.holds(results)], data_versions)
    scaled = replace(condition, protocol=f"{condition.protocol}(standardise=True)").holds(results)
    standardised = results[scaled & results["data_id"].isin(held["data_id"])]
    # On a hub model's table, the whole model's standardised scores have rows of their own.
    shown = standardised.index[(standardised["encoder"] == "hub") & (condition.family == "hub")]
    rest = results.drop(shown)
    others = [_as_options(o.options()) for o in filling if o != condition and o.holds(rest).any()]
    return PaperScope(condition, held, others + other_versions, standardised)


def _conditions(results: pd.DataFrame) -> list[Condition]:
    names = list(asdict(Condition()))
    own_vectors, padding = _has_own_vectors(results), results["evaluator"] == "padding"
    found = {Condition(*row) for row in _distinct(results[~own_vectors], names)}
    # The other runs make a condition only where none holds them yet.
    scoring = ["protocol", "protocol_settings", "evaluator"]
    for runs, own in (
        (results[own_vectors & ~padding], ["data", "computation", *scoring]),
        (results[padding], ["data", "computation"]),
    ):
        for condition in found:
            runs = runs[~condition.holds(runs)]
        found |= {Condition(**dict(zip(own, row, strict=True))) for row in _distinct(runs, own)}

    def rank(condition: Condition) -> tuple[Any, ...]:
        unlike_the_paper = (
            condition.data == "demo",
            condition.protocol != "paper",
            condition.family != "glove",
        )
        size = condition.holds(results).sum()
        return *unlike_the_paper, -condition.computation, -size, condition

    return sorted(found, key=rank)


def _distinct(results: pd.DataFrame, names: Sequence[str]) -> set[tuple[Any, ...]]:
    return set(zip(*(results[name].tolist() for name in names), strict=True))


def _first_wanted(conditions: list[Condition], wanted: Mapping[str, Any]) -> Condition:
    wanted = {name: str(value) for name, value in wanted.items() if value is not None}
    if not wanted:
        return conditions[0] if conditions else Condition()
    for fits in (str.__eq__, str.startswith):
        for condition in conditions:
            options = condition.options()
            if wanted.get("vectors") == condition.family:
                options["vectors"] = condition.family
            if all(fits(options.get(name, ""), text) for name, text in wanted.items()):
                return condition
    choices = "".join(f"\n  {_as_options(condition.options())}" for condition in conditions)
    raise InputError(f"No results fit {_as_options(wanted)}. Choices:{choices or ' none.'}")


def _one_version_each(
    results: pd.DataFrame, wanted: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    versions = results.groupby(["task", "data_id"]).size().rename("size").reset_index()
    for start in wanted:
        if not any(version.startswith(start) for version in versions["data_id"]):
            raise InputError(f"No results fit --data-version {start}. Run without it for choices.")
    versions["wanted"] = [version.startswith(tuple(wanted)) for version in versions["data_id"]]
    versions = versions.sort_values(["wanted", "size"], ascending=False, kind="stable")
    others = versions[versions.duplicated("task")]
    left_out = [
        f"--data-version {version[:8]} (of {task})"
        for task, version in sorted(_distinct(others, ["task", "data_id"]))
    ]
    return results.merge(versions.drop(others.index)[["task", "data_id"]]), left_out


def _as_options(options: Mapping[str, str]) -> str:
    return " ".join(f"--{name} {shlex.quote(value)}" for name, value in options.items())
