"""All of an audit's evidence, with every run scored on the same draws of the test rows."""

from collections.abc import Iterator, Sequence

from untrained.auditing.pairs import Case
from untrained.auditing.resampler import Resampler
from untrained.auditing.runs import Evidence
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Task


class Measured:
    def __init__(
        self,
        evidences: Sequence[Evidence],
        tasks: Sequence[Task],
        protocol: Protocol,
        shows_text: bool = False,
    ) -> None:
        runs = [run for evidence in evidences for run in evidence.runs]
        resamplers = [Resampler(task, protocol, runs) for task in tasks]
        self.evidences, self.standardised = evidences, protocol.standardise
        self.shows_text = shows_text  # whether the test rows themselves are asked for
        self.views = sorted({run.standardised for run in runs})
        self._cases = {
            (evidence, view): [Case(evidence, resampler, view) for resampler in resamplers]
            for evidence in evidences
            for view in self.views
        }

    def cases(self, evidence: Evidence, standardised: bool | None = None) -> list[Case]:
        """One for each task; by default under the protocol as it was given."""
        return self._cases[evidence, self.standardised if standardised is None else standardised]

    def every_case(self) -> Iterator[Case]:
        """Of each encoder on each task, under the protocol as it was given."""
        for evidence in self.evidences:
            yield from self.cases(evidence)
