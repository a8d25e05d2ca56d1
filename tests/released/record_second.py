"""Wrote `written/second/` with the second release. Never run it with a later one.

git worktree add ../released 6223494
PYTHONPATH=../released/src python -m tests.released.record_second
"""

import json
import os
import pickle
import shutil
import socket
import sys
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline

import untrained
from tests.released import program
from tests.released.program import FILE, SMALL_DEMO, TEXTS, command

HERE = Path(__file__).parent.absolute()
SWEEPS = [
    f"encoder=boe,borep dim=8 seed=10,100 tasks=[TREC,SICK-R] {SMALL_DEMO} protocol=paper",
    f"encoder=ngrams,hub encoder.model=model tasks=[TREC] train_size=32,null {SMALL_DEMO} "
    "protocol=converged",
    f"encoder=boe,hub encoder.model=model tasks=embedding {SMALL_DEMO} protocol=mteb",
    f"encoder=sif tasks=[reviews.csv] {FILE} protocol=converged",
]


def audit(store):
    """Of a DataFrame, which it copies into the store, and of a generated task."""
    return untrained.audit(
        import_module("my_models").Letters(),
        [pd.read_csv("reviews.csv"), "TREC"],
        data="demo",
        vectors=untrained.load_vectors("vectors.txt"),
        baselines=["boe", "borep"],
        store=store,
        out=None,
        overrides=["launcher=serial"],
    )


def features(encoder):
    rows = encoder.encode(TEXTS)
    return (rows.toarray() if hasattr(rows, "toarray") else rows).round(6).tolist()


def saveable_encoders():
    ngrams = untrained.NGrams(max_features=6).fit(program.corpus())
    projected = untrained.Projected(ngrams, dim=3)
    return program.word_encoders() | {"ngrams": ngrams, "projected ngrams": projected}


def picklable_encoders():
    vectors = untrained.load_vectors("vectors.txt")
    return {
        **saveable_encoders(),
        **program.other_encoders(),
        "object": import_module("my_models").Letters(),
        "table": untrained.BOE(untrained.load_vectors("hub:model")),
        "hub": untrained.HubEncoder("model", layer=1, prefix="very "),
        "infersent": untrained.InferSent(vectors, version=2, checkpoint="infersent.pkl"),
        "elmo": untrained.ELMo(options="elmo.json", checkpoint="elmo.hdf5", layers="top"),
    }


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main():
    folder, written = Path(tempfile.gettempdir(), "second"), HERE / "written" / "second"
    shutil.copytree(HERE / "inputs", folder)
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    os.environ |= {"UNTRAINED_CACHE": str(folder / "cache"), "UNTRAINED_OFFLINE": "1"}
    os.environ["LOGNAME"] = "someone"
    socket.gethostname = lambda: "elsewhere"
    shutil.rmtree(written, ignore_errors=True)
    (written / "encoders").mkdir(parents=True)

    for keys in SWEEPS:
        command(f"run -m {keys} launcher=serial")
    audit("store").save("audit")
    shutil.copy("audit/audit.json", written)
    command(f"export --out {written}/results.csv")
    with tarfile.open(written / "store.tar.xz", "w:xz") as archive:
        archive.add("store", filter=anonymous)

    seen, pipelines, reviews = {"saved": {}, "pickled": {}}, {}, pd.read_csv("reviews.csv")
    for name, encoder in saveable_encoders().items():
        untrained.save_encoder(
            encoder, written / "encoders" / f"{name.replace(' ', '-')}.safetensors"
        )
        seen["saved"][name.replace(" ", "-")] = features(encoder)
    for name, encoder in picklable_encoders().items():
        if hasattr(vectors := getattr(encoder, "word_vectors", None), "path"):
            vectors.path = Path("vectors.txt")  # a pickle names the file, which must move with it
        steps = untrained.SentenceVectorizer(encoder), untrained.ConvergedClassifier()
        pipelines[name] = pipeline = make_pipeline(*steps).fit(reviews["text"], reviews["label"])
        probabilities = pipeline.predict_proba(TEXTS).tolist()
        seen["pickled"][name] = [features(pipeline[0].encoder_), probabilities]
    # Transformers' own objects would open only in the version that pickled them.
    hub = vars(pipelines["hub"][0].encoder_)
    del hub["_model"]
    hub["_snapshot"] = hub["_snapshot"]._replace(folder=Path("model"))
    (written / "pipelines.pickle").write_bytes(pickle.dumps(pipelines))
    (written / "seen.json").write_text(json.dumps(seen) + "\n")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
