"""Every name, argument and flag of version 0.1.0 is still there."""

import inspect
import pkgutil
import re
from importlib import import_module

import pytest

import untrained
from tests.released.program import command
from tests.released.recorded import SURFACE

TARGETS = {option["_target_"] for option in SURFACE["options"].values() if option.get("_target_")}
IN_MODULES = {
    "encoders.base": "Encoder TextEncoder",
    "encoders.boe": "BOE",
    "encoders.borep": "BOREP",
    "encoders.dan": "DAN",
    "encoders.elmo": "ELMo",
    "encoders.elmo.encoder": "ELMo",
    "encoders.esn": "ESN",
    "encoders.hub": "HubEncoder",
    "encoders.infersent": "InferSent",
    "encoders.projected": "Projected",
    "encoders.randlstm": "RandLSTM",
    "encoders.randtransformer": "RandTransformer",
    "encoders.sif": "SIF",
    "encoders.tfidf": "TFIDF",
    "encoders.vectorizer": "SentenceVectorizer",
    "encoders.words": "Reader WordEncoder",
    "initialisers": "generator_for",
    "settings": "Positive",
    "vectors.cache": "_reopen",
}


@pytest.mark.parametrize("name", SURFACE["arguments"])
def test_a_public_name_takes_its_arguments_in_their_order(name):
    released = SURFACE["arguments"][name]
    signature = inspect.signature(pkgutil.resolve_name(f"untrained.{name}"))
    positional = [argument for argument, kind in released.items() if kind != "KEYWORD_ONLY"]
    by_name = {argument: argument for argument in released}
    signature.bind(**by_name)
    assert signature.bind_partial(*positional).arguments.items() <= by_name.items()
    assert name in [*untrained.__all__, "senteval.SE"]


def test_bad_input_raises_the_public_error():
    with pytest.raises(untrained.UntrainedError):
        untrained.load_vectors("no such file")


@pytest.mark.parametrize("target", sorted(TARGETS))
def test_a_target_can_be_imported(target):
    assert callable(pkgutil.resolve_name(target))


@pytest.mark.parametrize("module", IN_MODULES)
def test_a_module_keeps_its_names(module):
    for name in IN_MODULES[module].split():
        value = getattr(import_module(f"untrained.{module}"), name)
        assert value is getattr(untrained, name, value)


@pytest.mark.parametrize("name", SURFACE["flags"])
def test_a_command_lists_its_flags(name):
    assert set(SURFACE["flags"][name]) <= set(re.findall(r"--[\w-]+", command(f"{name} --help")))


@pytest.mark.parametrize(
    "choice",
    [
        *(f"experiment={name}" for name in SURFACE["experiments"]),
        *(f"vectors={name}" for name in ("glove", "fasttext", "word2vec")),
    ],
)
def test_a_choice_that_needs_a_download_still_composes(choice):
    assert "encoder:" in command(f"run {choice} --cfg job")


def test_the_version_is_printed():
    assert command("--version").split() == ["untrained", untrained.__version__]
