import numpy as np
import pytest
from numpy.testing import assert_array_equal

from monitor.engine.rows import Rows
from monitor.storage.extents import Ranges
from monitor.storage.recent import Recent


def step(number, channels=1, streams=700):
    """One sample of each stream, whose values tell which it is."""
    numbers, indices = np.arange(streams, dtype=np.int32), np.full(streams, number)
    values = np.repeat(1000.0 * numbers + number, channels).reshape(-1, channels)
    bands = values[:, :, None] + np.array([0, -1, 2])
    return Rows(numbers, numbers % 3, indices, -indices, values, values[:, 0] / 2, bands, -values[:, 0])


def values_of(recent, stream, channels=1):
    parts = [rows for file in recent.view(channels) for rows in [*file.find(Ranges.of([stream]))][::-1]]
    return [value for rows in parts for value in rows.values[:, 0].tolist()]


@pytest.fixture
def writer(tmp_path):
    recent = Recent(tmp_path, writable=True)
    for number in range(1, 13):
        recent.append(number, [step(number), step(number, 2)])
        if number % 5 == 0:
            recent.cut()
    return recent


def test_writer_and_reader_find_a_streams_rows_in_order(writer, tmp_path):
    for recent in (writer, Recent(tmp_path, writable=False)):
        assert values_of(recent, 699) == values_of(recent, 699, 2) == list(range(699_001, 699_013))


def test_a_checkpoint_gets_all_that_earlier_ones_failed_to_file_and_nothing_twice(writer):
    for after, steps in ((0, range(1, 11)), (5, range(6, 11))):
        filed = {width: Rows.join(list(parts)) for width, _, parts in writer.between(after, 10)}
        for width in (1, 2):
            expected = Rows.join([step(number, width) for number in steps]).by_stream()
            for ours, theirs in zip(filed[width], expected, strict=True):
                assert_array_equal(ours, theirs)
    writer.forget(10)
    assert values_of(writer, 0) == [11, 12]


def test_a_step_that_failed_halfway_is_not_doubled(writer, tmp_path):
    parts = [step(13), step(13, 3)]
    (obstacle := tmp_path / "13-3.words").mkdir()
    with pytest.raises(OSError, match=obstacle.name):
        writer.append(13, parts)
    obstacle.rmdir()
    writer.append(13, parts)
    assert values_of(Recent(tmp_path, writable=False), 0) == list(range(1, 14))


def test_another_process_passes_over_a_torn_step_and_reports_damage(writer, tmp_path):
    path, reader = tmp_path / "11-1.words", Recent(tmp_path, writable=False)
    data = path.read_bytes()
    path.write_bytes(data[:-1001])
    assert values_of(reader, 0) == list(range(1, 12))
    path.write_bytes(data[:4096] + bytes(4096) + data[8192:])
    assert values_of(reader := Recent(tmp_path, writable=False), 0) == list(range(1, 11))
    assert "11-1.words is damaged" in reader.view(1)[-1].damage
