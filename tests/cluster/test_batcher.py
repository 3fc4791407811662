import asyncio

import numpy as np
import pytest

from monitor.cluster.batcher import GROUP, PostBatcher
from monitor.engine.batch import Run
from monitor.shard.errors import UnavailableError, UnconfirmedError


def send(behind, failure=None):
    """One post sets out, and more arrive during its call. Returns the calls' names and the answers."""
    groups, under_way, release = [], asyncio.Event(), asyncio.Event()

    async def post(partition, batch):
        groups.append(list(batch.names))
        under_way.set()
        await release.wait()
        if failure and len(groups) == 1:
            raise failure
        return partition, batch.names[0]

    async def crowd():
        batcher = PostBatcher(post)
        answers = [batcher.submit(0, Run("first", np.zeros((1, 1))))]
        await under_way.wait()
        for name, partition, width in behind:
            answers.append(batcher.submit(partition, Run(name, np.zeros((1, width)))))
            await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(*answers, return_exceptions=True)

    return groups, asyncio.run(crowd())


def test_what_arrives_during_a_call_goes_into_the_next_in_order():
    names = [str(k) for k in range(GROUP + 2)]
    groups, answers = send([(name, 0, 1) for name in names])
    assert groups == [["first"], names[:GROUP], names[GROUP:]]
    assert answers[1:] == [((0, names[k - k % GROUP]), k % GROUP) for k in range(len(names))]


def test_other_partitions_and_widths_travel_apart():
    groups, _ = send([("a", 0, 1), ("wide", 0, 2), ("far", 1, 1), ("b", 0, 1)])
    assert sorted(groups) == [["a", "b"], ["far"], ["first"], ["wide"]]


AWAY, UNKNOWN = UnavailableError("away"), UnconfirmedError("unknown")


@pytest.mark.parametrize(("failure", "behind"), [(AWAY, AWAY), (UNKNOWN, ((0, "next"), 0))])
def test_only_an_absent_owner_fails_the_posts_behind_a_call(failure, behind):
    assert send([("next", 0, 1)], failure)[1] == [failure, behind]


def test_the_posts_of_a_refused_group_are_left_to_go_alone():
    assert send([], ValueError("one of them is bad"))[1] == [(None, 0)]
