"""Checks on the files that a command will write, made before it does the work."""

from collections.abc import Iterable
from pathlib import Path

import click


def in_a_folder(ctx: click.Context, param: click.Parameter, path: str | None) -> str | None:
    if path and not Path(path).parent.is_dir():
        raise click.BadParameter(f"there is no folder {Path(path).parent}")
    return path


def a_page(ctx: click.Context, param: click.Parameter, path: str | None) -> str | None:
    if path and Path(path).suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"it is a web page, so {path} would have to end in .html")
    return in_a_folder(ctx, param, path)


def refuse_to_overwrite(inputs: Iterable[str | Path | None], *outputs: str | None) -> None:
    """No output may be an input, lie in a folder that is one, or be another output."""
    taken = {Path(path).resolve() for path in filter(None, inputs)}
    for output in filter(None, outputs):
        path = Path(output).resolve()
        if path in taken or (path.exists() and taken.intersection(path.parents)):
            raise click.UsageError(
                f"That would overwrite {output}, which this command needs: name another file."
            )
        taken.add(path)
