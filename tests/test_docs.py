"""What the docs show still works: today's, and the last release's, which are pinned."""

import os
import re
import subprocess
import sys

import pytest

from tests.commands import ROOT
from tests.doc_programs import commands_in, programs_in
from untrained import cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = sorted(ROOT.glob("tests/released/docs/*.md"))


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors_in(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_in(target)


@pytest.mark.slow
def test_the_programs_run(tmp_path):
    pages = {tuple(programs_in(page)): page for page in RELEASED + PAGES if programs_in(page)}
    ran = subprocess.run(
        [sys.executable, "-m", "tests.doc_programs", *pages.values()],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout[-2000:] + ran.stderr[-4000:]
    assert ran.stdout.count("Ran ") == len(pages) >= 6


@pytest.mark.parametrize("pages", [PAGES, RELEASED], ids=["today", "released"])
def test_the_commands_take_their_flags(pages, monkeypatch):
    commands, taken = [one for page in pages for one in commands_in(page)], []
    for name in {command[0] for command in commands}:
        monkeypatch.setattr(f"untrained.cli.{name}.run", taken.append)
    for command in commands:
        cli.main(command)
    assert len(taken) == len(commands) > 40
    left = {word for one in taken for word in one.overrides if word.startswith("-")}
    assert left <= {"--config-dir", "--cfg"}  # Hydra's
