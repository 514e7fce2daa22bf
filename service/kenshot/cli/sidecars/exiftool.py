"""One exiftool process that reads photo after photo, since it is slow to start."""

import base64
import contextlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kenshot.errors import SetupError

Fields = dict[str, list[bytes]]
"""By exiftool's names, such as IPTC:Keywords."""

# Exiftool would wait for ever after its input has ended, as it does if we are killed.
_PASS_ON_THEN_STOP = r"cat; printf '\n-stay_open\nFalse\n'"


@contextlib.contextmanager
def reading(names: Sequence[str]) -> Iterator[Callable[[Path], Fields]]:
    """Gives a function that reads those fields of a file."""
    if not (program := shutil.which("exiftool")):
        raise SetupError(
            "no_exiftool",
            "--xmp needs exiftool, to read what is in the photos. Install it with "
            "`apt install libimage-exiftool-perl` or `brew install exiftool`.",
        )
    command = [program, "-config", "", "-stay_open", "True", "-@", "-", "-common_args"]
    # Raw values, with each further copy of a field as GROUP:CopyN:NAME.
    command += ["-json", "-binary", "-n", "-duplicates", "-G0:4", *(f"-{x}" for x in names)]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(_PASS_ON_THEN_STOP, shell=True, stdin=pipe, stdout=pipe) as feeder,
        subprocess.Popen(
            command, stdin=feeder.stdout, stdout=pipe, stderr=subprocess.DEVNULL, cwd=folder
        ) as exiftool,
    ):
        requests, replies = feeder.stdin, exiftool.stdout
        assert requests and replies

        def read(photo: Path) -> Fields:
            # Through a link, because a file's own name could be taken for options.
            (link := Path(folder, "photo")).unlink(missing_ok=True)
            link.symlink_to(photo.absolute())
            requests.write(b"photo\n-execute\n")
            requests.flush()
            lines = []
            while (line := replies.readline()) != b"{ready}\n":
                if not line:
                    raise SetupError("exiftool_failed", f"exiftool ended while it read {photo}.")
                lines.append(line)
            if not lines:
                raise OSError(None, "exiftool cannot open the photo")
            return _fields(b"".join(lines))

        with requests:
            yield read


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
