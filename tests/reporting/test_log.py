import numpy as np
import pytest

from monitor.incidents.mutes import MUTES, Mute
from monitor.reporting import Request, log, report_on_stream, report_page
from monitor.storage.codec import encode
from tests.storage.logs import Logged, samples


@pytest.fixture
def logged(tmp_path, monkeypatch):
    """One stream in three files, read in many pages. A sample's value is its index."""
    monkeypatch.setattr(log, "PAGE", 700)
    made = Logged(tmp_path)
    made.define([0])
    for start in (0, 3000, 6000):
        made.checkpoint(samples([0], start, start + 3000))
    yield made
    made.store.close()


def test_a_long_log_is_cut_to_its_newest_rows(logged, monkeypatch):
    monkeypatch.setattr(log, "MOST_CELLS", 3 * 2500)
    newest = report_on_stream(logged.folder, "s0", Request())
    assert newest.series.values[:, 0].tolist() == list(range(newest.setup.first, 9000))
    assert "newest 2,500 of 9,000" in newest.setup.notes[0]
    whole = report_on_stream(logged.folder, "s0", Request(last=10**6))
    assert (whole.series.values[:, 0].tolist(), whole.setup.notes) == (list(range(9000)), ())


@pytest.mark.parametrize(("file", "first", "total", "lost"), [(0, 3000, 6000, 0), (1, 0, 9000, 3000)])
def test_a_damaged_file_costs_only_its_rows(logged, file, first, total, lost):
    logged.files()[file].write_bytes(b"PAR1")
    logged.restart()
    report = report_on_stream(logged.folder, "s0", Request())
    indices = np.arange(first, first + total)
    assert np.array_equal(report.scores, np.where(indices // 3000 == file, np.nan, indices / 2), True)
    assert any("3,000 samples could not be read" in note for note in report.setup.notes) == bool(lost)


def test_an_unknown_time_zone_is_named(logged):
    with pytest.raises(ValueError, match="no time zone 'Mars/Olympus'"):
        report_page(logged.folder, "s0", None, "Mars/Olympus")


def test_a_mute_is_a_planned_stop_for_the_streams_that_it_covers(logged):
    mutes = {"s*": (1000, 1500), "other": (2000, 3000)}  # as indices, which lie 10 ns apart
    logged.checkpoint(
        memos={
            MUTES + match: encode(
                Mute(match=match, start_time=(start - 0.5) / 1e8, end_time=(end - 0.5) / 1e8)
            )
            for match, (start, end) in mutes.items()
        }
    )
    report = report_on_stream(logged.folder, "s0", Request(muted=[(8989.5e-8, 1)]))
    assert np.flatnonzero(np.isnan(report.scores)).tolist() == [*range(1000, 1500), *range(8990, 9000)]
