import base64
import gzip
import json
import unicodedata
import zipfile

import pytest

from tests.pictures import as_files, encoded, jpeg, zipped
from tests.processes import refusal

BOAT = jpeg("boat")
JSON = {"Content-Type": "application/json"}


def test_the_three_ways_give_one_answer(api, drawings):
    url = f"{drawings}/queries"
    curl_default = {"Content-Type": "application/x-www-form-urlencoded"}
    responses = [
        api.post(url, json={"images": [{"id": "q", "image": encoded(BOAT)}], "threshold": 0.7}),
        api.post(url, files=as_files({"q": BOAT}), data={"threshold": "0.7"}),
        api.post(f"{url}?threshold=0.7", files=as_files({"q.zip": zipped({"q": BOAT})})),
        api.post(f"{url}?threshold=0.7&id=q", content=BOAT, headers=curl_default),
        api.post(f"{url}?threshold=0.7&id=q", content=iter([BOAT[:99], BOAT[99:]])),
    ]
    assert responses[0].json()["threshold"] == 0.7
    assert responses[0].json()["results"][0]["label"] == "boat"
    assert all(response.json() == responses[0].json() for response in responses)


def test_base64_is_read_as_people_write_it(api, drawings):
    spellings = [
        encoded(BOAT),
        base64.encodebytes(BOAT).decode().replace("\n", "\r\n"),
        f"data:image/jpeg;base64,{encoded(BOAT)}",
        base64.urlsafe_b64encode(BOAT).decode().rstrip("="),
        "http://localhost/boat.jpg",
    ]
    body = json.dumps({"images": [{"image": text} for text in spellings]}).encode("utf-8-sig")
    results = api.post(f"{drawings}/queries", content=body, headers=JSON).json()["results"]
    assert [(r["id"], r["label"]) for r in results] == [*((n, "boat") for n in "0123"), ("4", None)]
    assert results[-1]["error"]["code"] == "invalid_base64"


@pytest.mark.parametrize("suffix", ["[]", "[0]"], ids=["axios", "PHP"])
def test_a_list_may_be_named_with_brackets(api, suffix):
    files = [(f"images{suffix}", BOAT), (f"images{suffix}", jpeg("tree"))]
    made = api.post("/v1/episodes", data={f"labels{suffix}": ["boat", "tree"]}, files=files)
    assert [support["label"] for support in made.json()["supports"]] == ["boat", "tree"]


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        (b"""filename="=?utf-8?B?w6l0w6kuanBn?="; filename*=utf-8''%C3%A9t%C3%A9.jpg""", "été.jpg"),
        (b"""filename="a; filename*=utf-8''b.jpg" """, "a; filename*=utf-8''b.jpg"),
    ],
    ids=[".NET", "only in a name"],
)
def test_an_extended_file_name_is_read(api, drawings, parameters, name):
    body = b"--x\r\nContent-Disposition: form-data; name=images; %b\r\n\r\n%b\r\n--x--\r\n"
    headers = {"Content-Type": 'multipart/form-data; boundary="x"'}
    answers = api.post(f"{drawings}/queries", content=body % (parameters, BOAT), headers=headers)
    assert answers.json()["results"][0]["id"] == name


def test_a_compressed_body_is_refused_with_the_cause(api, drawings):
    body = {"content": gzip.compress(b"{}"), "headers": JSON | {"Content-Encoding": "gzip"}}
    for response in api.post("/v1/episodes", **body), api.patch(drawings, **body):
        assert "gzip" in refusal(response, 415, "compressed_body")


def test_head_takes_the_parameters_of_get(api):
    assert api.head("/v1/episodes?limit=1").status_code == 200
    assert api.head("/v1/episodes?colour=red").status_code == 422


def test_a_body_too_large_for_memory_gives_the_same_answer(api, drawings):
    url, padded = f"{drawings}/queries", BOAT + bytes(13 << 20)
    responses = [
        api.post(f"{url}?id=q", content=BOAT),
        api.post(f"{url}?id=q", content=padded),
        api.post(url, files=as_files({"q": padded})),
        api.post(url, json={"images": [{"id": "q", "image": encoded(padded)}]}),
    ]
    assert [response.json() for response in responses] == [responses[0].json()] * 4


def test_a_file_name_comes_back_unchanged(api, drawings):
    names = ['say "ahoy"; now.jpg', "船/🚢.jpg", "a\nb.jpg"]
    answers = api.post(f"{drawings}/queries", files=as_files(dict.fromkeys(names, BOAT))).json()
    assert [result["id"] for result in answers["results"]] == names


def with_raw_name(archive, placeholder, name):
    """As a system writes a name without the zip's flag for UTF-8."""
    return archive.replace(placeholder.encode(), name.ljust(len(placeholder)))


@pytest.mark.parametrize(
    ("separator", "name", "options"),
    [
        ("/", unicodedata.normalize("NFD", "été").encode(), {}),
        ("\\", "été".encode("cp850"), {"zip_encoding": "cp850"}),
    ],
    ids=["macOS", "Windows"],
)
def test_a_zip_is_read_as_its_system_wrote_it(api, separator, name, options):
    files = {
        "Photos/": b"",
        "Photos/PLACEHOLDER/1.JPG": BOAT,
        "Photos/tree/no-extension": jpeg("tree"),
        "Photos/tree/Thumbs.db": b"\xd0\xcf",
        "Photos/.DS_Store": b"\0",
        "Photos/notes.txt": b"BMX bikes are not boats",
        "Photos/tree/1.NEF": b"II*\0",
        "Photos/.22/1.jpg": BOAT,
        "__MACOSX/Photos/tree/._1.jpg": b"\0\5",
    }
    archive = zipped({path.replace("/", separator): data for path, data in files.items()})
    body = with_raw_name(archive, "PLACEHOLDER", name)
    made = api.post("/v1/episodes", params=options, content=body).json()
    assert made["labels"] == {"été": 1, "tree": 1}
    assert made["skipped"] == ["Photos/notes.txt", "Photos/tree/1.NEF", "Photos/.22/1.jpg"]


def test_a_label_sent_with_a_zip_holds_for_all_its_pictures(api):
    flat = zipped({"1.jpg": BOAT, "2.jpg": jpeg("boat", 1)})
    assert "1.jpg" in refusal(api.post("/v1/episodes", content=flat), 422, "missing_label")
    assert api.get(api.create(flat, label="boat")).json()["labels"] == {"boat": 2}
    assert api.get(api.create(flat, labels="ship")).json()["labels"] == {"ship": 2}


@pytest.mark.parametrize(
    ("archive", "code"),
    [
        (zipped({"boat/1.jpg": BOAT})[:-30], "damaged_zip"),
        (zipped({"boat/1.jpg": BOAT}, zipfile.ZIP_BZIP2), "unsupported_zip"),
        (zipped({"read me.txt": b"hello"}), "no_pictures"),
        (zipped({"boat/1.jpg": BOAT, "boat/2.jpg": b""}), "bad_pictures"),
        (zipped({"a/1.jpg": BOAT}, zipfile.ZIP_STORED).replace(b"JFIF", b"FIFJ"), "bad_pictures"),
    ],
    ids=["cut short", "bzip2", "no pictures", "an empty picture", "a wrong checksum"],
)
def test_a_bad_zip_is_refused(api, archive, code):
    refusal(api.post("/v1/episodes", content=archive), 422, code)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, "missing_label"),
        ({"labels": "boat,tree"}, "label_count"),
        ({"label": ["boat", "tree"]}, "invalid_parameter"),
        ({"label": "boat", "labels": ["boat", "tree"]}, "invalid_parameter"),
        ({"label": "boat", "colour": "red"}, "unknown_parameter"),
    ],
)
def test_a_form_that_is_unclear_is_refused(api, fields, code):
    files = as_files({"a.jpg": BOAT, "b.jpg": jpeg("tree")})
    refusal(api.post("/v1/episodes", data=fields, files=files), 422, code)


def test_common_slips_are_explained(api, drawings):
    url = f"{drawings}/queries"
    assert "`images`" in refusal(api.post(url, files={"file": BOAT}), 422, "invalid_parameter")
    assert "Content-Type" in refusal(api.post(url, content=b'{"images": []}'), 422, "not_a_picture")
    assert "-F" in refusal(api.post("/v1/episodes", data={"id": "pets"}), 422, "not_a_picture")
    assert "UTF-8" in refusal(api.post(f"{url}?id=caf%E9", content=BOAT), 422, "invalid_parameter")
    no_at_sign = api.post(url, data={"threshold": ""}, files={"images": (None, "cat.jpg")})
    assert "put @" in no_at_sign.json()["results"][0]["error"]["detail"]
    both = api.post(f"{url}?top_k=1", data={"top_k": "2"}, files=as_files({"a": BOAT}))
    assert "top_k" in refusal(both, 422, "invalid_parameter")
    no_boundary = api.post(url, content=b"x", headers={"Content-Type": "multipart/form-data"})
    assert "boundary" in refusal(no_boundary, 422, "invalid_form")


def test_a_form_that_was_cut_short_stores_nothing(api):
    path, files = api.create_empty(), as_files({"a": BOAT, "b": jpeg("boat", 1)})
    whole = api.build_request("POST", f"{path}/supports?label=boat", files=files)
    headers = {"Content-Type": whole.headers["Content-Type"]}
    refusal(api.post(whole.url, content=whole.read()[:-500], headers=headers), 422, "invalid_form")
    assert api.supports(path) == []
