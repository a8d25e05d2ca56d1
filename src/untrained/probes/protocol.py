"""The classifier's settings, under SentEval's names."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import torch
from pydantic import Field

from untrained.errors import InputError, unknown
from untrained.settings import Count, Fraction, Natural, Settings, build

SENTEVAL_SEED = 1111  # its classifier's, by default
_OPTIMISERS: dict[str, Any] = {
    kind.lower(): getattr(torch.optim, kind)
    for kind in ("Adadelta", "Adagrad", "Adam", "Adamax", "ASGD", "RMSprop", "Rprop", "SGD")
}


@dataclass(eq=False)
class Protocol(Settings):
    """The defaults are the paper's."""

    kfold: Annotated[int, Field(ge=2)] = 10
    nhid: Natural = 0
    dropout: Fraction = 0.0
    optim: str = "adam"
    batch_size: Count = 64
    tenacity: Natural = 5
    epoch_size: Count = 4
    max_epoch: Natural = 200
    usepytorch: bool = True  # False: scikit-learn's logistic regression
    standardise: bool = False  # not in SentEval: by the mean and deviation of a fit's training rows

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_optimiser(self.optim)


NAMED: dict[str, dict[str, Any]] = {
    "paper": {},
    "prototyping": {
        "kfold": 5,
        "optim": "rmsprop",
        "batch_size": 128,
        "tenacity": 3,
        "epoch_size": 2,
    },
}


def protocol_from(given: str | Mapping[str, Any]) -> Protocol:
    if isinstance(given, str) and given not in NAMED:
        raise unknown("protocol", given, NAMED)
    return build(Protocol, NAMED[given] if isinstance(given, str) else given, "protocol")


def protocol_label(protocol: Protocol) -> str:
    """The nearest named protocol and what differs from it, as in `paper(nhid=50)`."""
    changes = {
        name: [
            f"{key}={value}"
            for key, value in asdict(protocol).items()
            if value != settings.get(key, getattr(Protocol, key))
        ]
        for name, settings in NAMED.items()
    }
    name = min(changes, key=lambda name: len(changes[name]))
    return f"{name}({', '.join(changes[name])})" if changes[name] else name


def parse_optimiser(text: str) -> tuple[Any, dict[str, float]]:
    """Reads a string such as `sgd,lr=0.1` into a torch optimiser class and its options."""
    name, *assignments = (part.strip() for part in text.split(","))
    if name not in _OPTIMISERS:
        raise unknown("optimiser", name, _OPTIMISERS)
    optimiser = _OPTIMISERS[name]
    numeric = [
        option
        for option, parameter in inspect.signature(optimiser).parameters.items()
        if type(parameter.default) in (int, float) and option != "weight_decay"
    ]
    options = {}
    for assignment in assignments:
        option, _, value = assignment.partition("=")
        if option not in numeric:
            raise unknown(f"{name} option", option, numeric)
        try:
            options[option] = float(value)
        except ValueError:
            raise InputError(f"optim={text!r}: {option} needs a number.") from None
        if not 0 <= options[option] < float("inf"):
            raise InputError(f"optim={text!r}: {option} must be finite and not negative.")
    if options.get("eps") == 0:
        raise InputError(f"optim={text!r}: eps must be above 0.")
    if name == "sgd" and "lr" not in options:
        raise InputError("The sgd optimiser needs a learning rate, as in 'sgd,lr=0.1'.")
    return optimiser, options
