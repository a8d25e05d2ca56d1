"""An audit's results with their predictions, as a file that another audit can start from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from untrained.auditing.runs import Evidence, Run
from untrained.io.outputs import check_writable
from untrained.progress import say
from untrained.results.predictions import compact, earlier_in, is_exported, write_predictions
from untrained.results.tuning import counted


def runs_with_losses(evidence: Evidence) -> Iterator[Run]:
    """Those that conditional probing compares: each joined one, and its baseline alone."""
    for joined in evidence.runs_as("joined"):
        alone = evidence.baselines(joined.task, joined.standardised)[joined.model]
        yield from (run for run in [joined, *alone] if run.seed == joined.seed)


def check_export(path: Path) -> None:
    check_writable(path.parent)
    earlier_in(path)


def export_results(path: Path, evidences: Sequence[Evidence], standardised: bool) -> None:
    """Adds to the file. Losses are kept where they were read, or where another model may."""
    runs = [run for evidence in evidences for run in evidence.runs]
    main = standardised, evidences[0].seeds[0], "score"
    read = [
        run for run in runs if run.model.lexical and (run.standardised, run.seed, run.role) == main
    ]
    read += [run for evidence in evidences for run in runs_with_losses(evidence)]
    results = earlier_in(path)
    for own, with_losses in (runs, False), (read, True):
        for result in filter(is_exported, (run.result for run in own if run.result)):
            results[result.cell.id] = compact(result, with_losses)
    write_predictions(path, results.values())
    say(f"Wrote {counted(len(results), 'cell')} to {path}")
    for evidence in evidences:
        if not all(is_exported(run.result) for run in evidence.runs if run.result):
            say(
                f"Those of {evidence.title} are left out: it is a Python object, or has no "
                "encoder.version to tell a later model from this one."
            )
