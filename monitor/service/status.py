"""How many streams are really watched, and whatever keeps the service from watching."""

from collections import Counter
from typing import Any

from monitor.detectors import DETECTORS
from monitor.service.node import Node
from monitor.shard.shard import Shard
from monitor.shard.view import STATES

Status = dict[str, Any]


def status(node: Node, shards: list[Shard]) -> Status:
    """One node's share, for `joined`."""
    totals = [shard.view.totals() for shard in shards]
    problems = {}
    if trouble := node.trouble():
        problems["unavailable"] = f"Samples are being turned away: {trouble}."
    if not node.reloaded:
        problems["configuration"] = (
            "The new configuration was refused, so the old one holds. The log says why."
        )
    return {
        "counts": dict(sum((each.states for each in totals), Counter[str]())),
        "problems": problems,
        "detectors": list(DETECTORS),
        "token": bool(node.config.token),
    }


def joined(shares: list[Status]) -> Status:
    """The reply of `GET /v1/status`."""
    counts = sum((Counter(share["counts"]) for share in shares), Counter[str]())
    problems = {kind: message for share in shares for kind, message in share["problems"].items()}
    if counts["failed"]:
        problems["failed"] = f"Streams whose detector has failed get no scores: {counts['failed']:,}."
    return {
        "streams": {state: counts[state] for state in STATES},
        "watched": counts["scoring"],
        "problems": [{"kind": kind, "message": message} for kind, message in problems.items()],
        "detectors": shares[0]["detectors"],
        "token": shares[0]["token"],
    }
