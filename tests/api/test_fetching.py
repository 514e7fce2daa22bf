"""Pictures by address. Every address here, refused or not, is of a server that the test starts."""

import contextlib
import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

import httpx
import pytest

from kenshot.addresses import Prefix
from kenshot.errors import SetupError
from kenshot.settings import Settings
from tests.pictures import encoded, jpeg, supports_zip, zipped
from tests.processes import Server, refusal, wait_for

PICTURE_BYTES, REQUEST_BYTES = 2_000_000, 6_000_000
SIGNATURE = "X-Signature=s3cr3t%2Fa%2Bb%3D&x=1"


class Files(BaseHTTPRequestHandler):
    """The last part of a path says how to answer."""

    def do_GET(self):
        self.server.asked.append((self.path, self.headers))
        address = urlsplit(self.path)
        name, options = address.path.rpartition("/")[2], parse_qs(address.query)
        with contextlib.suppress(ConnectionError):
            if name in ("redirect", "loop"):
                self.answer(302, Location=options.get("to", ["loop"])[0])
            elif name == "missing":
                self.answer(404, jpeg("boat"))
            elif name == "cut":
                self.answer(200, jpeg("boat"), **{"Content-Length": 1_000_000})
            elif name == "compressed":
                self.answer(200, gzip.compress(jpeg("boat")), **{"Content-Encoding": "gzip"})
            elif name in ("endless", "trickle", "declared"):
                self.answer(200, **{"Content-Length": 1 << 40} if name == "declared" else {})
                while True:
                    self.wfile.write(bytes(100_000 if name == "endless" else 10))
                    threading.Event().wait(0 if name == "endless" else 0.05)
            else:
                self.answer(200, self.server.files.get(name) or jpeg(name.removesuffix(".jpg"), 9))

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Set-Cookie": "visitor=1"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Host(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Files)
        self.asked, self.files = [], {}
        self.place = f"127.0.0.1:{self.server_port}"
        self.photos = f"http://{self.place}/photos"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture(scope="module")
def hosts():
    with Host() as listed, Host() as other:
        yield listed, other


@pytest.fixture
def host(hosts):
    hosts[0].asked.clear()
    return hosts[0]


@pytest.fixture(scope="module")
def fetching(tmp_path_factory, hosts):
    settings = {"max_picture_bytes": PICTURE_BYTES, "max_request_bytes": REQUEST_BYTES}
    settings |= {"fetch_seconds": 2, "upload_seconds": 3, "model": "dinov2-small", "workers": 1}
    prefixes = f"{hosts[0].photos}, https://{hosts[0].place}/secure/"
    with Server(tmp_path_factory.mktemp("fetching"), fetch_from=prefixes, **settings) as server:
        server.episode = server.api.create()
        yield server


def ask(server, *addresses):
    images = [{"url": address} for address in addresses]
    return server.api.post(f"{server.episode}/queries", json={"images": images})


def outcomes(response):
    return [each["label"] or each["error"]["code"] for each in response.json()["results"]]


def test_nothing_is_fetched_by_default(api, drawings, host):
    images = [{"url": f"{host.photos}/boat.jpg"}, {"image": encoded(jpeg("tree", 9))}]
    response = api.post(f"{drawings}/queries", json={"images": images})
    assert outcomes(response) == ["address_not_allowed", "tree"]
    assert "KENSHOT_FETCH_FROM" in response.text
    assert host.asked == []


def test_a_picture_by_address_gets_the_answer_of_its_bytes(fetching, host):
    things = ["boat", "tree", "house"] * 7
    response = ask(fetching, *(f"{host.photos}/{thing}.jpg" for thing in things))
    assert outcomes(response) == things
    sent = fetching.api.ask(fetching.episode, jpeg("boat", 9))
    assert response.json()["results"][0]["unknown_score"] == pytest.approx(
        sent["unknown_score"], abs=1e-4
    )


def test_a_signed_link_is_sent_as_it_is_and_is_neither_logged_nor_kept(fetching, host):
    link, api = f"{host.photos}/a%2Fb%20c/boat.jpg?{SIGNATURE}", fetching.api
    episode = api.create_empty(keep_queries=5, supports=[{"url": link, "label": "boat"}])
    images = [{"url": link}, {"url": link.replace("boat.jpg", "missing")}]
    answers = api.post(f"{episode}/queries", json={"images": images})
    assert host.asked[0][0] == f"/photos/a%2Fb%20c/boat.jpg?{SIGNATURE}"
    assert not any("Cookie" in headers for _, headers in host.asked)
    history = wait_for(lambda: api.get(f"{episode}/history").json()["items"])
    assert "s3cr3t" not in f"{answers.text} {history} {api.supports(episode)} {fetching.log}"


def test_every_route_that_takes_pictures_takes_addresses(fetching, host):
    api, boat = fetching.api, {"url": f"{host.photos}/boat.jpg"}
    host.files["all.zip"] = supports_zip()
    episode = api.create_empty(supports=[{"url": f"{host.photos}/all.zip"}])
    assert len(api.supports(episode)) == 9
    labelled = [boat | {"label": "boat"}]
    for path, body in {
        f"{episode}/samples": {"images": [boat]},
        f"{episode}/detections": {"images": [boat]},
        f"{episode}/explanations": {"images": [boat]},
        f"{episode}/tuning": {"images": labelled, "min_known_kept": 0.9},
        f"{episode}/supports": {"supports": labelled},
        "/v1/previews": {"images": [boat]},
    }.items():
        response = api.post(path, json=body)
        assert response.is_success and b'"error"' not in response.content, path
    assert len(api.supports(episode)) == 10


def test_no_address_or_redirect_leaves_the_prefixes(fetching, host, hosts, tmp_path):
    other = hosts[1]
    (file := tmp_path / "boat.jpg").write_bytes(jpeg("boat"))
    climbs = "../", "%2e%2E/", "..%2F", "..\\", "..%5C", "..;/", "%252e%252e/", "a/../../"
    outside = [
        f"{other.photos}/boat.jpg",
        f"//{other.place}/photos/boat.jpg",
        f"http://{host.place}@{other.place}/photos/boat.jpg",
        f"http://{other.place}#@{host.place}/photos/boat.jpg",
        f"http://user:word@{host.place}/photos/boat.jpg",
        f"http://localhost:{host.server_port}/photos/boat.jpg",
        f"http://{host.place}/secure/boat.jpg",
        f"http://{host.place}/boat.jpg?/photos/",
        f"{host.photos}-private/boat.jpg",
        f"{host.photos}%2Fboat.jpg",
        *(f"{host.photos}/{climb}boat.jpg" for climb in climbs),
        file.as_uri(),
        "http://[",
    ]
    refused = ["address_not_allowed"] * len(outside)
    assert outcomes(ask(fetching, *outside)) == refused
    assert host.asked == []
    redirects = [f"{host.photos}/redirect?to={quote(address, '')}" for address in outside]
    assert outcomes(ask(fetching, *redirects)) == refused
    assert (len(host.asked), other.asked) == (len(outside), [])


def test_a_redirect_within_the_prefixes_is_followed(fetching, host):
    places = "tree.jpg", "/photos/a/tree.jpg", f"{host.photos}/a/../tree.jpg"
    redirects = [f"{host.photos}/redirect?to={place}" for place in places]
    assert outcomes(ask(fetching, *redirects)) == ["tree"] * 3


def test_a_failure_spoils_only_its_own_picture(fetching, host):
    expected = {
        "missing": "fetch_failed",
        "loop": "fetch_failed",
        "cut": "fetch_failed",
        "trickle": "fetch_timeout",
        "endless": "picture_too_large",
        "declared": "picture_too_large",
        "compressed": "not_a_picture",
        "house.jpg": "house",
    }
    without_tls = f"https://{host.place}/secure/boat.jpg"
    response = ask(fetching, *(f"{host.photos}/{name}" for name in expected), without_tls)
    assert outcomes(response) == [*expected.values(), "fetch_failed"]
    assert "404" in response.json()["results"][0]["error"]["detail"]


def test_an_enrolment_with_a_failed_fetch_changes_nothing(fetching, host):
    supports = [{"url": f"{host.photos}/{x}", "label": "boat"} for x in ("boat.jpg", "missing")]
    response = fetching.api.post(f"{fetching.episode}/supports", json={"supports": supports})
    assert "supports[1]" in refusal(response, 422, "bad_pictures")
    response = fetching.api.put(fetching.episode, json={"supports": [{"url": supports[1]["url"]}]})
    assert "status 404" in refusal(response, 422, "bad_pictures")  # And not that it has no label.
    assert len(fetching.api.supports(fetching.episode)) == 9


def test_the_limits_of_an_upload_hold_for_what_is_fetched(fetching, host):
    host.files["large.zip"] = zipped({"boat.jpg": jpeg("boat", 9)}) + bytes(PICTURE_BYTES)
    host.files["large.jpg"] = jpeg("boat", 9).ljust(PICTURE_BYTES, b"\0")
    assert outcomes(ask(fetching, *[f"{host.photos}/large.jpg"] * 2)) == ["boat"] * 2
    assert "picture_too_large" not in ask(fetching, f"{host.photos}/large.zip").text
    refusal(ask(fetching, *[f"{host.photos}/large.jpg"] * 4), 413, "request_too_large")
    refusal(ask(fetching, *[f"{host.photos}/trickle"] * 40), 408, "upload_too_slow")
    assert outcomes(ask(fetching, f"{host.photos}/tree.jpg")) == ["tree"]


@pytest.mark.parametrize("picture", [{}, {"image": "", "url": ""}])
def test_a_picture_has_bytes_or_an_address(api, drawings, picture):
    response = api.post(f"{drawings}/queries", json={"images": [picture]})
    assert "either `image` or `url`" in refusal(response, 422, "invalid_parameter")


def test_a_prefix_is_compared_as_an_address():
    prefix = Prefix.parse("HTTP://LocalHost:80/Caf%C3%A9/")
    assert prefix.covers(httpx.URL("http://localhost/Café/a..b.jpg?next=../x"))
    assert not prefix.covers(httpx.URL("http://localhost/café/1.jpg"))
    assert not Prefix.parse("http://127.0.0.1").covers(httpx.URL("http://127.0.0.10/1.jpg"))


@pytest.mark.parametrize(
    "prefix",
    ["*", "localhost/a", "http://", "http://*.localhost", "http://a@localhost", "ftp://localhost"],
)
def test_an_unclear_prefix_stops_the_start(prefix):
    with pytest.raises(SetupError, match="KENSHOT_FETCH_FROM"):
        Settings.load(fetch_from=prefix)
