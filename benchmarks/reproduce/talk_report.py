"""The composition talk's figures, its matrices of wins and its claims."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.reproduce.claims import by_instance, judge, save, section
from benchmarks.reproduce.talk import DESIGN, GENTLE, ITERATIONS, NEW, SINGLE, THEIRS, setting_of

SIX = list(THEIRS)
MIXES = CONTINUOUS, BALANCED, DISCRETE = "mostly continuous", "balanced", "mostly discrete"
_STRATEGIES = ["cmaes+ea", "cmaes+umda", "pccmsaes+ea"]
_WEAKEST = ["random", "cmaes+random"]
_KINDS = ("do > dn", "dn > do")  # mostly ordinals, and mostly nominals
_DETAILED = ["(10, 1, 1)", "(5, 1, 3)", "(2, 8, 0)"]


def can_report(comparison):
    """Whether the talk's six have run on the Ackley function in each kind of mix."""
    done = {_mix_of(x.problem) for x in comparison.runs if x.method in SIX and x.family == "ackley"}
    return done == set(MIXES)


def report_functions(comparison, folder):
    """Like the other reports, draws the figures and yields the tables."""
    ackley = [x for x in comparison.problems if x.startswith("ackley")]
    save(
        comparison.select(_drawn(comparison), ackley).plot_convergence(), folder / "talk-ackley.png"
    )
    # Of two runs that solve a problem, the quicker is the better.
    finals, evaluations = _rounded(by_instance(comparison)), by_instance(comparison, "evaluations")
    losses = finals.rank(axis=1) + evaluations / (2 * evaluations.max(axis=None))
    yield _standings("Functions", losses)
    solved = (evaluations < comparison.runs[0].budget).where(evaluations.notna()).astype(float)
    yield section("Functions: share solved", _by_mix(solved))
    ordinal, nominal = (_where(losses, kind) for kind in _KINDS)
    continuous, discrete = _mix(losses, CONTINUOUS), _mix(losses, DISCRETE)
    claims = [
        ("continuous: cmaes+umda leads", continuous, ["cmaes+umda"], SIX),
        ("continuous: CMA-ES leads", continuous, _STRATEGIES[:2], ["pccmsaes+ea", "random+ea"]),
        ("discrete: pccmsaes+ea leads", discrete, ["pccmsaes+ea"], SIX),
        ("ordinal: the EA beats UMDA", ordinal, ["cmaes+ea"], ["cmaes+umda"]),
        ("nominal: UMDA beats the EA", nominal, ["cmaes+umda"], ["cmaes+ea"]),
        ("discrete: cmaes+random trails", discrete, [*_STRATEGIES, "random+ea"], ["cmaes+random"]),
        *_additions(losses),
    ]
    if set(SINGLE) <= set(losses):
        families = discrete.index.get_level_values("family")
        claims += [
            (
                f"discrete {x}: pccmsaes+ea beats a single run",
                discrete[families == x],
                ["pccmsaes+ea"],
                SINGLE,
            )
            for x in families.unique()
        ]
    yield _verdicts("Functions", claims)
    yield section("Functions: median regret", comparison.medians())


def report_improvements(comparison, folder):
    shown = comparison.select(_drawn(comparison), _detailed(comparison, ["sphere"]))
    save(shown.plot_convergence(), folder / "talk-ei.png")
    values = by_instance(comparison)
    losses = -_rounded(values)
    yield _standings("First EI", losses)
    shares = values.div(values.max(axis=1), axis=0)
    yield section("First EI: mean share of the best found", _by_mix(shares))
    continuous, discrete = _mix(losses, CONTINUOUS), _mix(losses, DISCRETE)
    claims = [
        ("discrete: random+ea is good", discrete, ["random+ea"], _WEAKEST),
        *((f"{x}: cmaes+umda leads", _mix(losses, x), ["cmaes+umda"], SIX) for x in MIXES),
        ("discrete: pccmsaes+ea beats random+ea", discrete, ["pccmsaes+ea"], ["random+ea"]),
        ("continuous: the strategies lead", continuous, _STRATEGIES, ["random", "random+ea"]),
        ("pccmsaes+ea leads overall", losses, ["pccmsaes+ea"], SIX),
        *_additions(losses),
    ]
    yield _verdicts("First EI", claims)
    yield section("First EI: median", comparison.medians())


def report_bayes(comparison, improvements, folder):
    figure = comparison.select(SIX, _detailed(comparison, ["sphere", "ackley"])).plot_convergence()
    for axes in figure.axes:
        axes.set(xscale="linear", xlim=(DESIGN, DESIGN + ITERATIONS))
    save(figure, folder / "talk-bayes.png")
    rivals = [x for x in comparison.methods if x in {*SIX, *NEW, "dice-cma"}]
    save(_matrices(comparison.select(rivals)), folder / "talk-wins.png")
    losses = _rounded(by_instance(comparison))
    yield _standings("Bayesian search", losses)
    ratios = np.log(losses.div(losses["random"], axis=0))
    yield section("Bayesian search: regret over random's, geometric mean", np.exp(_by_mix(ratios)))
    claims = [
        ("pccmsaes+ea leads overall", losses, ["pccmsaes+ea"], SIX),
        *((f"{x}: pccmsaes+ea leads", _mix(losses, x), ["pccmsaes+ea"], SIX) for x in MIXES),
        ("random and cmaes+random trail", losses, set(SIX) - set(_WEAKEST), _WEAKEST),
        ("continuous: cmaes+umda leads", _mix(losses, CONTINUOUS), ["cmaes+umda"], SIX),
        *_additions(losses),
    ]
    yield _verdicts("Bayesian search", claims)
    yield _does_it_pay(by_instance(improvements)[SIX], losses[SIX])
    yield section("Bayesian search: median regret", comparison.medians())


def _does_it_pay(improvements, regrets):
    """On each instance, do the optimizers that find more EI at first end with less regret?"""
    first, last = _rounded(improvements).rank(axis=1), (-regrets).rank(axis=1)
    varied = (first.nunique(axis=1) > 1) & (last.nunique(axis=1) > 1)
    varied = varied.index[varied]
    agreement = first.loc[varied].corrwith(last.loc[varied], axis=1)
    claim = f"more EI, less regret (mean rank correlation {agreement.mean():.2f})"
    losses = pd.DataFrame({"agreement": -agreement, "none": 0.0})
    return section("Does it pay?", [judge(claim, losses, ["agreement"], ["none"])])


def _standings(title, losses):
    """An added method is ranked as if it alone joined the six, and scaled back to 1 to 6."""
    ranks = losses[SIX].dropna().rank(axis=1)
    for added in losses.columns.drop(SIX):
        ranks[added] = 1 + (losses[[*SIX, added]].dropna().rank(axis=1)[added] - 1) * 5 / 6
    return section(f"{title}: mean rank", _by_mix(ranks).assign(runs=ranks.count()).round(1))


def _by_mix(table):
    means = table.groupby(_mixes(table)).mean().reindex(MIXES).T
    return means.assign(overall=table.mean())


def _drawn(comparison):
    return [x for x in comparison.methods if x in {*SIX, "cmaes+dice", "dice-cma"}]


def _additions(losses):
    claims = [
        (f"{x} beats cmaes+umda", losses, [x], ["cmaes+umda"]) for x in losses if x not in SIX
    ]
    if set(GENTLE) <= set(losses):
        cma, pccmsa = GENTLE
        claims += [
            *(
                (f"κ = 0.3, {kind}: the EA beats UMDA", _where(losses, kind), [cma], ["cmaes+umda"])
                for kind in _KINDS
            ),
            *(
                (f"κ = 0.3, {x}: pccmsaes leads", _mix(losses, x), [pccmsa], [cma, "cmaes+umda"])
                for x in MIXES
            ),
        ]
    return claims


def _verdicts(title, claims):
    verdicts = [
        judge(claim, losses, sorted(better), sorted(worse), signs_only=True)
        for claim, losses, better, worse in claims
    ]
    return section(f"{title}: claims", verdicts)


def _matrices(comparison):
    figure = Figure((15, 5.6), layout="constrained")
    for axes, mix in zip(figure.subplots(1, len(MIXES), sharey=True), MIXES):
        problems = [x for x in comparison.problems if _mix_of(x) == mix]
        # As in the talk, a cell is how often the column beats the row.
        shares = comparison.select(problems=problems).wins().T / len(problems)
        axes.imshow(shares, vmin=0, vmax=1.4, cmap="Blues")
        for (row, column), share in np.ndenumerate(shares):
            axes.text(
                column, row, "" if row == column else f"{100 * share:.0f}", ha="center", va="center"
            )
        axes.set_title(f"{mix}: % of {len(problems)} problems")
        axes.set_xticks(range(len(shares)), shares.columns, rotation=45, ha="right")
        axes.set_yticks(range(len(shares)), shares.index)
    return figure


def _rounded(values):
    """To four digits: runs that end on the same peak are equal."""
    return values.map(lambda value: float(f"{value:.3e}"))


def _mix_of(label):
    reals, *others = setting_of(label)
    if reals >= 2 * sum(others):
        return CONTINUOUS
    return DISCRETE if sum(others) >= 2 * reals else BALANCED


def _mixes(table):
    return table.index.get_level_values("problem").map(_mix_of).rename("mix")


def _mix(table, mix):
    return table[_mixes(table) == mix]


def _where(table, condition):
    settings = map(setting_of, table.index.get_level_values("problem"))
    return table[pd.DataFrame(settings, columns=["dr", "do", "dn"]).eval(condition).to_numpy()]


def _detailed(comparison, functions):
    wanted = [function + setting for function in functions for setting in _DETAILED]
    return [label for label in wanted if label in comparison.problems]
