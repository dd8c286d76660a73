"""The adapters beside Optuna's default sampler and `RandomizedSearchCV`.

python -m benchmarks.overhead.adapters [sampler_cost|sampler_quality|pruning|search]
"""

from functools import cache, partial
from itertools import product

import numpy as np
import optuna
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import RandomizedSearchCV
from sklearn.svm import SVC

from benchmarks.overhead import asked_for, cpu_seconds
from mixdice.adapters.optuna import MixdiceSampler
from mixdice.adapters.sklearn import MixdiceSearchCV

SEEDS = range(6, 11)
PRUNING_SEEDS = range(100, 116)
STEPS = 10


def smooth(gaps):
    return (gaps**2).sum()


def rugged(gaps):
    return (abs(gaps) + 1 - np.cos(3 * gaps)).sum()


def mixed(seed, cost=smooth):
    """Six reals, two integers and two categories, with a hidden optimum of 0."""
    rng = np.random.default_rng(seed)
    centre, costs = rng.uniform(-3, 3, 8), rng.permuted(np.tile(np.arange(5.0), (2, 1)), axis=1)
    centre[6:] = np.rint(centre[6:])

    def objective(trial):
        x = [trial.suggest_float(f"x{at}", -5, 5) for at in range(6)]
        x += [trial.suggest_int(f"i{at}", -5, 5) for at in range(2)]
        chosen = [trial.suggest_categorical(f"c{at}", range(5)) for at in range(2)]
        return cost(x - centre) + costs[[0, 1], chosen].sum()

    return objective


def branching(seed, cost):
    """Three models with two reals each; the best reaches 0."""
    rng = np.random.default_rng(seed)
    centres, floors = rng.uniform(-3, 3, (3, 2)), rng.permutation(3)

    def objective(trial):
        model = trial.suggest_categorical("model", range(3))
        x = [trial.suggest_float(f"x{model}{at}", -5, 5) for at in range(2)]
        return cost(x - centres[model]) + floors[model]

    return objective


def falling(seed):
    """The rugged mixed problem as the end of a noisy curve, whose speed follows one variable."""
    final, rng = mixed(seed, rugged), np.random.default_rng([seed, 1])

    def curve(trial):
        end, speed = final(trial), 0.5 + 0.02 * trial.params["x0"]
        for step in range(1, STEPS):
            yield end + np.exp(-speed * step) * (30 + rng.normal(0, 2))
        yield end

    return curve


def adding_up(seed):
    """A cost that adds up over the steps, so that every early value beats the final one."""
    final = branching(seed, rugged)
    return lambda trial: final(trial) * np.arange(1, STEPS + 1) / STEPS


@cache
def digits():
    images, labels = load_digits(return_X_y=True)
    return (images[:300] / 16, labels[:300]), (images[300:] / 16, labels[300:])


def classifier(seed):
    """The error of a linear classifier of digits on held-out images, after each epoch."""
    train, test = digits()

    def curve(trial):
        model = SGDClassifier(
            trial.suggest_categorical("loss", ["hinge", "log_loss", "modified_huber"]),
            penalty="elasticnet",
            alpha=trial.suggest_float("alpha", 1e-7, 1, log=True),
            l1_ratio=trial.suggest_float("l1_ratio", 0, 1),
            learning_rate="invscaling",
            eta0=trial.suggest_float("eta0", 1e-5, 10, log=True),
            power_t=trial.suggest_float("power_t", 0, 1),
            random_state=seed,
        )
        for _ in range(STEPS):
            yield 1 - model.partial_fit(*train, classes=range(10)).score(*test)

    return curve


def prunable(curve, trial):
    for step, value in enumerate(curve(trial)):
        trial.report(value, step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return value


def sampler_cost():
    """CPU ms a trial in all, Optuna's own work included, between these counts of trials."""
    ends = [100, 200, 1000, 2000, 9000, 10_000]
    print("| sampler |", *(f"to {end:,} |" for end in ends))
    for name, sampler, most in [
        ("mixdice", MixdiceSampler(seed=0), 10_000),
        ("mixdice, budget=10_000", MixdiceSampler(seed=0, budget=10_000), 10_000),
        ("TPE", optuna.samplers.TPESampler(seed=0), 2000),
        ("random", optuna.samplers.RandomSampler(seed=0), 10_000),
    ]:
        study = optuna.create_study(sampler=sampler)
        counts = np.diff([0, *(end for end in ends if end <= most)]).tolist()
        costs = [cpu_seconds(study.optimize, mixed(0), count) / count for count in counts]
        print(f"| {name} |", *(f"{1000 * cost:.2f} |" for cost in costs), flush=True)


def sampler_quality():
    """The median best value after 50 and 100 trials."""
    print("| problem | sampler | 50 | 100 |")
    for problem, cost in product((mixed, branching), (smooth, rugged)):
        for sampler in (MixdiceSampler, optuna.samplers.TPESampler):
            bests = []
            for seed in SEEDS:
                study = optuna.create_study(sampler=sampler(seed=seed))
                study.optimize(problem(seed, cost), 100)
                bests.append(np.minimum.accumulate([x.value for x in study.trials])[[49, 99]])
            cells = (f"{best:.2g} |" for best in np.median(bests, axis=0))
            print(
                f"| {problem.__name__}, {cost.__name__} | {sampler.__name__} |", *cells, flush=True
            )


def pruning():
    """Under Optuna's default pruner: the best value of 50 trials, and the share pruned."""
    print("| problem | sampler | median | quartiles | pruned |")
    samplers = MixdiceSampler, optuna.samplers.TPESampler, optuna.samplers.RandomSampler
    for problem, sampler in product((falling, adding_up, classifier), samplers):
        bests, pruned = [], []
        for seed in PRUNING_SEEDS:
            study = optuna.create_study(sampler=sampler(seed=seed))
            study.optimize(partial(prunable, problem(seed)), 50)
            bests.append(study.best_value)
            pruned += [trial.state.name == "PRUNED" for trial in study.trials]
        low, median, high = np.quantile(bests, [0.25, 0.5, 0.75])
        cells = f"{median:.3g} | {low:.3g} to {high:.3g} | {np.mean(pruned):.0%}"
        print(f"| {problem.__name__} | {sampler.__name__} | {cells} |", flush=True)


def search():
    """Mean CPU seconds and best score: of a real model, and of one that costs nothing."""
    data = [part[:600] for part in load_digits(return_X_y=True)]
    space = {
        "C": stats.loguniform(1e-3, 1e3),
        "gamma": stats.loguniform(1e-7, 1),
        "kernel": ["rbf", "poly", "sigmoid"],
    }
    idle = {"random_state": stats.randint(0, 10**6)}
    print("| estimator | n_iter | search | CPU s | best score |")
    for estimator, given, count in [
        (SVC(), space, 30),
        (DummyClassifier(), idle, 30),
        (DummyClassifier(), idle, 500),
    ]:
        for kind in (MixdiceSearchCV, RandomizedSearchCV):
            make = partial(kind, estimator, given, n_iter=count, cv=3)
            searches = [make(random_state=seed) for seed in SEEDS]
            seconds = np.mean([cpu_seconds(each.fit, *data) for each in searches])
            score = np.mean([each.best_score_ for each in searches])
            print(f"| {estimator} | {count} | {kind.__name__} | {seconds:.2f} | {score:.4f} |")


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for part in asked_for(sampler_cost, sampler_quality, pruning, search):
        part()
