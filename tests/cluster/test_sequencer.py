from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.cluster.messages import HEADER, PART, Framed, parts
from monitor.cluster.sequencer import MARKER, Sequencer, first_offset

SENT, ABORTED = "sent", "aborted"  # producers' messages


class Message(NamedTuple):
    at: int
    data: bytes
    frame: str

    def offset(self):
        return self.at

    def value(self):
        return self.data

    def headers(self):
        return None if self.frame in (SENT, ABORTED) else [(HEADER, self.frame.encode())]


def journal(*frames):
    """A pair is a marker."""
    return [
        Message(at, b"%d %d" % frame, f"{MARKER} 0 1")
        if type(frame) is tuple
        else Message(at, b"%d" % at, frame)
        for at, frame in enumerate(frames)
    ]


def applied(messages, position=0):
    """The data of each record and producer's message, and the position after it."""

    def committed(start, stop):
        return filter(None, [[message for message in messages[start:stop] if message.frame != ABORTED]])

    sequencer, found = Sequencer(position, committed), []
    for entry in sequencer.take(messages[first_offset(position) :]):
        if type(entry) is Framed:
            found.append((entry.data, sequencer.position()))
        else:
            found += [(message.data, sequencer.position(message.at + 1)) for message in entry]
    return found


def order(*frames):
    return [data.decode() for data, _ in applied(journal(*frames))]


def test_a_large_record_comes_back_whole():
    data = bytes(range(256)) * (PART // 100)
    messages = [Message(k, value, headers[HEADER]) for k, (value, headers) in enumerate(parts("a", data))]
    assert max(len(message.data) for message in messages) == PART
    assert applied(messages) == [(data, len(messages))]


def test_messages_among_a_records_parts_follow_it():
    assert order("a 0 2", SENT, "a 1 2", SENT, (4, 4)) == ["02", "1", "3"]


def test_a_record_whose_writer_died_counts_for_nothing_and_holds_up_nothing():
    assert order("a 0 3", SENT, "a 1 3", (3, 3), "b 0 1", "a 2 3") == ["1", "4"]


def test_without_an_open_transaction_all_keeps_its_place_even_around_a_marker_that_was_under_way():
    assert order(SENT, "a 0 1", SENT, "b 0 1", (2, 2), (5, 5)) == ["0", "1", "2", "3"]


def test_records_overtake_an_open_transaction_and_what_it_aborts_is_never_given():
    assert order(ABORTED, SENT, "a 0 1", (0, 3), "b 0 1", (0, 5), (7, 6)) == ["2", "4", "1"]


FRAMES = st.sampled_from([SENT, SENT, ABORTED, "a 0 2", "a 1 2", "b 0 3", "b 1 3", "b 2 3", "c 0 1", "c 0 1"])


@settings(max_examples=500)
@given(st.lists(FRAMES | st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=6, max_size=20))
def test_a_reader_that_starts_at_any_position_sees_the_same_rest(frames):
    messages = journal(*frames, (99, 99))
    whole = [data for data, _ in applied(messages)]
    assert len(set(whole)) == len(whole)
    assert {message.data for message in messages if message.frame in (SENT, "c 0 1")} <= set(whole)
    for done, (_, position) in enumerate(applied(messages), 1):
        assert [data for data, _ in applied(messages, position)] == whole[done:]
