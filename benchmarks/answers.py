"""How well each service answered the requests that `compare` timed."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchmarks.load import Exchange
from benchmarks.traffic import Episode
from kenshot.evaluation.baselines import best_threshold
from kenshot.evaluation.metrics import Predictions, rates, summarise
from kenshot.tagging.answers import DEFAULT_THRESHOLD

ERROR = "Open-set error, %"


def judge(
    episodes: Sequence[Episode],
    look_alikes: Sequence[Exchange],
    library: Sequence[Exchange],
    is_peer: bool,
) -> dict[str, float]:
    """A peer gets the threshold that suits these very look-alikes best; Kenshot keeps its own."""
    by_episode, by_subject = defaultdict(list), defaultdict(list)
    for exchange in look_alikes:
        by_episode[exchange.request.episode].append(exchange)
    for episode in episodes:
        by_subject[episode.subject].append(_predictions(by_episode[episode.id]))
    threshold = best_threshold(list(by_subject.values())) if is_peer else DEFAULT_THRESHOLD
    tables = {name: [rates(x, threshold) for x in each] for name, each in by_subject.items()}
    overall = summarise(list(tables.values()))
    shares = {
        ERROR: overall["open_set_error"].value,
        **{f"… on {x}": summarise([each])["open_set_error"].value for x, each in tables.items()},
        "… with the best threshold for each subject": np.mean(
            list(map(_least_error, by_subject.values()))
        ),
        "Accuracy, %": overall["accuracy"].value,
        "AUROC, %": overall["auroc"].value,
    }
    if not is_peer:
        shares["Look-alikes passed on to a second encoder, %"] = _passed_on(look_alikes)
        shares["Library passed on to a second encoder, %"] = _passed_on(library)
        subjects = {episode.id: episode.subject for episode in episodes}
        for subject in by_subject:
            own = [each for each in library if subjects[each.request.episode] == subject]
            shares[f"… with episodes of {subject}"] = _passed_on(own)
    return {row: 100 * share for row, share in shares.items()}


def _passed_on(exchanges: Sequence[Exchange]) -> float:
    return np.mean([len(exchange.result["encoders"]) > 1 for exchange in exchanges])


def _least_error(episodes: Sequence[Predictions]) -> float:
    threshold = best_threshold([episodes])
    return np.mean([rates(episode, threshold)["open_set_error"] for episode in episodes])


def _predictions(exchanges: Sequence[Exchange]) -> Predictions:
    return Predictions(
        np.array([x.request.truth is not None for x in exchanges]),
        np.array([x.request.truth == x.result["candidates"][0]["label"] for x in exchanges]),
        np.array([x.result["unknown_score"] for x in exchanges]),
    )
