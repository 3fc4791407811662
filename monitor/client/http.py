"""The service's HTTP client."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import quote, urlencode

import msgspec
import orjson
import pyarrow as pa
import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from monitor.jit.arrays import Floats

TIMEOUT = (5, 300)  # seconds to connect, and to wait for a reply that may wait for a fit
FEW = 20  # streams that are sooner described one by one than listed
REMOTE_WRITE = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}

# Every call can be repeated safely, since samples are sent with their offset. A service that
# restarts gets a minute and a half; one that asks for patience with Retry-After gets ten minutes.
PATIENT = Retry(
    total=None,
    connect=30,
    read=30,
    other=0,
    status=600,
    status_forcelist=[HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT],
    allowed_methods=None,
    backoff_factor=0.1,
    backoff_max=4,
    raise_on_status=False,
)


class UnknownStreamError(LookupError, ValueError):
    """The service has no stream of that name."""


class _ClusterError(ValueError):
    """What was asked is more than a cluster can answer at once."""


class Client:
    """Calls one service. A refusal raises ValueError with the service's reason; no answer raises OSError."""

    def __init__(self, url: str, token: str | None = None) -> None:
        # The address of a page of the dashboard will do.
        self.url = (url if "://" in url else f"http://{url}").partition("?")[0].rstrip("/")
        self._adapter = HTTPAdapter()  # unlike a session, safe to share between threads
        with requests.Session() as session:  # proxies and certificates, looked up once
            self._settings: Mapping[str, Any] = session.merge_environment_settings(
                self.url, {}, False, None, None
            )
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = bearer(token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._adapter.close()

    def streams(self) -> list[str]:
        return [stream["id"] for stream in self._listing("streams")]

    def describe(self, name: str) -> dict[str, Any]:
        return self._json("GET", _route(name))

    def describe_all(self, names: Sequence[str]) -> list[dict[str, Any]]:
        """The descriptions of these streams, in this order."""
        listed = {stream["id"]: stream for stream in self._listing("streams")} if len(names) > FEW else {}
        return [listed.get(name) or self.describe(name) for name in names]

    def samples(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """All the logged rows of these streams, late ones too, a part at a time."""
        try:
            yield from self._export({"streams": list(names)}, None) if names else ()
        except _ClusterError:
            for name in names:
                yield from self._export(None, {"stream": name})

    def _export(self, body: Any, query: Any) -> Iterator[pa.Table]:
        with self._answering(), self._send("POST", "/v1/export", body, query) as reply:
            reply.raw.auto_close, reply.raw.decode_content = False, True
            source = io.BufferedReader(reply.raw)
            while source.peek(1):  # whole Arrow streams, one after another
                yield pa.ipc.open_stream(source).read_all()

    def rows(self, name: str, start: int = 0, limit: int | None = None) -> pa.Table:
        """A stream's logged samples and scores. A negative `start` counts from the end."""
        pages: list[pa.Table] = []
        while True:
            query = {
                "format": "arrow",
                "start": start,
                "limit": min(1_000_000 if limit is None else limit, 1_000_000),
            }
            page = pa.ipc.open_stream(self._call("GET", _route(name, "/scores"), query=query)).read_all()
            pages.append(page)
            if not len(page) or len(page) == limit:
                return pa.concat_tables(pages)
            start = page["index"][-1].as_py() + 1
            limit = None if limit is None else limit - len(page)

    def alerts(self, stream: str | None = None, active: bool = False) -> list[dict[str, Any]]:
        """The alert history, newest first."""
        query = {"stream": stream, "active": "true" if active else None}
        return self._listing("alerts", **{key: value for key, value in query.items() if value is not None})

    def configure(self, name: str, **settings: Any) -> dict[str, Any]:
        """Changes a stream's settings, creating it if need be, and returns its description."""
        return self._json("PUT", _route(name), settings)

    def post(
        self, name: str, values: list[Any] | Floats, offset: int | None, **fields: Any
    ) -> dict[str, Any]:
        """Sends the samples from index `offset` on, or by their `timestamps`. NaN is missing."""
        return self._json("POST", _route(name, "/samples"), {"values": values, "offset": offset, **fields})

    def write(self, body: bytes) -> None:
        """Sends an encoded request of Prometheus remote write."""
        self._call("POST", "/api/v1/write", body)

    def relearn(self, name: str) -> dict[str, Any]:
        """Starts a new generation, and returns the stream's description."""
        return self._json("POST", _route(name, "/relearn"))

    def end(self, name: str) -> None:
        """Says that the source has finished, so that its silence is no alert."""
        self._call("POST", _route(name, "/end"))

    def status(self) -> dict[str, Any]:
        return self._json("GET", "/v1/status")

    def metrics(self) -> str:
        return self._call("GET", "/metrics").decode()

    def _listing(self, kind: str, **query: Any) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        while True:
            page = self._json("GET", f"/v1/{kind}", query={**query, "start": len(items), "limit": 1000})
            items += page[kind]
            if not page[kind] or len(items) >= page["total"]:
                return items

    def _json(self, method: str, route: str, body: Any = None, query: Any = None) -> dict[str, Any]:
        return msgspec.json.decode(self._call(method, route, body, query))

    def _call(self, method: str, route: str, body: Any = None, query: Any = None) -> bytes:
        with self._answering():
            return self._send(method, route, body, query).content

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except (requests.RequestException, HTTPError) as error:
            raise OSError(
                f"no answer from {self.url}: is `monitor serve` running there? ({first_cause(error)})"
            ) from error

    def _send(self, method: str, route: str, body: Any, query: Any = None) -> requests.Response:
        """A successful reply, whose body is still to be read."""
        encoded = isinstance(body, bytes)
        data = body if body is None or encoded else msgspec.json.encode(body, enc_hook=_array)
        headers = self._headers | REMOTE_WRITE if encoded else self._headers
        request = requests.Request(method, self.url + route, headers, data=data).prepare()
        # Left to requests, the stream `..` would be a step up the path.
        request.url = self.url + route + (f"?{urlencode(query)}" if query else "")
        retries = self._adapter.max_retries
        reply = self._adapter.send(request, timeout=TIMEOUT, **self._settings)
        if retries is not PATIENT:  # a wrong address fails at once; a known one is waited for
            self._adapter.max_retries = PATIENT
            if reply.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
                reply.close()
                return self._send(method, route, body, query)
        is_page = "html" in reply.headers.get("Content-Type", "")
        if is_page or reply.status_code >= HTTPStatus.MULTIPLE_CHOICES:
            raise self._refusal(reply)
        return reply

    def _refusal(self, reply: requests.Response) -> ValueError:
        try:
            reason = reply.json()["error"]
        except (ValueError, KeyError, TypeError):
            return ValueError(f"{self.url} answered {reply.status_code} {reply.reason}: is it sigmawatch?")
        if reply.status_code == HTTPStatus.NOT_FOUND:
            return UnknownStreamError(reason)
        if reply.status_code == HTTPStatus.NOT_IMPLEMENTED:
            return _ClusterError(reason)
        if reply.status_code == HTTPStatus.UNAUTHORIZED:
            reason += " (give --token, or set MONITOR_TOKEN)"
        return ValueError(f"{self.url} refused: {reason}")


def bearer(token: str) -> str:
    """The value of `Authorization`. A token from a file may bring a line end, which is no part of it."""
    if not (token := token.strip()).isprintable():  # requests' own error would show it
        raise ValueError("the token has a line break or another control character in it")
    return f"Bearer {token}".encode().decode("latin-1")


def first_cause(error: BaseException) -> BaseException:
    """Such as "Connection refused", without the layers that requests and urllib3 put around it."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return error


def _array(values: Floats) -> msgspec.Raw:
    """orjson writes an array without an object for each number, three times as fast as msgspec a list."""
    return msgspec.Raw(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY))


def _route(name: str, action: str = "") -> str:
    return f"/v1/streams/{quote(name, safe='').replace('.', '%2E')}{action}"
