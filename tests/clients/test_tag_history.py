from tests.clients.files import two_labels, written
from tests.pictures import jpeg, zipped


def test_a_tagged_library_stays_out_of_the_history(run, api, name):
    episode = api.create(zipped(two_labels()), id=name, keep_queries=1)
    api.ask(episode, jpeg("boat"), id="camera")
    run("tag", name, written("in", {"1.jpg": jpeg("tree")}))
    kept = api.get(f"{episode}/history").json()["items"]
    assert [query["result"]["id"] for query in kept] == ["camera"]
