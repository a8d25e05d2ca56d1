"""The first release's files open, and what they hold is computed as it was then."""

import json

import pytest

from tests.released import program
from tests.released.recorded import STEPS, differences

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # tiny inputs earn many


@pytest.mark.parametrize("step", program.STEPS, ids=lambda step: step.__name__)
def test_a_step_sees_what_it_saw(step):
    seen = json.loads(json.dumps(step()))
    assert list(differences(seen, STEPS[step.__name__])) == []
