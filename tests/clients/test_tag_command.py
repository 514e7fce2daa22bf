import contextlib
import csv
import http.server
import json
import os
import threading
import time
from pathlib import Path

import httpx
import pytest

from kenshot.cli.results import Csv
from kenshot.runtime.pool import WorkerPool
from tests.clients.files import contents, two_labels, written
from tests.pictures import jpeg, zipped

LIBRARY = {"a/1.jpg": jpeg("boat"), "a/2.jpg": jpeg("fish"), "b/1.jpg": jpeg("boat", 7)}
ANSWERS = {"in/a/1.jpg": "boat", "in/a/2.jpg": "unknown", "in/b/1.jpg": "boat"}


@pytest.fixture
def tag(run, drawings):
    """Tags the folder `in`."""
    written("in", LIBRARY)
    return lambda *more, **checks: run("tag", drawings.split("/")[-1], "in", *more, **checks)


def labels(lines):
    return {row["file"]: row["label"] for row in map(json.loads, lines.splitlines())}


def test_each_format_gives_each_picture_once(tag):
    table = [line.split() for line in tag("./in/a").stdout.splitlines()[1:]]
    assert [(row[-1], row[0]) for row in table] == list(ANSWERS.items())
    assert all((int(row[1].removesuffix("%")) > 50) == (row[0] != "unknown") for row in table)
    rows = csv.DictReader(tag("--format", "csv").stdout.splitlines())
    assert {row["file"]: row["label"] for row in rows} == ANSWERS
    assert labels(tag("--format", "jsonl").stdout) == ANSWERS
    assert "unknown" not in labels(tag("--format", "jsonl", "--threshold", 1).stdout).values()


def test_it_goes_on_past_bad_files_and_lists_them(tag):
    bad = {"torn.jpg": jpeg("boat")[:300], "zip.jpg": zipped(LIBRARY), "empty.png": b""}
    written("in", bad | {"notes.txt": b"no picture, and no fault"})
    result = tag("--format", "jsonl", status=3)
    assert labels(result.stdout) == ANSWERS | {f"in/{name}": None for name in bad}
    assert [name for name in bad if f"  in/{name}: " not in result.stderr] == []


def test_bins_snapshots_and_previews_are_passed_over(tag, run, api, name):
    folders = "#recycle", "#snapshot", "@Recycle", "$RECYCLE.BIN", "a/My Previews.lrdata"
    litter = dict.fromkeys([*(f"{x}/1.jpg" for x in folders), "a/MVI_1.THM"], jpeg("tree"))
    written("in", litter)
    assert labels(tag("--format", "jsonl").stdout) == ANSWERS
    written(".", {"in.zip": zipped(LIBRARY | litter)})
    for source in "in", "in.zip":
        run("enrol", name, source)
        assert api.get(f"/v1/episodes/{name}").json()["labels"] == {"a": 2, "b": 1}


@pytest.mark.parametrize(
    "pattern", ["[[]old] scans", "[old] scans/", "a/*scans", "./in/a/*s", "{here}/in/a/*s", "*.png"]
)
def test_what_is_excluded_is_passed_over(tag, pattern):
    written("in", {"a/[old] scans/1.png": b"", "more/1.jpg": b""})
    excluded = "--exclude", pattern.format(here=Path.cwd()), "--exclude", "more"
    assert labels(tag("in/more", *excluded, "--format", "jsonl").stdout) == ANSWERS


def test_a_link_that_leads_nowhere_is_listed_and_costs_no_other_file(tag):
    links = {"in/a/loop": "loop", "in/disk": "unmounted", "in/b/old.nef": "gone.nef"}
    for link, target in (links | {"in/a/up": "..", "in/a/out": "../.."}).items():
        Path(link).symlink_to(target)
    result = tag("--format", "jsonl", status=3)
    assert labels(result.stdout) == ANSWERS | {"in/a/loop": None, "in/disk": None}
    assert "in/disk, which links to unmounted, cannot be read: No such file" in result.stderr


def test_a_picture_that_cannot_be_filed_is_listed_and_costs_no_other(tag):
    long = "a" * 248 + ".jpg"
    written(".", {f"in/a/{long}": jpeg("boat"), "sorted/unknown": b"in the way"})
    for _ in range(2):
        result = tag("--xmp", "--copy-to", "sorted", "-o", "tags.jsonl", "--resume", status=3)
        assert "File name too long" in result.stderr
        assert "2.jpg: It cannot be put into sorted" in result.stderr
    failed = {f"in/a/{long}": None, "in/a/2.jpg": None}
    assert labels(Path("tags.jsonl").read_text()) == ANSWERS | failed
    assert Path("in/b/1.jpg.xmp").exists()


@pytest.mark.parametrize("output", [Path("tags.csv"), Path("tags.jsonl")], ids=str)
def test_a_run_resumes_from_wherever_it_was_cut_off(tag, output):
    written("in", {os.fsdecode(b'\xe9, "odd".jpg'): jpeg("tree")})
    tag("-o", output)
    whole = output.read_bytes()
    assert "exists" in tag("-o", output, status=1).stderr
    assert "Tagged 0 pictures" in tag("-o", output, "--resume").stderr
    for size in 0, 7, len(whole) // 2, len(whole) - 1:
        output.write_bytes(whole[:size])
        tag("-o", output, "--resume")
        starts = [[line[:30] for line in x.splitlines()] for x in (output.read_bytes(), whole)]
        assert starts[0] == starts[1]


def test_resuming_tries_failed_files_again_and_records_only_a_change(tag):
    written("in", {"late.jpg": b""})
    for _ in range(2):
        tag("-o", "tags.jsonl", "--resume", status=3)
    written("in", {"late.jpg": jpeg("tree")})
    tag("-o", "tags.jsonl", "--resume")
    lines = Path("tags.jsonl").read_text()
    assert (lines.count("late.jpg"), labels(lines)["in/late.jpg"]) == (2, "tree")


@pytest.mark.parametrize("name", ["theirs.csv", "theirs.jsonl"])
@pytest.mark.parametrize(
    "text", ["file;label\n", "my notes", '{"a": 1}\n', "[]\n", '{"file": "a"}\r' * 2]
)
def test_resuming_leaves_alone_a_file_that_is_not_ours(tag, name, text):
    Path(name).write_text(text)
    assert "line 1 of" in tag("-o", name, "--resume", status=1).stderr
    assert Path(name).read_bytes() == text.encode()


@pytest.mark.parametrize(
    "option",
    [["--threshold", "0.1"], ["--scorer", "cosine"], ["--crop", "0,0,1,0.5"], ["--xmp"]],
    ids=" ".join,
)
def test_resuming_with_other_options_is_refused(tag, option):
    tag("-o", "tags.csv")
    before = contents(".")
    assert f"changed: {option[0]}." in tag("-o", "tags.csv", "--resume", *option, status=1).stderr
    assert contents(".") == before


def test_resuming_is_refused_once_the_episode_is_another(run, api, name, drawings):
    episode, resume = api.create(zipped(two_labels()), id=name), ["-o", "tags.csv", "--resume"]
    run("tag", name, written("in", LIBRARY), *resume)
    assert "changed: episode" in run("tag", Path(drawings).name, "in", *resume, status=1).stderr
    api.patch(episode, json={"ttl_seconds": 3600})
    run("tag", name, "in", *resume, "--threshold", 0.5)
    api.patch(f"{episode}/labels?label=boat", json={"label": "ship"})
    assert "changed: examples." in run("tag", name, "in", *resume, status=1).stderr
    Path("tags.csv.run").unlink()
    assert "tags.csv.run, which says" in run("tag", name, "in", *resume, status=1).stderr


@pytest.mark.parametrize("option", ["--copy-to", "--link-to"])
def test_sorting_into_folders_replaces_nothing_and_can_be_repeated(tag, option):
    written("in/sorted", {"boat/1.jpg": b"mine"})
    for _ in range(2):
        tag(option, "in/sorted")
    assert contents("in") == LIBRARY | {
        "sorted/boat/1.jpg": b"mine",
        "sorted/boat/1 (2).jpg": LIBRARY["a/1.jpg"],
        "sorted/boat/1 (3).jpg": LIBRARY["b/1.jpg"],
        "sorted/unknown/2.jpg": LIBRARY["a/2.jpg"],
    }
    assert Path("in/sorted/unknown/2.jpg").is_symlink() == (option == "--link-to")


def test_a_label_cannot_lead_a_copy_out_of_its_folder(run, api, name):
    api.create(zipped({"1.jpg": jpeg("boat")}), id=name, label="../up", threshold="1")
    run("tag", name, written("in", {"1.jpg": jpeg("boat")}), "--copy-to", "out")
    assert set(contents(".")) == {"in/1.jpg", "out/___up/1.jpg"}


@pytest.mark.parametrize(
    "text", ["=1+1", "+a", "-a", "@a", " =a", "\ta", "'a", "007", "1-2", "3E5"]
)
def test_csv_keeps_a_spreadsheet_from_running_or_converting_text(text):
    line = Csv().line({"file": text, "label": text, "candidates": [{"label": "42"}]})
    assert next(csv.reader([line])) == [f"'{text}", f"'{text}", "", "", "42", ""]
    assert list(Csv().read([Csv.header, line])) == [(text, True)]


def test_it_outlasts_a_proxy_that_is_busy_and_takes_only_small_requests(tag, server):
    written("in", {"large.jpg": jpeg("tree") + bytes(30_000)})
    refusals = [503]

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if body and (refusals or len(body) > 20_000):
                return self.send_error(refusals.pop() if refusals else 413)
            url, headers = server.url + self.path, dict(self.headers)
            answer = httpx.request(self.command, url, headers=headers, content=body, timeout=60)
            self.send_response(answer.status_code)
            self.send_header("content-type", answer.headers["content-type"])
            self.end_headers()
            return self.wfile.write(answer.content)

        do_POST = do_GET  # noqa: N815

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as proxy, contextlib.ExitStack() as stack:
        threading.Thread(target=proxy.serve_forever).start()
        stack.callback(proxy.shutdown)
        result = tag("--url", f"127.0.0.1:{proxy.server_port}", "--format", "jsonl", status=3)
    assert labels(result.stdout) == ANSWERS | {"in/large.jpg": None}
    assert "413" in result.stderr


def test_examples_take_the_place_of_a_server_and_no_picture_is_decoded_twice(run, monkeypatch):
    monkeypatch.setenv("KENSHOT_MODEL", "dinov2-small")
    examples, pictures = written("examples", two_labels()), written("in", LIBRARY)
    written("in", {"torn.jpg": b"no picture"})
    time.sleep(0.1)  # A file that was written only now is not trusted to stay as it is.
    command = "tag", "--examples", examples, pictures, "--format", "jsonl", "--url", ""
    assert labels(run(*command, status=3).stdout) == ANSWERS | {"in/torn.jpg": None}

    decoded, queue = set(), WorkerPool.run

    def spy(pool, job, picture, *more, **named):
        decoded.add(picture.name)
        return queue(pool, job, picture, *more, **named)

    monkeypatch.setattr(WorkerPool, "run", spy)
    written("examples", {"fish/1.jpg": jpeg("fish", 1), "fish/2.jpg": jpeg("fish", 2)})
    assert labels(run(*command, status=3).stdout)["in/a/2.jpg"] == "fish"
    assert decoded - {"copy", "examples/fish/1.jpg", "examples/fish/2.jpg"} == {"in/torn.jpg"}


@pytest.mark.parametrize(
    "more",
    [
        ["absent"],
        ["--resume"],
        ["--threshold", "nan"],
        ["--copy-to", "a", "--link-to", "b"],
        ["--exclude", ""],
    ],
    ids=" ".join,
)
def test_misuse_exits_with_2(tag, more):
    assert "Error: " in tag(*more, status=2).stderr
