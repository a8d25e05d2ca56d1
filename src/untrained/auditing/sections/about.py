"""How the audit was run, and what it left out."""

from collections.abc import Iterator
from typing import Any

from untrained.auditing.sections.section import Section
from untrained.auditing.tables import Tables
from untrained.reporting.sheets import Sheet, Text


def _sentences(audit: Tables) -> Iterator[str]:
    chosen = audit.about.get("metrics", {})
    for metric in dict.fromkeys(chosen.values()):
        tasks = ", ".join(task for task, own in chosen.items() if own == metric)
        yield f"The scores on {tasks} are {metric}."
    if audit.about["left_out"]:
        yield f"This quick audit leaves out {audit.about['left_out']}."


def _facts(model: dict[str, Any]) -> list[str]:
    """The name and the revision in its settings are those of the first training run alone."""
    hidden = ("dim", "model", "revision") if model["runs"] else ("dim",)
    own = (model.get("settings") or {}).items()
    settings = [f"{k}={v}" for k, v in own if k not in hidden and v != model.get("name", "")]
    return settings + [f"training runs {', '.join(model['runs'])}"] * bool(model["runs"])


def _sheets(audit: Tables) -> Iterator[Sheet]:
    about, tasks = audit.about, audit.gains.drop_duplicates("task")
    facts = {
        **{
            title: [
                f"width {' or '.join(map(str, sorted(set(own['widths'].values()))))}",
                *_facts(own),
            ]
            for title, own in about["encoders"].items()
        },
        "Base model": about["base"] and [about["base"]["name"], *_facts(about["base"])],
        "Seeds": [seed for seed in about["seeds"] if seed in set(audit.scores["seed"])],
        "Baselines' word vectors": about["baseline_vectors"],
        "Tasks": [f"{row.task} ({row.metric}, n = {row.rows:,})" for row in tasks.itertuples()],
        "Protocol": [about["protocol"]["name"]],
        "Software": [
            f"{name} {version}" for name, version in about["provenance"].items() if version
        ],
    }
    lines = [[Text(name), Text(", ".join(map(str, own)))] for name, own in facts.items() if own]
    yield Sheet("about", "How it was run", "", ["", ""], 2, [lines])


SECTION = Section(sentences=_sentences, sheets=_sheets, reach="page")
