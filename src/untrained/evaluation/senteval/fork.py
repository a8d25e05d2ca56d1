"""`SE` as SimCSE's fork of SentEval has it, where two of the names mean other tasks."""

from dataclasses import replace
from typing import Any

from untrained.evaluation.senteval import engine
from untrained.tasks.catalogue import CatalogueEntry
from untrained.tasks.task import Rules


class SE(engine.SE):
    """STSBenchmark and SICKRelatedness train nothing: their train, dev and test go by cosine."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.list_tasks += engine.FINETUNED

    def _entry(self, name: str) -> CatalogueEntry:
        entry = super()._entry(name)
        if entry.kind != "scores" or name in engine.FINETUNED:
            return entry
        return replace(entry, kind="similarity", rules=Rules(alternates=True, unsorted=True))
