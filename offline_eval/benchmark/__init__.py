"""Detectors and baselines, compared on the same samples of every series of a data set."""

from offline_eval.benchmark.comparison import Comparison, compare
from offline_eval.benchmark.figures import Row
from offline_eval.benchmark.page import html
from offline_eval.benchmark.runner import run
from offline_eval.benchmark.score_folder import ScoreFolder
from offline_eval.benchmark.summary import Summary, summarise

__all__ = ["Comparison", "Row", "ScoreFolder", "Summary", "compare", "html", "run", "summarise"]
