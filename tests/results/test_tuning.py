"""Ranking settings on dev."""

from hypothesis import given
from hypothesis import strategies as st

from tests.reporting.scores import scored, table_of
from untrained.results.tuning import Stage, ranked


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=6), st.data())
def test_more_seeds_for_the_leaders_reorder_them_and_no_others(devs, data):
    def runs(stage, layers):
        return [scored("dan", "CR", devs[n][stage], 0, seeds=[stage], layers=n) for n in layers]

    def order(*groups):
        winners = list(ranked(table_of(*groups), ["CR"]))
        return [winner.settings["layers"] for winner in winners], winners[0].stages

    search, keep = runs(0, range(len(devs))), data.draw(st.integers(1, len(devs)))
    first, _ = order(*search)
    assert first == sorted(range(len(devs)), key=lambda n: -devs[n][0])
    second, stages = order(*search, *runs(1, first[:keep]))
    assert second[keep:] == first[keep:]  # so a second stage that is resumed plans nothing new
    sums = [sum(devs[n]) for n in second[:keep]]
    assert sums == sorted(sums, reverse=True)
    assert stages[-1] == (Stage(keep, 2) if keep > 1 or len(devs) == 1 else Stage(len(devs), 1))
