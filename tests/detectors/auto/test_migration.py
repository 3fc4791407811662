import numpy as np

from monitor.detectors.auto import members, migration

from .test_members import noise, record


def test_the_samples_are_recovered_from_a_shape_members_memory():
    values, history = noise(700), 256
    member = record(members.MEMBER, measure=members.SHAPE, span=migration.SPAN, stride=1, history=history)
    memory = np.zeros(members.memory_size(members.SHAPE, migration.SPAN, history), "f4")
    members.measure(member, memory, values, np.empty(len(values)))
    state = np.append(np.zeros(migration.MEMORY), memory.view(np.float64))
    state[[migration.CENTER, migration.UNIT, migration.MEAN]] = 5, 2, member["mean"]
    state.view(np.int64)[[migration.HISTORY, migration.STEPS]] = history, member["steps"]
    np.testing.assert_allclose(migration.remembered(state), 5 + 2 * values[-history:], atol=1e-4)
