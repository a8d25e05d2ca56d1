"""What the checks found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from untrained.auditing.findings import Finding, low_coverage
from untrained.auditing.runs import ENCODER, Evidence
from untrained.auditing.sections.section import Section
from untrained.auditing.tables import Tables


def findings_of(evidences: Sequence[Evidence]) -> list[Finding]:
    return [
        replace(found, message=f"{one.title}: {found}") if len(evidences) > 1 else found
        for one in evidences
        for found in chain(one.findings, _coverage_findings(one))
    ]


def _coverage_findings(evidence: Evidence) -> Iterator[Finding]:
    coverages = {
        (run.task, "encoder" if run.model.title == ENCODER else "baselines"): run.result.coverage
        for run in evidence.runs_as("score")
        if run.result and run.result.coverage is not None
    }
    for (task, side), coverage in coverages.items():
        yield from low_coverage(coverage, f"{task}, for the {side}")


def messages(audit: Tables) -> list[str]:
    messages = [finding.message for finding in audit.findings]
    if any(finding.is_leak or finding.kind == "unchecked" for finding in audit.findings):
        return messages
    return [
        "No sampled sentence's vector changed with its batch, its place or a second call.",
        *messages,
    ]


def _sentences(audit: Tables) -> Iterator[str]:
    if any(finding.is_leak for finding in audit.findings):
        yield "A leak check failed, so these scores may not hold in use."


SECTION = Section(sentences=_sentences)
