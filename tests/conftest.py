import gc
import os
import random
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.gpu.plugin"]

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["UNTRAINED_OFFLINE"] = "1"  # tests that download lift this, and say from where
os.environ.pop("MLFLOW_TRACKING_URI", None)
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The tests import every large library, and each full collection visits all of their objects.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keeps tests, and the commands they start, out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNTRAINED_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def no_cached_vectors(scratch_cache):
    """Or a test of an encoder might compare another test's vectors with themselves."""
    shutil.rmtree(Path(os.environ["UNTRAINED_CACHE"], "encoded"), ignore_errors=True)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real task data and word vectors."""
    folder = os.environ.get("UNTRAINED_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set UNTRAINED_TEST_DATA (see docs/architecture.md)")
    assert Path(folder).is_dir(), f"UNTRAINED_TEST_DATA={folder} is not a folder"
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def demo_vectors():
    from untrained import load_vectors
    from untrained.tasks.demo import demo_vectors_file

    return load_vectors(demo_vectors_file())


@pytest.fixture(scope="session")
def sentences():
    """Token lists with shared prefixes and suffixes, repeats, unknown words and an empty one."""
    from untrained.tasks.demo import demo_vectors_file

    words = [line.split()[0] for line in demo_vectors_file().read_text().splitlines()[:5]]
    draw = random.Random(0)
    drawn = [draw.choices([*words, "unheard-of"], k=draw.randint(1, 12)) for _ in range(60)]
    return [*drawn, [], drawn[0]]


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory, sentences):
    """The folder of a plain Transformers model, with every weight away from its initial value."""
    import torch

    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("models") / "tiny"
    words = sorted({word.lower() for sentence in sentences for word in sentence})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 32}
    config = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=2, num_attention_heads=2, **sizes
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = transformers.BertModel(config)
        for weight in model.parameters():
            weight.data.normal_(0.1, 0.5)
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(pieces))
    transformers.BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    return folder


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    """`make test` needs no data, and takes as long with it as without."""
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Whoever supplies the real data expects its tests to run, so a skip is a failure."""
    report = yield
    must_run = "real_data" in item.fixturenames and os.environ.get("UNTRAINED_TEST_DATA")
    if report.skipped and must_run:
        report.outcome = "failed"
        report.longrepr = f"UNTRAINED_TEST_DATA is set, so this may not skip: {report.longrepr}"
    return report
