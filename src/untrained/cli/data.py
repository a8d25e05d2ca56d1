"""`untrained data`: fills the cache ahead of a run, shows what it holds, and writes tasks out."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple


class _Item(NamedTuple):
    fetch: Callable[[], object]
    state: Callable[[], str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="{fetch,list,write}")
    fetch = actions.add_parser(
        "fetch", help="download and prepare tasks, word vectors and checkpoints"
    )
    fetch.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="tasks, suites (downstream, probing, probing-ud, sts, embedding, study, tatoeba, "
        "xquad), vectors (glove, fasttext, word2vec) or "
        "checkpoints (elmo, infersent1, infersent2, or infersent for both); "
        "by default: downstream glove",
    )
    fetch.add_argument("--model", help="a hub model, for vectors=hub")
    fetch.add_argument("--revision", help="the model's branch, tag or commit")
    fetch.set_defaults(data_action=_fetch)
    listing = actions.add_parser("list", help="show what the cache holds, and whether it is whole")
    listing.set_defaults(data_action=_list)
    write = actions.add_parser("write", help="write a corpus's probing tasks in SentEval's format")
    write.add_argument("tasks", metavar="TASKS", help="probing:PATH or probing-ud, or one task")
    write.add_argument("--out", required=True, type=Path, help="they go into its folder `probing`")
    write.add_argument("--data", help="a folder with probing-ud's treebanks, to download nothing")
    write.set_defaults(data_action=_write)


def run(arguments: argparse.Namespace) -> int:
    arguments.data_action(arguments)
    return 0


def _items() -> dict[str, _Item]:
    """All that the cache can hold, by name."""
    from untrained.encoders.trained.weight_files import CHECKPOINTS, checkpoint_state
    from untrained.tasks.catalogue import ALL_ENTRIES, ENGLISH_PROBING
    from untrained.tasks.download import fetch_task, task_state
    from untrained.tasks.probing.english import english_state, english_tasks
    from untrained.vectors.published import PUBLICATIONS

    items = {}
    for name, entry in ALL_ENTRIES.items():
        items[name] = _Item(partial(fetch_task, entry), partial(task_state, entry))
    items[ENGLISH_PROBING] = _Item(english_tasks, english_state)
    for name, publication in PUBLICATIONS.items():
        items[name] = _Item(publication.open, publication.state)
    for name in CHECKPOINTS:
        items[name] = _Item(partial(_fetch_checkpoint, name), partial(checkpoint_state, name))
    return items


def _fetch(arguments: argparse.Namespace) -> None:
    from untrained.errors import InputError, unknown
    from untrained.io.files import cache_folder
    from untrained.tasks.catalogue import SUITES, find_entry
    from untrained.vectors.sources import HubVectors

    if arguments.revision and not arguments.model:
        raise InputError("--revision needs --model.")
    items, wanted = _items(), list[str]()
    groups = {suite: tasks for suite, tasks in SUITES.items() if suite not in items}
    groups["infersent"] = ["infersent1", "infersent2"]
    # Every name is checked before the first download, which may take long.
    for name in arguments.names or ([] if arguments.model else ["downstream", "glove"]):
        try:
            members = groups.get(name.lower(), [name.lower()])
            wanted += [one if one in items else find_entry(one).name for one in members]
        except InputError:
            raise unknown("data", name, [*groups, *filter(_is_shown, items)]) from None
    for name in wanted:
        items[name].fetch()
        print(f"{name} is ready.")
    if arguments.model:
        HubVectors(arguments.model, arguments.revision).open()
        print(f"The embedding table of {arguments.model} is ready, in Hugging Face's own cache.")
    if wanted:
        print(f"Cache: {cache_folder()}")


def _fetch_checkpoint(name: str) -> None:
    from untrained.encoders.trained.elmo import ELMo
    from untrained.encoders.trained.infersent import published_checkpoint

    if name == "elmo":
        ELMo()  # finds and checks its files, but builds no weights
    else:
        published_checkpoint(int(name.removeprefix("infersent")))


def _write(arguments: argparse.Namespace) -> None:
    from untrained.tasks.probing.writing import write_tasks
    from untrained.tasks.sources import data_source, find_tasks

    tasks = find_tasks(arguments.tasks, data_source(arguments.data))
    print(*write_tasks(tasks, arguments.out), sep="\n")


def _list(arguments: argparse.Namespace) -> None:
    from untrained.io import vector_cache
    from untrained.io.files import cache_folder

    print(f"Cache: {cache_folder()}")
    for name, item in _items().items():
        if (state := item.state()) != "absent" or _is_shown(name):
            print(f"{name:<13} {state}")
    print(f"Encoded texts: {vector_cache.state()}")


def _is_shown(name: str) -> bool:
    """One of Tatoeba's languages stands for the rest, and one of XQuAD's."""
    from untrained.tasks.catalogue import ALL_ENTRIES, SHOWN_NAMES

    return name in SHOWN_NAMES or name not in ALL_ENTRIES
