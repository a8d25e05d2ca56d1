"""Ranking settings on dev."""

from hypothesis import given
from hypothesis import strategies as st

from tests.reporting.scores import scored, table_of
from untrained.results.tuning import Stage, best_on_dev, ranked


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


@given(
    st.lists(st.tuples(st.integers(0, 5), st.none() | st.integers(0, 5)), min_size=1, max_size=6)
)
def test_a_setting_without_further_seeds_keeps_its_place_and_stops_no_comparison(devs):
    runs = [
        scored("dan", "CR", dev, 0, seeds=[seed], layers=n)
        for n, own in enumerate(devs)
        for seed, dev in enumerate(own)
        if dev is not None
    ]
    order = [winner.settings["layers"] for winner in ranked(table_of(*runs), ["CR"])]
    first = sorted(range(len(devs)), key=lambda n: -devs[n][0])
    assert all(order.index(n) == first.index(n) for n in first if devs[n][1] is None)
    if devs[first[0]][1] is not None:
        sums = [sum(devs[n]) for n in order if devs[n][1] is not None]
        assert sums == sorted(sums, reverse=True)


def test_a_search_says_which_settings_it_could_not_compare():
    def runs(layers, *devs, first_seed=0):
        seeded = enumerate(devs, first_seed)
        return [scored("dan", "CR", dev, 0, seeds=[seed], layers=layers)[0] for seed, dev in seeded]

    table = table_of(runs(1, 9, 1), runs(2, 8), runs(3, 7, 7), runs(4, 99, first_seed=5))
    best = best_on_dev(table, ["CR"])
    assert best.settings["layers"] == 3
    assert best.search == (
        "dev scores of 3 settings on 1 seed, then 2 of them on 2 seeds; "
        "1 more ran on other seeds only"
    )
