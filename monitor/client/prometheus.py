"""Reads from the HTTP API of a Prometheus server."""

import json
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec
import numpy as np
import requests

from monitor.client.http import bearer, first_cause
from monitor.jit.arrays import Floats

TIMEOUT = (5, 300)  # seconds to connect, and for a reply


class Prometheus:
    """A refusal or a partial answer raises ValueError with Prometheus' reason; no answer raises OSError."""

    def __init__(self, url: str, token: str | None = None, headers: Mapping[str, str] | None = None) -> None:
        parts = urlsplit(url.rstrip("/") if "://" in url else f"http://{url.rstrip('/')}")
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()  # errors show no password
        self._session = requests.Session()
        self._session.headers.update({name: value.encode() for name, value in (headers or {}).items()})
        if token:
            self._session.headers["Authorization"] = bearer(token)
        elif parts.username:
            self._session.auth = requests.utils.get_auth_from_url(parts.geturl())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._session.close()

    def config(self) -> str:
        return self._get("status/config")["yaml"]

    def types(self) -> list[tuple[str, str]]:
        """Each family of metrics, with each type that an exporter declares for it."""
        metadata = self._get("metadata").items()
        return list({(family, one["type"]) for family, entries in metadata for one in entries})

    def current_series(self, selector: str) -> list[dict[str, str]]:
        """The labels of the series that match and have not ended."""
        found = self._get("query", query=selector)
        if found["resultType"] != "vector" or not all("__name__" in one["metric"] for one in found["result"]):
            raise ValueError(f"""{selector!r} is no selector of series, such as '{{job="node"}}'""")
        return [one["metric"] for one in found["result"]]

    def history(self, labels: dict[str, str], duration: str) -> Floats:
        """One series' samples as they were scraped: rows of Unix seconds and a value, oldest first."""
        matchers = ",".join(f"{_label(name)}={_quoted(value)}" for name, value in labels.items())
        for series in self._get("query", _Matrix, query=f"{{{matchers}}}[{duration}]").result:
            if series.metric == labels:  # series with further labels match too
                return np.fromstring(bytes(series.values).translate(None, b'[]"'), sep=",").reshape(-1, 2)
        return np.empty((0, 2))

    def _get(self, route: str, kind: Any = Any, **query: str) -> Any:
        url = f"{self.url}/api/v1/{route}"
        try:
            reply = self._session.get(url, params=query, timeout=TIMEOUT)
        except requests.RequestException as error:
            cause = first_cause(error)
            raise OSError(f"no answer from {self.url}: is Prometheus running there? ({cause})") from error
        try:
            answer = msgspec.json.decode(reply.content, type=_Answer)
        except msgspec.DecodeError:
            raise ValueError(
                f"{url} answered {reply.status_code} {reply.reason}, not as Prometheus does"
            ) from None
        asked = query.get("query", route)
        if answer.status != "success":
            raise ValueError(f"Prometheus refused {asked!r}: {answer.error}")
        if answer.warnings or answer.partial:
            cause = "; ".join(answer.warnings or ["some of its stores did not reply"])
            raise ValueError(f"Prometheus gave only a partial answer to {asked!r}: {cause}")
        return msgspec.json.decode(answer.data, type=kind)


class _Answer(msgspec.Struct):
    status: str
    data: msgspec.Raw = msgspec.Raw(b"{}")
    error: str = ""
    warnings: list[str] | None = None
    partial: bool = msgspec.field(default=False, name="isPartial")  # as VictoriaMetrics tells it


class _Series(msgspec.Struct):
    metric: dict[str, str]
    values: msgspec.Raw = msgspec.Raw()  # `[[time,"value"],...]`, too many for an object each


class _Matrix(msgspec.Struct):
    result: list[_Series]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _label(name: str) -> str:
    """Only Prometheus 3 has other names, and only it takes them quoted."""
    return name if name.isascii() and name.isidentifier() else _quoted(name)
