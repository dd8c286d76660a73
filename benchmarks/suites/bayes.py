"""The problems for budgets of about 100 evaluations: 4 to 20 mixed variables."""

import csv
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import mixdice as md
from benchmarks.suites.bounds import with_penalty
from benchmarks.suites.mixed import mixint, thirds
from mixdice.problems import Problem, cantilever, pressure_vessel, speed_reducer


def svr(instance):
    """The held-out error of a support vector regression on scikit-learn's diabetes data."""
    from sklearn import preprocessing
    from sklearn.datasets import load_diabetes
    from sklearn.decomposition import PCA
    from sklearn.model_selection import train_test_split
    from sklearn.svm import SVR

    data = load_diabetes(return_X_y=True, scaled=False)
    train, test, seen, unseen = train_test_split(*data, test_size=0.5, random_state=instance)
    scalers = ("StandardScaler", "MinMaxScaler", "RobustScaler", "PowerTransformer")
    features = {}
    for name in scalers:
        scaler = getattr(preprocessing, name)().fit(train)
        pca = PCA().fit(scaler.transform(train))
        features[name] = [pca.transform(scaler.transform(rows)) for rows in (train, test)]
    space = {
        "scaler": md.Categorical(scalers),
        "components": md.Integer(1, 10),
        "kernel": md.Categorical(["rbf", "poly", "sigmoid"]),
        "degree": md.Integer(1, 4),
        "C": md.Real(1e-2, 1e4, log=True),
        "gamma": md.Real(1e-4, 10, log=True),
        "epsilon": md.Real(0.1, 100, log=True),
        "coef0": md.Real(0, 2),
    }

    def error(scaler, components, **options):
        train, test = (rows[:, :components] for rows in features[scaler])
        with warnings.catch_warnings(action="ignore"):
            model = SVR(max_iter=2000, **options).fit(train, seen)
        return np.sqrt(np.mean((model.predict(test) - unseen) ** 2))

    def errors(params):
        rows = zip(*(column.tolist() for column in params.values()))
        return np.array([error(**dict(zip(params, row))) for row in rows])

    return Problem("svr-diabetes", md.Space(space), errors)


def arylation(path, seed):
    """The measured yields of Shields et al. (Nature 590, 2021), with the labels shuffled."""
    with Path(path).open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    yields = {(*row[1:4], float(row[4]), float(row[5])): float(row[6]) for row in rows}
    levels, rng = [sorted(set(column)) for column in zip(*yields)], np.random.default_rng(seed)
    variables = [md.Categorical(rng.permutation(labels).tolist()) for labels in levels[:3]]
    names = ("base", "ligand", "solvent", "concentration", "temperature")
    space = md.Space(dict(zip(names, [*variables, *map(md.Ordinal, levels[3:])])))

    def look_up(params):
        return np.array([yields[key] for key in zip(*(params[name].tolist() for name in names))])

    return Problem("arylation", space, look_up, {"value": "max"})


SUITE = [
    *(partial(mixint, *x) for x in ((2, 10), (3, 5), (7, 10), (8, 10), (14, 20), (21, 5))),
    *(partial(thirds, *x) for x in ((1, 15), (6, 9), (10, 6), (17, 12))),
    lambda _: pressure_vessel(),
    lambda _: with_penalty(speed_reducer()),
    lambda _: cantilever(),
    svr,
]
