import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from monitor.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two labelled files with one spike each."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plant").mkdir()
    for name, spike in (("[red]pump", 1500), ("valve", 1800)):
        labels = np.arange(2500) == spike
        table = np.column_stack([np.sin(np.arange(2500)) + 20 * labels, labels])
        np.savetxt(tmp_path / "plant" / f"{name}.csv", table, "%g", ",", header="value,label", comments="")
    return tmp_path / "plant"


def monitor(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--jobs", "1"], catch_exceptions=False)


def test_audit_explains_one_series(folder):
    result = monitor("audit", folder / "valve.csv")
    assert "Triviality: flawed" in result.stdout
    assert "Density: sound" in result.stdout


def test_audit_covers_a_data_set_and_names_what_it_skips(folder):
    (folder / "bare.csv").write_text("value\n1\n2\n")
    content = json.loads(monitor("audit", folder, "--json").stdout)
    assert list(content["audits"]) == ["triviality", "density", "label_shift", "run_to_failure"]
    assert content["audits"]["triviality"]["details"]["flawed"] == len(content["series"]) == 2
    assert [each["name"] for each in content["skipped"]] == ["bare"]
    assert "[red]pump" in monitor("audit", folder).stdout


def test_audit_never_overwrites_what_it_reads(folder):
    for source in (folder, folder / "valve.csv"):
        assert "would overwrite" in monitor("audit", source, "--json", folder / "valve.csv").stderr


def test_benchmark_writes_each_series_and_goes_on_after_a_failure(folder):
    (folder / "bare.csv").write_text("value\n1\n2\n")
    result = monitor("benchmark", folder, "--detector", "spc", "--json", "summary.json")
    assert result.exit_code == 1
    assert "Failed: bare: it has no labels" in result.stderr
    assert "3-sigma" in result.stdout
    spc = json.loads((folder.parent / "summary.json").read_text())["datasets"][0]
    assert (spc["detector"], spc["caught"], spc["false_alerts"]) == ("spc", 2, 0)
    with (folder.parent / "benchmark.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["view"] == "causal"]
    assert [(row["series"], float(row["roc_auc"])) for row in rows] == [("[red]pump", 1), ("valve", 1)]


def test_benchmark_counts_alerts_on_another_tools_scores(folder):
    (folder.parent / "tool").mkdir()
    np.save("tool/valve.npy", 7.0 * np.isin(np.arange(2500), (1200, 1800)))
    result = monitor("benchmark", folder / "valve.csv", "--scores", "tool", "--scores-threshold", 5, "--json")
    tool = json.loads(result.stdout)["datasets"][0]
    assert (tool["detector"], tool["view"], tool["caught"], tool["false_alerts"]) == ("tool", "given", 1, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--detector", "magic"), "magic"),
        (("--out", "nowhere/rows.csv"), "no folder nowhere"),
        (("--out", "rows.xlsx"), ".parquet"),
        (("--out", "plant/valve.csv"), "would overwrite"),
        (("--json", "plant/valve.csv"), "would overwrite"),
        (("--json", "benchmark.csv"), "would overwrite"),
        (("--scores", "plant", "--out", "plant/[red]pump.csv"), "would overwrite"),
    ],
)
def test_benchmark_refuses_a_mistake_before_it_starts(folder, options, cause):
    result = monitor("benchmark", folder / "valve.csv", *options)
    assert result.exit_code != 0
    assert cause in result.stderr


def test_two_processes_give_the_same_figures_as_one(folder):
    arguments = ["benchmark", str(folder), "--detector", "spc", "--json"]
    command = [sys.executable, "-m", "monitor", *arguments, "--jobs", "2"]
    assert (
        subprocess.run(command, capture_output=True, text=True, check=True).stdout
        == monitor(*arguments).stdout
    )


def test_nab_has_its_116_windows(data, tmp_path):
    result = monitor(
        "benchmark", data / "nab.zip", "--detector", "spc", "--out", tmp_path / "rows.parquet", "--json"
    )
    content = json.loads(result.stdout)
    assert (content["datasets"][0]["series"], content["datasets"][0]["events"]) == (58, 116)
    assert len({each["source"] for each in content["sources"]}) == 7


OWN = """
import numpy as np

class Level:
    def __init__(self, scale=1.0):
        self.scale = scale

    def fit(self, values, timestamps=None):
        if timestamps is None:
            raise KeyError("no clock")

    def update(self, values):
        return np.abs(values[:, 0]) / self.scale
"""


def timed_file(path, size=2500, minutes=1):
    times = np.datetime64("2026-01-05T00:00") + np.arange(size) * minutes
    labels = np.arange(size) == size - 100
    rows = zip(times, np.sin(np.arange(size)) + 20 * labels, labels, strict=True)
    path.write_text("time,value,label\n" + "".join(f"{t},{v:g},{a:d}\n" for t, v, a in rows))
    return path


@pytest.mark.parametrize("command", ["benchmark", "audit"])
def test_a_users_detector_runs_in_worker_processes_and_its_error_is_named(folder, command):
    (folder.parent / "mine.py").write_text(OWN)
    (folder / "[red]pump.csv").unlink()
    timed_file(folder / "timed.csv")
    arguments = [command, folder, "--detector", "mine:Level", "--option", "scale=5", "--jobs", "2", "--json"]
    done = subprocess.run([sys.executable, "-m", "monitor", *arguments], capture_output=True, text=True)
    [failure] = [line for line in done.stderr.splitlines() if "no clock" in line]
    assert "valve" in failure and "Level" in failure
    content = json.loads(done.stdout)
    if command == "audit":
        assert "these scores" in content["audits"]["label_shift"]["sentence"]
    else:
        own = content["datasets"][0]
        assert (own["failed"], own["incident_f1"], own["false_per_week"]) == (1, 1, 0)


def test_an_option_goes_to_the_detectors_that_have_it(folder):
    both = ["benchmark", folder / "valve.csv", "--detector", "spc", "--detector", "matrix_profile"]
    assert monitor(*both, "--option", "window=20").exit_code == 0
    assert "no option widow" in monitor(*both, "--option", "widow=20").stderr


@pytest.mark.parametrize(
    ("size", "minutes", "options", "judged"),
    [(2500, 60, [], 2500 - 168), (2500, 1, ["--train", "10h"], 2500 - 600), (600, 1, [], 300)],
)
def test_the_warm_up_is_the_services(folder, caplog, size, minutes, options, judged):
    result = monitor("benchmark", timed_file(folder / "t.csv", size, minutes), "--detector", "spc", *options)
    assert "Incident F1" in result.stdout
    assert ("its warm-up is 300" in caplog.text) == (size == 600)
    with (folder.parent / "benchmark.csv").open() as file:
        assert int(next(csv.DictReader(file))["samples"]) == judged


def test_benchmark_prints_a_short_summary_and_writes_a_page(folder):
    options = ["--detector", "spc", "--out", "rows.tsv", "--out", "page.html"]
    short, full = (monitor("benchmark", folder, *options, *more).stdout for more in ([], ["--details"]))
    assert len(short.splitlines()) < 30
    assert "95% interval" in short and "Range" not in short and "Range" in full
    page = (folder.parent / "page.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("Critical-difference plot", "Triviality", "spc (causal)"))
    assert (folder.parent / "rows.tsv").exists() and not (folder.parent / "benchmark.csv").exists()
