import os
import time
import uuid
from base64 import b64encode
from pathlib import Path

from kenshot_client import AuthenticatedClient
from kenshot_client.api.episodes import (
    create_episode,
    delete_episode,
    export_episode,
    list_changes,
    replace_episode,
    undo_change,
)
from kenshot_client.api.queries import classify, detect, explain
from kenshot_client.api.supports import write_labels
from kenshot_client.api.tuning import add_validation, tune
from kenshot_client.models import (
    LabelledPicture,
    LabelSettings,
    NewEpisode,
    NewLabels,
    NewValidation,
    Problem,
    Queries,
    QueriesForm,
    QueryPicture,
    Question,
    Replacement,
    Search,
    TuningTarget,
)
from kenshot_client.types import File

client = AuthenticatedClient(
    os.environ.get("KENSHOT_URL", "http://127.0.0.1:8000"),
    token=os.environ.get("KENSHOT_API_KEY", "none"),
    raise_on_unexpected_status=True,
)
pictures = Path("../..")


def ok(answer):
    if isinstance(answer, Problem):
        raise SystemExit(f"{answer.code}: {answer.detail}")
    return answer


def base64(path):
    return b64encode(path.read_bytes()).decode()


# Enrol, as JSON.
supports = [
    LabelledPicture(label=path.parent.name, image=base64(path))
    for path in pictures.glob("supports/*/*.jpg")
]
episode = ok(create_episode.sync(client=client, body=NewEpisode(supports=supports)))
print("enrolled", len(episode.supports))

# Query, as a form.
paths = pictures / "queries/boat.jpg", pictures / "queries/fish.jpg"
form = QueriesForm(images=[File(path.open("rb"), path.name) for path in paths])
for result in ok(classify.sync(episode.id, client=client, body=form)).results:
    print(result.id, "is", result.label)

# Find.
search = Search(images=[QueryPicture(image=base64(pictures / "scene.jpg"))])
for found in ok(detect.sync(episode.id, client=client, body=search)).results[0].objects:
    print(f"found a {found.label} at x = {found.box.x:.1f}")

# Tune.
target = TuningTarget(max_unknown_accepted=0.05, apply=True)
print("threshold", ok(tune.sync(episode.id, client=client, body=target)).threshold)

# Explain.
question = Question(images=[QueryPicture(image=base64(paths[0]))])
why = ok(explain.sync(episode.id, client=client, body=question))
print(len(why.matches), "points match a", why.support.label)

# Describe a label that has no photo. At first the service may have to fetch its text half.
fish = NewLabels(labels=[LabelSettings(label="fish", descriptions=["a drawing of a fish"])])
while True:
    response = write_labels.sync_detailed(episode.id, client=client, body=fish)
    if not (isinstance(response.parsed, Problem) and response.parsed.code == "fetching_words"):
        break
    time.sleep(int(response.headers["Retry-After"]))
ok(response.parsed)
again = Queries(images=[QueryPicture(image=base64(paths[1]))])
answers = ok(classify.sync(episode.id, client=client, body=again))
print("in words, the best is", answers.results[0].candidates[0].label)

# Keep a picture to measure on, unless somebody has changed the episode since that answer.
check = NewValidation(images=[LabelledPicture(label="boat", image=base64(paths[0]))])
ok(add_validation.sync(episode.id, client=client, body=check, if_match=answers.version))

# Replace its labels and supports. With the key, a retry would get the same answer.
boats = Replacement(supports=[each for each in supports if each.label == "boat"])
key = str(uuid.uuid4())
replaced = ok(replace_episode.sync(episode.id, client=client, body=boats, idempotency_key=key))
print(ok(list_changes.sync(episode.id, client=client)).items[0].summary)

# Take that back.
undone = ok(undo_change.sync(episode.id, replaced.change, client=client))
print("after the undo it has", len(undone.labels.to_dict()), "labels")

# Export, and clear up.
export = ok(export_episode.sync(episode.id, client=client))
Path("drawings.zip").write_bytes(export.payload.read())
ok(delete_episode.sync(episode.id, client=client))
