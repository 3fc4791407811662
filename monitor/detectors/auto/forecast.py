"""The next value, from the last few and from the expected course: a normalised least-mean-squares filter."""

from typing import Any

import numpy as np

from monitor.detectors.auto.inlining import inlined

RATES = (1.0, 0.4, 0.12, 0.03)  # of the exponential means whose differences are the filter's terms
MEANS, TERMS = len(RATES), 2 * len(RATES)
FIRST_WEIGHTS = (0.0, -0.6, -0.5, -0.2, 0.5, 0.3, 0.2, 0.1)
OUTLIER = 5.0  # mean misses; a value further off is learned as if it lay here,
JUMP = 3  # unless so many in a row are: then the stream has jumped

FORECAST = np.dtype(
    [
        ("means", "f4", (TERMS,)),  # of the values, then of the expected values
        ("terms", "f4", (TERMS,)),
        ("powers", "f4", (TERMS,)),  # the terms' mean squares
        ("weights", "f4", (TERMS,)),
        ("outliers", "i8"),  # in a row
    ]
)


@inlined
def predict(forecast: Any, expected: float) -> float:
    """The forecast of a sample for which the calendar expects this."""
    means, terms = forecast.means, forecast.terms
    terms[MEANS] = expected - means[MEANS]
    change = np.float32(0)
    for term in range(TERMS):
        change += forecast.weights[term] * terms[term]
    return means[0] + change


@inlined
def restart(forecast: Any, value: float, expected: float) -> None:
    """Go on as if the stream had long been at this value."""
    for term in range(TERMS):
        forecast.means[term], forecast.terms[term] = value if term < MEANS else expected, 0
    forecast.outliers = 0


@inlined
def correct(
    forecast: Any, value: float, expected: float, miss: float, usual_miss: float, rate: float
) -> None:
    """Learn from a value that lay `miss` from its forecast."""
    means, terms, powers, weights = forecast.means, forecast.terms, forecast.powers, forecast.weights
    limited = min(max(miss, -OUTLIER * usual_miss), OUTLIER * usual_miss)
    forecast.outliers = forecast.outliers + 1 if limited != miss else 0
    if forecast.outliers >= JUMP:
        restart(forecast, value, expected)
        return
    least, fading, size = np.float32(0.1 * usual_miss**2), np.float32(rate), np.float32(TERMS)
    for term in range(TERMS):
        powers[term] += fading * (terms[term] * terms[term] + least - powers[term])
    for term in range(TERMS):
        size += terms[term] * terms[term] / powers[term]
    step = np.float32(4 * rate * limited / size)
    for term in range(TERMS):
        weights[term] = min(
            max(weights[term] + step * terms[term] / powers[term], np.float32(-2)), np.float32(2)
        )
    value += limited - miss
    terms[0] = value - means[0]
    for mean in range(MEANS):
        # The constant keeps the mean of a stream that rests at 0 out of slow subnormal numbers.
        means[mean] += RATES[mean] * (value + 1e-12 - means[mean])
        means[MEANS + mean] += RATES[mean] * (expected + 1e-12 - means[MEANS + mean])
    for mean in range(1, MEANS):
        terms[mean] = means[mean - 1] - means[mean]
        terms[MEANS + mean] = means[MEANS + mean - 1] - means[MEANS + mean]
