"""A program for version 0.1.0, and the files that it wrote, give what they gave then."""

import json
import re

import pytest

from tests.released import program
from tests.released.recorded import STEPS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # tiny inputs earn many


def differences(now, then, place=""):
    """A mapping may have gained keys. Numbers may differ by float32's noise."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(now.get(key, "nothing"), value, f"{place}[{key!r}]")
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for index, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif now != (pytest.approx(then, rel=1e-4, abs=1e-4) if isinstance(then, float) else then):
        yield f"{place} is {now!r}, but was {then!r}"


@pytest.mark.parametrize("step", program.STEPS, ids=lambda step: step.__name__)
def test_a_step_sees_what_it_saw(step):
    seen = json.loads(json.dumps(step()))
    found = list(differences(seen, STEPS[step.__name__]))
    if step is program.auditing_an_object:  # its test rows are too few for the verdict that it gave
        assert {row["verdict"] for row in seen["gains"].values()} == {"no verdict"}
        withheld = re.compile(r"\['((holm_)?(low|high)|p|free|verdict(_changes)?)'\] is")
        found = [difference for difference in found if not withheld.search(difference)]
    assert found == []


@pytest.mark.slow
def test_an_audit_keeps_its_scores_gains_and_columns():
    seen = program.auditing()
    found = list(differences(seen, program.audit_file("audit.json")))
    # On TREC the classifier is underfitted. So that task has no verdict, and leaves the average.
    for view in ("False", "True"):
        assert "stopped before it had fitted" in seen["gains"][f"{view} demo/TREC"]["reason"]
        assert seen["average"][view]["gain"] == seen["gains"][f"{view} demo/SICK-R"]["gain"]
    withheld = r"TREC'\]\['(low|high|verdict|free)'|\['(p|holm_low|holm_high)'\]|^\['average'\]"
    assert [difference for difference in found if not re.search(withheld, difference)] == []
