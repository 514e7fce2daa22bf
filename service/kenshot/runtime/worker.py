"""A worker process: runs the jobs that arrive on its socket, until the socket closes."""

import contextlib
import pickle
import signal
import socket
import struct
import sys
import traceback
import warnings

from kenshot.errors import BadPictureError, KenshotError

HEADER = struct.Struct("<QQ")


def framed(message: object, attachment: bytes = b"") -> tuple[bytes, bytes]:
    """A file's bytes go as the attachment, because pickling would copy them."""
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(body), len(attachment)) + body, attachment


def serve(connection: socket.socket) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The service still needs us while it drains.
    warnings.simplefilter("ignore")  # Decoders remark on every odd file.
    incoming = connection.makefile("rb")
    while header := incoming.read(HEADER.size):
        outcome = _run(*map(incoming.read, HEADER.unpack(header)))
        connection.sendall(b"".join(framed(outcome)))


def _run(call: bytes, data: bytes) -> object:
    job, arguments, seconds = pickle.loads(call)
    # The alarm's default action ends a process that is stuck in C, even if the service is gone.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return job(data, *arguments)
    except KenshotError as error:
        return error
    except Exception as error:
        traceback.print_exc()
        return BadPictureError("unreadable_picture", f"It could not be processed: {error!r}.")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError, EOFError):  # The service was killed mid-job.
        serve(socket.socket(fileno=int(sys.argv[1])))
