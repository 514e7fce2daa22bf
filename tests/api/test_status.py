import json
import re
import stat

from tests.pictures import jpeg
from tests.processes import wait_for


def test_the_service_says_what_it_runs_on(api):
    shown = api.get("/v1/models").json()
    assert (shown["model"], shown["store"], shown["scorers"][0]["name"]) == (
        "dinov2-siglip2",
        "sqlite",
        "snatcher",
    )
    assert (shown["device"], shown["precision"]) in {
        ("cpu", "int8"),
        ("cpu", "int7"),
        ("cuda", "fp16"),
    }


def test_the_probes_are_green(either_api):
    assert either_api.get("/healthz").json() == {"status": "ok"}
    assert either_api.get("/readyz").json() == {"status": "ok", "warnings": []}


def test_the_reference_loads_nothing_from_elsewhere(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert links
    assert all(link.startswith("/") and api.get(link).status_code == 200 for link in links)


def test_queries_are_counted_by_outcome(api, drawings):
    names = [f'kenshot_queries_total{{outcome="{o}"}}' for o in ("labelled", "unknown", "error")]
    names.append('kenshot_requests_total{operation="classify",status="200"}')
    before = [api.metric(name) for name in names]
    for picture in jpeg("boat"), jpeg("tree"), jpeg("fish"), jpeg("boat")[:999]:
        api.post(f"{drawings}/queries", content=picture)
    assert [api.metric(name) - old for name, old in zip(names, before, strict=True)] == [2, 1, 1, 3]


def test_each_request_is_one_line_of_json_with_its_id(server):
    response = server.api.get("/v1/episodes/a%0A%22b", headers={"X-Request-Id": "trace-1"})
    assert response.headers["x-request-id"] == "trace-1"
    wait_for(lambda: "trace-1" in server.log)
    (line,) = (json.loads(line) for line in server.log.splitlines() if "trace-1" in line)
    assert (line["request_id"], line["path"], line["status"]) == (
        "trace-1",
        "/v1/episodes/a%0A%22b",
        422,
    )


def test_other_accounts_cannot_read_the_photos(server, drawings):
    folder = server.settings["data_dir"]
    assert all(
        stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in (folder, *folder.iterdir())
    )
