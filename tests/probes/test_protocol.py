import subprocess
import sys
from dataclasses import dataclass

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from untrained import UntrainedError
from untrained.probes.protocol import NAMED, Protocol, parse_optimiser, protocol_from
from untrained.sweeps.choices import Choice, option_names

RELEASED_PAPER = {
    "name": "paper",
    "kfold": 10,
    "nhid": 0,
    "dropout": 0.0,
    "optim": "adam",
    "batch_size": 64,
    "tenacity": 5,
    "epoch_size": 4,
    "max_epoch": 200,
    "usepytorch": True,
    "standardise": False,
}
OPTIONS = {
    "adadelta": ["lr", "rho", "eps"],
    "adagrad": ["lr", "lr_decay", "initial_accumulator_value", "eps"],
    "adam": ["lr", "eps"],
    "adamax": ["lr", "eps"],
    "asgd": ["lr", "lambd", "alpha", "t0"],
    "rmsprop": ["lr", "alpha", "eps", "momentum"],
    "rprop": ["lr"],
    "sgd": ["lr", "momentum", "dampening"],
}


def test_a_label_says_what_differs_from_the_nearest_named_protocol():
    assert protocol_from("prototyping").label == "prototyping"
    assert protocol_from({"nhid": 50}).label == "paper(nhid=50)"
    assert Protocol.named("prototyping", nhid=5, kfold=2).label == "prototyping(kfold=2, nhid=5)"


def test_the_config_offers_the_named_protocols():
    assert option_names("protocol") == sorted(["auto", *NAMED])
    assert all(Choice.named("protocol", name).make("protocol").label == name for name in NAMED)


def test_mistyped_names_get_the_choices():
    with pytest.raises(UntrainedError, match="Did you mean 'paper'"):
        Protocol.named("papr")
    with pytest.raises(UntrainedError, match="Did you mean 'nhid'"):
        Protocol.named("paper", nhidd=1)


def test_a_new_field_enters_the_identity_only_when_it_is_set():
    @dataclass(eq=False)
    class Later(Protocol):
        novelty: int = 0

    assert Protocol().identity == Later().identity == RELEASED_PAPER
    assert Later(novelty=1).identity == RELEASED_PAPER | {"name": "paper(novelty=1)", "novelty": 1}


def test_a_named_protocol_needs_no_torch():
    program = (
        "import sys; from untrained.probes.protocol import NAMED, Protocol;"
        "[Protocol.named(name).identity for name in NAMED]; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


@st.composite
def optimisers(draw):
    name = draw(st.sampled_from(sorted(OPTIONS)))
    options = draw(st.dictionaries(st.sampled_from(OPTIONS[name]), st.floats(1e-9, 1)))
    return name, {"lr": 0.1} | options if name == "sgd" else options


def written(name, options, comma=","):
    return comma.join([name, *(f"{option}={value}" for option, value in options.items())])


@given(optimisers(), st.sampled_from([",", " , "]))
def test_an_optimiser_string_gives_torch_its_options(optimiser, comma):
    name, options = optimiser
    kind, read = parse_optimiser(written(name, options, comma))
    assert (kind.__name__.lower(), read) == optimiser
    assert options.items() <= kind([torch.zeros(1)], **read).defaults.items()


@given(optimisers(), st.integers(0, 3), st.floats(-2, 3) | st.sampled_from(["nan", "inf", "", "x"]))
@example(("adadelta", {}), 1, 2.0)
def test_a_value_is_refused_or_torch_takes_it(optimiser, place, value):
    name, options = optimiser
    option = OPTIONS[name][place % len(OPTIONS[name])]
    try:
        kind, read = parse_optimiser(written(name, options | {option: value}))
    except UntrainedError as error:
        assert f": {option} " in str(error)
        assert isinstance(value, str) or not 0 < value <= 1
    else:
        assert kind([torch.zeros(1)], **read).defaults[option] == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("adamw", "Did you mean 'adam'"),
        ("sgd", "learning rate"),
        ("adam,rate=1", "Choices: lr, eps"),
    ],
)
def test_bad_optimisers_are_named(text, message):
    with pytest.raises(UntrainedError, match=message):
        Protocol(optim=text)


def test_the_converged_protocol_has_its_own_label_and_no_seed():
    converged = Protocol.named("converged")
    assert converged.identity == RELEASED_PAPER | {
        "name": "converged",
        "kfold": 5,
        "classifier": "converged",
    }
    assert Protocol(classifier="converged").label == "converged(kfold=10)"
    assert Protocol(kfold=5).label == "paper(kfold=5)"
    assert Protocol().uses_seed and not converged.uses_seed


@pytest.mark.parametrize("change", [{"nhid": 50}, {"optim": "rmsprop"}, {"usepytorch": False}])
def test_the_converged_protocol_refuses_what_it_would_ignore(change):
    with pytest.raises(UntrainedError, match=f"does not use {next(iter(change))}:"):
        Protocol.named("converged", **change)
