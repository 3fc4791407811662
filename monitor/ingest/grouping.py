"""From a request's series to a batch's runs."""

import numpy as np
from numpy.typing import NDArray

from monitor.engine.admission_state import ENDED
from monitor.jit.arrays import Bytes, Floats, Ints
from monitor.jit.compiler import kernel

# In place of a run's flags, which are all lower. Such a series gets no run.
OWN = 64  # it is the service's own output, coming back
FAULTY = 128  # it has a reason in place of a name

STALE = 0x7FF0000000000002  # the NaN with which Prometheus ends a series

SAMPLE_TAG = 0x12  # field 2 of a series of remote write
VALUE_TAG, VALUE_BYTES = 9, 9  # field 1 of a sample, of 64 bits after its tag
FRAME = 2  # bytes before a sample: its tag and its length
LONGEST_SAMPLE = 20  # bytes of a value and a timestamp


@kernel(_nrt=False)
def guess_cuts(text: Bytes, starts: Ints, stops: Ints, cuts: Ints) -> None:
    """Where each series of remote write seems to begin a sample that ends it; else where it stops."""
    for series in range(len(cuts)):
        start, stop = starts[series], stops[series]
        cuts[series] = stop
        for cut in range(max(start, stop - FRAME - LONGEST_SAMPLE), stop - 1):
            if text[cut] == SAMPLE_TAG and text[cut + 1] == stop - cut - FRAME:
                cuts[series] = cut
                break


@kernel(_nrt=False)
def restore_zeros(
    framed: Bytes, sizes: Ints, sent_times: Ints, sent_values: Floats, times: Ints, values: Floats
) -> bool:
    """Share out the fields of samples of these `sizes`, which leave out those that are zero.

    Returns False if the fields do not come out even, as when a timestamp stands before its value.
    """
    at = time_count = value_count = 0
    for row in range(len(sizes)):
        has_value = sizes[row] > FRAME and framed[at + FRAME] == VALUE_TAG
        has_time = sizes[row] > FRAME + VALUE_BYTES * has_value
        if time_count + has_time > len(sent_times) or value_count + has_value > len(sent_values):
            return False
        times[row] = sent_times[time_count] if has_time else 0
        values[row] = sent_values[value_count] if has_value else 0.0
        at, time_count, value_count = at + sizes[row], time_count + has_time, value_count + has_value
    return time_count == len(sent_times) and value_count == len(sent_values)


@kernel(_nrt=False)
def group(
    series_flags: Bytes,
    places: NDArray[np.int32],
    series: Ints,
    times: Ints,
    bits: Ints,
    last: int,
    run_series: Ints,
    flags: Bytes,
    bounds: NDArray[np.int32],
    latest: Ints,
    order: Ints,
) -> tuple[int, int]:
    """Make one run of each series' rows, which `order` lists. Returns how many runs, and rows left out.

    Rows are left out if they are later than `last`, or their series is OWN or FAULTY.
    A value whose `bits` are STALE is no sample. It ends its run, unless a later sample is there too.
    `places` has each series' run meanwhile, and is -1 before and after. `bounds` starts as zeros.
    """
    runs = left_out = 0
    for row in range(len(series)):
        number = series[row]
        if series_flags[number] >= OWN or times[row] > last:
            left_out += 1
            continue
        if places[number] < 0:
            places[number], run_series[runs], latest[runs] = runs, number, times[row]
            flags[runs] = series_flags[number]
            runs += 1
        run = places[number]
        if times[row] > latest[run]:
            latest[run], flags[run] = times[row], series_flags[number]
        if bits[row] != STALE:
            bounds[run] += 1
        elif times[row] == latest[run]:
            flags[run] |= ENDED
    for run in range(runs):
        bounds[run + 1] += bounds[run]
    for row in range(len(series) - 1, -1, -1):  # each bound falls from its run's end to its start
        run = places[series[row]]
        if run >= 0 and bits[row] != STALE and times[row] <= last:
            bounds[run] -= 1
            order[bounds[run]] = row
    for run in range(runs):
        places[run_series[run]] = -1
    return runs, left_out
