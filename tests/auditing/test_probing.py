"""Table 3 of an audit."""

import pandas as pd

from untrained.auditing.sections.probing import probing_sheets
from untrained.auditing.tables import Tables


def sheets_of(*scores):
    columns = ["task", "model", "seed", "dev", "test"]
    table = pd.DataFrame(scores, columns=columns).assign(encoder="m", standardised=False, caveat="")
    about = {"protocol": {"standardise": False}, "data": {}}
    return list(probing_sheets(Tables("m", about, [], {"scores": table, "average": table})))


def test_each_family_has_a_row_with_its_best_setting_on_dev():
    (sheet,) = sheets_of(
        *(("fr/BShift", "encoder", 1, 70, 71), ("fr/WC", "encoder", 1, 80, 81)),
        *(("fr/BShift", "random weights", 1, 55, 56), ("CR", "encoder", 1, 1, 1)),
        *(("fr/BShift", "ESN mean", 1, 60, 99), ("fr/BShift", "ESN max ReLU", 1, 61, 52)),
        ("fr/BShift", "ESN max ReLU", 2, 50, 54),
        *(("fr/WC", "ESN mean", 1, 40, 41), ("fr/WC", "ESN max", 1, 39, 99)),
        *(("fr/BShift", "NGrams + ESN max", 1, 62, 63), ("fr/WC", "NGrams + BOE mean", 1, 90, 91)),
        *(("fr/BShift", "NGrams", 1, 58, 59), ("fr/BShift", "majority class", 1, 50, 50)),
    )
    assert sheet.header == ["", "WC", "BShift"]
    assert [[text.value + text.spread for text in line] for b in sheet.blocks for line in b] == [
        ["guessing", "–", "50.0"],
        ["n-grams", "–", "59.0"],
        ["ESN", "41.0", "53.0±1.0"],
        ["n-grams + word vectors", "91.0", "63.0"],
        ["random weights, new table", "–", "56.0"],
        ["encoder", "81.0", "71.0"],
    ]


def test_each_corpus_has_its_own_table_and_other_tasks_have_none():
    scores = [(task, "encoder", 1, 70, 71) for task in ("fr/WC", "probing-ud/WC", "CR")]
    assert [sheet.title for sheet in sheets_of(*scores)] == ["Probing: fr", "Probing: probing-ud"]
    assert not sheets_of(scores[-1])
