"""The report as HTML: one file that holds everything, or an index of many that share their script."""

import hashlib
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import jinja2

from offline_eval.audits.finding import counted
from offline_eval.report import wording
from offline_eval.report.clock import Clock
from offline_eval.report.document import Summary, listed, summary
from offline_eval.report.evaluation import Report
from offline_eval.report.plots import plot_data
from offline_eval.report.tables import (
    candidate_table,
    comparison_table,
    fault_table,
    overview_line,
    overview_table,
)

POINTS_ALONE, POINTS_OF_MANY = 80_000, 24_000  # at 21 bytes each, beside 5 MB of script
SCRIPT = "plotly.min.js"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("offline_eval.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        counted=counted,
        duration=wording.duration,
        length=wording.length,
        level=wording.level,
        share=wording.share,
    )
    return environment


def render(template: str, **content: object) -> str:
    return _templates().get_template(template).render(content)


def _script() -> str:
    return (files("plotly") / "package_data" / SCRIPT).read_text(encoding="utf-8")


def html(report: Report, *, served: bool = False) -> str:
    """The `report` as one page that needs no other file and no network.

    A page that is `served` at a stream's `/report` can apply the threshold, and ask for another budget.
    """
    return _page(report, summary(report), POINTS_ALONE, script=_script(), index=None, served=served)


def _page(
    report: Report,
    document: Summary,
    points: int,
    script: str | None,
    index: str | None,
    served: bool = False,
) -> str:
    return render(
        "report.html",
        **document,
        clock=Clock(report),
        listed=listed(report),
        split=report.calibration.split,
        candidate_table=candidate_table(document),
        fault_table=fault_table(document),
        served=served,
        comparison_table=comparison_table(document),
        plots=plot_data(report, points),
        script=script,
        index=index,
    )


class Index:
    """An index page at `path`, and beside it a folder with a page for each stream."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._folder = path.with_name(f"{path.stem}_files")
        self._links: dict[str, str] = {}
        self._documents: list[Summary] = []

    def __repr__(self) -> str:
        return f"<Index of {len(self._documents):,} reports at {self._path}>"

    def add(self, report: Report, document: Summary) -> None:
        """Write one stream's page; `document` is its summary."""
        self._folder.mkdir(exist_ok=True)
        slug = re.sub(r"[^a-z0-9]+", "-", report.series.name.lower()).strip("-")[:60]
        digest = hashlib.sha256(report.series.name.encode()).hexdigest()[:10]  # names may share a slug
        file = self._folder / f"{slug or 'stream'}-{digest}.html"
        page = _page(report, document, POINTS_OF_MANY, script=None, index=f"../{quote(self._path.name)}")
        file.write_text(page, encoding="utf-8")
        self._links[document["stream"]] = f"{quote(self._folder.name)}/{file.name}"
        self._documents.append(document)

    def finish(self, skipped: Mapping[str, str]) -> None:
        """Write the index, which also says why the `skipped` streams have no page."""
        if self._documents:
            (self._folder / SCRIPT).write_text(_script(), encoding="utf-8")
        page = render(
            "index.html",
            table=overview_table(self._documents),
            line=overview_line(self._documents),
            documents=self._documents,
            links=self._links,
            skipped=skipped,
        )
        self._path.write_text(page, encoding="utf-8")
