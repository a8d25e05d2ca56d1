import numpy as np
import pytest
from scipy.stats import spearmanr

import untrained
from untrained import UntrainedError
from untrained.simcse import senteval
from untrained.tasks.catalogue import ENTRIES
from untrained.tasks.demo import demo_data_folder


@pytest.fixture(scope="module")
def root():
    return demo_data_folder(100)


@pytest.mark.parametrize(
    ("name", "ours"), [("STSBenchmark", "STSB"), ("SICKRelatedness", "SICK-R")]
)
def test_the_forks_two_cosine_tasks_have_its_keys_and_batches(root, demo_vectors, name, ours):
    encoder, batches = untrained.BOE(demo_vectors), []

    def batcher(params, batch):
        batches.append([*map(tuple, batch)])
        return encoder.encode(batch)

    results = senteval.engine.SE({"task_path": root}, batcher).eval(name)
    splits = ENTRIES[ours].read(root).splits
    assert list(results) == ["train", "dev", "test", "all"]
    assert batches == [column for split in splits.values() for column in split.columns]
    cosines = {}
    for part, split in splits.items():
        u, v = (encoder.encode(column) for column in split.columns)
        cosines[part] = (u * v).sum(1) / np.linalg.norm(u, axis=1) / np.linalg.norm(v, axis=1)
        expected = spearmanr(cosines[part], split.targets)[0]
        assert results[part]["spearman"].correlation == pytest.approx(expected, abs=0.01)
    targets = np.concatenate([split.targets for split in splits.values()])
    pooled = np.corrcoef(np.concatenate([*cosines.values()]), targets)[0, 1]
    assert results["all"]["pearson"]["all"] == pytest.approx(pooled, abs=1e-6)


def test_finetune_is_sentevals_regression_in_both(root, demo_vectors):
    def run(library, name):
        encoder = untrained.BOE(demo_vectors)
        return library.SE({"task_path": root}, lambda _, batch: encoder.encode(batch)).eval(name)

    from untrained import senteval as original

    expected = run(original, "STSBenchmark")["pearson"]
    for library in (original, senteval):
        assert run(library, "STSBenchmark-finetune")["pearson"] == expected
        with pytest.raises(UntrainedError, match="SciFact is not in SentEval"):
            run(library, "SciFact")
