"""`monitor replay`: files through a running service, as live streams."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from monitor.cli._playing import play
from monitor.cli._reading import for_scoring, reading_options
from monitor.cli._settings import FiniteRange, given, settings_options

if TYPE_CHECKING:
    from offline_eval.readers import ReadOptions
    from offline_eval.series import Series


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--url", default="http://127.0.0.1:8750", envvar="MONITOR_URL", help="The service.")
@click.option("--token", envvar="MONITOR_TOKEN", show_envvar=True, help="Its token, if it has one.")
@click.option(
    "--stream", metavar="ID", help="Play each file as this one stream; several columns are its channels."
)
@click.option(
    "--rate",
    type=FiniteRange(min=0, max=1e12),
    default=0,
    help="Samples a second for each stream; 0 is as fast as can be.",
)
@settings_options
@reading_options
def replay(
    files: tuple[str, ...],
    url: str,
    token: str | None,
    stream: str | None,
    rate: float,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Play series as live streams, and print the alerts.

    FILES are files, folders, zips or UCR series numbers. Run again, it sends only what the service lacks.
    """
    from monitor.client.http import Client
    from offline_eval.readers import read

    reading = for_scoring(reading)
    if stream:
        series = [_as_stream(file, stream, reading) for file in files]
    else:
        series = [one for file in files for one in read(file, reading)]
    with Client(url, token) as client:
        play(client, series, given(settings), rate or None)


def _as_stream(file: str, stream: str, reading: ReadOptions) -> Series:
    """The file's only series, or the one of that name, or else all its columns as channels."""
    from offline_eval.readers import find

    entries = find(file, reading)
    entries = [entry for entry in entries if entry.name == stream] or entries
    if len(entries) > 1 and not reading.only:
        entries = find(file, replace(reading, multichannel=True))
    if len(entries) > 1:
        raise ValueError(f"--stream names one stream, but {file} holds {len(entries)}: choose with --only")
    return replace(entries[0].load(), name=stream)
