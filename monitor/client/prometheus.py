"""Reads from the HTTP API of a Prometheus server."""

import json
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlsplit

import numpy as np
import requests

from monitor.client.http import bearer, first_cause
from monitor.ingest.prometheus_answers import Matrix, read_answer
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
        for series in self._get("query", Matrix, query=f"{{{matchers}}}[{duration}]").result:
            if series.metric == labels:  # series with further labels match too
                return series.samples()
        return np.empty((0, 2))

    def _get(self, route: str, kind: Any = Any, **query: str) -> Any:
        try:
            reply = self._session.get(f"{self.url}/api/v1/{route}", params=query, timeout=TIMEOUT)
        except requests.RequestException as error:
            cause = first_cause(error)
            raise OSError(f"no answer from {self.url}: is Prometheus running there? ({cause})") from error
        return read_answer(reply.content, reply.status_code, query.get("query", route), kind)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _label(name: str) -> str:
    """Only Prometheus 3 has other names, and only it takes them quoted."""
    return name if name.isascii() and name.isidentifier() else _quoted(name)
