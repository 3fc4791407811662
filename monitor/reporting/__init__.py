"""Hands logged scores, or a file's, and the service's alert policy to `offline_eval`."""

from collections.abc import Sequence

from monitor.reporting.log import Log, NotReadyError
from monitor.reporting.subjects import Request, report_on_file, report_on_stream
from offline_eval.report import html

__all__ = ["Log", "NotReadyError", "Request", "report_on_file", "report_on_stream", "report_page"]


def report_page(
    log: Log,
    name: str,
    budget: str | None = None,
    timezone: str | None = None,
    muted: Sequence[Sequence[float]] = (),
) -> str:
    """One stream's report as the service serves it, with the users' marks as its labels. It takes seconds."""
    request = Request(budget=budget, timezone=timezone, muted=muted, in_service=True)
    return html(report_on_stream(log, name, request), served=True)
