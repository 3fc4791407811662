"""How many streams are really watched, and whatever keeps the service from watching."""

import time
from collections import Counter
from typing import Any

from monitor import detectors
from monitor.service.node import Node
from monitor.shard.shard import Shard
from monitor.shard.view import STATES

REFUSING = 600  # seconds for which it is a problem that a stream was refused
COUNTED = {
    "failed": "Streams that get no scores, since their detector has failed: {:,}. Each one's page says why.",
    "damaged": "Files of the score log that are missing or damaged: {:,}. The service's log names them.",
}

Status = dict[str, Any]


def status(node: Node, shards: list[Shard]) -> Status:
    """One node's share, for `joined`."""
    counts, problems, config = Counter[str](), {}, node.config
    for shard in shards:
        totals = shard.view.totals()
        counts += totals.states + Counter(watched=totals.watched, damaged=totals.files_damaged)
        if (shard.view.refused_at or 0) > time.time() - REFUSING:
            problems["refused"] = (
                "New streams are being refused, and so are not watched: the service is at max_streams"
                f" ({config.max_streams:,}) or max_memory ({config.max_memory / 2**20:,.0f} MiB)."
            )
    if trouble := node.trouble():
        problems["unavailable"] = f"Samples are being turned away: {trouble}."
    if not node.reloaded:
        problems["configuration"] = (
            "The new configuration was refused, so the old one holds. The log says why."
        )
    if troubles := node.notifier.troubles():
        problems["notifications"] = " ".join(troubles)
    configured = [rule.detector for rule in (config, *config.rules) if rule.detector]
    return {
        "counts": dict(counts),
        "problems": problems,
        "detectors": list(dict.fromkeys([*detectors.names(), *configured])),
        "token": bool(config.token),
        "replica_labels": config.replica_labels,
    }


def joined(shares: list[Status]) -> Status:
    """The reply of `GET /v1/status`."""
    counts = sum((Counter(share["counts"]) for share in shares), Counter[str]())
    problems = {kind: message for share in shares for kind, message in share["problems"].items()}
    problems |= {kind: message.format(counts[kind]) for kind, message in COUNTED.items() if counts[kind]}
    return {
        "streams": {state: counts[state] for state in STATES},
        "watched": counts["watched"],
        "problems": [{"kind": kind, "message": message} for kind, message in problems.items()],
        **{key: shares[0][key] for key in ("detectors", "token", "replica_labels")},
    }
