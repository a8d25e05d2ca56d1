"""`untrained encode`: sentence vectors for a text file, and the text file for a task."""

import argparse
import os
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from untrained.cli.options import add_data, listed
from untrained.errors import InputError, warn

if TYPE_CHECKING:
    from untrained.encoders.base import Encoder

_VALUES_AT_ONCE = 2**24  # 64 MB of features
_MOST_LINES_AT_ONCE = 16384
_REPEATS = 8  # sentences that come again at the end, whose rows must then be equal
_EXAMPLES = """\
examples:
  untrained encode --text in.txt --out out.npy encoder=esn dim=1024 vectors=hub
  untrained encode --text in.txt --out out.npy encoder=sif --fit in.txt --save sif.safetensors
  untrained encode --text more.txt --out more.npy --load sif.safetensors
  untrained encode --sentences-of CR,TREC --out sentences.txt      # for encoder=precomputed"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--text", type=Path, metavar="FILE", help="row i will be line i's vector")
    source.add_argument(
        "--sentences-of",
        metavar="TASKS",
        help="write the distinct sentences of these tasks, suites or tables (with commas) instead",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="what to write")
    add_data(parser)
    parser.add_argument(
        "--fit", type=Path, metavar="FILE", help="the corpus for tfidf, sif or ngrams"
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="save the encoder")
    parser.add_argument("--load", type=Path, metavar="FILE", help="use a saved encoder")
    parser.add_argument(
        "keys",
        nargs="*",
        metavar="KEY=VALUE",
        help="the encoder and its vectors (glove), as for `untrained run`",
    )


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    if arguments.text:
        _encode(arguments)
    else:
        _write_sentences(arguments.sentences_of, arguments.data, arguments.out)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    from untrained.io.outputs import check_replaceable, has_receipt

    if arguments.text and arguments.data:
        raise InputError("--data goes with --sentences-of, not with --text.")
    for_text = arguments.keys or arguments.fit or arguments.save or arguments.load
    if not arguments.text and for_text:
        raise InputError("--sentences-of takes only --data and --out.")
    tables = map(Path, listed(arguments.sentences_of or ""))
    settings = (key.partition("=") for key in arguments.keys)  # as in encoder.features=FILE
    values = (value.strip("'\"") for name, _, value in settings if "." in name)
    read = arguments.text, arguments.fit, arguments.load, *tables, *values
    taken = {os.path.realpath(os.path.expanduser(name)) for name in read if name}  # noqa: PTH111
    for output in filter(None, (arguments.out, arguments.save)):
        if output.is_dir():
            raise InputError(f"{output} is a folder. Name a file to write.")
        if str(output.resolve()) in taken:
            raise InputError(f"This command already reads or writes {output}. Choose another file.")
        taken.add(str(output.resolve()))
    if arguments.text:
        check_replaceable([arguments.out], has_receipt, "encode")
    if arguments.save:
        from untrained.encoders.saving import is_saved_encoder

        check_replaceable([arguments.save.expanduser()], is_saved_encoder, "encode")


def _write_sentences(names: str, data: str | None, out: Path) -> None:
    from untrained.io.files import write_text
    from untrained.io.lines import as_line
    from untrained.io.outputs import check_replaceable, has_receipt, keep_receipt
    from untrained.tasks.sources import data_source, load_tasks
    from untrained.text import as_text

    tasks = load_tasks(listed(names), data_source(data))
    lines = sorted({as_line(as_text(sentence)) for task in tasks for sentence in task.sentences()})
    repeats = lines[:: 1 + len(lines) // _REPEATS]
    text, end = ("".join(f"{line}\n" for line in own) for own in (lines, repeats))
    ours = text.encode(), (text + end).encode()
    check_replaceable([out], lambda _: has_receipt(out) or out.read_bytes() in ours, "encode")
    write_text(out, text + end)
    keep_receipt(out)
    print(
        f"Wrote {len(lines):,} sentences to {out}, and {len(repeats)} of them again to check the "
        "order. Encode every line, blank ones too, in order."
    )


def _encode(arguments: argparse.Namespace) -> None:
    from untrained.io.lines import stream_lines
    from untrained.io.outputs import keep_receipt

    rows = sum(1 for _ in stream_lines(arguments.text))  # finds a bad line before any work
    if not rows:
        raise InputError(f"{arguments.text} is empty.")
    encoder = _encoder(arguments.keys, arguments.load, arguments.text)
    if arguments.fit:
        encoder.fit(stream_lines(arguments.fit))
    if arguments.save:
        from untrained.encoders.saving import save_encoder

        save_encoder(encoder, arguments.save)
    _write_features(encoder, arguments.text, rows, arguments.out)
    keep_receipt(arguments.out)
    print(f"Wrote {rows:,} vectors of width {encoder.width:,} to {arguments.out}.")


def _encoder(keys: list[str], saved: Path | None, text: Path) -> "Encoder":
    from untrained.encoders.saving import load_encoder, saved_vectors
    from untrained.io.lines import stream_lines
    from untrained.sweeps.choices import Choice
    from untrained.sweeps.hydra.embedded import ENCODER_KEYS, check_keys, group_of, single_config
    from untrained.sweeps.loader import Loader
    from untrained.sweeps.request import Blueprint
    from untrained.sweeps.texts import check_glove_suits, reads_word_vectors

    check_keys(keys, ["vectors", "device", *(() if saved else ENCODER_KEYS)])
    config = single_config(keys, vectors=Choice.named("vectors", "glove"))
    names_vectors = "vectors" in map(group_of, keys)
    if not saved:
        blueprint = Blueprint.from_config(config)
        if not names_vectors and reads_word_vectors(blueprint.encoder):
            check_glove_suits(text, [*islice(stream_lines(text), _MOST_LINES_AT_ONCE)])
        return Loader().encoder(blueprint, config["seed"], config["device"])[0]
    identity, saved_keys = saved_vectors(saved)
    if not identity:  # it reads no word vectors
        return load_encoder(saved, device=config["device"])
    if not names_vectors:
        _require_glove(saved, identity, saved_keys)
    vectors, _ = Loader().vectors(Choice.from_config(config["vectors"]), config["seed"])
    return load_encoder(saved, vectors, device=config["device"])


def _require_glove(saved: Path, identity: dict[str, Any], keys: str | None) -> None:
    """Keeps the default vectors from being downloaded for an encoder that needs others."""
    from untrained.vectors.published import PUBLICATIONS

    glove = PUBLICATIONS["glove"]
    if keys == "vectors=glove" or (glove.state() == "whole" and glove.open().identity == identity):
        return
    raise InputError(
        f"{saved} needs the word vectors that it was saved with, {identity}. "
        f"Add {keys or 'the keys that name them, such as vectors=file vectors.path=FILE'}"
    )


def _write_features(encoder: "Encoder", text: Path, rows: int, out: Path) -> None:
    import numpy as np

    from untrained.evaluation.encoding import coverage_warnings
    from untrained.io.files import replacing
    from untrained.io.lines import stream_lines
    from untrained.progress import progress

    lines = stream_lines(text)
    at_once = min(_MOST_LINES_AT_ONCE, 1 + _VALUES_AT_ONCE // max(1, encoder.width))
    with replacing(out) as draft, draft.open("wb") as file, progress(str(text), rows) as advance:
        for start in range(0, rows, at_once):
            sentences = list(islice(lines, at_once))
            encoded: Any = encoder.encode(sentences)
            features = encoded.toarray() if encoder.sparse else encoded
            if len(features) != min(at_once, rows - start):
                raise InputError(f"{text} changed while it was being read.")
            if len(bad := np.flatnonzero(~np.isfinite(features).all(axis=1))):
                raise InputError(f"{text}, line {start + bad[0] + 1}: its vector is not finite.")
            if start == 0:
                shape = rows, features.shape[1]
                header = {"descr": features.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                for message in coverage_warnings(encoder.coverage(sentences)):
                    warn(f"{text}, first {len(sentences):,} lines: {message}.")
            file.write(features.tobytes())
            advance(len(features))
