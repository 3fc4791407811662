import csv

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import monitor
from monitor.cli import main
from offline_eval.readers import read, write_table

VALUES = np.random.default_rng(0).normal(size=(400, 2)) + 30 * (np.arange(400) == 300)[:, None]


def score(*arguments):
    return CliRunner().invoke(
        main, ["score", "--detector", "spc", *map(str, arguments)], catch_exceptions=False
    )


@pytest.fixture
def plant(tmp_path):
    columns = {"time": 1_700_000_000 + np.arange(400), "=speed": VALUES[:, 0], "flow": VALUES[:, 1]}
    write_table(tmp_path / "plant.csv", columns | {"label": (np.arange(400) == 300).astype(int)})
    return tmp_path / "plant.csv"


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_each_column_gets_the_scores_of_the_library(plant, suffix):
    out = plant.with_name(f"scores{suffix}")
    assert score(plant, "--train", 100, "--out", out).output.count("caught 1 of 1") == 2
    assert [series.name for series in read(out)] == ["=speed", "flow"]
    for series, values in zip(read(out), VALUES.T, strict=True):
        assert_array_equal(series.values[:, 0], values)
        assert_array_equal(series.scores, monitor.score(values, 100, "spc").score)
        assert (series.timestamps[0], series.labels.argmax()) == (1_700_000_000 * 10**9, 300)


def test_channels_keep_their_names_and_share_one_score(plant):
    score(plant, "--train", 100, "--multichannel", "--out", plant.with_name("scores.csv"))
    [series] = read(plant.with_name("scores.csv"))
    assert series.channels == ("=speed", "flow")
    assert_array_equal(series.scores, monitor.score(VALUES, 100, "spc").score)


def test_standard_output_holds_the_table_alone(plant):
    printed = score(plant, "--train", 100, "--column", "flow", "--threshold", 3, "--out", "-").stdout
    rows = list(csv.DictReader(printed.splitlines()))
    assert len(rows) == 400
    assert [row["index"] for row in rows if row["alert"] == "1"] == ["300"]


def test_a_series_that_fails_is_named_and_the_others_are_written(tmp_path):
    write_table(tmp_path / "long.csv", {"tag": ["short"] * 3 + ["whole"] * 397, "value": VALUES[:, 0]})
    result = score(tmp_path / "long.csv", "--train", 100, "--out", tmp_path / "scores.csv")
    assert result.exit_code == 1
    assert "Failed: 'short'" in result.stderr
    assert [(series.name, len(series)) for series in read(tmp_path / "scores.csv")] == [("whole", 397)]


def test_the_input_is_never_overwritten(plant):
    before = plant.read_bytes()
    for source in (plant, plant.parent):
        assert "would overwrite" in score(source, "--train", 100, "--out", plant).stderr
    assert plant.read_bytes() == before


@pytest.mark.parametrize("detector", ["auto", "mlp"])
def test_series_scored_at_once_come_out_as_they_do_one_by_one(tmp_path, detector):
    lengths = {f"s{number}": 50 if number == 2 else 3000 - 300 * number for number in range(7)}
    tags = np.repeat(list(lengths), list(lengths.values()))
    write_table(tmp_path / "in.csv", {"tag": tags, "value": np.random.default_rng(0).normal(size=len(tags))})
    alone, together = (
        score(tmp_path / "in.csv", "--detector", detector, "--train", 400, "--jobs", jobs, "--out", "-")
        for jobs in (1, 2)
    )
    assert together.stdout == alone.stdout
    assert together.stdout.count("\n") == 1 + len(tags) - 50
    assert (together.exit_code, "Failed: 's2'" in together.stderr) == (1, True)


def test_the_command_says_how_it_read_the_file_and_what_each_alert_saw(plant):
    result = score(plant, "--column", "flow")
    assert result.stderr.startswith(
        "Read plant.csv, rows 2 to 401; time: 'time'; values: 'flow'; labels: 'label'"
    )
    assert "warm-up 200, shortened" in result.stdout
    alert = next(alert for alert in monitor.score(VALUES[:, 1], 200, "spc").alerts if alert.fired == 300)
    assert any(alert.severity in line and alert.summary in line for line in result.stdout.splitlines())


def test_an_entity_of_one_row_is_named_and_fails_nothing(tmp_path):
    write_table(tmp_path / "ha.csv", {"entity_id": ["old"] * 399 + ["new"], "state": VALUES[:, 0]})
    result = score(tmp_path / "ha.csv")
    assert (result.exit_code, "'new' has 1 sample" in result.stderr) == (0, True)
    assert "old: 399 samples" in result.stdout


def test_a_users_column_named_score_is_scored(tmp_path):
    write_table(tmp_path / "game.csv", {"score": VALUES[:, 0], "load": VALUES[:, 1]})
    assert all(f"{name}: 400 samples" in score(tmp_path / "game.csv").stdout for name in ("score", "load"))


def test_a_class_in_the_current_folder_gets_its_options(plant, monkeypatch):
    plant.with_name("scaled.py").write_text(
        "class Scaled:\n"
        "    def __init__(self, threshold): self.by = threshold\n"
        "    def fit(self, values): pass\n"
        "    def update(self, values): return abs(values[:, 0]) / self.by\n"
    )
    monkeypatch.chdir(plant.parent)
    score(plant, "--detector", "scaled:Scaled", "--option", "threshold=8", "--train", 100, "--out", "out.csv")
    assert_array_equal(read("out.csv")[1].scores[100:], abs(VALUES[100:, 1]) / 8)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--option", "window"], "NAME=VALUE"),
        (["--option", "colour=red"], "spc has no option colour"),
        (["--train", "7 days"], "a number of samples or a duration"),
        (["--min", 2, "--max", 1], "above max"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_cause(plant, arguments, cause):
    result = score(plant, *arguments)
    assert result.exit_code
    assert cause in result.stderr
