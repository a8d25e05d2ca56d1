"""A score for each pair, which its similarity should follow."""

from untrained.tasks.tables.builders.draft import Draft
from untrained.tasks.tables.targets import scores_in
from untrained.tasks.task import Split, Task


def build(draft: Draft) -> Task:
    pairs = draft.tested_texts(2)
    scores, _ = draft.tested_targets(scores_in)
    return draft.task({"test": Split(pairs, scores)}, metric="spearman")
