import pickle
import zipfile

import numpy as np
import pytest

from offline_eval.readers import ReadOptions, find, read, read_labels
from offline_eval.series import Blame


def one(path, pattern, **options):
    [entry] = find(path, ReadOptions(only=(pattern,), **options))
    return pickle.loads(pickle.dumps(entry)).load()


@pytest.mark.parametrize(
    ("name", "count"),
    {"ucr": 151, "tsb-ad-u": 51, "nab": 58, "skab": 21, "smd": 6, "asd": 6, "metrics": 119}.items(),
)
def test_every_series_of_a_data_set_is_found_once(data, name, count):
    assert len({entry.name for entry in find(data / f"{name}.zip")}) == count


def test_ucr_positions_count_from_one_unless_told_otherwise(data):
    series = one(data / "ucr.zip", "135_*")
    assert (len(series), series.train, series.dataset, series.source) == (
        7501,
        1200,
        "UCR",
        "InternalBleeding",
    )
    assert np.flatnonzero(series.labels).tolist() == list(range(4186, 4199))
    assert np.flatnonzero(one(data / "ucr.zip", "135_*", ucr_from_zero=True).labels)[0] == 4187


@pytest.mark.parametrize("gap", ["\r\n   ", "   "], ids=["a column", "one long row"])
def test_a_ucr_file_is_a_column_or_a_row(saved, gap):
    [series] = read(
        saved("   " + gap.join(["1.5e+00", "-2.0e+00", "3.0e+00"]), "001_UCR_Anomaly_x_1_2_2.txt")
    )
    assert (series.values.tolist(), series.labels.tolist()) == ([[1.5], [-2], [3]], [False, True, False])


def test_a_table_among_the_series_of_a_data_set_is_read_and_one_apart_is_named(tmp_path, caplog):
    for name in ("data/001_UCR_Anomaly_x_1_2_2.txt", "data/pump.csv", "results/ranks.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("1.5\n2.5\n3.5\n")
    assert [series.name for series in read(tmp_path)] == ["001_UCR_Anomaly_x_1_2_2", "pump"]
    assert "'ranks.csv'" in caplog.text


def test_a_ucr_file_cut_short_is_refused_when_it_is_loaded(saved):
    [entry] = find(saved("1\n2\n", "001_UCR_Anomaly_x_1_5_6.txt"))
    with pytest.raises(ValueError, match=r"x_1_5_6\.txt: .*5 to 6, but it has 2 samples"):
        entry.load()


def test_tsb_ad_takes_its_warm_up_and_source_from_the_name(data):
    series = one(data / "tsb-ad-u.zip", "543_*")
    assert (series.train, series.source, series.values.shape[1], series.labels.argmax()) == (
        2020,
        "SMAP",
        1,
        4550,
    )


def test_nab_keeps_its_order_where_time_goes_back_and_gets_its_windows(data):
    series = one(data / "nab.zip", "machine_temperature*")
    assert (len(series), series.train, series.labels.sum()) == (22695, 750, 2268)
    assert np.diff(series.timestamps).min() < 0
    windows = read_labels(data / "nab.zip/NAB/labels/combined_windows.json")
    assert np.array_equal(windows.of(series)[0], series.labels)


def test_skab_has_eight_channels_and_its_labels_are_none_of_them(data):
    series = one(data / "skab.zip", "valve1/0")
    assert (series.values.shape, series.train, series.labels.sum()) == ((1147, 8), 400, 401)
    assert series.channels[-1] == "Volume Flow RateRMS"
    assert not one(data / "skab.zip", "anomaly-free/*").labels.any()


def test_an_smd_machine_is_its_training_part_and_then_its_test_part(saved, tmp_path):
    parts = {
        "train": "0.1,0.2\n" * 3,
        "test": "0.3,0.4\n" * 4,
        "test_label": "0\n1\n1\n0\n",
        "interpretation_label": "1-3:2\n",
    }
    for part, content in parts.items():
        saved(content, f"SMD/{part}/machine-1-1.txt")
    for path in ("SMD", "SMD/test", "SMD/test/machine-1-1.txt"):
        [series] = read(tmp_path / path)
        assert (series.train, series.values[:, 0].tolist()) == (3, [0.1] * 3 + [0.3] * 4)
        assert (np.flatnonzero(series.labels).tolist(), series.blame) == ([4, 5], (Blame(4, 5, (1,)),))


def test_smd_blames_exactly_the_labelled_samples(data):
    series = one(data / "smd.zip", "machine-1-2")
    blamed = [index for blame in series.blame for index in range(blame.start, blame.end + 1)]
    assert blamed == np.flatnonzero(series.labels).tolist()


def test_a_folder_and_its_zip_give_the_same_series_with_names_kept_apart(saved, tmp_path):
    files = {
        "jan.csv": "a,b\n1,2\n",
        "old/feb.CSV": "a,c\n3,4\n",
        "README.txt": "Prose.",
        "__MACOSX/._jan.csv": "\0",
    }
    with zipfile.ZipFile(tmp_path / "plant.zip", "w") as archive:
        for name, content in files.items():
            archive.write(saved(content, f"plant/{name}"), name)
    for path in ("plant", "plant.zip"):
        found = {series.name: series.values.item() for series in read(tmp_path / path)}
        assert found == {"jan/a": 1, "b": 2, "old/feb/a": 3, "c": 4}
    assert [series.name for series in read(tmp_path / "plant.zip/jan.csv")] == ["a", "b"]


def test_a_path_that_holds_nothing_is_refused(saved, tmp_path):
    with pytest.raises(ValueError, match="holds no series"):
        find(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        find(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="not a zip"):
        find(saved("text", "a.zip"))


def test_production_metrics_have_times_and_labels_and_no_warm_up_of_their_own(data):
    series = one(data / "metrics.zip", "aiops/0efb375b")
    assert (series.dataset, series.train, series.values.shape[1]) == ("AIOps", None, 1)
    assert np.median(np.diff(series.timestamps)) == 300 * 10**9
    assert 0 < series.labels.mean() < 0.1


def test_asd_blames_channels_for_exactly_its_labelled_samples(data):
    series = one(data / "asd.zip", "omi-1")
    blamed = [i for blame in series.blame for i in range(blame.start, blame.end + 1)]
    assert (series.dataset, series.train, series.values.shape[1]) == ("ASD", 8640, 19)
    assert blamed == np.flatnonzero(series.labels).tolist()
