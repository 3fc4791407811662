from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.cluster.messages import HEADER, HELD, PART, Assembler, Framed, parts


class Message(NamedTuple):
    offset: int
    data: bytes
    frame: str | None

    def key(self):
        return None

    def value(self):
        return self.data

    def headers(self):
        return self.frame and [(HEADER, self.frame.encode())]


def journal(*frames):
    return [Message(offset, b"%d" % offset, frame) for offset, frame in enumerate(frames)]


def entries(messages):
    taken = Assembler().take(messages)
    return [(each.first.offset, each.data) if type(each) is Framed else each[:2] for each in taken]


def test_a_large_record_comes_back_whole():
    data = bytes(range(256)) * (PART // 100)
    messages = [Message(k, value, headers[HEADER]) for k, (value, headers) in enumerate(parts("a", data))]
    assert max(len(message.data) for message in messages) == PART
    assert entries(messages) == [(0, data)]


def test_messages_among_a_records_parts_follow_it():
    assert entries(journal("a 0 2", None, "a 1 2", None)) == [(0, b"02"), (1, b"1"), (3, b"3")]


def test_a_record_whose_writer_died_counts_for_nothing_and_holds_up_nothing():
    assert entries(journal("a 0 3", None, "a 1 3", "b 0 1", "a 2 3")) == [(1, b"1"), (3, b"3")]


def test_a_flood_behind_half_a_record_is_not_held_in_memory():
    flood = [Message(offset, bytes(HELD // 2), None) for offset in range(1, 6)]
    messages = [Message(0, b"half", "a 0 2"), *flood, Message(6, b"too late", "a 1 2")]
    assert [offset for offset, _ in entries(messages[:3])] == [1, 2]
    assert [offset for offset, _ in entries(messages)] == [1, 2, 3, 4, 5]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([None, "a 0 2", "a 1 2", "b 0 3", "b 1 3", "b 2 3", "c 0 1", "junk"])))
def test_a_reader_that_starts_after_any_entry_sees_the_same_rest(frames):
    messages = journal(*frames)
    whole = entries(messages)
    for done, (offset, _) in enumerate(whole, 1):
        assert entries(messages[offset + 1 :]) == whole[done:]
