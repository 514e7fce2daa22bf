import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clients.files import two_labels, written
from tests.pictures import jpeg, zipped
from tests.processes import free_port


@pytest.fixture
def episode(api, name):
    return api.create(zipped(two_labels()), id=name)


def test_episodes_are_listed_shown_and_reported_on(run, api, episode, name):
    rows = [line.split() for line in run("episodes").stdout.splitlines()]
    assert [name, "2", "4", "0.5", "never"] in rows
    assert json.loads(run("episodes", "show", name, "--json").stdout) == api.get(episode).json()
    api.patch(f"{episode}/labels?label=boat", json={"label": "\x1b[2Jboat"})
    assert "\\x1b[2Jboat  2" in run("episodes", "show", name).stdout
    assert "Add more examples of" in run("episodes", "report", name).stdout


def test_a_report_names_a_suspect_by_its_file(run, api, name):
    pictures = {f"{thing}/{n}.jpg": jpeg(thing, n) for thing in ("boat", "tree") for n in range(4)}
    api.create(zipped(pictures | {"boat/stray.jpg": jpeg("tree", 9)}), id=name)
    assert "    boat/stray.jpg (“boat”)\n" in run("episodes", "report", name).stdout


def test_tuning_saves_the_threshold_only_when_told_to(run, api, episode, name):
    written("more", {"fish/1.jpg": jpeg("fish"), "boat/1.jpg": jpeg("boat")})
    tune = "episodes", "tune", name, "--max-unknown-accepted", 0.05, "--validation", "more"
    assert "Not saved" in run(*tune).stdout
    assert api.get(episode).json()["threshold"] == 0.5
    tuned = json.loads(run(*tune, "--apply", "--json").stdout)
    assert tuned["source"] == "validation"
    assert api.get(episode).json()["threshold"] == tuned["threshold"] != 0.5
    run("episodes", "tune", name, status=2)


def test_a_threshold_of_unknown_cost_is_refused(run, api, name):
    episode = api.create(zipped({f"{t}/1.jpg": jpeg(t) for t in ("boat", "tree")}), id=name)
    told = run("episodes", "tune", name, "--max-unknown-accepted", 0.05, "--apply", status=1)
    assert "validation" in told.stdout
    assert api.get(episode).json()["threshold"] == 0.5


def test_an_export_overwrites_nothing_and_enrol_restores_it(run, api, episode, name):
    api.patch(episode, json={"threshold": 0.2})
    supports, export = api.supports(episode), Path(f"{name}.zip")
    run("episodes", "export", name)
    assert "File exists" in run("episodes", "export", name, status=1).stderr
    run("episodes", "delete", name, typed="n\n", status=1)
    run("episodes", "delete", name, typed="y\n")
    assert "There is no episode" in run("episodes", "show", name, status=1).stderr
    run("enrol", name, export)
    assert "added 0 supports" in run("enrol", name, export).stderr
    assert (api.supports(episode), api.get(episode).json()["threshold"]) == (supports, 0.2)


def test_an_absent_server_is_told_in_a_line_wherever_its_address_is_given(run):
    url = f"127.0.0.1:{free_port()}"
    for arguments in ["--url", url], ["--url", url, "list"], ["list", "--url", url]:
        (line,) = run("episodes", *arguments, status=1).stderr.splitlines()
        assert f"No answer from http://{url}" in line


def test_the_commands_start_without_the_heavy_packages(server, drawings, tmp_path):
    picture = written(tmp_path, {"boat.jpg": jpeg("boat")})
    name, url = drawings.split("/")[-1], ("--url", server.url)
    for arguments in ["--help"], ["tag", name, picture, *url], ["enrol", "-", picture, *url]:
        command = [sys.executable, "-X", "importtime", "-m", "kenshot", *arguments]
        log = subprocess.run(command, capture_output=True, text=True).stderr
        imported = {line.split("|")[-1].strip() for line in log.splitlines()}
        assert "click" in imported
        assert not imported & {"torch", "numpy", "fastapi", "PIL"}


def test_a_report_names_the_wrong_answers_and_fails_on_too_many(run, api, episode, name):
    checks = {"boat/a.jpg": jpeg("boat", 1, 300), "boat/b.jpg": jpeg("tree", 1, 300)}
    api.post(f"{episode}/validation", content=zipped(checks))
    assert "Answered wrongly: 50% (" in run("episodes", "report", name, "--max-error", 0.5).stdout
    failed = run("episodes", "report", name, "--max-error", 0.49, status=1)
    assert "    boat/b.jpg (“boat”) gets “tree”\n" in failed.stdout
    assert "The error is 50.0%" in failed.stderr
    empty = api.create_empty().rpartition("/")[2]
    assert "cannot be" in run("episodes", "report", empty, "--max-error", 1, status=1).stderr
