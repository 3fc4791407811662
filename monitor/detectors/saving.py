"""A fitted detector as a file: a NumPy archive of plain arrays, read without pickle."""

import json
import os
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from monitor import detectors
from monitor.detectors.base import STATE_FORMAT, Detector

OLDEST_FORMAT = 2
_NAMED = "state."  # before the names of a user's arrays


def save(model: Detector, path: str | os.PathLike[str]) -> None:
    """Write a fitted detector to a file. An earlier file there stays whole until the new one is.

    Args:
        model: From `monitor.detector`. A user's class needs `get_state` and `set_state`.
        path: The file, by convention `*.npz`.
    """
    if not isinstance(model, Detector):
        raise ValueError(f"save takes what monitor.detector returns, not a {type(model).__name__}")
    if not model.channels:
        raise ValueError(f"this {model.name} detector is not fitted, so there is nothing to save")
    if (snapshot := model.snapshot()) is None:
        raise ValueError(f"{model.name} cannot be saved, since it lacks get_state or set_state")
    header = {"format": STATE_FORMAT, "detector": model.name, "options": model.options}
    header |= {"channels": model.channels, "channel_names": model.channel_names}
    try:
        arrays: dict[str, Any] = {"header": json.dumps(header, default=np.generic.item)}
    except TypeError as error:
        raise ValueError(f"only options that JSON can hold are saved, unlike {model.options}") from error
    if isinstance(snapshot, dict):
        arrays |= {_NAMED + name: array for name, array in snapshot.items()}
    else:
        arrays["state"] = snapshot
    draft = Path(f"{Path(path)}.part")
    with draft.open("wb") as file:
        np.savez(file, **arrays)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def load(path: str | os.PathLike[str], detector: Any = None) -> Detector:
    """Read a detector that `save` wrote, in this version or an earlier one.

    Args:
        path: The file.
        detector: A user's class or instance to restore. It is needed if its module is not imported yet,
            since no file may import one, or if it was fitted as an instance with options of its own.

    Returns:
        The detector, which goes on exactly where it stopped.
    """
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").item())
        name, version, channels = header["detector"], header["format"], header["channels"]
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a saved detector, or is damaged: {error}") from error
    if not OLDEST_FORMAT <= version <= STATE_FORMAT:
        raise ValueError(
            f"{path} is in format {version}, and this version reads {OLDEST_FORMAT} to {STATE_FORMAT}"
        )
    if detector is None and ":" in name and name.partition(":")[0] not in sys.modules:
        raise ValueError(f"{path} holds a {name}: import its module first, or pass its class as `detector`")
    model = detectors.detector(name if detector is None else detector, **header["options"])
    if model.compiled != ("state" in arrays) or (model.compiled and model.name != name):
        raise ValueError(f"{path} holds a {name}, not a {model.name}")
    snapshot: Any = arrays.get("state", {key.removeprefix(_NAMED): array for key, array in arrays.items()})
    model.resume(model.migrated(snapshot, channels) if version < STATE_FORMAT else snapshot, channels)
    model.channel_names = tuple(header.get("channel_names") or ()) or None
    return model
