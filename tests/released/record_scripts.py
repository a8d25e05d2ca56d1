"""Wrote `written/scripts/` with 6223494, from inside that folder. Never use a later one."""

import json
import pickle
from pathlib import Path

import numpy as np

import untrained

DOCUMENTS = ["熊猫吃竹子。", "नई किताब रखी है", "Старые книги", "The cats", "แมวกินปลา"]
SEARCHES = {  # under the names of published tasks, which keep their ids
    "scifact": {"cat": "Cats chase the mice.", "dog": "Dogs chase the mice."},
    "nfcorpus": {"熊猫": "熊猫吃竹子。", "火车": "火车吃煤。"},
}
SWEEP = (
    "encoder=bm25,ngrams,boe vectors=file vectors.path=words.txt seed=10 "
    "data=senteval data.root=. tasks=[SciFact,NFCorpus]"
)


def write_searches():
    for name, documents in SEARCHES.items():
        Path(name, "qrels").mkdir(parents=True, exist_ok=True)
        for file, texts in {"queries": documents, "corpus": documents.values()}.items():
            rows = [{"_id": f"{file}{n}", "text": text} for n, text in enumerate(texts)]
            Path(name, f"{file}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        judged = "".join(f"queries{n}\tcorpus{n}\t1\n" for n in range(len(documents)))
        Path(name, "qrels/test.tsv").write_text(f"query-id\tcorpus-id\tscore\n{judged}")


def features(encoder):
    encode = getattr(encoder, "encode_query", encoder.encode)
    rows = encode(DOCUMENTS)
    return (rows if isinstance(rows, np.ndarray) else rows.toarray()).tolist()


if __name__ == "__main__":
    import subprocess
    import tempfile

    words = ["熊猫", "熊", "the", "cats", "แมว"]
    Path("words.txt").write_text("".join(f"{w} {n} 1\n" for n, w in enumerate(words)), "utf-8")
    vectors = untrained.load_vectors("words.txt")
    vectors.path = Path("words.txt")  # a pickle names the file, which must move with it
    ngrams = untrained.NGrams(min_count=1, char_range=None)
    encoders = {"bm25": untrained.BM25(), "ngrams": ngrams, "boe": untrained.BOE(vectors)}
    recorded = {name: features(encoder.fit(DOCUMENTS)) for name, encoder in encoders.items()}
    Path("features.json").write_text(json.dumps(recorded))
    Path("encoders.pickle").write_bytes(pickle.dumps(encoders))
    for name in ("ngrams", "boe"):
        untrained.save_encoder(encoders[name], f"{name}.safetensors")
    write_searches()
    with tempfile.TemporaryDirectory() as store:
        subprocess.run(["untrained", "run", "--store", store, *SWEEP.split()], check=True)
        subprocess.run(["untrained", "export", "--store", store, "--out", "export.csv"], check=True)
