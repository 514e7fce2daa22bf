"""A worker process: runs the jobs that arrive on its socket, until the socket closes."""

import pickle
import signal
import socket
import struct
import sys
import traceback
import warnings
from typing import Any

from kenshot.errors import BadPictureError, KenshotError

LENGTH = struct.Struct("<Q")


def framed(message: object) -> tuple[bytes, bytes]:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)), body


def serve(connection: socket.socket) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The service still needs us while it drains.
    warnings.simplefilter("ignore")  # Decoders remark on every odd file.
    incoming = connection.makefile("rb")
    while header := incoming.read(LENGTH.size):
        outcome = _run(*pickle.loads(incoming.read(*LENGTH.unpack(header))))
        connection.sendall(b"".join(framed(outcome)))


def _run(job: Any, arguments: tuple[Any, ...], seconds: float) -> object:
    # The alarm's default action ends a process that is stuck in C, even if the service is gone.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return job(*arguments)
    except KenshotError as error:
        return error
    except Exception as error:
        traceback.print_exc()
        return BadPictureError("unreadable_picture", f"It could not be processed: {error!r}.")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
