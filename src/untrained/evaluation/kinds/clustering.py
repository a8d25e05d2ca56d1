"""k-means on the vectors, compared with the texts' classes. The draws and seeds are MTEB's."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from untrained.evaluation.kinds.base import BY_DISTANCE, RANDOM_WEIGHTS, Kind, Resampling, mean
from untrained.evaluation.rows import Rows
from untrained.evaluation.trial import Scores
from untrained.numbering import first_rows
from untrained.probes.features import Features
from untrained.progress import progress

_SEED = 42


@dataclass(frozen=True)
class _Plan:
    """A task from the `mteb` package may change these."""

    draws: int = 10  # from each split
    draw_size: int = 16384  # texts, with replacement; 0 takes each once
    batch_size: int = 512
    sampled_from: int = 0  # how many texts there were, if MTEB's generator has chosen among them
    sampled: int = 0  # how many it chose, if no split has them all


class Clustering(Kind):
    """The predictions are each clustering's V-measure, and then each text's part in their mean.

    That part depends on all the other texts, so it is no score of the text's own.
    """

    title = "clustering"
    role = "clustering"
    baselines = (*BY_DISTANCE, "lsa", "joined", *RANDOM_WEIGHTS)
    main_metric = "v_measure"
    unit = "texts and clusterings"

    @property
    def _plan(self) -> _Plan:
        return _Plan(**self.task.rules.mteb)

    @property
    def cluster_count(self) -> int:
        return max(len(np.unique(split.targets)) for split in self.task.splits.values())

    def score(self, rows: Rows, features: Features, seed: int) -> Scores:
        from sklearn.cluster import MiniBatchKMeans  # slow to import

        vectors = features.vectors if features.sparse else features.vectors.cpu().numpy()
        places = {name: features.first[rows.as_filed(name)] for name in self.task.splits}

        def cluster(name: str, drawn: np.ndarray, count: int) -> np.ndarray:
            size = self._plan.batch_size
            model = MiniBatchKMeans(count, batch_size=size, n_init=1, random_state=_SEED)
            clusters = model.fit_predict(vectors[places[name][drawn]])
            advance(1)
            return clusters

        with progress(self.task.name, self._plan.draws * len(places)) as advance:
            return self._scores(cluster)

    def guess(self) -> Scores:
        """Each text in a random cluster, which scores well above 0 where texts are few."""
        generator, splits = np.random.default_rng(_SEED), self.task.splits
        groups = self.task.test_groups  # any encoder puts copies together
        leaders = slice(None) if groups is None else first_rows(groups)

        def cluster(name: str, drawn: np.ndarray, count: int) -> np.ndarray:
            return generator.integers(count, size=len(splits[name]))[leaders][drawn]

        return self._scores(cluster)

    def _draws(self) -> Iterator[tuple[str, np.ndarray]]:
        plan, generator = self._plan, random.Random(_SEED)
        if plan.sampled_from:
            sampled = plan.sampled or max(map(len, self.task.splits.values()))
            generator.sample(range(plan.sampled_from), sampled)
        for name, split in self.task.splits.items():
            every, size = range(len(split)), plan.draw_size
            for _ in range(plan.draws):
                yield name, np.array(generator.choices(every, k=size) if size else every)

    def _scores(self, cluster: Callable[[str, np.ndarray, int], np.ndarray]) -> Scores:
        from sklearn.metrics import v_measure_score

        splits, measures = self.task.splits, []
        sums, times = ({name: np.zeros(len(own)) for name, own in splits.items()} for _ in range(2))
        for name, drawn in self._draws():
            classes = splits[name].targets
            clusters = cluster(name, drawn, len(np.unique(classes)))
            measures.append(v_measure_score(classes[drawn], clusters))
            np.add.at(sums[name], drawn, _influence(classes[drawn], clusters, measures[-1]))
            np.add.at(times[name], drawn, 1)
        # Every split has the same weight, whatever its size.
        parts = np.concatenate([sums[n] / np.maximum(times[n], 1) / len(sums[n]) for n in splits])
        parts = (parts - parts.mean()) * len(parts) / len(splits) + np.mean(measures)
        predictions = 100 * np.concatenate([measures, parts])
        return Scores({"v_measure": (None, 100 * float(np.mean(measures)))}, predictions)

    def resampling(self) -> Resampling:
        """Over clusterings alone, an interval would overlook that the texts are a sample too."""
        clusterings = self._plan.draws * len(self.task.splits)
        every = np.arange(clusterings + len(self.task.tested_targets))
        strata = np.split(every, [clusterings])
        units = groups = self.task.test_groups
        if groups is not None:
            units = np.concatenate([groups.max() + 1 + strata[0], groups])
        return Resampling(
            _twice_the_shift, np.zeros(len(every)), strata, units, step=0, added=clusterings
        )

    def working_bytes(self, rows: Rows, width: int) -> int:
        return 2 * 4 * width * (self._plan.draw_size or len(rows))


def _influence(classes: np.ndarray, clusters: np.ndarray, v_measure: float) -> np.ndarray:
    """The derivative of V = 2 I(C; K) / (H(C) + H(K)) by each row's share of the rows."""

    def surprise(values: np.ndarray) -> np.ndarray:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        return -np.log(counts / len(values))[places]

    apart = surprise(classes) + surprise(clusters)
    together = surprise(classes * (clusters.max() + 1) + clusters)
    return (2 * (apart - together) - v_measure * apart) / (apart.mean() or 1)


def _twice_the_shift(
    counts: np.ndarray, predictions: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """An interval averages over the two strata, but their errors add up."""
    return 2 * mean(counts, predictions, targets) - predictions.mean(1)


KIND = Clustering
