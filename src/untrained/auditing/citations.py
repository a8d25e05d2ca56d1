"""What to cite for each task and method. The keys are those of references.bib."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from untrained.tasks.catalogue import ALL_ENTRIES, ENGLISH_PROBING, SUITES

PAPER, SENTEVAL, MTEB = "wieting2019training", "conneau2018senteval", "muennighoff2022mteb"
_BEIR, _PROBING, _TF_IDF = "thakur2021beir", "conneau2018cram", "sparckjones1972statistical"

_DATA = {  # by a task's name, up to its hyphen
    "MR": ["pang2005seeing"],
    "CR": ["hu2004mining"],
    "MPQA": ["wiebe2005annotating"],
    "SUBJ": ["pang2004sentimental"],
    "SST2": ["socher2013recursive"],
    "SST5": ["socher2013recursive"],
    "TREC": ["li2002learning"],
    "SICK": ["marelli2014sick"],
    "MRPC": ["dolan2005automatically"],
    "STSB": ["cer2017semeval"],
    "SNLI": ["bowman2015large"],
    "STS12": ["agirre2012semeval"],
    "STS13": ["agirre2013sem"],
    "STS14": ["agirre2014semeval"],
    "STS15": ["agirre2015semeval"],
    "STS16": ["agirre2016semeval"],
    **{task: [_PROBING] for task in SUITES["probing"]},
    "SciFact": ["wadden2020fact", _BEIR],
    "NFCorpus": ["boteva2016full", _BEIR],
    "ArguAna": ["wachsmuth2018retrieval", _BEIR],
    "WikiQA": ["yang2015wikiqa"],
    "Banking77": ["casanueva2020efficient"],
    "CLINC150": ["larson2019evaluation"],
    "StackOverflow": ["xu2015short"],
    "GoEmotions": ["demszky2020goemotions"],
    "Tatoeba": ["artetxe2019massively"],
    "XQuAD": ["artetxe2020cross"],
}
_BY_SOURCE = {"mteb": [MTEB], ENGLISH_PROBING: [_PROBING, "nivre2020universal"]}  # before a slash

BM25 = "BM25", ["robertson2009probabilistic"]
# By a pattern for the titles of baselines: what a paper calls them, and what it cites.
BASELINES = {
    r"\bNGrams\b": ("tf-idf on word and character n-grams", [_TF_IDF]),
    r"\bBM25\b": BM25,
    r"\bLSA\b": ("latent semantic analysis", ["deerwester1990indexing"]),
    r"\bBOE\b": ("pooled word vectors", [PAPER]),
    r"\bSIF\b": ("word vectors weighted by smooth inverse frequency", ["arora2017simple"]),
    r"\bTFIDF\b": ("word vectors weighted by tf-idf", [_TF_IDF]),
    r"\bBOREP\b": ("random projections of word vectors", [PAPER]),
    r"\bRandLSTM\b": ("a random LSTM", [PAPER]),
    r"\bESN\b": ("an echo state network", ["jaeger2001echo", PAPER]),
    r"\bDAN\b": ("a random deep averaging network", ["iyyer2015deep"]),
    r"\bRandTransformer\b": ("a random Transformer", ["vaswani2017attention"]),
    r"^random weights$": ("the encoder's architecture with random weights", []),
    r"^random weights, table kept": ("random layers over the encoder's embedding table", []),
    r" \+ ": ("lexical features joined to word vectors", []),
    " fused with ": (
        "reciprocal rank fusion of BM25 and word vectors",
        ["cormack2009reciprocal"],
    ),
}
VECTORS = {
    "glove": ("GloVe", ["pennington2014glove"]),
    "fasttext": ("fastText", ["mikolov2018advances"]),
    "word2vec": ("word2vec", ["mikolov2013distributed"]),
}


def keys_of_task(task: str) -> list[str]:
    """None for generated data and a user's own."""
    if task in ALL_ENTRIES:
        return _DATA.get(task.partition("-")[0], [])
    source, _, name = task.rpartition("/")
    is_built = name in SUITES["probing"] and source not in ("", "demo", "own")
    return _BY_SOURCE.get(source.partition("/")[0], [_PROBING] if is_built else [])


@cache
def entries() -> dict[str, str]:
    text = Path(__file__).with_name("references.bib").read_text("utf-8")
    return {found[1]: found[0] for found in re.finditer(r"(?ms)^@\w+\{(\w+),.*?^\}\n", text)}


def bibtex(keys: Iterable[str]) -> str:
    return "\n".join(entries()[key] for key in sorted({*keys}))


def in_words(key: str) -> str:
    """As in `Wieting and Kiela, 2019`."""
    fields = dict(re.findall(r"(?m)^  (\w+) = \{(.*)\},$", entries()[key]))
    authors = re.sub(r'\{\\"(\w)\}', "\\1\N{COMBINING DIAERESIS}", fields["author"]).split(" and ")
    names = [unicodedata.normalize("NFC", author.partition(",")[0]) for author in authors]
    return f"{' and '.join(names) if len(names) < 3 else names[0] + ' et al.'}, {fields['year']}"
