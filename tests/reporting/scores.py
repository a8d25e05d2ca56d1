"""Small results tables, written out by hand."""

from untrained.paper.conditions import choose_scope
from untrained.paper.grids import GRIDS
from untrained.paper.study import Study
from untrained.probes.protocol import NAMED
from untrained.results.cell import Cell, Setup
from untrained.results.old_exports import settings_in_label
from untrained.results.store import Result
from untrained.results.table import results_table

SEEDS = (10, 100, 1000, 10000, 100000)
GLOVE = {"name": "glove", "content": "abc", "dim": 300}


def scored(
    encoder,
    tasks,
    dev,
    test,
    *,
    seeds=SEEDS,
    vectors=GLOVE,
    data="senteval",
    protocol="paper",
    content="v1",
    coverage=1.0,
    **settings,
):
    """Results of the first setting of the paper's grid, but for `settings`.

    `test` is one score for all seeds, or a list with one for each.
    """
    first = {name: values[0] for name, values in GRIDS.get(encoder, {}).items()}
    settings = {**first, "dim": 300 if encoder == "boe" else 4096, **settings}
    changes = settings_in_label(protocol)
    identity = {**NAMED[changes["name"]], **changes, "name": protocol}
    tests = test if isinstance(test, list) else [test] * len(seeds)
    return [
        Result(
            Cell(
                Setup(encoder, settings, vectors, identity, "builtin", seed, data == "demo"),
                f"demo/{task}" if data == "demo" else task,
                data,
                content,
            ),
            [{"name": "accuracy", "dev": dev, "test": score}],
            coverage,
        )
        for task in ([tasks] if isinstance(tasks, str) else tasks)
        for seed, score in zip(seeds, tests, strict=True)
    ]


def table_of(*groups):
    return results_table(result for group in groups for result in group)


def rows_of(define, *groups, **wanted):
    """Each row's entries, by its group and label."""
    table = define(Study(choose_scope(table_of(*groups), wanted)))
    return {
        f"{row.group} {row.label}".strip(): {
            task.removeprefix("demo/"): entry for task, entry in row.entries.items()
        }
        for row in table.rows
    }
