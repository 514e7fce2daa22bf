"""One exiftool process that reads photo after photo, since it is slow to start."""

import base64
import contextlib
import errno
import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from kenshot.errors import SetupError

Fields = dict[str, list[bytes]]
"""By exiftool's names, such as IPTC:Keywords."""

# Exiftool would wait for ever after its input has ended, as it does if we are killed.
_PASS_ON_THEN_STOP = r"cat; printf '\n-stay_open\nFalse\n'"


class ExifTool:
    def __init__(self, fields: Sequence[str]) -> None:
        if not (program := shutil.which("exiftool")):
            raise SetupError(
                "no_exiftool",
                "--xmp needs exiftool, to read what is in the photos. Install it with "
                "`apt install libimage-exiftool-perl` or `brew install exiftool`.",
            )
        self._command = [program, "-config", "", "-stay_open", "True", "-@", "-", "-common_args"]
        # Raw values, with each further copy of a field as GROUP:CopyN:NAME.
        self._command += ["-json", "-binary", "-n", "-duplicates", "-G0:4"]
        self._command += [f"-{field}" for field in fields]
        self._start()

    def read(self, photo: Path) -> Fields:
        # Through a link, because a file's own name could be taken for options.
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(photo.absolute())
        self._requests.write(f"{self._link.name}\n-execute\n".encode())
        self._requests.flush()
        lines = []
        while (line := self._replies.readline()) not in (b"{ready}\n", b""):
            lines.append(line)
        if not line:  # It has crashed, which must cost no other photo.
            self.close()
            self._start()
        if not (line and lines):
            raise OSError(errno.EIO, "exiftool could not read the photo")
        return _fields(b"".join(lines))

    def close(self) -> None:
        self._running.close()

    def _start(self) -> None:
        self._running = contextlib.ExitStack()
        keep = self._running.enter_context
        self._link = Path(keep(tempfile.TemporaryDirectory()), "photo")
        feeder = keep(Popen(_PASS_ON_THEN_STOP, shell=True, stdin=PIPE, stdout=PIPE))
        folder = self._link.parent
        tool = keep(
            Popen(self._command, stdin=feeder.stdout, stdout=PIPE, stderr=DEVNULL, cwd=folder)
        )
        assert feeder.stdin and tool.stdout
        self._requests, self._replies = keep(feeder.stdin), tool.stdout


def _fields(reply: bytes) -> Fields:
    fields: Fields = {}
    # A keyword such as 1.10 arrives as a number.
    for key, value in json.loads(reply, parse_int=str, parse_float=str)[0].items():
        group, *_, name = key.split(":") if ":" in key else ("File", key)
        texts = map(str, value if isinstance(value, list) else [value])
        fields.setdefault(f"{group}:{name}", []).extend(map(_bytes, texts))
    return fields


def _bytes(text: str) -> bytes:
    encoded = text.removeprefix("base64:")
    return text.encode() if encoded == text else base64.b64decode(encoded)
