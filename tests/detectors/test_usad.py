import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import monitor
from monitor.detectors.usad.autoencoders import Autoencoders
from monitor.detectors.usad.detector import Usad


def rebuild(model, decoder, windows):
    for weights, biases in [*model.encoder.layers, *decoder.layers[:-1]]:
        windows = np.maximum(windows @ weights + biases, 0)
    weights, biases = decoder.layers[-1]
    return 1 / (1 + np.exp(-(windows @ weights + biases)))


def loss(model, windows, epoch, decoder):
    own = np.mean((windows - rebuild(model, decoder, windows)) ** 2)
    both = np.mean((windows - rebuild(model, model.second, rebuild(model, model.first, windows))) ** 2)
    return own / epoch + (1 - 1 / epoch) * (both if decoder is model.first else -both)


def coupled(samples, channels):
    rng = np.random.default_rng(1)
    return np.sin(np.arange(samples) / 15)[:, None] + rng.normal(0, 0.03, (samples, channels))


@pytest.mark.parametrize("epoch", [1, 3])
@pytest.mark.parametrize("which", ["first", "second"])
def test_gradients_match_finite_differences(epoch, which):
    rng = np.random.default_rng(0)
    model = Autoencoders([7, 6, 5, 3], rng, np.float64)
    for network in (model.encoder, model.first, model.second):
        network.parameters += rng.uniform(0, 0.2, len(network.parameters))  # off ReLU's corner
    windows, decoder = rng.random((9, 7)), getattr(model, which)
    model.differentiate(windows, epoch, decoder)
    for network in (model.encoder, decoder):
        numerical = np.empty_like(network.gradient)
        for position, value in enumerate(network.parameters.copy()):
            losses = []
            for step in (1e-6, -1e-6, 0):
                network.parameters[position] = value + step
                losses.append(loss(model, windows, epoch, decoder))
            numerical[position] = (losses[0] - losses[1]) / 2e-6
        assert np.mean(numerical != 0) > 0.5
        np.testing.assert_allclose(network.gradient, numerical, atol=1e-8)


@pytest.mark.parametrize(("channels", "window"), [(1, 5), (15, 5), (2, 20)])
def test_the_kernel_gives_the_papers_score(channels, window, monkeypatch):
    models, train = [], Usad._train
    monkeypatch.setattr(Usad, "_train", lambda *data: models.append(train(*data)) or models[0])
    values = coupled(1500, channels)
    values[1200, 0] += 3
    scores = monitor.score(values, 1000, "usad", window=window, alpha=0.3, epochs=2).score[1000:]
    scaled = (values - values[:1000].min(axis=0)) / np.ptp(values[:1000], axis=0)
    windows = sliding_window_view(scaled.ravel(), window * channels)[::channels][1:]
    [model] = models
    once = rebuild(model, model.first, windows)
    twice = rebuild(model, model.second, once)
    errors = 0.3 * np.linalg.norm(windows - once, axis=1) + 0.7 * np.linalg.norm(windows - twice, axis=1)
    seen, later = errors[:-500], errors[-500:]
    np.testing.assert_allclose(scores, np.maximum(later - seen.min(), 0) / (1.5 * np.ptp(seen)), atol=1e-4)


@pytest.mark.parametrize("channels", [3, 20])
def test_it_sees_a_channel_out_of_step(channels):
    values = coupled(3000, channels)
    values[2000:2200, 2] *= -1
    alerts = monitor.score(values, 1000, "usad").alerts
    assert alerts
    assert all(2000 <= alert.fired < 2200 and alert.blame[0] == 2 for alert in alerts)


@pytest.mark.parametrize("option", [{"window": 0}, {"window": 2.5}, {"epochs": 0}, {"alpha": 2}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        monitor.detector("usad", **option)


@pytest.mark.parametrize("every", [3, 10])
def test_a_wave_with_regular_gaps_raises_no_alert(every):
    steps = np.arange(3000)
    wave = np.sin(steps / 6) + np.random.default_rng(0).normal(0, 0.03, 3000)
    assert not monitor.score(np.where(steps % every, np.nan, wave), 1000, "usad").alerts
