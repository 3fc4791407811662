"""What the commands on many series share: options, a progress bar, plain tables and JSON."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import click

from monitor.cli._output import in_a_folder

jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), show_default="all cores", help="Series to work on at once."
)
json_option = click.option(
    "--json",
    "json_path",
    is_flag=False,
    flag_value="-",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True),
    callback=in_a_folder,
    metavar="[FILE]",
    help="Write the figures as JSON too; with no file, print only that.",
)


@contextlib.contextmanager
def progress(total: int, unit: str = "series") -> Iterator[Callable[..., None]]:
    """Gives the function to call as one or more are done. A log gets a line for each tenth of the series."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(unit.capitalize(), total=total)

        def advance(count: int = 1) -> None:
            bar.advance(task, count)
            done = int(bar.tasks[0].completed)
            if (
                bar.disable
                and unit == "series"
                and total > 1
                and 10 * done // total > 10 * (done - 1) // total
            ):
                click.echo(f"{done} of {total} series", err=True)

        yield advance


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1, prose: str = "") -> None:
    """A table of any width, with the first `left` columns and the one titled `prose` aligned left."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for position, title in enumerate(header):
        table.add_column(Text(title), justify="left" if position < left or title == prose else "right")
    for row in rows:
        table.add_row(*map(Text, row))  # names stay text: rich would read [brackets] as markup
    Console(width=10_000).print(table, "")


def write_json(path: str, content: Any) -> None:
    """Dataclasses become objects."""
    with click.open_file(path, "w", encoding="utf-8") as file:
        click.echo(json.dumps(content, default=vars, indent=2, allow_nan=False), file)
