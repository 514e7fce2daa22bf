from pathlib import Path

from PIL import Image

from tests.clients.files import two_labels, written
from tests.pictures import as_files, jpeg, saved, zipped

UPLOADS = 'kenshot_requests_total{operation="add_supports",status="201"}'


def files(api, name):
    return sorted((each["label"], each["file"]) for each in api.supports(f"/v1/episodes/{name}"))


def test_a_second_run_sends_only_what_is_new(run, api, name):
    run("enrol", name, written("set", two_labels()), "--threshold", 0.3)
    assert files(api, name) == [(path.split("/")[0], path) for path in two_labels()]
    uploads = api.metric(UPLOADS)
    assert "added 0 supports; 4 there already" in run("enrol", name, "set").stderr
    assert api.metric(UPLOADS) == uploads > 0
    written("set", {"Unknown/fish.jpg": jpeg("fish")})
    assert "added 1 support; 4 there already" in run("enrol", name, "set").stderr
    assert "added 0 supports; 5 there already" in run("enrol", name, "set").stderr
    assert api.get(f"/v1/episodes/{name}").json()["threshold"] == 0.3


def test_pruning_lists_what_has_left_and_removes_it_only_once_confirmed(run, api, name):
    run("enrol", name, written("set", two_labels()))
    Path("set/boat/1.jpg").unlink()
    Path("set/tree/1.jpg").rename("set/boat/moved.jpg")
    assert "also has 2 that set lacks" in run("enrol", name, "set").stderr
    listed = run("enrol", name, "set", "--prune", typed="n\n", status=1).stdout
    assert listed.split()[:4] == ["boat", "boat/1.jpg", "tree", "tree/1.jpg"]
    assert len(files(api, name)) == 5
    run("enrol", name, "set", "--prune", typed="y\n")
    assert [file for _, file in files(api, name)] == ["boat/2.jpg", "boat/moved.jpg", "tree/2.jpg"]


def test_pruning_keeps_what_came_another_way_even_after_an_export(run, api, name):
    episode = f"/v1/episodes/{name}"
    run("enrol", name, written("set", two_labels()))
    correction = as_files({"boat/3.jpg": jpeg("boat", 3)})
    api.post(f"{episode}/supports?label=boat&relabel=true", files=correction)
    run("episodes", "export", name, "saved.zip")
    api.delete(episode)
    run("enrol", name, "saved.zip")
    Path("set/boat/1.jpg").unlink()
    assert "Kept 1 support that came" in run("enrol", name, "set", "--prune", "--yes").stderr
    assert [file for label, file in files(api, name) if label == "boat"] == [
        "boat/2.jpg",
        "boat/3.jpg",
    ]


def test_supports_that_were_found_in_the_folder_are_pruned_once_they_leave_it(run, api, name):
    episode = api.create(zipped(two_labels()), id=name)
    ids = [support["id"] for support in api.supports(episode)]
    assert "added 0 supports; 4 there" in run("enrol", name, written("set", two_labels())).stderr
    assert [support["id"] for support in api.supports(episode)] == ids
    Path("set/boat/1.jpg").unlink()
    run("enrol", name, "set", "--prune", "--yes")
    assert [file for _, file in files(api, name)] == ["boat/2.jpg", "tree/1.jpg", "tree/2.jpg"]


def test_pruning_one_label_leaves_the_others(run, api, name):
    run("enrol", name, written("set", two_labels()))
    run("enrol", name, "set/boat/1.jpg", "--label", "boat", "--prune", "--yes")
    assert [label for label, _ in files(api, name)] == ["boat", "tree", "tree"]


def test_bad_files_are_listed_the_rest_go_in_and_nothing_is_pruned(run, api, name):
    run("enrol", name, written("set", two_labels()))
    bad = {"boat/1.jpg": jpeg("boat", 1)[:300], "tree/empty.png": b"", "loose.jpg": jpeg("fish")}
    written("set", bad | {"boat/3.jpg": jpeg("boat", 3)})
    told = run("enrol", name, "set", "--prune", "--yes", status=3).stderr
    assert [path for path in bad if f"  {path}: " not in told] == []
    assert len(files(api, name)) == 5


def test_a_folder_without_labels_makes_no_episode(run, api, name):
    assert "--label" in run("enrol", name, written("set", {"1.jpg": jpeg("boat")}), status=1).stderr
    assert api.get(f"/v1/episodes/{name}").status_code == 404


def test_a_large_zip_goes_in_small_requests_with_a_key(run, locked, name):
    pictures = {f"é/{n}.png": saved(Image.new("L", (8, 8), n), "PNG") for n in range(100)}
    written(".", {"set.zip": zipped(pictures)})
    assert "KENSHOT_API_KEY" in run("enrol", name, "set.zip", "--url", locked.url, status=1).stderr
    api = locked.client("s3cret")
    before = api.metric(UPLOADS)
    run("enrol", name, "set.zip", "--url", locked.url, "--api-key", "s3cret")
    assert api.get(f"/v1/episodes/{name}").json()["labels"] == {"é": 100}
    assert api.metric(UPLOADS) - before == 7


def test_a_second_run_leaves_a_correction_alone_and_says_so(run, api, name):
    run("enrol", name, written("set", two_labels()))
    api.patch(f"/v1/episodes/{name}/labels?label=boat", json={"label": "ship"})
    said = run("enrol", name, "set", "--prune", "--yes").stderr
    assert "Left 2 corrections alone" in said
    assert "boat/1.jpg stays ship" in said
    assert [label for label, _ in files(api, name)] == ["ship", "ship", "tree", "tree"]


def test_samples_come_from_any_folder_and_only_once(run, api, name):
    pile = {"1.jpg": jpeg("boat"), "a/x/1.jpg": jpeg("fish"), "b/x/1.jpg": jpeg("tree")}
    written("pile", pile | {"cut.jpg": jpeg("house")[:2000]})
    for expected in "added 3 samples; 0 there", "added 0 samples; 3 there":
        said = run("enrol", name, "pile", "--samples", status=3).stderr
        assert expected in said
        assert "cut.jpg" in said
    listed = api.get(f"/v1/episodes/{name}/samples").json()["items"]
    assert ({sample["file"] for sample in listed}, files(api, name)) == (set(pile), [])
    run("enrol", name, "pile", "--samples", "--prune", status=2)


def test_validation_pictures_are_kept_up_to_date_as_supports_are(run, api, name):
    run("enrol", name, written("set", two_labels()))
    written("checks", {"boat/a.jpg": jpeg("boat", 7), "fish/b.jpg": jpeg("fish")})
    assert "added 2 validation pictures" in run("enrol", name, "checks", "--validation").stderr
    Path("checks/boat/a.jpg").unlink()
    run("enrol", name, "checks", "--validation", "--prune", "--yes")
    (kept,) = api.get(f"/v1/episodes/{name}/validation").json()["items"]
    assert (kept["file"], len(files(api, name))) == ("fish/b.jpg", 4)


def test_pruning_to_an_export_restores_its_threshold_and_a_merged_label(run, api, name):
    episode = api.create(zipped(two_labels()), id=name, threshold=0.3)
    run("episodes", "export", name, "app.zip")
    before = api.supports(episode)
    api.patch(f"{episode}/labels?label=boat", json={"label": "tree"})
    api.patch(episode, json={"threshold": 0.9})
    run("enrol", name, "app.zip", "--prune", typed="n\n", status=1)
    assert api.get(episode).json()["threshold"] == 0.9
    run("enrol", name, "app.zip", "--prune", "--yes")
    assert (api.supports(episode), api.get(episode).json()["threshold"]) == (before, 0.3)


def test_a_prune_is_undone_in_one_step_and_a_replacement_by_what_it_prints(run, api, name):
    run("enrol", name, written("set", two_labels()))
    before, episode = files(api, name), f"/v1/episodes/{name}"
    for number in 1, 2:
        Path(f"set/boat/{number}.jpg").unlink()
    run("enrol", name, "set", "--prune", "--yes")
    assert "Removed 2 supports." in run("episodes", "changes", name).stdout.splitlines()[1]
    run("episodes", "undo", name)
    assert files(api, name) == before
    written(".", {"sheet.csv": b"label,sku\ntree,7"})
    replaced = run("enrol", name, "set", "--replace", "--labels", "sheet.csv", "--yes")
    assert f"{name}: Removed 2 supports." in replaced.stderr
    assert {each["sent_by"] for each in api.supports(episode)} == {"kenshot-enrol"}  # For pruning.
    changes = replaced.stdout.split()
    assert api.labels(episode) == {
        "tree": {"supports": 2, "descriptions": [], "metadata": {"sku": "7"}}
    }
    assert "Nothing was undone" in run("episodes", "undo", name, *changes, "x", status=1).stderr
    run("episodes", "undo", name, *changes)
    assert (files(api, name), api.labels(episode)["tree"]["metadata"]) == (before, {})
    written("set", {"tree/torn.jpg": b"torn"})
    assert "tree/torn.jpg" in run("enrol", name, "set", "--replace", "--yes", status=1).stderr
    assert files(api, name) == before
