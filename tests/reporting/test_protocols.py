"""A model has one row, unless two protocols were run on a task that has a classifier."""

from dataclasses import replace

import pytest

from tests.reporting.scores import scored, table_of
from untrained.errors import InputError
from untrained.reporting.defined import defined_section
from untrained.results.summary import summarise

STANDARDISED = "converged(standardise=True)"


def classified(task, test, protocol, encoder="boe", **settings):
    return scored(encoder, task, 50, test, seeds=[1, 2], protocol=protocol, **settings)


def similar(test, protocol="paper", encoder="boe"):
    metrics = [{"name": "spearman", "dev": None, "test": test}]
    return [replace(r, metrics=metrics) for r in classified("STSB-cosine", 0, protocol, encoder)]


def means(table):
    assert {entry.seeds for _, _, entry in table.entries()} <= {0, 2}  # no run counts twice
    return {row.title: [entry.mean for entry in row.entries.values()] for row in table.rows}


@pytest.fixture
def defined(tmp_path):
    def table(text, *groups):
        (tmp_path / "own.yaml").write_text(text)
        return defined_section(tmp_path / "own.yaml", table_of(*groups)).tables[0]

    return table


AUTOMATIC = classified("CR", 70, "paper"), similar(40), classified("own", 80, "converged")
AUDITED = (
    classified("CR", 70, "converged"),
    classified("CR", 72, STANDARDISED),
    similar(40),
    similar(30, encoder="bm25"),
)


def test_tasks_with_a_protocol_each_share_a_row_and_a_note(defined):
    (summary,) = summarise(table_of(*AUTOMATIC))
    named = defined("rows: {boe: {encoder: boe}}", *AUTOMATIC)
    for table in (summary, defined("title: Own", *AUTOMATIC), named):
        assert means(table) == {"boe": [70, 40, 80]}
        assert table.notes[-1] == "Protocol: paper, but converged on own."


def test_a_setting_that_is_swept_under_auto_gives_a_row_for_each_value():
    others = classified("CR", 71, "paper(standardise=True)"), classified("own", 81, STANDARDISED)
    (summary,) = summarise(table_of(*AUTOMATIC, *others, similar(40, "paper(standardise=True)")))
    assert means(summary) == {
        "boe": [70, 40, 80],
        "boe standardised": [71, 40, 81],
    }


def test_a_task_with_no_classifier_belongs_to_every_protocol(defined):
    (summary,) = summarise(table_of(*AUDITED))
    assert list(means(summary).values()) == [[None, 30], [70, 40], [72, 40]]
    rows = "rows: {BOE: {encoder: boe}, BM25: {encoder: bm25}}\n"
    table = defined(rows + "where: {protocol: converged, protocol.standardise: true}", *AUDITED)
    assert means(table) == {"BOE": [72, 40], "BM25": [None, 30]}
    curve = defined("x: protocol.standardise\nwhere: {encoder: boe}", *AUDITED)
    assert list(means(curve).values()) == [[70, 40], [72, 40]]


def test_protocols_that_compete_on_a_task_are_never_mixed(defined):
    with pytest.raises(InputError, match=r"protocol\.standardise = false, true"):
        defined("rows: {BOE: {encoder: boe}}", *AUDITED)


def test_batches_by_length_set_rows_apart_only_on_one_task():
    groups = [classified("CR", 70, "paper"), classified("own", 65, "paper", batches="length")]
    assert means(*summarise(table_of(*groups))) == {"boe": [70, 65]}
    assert len(means(*summarise(table_of(*groups, classified("own", 73, "paper"))))) == 2
