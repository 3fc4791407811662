"""Keeps compiled kernels on disk, and never loads a stale or a damaged one."""

import contextlib
import functools
import hashlib
import pickle
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numba.core.caching import IndexDataCacheFile
from numba.core.serialize import dumps

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE)


def _files(module: Path) -> list[Path]:
    return [path for path in (Path(f"{module}.py"), module / "__init__.py") if path.is_file()]


def _imported(source: Path) -> Iterator[Path]:
    """The files of this project that a module imports, or imports names from."""
    for dots, module, names in _IMPORT.findall(source.read_text("utf-8")):
        origin = (source.parents[len(dots) - 1] if dots else _ROOT).joinpath(*module.split("."))
        if origin.is_dir():
            for name in re.findall(r"[\w.]+|\*", re.sub(r" as \w+|#.*", "", names)):
                yield from _files(origin.joinpath(*name.split("."))) or _files(origin)
        else:
            yield from _files(origin)


@functools.cache
def _summary(source: Path) -> tuple[bytes, frozenset[Path]]:
    """A hash of a module and of the arrays beside it, which kernels freeze as constants, and its imports."""
    arrays = source.with_suffix(".npz")
    content = source.read_bytes() + (arrays.read_bytes() if arrays.is_file() else b"")
    return hashlib.sha256(content).digest(), frozenset(_imported(source))


@functools.cache
def digest(source: Path) -> str:
    """A hash of a module and of all that it imports from this project, however indirectly."""
    sources = [source]
    for path in sources:
        sources += _summary(path)[1].difference(sources)
    return hashlib.sha256(b"".join(sorted(_summary(path)[0] for path in sources))).hexdigest()[:16]


class CheckedFile(IndexDataCacheFile):
    """Numba's cache of one function, in which whatever is damaged counts as absent and is written anew.

    Numba does not sync these files, so a power cut can leave anything in them. Damaged machine code would
    unpickle without an error, hence the checksum.
    """

    def _load_index(self) -> dict[Any, str]:
        try:
            return dict(super()._load_index())
        except Exception:  # unpickling can raise any
            return {}

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):
            checksum, entry = super().load(key)
            # Two processes that save at once can each take the same file for another signature.
            if zlib.crc32(entry) == checksum and (saved := pickle.loads(entry))[0] == key:
                return saved[1]
        return None

    def save(self, key: Any, data: Any) -> None:
        entry = dumps((key, data))
        with contextlib.suppress(OSError):  # a full disk costs only the next start's time
            super().save(key, (zlib.crc32(entry), entry))
