"""The training, on a few simulated streams."""

import numpy as np
import pytest

from monitor.detectors.auto.features import FEATURES
from monitor.detectors.auto.network import judge
from monitor.detectors.auto.weights import TRAINED
from training import learning, networks
from training.examples import PAGE, QUIET, joined
from training.recording import GRAIN
from training.sources import from_simulation

RECIPE = networks.RECIPES[1]._replace(draws=10_000)


@pytest.fixture(scope="module")
def lessons():
    return [lesson for number in range(12) for lesson in from_simulation(number, 0)]


def test_a_seed_gives_the_same_weights(lessons):
    again = [lesson for number in range(12) for lesson in from_simulation(number, 0)]
    first, second = (networks.pack(RECIPE, networks.learned(RECIPE, each, 0)) for each in (lessons, again))
    np.testing.assert_array_equal(first, second)
    assert 2 * len(first) == len(TRAINED.metrics)


def test_a_network_learns_to_tell_faults_from_healthy_samples(lessons):
    examples = joined([lesson.examples for lesson in lessons], FEATURES)
    odds = learning.log_odds(networks.learned(RECIPE, lessons, 0), examples.inputs)
    goals = np.repeat(examples.goals, examples.sizes)
    assert np.median(odds[goals == PAGE]) > np.quantile(odds[goals == QUIET], 0.95)


def test_the_kernel_scores_packed_layers_as_the_training_does():
    rng = np.random.default_rng(0)
    layers, inputs = learning.initial(FEATURES, rng), rng.integers(0, 100, (20, FEATURES), np.uint8)
    weights = np.tile(learning.packed(layers, 9.0, 4.0, (5, 0.5)), 2)
    outputs = (learning.log_odds(layers, inputs) + 0.5 * inputs[:, 5] / GRAIN - 9) / 4
    scores = [judge(weights, row / np.float32(GRAIN), 0.0) for row in inputs]
    np.testing.assert_allclose(scores, 2**outputs, rtol=1e-4)
