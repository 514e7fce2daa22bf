"""`kenshot enrol --labels`, with spreadsheets as people save them."""

import pytest

from kenshot.cli.label_sheet import read_labels
from kenshot.errors import InvalidError
from tests.clients.files import two_labels, written

CLEAN = 'label,sku,name\nboat,007,"Bâteau, 9"" long"\ntree,,Arbre\n'
EXPECTED = [
    {"label": "boat", "descriptions": None, "metadata": {"sku": "007", "name": 'Bâteau, 9" long'}},
    {"label": "tree", "descriptions": None, "metadata": {"name": "Arbre"}},
]
SAVED = {
    "clean": CLEAN.encode(),
    "excel": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old-mac": CLEAN.replace("\n", "\r").encode(),
    "german": 'sep=;\nLabel;sku;name\nboat;007;"Bâteau, 9"" long"\ntree;;Arbre\n'.encode(),
    "unicode-text": 'sku\tlabel\tname\n007\tboat\tBâteau, 9" long\n\ttree\tArbre'.encode("utf-16"),
    "titled": f"Our products,,\n,,\n{CLEAN},,\n\n".encode(),
    "typed": 'label, sku, name,\n boat , 007, "Bâteau, 9"" long"\ntree,,Arbre,\n'.encode(),
    "row-for-each-photo": f"{CLEAN}tree,,Arbre\n".encode(),
}


def read(tmp_path, data, encoding=None):
    return read_labels(written(tmp_path, {"a.csv": data}) / "a.csv", encoding)


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_each_way_of_saving_gives_the_same_labels(tmp_path, data):
    assert read(tmp_path, data) == EXPECTED


def test_descriptions_are_gathered_from_columns_lines_and_rows(tmp_path):
    text = 'label,description,Description,sku\ndog,"a dog\na puppy",ein Hund,1\ndog,犬,a dog,\ncat'
    assert read(tmp_path, text.encode()) == [
        {
            "label": "dog",
            "descriptions": ["a dog", "a puppy", "ein Hund", "犬"],
            "metadata": {"sku": "1"},
        },
        {"label": "cat", "descriptions": [], "metadata": {}},
    ]


def test_a_code_page_is_asked_for_and_never_guessed(tmp_path):
    with pytest.raises(InvalidError, match="--labels-encoding"):
        read(tmp_path, CLEAN.encode("cp1252"))
    assert read(tmp_path, CLEAN.encode("cp1252"), "cp1252") == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "heading `label`"),
        ("name,sku\nboat,1", "heading `label`"),
        ("label,sku,SKU\nboat,1,2", "Two columns are named 'sku'"),
        ("label,sku\nboat,1\ntree,2\nboat,3", "Lines 2 and 4"),
        ("label,price\nboat,9,50", "On line 2, '50'"),
        ("label,sku\n,1", "Line 2: A label has"),
        ('label,sku\nboat,"1\ntree,2', "Line 2 is not CSV"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(InvalidError, match=cause):
        read(tmp_path, text.encode())


def test_enrol_writes_them_with_pictures_or_alone(run, api, name):
    written(".", {"a.csv": f"{CLEAN}Boats,8,\n".encode(), "b.csv": b"label,sku\ntree,2"})
    said = run("enrol", name, written("set", two_labels()), "--labels", "a.csv").stderr
    assert "3 with metadata.\n1 of them cannot be given" in said
    run("enrol", name, "--labels", "b.csv")
    labels = api.labels(f"/v1/episodes/{name}")
    assert {label: (each["supports"], each["metadata"]) for label, each in labels.items()} == {
        "Boats": (0, {"sku": "8"}),
        "boat": (2, EXPECTED[0]["metadata"]),
        "tree": (2, {"sku": "2"}),
    }
