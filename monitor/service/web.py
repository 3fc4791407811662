"""What all routes share: the node, JSON replies, and errors as status codes."""

import asyncio
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from monitor.engine.records import LimitError, UnknownStreamError
from monitor.service.node import Node
from monitor.service.wording import plain
from monitor.shard.errors import UnavailableError, UnconfirmedError

NODE = web.AppKey("node", Node)
BODY_SECONDS = 60  # for a body to arrive

Query = TypeVar("Query", bound=msgspec.Struct)


def reply(content: object, status: int = 200, **options: Any) -> web.Response:
    """NaN and infinity become null."""
    return web.Response(
        body=msgspec.json.encode(content), status=status, content_type="application/json", **options
    )


def error_reply(request: web.Request, error: Exception) -> web.Response:
    """The reply for an error that is the request's fault, or passing. Any other is raised again."""
    headers = {}
    match error:
        case web.HTTPRequestEntityTooLarge():
            status, message = 413, f"a body has at most {request.client_max_size:,} bytes after decompression"
        case web.HTTPNotFound() if request.match_info.http_exception:
            status, message = 404, f"there is no route {request.path}"
        case web.HTTPMethodNotAllowed():
            status, message = 405, f"{request.path} does not take {request.method}"
            headers = {"Allow": error.headers["Allow"]}
        case web.HTTPError():
            status, message = error.status, error.text or error.reason
            headers = {key: error.headers[key] for key in ("WWW-Authenticate",) if key in error.headers}
        case web.RequestPayloadError():
            status, message = 400, f"the body cannot be read: {' '.join(str(error).split())}"
        case ConnectionError():
            status, message = 400, "the connection broke before the body was whole"
        case UnavailableError():
            request.app[NODE].turned_away += 1
            status, message, headers = 503, str(error), {"Retry-After": "1"}
        case UnconfirmedError():
            status, message = 504, f"{error}; only samples with an offset or timestamps are safe to repeat"
        case UnknownStreamError():
            status, message = 404, str(error)
        case LimitError():
            status, message = 429, str(error)
        case ValueError(__cause__=msgspec.ValidationError()):
            status, message = 400, plain(str(error))
        case ValueError():
            status, message = 400, str(error)
        case OSError():
            status, message = 500, str(error)
        case _:
            raise error
    error.__traceback__ = None  # or a cycle through its frames keeps the body until garbage is next collected
    return reply({"error": message}, status, headers=headers)


def for_people(response: web.StreamResponse) -> web.StreamResponse:
    """An error's message alone, for a browser that would show the JSON as it is."""
    if not isinstance(response, web.Response) or not (response.text or "").startswith('{"error":'):
        return response
    response.body = f"{msgspec.json.decode(response.text or '')['error']}\n".encode()
    response.content_type, response.charset = "text/plain", "utf-8"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


async def read_body(request: web.Request) -> bytes:
    """The whole body, decompressed. One that is too large or too slow is refused."""
    if (request.content_length or 0) > request.client_max_size:
        raise web.HTTPRequestEntityTooLarge(request.client_max_size, 0)
    if request.content.is_eof():
        return await request.read()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            return await request.read()
    except TimeoutError:
        raise web.HTTPRequestTimeout(text=f"the body did not arrive within {BODY_SECONDS} seconds") from None


def read_query(request: web.Request, kind: type[Query]) -> Query:
    try:
        return msgspec.convert(dict(request.query), kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"in the query: {plain(str(error))}") from None
