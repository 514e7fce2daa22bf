"""Runs the application on uvicorn, until SIGTERM or Ctrl-C."""

import asyncio
import faulthandler
import gc
import logging
import signal
import socket
import sys

import torch
import uvicorn
import uvloop

from kenshot.api.access import is_loopback
from kenshot.api.app import create_app
from kenshot.api.connections import (
    KEEP_ALIVE_SECONDS,
    MAX_HEAD_BYTES,
    Connection,
    allow_many_connections,
)
from kenshot.api.fetching import open_transport
from kenshot.episodes.service import Service
from kenshot.errors import SetupError
from kenshot.settings import Settings

log = logging.getLogger(__name__)

_CLOSING_SECONDS = 4
# Python lets a busy thread keep the interpreter for 5 ms, and a query asks for it a hundred times.
_THREAD_TURN_SECONDS = 0.0001


def run(settings: Settings) -> None:
    if not (is_loopback(settings.host) or settings.api_keys or settings.allow_anonymous):
        raise SetupError(
            "open_to_all",
            f"On {settings.host} without keys, anyone who can reach this machine could read and "
            "delete every episode. Set KENSHOT_API_KEYS, or pass --allow-anonymous if something "
            "else keeps strangers out.",
        )
    allow_many_connections()
    with _bind(settings.host, settings.port) as listener:
        uvloop.run(_serve(settings, listener))


async def _serve(settings: Settings, listener: socket.socket) -> None:
    app = create_app(settings)
    config = uvicorn.Config(
        app,
        root_path=settings.root_path.rstrip("/"),
        lifespan="off",
        http=Connection,
        h11_max_incomplete_event_size=MAX_HEAD_BYTES,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,  # Nothing here asks for the client's address or scheme.
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )
    async with Service.open(settings) as service, open_transport() as transport:
        app.state.service, app.state.transport = service, transport
        torch.set_num_threads(1)  # The cores are the workers'.
        sys.setswitchinterval(_THREAD_TURN_SECONDS)
        app.openapi()  # Or the first request with an option would wait for it.
        gc.freeze()  # What the imports made is never garbage, and takes long to look through.
        # Uvicorn drains, then raises the signal again, which would skip our own closing.
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: None)
        listener.listen(config.backlog)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        log.info(
            "Kenshot is at http://%s:%s, with %s on %s (%s, %s) and %s.",
            *(host, listener.getsockname()[1], *service.describe().values()),
        )
        await _Server(config).serve_while_device_works(service, listener)


class _Server(uvicorn.Server):
    async def serve_while_device_works(self, service: Service, listener: socket.socket) -> None:
        """A GPU's lasting fault drains and ends the process, for its supervisor to restart."""

        async def watch() -> None:
            try:
                await service.watch_device()
            except SetupError:
                self.should_exit = True
                raise

        watching = asyncio.create_task(watch())
        await self.serve([listener])
        if not watching.cancel():  # It has ended.
            watching.result()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A thread cannot be cancelled, so one that is still busy after the deadline is ended thus.
        # Not by an alarm, which a container's first process would ignore.
        deadline = (self.config.timeout_graceful_shutdown or 0) + _CLOSING_SECONDS
        faulthandler.dump_traceback_later(deadline, exit=True)
        await super().shutdown(sockets)
        if cancelled := self.server_state.tasks:
            await asyncio.wait(cancelled, timeout=1)  # They still have to answer.


def _bind(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is told at once. It listens only when ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise SetupError(
            "cannot_listen",
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another with --host or --port.",
        ) from error
    return listener
