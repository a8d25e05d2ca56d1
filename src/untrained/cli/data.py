"""`untrained data`: fills the cache ahead of a run, and shows what it holds."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="{fetch,list}")
    fetch = actions.add_parser(
        "fetch", help="download and prepare tasks, word vectors and checkpoints"
    )
    fetch.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="tasks, suites (downstream, probing, sts), vectors (glove, fasttext, word2vec) or "
        "checkpoints (elmo, infersent1, infersent2, or infersent for both); "
        "by default: downstream glove",
    )
    fetch.add_argument("--model", help="a hub model, for vectors=hub")
    fetch.add_argument("--revision", help="the model's branch, tag or commit")
    fetch.set_defaults(data_action=_fetch)
    listing = actions.add_parser("list", help="show what the cache holds, and whether it is whole")
    listing.set_defaults(data_action=_list)


def run(arguments: argparse.Namespace) -> int:
    arguments.data_action(arguments)
    return 0


def _fetch(arguments: argparse.Namespace) -> None:
    from untrained.encoders.trained.weight_files import CHECKPOINTS
    from untrained.errors import InputError, unknown
    from untrained.io.files import cache_folder
    from untrained.tasks.catalogue import ENTRIES, SUITES, Entry, find_entry
    from untrained.tasks.senteval.download import fetch_task
    from untrained.vectors.published import PUBLICATIONS
    from untrained.vectors.sources import HubVectors

    if arguments.revision and not arguments.model:
        raise InputError("--revision needs --model.")
    # Every name is checked before the first download, which may take long.
    entries: list[Entry] = []
    vectors, checkpoints = [], []
    models = {name: [name] for name in CHECKPOINTS} | {"infersent": ["infersent1", "infersent2"]}
    for name in arguments.names or ([] if arguments.model else ["downstream", "glove"]):
        if name.lower() in PUBLICATIONS:
            vectors.append(name.lower())
            continue
        if name.lower() in models:
            checkpoints += models[name.lower()]
            continue
        try:
            entries += map(find_entry, SUITES.get(name.lower(), [name]))
        except InputError:
            raise unknown("data", name, [*SUITES, *PUBLICATIONS, *models, *ENTRIES]) from None

    for entry in entries:
        fetch_task(entry)
        print(f"{entry.name} is ready.")
    for name in vectors:
        PUBLICATIONS[name].open()
        print(f"{name} is ready.")
    for name in checkpoints:
        _fetch_checkpoint(name)
        print(f"{name} is ready.")
    if arguments.model:
        HubVectors(arguments.model, arguments.revision).open()
        print(f"{arguments.model} is ready, in Hugging Face's own cache.")
    if entries or vectors or checkpoints:
        print(f"Cache: {cache_folder()}")


def _fetch_checkpoint(name: str) -> None:
    from untrained.encoders.trained.elmo import ELMo
    from untrained.encoders.trained.infersent import published_checkpoint

    if name == "elmo":
        ELMo()  # finds and checks its files, but builds no weights
    else:
        published_checkpoint(int(name.removeprefix("infersent")))


def _list(arguments: argparse.Namespace) -> None:
    from untrained.encoders.trained.weight_files import CHECKPOINTS, checkpoint_state
    from untrained.io.files import cache_folder
    from untrained.tasks.catalogue import ENTRIES
    from untrained.tasks.senteval.download import task_state
    from untrained.vectors.published import PUBLICATIONS

    states = {name: task_state(entry) for name, entry in ENTRIES.items()}
    states |= {name: publication.state() for name, publication in PUBLICATIONS.items()}
    states |= {name: checkpoint_state(name) for name in CHECKPOINTS}
    print(f"Cache: {cache_folder()}")
    for name, state in states.items():
        print(f"{name:<10} {state}")
