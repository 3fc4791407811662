"""Holds docs/openapi.yaml and docs/http.md to the service."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

import msgspec
import pytest
import yaml
from jsonschema import Draft202012Validator

from monitor.alerts.episode import SEVERITIES
from monitor.alerts.notes import KINDS
from monitor.detectors.inputs import MAX_CHANNELS
from monitor.detectors.times import SECOND
from monitor.engine import admission, commands, names, settings
from monitor.ingest import json_samples, line_protocol
from monitor.service import api, listing, plot, reports, scores, web
from monitor.service.app import create_app
from monitor.service.config import Config
from monitor.service.node import Node
from tests import remote_writing
from tests.serving import Served, wait_until

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "http.md").read_text("utf-8")
STREAM = "/v1/streams/{id}"


def resolved(part, whole):
    """With references filled in, and objects closed, so that a field that is not described is an error."""
    if isinstance(part, list):
        return [resolved(item, whole) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        _, _, kind, name = part["$ref"].split("/")
        return resolved(whole["components"][kind][name], whole)
    closed = {"additionalProperties": False} if "properties" in part else {}
    return closed | {key: resolved(value, whole) for key, value in part.items()}


WRITTEN = yaml.safe_load((DOCS / "openapi.yaml").read_text("utf-8"))
SPEC = resolved(WRITTEN, WRITTEN)
OPERATIONS = {
    (method.upper(), path): operation
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


def validate(content, schema):
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(content)


def body_schema(operation):
    return operation["requestBody"]["content"]["application/json"]["schema"]


def query_schemas(operation):
    return {found["name"]: found["schema"] for found in operation["parameters"] if found["in"] == "query"}


def test_the_routes_and_methods_are_those_of_the_service(tmp_path):
    app = create_app(Node(Config(data_dir=str(tmp_path))))
    served = {(route.method, route.resource.canonical) for route in app.router.routes()}
    heads = {("HEAD", path) for method, path in OPERATIONS if method == "GET" and path != "/query"}
    assert served == OPERATIONS.keys() | heads


@pytest.mark.parametrize(
    ("method", "path", "struct"),
    [
        ("GET", "/v1/streams", api.StreamsQuery),
        ("PUT", STREAM, api.PutQuery),
        ("GET", "/v1/incidents", listing.IncidentsQuery),
        ("POST", "/v1/export", api.ExportQuery),
        ("GET", "/v1/alerts", api.AlertsQuery),
        ("GET", f"{STREAM}/scores", scores.ScoresQuery),
        ("GET", f"{STREAM}/plot", plot.PlotQuery),
        ("GET", f"{STREAM}/report", api.ReportQuery),
        ("POST", f"{STREAM}/samples", api.SamplesQuery),
    ],
)
def test_query_parameters_and_their_defaults_are_the_handlers(method, path, struct):
    described = {
        name: schema.get("default") for name, schema in query_schemas(OPERATIONS[method, path]).items()
    }
    assert described == msgspec.structs.asdict(struct())


@pytest.mark.parametrize(
    ("method", "path", "struct"),
    [
        ("PUT", STREAM, settings.Overrides),
        ("PUT", f"{STREAM}/marks", api.MarkBody),
        ("POST", f"{STREAM}/samples", json_samples.Samples),
    ],
)
def test_the_fields_of_bodies_are_the_handlers(method, path, struct):
    schema, fields = body_schema(OPERATIONS[method, path]), msgspec.structs.fields(struct)
    assert set(schema["properties"]) == {field.name for field in fields}
    assert schema.get("required", []) == [field.name for field in fields if field.required]


def test_the_lists_of_words_are_the_services():
    alert = SPEC["components"]["schemas"]["Alert"]["properties"]
    assert (alert["kind"]["enum"], alert["severity"]["enum"]) == (list(KINDS), list(SEVERITIES))
    assert query_schemas(OPERATIONS["POST", "/write"])["precision"]["enum"] == list(line_protocol.UNITS)


class Tour:
    """Makes requests, checks each against the description, and notes which replies it has seen."""

    def __init__(self, service):
        self.service, self.seen = service, set()

    def __call__(self, method, path, status, id="tour/1", **options):
        operation = OPERATIONS[method, path]
        response = self.service.request(
            method, path.format(id=quote(id, safe=""), file=id, incident=id, mute=id), **options
        )
        assert response.status_code == status, response.text
        if response.ok and "json" in options:
            validate(options["json"], body_schema(operation))
        key = str(status) if str(status) in operation["responses"] else "default"
        self.seen.add((method, path, key))
        described = operation["responses"][key]
        assert all(header in response.headers for header in described.get("headers", ()))
        if not response.content:
            assert "content" not in described
            return None
        kind = response.headers["Content-Type"].partition(";")[0]
        assert kind in described["content"]
        if kind != "application/json":
            return None
        validate(response.json(), described["content"][kind]["schema"])
        return response.json()


def tour_streams(call):
    samples, marks = f"{STREAM}/samples", f"{STREAM}/marks"
    call("PUT", STREAM, 200, json={"train": 20, "direction": "up", "history": None})
    call("GET", f"{STREAM}/report", 400)
    rows = [[k % 2, k % 3] for k in range(600)]
    rows[100], rows[200], rows[599] = [0, 90], [None, None], [90, True]
    body = {"values": rows, "offset": 0, "channels": ["a", "b"], "timestamps": [*range(600)]}
    call("POST", samples, 200, json=body, params={"scores": "true"})
    call("POST", samples, 200, id="plain", json={"values": [1.5, None]}, params={"scores": "true"})
    assert call("POST", samples, 200, id="ignored", json={"values": [1]})["ignored"]
    call("POST", samples, 409, json={"values": [[1, 1]], "offset": 999})
    call("PUT", marks, 200, json={"start": 100, "end": 100, "label": "false"})
    assert call("GET", STREAM, 200)["alert"]["blame"]
    assert [alert["end"] for alert in call("GET", "/v1/alerts", 200)["alerts"]] == [None, 100]
    call("GET", "/v1/streams", 200, params={"order": "worst"})
    for name, query in (("tour/1", {}), ("plain", {"limit": 1}), ("plain", {"format": "arrow"})):
        call("GET", f"{STREAM}/scores", 200, id=name, params=query)
    call("GET", f"{STREAM}/plot", 200, params={"channels": "1,0"})
    call("GET", "/v1/status", 200)
    incident, *_ = wait_until(lambda: call("GET", "/v1/incidents", 200)["incidents"])
    call("GET", "/v1/incidents/{incident}", 200, id=incident["id"])
    mute = call("POST", "/v1/mutes", 201, json={"match": "tour/*", "end_time": 8e9})
    assert call("GET", "/v1/mutes", 200)["mutes"] == [mute]
    call("DELETE", "/v1/mutes/{mute}", 204, id=mute["id"])
    call("POST", "/v1/delete", 200, json={"labels": {"job": "none"}})
    call("POST", "/v1/export", 200, json={"streams": ["tour/1", "plain"]})
    call("GET", f"{STREAM}/report", 200, params={"budget": "1/week"})
    call("POST", f"{STREAM}/relearn", 200)
    call("POST", f"{STREAM}/accept", 200)
    call("POST", f"{STREAM}/end", 200)
    call("DELETE", STREAM, 204)


def tour_senders_and_pages(call):
    series = remote_writing.body([("up", [(1000, 1.0)])])
    call("POST", "/api/v1/write", 204, data=series, headers=remote_writing.HEADERS)
    call("POST", "/api/v1/write", 415, data=series, headers={"Content-Type": "text/plain"})
    for path in ("/write", "/api/v2/write"):
        call("POST", path, 204, data="cpu idle=1")
    call("GET", "/query", 200, params={"q": "CREATE DATABASE telegraf"})
    call("POST", "/query", 200, data={"q": "CREATE DATABASE telegraf"})
    call("POST", "/v1/metrics", 200, json={"resourceMetrics": []})
    call("GET", "/ping", 204)
    for path in ("/healthz", "/readyz", "/metrics", "/"):
        call("GET", path, 200)
    for file in ("main.js", "style.css", "icon.svg"):
        call("GET", "/dashboard/{file}", 200, id=file)


def each_with(status):
    return [route for route, operation in OPERATIONS.items() if str(status) in operation["responses"]]


def tour_refusals(call):
    for method, path in each_with(400):
        call(method, path, 400, id="plain", data="?" * (method != "GET"), params={"limit": -1})
    for method, path in each_with(404):
        body = json.dumps({"start": 0, "end": 0, "label": None}) if path.endswith("marks") else None
        query = {
            ("GET", "/v1/alerts"): {"stream": "gone"},
            ("POST", "/v1/export"): {"stream": "gone"},
            ("PUT", STREAM): {"create": "false"},
        }
        call(method, path, 404, id="gone", data=body, params=query.get((method, path)))
    for method, path in each_with(413):
        call(method, path, 413, data=bytes(200_000))
    for method, path in each_with("default"):
        call(method, path, 401, headers={"Authorization": "Bearer wrong"})
    for method, path in OPERATIONS.keys() - each_with("default"):
        assert OPERATIONS[method, path]["security"] == []
        assert call.service.request(method, path, headers={"Authorization": "Bearer wrong"}).ok


def tour_a_full_service(call):
    call.service.config.write_text('max_streams = 1\nmax_body = "100kB"')
    call.service.process.send_signal(signal.SIGHUP)
    wait_until(lambda: call.service.put(f"one more {time.time()}").status_code == 429)
    call("PUT", STREAM, 429, json={})
    call("POST", f"{STREAM}/samples", 429, json={"values": [1]})
    call.service.config.write_text('disk_reserve = "9000000TB"\nmax_body = "100kB"')
    call.service.process.send_signal(signal.SIGHUP)
    wait_until(lambda: not call.service.request("GET", "/readyz").ok)
    for method, path in each_with(503):
        call(method, path, 503)


def test_every_described_reply_is_given_and_fits_its_schema(tmp_path):
    config = 'max_body = "100kB"\n[[rules]]\nstream = "ignored"\nignore = true'
    with Served(tmp_path, "--detector", "spc", "--token", "t", config=config) as service:
        service.session.headers["Authorization"] = "Bearer t"
        call = Tour(service)
        for tour in (tour_streams, tour_senders_and_pages, tour_refusals, tour_a_full_service):
            tour(call)
    assert call.seen == {
        (*route, status) for route, operation in OPERATIONS.items() for status in operation["responses"]
    }


def rounded(reply):
    return json.loads(reply, parse_float=lambda number: round(float(number), 9))


def test_the_manuals_examples_give_the_replies_that_it_shows(service, program, tmp_path):
    program("curl")
    script = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
    examples = re.findall(r"^(curl .*(?:\n  .*)*)(?:\n# (.*))?", script, re.MULTILINE)
    assert len(examples) == script.count("curl ") > 0
    for command, shown in examples:
        options = {"cwd": tmp_path, "env": os.environ | {"URL": service.url}, "text": True}
        strict = command if "error" in shown else command.replace("curl", "curl --fail", 1)
        reply = subprocess.check_output(strict, shell=True, **options)
        assert not shown or rounded(reply) == rounded(shown)


@pytest.mark.parametrize(
    ("what", "limits"),
    [
        ("A stream's name", [names.MAX_NAME]),
        ("Channels", [MAX_CHANNELS]),
        ("A warm-up", [settings.MAX_TRAIN, settings.MAX_WARMUP_VALUES]),
        ("`history`", [settings.MAX_HISTORY]),
        ("Marks", [commands.MAX_MARKS]),
        ("A page of scores", [scores.PAGE_VALUES]),
        ("A body's time", [web.BODY_SECONDS]),
        ("A timestamp ahead", [admission.MAX_AHEAD / SECOND / 3600]),
        ("Reports under way", [reports.QUEUE, reports.SECONDS]),
    ],
)
def test_the_manuals_limits_are_the_services(what, limits):
    (stated,) = re.findall(rf"^\| {what}[^|]*\| ([^|]*) \|$", MANUAL, re.MULTILINE)
    assert [int(figure) for figure in re.findall(r"\d+", stated.replace(",", ""))] == limits
