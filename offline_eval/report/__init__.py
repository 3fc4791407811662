"""The calibration report: as JSON, in the terminal, and as a page that opens offline."""

from offline_eval.report.document import as_json, overview, summary
from offline_eval.report.evaluation import Report, Setup, evaluate
from offline_eval.report.pages import Index, html
from offline_eval.report.terminal import print_overview, print_summary

__all__ = [
    "Index",
    "Report",
    "Setup",
    "as_json",
    "evaluate",
    "html",
    "overview",
    "print_overview",
    "print_summary",
    "summary",
]
