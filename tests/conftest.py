import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keeps tests, and the commands they start, out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNTRAINED_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real task data and word vectors."""
    folder = os.environ.get("UNTRAINED_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set UNTRAINED_TEST_DATA (see docs/architecture.md)")
    assert Path(folder).is_dir(), f"UNTRAINED_TEST_DATA={folder} is not a folder"
    return Path(folder).absolute()
