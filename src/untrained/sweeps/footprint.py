"""How much memory a plan's largest job needs, by the estimates that jobs themselves go by."""

from collections.abc import Sequence
from functools import cache

from untrained.encoders.base import Encoder
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.memory import GB, host_bytes
from untrained.evaluation.rows import Rows
from untrained.sweeps.loader import Loader
from untrained.sweeps.plan import Work
from untrained.tasks.task import Task
from untrained.text import Sentence, distinct


def memory_lines(cells: Sequence[Work], loader: Loader) -> list[str]:
    """None where no encoder runs. A job holds one task's features at a time."""
    rows_of, sentences_of = cache(Rows), cache(_distinct_sentences)

    def needs(work: Work) -> tuple[float, float]:
        spec, task = work.spec, loader.task(work.task)
        encoder: Encoder = loader.encoder(spec.blueprint, spec.seed, "cpu")[0]
        width, sentences = 0 if encoder.sparse else encoder.width, sentences_of(task)
        weights, encoding = encoder.memory(sentences)
        scoring = kind_of(task, spec.protocol, spec.budget).working_bytes(rows_of(task), width)
        working = weights + max(encoding, scoring)
        return host_bytes(working, 4 * len(sentences) * width), host_bytes(working, 0)

    # The other settings of a grid hardly change it.
    alike = {
        (own.encoder, own.settings.get("model"), dim, own.protocol["name"], work.cell.task): work
        for work in cells
        if (dim := (own := work.cell.setup).settings.get("dim")) is not None
    }
    found = {work: needs(work) for work in alike.values()}
    if not found:
        return []
    largest = max(found, key=found.__getitem__)
    whole, least = (f"{max(sizes) / GB:,.1f} GB" for sizes in zip(*found.values(), strict=True))
    setup = largest.cell.setup
    line = (
        f"Memory: about {whole} for the largest job, "
        f"{setup.encoder} {setup.settings['dim']} on {largest.cell.task}."
    )
    return [line if whole == least else f"{line} With features on disk, {least} is enough."]


def _distinct_sentences(task: Task) -> list[Sentence]:
    return distinct(list(task.sentences()))[0]
