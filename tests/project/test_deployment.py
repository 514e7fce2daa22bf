"""The ways to install and run Kenshot that the docs promise."""

import re
import shutil
import site
import subprocess
import sys
import venv

import httpx
import pytest
import yaml

from kenshot.settings import DEFAULT_MODEL, Settings
from tests.conftest import ROOT, require
from tests.pictures import jpeg, supports_zip
from tests.processes import Server, free_port, wait_for

DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text()
LIGHT = {"model": "dinov2-small", "workers": 1}
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


@pytest.fixture(scope="module")
def windows_clone(tmp_path_factory):
    """This working tree, as Git for Windows would check it out by default."""
    folder = tmp_path_factory.mktemp("clone")
    git = [require("git", "git"), f"--git-dir={folder / '.git'}"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    subprocess.run([*git, f"--work-tree={ROOT}", "add", "--all"], cwd=ROOT, check=True)
    defaults = "-c", "core.autocrlf=true", "-c", "core.symlinks=false"
    subprocess.run([*git, *defaults, "checkout-index", "--all"], cwd=folder, check=True)
    return folder


def docker_context(clone, target):
    """What .dockerignore lets through."""
    for pattern in re.findall(r"^!(.*)", (clone / ".dockerignore").read_text(), re.M):
        for path in clone.glob(pattern):
            (copy := target / path.relative_to(clone)).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
    return target


def test_the_images_scripts_run_from_a_clone_made_on_windows(windows_clone, tmp_path):
    scripts = set(re.findall(r"[\w-]+\.sh", DOCKERFILE))
    assert scripts
    folder = docker_context(windows_clone, tmp_path) / "docker"
    for script in scripts:
        assert "install" in subprocess.check_output(["sh", folder / script, "echo"], text=True)


def test_the_wheel_does_the_main_job_without_the_checkout_or_a_network(
    tmp_path, server, windows_clone
):
    """It is built by way of the sdist, from what the Dockerfile gets of a clone made on Windows."""
    source = docker_context(windows_clone, tmp_path / "source")
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, source], check=True)
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    # It borrows our dependencies, but not the link to the checkout that lies among them.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])

    unset = ["env", "-u", "PYTHONPATH", "HF_HUB_OFFLINE=1", f"HF_HOME={tmp_path / 'empty'}"]
    where = subprocess.check_output(
        [*unset, python, "-c", "import kenshot; print(kenshot.__file__)"]
    )
    assert where.decode().startswith(str(packages))
    with Server(
        tmp_path, [*unset, python.with_name("kenshot"), "serve"], device="cpu"
    ) as installed:
        assert installed.api.ask(installed.api.create(), jpeg("tree"))["label"] == "tree"
        assert (
            installed.api.get("/v1/models").json()["models"]
            == server.api.get("/v1/models").json()["models"]
        )
        assert installed.api.get("/").status_code == 200
    assert (packages / "kenshot" / "stores" / "redis.lua").exists()
    (licence,) = packages.glob("kenshot-*.dist-info/licenses/LICENSE")
    assert "Apache License" in licence.read_text()


def test_the_readmes_first_example_works_as_pasted(server):
    require("curl", "curl")
    example = next(block for block in code_blocks("README.md", "sh") if "curl" in block)
    pasted = example.replace("localhost:8000", f"localhost:{server.port}")
    output = subprocess.check_output(["sh", "-e", "-c", pasted], cwd=ROOT, text=True)
    assert re.findall(r'"id":"(\w+).jpg","label":"(\w+)"', output) == [
        ("boat", "boat"),
        ("fish", "unknown"),
    ]


def test_compose_passes_on_every_setting_that_the_image_does_not_fix():
    fixed = set(re.findall(r"(KENSHOT_\w+)=", DOCKERFILE)) - {
        "KENSHOT_MODEL",
        "KENSHOT_GPU_RUNTIME",
    }
    known = {f"KENSHOT_{name.upper()}" for name in Settings.model_fields}
    assert SERVICES["kenshot"]["environment"].keys() == known - fixed - {"KENSHOT_PORT"}


def test_the_images_have_the_default_model_and_compose_can_choose_another_without_a_build():
    assert re.findall(r"^ARG MODEL=(.*)", DOCKERFILE, re.M) == [DEFAULT_MODEL]
    kenshot, chosen = SERVICES["kenshot"], f"${{KENSHOT_MODEL:-{DEFAULT_MODEL}}}"
    assert kenshot["build"]["args"]["MODEL"] == kenshot["environment"]["KENSHOT_MODEL"] == chosen


def test_the_text_half_is_fetched_into_a_volume():
    home = re.search(r"HF_HOME=(\S+)", DOCKERFILE)[1]
    ask = "from kenshot.runtime.text import words_folder; print(words_folder(), end='')"
    folder = subprocess.check_output(
        ["env", f"HF_HOME={home}", sys.executable, "-c", ask], text=True
    )
    assert (
        folder in re.search(r"^VOLUME (.*)", DOCKERFILE, re.M)[1].replace("$HF_HOME", home).split()
    )
    assert SERVICES["kenshot"]["volumes"] == [f"words:{folder}"]


def test_compose_publishes_only_loopback_and_its_redis_is_durable(new_redis, tmp_path):
    assert [port for one in SERVICES.values() for port in one.get("ports", [])] == [
        "127.0.0.1:8000:8000"
    ]
    check = re.search(r"^ +CMD (.*)", DOCKERFILE, re.M)[1]

    redis = new_redis(SERVICES["redis"]["command"].split()[1:])
    with redis, Server(tmp_path, redis_url=redis.url, **LIGHT) as server:
        command = f"KENSHOT_PORT={server.port} {check.replace('python', sys.executable, 1)}"
        assert server.api.get("/readyz").json()["warnings"] == []
        assert subprocess.call(command, shell=True) == 0
        redis.kill()
        assert subprocess.call(command, shell=True) == 1


def test_it_works_behind_nginx_under_a_prefix(tmp_path):
    nginx, port = require("nginx", "nginx-light"), free_port()
    with Server(tmp_path, root_path="/kenshot", allowed_hosts="photos.example", **LIGHT) as server:
        location = code_blocks("docs/operations.md", "nginx")[0].replace("8000", str(server.port))
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}"
            f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port}; {location} }} }}"
        )
        proxy = subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        try:
            wait_for((tmp_path / "nginx.pid").exists)
            check_through_proxy(f"http://127.0.0.1:{port}/kenshot/", f"photos.example:{port}")
        finally:
            proxy.terminate()
            proxy.wait()


def check_through_proxy(url, host):
    with httpx.Client(
        base_url=url, headers={"Host": host, "Origin": f"http://{host}"}, timeout=60
    ) as web:
        assert web.post("v1/episodes?id=far", content=supports_zip()).status_code == 201
        answers = web.post("v1/episodes/far/queries", content=jpeg("boat") + bytes(2 << 20)).json()
        assert answers["results"][0]["label"] == "boat"
        assert web.get("openapi.json").json()["servers"] == [{"url": "/kenshot"}]
        for page in web.get("docs"), web.get(""):
            links = re.findall(r"""(?:src=|href=|url: )["'](?!#|data:)([^"']+)""", page.text)
            assert links
            assert {web.get(page.url.join(link)).status_code for link in links} == {200}


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "operations.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []
