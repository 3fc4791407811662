"""`auto` for machines with many sensors: it adds what no channel shows alone."""

import numpy as np

from monitor.detectors.auto import joint_kernel as joint
from monitor.detectors.auto.departure import DEPARTURE
from monitor.detectors.auto.detector import Auto
from monitor.detectors.auto.fitting import in_deviations
from monitor.detectors.warmup import filled, present
from monitor.jit.arrays import Floats, Ints, Records

RATES = {joint.LEVEL: 1 / 10, joint.RESIDUAL: 1 / 10, joint.UNREST: 1 / 32}
RIDGE = 0.1  # spreads the weight over many peers, so that no one of them is trusted too far
FITTED = 0.6  # a relation is fitted on this share of the warm-up,
EXPLAINED = 0.2  # and kept if it explains this share of the channel's variance in the rest
LOOSER = 2.0  # and its residual's variance is not this many times higher there
ALONE = 4.75  # deviations at which one track of few alerts
CROWDING = 80.0  # added to its power for each track: ordinary noise then sums to under 0.3, however many
ROUTINE = 2000  # the warm-up's events are normal if they come twice, and once more in so many samples


def _covariance(rows: Floats) -> Floats:
    centered = rows - rows.mean(axis=0)
    return np.einsum("ij,ik->jk", centered, centered) / len(rows)  # BLAS's threads would change the rounding


def _regress(covariance: Floats, channel: int, peers: Ints) -> Floats:
    among = covariance[np.ix_(peers, peers)] + RIDGE * np.eye(len(peers))
    return np.linalg.solve(among, covariance[peers, channel])


def _unexplained(covariance: Floats, channel: int, peers: Ints, weights: Floats) -> float:
    """The variance of the residual."""
    involved, factors = np.append(peers, channel), np.append(weights, -1)
    return float(factors @ covariance[np.ix_(involved, involved)] @ factors)


def _relate(sensors: Records, standard: Floats, related: bool) -> None:
    """Give each sensor its share and, if others foretell it, its peers and their weights."""
    split = int(FITTED * len(standard))
    whole, early, late = _covariance(standard), _covariance(standard[:split]), _covariance(standard[split:])
    sensors["share"] = 1 / np.maximum((whole**4).sum(axis=1), 1)
    varying = np.flatnonzero(sensors["gain"])
    for channel in varying.tolist() if related else ():
        others = varying[varying != channel]
        likeness = np.abs(early[channel, others]) / np.sqrt(early[others, others] + RIDGE)
        peers = others[np.argsort(-likeness, kind="stable")[: joint.PEERS]]
        weights = _regress(early, channel, peers)
        before, after = (_unexplained(part, channel, peers, weights) for part in (early, late))
        if after < min((1 - EXPLAINED) * late[channel, channel], LOOSER * before):
            sensors["count"][channel] = len(peers)
            sensors["peers"][channel, : len(peers)] = peers
            sensors["weights"][channel, : len(peers)] = _regress(whole, channel, peers)


class JointAuto(Auto):
    """`Auto` on each channel, with each channel's level and its relation to the others beside it.

    >>> load, *noise = np.random.default_rng(0).normal(size=(4, 2000))
    >>> pump = np.transpose(load + 0.1 * np.array(noise))
    >>> pump[1500:, 1] *= -1  # the same noise as before, to anyone who sees this channel alone
    >>> print(np.argmax(JointAuto().fit(pump[:1000]).update(pump[1000:]) >= 1) // 10)
    50
    """

    update_streams = joint.update_streams

    def state_size(self, channels: int) -> int:
        return super().state_size(channels) + (joint.size(channels) if channels > 1 else 0)

    def _span(self) -> int:
        return round(1 / RATES[joint.LEVEL])

    def _learn(self, warmup: Floats, times: Ints) -> Floats:
        own = super()._learn(warmup, times)
        if warmup.shape[1] == 1:
            return own
        return np.concatenate([own, self._learn_jointly(warmup[present(warmup)])])

    def _learn_jointly(self, warmup: Floats) -> Floats:
        samples, channels = warmup.shape
        header, sensors = np.zeros(1, joint.HEADER), np.zeros(channels, joint.SENSOR)
        standard, cleaned = np.zeros_like(warmup), np.full_like(warmup, np.nan)
        for channel, column in enumerate(warmup.T):
            if np.count_nonzero(np.isfinite(column)) >= self.min_warmup:
                scaled, sensors["center"][channel], unit = in_deviations(column)
                sensors["gain"][channel] = 1 / unit if unit else 0.0
                standard[:, channel] = filled(scaled)
                cleaned[:, channel] = np.where(np.isnan(scaled), np.nan, column)
        _relate(sensors, standard, related=self.direction == "both")  # a relation has no up or down
        tracks = np.zeros((channels, joint.TRACKS), DEPARTURE)
        tracks["rate"][:, list(RATES)] = list(RATES.values())
        in_use = np.count_nonzero(sensors["gain"]) + 2 * np.count_nonzero(sensors["count"])
        header["samples"], header["sign"] = samples, self.sign
        header["alone"] = ALONE**joint.POWER + CROWDING * in_use
        state = np.concatenate([part.ravel().view(np.float64) for part in (header, sensors, tracks)])
        joint.warm_up(state, cleaned, samples // 4)
        peaks = state[: header.nbytes // 8].view(joint.HEADER)["bar"]["peaks"][0]
        np.maximum(peaks, np.sort(peaks)[::-1][min(1 + samples // ROUTINE, len(peaks) - 1)], out=peaks)
        return state
