"""Hands an encoder to MTEB (pip install mteb), on a task that is read from a local file.

python examples/mteb_task.py SICK_test_annotated.txt glove.840B.300d.txt
"""

import sys
from collections.abc import Iterable
from typing import Any

import mteb
import numpy as np
from datasets import Dataset, DatasetDict
from mteb.abstasks import AbsTaskSTS
from mteb.models import ModelMeta
from mteb.models.abs_encoder import AbsEncoder

import untrained


class ForMTEB(AbsEncoder):
    """Any of our encoders behind MTEB's interface."""

    def __init__(self, encoder: Any) -> None:
        self.model = encoder
        self.mteb_model_meta = ModelMeta.create_empty({"name": f"untrained/{encoder.name}"})

    def encode(self, inputs: Iterable[dict[str, Any]], **context: Any) -> np.ndarray:
        return self.model.encode([text for batch in inputs for text in batch["text"]])


class LocalSICK(AbsTaskSTS):
    metadata = mteb.TaskMetadata(
        name="LocalSICK",
        description="The relatedness of SICK's test pairs.",
        dataset={"path": "local", "revision": "1"},
        type="STS",
        eval_splits=["test"],
        eval_langs=["eng-Latn"],
        main_score="cosine_spearman",
    )
    column_names = ("sentence_A", "sentence_B")
    min_score = 1

    def __init__(self, path: str) -> None:
        super().__init__()
        pairs = Dataset.from_csv(path, sep="\t").rename_column("relatedness_score", "score")
        self.dataset, self.data_loaded = DatasetDict(test=pairs), True


if __name__ == "__main__":
    pairs_file, vectors_file = sys.argv[1:]
    encoder = untrained.BOREP(untrained.load_vectors(vectors_file), dim=4096, seed=10)
    # MTEB's cache knows a model by its name alone, so it would confuse widths and seeds.
    (result,) = mteb.evaluate(ForMTEB(encoder), LocalSICK(pairs_file), cache=None).task_results
    print(f"Spearman correlation of cosines: {100 * result.get_score():.1f}")
