"""What the README says of the committed reports."""

import pandas as pd

from tests.commands import ROOT


def test_the_readme_counts_the_scores_that_the_comparison_holds():
    within = pd.read_csv(ROOT / "reports/comparison.csv")["within_tolerance"]
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert f" {within.sum()} of {len(within)} [lie near" in readme
    assert f"measured {len(within)} of the paper's scores" in readme
    assert f"and {within.sum()} of them lie within" in readme
