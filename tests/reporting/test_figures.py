"""What the pictures look like."""

from itertools import pairwise

import pytest

from untrained.reporting import figures
from untrained.results.entries import Entry, Row, Table


@pytest.mark.parametrize("panels", [1, 2, 10])
@pytest.mark.parametrize(
    "labels", ["512 1024 2048 4096", "512 1024 2048 4096 8192 12288 24576", "1000 1150 3000"]
)
def test_the_labels_of_a_curves_axis_never_touch(labels, panels):
    entries = {f"task {n}": Entry(80.0) for n in range(panels)}
    rows = [Row(label, entries, group="line") for label in labels.split()]
    drawn = []

    def draw():
        drawn.append(figures.curves(Table("curve", "", "", rows), "x"))
        return drawn[0]

    figures.render(draw, ["png"])
    drawn[0].set_dpi(150)  # that of the picture, at which its text was measured
    boxes = [label.get_window_extent() for label in drawn[0].axes[0].get_xticklabels()]
    assert len(boxes) == len(rows)
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
