"""The public data sets: how each is recognised, and what its names and side files say."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from offline_eval.readers.files import File
from offline_eval.readers.options import ReadOptions
from offline_eval.readers.streams import streams
from offline_eval.readers.tables import parse_table, read_table
from offline_eval.series import Blame, Series

UCR = re.compile(r"\d+_UCR_Anomaly_(?:DISTORTED|NOISE)?\d*([A-Za-z]{3,}|[A-Za-z]*\d*).*_(\d+)_(\d+)_(\d+)")
TSB_AD = re.compile(r"\d+_(.+?)_id_.*_tr_(\d+)_1st_\d+")
SMD_PARTS = ("test", "train", "test_label", "interpretation_label")
SKAB_TRAIN = 400
METRICS = {"aiops": "AIOps", "wsd": "WSD"}  # by the name of their folder


def recognise(file: File, options: ReadOptions) -> tuple[str, Callable[[], Series]] | None:
    """The name of the data set's series that a file holds, and how to load it."""
    path = file.path
    if ucr := UCR.fullmatch(path.stem):
        return path.stem, partial(_ucr, file, ucr.groups(), options)
    if tsb_ad := TSB_AD.fullmatch(path.stem):
        return path.stem, partial(_tsb_ad, file, tsb_ad.groups())
    if path.parent.name in SMD_PARTS and _smd_part(file, "test_label") and _smd_part(file, "train"):
        return path.stem, partial(_smd, file)
    if path.suffix == ".parquet" and path.parent.name in METRICS and path.parent.parent.name == "metrics":
        return f"{path.parent.name}/{path.stem}", partial(_metric, file)
    if path.suffix != ".csv":
        return None
    if file.read(40).startswith(b"datetime;Accelerometer1RMS;"):
        name = f"{path.parent.name}/{path.stem}"
        return name, partial(_skab, file, name, options)
    labels = file.at(path.parent.parent.parent / "labels" / "combined_windows.json")
    if labels and (windows := json.loads(labels.read()).get(f"{path.parent.name}/{path.name}")) is not None:
        return path.stem, partial(_nab, file, windows)
    return None


def _one_stream(file: File, options: ReadOptions | None = None) -> Series:
    """A data set's rows keep their order: NAB has times that go back, and its scores count on it."""
    options = ReadOptions(multichannel=True, columns=options.columns if options else ())
    return streams(read_table(file, options), file.path.stem, options, sort=False)[0]


def _ucr(file: File, fields: tuple[str, ...], options: ReadOptions) -> Series:
    source, (train, start, end) = fields[0], map(int, fields[1:])
    data = file.read()
    if b"\n" not in data.strip()[:1000]:  # nine of the series are one long row
        data = b"\n".join(data.split())
    series = streams(parse_table(data, ReadOptions()), file.path.stem, ReadOptions())[0]
    first = 0 if options.ucr_from_zero else 1
    if not first <= start <= end <= len(series):
        raise ValueError(f"its name puts the anomaly at {start} to {end}, but it has {len(series)} samples")
    labels = np.zeros(len(series), bool)
    labels[start - first : end - first + 1] = True
    return replace(series, labels=labels, train=train, dataset="UCR", source=source)


def _tsb_ad(file: File, fields: tuple[str, ...]) -> Series:
    options = ReadOptions(
        multichannel=True, time_column="", tag_column="", score_column="", quality_column=""
    )
    series = streams(read_table(file, options), file.path.stem, options)[0]
    return replace(series, train=int(fields[1]), dataset="TSB-AD", source=fields[0])


def _nab(file: File, windows: list[list[str]]) -> Series:
    series = _one_stream(file)
    if series.timestamps is None:
        raise ValueError("it has no timestamps for NAB's windows to label")
    labels = np.zeros(len(series), bool)
    for start, end in np.array(windows, "datetime64[ns]").astype(np.int64):
        labels |= (start <= series.timestamps) & (series.timestamps <= end)
    train = min(len(series) * 15 // 100, 750)
    return replace(series, labels=labels, train=train, dataset="NAB", source=file.path.parent.name)


def _skab(file: File, name: str, options: ReadOptions) -> Series:
    series = _one_stream(file, options)
    labels = np.zeros(len(series), bool) if series.labels is None else series.labels  # the run without faults
    return replace(
        series, name=name, labels=labels, train=SKAB_TRAIN, dataset="SKAB", source=file.path.parent.name
    )


def _metric(file: File) -> Series:
    dataset = METRICS[file.path.parent.name]
    return replace(_one_stream(file), dataset=dataset, source=dataset)


def _smd_part(file: File, part: str) -> File | None:
    return file.at(file.path.parent.parent / part / file.path.name)


def _smd_values(file: File, part: str) -> NDArray[np.float64]:
    if not (found := _smd_part(file, part)):
        raise ValueError(f"the folder {part} has no file of this name")
    return _one_stream(found).values


def _smd(file: File) -> Series:
    """A machine's training part, followed by its test part. ASD has the same layout."""
    train, test, flags = (_smd_values(file, part) for part in ("train", "test", "test_label"))
    if len(flags) != len(test):
        raise ValueError(f"it has {len(test)} test rows, but {len(flags)} labels")
    blamed = _smd_part(file, "interpretation_label")
    lines = re.findall(r"(\d+)-(\d+):(\d+(?:,\d+)*)", blamed.read().decode() if blamed else "")
    # SMD's ranges stop short of their end, and ASD's do not. Channels count from 1.
    dataset, short = ("ASD", 0) if file.path.stem.startswith("omi-") else ("SMD", 1)
    blame = tuple(
        Blame(
            len(train) + int(start), len(train) + int(end) - short, tuple(int(c) - 1 for c in of.split(","))
        )
        for start, end, of in lines
    )
    return Series(
        file.path.stem,
        np.concatenate([train, test]),
        labels=np.concatenate([np.zeros(len(train), bool), flags[:, 0] > 0]),
        train=len(train),
        dataset=dataset,
        source=file.path.stem.rpartition("-")[0],
        blame=blame,
    )
