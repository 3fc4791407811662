"""`monitor backfill`: streams warmed up from a Prometheus server's history."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

import click

from monitor.cli._dataset import progress

if TYPE_CHECKING:
    from monitor.client.backfill import Filled

OUTCOMES = {
    "warm": "past their warm-up now",
    "warming": "still warming up, for want of history",
    "warm before": "left alone, being past their warm-up (--relearn fills them too)",
    "ignored": "ignored: by a rule here or in Prometheus, or as native histograms",
    "refused": "refused",
}


def _labels(_ctx: click.Context, _param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if bad := [pair for pair in pairs if "=" not in pair[1:]]:
        raise click.BadParameter(f"{bad[0]!r} is not NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


def _headers(_ctx: click.Context, _param: click.Parameter, lines: tuple[str, ...]) -> dict[str, str]:
    found = [re.fullmatch(r"([\w-]+) *[:=] *(.*)", line.strip(), re.ASCII) for line in lines]
    if not all(header and header[2].isprintable() for header in found):  # not shown, as it may be a secret
        raise click.BadParameter("a header is 'NAME: VALUE', on one line")
    return {header[1]: header[2] for header in found if header}


@click.command()
@click.argument("selectors", nargs=-1, required=True)
@click.option(
    "--prometheus", metavar="URL", default="http://127.0.0.1:9090", help="It may hold user:password@."
)
@click.option("--prometheus-token", envvar="MONITOR_PROMETHEUS_TOKEN", show_envvar=True, help="Its token.")
@click.option(
    "--header",
    "headers",
    metavar="'NAME: VALUE'",
    multiple=True,
    callback=_headers,
    help="Sent to Prometheus, such as Mimir's X-Scope-OrgID.",
)
@click.option("--since", metavar="DURATION", default="15d", help="How far back, as in PromQL: 6h, 2w.")
@click.option("--relearn", is_flag=True, help="Also start over streams that are past their warm-up.")
@click.option("--url", default="http://127.0.0.1:8750", envvar="MONITOR_URL", help="The service.")
@click.option("--token", envvar="MONITOR_TOKEN", show_envvar=True, help="Its token, if it has one.")
@click.option(
    "--remote-write", metavar="NAME", help="The entry whose relabelling to follow, if it is not found."
)
@click.option("--no-config", is_flag=True, help="For a server that does not show its configuration.")
@click.option(
    "--label", "labels", metavar="NAME=VALUE", multiple=True, callback=_labels, help="An external label."
)
def backfill(
    selectors: tuple[str, ...],
    prometheus: str,
    prometheus_token: str | None,
    headers: dict[str, str],
    since: str,
    relearn: bool,
    url: str,
    token: str | None,
    remote_write: str | None,
    no_config: bool,
    labels: dict[str, str],
) -> None:
    """Warm streams up from a Prometheus server's history.

    SELECTORS choose series, as in '{job="node"}'. Each gets the name that remote write gives it, with the
    server's external labels and write relabelling. Streams that are past their warm-up are left alone.
    """
    from monitor.client.backfill import Backfill
    from monitor.client.http import Client
    from monitor.client.prometheus import Prometheus
    from monitor.client.relabeling import Relabeling, from_config

    with Prometheus(prometheus, prometheus_token, headers) as source, Client(url, token) as client:
        found = {frozenset(one.items()): one for some in selectors for one in source.current_series(some)}
        if not found:
            raise ValueError(f"Prometheus has no current series that match {' or '.join(selectors)}")
        relabeling = Relabeling() if no_config else from_config(source.config(), client.url, remote_write)
        relabeling.external |= labels
        results = []
        with progress(len(found)) as advance:
            for result in Backfill(source, client, relabeling, since, relearn).fill(found.values()):
                results.append(result)
                advance()
    _summarise(results)


def _summarise(results: list[Filled]) -> None:
    click.echo(f"Added {sum(result.samples for result in results):,} samples. Of {len(results):,} series:")
    for outcome, count in Counter(result.outcome for result in results).most_common():
        click.echo(f"  {count:,} {OUTCOMES[outcome]}")
    if refused := [result for result in results if result.reason]:
        raise ValueError(f"the first of those refused is {refused[0].stream[:200]!r}: {refused[0].reason}")
