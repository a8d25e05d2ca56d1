"""Results whose `data_id` also names the way in which their encoder split the text."""

import pandas as pd

from untrained.results.cell import SPLIT_AS
from untrained.results.table import SETTING


def split_alike(scores: pd.DataFrame) -> pd.DataFrame:
    """Without the results whose text an earlier release split wrongly, once there are others.

    `data_id` then names the task's rows alone, which all encoders share.
    """
    ids = [own.partition(SPLIT_AS) for own in scores["data_id"]]
    ways = pd.Series([way for *_, way in ids], scores.index, dtype=object)
    if not ways.any():
        return scores
    scores = scores.assign(data_id=[rows for rows, *_ in ids])
    same = [scores[name] for name in (*SETTING, "vectors_settings", "task", "data_id")]
    return scores[ways == ways.groupby(same).transform("max")]
