"""Real servers for the tests, on loopback."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import httpx
import psutil
import redis

from tests.pictures import as_files, supports_zip

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**settings):
    """Ours, with no setting of Kenshot's but those given."""
    inherited = {name: value for name, value in os.environ.items() if "KENSHOT_" not in name}
    return inherited | {f"KENSHOT_{name.upper()}": str(value) for name, value in settings.items()}


def kenshot(*arguments, **settings):
    command = [sys.executable, "-m", "kenshot", *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**settings), capture_output=True, text=True, timeout=300
    )


class Api(httpx.Client):
    """An HTTP client with short ways to do what most tests do."""

    def create(self, supports=None, **fields):
        """Makes an episode from a zip, by default of three drawn things, and gives its path."""
        files = as_files({"supports.zip": supports or supports_zip()})
        response = self.post("/v1/episodes", data={"id": uuid.uuid4().hex} | fields, files=files)
        assert response.status_code == 201, response.text
        return f"/v1/episodes/{response.json()['id']}"

    def create_empty(self, **fields):
        response = self.post("/v1/episodes", json=fields)
        assert response.status_code == 201, response.text
        return f"/v1/episodes/{response.json()['id']}"

    def ask(self, episode, picture, **options):
        response = self.post(f"{episode}/queries", content=picture, params=options)
        assert response.status_code == 200, response.text
        return response.json()["results"][0]

    def supports(self, episode, **options):
        return self.get(f"{episode}/supports", params={"limit": 1000} | options).json()["items"]

    def write_labels(self, episode, *labels):
        return self.post(f"{episode}/labels", json={"labels": labels})

    def labels(self, episode):
        items = self.get(f"{episode}/labels", params={"limit": 1000}).json()["items"]
        return {item.pop("label"): item for item in items}

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.get("/metrics").text, re.M)
        return float(found[1]) if found else 0


class Server:
    """`kenshot serve` in a process of its own."""

    def __init__(self, folder, command=(sys.executable, "-m", "kenshot", "serve"), **settings):
        self.folder = Path(folder)
        self.settings = {"data_dir": self.folder / "data", "port": 0, "workers": 2} | settings
        self._command = command
        self._log = self.folder / f"{uuid.uuid4().hex}.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                self._command,
                env=environment(**self.settings),
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

        def port():
            assert self.process.poll() is None, self.log
            return re.search(r"Kenshot is at http://\S+:(\d+)", self.log)

        self.port = int(wait_for(port, 600)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = self.client()
        return self

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return Api(base_url=self.url, headers=headers, timeout=300)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def workers(self):
        return psutil.Process(self.process.pid).children()


class Redis:
    def __init__(self, folder, options=DURABLE):
        self.port = free_port()
        self._command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(folder), "--save", "", *options]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(self._answers)
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


def refusal(response, status, code):
    """Checks that the response is that problem, and gives its detail."""
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]
