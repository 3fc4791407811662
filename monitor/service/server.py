"""The service's process: listening, signals, and an orderly end."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable

import msgspec
from aiohttp import web

from monitor.service import access
from monitor.service.app import create_app
from monitor.service.config import FIXED, Config
from monitor.service.node import Node
from monitor.service.precompile import precompile
from monitor.shard.allocator import limit_hoarding
from monitor.shard.errors import UnavailableError

log = logging.getLogger(__name__)

SWITCH_INTERVAL = 0.001  # seconds; Python's own 5 ms would be added at each thread that a request passes
# The objects of some hundred requests in flight. Python's own 700 has them searched for garbage all the time.
GC_THRESHOLDS = 30_000, 2, 2
GRACE = 10.0  # seconds for requests in flight at the end
BACKLOG = 4096  # connections that wait to be accepted


def _bind(config: Config) -> socket.socket:
    """Take the port at once, but refuse connections until the service is ready."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(config.host, config.port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind(address)
    except OSError as error:
        raise _cannot_listen(config, error) from error
    return listener


def _listen(listener: socket.socket, config: Config) -> None:
    """Two services that start together can both bind a port, but only one can listen on it."""
    try:
        listener.listen(BACKLOG)
    except OSError as error:
        raise _cannot_listen(config, error) from error


def _cannot_listen(config: Config, error: OSError) -> ValueError:
    return ValueError(f"cannot listen on {config.host} port {config.port}: {error.strerror}")


async def _reload(node: Node, load: Callable[[], Config]) -> None:
    try:
        config = load()
        if changed := [key for key in FIXED if getattr(config, key) != getattr(node.config, key)]:
            log.warning("a change of %s takes a restart", ", ".join(changed))
        config = msgspec.structs.replace(config, **{key: getattr(node.config, key) for key in FIXED})
        access.check_config(config)
        await node.configure(config)
    except (ValueError, OSError, UnavailableError) as error:
        log.error("the configuration stays as it was: %s", error)
        node.reloaded = False
    else:
        log.info("the configuration is reloaded")
        node.reloaded = True


async def _serve(
    node: Node, load: Callable[[], Config], listener: socket.socket, app: web.Application
) -> None:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
        if hasattr(signal, "SIGHUP"):
            loop.add_signal_handler(signal.SIGHUP, lambda: tasks.create_task(_reload(node, load)))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=GRACE, max_line_size=1 << 14)
        await runner.setup()
        chores = tasks.create_task(node.run())
        try:
            await web.SockSite(runner, listener, backlog=BACKLOG).start()
            host, port = listener.getsockname()[:2]
            print(
                f"sigmawatch is listening on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True
            )
            await stopping.wait()
        finally:
            chores.cancel()
            await runner.cleanup()
            await node.stop()


def run(
    load: Callable[[], Config],
    new_node: Callable[[Config], Node] = Node,
    new_app: Callable[[Node], web.Application] = create_app,
) -> None:
    """Serve until SIGTERM or SIGINT. SIGHUP calls `load` again."""
    config = load()
    access.check_config(config)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until there is something to drain
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    node = new_node(config)
    node.claim_folder()
    with _bind(config) as listener, asyncio.Runner(loop_factory=_new_loop) as runner:
        limit_hoarding()
        precompile()
        node.take_port(listener.getsockname()[1])
        runner.run(node.start())
        gc.freeze()  # what is loaded by now stays, and need not be searched at every collection
        gc.set_threshold(*GC_THRESHOLDS)
        sys.setswitchinterval(SWITCH_INTERVAL)
        try:
            _listen(listener, config)
        except ValueError:
            runner.run(node.stop())
            raise
        runner.run(_serve(node, load, listener, new_app(node)))


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
