import re
import shutil

import psutil
import pytest

from tests.browser import render
from tests.commands import finish, start, wait_for
from tests.sweeps.sweeps import answers, end, free_port


@pytest.mark.slow
def test_the_printed_link_shows_the_runs_and_their_metrics(finished_store, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    port = free_port()
    ui = start("ui", "--store", finished_store.folder, "--port", port)
    try:
        link = re.search(r"http://127\.0\.0\.1:\S+/runs\S*", ui.stdout.readline())[0]
        wait_for(lambda: answers(f"http://127.0.0.1:{port}"))
        family = psutil.Process(ui.pid).children(recursive=True)
        sockets = [
            c for process in family for c in process.net_connections() if c.status == "LISTEN"
        ]
        assert {connection.laddr.ip for connection in sockets} == {"127.0.0.1"}
        page = render(link, tmp_path)
        for seed in range(3):
            assert f"seed {seed} · borep 32 heuristic max [synthetic]" in page
        assert "demo/TREC/test" in page and "Model training" in page
        run = re.search(r"/runs/[0-9a-f]{32}", page)[0]
        page = render(link.partition("/runs")[0] + run, tmp_path)
        assert "demo/TREC/test" in page and "protocol.kfold" in page
        ui.terminate()
        finish(ui)
        wait_for(lambda: not answers(f"http://127.0.0.1:{port}"))
    finally:
        end(ui)
