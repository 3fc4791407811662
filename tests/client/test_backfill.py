"""Against a real Prometheus, whose own remote write shows which names are the right ones."""

import json
import re
import time
from types import SimpleNamespace

import numpy as np
import pytest
import requests
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from monitor.cli import main
from monitor.client.prometheus import Prometheus
from monitor.ingest.prometheus_series import stream_name
from tests import programs
from tests.remote_writing import HEADERS, body
from tests.serving import Served, wait_until

TRAIN = 50

CONFIG = """
global:
  scrape_interval: 100ms
  external_labels: {site: north, zone: outer, replica: "1", prometheus_replica: a}
scrape_configs:
  - {job_name: plant, static_configs: [{targets: [EXPORTER]}]}
remote_write:
  - url: LIVE/api/v1/write
    name: sigmawatch
    queue_config: {batch_send_deadline: 100ms}
    write_relabel_configs:
      - {action: drop, source_labels: [__name__], regex: "up|scrape_.*"}
      - {action: keep, source_labels: [job, site], regex: "plant;n.*"}
      - {action: dropequal, source_labels: [site], target_label: zone}
      - {action: labeldrop, regex: replica|instance}
      - {action: labelmap, regex: "z(.+)", replacement: "t${1}"}
      - {action: uppercase, source_labels: [site], target_label: site}
      - {action: hashmod, source_labels: [__name__], target_label: shard, modulus: 1000}
      - {source_labels: [room], regex: "(?P<first>.).*", target_label: wing, replacement: "$first-$1x-$$"}
      - {source_labels: [site, job], separator: "", regex: "[[:upper:]]+\\\\pL(.*)", target_label: both}
      - {source_labels: [job], target_label: emptied}
      - {source_labels: [job], target_label: emptied, replacement: ""}
      - {source_labels: [absent], regex: "", target_label: blank, replacement: "yes"}
      - {source_labels: [absent], target_label: job}
"""


@pytest.fixture(scope="module", params=["prometheus", "prometheus3"])
def setting(request, tmp_path_factory, program):
    """A Prometheus that has 100 samples of history behind one that it has written to `live`.

    The exporter gives its sample a timestamp, so only `advance` adds one, however many scrapes there are.
    """
    program(request.param)
    folder, now = tmp_path_factory.mktemp("backfill"), int(time.time())
    series = [
        'heat{room="a \\"b\\"\\\\é"}',
        'heat{zone="inner"}',
        "heat",
        "turns",
        'heat{zone="north"}',
        "late",
    ]
    ticks = []

    def expose(_):
        lines = (f"{name} {tick}\n" for tick in ticks[-1:] for name in series)
        return "# TYPE turns counter\n" + "".join(lines)

    def advance():
        now = time.time_ns() // 10**6
        ticks.append(f"{300 + 3 * len(ticks)} {now}")

        def arrived():
            times = [stream["last_timestamp"] for stream in live.get("/v1/streams")["streams"]]
            return times == pytest.approx([now / 1000] * 5, abs=1e-4)

        wait_until(arrived, what="remote write")

    with programs.answering(expose) as exporter, Served(folder, "--detector", "spc", "--train", 1000) as live:
        address, config = exporter.removeprefix("http://"), folder / "prometheus.yml"
        config.write_text(CONFIG.replace("EXPORTER", address).replace("LIVE", live.url))
        with programs.prometheus(
            folder, config, "--web.enable-remote-write-receiver", name=request.param
        ) as url:
            samples = [(1000 * (now - 200 + 2 * tick), 3 * tick) for tick in range(100)]
            target = {"instance": address, "job": "plant"}
            past = [({"__name__": name} | target, samples) for name in ("heat", "turns")]
            requests.post(f"{url}/api/v1/write", body(past), headers=HEADERS).raise_for_status()
            wait_until(lambda: requests.get(f"{url}/api/v1/query?query=up").json()["data"]["result"])
            advance()
            with Served(folder / "fresh", "--detector", "spc", "--train", TRAIN) as fresh:
                yield SimpleNamespace(prometheus=url, live=live, fresh=fresh, advance=advance)


def backfill(setting, service, *arguments):
    options = ["--prometheus", setting.prometheus, "--url", service.url]
    return CliRunner().invoke(main, ["backfill", *options, *arguments])


def names(service):
    return sorted(stream["id"] for stream in service.get("/v1/streams")["streams"])


def named(service, metric):
    return min((name for name in names(service) if name.startswith(metric)), key=len)


def plain_heat(service):
    (name,) = [name for name in names(service) if re.match("heat.*outer", name) and "room" not in name]
    return name


def test_streams_get_raw_history_under_the_names_of_remote_write_once(setting):
    result = backfill(setting, setting.fresh, '{job="plant"}')
    assert result.exit_code == 0, result.output
    assert names(setting.fresh) == names(setting.live)
    heat, turns = plain_heat(setting.fresh), named(setting.fresh, "turns")
    values, scores = setting.fresh.logged(heat)
    assert_array_equal(values[:101], 3 * np.arange(101))
    assert np.isfinite(scores[TRAIN:]).all()
    assert_allclose(setting.fresh.logged(turns)[0][:100], [np.nan] + [1.5] * 99)

    assert "2 left alone" in backfill(setting, setting.fresh, 'heat{zone="",room=""}', "turns").output
    assert setting.fresh.stream(heat)["samples"] == len(values)


def test_history_goes_behind_live_samples_and_nothing_is_deleted(setting):
    live = setting.live
    heat, turns = plain_heat(live), named(live, "turns")
    live.put(turns, counter=True, threshold=7)
    before = live.logged(heat)[0].tolist()
    result = backfill(setting, live, "heat", "turns")
    assert result.exit_code == 0, result.output
    filled = live.stream(heat)
    setting.advance()
    assert live.logged(heat)[0].tolist() == [*before, *range(0, 306, 3)]
    assert filled["generation_start"] == len(before) == 1
    stream = live.stream(turns)
    assert stream["threshold"] == 7
    assert (live.logged(turns)[0][stream["generation_start"] :] == 1.5).sum() >= 99

    backfill(setting, live, "heat")
    assert live.stream(heat)["generation"] == filled["generation"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nothing"], "no current series that match nothing"),
        (["sum(heat)"], "no selector"),
        (["heat{"], "parse error"),
        (["late", "--since", "soon"], "[soon]"),
        (["heat", "--label", "site"], "NAME=VALUE"),
        (["heat", "--header", "site"], "NAME: VALUE"),
    ],
)
def test_a_mistake_is_named(setting, arguments, cause):
    result = backfill(setting, setting.live, *arguments)
    assert result.exit_code != 0
    assert cause in result.output


def test_a_server_that_is_not_prometheus_is_named_without_its_password(setting):
    result = backfill(
        setting, setting.fresh, "heat", "--prometheus", setting.fresh.url.replace("//", "//a:hidden@")
    )
    assert "not as Prometheus does" in result.output
    assert "hidden" not in result.output


@pytest.mark.parametrize("sign", [{"warnings": ["a store is down"]}, {"isPartial": True}])
def test_a_partial_answer_is_an_error(sign):
    answer = json.dumps({"status": "success", "data": {"resultType": "matrix", "result": []}} | sign)
    refused = pytest.raises(ValueError, match=r"partial answer.*store")
    with programs.answering(lambda _: answer) as url, Prometheus(url) as source, refused:
        source.history({"__name__": "up"}, "1d")


def test_values_that_are_no_numbers_come_through_a_history():
    series = {"metric": {"__name__": "up"}, "values": [[1.5, "NaN"], [2, "+Inf"], [3, "-1e-07"]]}
    answer = json.dumps({"status": "success", "data": {"result": [series]}}, indent=1)
    with programs.answering(lambda _: answer) as url, Prometheus(url) as source:
        assert_array_equal(source.history({"__name__": "up"}, "1d"), [[1.5, np.nan], [2, np.inf], [3, -1e-7]])


def test_extra_headers_go_to_prometheus():
    heard = []
    with programs.answering(lambda _: "", heard=heard) as url:
        CliRunner().invoke(main, ["backfill", "up", "--prometheus", url, "--header", "X-Scope-OrgID: a: b"])
    assert heard[0]["X-Scope-OrgID"] == "a: b"


def test_a_stream_past_its_warm_up_is_filled_only_on_request(setting):
    fresh, now = setting.fresh, time.time()
    options = "--no-config", 'heat{zone="",room=""}'
    (series,) = requests.get(f"{setting.prometheus}/api/v1/query", {"query": options[1]}).json()["data"][
        "result"
    ]
    name = stream_name(series["metric"])
    fresh.post(name, np.arange(TRAIN + 1), timestamps=(now - 1 + np.arange(TRAIN + 1) / 100).tolist())
    assert "1 left alone" in backfill(setting, fresh, *options).output
    assert "1 past their warm-up" in backfill(setting, fresh, *options, "--relearn").output
    stream = fresh.stream(name)  # the newest sample goes first, and may join the old generation
    assert stream["generation"] == 1
    assert_array_equal(fresh.logged(name)[0][stream["generation_start"] :][:100], 3 * np.arange(100))
