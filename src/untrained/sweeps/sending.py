"""What a plan will send to endpoints, which may charge for it."""

from collections.abc import Iterable, Iterator

from untrained.encoders.adapters.endpoint import Endpoint, endpoints_in
from untrained.encoders.base import Encoder
from untrained.evaluation.usage import as_read
from untrained.raw_text import role_of
from untrained.results.tuning import counted
from untrained.sweeps.loader import Loader
from untrained.sweeps.plan import Work
from untrained.tasks.task import Task
from untrained.text import as_text

_BYTES_PER_TOKEN = 4


def to_be_sent(passes: Iterable[tuple[Encoder, Iterable[Task]]]) -> Iterator[str]:
    """A line for each endpoint among these encoders. It sends only a sample of cached texts."""
    endpoints: dict[str, tuple[Endpoint, dict[Task, None]]] = {}
    for encoder, tasks in passes:
        for inner in endpoints_in(encoder):
            endpoints.setdefault(repr(inner.identity), (inner, {}))[1].update(dict.fromkeys(tasks))
    for endpoint, tasks in endpoints.values():
        sentences = [
            sentence for task in tasks for sentence in as_read(endpoint, task, [*task.sentences()])
        ]
        texts, missing = (
            {endpoint.prompt_for(role_of(one)) + as_text(one) for one in own}
            for own in (sentences, endpoint.uncached(sentences))
        )
        size = sum(len(text.encode(errors="replace")) for text in missing)
        tokens = int(float(f"{size / _BYTES_PER_TOKEN:.2g}"))
        cached = f" The cache has the other {len(texts - missing):,}." if texts - missing else ""
        yield (
            f"To send to {endpoint.title} at {endpoint.url}: {counted(len(missing), 'text')}, "
            f"roughly {counted(tokens, 'token')}, and small samples for checks.{cached}"
        )


def sent_by(cells: Iterable[Work], loader: Loader) -> Iterator[str]:
    passes: dict[tuple[str, str], list[Work]] = {}
    for work in cells:
        if Endpoint.name in work.cell.setup.encoder.split("+"):
            passes.setdefault((work.job_key, repr(work.spec.blueprint.each[1:])), []).append(work)
    return to_be_sent(
        (
            loader.encoder(job[0].spec.blueprint, job[0].spec.seed, "cpu")[0],
            [loader.task(work.task) for work in job],
        )
        for job in passes.values()
    )
