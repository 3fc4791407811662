"""Prints the speed table: `python -m benchmarks [TOPIC...]`, where a topic is a `speed_<topic>.py` here."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

from benchmarks.timing import Row

# Before NumPy loads: one thread for ours and each peer, and no BLAS setting that would slow the peers.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"))
for slowing in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(slowing, None)


def _figure(value: float) -> str:
    """Three digits."""
    scale, suffix = next(
        pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if value >= pair[0] or pair[0] == 1
    )
    return f"{float(f'{value / scale:.3g}'):g}{suffix}"


def _line(row: Row) -> str:
    ratio = row.ours / row.theirs
    cells = (
        row.path,
        f"{_figure(row.ours)} {row.unit.removesuffix('/s')}/s",
        f"{row.peer}: {_figure(row.theirs)}",
        f"**{float(f'{ratio:.3g}'):,g}x**",
        f"{round(row.target, 2):g}x" + " (missed)" * bool(ratio < row.target) if row.target else "",
        f"{row.limit}: {_figure(row.limit_rate)}" if row.limit else "",
        f"{float(f'{100 * row.ours / row.limit_rate:.2g}'):g}%" if row.limit else "",
    )
    return f"| {' | '.join(cells)} |"


def main(topics: list[str]) -> None:
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    known = [name.removeprefix("speed_") for name in modules if name.startswith("speed_")]
    if unknown := set(topics) - set(known):
        sys.exit(f"there is no topic {', '.join(unknown)}: choose from {', '.join(known)}")
    print("| Path | Ours | Peer | Ratio | Target | Limit | Of limit |\n|---|---|---|---|---|---|---|")
    for topic in topics or known:
        for row in importlib.import_module(f"benchmarks.speed_{topic}").rows():
            print(_line(row), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
