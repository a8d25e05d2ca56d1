"""Tasks and benchmarks of the `mteb` package, which does the downloading, as tasks of ours."""

import sys
from collections.abc import Iterable, Iterator
from copy import copy
from importlib.util import find_spec
from itertools import product
from typing import Any

from untrained.errors import InputError, describe, unknown, warn
from untrained.io.downloads import is_offline
from untrained.progress import progress, say
from untrained.tasks.embedding.mteb_rows import converted
from untrained.tasks.embedding.mteb_scope import PREFIX, NotTaken, check_taken
from untrained.tasks.task import Task


def is_mteb(item: object) -> bool:
    """`mteb:NAME`, perhaps with `/SUBSET` and `@SPLIT`; or the package's task or benchmark."""
    if isinstance(item, str):
        return item.startswith(PREFIX)
    package = sys.modules.get("mteb")
    return package is not None and isinstance(item, package.AbsTask | package.Benchmark)


def mteb_tasks(item: Any) -> Iterator[tuple[str, Task]]:
    """A task for each subset and split, with what names it in `tasks=`."""
    own = _named(item.removeprefix(PREFIX)) if isinstance(item, str) else item
    if not _is_collection(own):
        check_taken(own)
        yield from _parts(own)
        return
    name, taken = PREFIX + getattr(own, "metadata", own).name, []
    members, left_out = [*_members(own)], []
    for member in members:
        try:
            check_taken(member)
            taken.append(member)
        except NotTaken as error:
            left_out.append(error)
    if not taken:
        raise InputError(f"None of the tasks of {name} can be scored here.{_lines(left_out[:3])}")
    if left_out:
        warn(
            f"{name} has {len(members)} tasks. These are left out, so an average over the others "
            f"is not MTEB's mean:{_lines(left_out)}"
        )
    for member in taken:
        try:
            yield from _parts(copy(member))  # or the package's own object would keep the rows
        except NotTaken as error:
            warn(f"{name} goes on without a task. {error}")


def _lines(errors: Iterable[Exception]) -> str:
    return "".join(f"\n  {error}" for error in errors)


def _is_collection(own: Any) -> bool:
    """A benchmark, or an aggregate task."""
    return getattr(own, "is_aggregate", True)


def _members(own: Any) -> Iterator[Any]:
    for member in own.tasks:
        yield from _members(member) if _is_collection(member) else [member]


def _parts(own: Any) -> Iterator[tuple[str, Task]]:
    name, parts = own.metadata.name, list(product(own.hf_subsets, own.eval_splits))
    _load(own)
    if len(parts) > 1:
        say(f"{PREFIX}{name} is {len(parts):,} tasks here. MTEB's score is the mean of theirs.")
    for subset, split in parts:
        label = name if subset == "default" else f"{name}/{subset}"
        label += "" if [split] == list(own.metadata.eval_splits) else f"@{split}"
        yield PREFIX + label, converted(own, subset, split, f"mteb/{label}")


def _named(wanted: str) -> Any:
    if not find_spec("mteb"):
        raise InputError(
            f"{PREFIX}{wanted} needs an extra, from Python 3.11 up: "
            "pip install '.[mteb]' in the checkout"
        )
    import mteb

    path, _, split = wanted.partition("@")
    name, _, subset = path.partition("/")
    try:
        own: Any = mteb.get_task(name)
    except KeyError as no_task:
        try:
            own = mteb.get_benchmark(name)
        except KeyError as no_benchmark:
            hints = (f" {e.args[0]}" for e in (no_task, no_benchmark) if "Did you" in e.args[0])
            raise InputError(
                f"The mteb package has no task or benchmark {name!r}.{next(hints, '')}"
            ) from None
    if _is_collection(own) and (subset or split):
        raise InputError(f"{PREFIX}{name} is several tasks. Choose a subset or split of one.")
    if subset:
        if subset not in own.hf_subsets:
            raise unknown(f"subset of {name}", subset, own.hf_subsets)
        own.hf_subsets = [subset]
    if split:
        if split not in own.eval_splits:
            raise unknown(f"split of {name}", split, own.eval_splits)
        own.filter_eval_splits([split])
    return own


def _load(own: Any) -> None:
    from huggingface_hub import constants

    name = PREFIX + own.metadata.name
    if not own.data_loaded:
        if is_offline() and not constants.HF_HUB_OFFLINE:
            raise InputError(
                f"Offline mode is on, and the mteb package would download {name}. To read it "
                "from Hugging Face's cache, set HF_HUB_OFFLINE=1 too."
            )
        try:
            with progress(f"Loading {name}", None):
                own.load_data()
        except Exception as error:  # the libraries' failures share no base class
            if not own.metadata.is_public:
                raise NotTaken(own, "is not public, and cannot be loaded.") from error
            raise InputError(f"The mteb package cannot load {name}. {describe(error)}") from error
    if hasattr(own, "convert_v1_dataset_format_to_v2"):
        own.convert_v1_dataset_format_to_v2(num_proc=None)
