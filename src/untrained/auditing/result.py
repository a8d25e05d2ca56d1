"""What an audit returns, and the files that it writes."""

import base64
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from untrained.auditing import saved, terminal
from untrained.auditing.compact import compact_sheet
from untrained.auditing.methods import Methods
from untrained.auditing.sections import SECTIONS, checks, gains, ranking, rows
from untrained.auditing.sheets import for_each_model, is_long
from untrained.auditing.tables import Tables
from untrained.errors import InputError, UntrainedError, check_format, describe
from untrained.io.outputs import check_writable
from untrained.reporting import figures, markup
from untrained.reporting.folders import AUDIT
from untrained.reporting.section import PICTURES
from untrained.reporting.sheets import Sheet, Text
from untrained.results.summary import SYNTHETIC

_PACKAGES = r"% Needs \usepackage{booktabs,graphicx}"
_CITING = "% The methods of an audit. It cites audit.bib.\n\\providecommand{\\citep}{\\cite}"
_CITED = "% What audit-methods.tex cites."
_PLOTS = [plot for section in SECTIONS for plot in section.plots]
_PICTURE_FILES = [f"{plot.name}.{kind}" for plot in _PLOTS for kind in PICTURES]
_TEXT_FILES = "index.html audit.json audit.md audit.tex audit-table.tex audit-methods.tex audit.bib"
_LINES_IN_A_FLOAT = 45  # LaTeX cannot break one across pages
_FEW_MODELS = 2  # the verdicts on more of them do not fit at the top of a page


def check_output(folder: Path, with_rows: bool = False) -> None:
    """Says before the work what `save` would say after it."""
    check_writable(folder)
    AUDIT.check(folder, [*_TEXT_FILES.split(), *_PICTURE_FILES, *[rows.FILE] * with_rows])


def regenerate(path: Path, folder: Path) -> "Audit":
    """Writes all of an audit's files from its `audit.json`, which is copied as it is."""
    check_output(folder)
    source = path.read_bytes()
    try:
        content = json.loads(source)
        check_format(path, content["format"], saved.FORMAT)
        audit = Audit(**saved.fields_in(content))
        files = audit._files()
    except UntrainedError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is no audit.json, or is damaged: {describe(error)}") from None
    # The rows cannot be written again, so they stay if they are this audit's.
    others = [] if path.resolve() == (folder / "audit.json").resolve() else [rows.FILE]
    AUDIT.write(folder, files | {"audit.json": source}, optional=[*_PICTURE_FILES, *others])
    return audit


class Audit(Tables):
    def __repr__(self) -> str:
        sheets, headline, parts = self._sheets("terminal"), self._headline(), []
        for sheet in ranking.SECTION.sheets(self):
            parts += [terminal.ranking_as_text(sheet), *map(markup.wrapped, self._leaders())]
        long = [sheet for sheet in sheets if len(self.titles) > 1 and is_long(sheet)]
        parts += [terminal.as_text(sheet) for sheet in sheets if sheet not in long]
        paragraphs = [
            [f"On the page: {'; '.join(sheet.title for sheet in long)}."] if long else [],
            ["Checks", *checks.messages(self)],
            *([[line] for line in headline] if len(self.titles) > _FEW_MODELS else [headline]),
        ]
        return "\n\n".join(parts + ["\n".join(map(markup.wrapped, p)) for p in paragraphs if p])

    def _sheets(self, *reaches: str) -> list[Sheet]:
        """Besides the ranking, which comes before all else."""
        sections = (one for one in SECTIONS if one.reach in reaches and one is not ranking.SECTION)
        return [sheet for section in sections for sheet in section.sheets(self)]

    def _leaders(self) -> list[str]:
        return [*ranking.SECTION.sentences(self)]

    def _headline(self) -> list[str]:
        sections = (section for section in SECTIONS if section is not ranking.SECTION)
        lines = [line for section in sections for line in section.sentences(self)]
        return [SYNTHETIC, *lines] if self.about["synthetic"] else lines

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the page, the plots, audit.json, Markdown and LaTeX. Returns the page."""
        files = self._files() | rows.file_of(self)
        AUDIT.write(Path(folder), files, optional=[*_PICTURE_FILES, rows.FILE])
        return Path(folder, "index.html")

    def _files(self) -> dict[str, bytes]:
        plots = [plot for plot in _PLOTS if plot.is_wanted(self)]
        images = {plot.name: figures.render(partial(plot.draw, self), PICTURES) for plot in plots}
        ranked, methods = [*ranking.SECTION.sheets(self)], Methods(self)
        tables, appendix = self._sheets("terminal", "paper"), self._sheets("page")
        headline, verdicts = self._opening()
        svgs = [(plot.title, base64.b64encode(images[plot.name]["svg"]).decode()) for plot in plots]
        floats = (part for sheet in ranked + tables for part in _floats(sheet))
        texts = {
            "audit.json": saved.as_json(self),
            "audit.tex": "\n".join([_PACKAGES, *map(markup.as_latex, floats)]),
            "audit-table.tex": f"{_PACKAGES}\n{markup.as_latex(compact_sheet(self))}",
            "audit-methods.tex": f"{_CITING}\n{methods.as_latex()}\n",
            "audit.bib": f"{_CITED}\n\n{methods.bibtex()}",
            "audit.md": self._as_markdown(
                headline,
                verdicts,
                methods.as_text(),
                {plot.name: plot.title for plot in plots},
                ranked + tables + appendix,
            ),
            "index.html": markup.as_page(
                "auditing/page.html.jinja",
                headline=headline,
                verdicts=verdicts,
                methods=methods.as_text(),
                subject=f"{len(self.titles)} models" if verdicts else self.encoder,
                synthetic=self.about["synthetic"],
                ranking=ranked,
                findings=checks.messages(self),
                plots=svgs,
                tables=[*self._folded(tables)],
                appendix=appendix,
            ),
        }
        files = {f"{name}.{kind}": own[kind] for name, own in images.items() for kind in PICTURES}
        return files | {name: text.encode() for name, text in texts.items()}

    def _opening(self) -> tuple[list[str], list[str]]:
        """The sentences at the top, and each model's verdict where those have to wait."""
        verdicts = [*gains.SECTION.sentences(self)] if len(self.titles) > _FEW_MODELS else []
        rest = [line for line in self._headline() if line not in verdicts]
        first = int(self.about["synthetic"])
        brief = [gains.in_brief(self)] if verdicts else []
        return [*rest[:first], *self._leaders(), *brief, *rest[first:]], verdicts

    def _folded(self, sheets: Sequence[Sheet]) -> Iterator[tuple[Sheet, bool]]:
        """Each sheet for the page, and whether it opens only at a click."""
        for sheet in sheets:
            is_main = len(self.titles) == 1 and sheet.title.startswith("Gain over the b")
            if is_long(sheet) and not is_main:
                yield from (
                    (replace(own, notes=sheet.notes), True) for own in for_each_model(sheet)
                )
            else:
                yield sheet, False

    def _as_markdown(
        self,
        headline: list[str],
        verdicts: list[str],
        methods: str,
        plots: dict[str, str],
        tables: list[Sheet],
    ) -> str:
        opening, later = (
            [f"{markup.markdown_text(x)}\n" for x in own] for own in (headline, verdicts)
        )
        found = "".join(f"- {markup.markdown_text(line)}\n" for line in checks.messages(self))
        pictures = [f"![{title}]({name}.png)\n" for name, title in plots.items()]
        main, *rest = map(markup.as_markdown, tables)
        ending = f"**Methods.** {markup.markdown_text(methods)}\n"
        return "\n".join([*opening, main, *later, found, *pictures, *rest, ending])


def _floats(sheet: Sheet) -> Iterator[Sheet]:
    """The sheet in parts that each fit on a page. One that has many blocks is cut between them."""
    parts: list[list[Sequence[Sequence[Text]]]] = [[]]
    for block in sheet.blocks:
        for start in range(0, len(block), _LINES_IN_A_FLOAT):
            lines = block[start : start + _LINES_IN_A_FLOAT]
            if sum(map(len, parts[-1])) + len(lines) > _LINES_IN_A_FLOAT:
                parts.append([])
            parts[-1].append(lines)
    yield replace(sheet, blocks=parts[0])
    for number, blocks in enumerate(parts[1:], 2):
        caption = f"{sheet.title}, continued."
        yield replace(
            sheet, name=f"{sheet.name}-{number}", caption=caption, blocks=blocks, notes=()
        )
