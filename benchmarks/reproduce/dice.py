"""The protocol of the DICE paper's section 5.1."""

from dataclasses import replace
from functools import partial

from benchmarks.reproduce.experiment import Experiment
from benchmarks.reproduce.readings import READINGS, with_selected_parents
from mixdice import methods
from mixdice.problems import DICE_DOMAINS

BUDGET = 200 + 100 * 200  # a first population, then 100 generations
_LOOP = {"population": 200, "selection": 0.5, "decay": 0.75, "mutation": 0.5}
# The paper repairs to the nearest correlation matrix, and mentions clipping as almost as good.
# Each group has a file of its own, so that the slow ones can be run less often.
GROUPS = {
    "edas": {
        "ueda": methods.UEDA(**_LOOP),
        "edam": methods.EDAM(trees=10, **_LOOP),
        "bmda": methods.BMDA(**_LOOP),
        "mimic": methods.MIMIC(structure="tree", **_LOOP),
        "dice": methods.DICE(repair="nearest", **_LOOP),
        "dice clipped": methods.DICE(repair="clip", **_LOOP),
    },
    "cv-dice": {"cv-dice": methods.CVDICE(repair="nearest", **_LOOP)},
    "cv-dice-clipped": {"cv-dice clipped": methods.CVDICE(repair="clip", **_LOOP)},
    "shifted": {
        "dice shifted": methods.DICE(repair="shift", **_LOOP),
        "cv-dice shifted": methods.CVDICE(repair="shift", **_LOOP),
    },
    "anneal": {"anneal": "anneal"},
    "portfolio": {"portfolio": "portfolio"},
}
_SHORT_SEEDS = {
    "edas": 12,
    "cv-dice": 12,
    "cv-dice-clipped": 4,
    "shifted": 4,
    "anneal": 2,
    "portfolio": 1,
}
RIVALS, BOTH = ["ueda", "edam", "bmda", "mimic"], ["dice", "cv-dice"]
_SIX = {name: (GROUPS["edas"] | GROUPS["cv-dice"])[name] for name in RIVALS + BOTH}
# The paper reports that its mutation rate and decay were the best that it tried.
CHANGES = {
    "mutation 0": {"mutation": 0.0},
    "mutation 0.75": {"mutation": 0.75},
    "decay 0.5": {"decay": 0.5},
    "decay 0.9": {"decay": 0.9},
}
CHANGED = ("ueda", "mimic", "dice")
SELECTED = "selected parents"
_RUN_TWICE_AS_OFTEN = ("max-sat", "graph-colouring")
TABLE_2 = (*_RUN_TWICE_AS_OFTEN, "quadratic-knapsack")


def experiments(budget=BUDGET):
    twice = _problems({name: DICE_DOMAINS[name] for name in _RUN_TWICE_AS_OFTEN})
    others = {label: x for label, x in _problems(DICE_DOMAINS).items() if label not in twice}
    table_2 = _problems({name: DICE_DOMAINS[name] for name in TABLE_2})
    some_sizes = _problems(DICE_DOMAINS, [20, 50, 100])
    changed = {
        f"{name}, {change}": replace(_SIX[name], **options)
        for name in CHANGED
        for change, options in CHANGES.items()
    }
    selected = {f"{name}, {SELECTED}": with_selected_parents(eda) for name, eda in _SIX.items()}
    return [
        *(
            Experiment(f"dice-{name}", group, problems, budget, 100 * k, _SHORT_SEEDS[name] * k)
            for name, group in GROUPS.items()
            for problems, k in [(others, 1), (twice, 2)]
        ),
        Experiment("dice-settings", changed, some_sizes, budget, 100, 4),
        Experiment("dice-selected", selected, some_sizes, budget, 100, 4),
        Experiment("dice-selected", selected, table_2, budget, 100, 10),
        Experiment("readings", _SIX, _problems(READINGS), budget, 100, 6),
    ]


def _problems(domains, dimensions=range(10, 101, 10)):
    return {f"{name}-{d}": partial(make, d) for name, make in domains.items() for d in dimensions}
