from .auditing.leaks import check_leaks as check_leaks
from .auditing.steps import audit as audit
from .encoders.adapters.endpoint import Endpoint as Endpoint
from .encoders.adapters.projected import Projected as Projected
from .encoders.adapters.vectorizer import SentenceVectorizer as SentenceVectorizer
from .encoders.lexical.bm25 import BM25 as BM25
from .encoders.lexical.lsa import LSA as LSA
from .encoders.lexical.ngrams import NGrams as NGrams
from .encoders.lexical.sif import SIF as SIF
from .encoders.lexical.tfidf import TFIDF as TFIDF
from .encoders.random.boe import BOE as BOE
from .encoders.random.borep import BOREP as BOREP
from .encoders.random.dan import DAN as DAN
from .encoders.random.esn import ESN as ESN
from .encoders.random.randlstm import RandLSTM as RandLSTM
from .encoders.random.randtransformer import RandTransformer as RandTransformer
from .encoders.saving import load_encoder as load_encoder
from .encoders.saving import save_encoder as save_encoder
from .encoders.trained.elmo import ELMo as ELMo
from .encoders.trained.hub import HubEncoder as HubEncoder
from .encoders.trained.infersent import InferSent as InferSent
from .errors import UntrainedError as UntrainedError
from .probes.converged import ConvergedClassifier as ConvergedClassifier
from .sweeps.direct import evaluate as evaluate
from .vectors.sources import load_vectors as load_vectors

__version__: str
