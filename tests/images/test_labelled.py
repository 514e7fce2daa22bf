import io
import zipfile

import pytest

from kenshot.errors import InvalidError
from kenshot.images.labelled import list_zip, read_collection
from kenshot.images.labels import folder_names, labels_of
from tests.pictures import jpeg, windows_zip, zipped

FILES = {
    "boat/1.jpg": jpeg("boat"),
    "land/tree/no-extension": jpeg("tree"),
    "loose.jpg": jpeg("fish"),
    "boat/notes.txt": b"hello",
    "boat/Thumbs.db": b"\0",
    ".git/objects/1": jpeg("boat"),
}


def test_a_folder_and_its_zip_hold_the_same(tmp_path):
    for name, data in FILES.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / name).write_bytes(data)
    (tmp_path / "set" / "boat" / "loop").symlink_to(tmp_path / "set")
    (tmp_path / "set.zip").write_bytes(zipped(FILES))
    for collection in map(read_collection, (tmp_path / "set", tmp_path / "set.zip")):
        assert [(picture.label, picture.read()) for picture in collection.pictures] == [
            ("boat", jpeg("boat")),
            ("tree", jpeg("tree")),
        ]
        assert [picture.read() for picture in collection.strays] == [jpeg("fish")]
        assert [name.endswith("boat/notes.txt") for name in collection.skipped] == [True]


@pytest.mark.parametrize("wrapper", ["", "photos/", "home/photos/"])
@pytest.mark.parametrize(
    ("label_from", "labels"),
    [
        (None, {"cat/1": "cat", "dog/1": "dog", "stray": None}),
        (None, {"train/cat/1": "cat", "Valid/cat/1": "cat", "train/1": None, "Valid/1": None}),
        (None, {"pets/cat/1": "cat", "pets/stray": None, "plants/rose/1": "rose"}),
        (None, {"cat/1": "cat", "cat/kitten/1": "kitten", "dog/1": "dog"}),
        (None, {"train/1": "train", "boat/1": "boat"}),
        (None, {"boat/1": "boat"}),
        ("folder", {"open/day/1": "day", "closed/day/1": "day", "stray": None}),
        ("top_folder", {"open/day/1": "open", "shut/day/1": "shut", "shut/1": "shut", "1": None}),
        ("top_folder", {"open/day/1": "open", "open/night/1": "open"}),
        ("top_folder", {"train/cat/a/1": "cat", "test/cat/1": "cat", "test/dog/1": "dog"}),
        ("top_folder", {"train/day/1": "train", "boat/day/1": "boat"}),
        ("file", {"A-1.2": "A-1.2", "more/B": "B"}),
    ],
)
def test_a_layout_gives_the_same_labels_in_any_wrapper(wrapper, label_from, labels):
    paths = [f"{wrapper}{path}.jpg" for path in labels]
    assert labels_of(paths, label_from) == list(labels.values())


@pytest.mark.parametrize(
    "folders",
    [
        ["open/day", "open/night", "closed/day", "closed/night"],
        ["boat/images", "tree/Images"],
        ["cat/train", "dog/train"],
        ["train/open/day", "val/closed/day"],
    ],
)
def test_one_name_under_several_parents_is_asked_about(folders):
    with pytest.raises(InvalidError, match=r"would both get the label .*`label_from`"):
        labels_of([f"{folder}/1.jpg" for folder in folders])


def labels_in(archive, encoding=None):
    collection = list_zip(zipfile.ZipFile(io.BytesIO(archive)), encoding).labelled()
    return [picture.label for picture in collection.pictures]


@pytest.mark.parametrize("separator", ["/", "\\"])
@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp850", ["café", "boat"]),
        ("cp866", ["лодка", "дерево"]),
        ("gbk", ["小船", "大树"]),
        ("gbk", ["小"]),  # Its bytes are valid UTF-8 too.
        ("cp932", ["醤油ソース", "トマトソース"]),  # ソ ends in the byte of a backslash.
    ],
)
def test_a_code_page_is_asked_for_and_never_guessed(encoding, labels, separator):
    archive = windows_zip([f"{label}{separator}1.jpg" for label in labels], encoding)
    with pytest.raises(InvalidError, match=r"which code page .*`zip_encoding`"):
        labels_in(archive)
    assert labels_in(archive, encoding) == labels


def test_an_undeclared_name_that_gives_no_label_does_no_harm():
    assert labels_in(windows_zip(["写真/boat/ソ.jpg", "写真/tree/1.jpg"], "cp932")) == [
        "boat",
        "tree",
    ]


def test_the_unicode_path_field_holds_unless_the_member_was_renamed():
    archive = windows_zip(["лодка/1.jpg"], "cp866", unicode_path=True)
    assert labels_in(archive) == labels_in(archive, "gbk") == ["лодка"]
    assert labels_in(archive.replace("лодка".encode("cp866"), b"boats")) == ["boats"]


@pytest.mark.parametrize("encoding", ["utf-8", "hex", "unicode_escape", "klingon", "\0"])
def test_a_code_page_that_cannot_be_right_is_refused(encoding):
    with pytest.raises(InvalidError, match="is not "):
        labels_in(windows_zip(["café/1.jpg"], "cp850"), encoding)


def test_a_folders_name_keeps_the_vowel_signs_of_its_label():
    labels = ["बिल्ली", "बल्ला", "ต้นไม้", "பூனை", "کتاب\u200cها"]
    assert list(folder_names(labels).values()) == labels


def test_labels_that_would_share_a_folder_are_numbered():
    folders = folder_names(["a/b", "A?B", "a_b (3)", "a:b", "con"])
    assert list(folders.values()) == ["a_b", "A_B (2)", "a_b (3)", "a_b (4)", "con (2)"]
