"""The trial of an Optuna study that mixdice recommends."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mixdice.adapters.optuna_outcomes import Outcomes
from mixdice.adapters.optuna_space import StudyShape
from mixdice.space import Params
from mixdice.study.study import Study

if TYPE_CHECKING:
    import optuna


@dataclass(frozen=True)
class Recommendation:
    """The recommended trial; with several objectives, the most balanced one of the front.

    Attributes:
        params: Its settings.
        value: Its value, or a list of them for several objectives. Under noise it is an estimate,
            and not one reading.
        value_error: Under noise, the standard error of `value` in the same form; otherwise None.
        trial: Optuna's own record of the trial.
    """

    params: Params
    value: Any
    value_error: Any
    trial: "optuna.trial.FrozenTrial" = field(repr=False)


def recommend(study: "optuna.Study", *, noisy: bool) -> Recommendation | None:
    """From the storage alone, and from complete trials: the values of others are guesses."""
    trials = [x for x in study.get_trials(deepcopy=False) if x.state.name == "COMPLETE"]
    shape, outcomes = StudyShape.of(trials), Outcomes(study.directions)
    if not shape.distributions:
        return None
    outcomes.learn(trials)
    ours = Study(
        shape.space(),
        objectives=outcomes.objectives,
        constraints=outcomes.constraints,
        method="random",
        seed=0,
        noisy=noisy,
    )
    # One seed for all, so that repeats stay repeats.
    by_row = {ours.add(shape.completed(shape.read(x), 0), outcomes.of(x)).id: x for x in trials}
    result = ours.result()
    if result.best_trial is None:
        return None
    trial = by_row[result.best_trial.id]
    value, error = (
        list(x.values()) if isinstance(x, dict) else x for x in (result.value, result.value_error)
    )
    return Recommendation(dict(trial.params), value, error, trial)
