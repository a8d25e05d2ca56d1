"""From a column of labels to numbered classes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from untrained.errors import InputError, warn
from untrained.progress import say
from untrained.tasks.tables import fields
from untrained.tasks.tables.labels import combinations, slips, unlabelled_marks
from untrained.tasks.tables.options import Options
from untrained.tasks.tables.table import UserTable, where_in

_MOST_SHOWN = 30  # classes
_FEW_CLASSES = 20  # up to here, one more moves macro-F1 by 5% or more


def classes_in(
    tables: Sequence[UserTable], rows: Mapping[str, np.ndarray], options: Options
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's class, and the classes' names. The first split in `rows` must have them all."""
    labels = [label for t in tables for label in t.parse(t.columns.target, fields.parse_label)]
    source, first = tables[0].source, next(iter(rows.values()))
    keys = _keys(tables, labels, options)
    if options.kind is None and not options.combine_labels and fields.look_like_scores(set(labels)):
        raise InputError(f"{source}: the labels look like scores. Set `kind` to scores or classes.")
    names: dict[str, str] = {}
    for (key, label), _ in Counter(zip(keys, labels, strict=True)).most_common():
        names.setdefault(key, label)
    if options.drop_labels is None:
        check_strays(keys, names, partial(where_in, tables), options.metric)
    numbers = {key: number for number, key in enumerate(sorted({keys[row] for row in first}))}
    if len(numbers) == 1:
        row_kind = "training row" if "train" in rows else "row"
        raise InputError(f"{source}: every {row_kind} has the label {labels[first[0]][:40]!r}.")
    targets = np.array([numbers.get(key, -1) for key in keys], dtype=np.int64)
    kept = np.sort(np.concatenate([*rows.values()]))
    for row in kept[targets[kept] < 0]:
        was_dropped = keys.count(keys[row]) > sum(keys[other] == keys[row] for other in kept)
        dropped = " Its rows were dropped as copies or for their id: `keep_copies: true` or "
        raise InputError(
            f"{where_in(tables, row)}: the label {labels[row][:40]!r} is in no training row."
            f"{dropped + '`group: false` keeps them.' if was_dropped else ''} "
            "To leave such rows out, list it in `drop_labels`."
        )
    classes = tuple(names[key] for key in numbers)
    say_classes(source, classes, targets[kept])
    return targets, classes


def say_classes(source: str, classes: Sequence[str], targets: np.ndarray) -> None:
    shown = counts_shown(classes, np.bincount(targets, minlength=len(classes)))
    say(f"{source}: {len(targets):,} rows in {len(classes):,} classes: {shown}.")


def counts_shown(classes: Sequence[str], counts: np.ndarray) -> str:
    order = np.argsort(-counts, kind="stable")
    shown = [f"{classes[number][:40]!r} ({counts[number]:,})" for number in order[:_MOST_SHOWN]]
    if len(rest := counts[order[_MOST_SHOWN:]]):
        sizes = " to ".join(f"{size:,}" for size in sorted({rest.min(), rest.max()}))
        shown.append(f"and {len(rest):,} more ({sizes} each)")
    return ", ".join(shown)


def without_stray_marks(keys: Sequence[str]) -> dict[str, str]:
    """For each key, itself; but "pos" for "pos.", if that is among them."""
    known = dict.fromkeys(keys)
    return {key: bare if (bare := key.strip(".,;'\" ")) in known else key for key in known}


def _keys(tables: Sequence[UserTable], labels: list[str], options: Options) -> list[str]:
    """For each row, what the labels of one class have in common."""
    folded = [*map(fields.class_key, labels)]
    key_of = without_stray_marks(folded)
    parts = combinations(set(key_of.values()))
    if parts and not options.combine_labels:
        several = [row for row, key in enumerate(folded) if len(parts.get(key, ())) > 1]
        fractions = " If they are fractions, name the column with `score`."
        raise InputError(
            f"{where_in(tables, several[0])}: {labels[several[0]][:60]!r} looks like several "
            f"labels, as in {len(several):,} of {len(labels):,} rows. To predict each label, set "
            "`kind: multilabel`. To take each combination as a class, set `combine_labels: true`."
            f"{fractions if fields.look_like_scores(key_of) else ''}"
        )
    # Their order means nothing, except in [0, 1, 0].
    if not {part for own in parts.values() for part in own} <= {"0", "1", "0.0", "1.0"}:
        alike = defaultdict[frozenset[str], list[str]](list)
        for key, own in parts.items():
            alike[frozenset(own)].append(key)
        first = {key: min(same) for same in alike.values() for key in same}
        key_of = {key: first.get(bare, bare) for key, bare in key_of.items()}
    return [key_of[key] for key in folded]


def check_strays(
    keys: list[str], names: Mapping[str, str], where_is: Callable[[int], str], metric: str | None
) -> None:
    """`keys` has each use of a label, and `where_is` locates one by its index."""

    def listed(strays: Sequence[str]) -> str:
        lines = ["List them in `drop_labels` to leave them out, or set it to [] to keep them."]
        for stray in strays[:10]:
            count, where = keys.count(stray), where_is(keys.index(stray))
            more = f"; and {count - 1:,} more" if count > 1 else ""
            lines.append(f"  {names[stray][:40]!r}: {where}{more}")
        others = [f"  and {len(strays) - 10:,} other labels"] if len(strays) > 10 else []
        return "\n".join(lines + others)

    if marks := unlabelled_marks(names):
        raise InputError(f"These labels usually mark unlabelled rows. {listed(marks)}")
    if not (rare := slips(keys)):
        return
    if metric == "macro_f1" and len(names) <= _FEW_CLASSES:
        raise InputError(
            f"These labels may be slips, and macro-F1 would weigh each like a class. {listed(rare)}"
        )
    warn(f"These rare labels are read as classes, but may be slips. {listed(rare)}")
