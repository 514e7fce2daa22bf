"""The documented programs, with clients generated just now by the documented commands."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.conftest import ROOT, require
from tests.processes import environment
from tests.project.test_deployment import code_blocks


@pytest.mark.usefixtures("text_half")
@pytest.mark.parametrize("language", ["python", "typescript", "go"])
def test_a_generated_client_makes_the_whole_tour(server, tmp_path, language):
    if language == "typescript":
        require("npm", "npm")
    if language == "go":
        require("go", "golang-go")
        require("java", "default-jdk-headless")
    leftovers = shutil.ignore_patterns("node_modules", "dist", "kenshot*", "*.zip")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=leftovers)
    shutil.copy(ROOT / "openapi.yaml", tmp_path)
    folder = f"examples/sdk/{language}"
    (commands,) = (block for block in code_blocks("docs/sdks.md", "sh") if folder in block)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = environment(url=server.url) | {"PATH": path}
    ended = subprocess.run(
        ["bash", "-ec", commands], cwd=tmp_path, env=settings, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "Warning" not in ended.stderr
    enrolled, boat, fish, *found, threshold, why, words, replaced, undone = (
        ended.stdout.splitlines()[-10:]
    )
    assert (enrolled, boat, fish) == ("enrolled 15", "boat.jpg is boat", "fish.jpg is unknown")
    sides = {parts[2]: float(parts[-1]) < 0.5 for parts in map(str.split, found)}
    assert sides == {"boat": True, "tree": False}
    assert 0 < float(threshold.split()[1]) < 1
    assert why.endswith("points match a boat")
    assert words == "in words, the best is fish"
    assert replaced == "Removed 10 supports, 1 written label."
    assert undone == "after the undo it has 4 labels"
    assert len(zipfile.ZipFile(tmp_path / folder / "drawings.zip").namelist()) == 17


def test_javas_own_client_is_heard_though_it_offers_http_2(server):
    java, source = require("java", "default-jdk-headless"), ROOT / "tests/clients/Client.java"
    command = [java, source, server.url, ROOT / "examples/queries/boat.jpg"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    made, added, answers = map(json.loads, lines)
    assert (made["id"], added["supports"][0]["label"]) == ("java", "boat")
    assert answers["results"][0]["label"] == "boat"
    assert "upgrade" not in server.log.lower()
