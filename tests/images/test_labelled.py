from kenshot.images.labelled import read_collection
from tests.pictures import jpeg, zipped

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
            (None, jpeg("fish")),
        ]
        assert [name.endswith("boat/notes.txt") for name in collection.skipped] == [True]
