"""Finds the series that a path holds."""

import logging
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from offline_eval.readers.archive import fetch
from offline_eval.readers.columns import listing, matches
from offline_eval.readers.datasets import recognise
from offline_eval.readers.exports import sheets
from offline_eval.readers.files import File, blaming, files_under
from offline_eval.readers.options import ReadOptions
from offline_eval.readers.streams import streams
from offline_eval.readers.tables import SUFFIXES, parse_table
from offline_eval.series import Series

logger = logging.getLogger(__name__)

_PROSE = re.compile(r"readme|licen[sc]e|copying|notice|changelog|requirements")


@dataclass(frozen=True)
class Entry:
    """A series that has been found. It can be sent to another process, and loaded there."""

    name: str
    file: File
    _load: Callable[[], Series]

    def load(self) -> Series:
        with blaming(self.file):
            return replace(self._load(), name=self.name)


def find(path: str | Path, options: ReadOptions | None = None) -> list[Entry]:
    """The series in a file, a folder or a zip, or the UCR series of that number.

    A data set's series are read when they are loaded. Any other table is read at once, since only its
    contents say which streams it holds.
    """
    options = options or ReadOptions()
    root = Path(path)
    if re.fullmatch(r"[0-9]{1,3}", str(path)) and not root.exists():
        [root] = fetch([int(str(path))])
    root = root.absolute()
    files = files_under(root)
    if [file.path for file in files] != [root]:
        files = [file for file in files if _is_data(file)]
    entries, others = _data_sets(files, options)
    entries += [entry for file in others for entry in _tables(file, options)]
    if not entries:
        raise ValueError(f"{path} holds no series: no file there ends in {', '.join(SUFFIXES)}")
    entries = _named_apart(entries, root)
    chosen = [entry for entry in entries if any(matches(entry.name, p) for p in options.only or ["*"])]
    if not chosen:
        raise ValueError(f"{path}: --only fits none of {listing([entry.name for entry in entries])}")
    return chosen


def read(path: str | Path, options: ReadOptions | None = None) -> list[Series]:
    """All that `find` finds, loaded.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "plant.csv").write_text("Time;Flow;Level\\n31.01.2024 08:00;1,5;Bad Input\\n"
    ...                                              "31.01.2024 08:01;1,6;40\\n")
    ...     [(series.name, series.values[:, 0].tolist()) for series in read(folder)]
    [('Flow', [1.5, 1.6]), ('Level', [nan, 40.0])]
    """
    return [entry.load() for entry in find(path, options)]


def _is_data(file: File) -> bool:
    name = file.path.name.lower()
    is_answer = name.endswith(".json") and b'"resultType"' in file.read(200)
    return is_answer or (name.endswith(SUFFIXES) and not _PROSE.match(name))


def _data_sets(files: list[File], options: ReadOptions) -> tuple[list[Entry], list[File]]:
    """The series of public data sets, and the other files that are to be read."""
    entries: dict[tuple[Path, str], Entry] = {}
    others = []
    for file in files:
        with blaming(file):
            if known := recognise(file, options):
                name, load = known
                # The files of one SMD machine lie in sibling folders, and are one series.
                entries.setdefault((file.path.parent.parent, name), Entry(name, file, load))
            else:
                others.append(file)
    # A data set's download has tables of results and notes too, but not among its series.
    homes = {entry.file.path.parent for entry in entries.values()} or {file.path.parent for file in others}
    if extras := [file.path.name for file in others if file.path.parent not in homes]:
        logger.warning("Not read, since they lie apart from the data set's series: %s", listing(extras))
    return list(entries.values()), [file for file in others if file.path.parent in homes]


def _tables(file: File, options: ReadOptions) -> list[Entry]:
    """A workbook's series are named after their sheets if it has several. A sheet of notes stops no other."""
    found, errors = {}, []
    with blaming(file):
        for sheet, data in sheets(file.read(), options.decimal).items():
            try:
                table = parse_table(
                    data, replace(options, encoding=None, delimiter=",") if sheet else options
                )
                found[sheet] = streams(table, _stem(file.path).name, options)
                table.log_notes(file.path.name + (sheet and f", sheet {sheet!r}"))
            except ValueError as error:
                errors.append(f"sheet {sheet!r}: {error}" if sheet else str(error))
        if not found:
            raise ValueError("; ".join(errors))
    if errors:
        logger.warning("Left out of %s: %s", file.path.name, "; ".join(errors))
    return [
        Entry(f"{sheet}/{series.name}" if len(found) > 1 else series.name, file, partial(replace, series))
        for sheet in found
        for series in found[sheet]
    ]


def _stem(path: Path) -> Path:
    return path.with_suffix("").with_suffix("") if path.suffix.lower() == ".gz" else path.with_suffix("")


def _named_apart(entries: list[Entry], root: Path) -> list[Entry]:
    """Series of one name from several files are named after their files too."""
    counts = Counter(entry.name for entry in entries)
    named = []
    for entry in entries:
        if counts[entry.name] > 1 and entry.file.path != root:
            file = _stem(entry.file.path.relative_to(root))
            entry = replace(
                entry, name=file.as_posix() + ("" if file.name == entry.name else f"/{entry.name}")
            )
        named.append(entry)
    return named
