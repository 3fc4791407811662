"""`monitor export`: logged samples and scores as a table."""

import click

from monitor.cli._log import chosen_streams, log_options, open_log


def _warn(loss: str) -> None:
    click.echo(f"Warning: samples are lost, since {loss}", err=True)


@click.command()
@log_options
@click.option(
    "--out", default="-", metavar="FILE", help="A .csv, .tsv or .parquet file; - is CSV on standard output."
)
def export(
    url: str | None, token: str | None, data_dir: str | None, streams: tuple[str, ...], out: str
) -> None:
    """Write the logged samples and scores as a table.

    Its columns are stream, index, generation, timestamp, value, score, expected, lower, upper and reading.
    Late samples have no index and no score.
    """
    from monitor.reporting.export import exported
    from offline_eval.readers import write_table

    with open_log(url, token, data_dir) as log:
        write_table(out, exported(log, chosen_streams(log, streams), _warn))
    if out != "-":
        click.echo(f"Wrote {out}")
