import os
import shutil
from pathlib import Path

import pytest

from kenshot.runtime import graph_cache, graphs
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import probe_features
from kenshot.runtime.graph_cache import GraphFolder
from kenshot.runtime.graphs import Graphs
from kenshot.runtime.onnx_runtime import OnnxRuntime
from kenshot.tagging.manifest import Manifest

(SPEC,) = Manifest.find("abm-glyphs").encoders


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-len(data) // 3] ^= 1
    path.write_bytes(data)


DAMAGES = {
    "a bit flipped": flip_a_bit,
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "gone": os.remove,
}


@pytest.mark.parametrize("name", ["graph", "weights", "graph.crc32"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_file_is_written_again_only_after_damage(tmp_path, name, damage):
    folder, written = GraphFolder(tmp_path, "recipe"), []

    def write(target):
        written.append(target)
        for path in target, target.with_name("weights"):
            path.write_text(f"the {path.name}")

    for _ in range(2):
        folder.file("graph", write, beside=["weights"])
    DAMAGES[damage](folder.path / name)
    assert folder.file("graph", write, beside=["weights"]).read_text() == "the graph"
    assert (folder.path / "weights").read_text() == "the weights"
    assert len(written) == 2


def test_damaged_weights_and_a_damaged_reference_are_made_again(tmp_path, caplog):
    precision, graph = Graphs(SPEC, EncoderOptions().cache_dir).fastest_on_cpu()
    folder = shutil.copytree(graph.parent, tmp_path / "graphs" / graph.parent.name)
    flip_a_bit(folder / f"{precision}.weights")
    (folder / "reference.npy").write_bytes(b"")
    assert Graphs(SPEC, tmp_path).fastest_on_cpu() == (precision, folder / graph.name)
    assert caplog.text.count("is damaged, and is made again") == 2
    before, after = (
        probe_features(OnnxRuntime(x), SPEC.size) for x in (graph, folder / graph.name)
    )
    assert (before == after).all()
    assert not any(folder.glob("*/"))  # No step on the way is kept.


@pytest.mark.parametrize("source", ["runtime/export.py", "backbones/hypercolumns.py"])
def test_a_release_that_exports_otherwise_finds_no_old_graph(tmp_path, monkeypatch, source):
    monkeypatch.setattr(graphs, "_run_tool", lambda _, spec, target, half: target.touch())
    before, read = Graphs(SPEC, tmp_path).for_gpu(), Path.read_bytes
    assert Graphs(SPEC, tmp_path).for_gpu() == before
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * path.match(source))
    assert Graphs(SPEC, tmp_path).for_gpu() != before


def test_folders_that_went_unused_longest_are_removed_unless_a_process_holds_them(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(graph_cache, "GRAPH_CACHE_BYTES", 2500)

    def made(recipe):
        return GraphFolder(tmp_path, recipe).file(
            "graph", lambda path: path.write_bytes(bytes(1000))
        )

    os.utime(held := made("held").parent, (0, 0))
    for age, name in enumerate(["oldest", "old", "recent"], 1):
        (folder := tmp_path / "graphs" / name).mkdir()
        (folder / "graph").write_bytes(bytes(1000))
        os.utime(folder, (age, age))
    new = made("new").parent
    assert set(tmp_path.glob("graphs/*")) == {held, new, tmp_path / "graphs" / "recent"}
