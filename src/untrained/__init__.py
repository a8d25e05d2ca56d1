"""Random sentence encoders on SentEval: how much of an encoder's score needs no training?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from untrained.encoders.boe import BOE
    from untrained.encoders.borep import BOREP
    from untrained.encoders.esn import ESN
    from untrained.encoders.randlstm import RandLSTM
    from untrained.errors import UntrainedError
    from untrained.evaluation.api import evaluate
    from untrained.vectors.sources import load_vectors

__version__ = "0.1.0"
__all__ = ["BOE", "BOREP", "ESN", "RandLSTM", "UntrainedError", "evaluate", "load_vectors"]

# Names are imported on first use, so that `import untrained` loads no heavy library.
_HOMES = {
    "BOE": "encoders.boe",
    "BOREP": "encoders.borep",
    "ESN": "encoders.esn",
    "RandLSTM": "encoders.randlstm",
    "UntrainedError": "errors",
    "evaluate": "evaluation.api",
    "load_vectors": "vectors.sources",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'untrained' has no attribute {name!r}")
    return getattr(import_module(f"untrained.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
