"""The classifier's settings, under SentEval's names."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import Field

from untrained.errors import InputError, unknown
from untrained.settings import Count, Fraction, Natural, Settings, build

SENTEVAL_SEED = 1111  # its classifier's, by default
_OPTIMISERS = {
    kind.lower(): kind
    for kind in ("Adadelta", "Adagrad", "Adam", "Adamax", "ASGD", "RMSprop", "Rprop", "SGD")
}
_FIELDS_IN_EVERY_ID = 10  # those of the first release. New fields go after them.

# Labels, and so cell ids, rest on these. So they are not read from conf/, which users may edit.
NAMED: dict[str, dict[str, Any]] = {
    "paper": {},
    "prototyping": {
        "kfold": 5,
        "optim": "rmsprop",
        "batch_size": 128,
        "tenacity": 3,
        "epoch_size": 2,
    },
    "converged": {"classifier": "converged", "kfold": 5},
    "mteb": {"classifier": "mteb", "kfold": 5},
}
USED_BY_ALL = ("kfold", "standardise")  # the other settings are those of SentEval's classifier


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
    classifier: Literal["senteval", "converged", "mteb"] = "senteval"

    def __post_init__(self) -> None:
        super().__post_init__()
        _checked_optimiser(self.optim)
        unused = [n for n in self._changes_from({}) if n not in ("classifier", *USED_BY_ALL)]
        if self.classifier != "senteval" and unused:
            raise InputError(
                f"protocol={self.classifier} does not use {', '.join(unused)}: its only settings "
                "are kfold and standardise. For SentEval's classifier, use protocol=paper."
            )

    @classmethod
    def named(cls, name: str, **changes: Any) -> "Protocol":
        if name not in NAMED:
            raise unknown("protocol", name, NAMED)
        return build(cls, NAMED[name] | changes, "protocol")

    @property
    def converged(self) -> bool:
        return self.classifier == "converged"

    @property
    def uses_seed(self) -> bool:
        """Whether the same features can get another score with another seed."""
        return self.classifier == "senteval"

    @property
    def nearest(self) -> tuple[str, dict[str, Any]]:
        """The nearest named protocol, and the settings that differ from it."""
        every = {name: self._changes_from(settings) for name, settings in NAMED.items()}
        changes = {name: own for name, own in every.items() if "classifier" not in own}
        return min(changes.items(), key=lambda pair: len(pair[1]))

    @property
    def label(self) -> str:
        """As in `paper(nhid=50)`."""
        name, changes = self.nearest
        listed = ", ".join(f"{key}={value}" for key, value in changes.items())
        return f"{name}({listed})" if listed else name

    @property
    def identity(self) -> dict[str, Any]:
        """What a cell records. A later field at its default is left out, and so changes no id."""
        always = dict(list(asdict(self).items())[:_FIELDS_IN_EVERY_ID])
        return {"name": self.label, **always, **self._changes_from({})}

    def _changes_from(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The fields that differ from `settings`, or else from their defaults."""
        return {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if getattr(self, field.name) != settings.get(field.name, field.default)
        }


def protocol_from(given: str | Mapping[str, Any]) -> Protocol:
    return Protocol.named(given) if isinstance(given, str) else build(Protocol, given, "protocol")


def parse_optimiser(text: str) -> tuple[Any, dict[str, float]]:
    """Reads a string such as `sgd,lr=0.1` into a torch optimiser class and its options."""
    name, options = _checked_optimiser(text)
    return _optimiser(name), options


def _optimiser(name: str) -> Any:
    # Only now: torch is slow to import, and reports read protocols without it.
    return pkgutil.resolve_name(f"torch.optim:{_OPTIMISERS[name]}")


def _checked_optimiser(text: str) -> tuple[str, dict[str, float]]:
    name, *assignments = (part.strip() for part in text.split(","))
    if name not in _OPTIMISERS:
        raise unknown("optimiser", name, _OPTIMISERS)
    options = {}
    for assignment in assignments:
        option, _, value = assignment.partition("=")
        if option not in (known := _numeric_options(name)):
            raise unknown(f"{name} option", option, known)
        try:
            options[option] = float(value)
        except ValueError:
            raise InputError(f"optim={text!r}: {option} needs a number.") from None
        if not 0 <= options[option] < float("inf"):
            raise InputError(f"optim={text!r}: {option} must be finite and not negative.")
    if options.get("eps") == 0:
        raise InputError(f"optim={text!r}: eps must be above 0.")
    if options.get("rho", 0) > 1:
        raise InputError(f"optim={text!r}: rho must be at most 1.")
    if name == "sgd" and "lr" not in options:
        raise InputError("The sgd optimiser needs a learning rate, as in 'sgd,lr=0.1'.")
    return name, options


def _numeric_options(name: str) -> list[str]:
    return [
        option
        for option, parameter in inspect.signature(_optimiser(name)).parameters.items()
        if type(parameter.default) in (int, float) and option != "weight_decay"
    ]
