"""From a column of targets to scores, answers or relevance."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from untrained.errors import InputError
from untrained.tasks.tables import fields
from untrained.tasks.tables.labels import unscored_mark
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UserTable, where_in

# With TRUE and FALSE as Excel writes them in other languages.
_YES = (
    "yes y true t good correct positive same match similar relevant duplicate equivalent "
    "paraphrase ja oui sí sì sim да wahr vrai verdadero verdadeiro vero waar prawda pravda sant "
    "sand sann tosi igaz doğru истина"
)
_NO = (
    "no n false f bad incorrect wrong negative different mismatch dissimilar irrelevant nein nee "
    "non não нет falsch faux falso onwaar fałsz nepravda falskt falsk usann epätosi hamis yanliş "
    "yanl\u0131ş ложь"
)
_ANSWERS = {
    **dict.fromkeys(_YES.split(), 1),
    **dict.fromkeys(_NO.split(), 0),
    **{no + gap + yes: 0 for no in ("no", "not", "non") for gap in " _-" for yes in _YES.split()},
}


def parse_relevance(field: Any) -> int:
    label = fields.class_key(fields.parse_label(field))
    if label.isdecimal() and len(label) < 10:
        return int(label)
    if label not in _ANSWERS:
        raise InputError(
            f"the label {label[:40]!r} is not yes, no or a whole number from 0 up. If another "
            "column says what is relevant, name it with `label`; if none does, set `label: false`."
        )
    return _ANSWERS[label]


def parse_answer(field: Any) -> int:
    label = fields.class_key(fields.parse_label(field))
    if (answer := int(label) if label in ("0", "1") else _ANSWERS.get(label)) is None:
        raise InputError(f"the label {label[:40]!r} is not 1 or 0, yes or no, true or false.")
    return answer


def scores_in(
    tables: Sequence[UserTable], rows: dict[str, np.ndarray], options: Options
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's score, and no classes."""
    parsed = []
    for table in tables:
        written = table.fields(table.columns.target)
        try:
            decimal = options.decimal or fields.find_decimal(written, table.delimiter)
        except InputError as error:
            raise InputError(f"{table.source}: {error}") from None
        parsed += table.parse(table.columns.target, partial(fields.parse_score, decimal=decimal))
    scores = np.array(parsed)
    for split, own in rows.items():
        if scores[own].min() == scores[own].max():
            raise InputError(
                f"{where_in(tables, own[0])}: every {split} score is {scores[own[0]]:g}, "
                "so there is nothing to correlate."
            )
    if options.drop_labels is None and (mark := unscored_mark(parsed)) is not None:
        raise InputError(
            f"{where_in(tables, parsed.index(mark))}: the score {mark:g}, in "
            f"{parsed.count(mark):,} of {len(parsed):,} rows, is off the others' scale and may "
            "mark unscored rows. List it in `drop_labels` to leave them out, or set that to [] "
            "to keep them."
        )
    return scores, ()
