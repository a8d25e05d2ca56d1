"""Steps that open the first release's files, or compute numbers that its files hold.

They run in a copy of `inputs/` and `written/`, and return what they saw as JSON values. `record.py`
ran them with that release. A failing step is a broken promise: mend the product, not the step.
"""

import csv
import dataclasses
import io
import json
import pickle
import re
import shlex
import shutil
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import untrained
from untrained.cli import main

TEXTS = ["The film isn't bad.", ["The", "café", "was", "very", "good"], "", "Unheard-of plot!"]
FILE = "vectors=file vectors.path=vectors.txt"
SMALL_DEMO = "data=demo data.rows=100"
STORED_SWEEP = f"encoder=boe,borep dim=8 seed=10,100 tasks=[TREC,SICK-R,reviews.csv] {SMALL_DEMO}"
STORED_SWEEP += f" {FILE} protocol=paper"  # the upgrade step for a user's table
FAILED_SWEEP = "encoder=custom encoder._target_=my_models.Failing tasks=[reviews.csv]"
FAILED_SWEEP += " protocol=paper"
TRAIN = (
    "train --data demo --vectors demo --dim 4 --seed 3 --device cpu --hidden 4 --batch-size 128 "
    "--learning-rate 0.5 --decay 0.9 --shrink 2 --min-learning-rate 1e-4 --max-norm 4"
)


def command(line, code=0):
    """What `untrained LINE` prints."""
    with redirect_stdout(io.StringIO()) as output:
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
    assert status == code, f"untrained {line}\n{output.getvalue()}"
    return output.getvalue()


def copy_of_store(name):
    """Most steps start from the old store, since MLflow takes seconds to make a database."""
    return shutil.copytree("store", name)


def exported(path):
    """An export's rows by cell and metric, without the columns that name the code's version."""
    with Path(path).open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        del row["format"], row["version"], row["commit"]
        row |= {name: float(row[name]) for name in ("dev", "test", "coverage") if row[name]}
    return {f"{row['cell_id']} {row['metric']}": row for row in rows}


def corpus():
    return Path("sentences.txt").read_text("utf-8").splitlines()


def word_encoders():
    """Those that can be saved, with every argument that they took."""
    vectors = untrained.load_vectors(path="vectors.txt", member=None)
    words = {"unknown_words": "recase", "max_tokens": 4, "device": "cpu"}
    drawn = {"dim": 4, "seed": 7, "init": "normal", "normal_std": 0.5, **words}
    reservoir = {"spectral_radius": 0.9, "sparsity": 0.25, "radius_before_sparsity": True}
    reservoir |= {"input_scale": 0.3, "activation": "tanh", "leak_rate": 0.5, "concat_input": True}
    return {
        "boe": untrained.BOE(vectors, pooling="min", **words),
        "borep": untrained.BOREP(vectors, pooling="hier", relu=True, positions=True, **drawn),
        "dan": untrained.DAN(vectors, layers=3, activation="relu", **drawn),
        "esn": untrained.ESN(vectors, dim=16, seed=7, pooling="last", **reservoir, **words),
        "randlstm": untrained.RandLSTM(vectors, pooling="max", pool_padding="length", **drawn),
        "randtransformer": untrained.RandTransformer(
            vectors, pooling="sum", layers=2, heads=2, positions=False, **drawn
        ),
        "sif": untrained.SIF(vectors, smoothing=0.01, components=2, **words).fit(corpus()),
        "tfidf": untrained.TFIDF(vectors=vectors, **words).fit(corpus=corpus()),
        "projected": untrained.Projected(untrained.BOREP(vectors, dim=4), dim=3, seed=5),
    }


def other_encoders():
    vectors = untrained.load_vectors("vectors.txt")
    sizes = json.loads(Path("elmo.json").read_text())
    return {
        "squares": import_module("my_models").Squares(vectors, scale=2.0),
        "random elmo": untrained.ELMo(options=sizes, weights="random", layers="top", seed=2),
        "random infersent": untrained.InferSent(vectors, weights="random", dim=4, seed=2),
    }


# Steps in Python


def encoding():
    vectors = untrained.load_vectors(Path("vectors.txt"))
    drawn = [untrained.BOREP, untrained.DAN, untrained.RandLSTM, untrained.RandTransformer]
    encoders = word_encoders() | other_encoders()
    encoders |= {f"default {kind.__name__}": kind(vectors, dim=8) for kind in drawn}
    encoders |= {
        "default ESN": untrained.ESN(vectors, dim=8),
        "default BOE": untrained.BOE(vectors),
    }
    for init in ("heuristic", "uniform", "orthogonal", "he", "xavier"):
        encoders[init] = dataclasses.replace(encoders["default BOREP"], init=init, dim=2)
    encoders["elmo"] = untrained.ELMo(
        options="elmo.json", checkpoint="elmo.hdf5", layers=[0.2, 0.3, 0.5], pooling="max"
    )
    for version in (1, 2):
        encoders[f"infersent {version}"] = untrained.InferSent(
            vectors, version=version, checkpoint="infersent.pkl", pool_padding="auto"
        )
    return {
        name: [encoder.batch_dependent, encoder.encode(sentences=TEXTS).tolist()]
        for name, encoder in encoders.items()
    }


def encoding_with_a_hub_model():
    settings = [
        {},
        {"pooling": "max", "layer": 1, "revision": None, "device": "cpu"},
        {"first_token": True, "prefix": "very "},
        {"weights": "random", "keep_word_embeddings": True, "seed": 3},
    ]
    return [untrained.HubEncoder("model", **own).encode(TEXTS).tolist() for own in settings]


def loading_saved_encoders():
    vectors, features = untrained.load_vectors("vectors.txt"), {}
    for path in sorted(Path("encoders").iterdir()):
        encoder = untrained.load_encoder(path, vectors, device="cpu")
        untrained.save_encoder(encoder, "again.safetensors")
        again = untrained.load_encoder("again.safetensors", vectors)
        features[path.stem] = [one.encode(TEXTS).tolist() for one in (encoder, again)]
    return features


def loading_pickled_pipelines():
    from scipy.special import expit
    from sklearn.base import clone

    reviews, seen = pd.read_csv("reviews.csv"), {}
    for name, pipeline in pickle.loads(Path("pipelines.pickle").read_bytes()).items():
        vectorizer, regression = pipeline[0], pipeline[1]
        again = pickle.loads(pickle.dumps(vectorizer))  # in today's format
        np.testing.assert_array_equal(again.transform(TEXTS), vectorizer.transform(TEXTS))
        refitted = clone(vectorizer).fit(reviews["text"], reviews["label"])
        features = [one.transform(TEXTS) for one in (vectorizer, refitted)]
        # By hand, because scikit-learn's own steps work only in the version that pickled them.
        positive = expit(features[0] @ regression.coef_.T + regression.intercept_)
        seen[name] = {
            "features": [own.tolist() for own in features],
            "probabilities": np.hstack([1 - positive, positive]).tolist(),
        }
    return seen


# Steps on the command line


def sweeping():
    copy_of_store("sweep-store")
    for keys in [
        "encoder=boe,borep,randlstm,esn,sif dim=16 tasks=[TREC,SICK-R]",
        "encoder=borep dim=16 tasks=[CR,SST2,MRPC,SICK-E,STSB,SentLen] protocol=prototyping",
        "encoder=squares tasks=[SST2] protocol.nhid=4 project_to=8 --config-dir conf",
        "encoder=boe vectors=random vectors.dim=8 tasks=[SST2] protocol.usepytorch=false",
        "evaluator=padding tasks=[CR]",
    ]:
        command(f"run -m --store sweep-store {SMALL_DEMO} {keys}")
    command("export --store sweep-store --out sweep.csv")
    return exported("sweep.csv")


def resuming_the_old_store():
    """A finished sweep computes and logs nothing again, and the job files tell what failed."""
    results = copy_of_store(Path("old-store")) / "results"
    before = {path: path.read_bytes() for path in results.rglob("*.json")}
    command(f"run {STORED_SWEEP} store=old-store")
    assert {path: path.read_bytes() for path in results.rglob("*.json")} == before
    command("export --store old-store --out files.csv")
    command("export --store old-store --mlflow --out mlflow.csv")
    seen = {name: exported(f"{name}.csv") for name in ("files", "mlflow")}
    seen["logged again"] = re.search(r"\d+", command("sync --store old-store"))[0]
    for name, keys in {"finished": STORED_SWEEP, "failed": f"{FAILED_SWEEP} {FILE}"}.items():
        status = command(f"status -m --store old-store {keys}")
        seen[name] = re.search(r"^\s*all((?: +\d+)+)", status, re.MULTILINE)[1].split()
    return seen


def reporting_the_old_export():
    command(
        "report --results results.csv --out report --note Released --data demo --vectors file "
        "--protocol paper --evaluator builtin --computation 1 --dim 8"
    )
    assert "Released" in Path("report/index.html").read_text("utf-8")
    table = pd.read_csv("report/table1.csv", index_col="row").filter(regex="TREC|SICK-R")
    return table.select_dtypes("number").dropna().to_dict("index")


def resuming_a_training():
    from safetensors.numpy import load_file

    shutil.copytree("infersent", "resumed")
    command(f"{TRAIN} --epochs 2 --out resumed --store {copy_of_store('training-store')}")
    command(
        "encode --text demo.txt --out trained.npy encoder=infersent vectors=demo "
        "encoder.checkpoint=infersent/infersent.safetensors"
    )
    weights = load_file("resumed/state.safetensors")
    return {
        "features": np.load("trained.npy").tolist(),
        "weights": {name: float(np.abs(weights[name]).sum()) for name in weights},
    }


STEPS = [
    encoding,
    encoding_with_a_hub_model,
    loading_saved_encoders,
    loading_pickled_pipelines,
    sweeping,
    resuming_the_old_store,
    reporting_the_old_export,
    resuming_a_training,
]
