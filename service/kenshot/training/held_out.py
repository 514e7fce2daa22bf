"""Weights for an evaluation in which no set is scored by a scorer that was fitted to it."""

import logging
from collections.abc import Sequence

from kenshot.encoders.encoder import EncoderOptions
from kenshot.errors import InvalidError
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.training.evaluation import POOLED
from kenshot.training.features import EncodedSet
from kenshot.training.fitting import Effort, fitted_scorer

log = logging.getLogger(__name__)


def held_out_models(
    manifest: Manifest,
    scorer: str,
    evaluated: Sequence[str],
    fitted_on: Sequence[EncodedSet],
    folds: int,
    effort: Effort,
    options: EncoderOptions,
) -> dict[str, Model]:
    """A model for each evaluated set, fitted to the sets outside its fold.

    Episodes that pool the evaluated sets get one that is fitted to none of them, if there are
    sets left for that.
    """

    def without(names: Sequence[str]) -> Model:
        log.info("Fitting %s without %s.", scorer, ", ".join(names))
        if not (sets := [each for each in fitted_on if each.name not in names]):
            raise InvalidError(
                "invalid_set", f"No set is left to fit on without {', '.join(names)}. Add one."
            )
        return Model(
            manifest, {scorer: fitted_scorer(manifest, scorer, sets, effort, options=options)}
        )

    models: dict[str, Model] = {}
    for start in range(min(folds, len(evaluated))):
        models |= dict.fromkeys(evaluated[start::folds], without(evaluated[start::folds]))
    if any(each.name not in evaluated for each in fitted_on):
        models[POOLED] = without(evaluated)
    return models
