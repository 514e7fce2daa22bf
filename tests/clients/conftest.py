import json
import shutil
import uuid

import onnx.parser
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect, sync_playwright

from kenshot.cli.main import main
from tests.clients.console import Console
from tests.conftest import ROOT, require
from tests.processes import Server

CHROMIUM_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
    *("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"),
]
AVERAGING_ENCODER = """
<ir_version: 9, opset_import: ["": 18]>
encoder (float[N, 3, 32, 32] pixels) => (float[N, 384] features) {
    cells = AveragePool <kernel_shape = [4, 2], strides = [4, 2]> (pixels)
    features = Flatten(cells)
}
"""


@pytest.fixture(scope="session")
def locked(tmp_path_factory):
    """A server that needs a key. Its encoder only averages pixels, so thousands cost little."""
    folder = tmp_path_factory.mktemp("locked")
    onnx.save(onnx.parser.parse_model(AVERAGING_ENCODER), folder / "encoder.onnx")
    shutil.copy(ROOT / "service/kenshot/model_store/dinov2-small/cosine.safetensors", folder)
    encoder = {"network": "onnx", "weights": "encoder.onnx", "width": 384, "size": 32}
    manifest = {"name": "averages", "encoder": encoder, "scorers": {"cosine": {"kind": "cosine"}}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    settings = {"model": folder, "cache_dir": folder / "cache", "workers": 1}
    with Server(folder, api_keys="s3cret,kiosk:default:query", **settings) as server:
        yield server


@pytest.fixture
def name():
    """An id that no episode has."""
    return uuid.uuid4().hex


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, typed=None):
        environment = {"KENSHOT_URL": server.url, "KENSHOT_API_KEY": None}
        runner = CliRunner(env=environment, catch_exceptions=False)
        result = runner.invoke(main, list(map(str, arguments)), input=typed)
        assert result.exit_code == status, result.output
        return result

    return run


# Not for the session: while it lives, no other event loop can run in this thread.
@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium", "chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def new_console(browser):
    """Fails the test if a page breaks its own policy, calls on any other host, or has a bug."""
    consoles = []

    def new_console(server, key=None, **options):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        if key:
            context.add_init_script(f"sessionStorage.setItem('kenshot key /', {key!r})")
        consoles.append(Console(context.new_page(), server.url))
        return consoles[-1]

    yield new_console
    for console in consoles:
        console.page.context.close()
        assert [text for text in console.messages if "Content Security Policy" in text] == []
        assert [url for url in console.requested if "//127.0.0.1:" not in url] == []
        assert [e for e in console.errors if e.name in ("TypeError", "ReferenceError")] == []


@pytest.fixture
def console(new_console, server):
    return new_console(server)


@pytest.fixture
def quick_console(new_console, locked):
    """For tests in which it does not matter what the pictures show."""
    return new_console(locked, "s3cret")


@pytest.fixture(scope="session")
def quick_api(locked):
    return locked.client("s3cret")
