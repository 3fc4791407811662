import importlib.util

import numba
import pytest

from monitor.jit import cache

SOURCE = "from monitor.jit.compiler import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 4]) + data[middle + 1 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[:99], lambda data: bytes(len(data)), flip_a_bit]
)
def test_a_damaged_file_is_compiled_again_and_replaced(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "doubling.py").write_text(SOURCE)

    def compiles():
        spec = importlib.util.spec_from_file_location("numba", tmp_path / "doubling.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        assert module.double(21) == 42
        return bool(module.double.stats.cache_misses)

    assert compiles()
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert compiles()
    assert not compiles()


@pytest.mark.parametrize(
    "statement",
    [
        "from pack.callee import f",
        "from pack import callee",
        "from pack import (\n    other,  # a remark\n    callee as c,\n)",
        "import os, pack.callee as c",
        "from . import callee",
        "from .callee import f",
        "from pack import f",
        "from pack.between import *",
        "if True:\n    from pack.callee import f",
    ],
)
@pytest.mark.parametrize("changed", ["callee.py", "callee.npz"])
def test_the_digest_follows_every_kind_of_import(tmp_path, monkeypatch, statement, changed):
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    (folder := tmp_path / "pack").mkdir()
    reexport = "from pack.callee import f"
    texts = {"caller": statement, "callee": "import pack.caller", "between": reexport, "__init__": reexport}
    for name, text in (texts | {"other": "", "unrelated": ""}).items():
        (folder / f"{name}.py").write_text(text)

    def digest_after_changing(name):
        (folder / name).write_text("changed = True")
        cache.digest.cache_clear()
        cache._summary.cache_clear()
        return cache.digest(folder / "caller.py")

    before = cache.digest(folder / "caller.py")
    assert digest_after_changing("unrelated.py") == before != digest_after_changing(changed)
