"""Random sentence encoders on SentEval: how much of an encoder's score needs no training?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from untrained.auditing.api import audit
    from untrained.auditing.leaks import check_leaks
    from untrained.encoders.boe import BOE
    from untrained.encoders.borep import BOREP
    from untrained.encoders.dan import DAN
    from untrained.encoders.elmo import ELMo
    from untrained.encoders.esn import ESN
    from untrained.encoders.hub import HubEncoder
    from untrained.encoders.infersent import InferSent
    from untrained.encoders.projected import Projected
    from untrained.encoders.randlstm import RandLSTM
    from untrained.encoders.randtransformer import RandTransformer
    from untrained.encoders.saving import load_encoder, save_encoder
    from untrained.encoders.sif import SIF
    from untrained.encoders.tfidf import TFIDF
    from untrained.encoders.vectorizer import SentenceVectorizer
    from untrained.errors import UntrainedError
    from untrained.evaluation.api import evaluate
    from untrained.vectors.sources import load_vectors

__version__ = "0.1.0"
__all__ = [
    "BOE",
    "BOREP",
    "DAN",
    "ESN",
    "SIF",
    "TFIDF",
    "ELMo",
    "HubEncoder",
    "InferSent",
    "Projected",
    "RandLSTM",
    "RandTransformer",
    "SentenceVectorizer",
    "UntrainedError",
    "audit",
    "check_leaks",
    "evaluate",
    "load_encoder",
    "load_vectors",
    "save_encoder",
]

# Names are imported on first use, so that `import untrained` loads no heavy library.
_HOMES = {
    "BOE": "encoders.boe",
    "BOREP": "encoders.borep",
    "DAN": "encoders.dan",
    "ESN": "encoders.esn",
    "SIF": "encoders.sif",
    "TFIDF": "encoders.tfidf",
    "ELMo": "encoders.elmo",
    "HubEncoder": "encoders.hub",
    "InferSent": "encoders.infersent",
    "Projected": "encoders.projected",
    "RandLSTM": "encoders.randlstm",
    "RandTransformer": "encoders.randtransformer",
    "SentenceVectorizer": "encoders.vectorizer",
    "UntrainedError": "errors",
    "audit": "auditing.api",
    "check_leaks": "auditing.leaks",
    "evaluate": "evaluation.api",
    "load_encoder": "encoders.saving",
    "load_vectors": "vectors.sources",
    "save_encoder": "encoders.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'untrained' has no attribute {name!r}")
    return getattr(import_module(f"untrained.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
