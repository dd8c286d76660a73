"""The runs of a comparison, and what can be read from them."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mixdice.comparison import record
from mixdice.comparison.record import Run
from mixdice.comparison.scoring import Scores
from mixdice.errors import InputError, nearest, positive_number
from mixdice.study import FilePath

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Comparison:
    """Runs by method, problem and seed. `a + b` has the runs of both; where they clash, b's.

    A run is measured by its regret if the optimum is known, by its value if not, and by the
    hypervolume of its front if there are several objectives. Without a feasible result it is
    infinitely bad. Two methods are compared on the seeds that both have run.
    """

    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = list({run.key: run for run in runs}.values())
        self.methods = list(dict.fromkeys(run.method for run in self.runs))
        firsts: dict[str, Run] = {}
        for run in self.runs:
            first = firsts.setdefault(run.problem, run)
            for name in ("budget", "tolerance", "dimension", "directions"):
                if getattr(run, name) != getattr(first, name):
                    raise InputError(
                        f"The runs on {run.problem!r} differ in {name}: {getattr(first, name)} "
                        f"for {first.method!r}, {getattr(run, name)} for {run.method!r}."
                    )
        self.problems = list(firsts)

    @classmethod
    def load(cls, *paths: FilePath) -> "Comparison":
        """The runs in files that `compare` or `save` wrote."""
        return cls(run for path in paths for run in record.read(path))

    def save(self, path: FilePath, resolution: float | None = None) -> None:
        """Writes the runs. It replaces no file but a record whose runs are all among them.

        A `resolution` of 0.1 shrinks the file by dating results up to 10% early.
        """
        runs = self.runs
        if resolution is not None:
            runs = [run.thinned(positive_number("resolution", resolution)) for run in runs]
        record.write(path, runs)

    def __add__(self, other: "Comparison") -> "Comparison":
        return Comparison([*self.runs, *other.runs])

    def select(
        self,
        methods: Iterable[str] | None = None,
        problems: Iterable[str] | None = None,
        seeds: Iterable[int] | None = None,
    ) -> "Comparison":
        """Only the runs with these labels and seeds."""
        methods = _chosen("method", methods, self.methods)
        problems = _chosen("problem", problems, self.problems)
        seeds = _chosen("seed", seeds, {run.seed for run in self.runs})
        return Comparison(
            x
            for x in self.runs
            if x.method in methods and x.problem in problems and x.seed in seeds
        )

    def to_pandas(self) -> "DataFrame":
        """A row for each run."""
        from mixdice.comparison import tables

        return tables.runs(self.scores)

    def table(self) -> "DataFrame":
        """A row for each problem and method: the mean, its standard error and the median.

        `p` is the adjusted p-value of the difference from the method with the best median, and
        `overhead` the optimizer's own CPU seconds for each evaluation.
        """
        from mixdice.comparison import tables

        return tables.summary(self.scores)

    def medians(self) -> "DataFrame":
        """The median final measure: a row for each problem and a column for each method."""
        table = self.to_pandas().pivot_table("final", "problem", "method", "median")
        return table.loc[self.problems, self.methods]

    def tests(self) -> "DataFrame":
        """Wilcoxon's signed-rank test for each problem and pair of methods, the leader first.

        `adjusted` is the p-value after Holm's correction for all the pairs of that problem.
        """
        from mixdice.comparison import tables

        return tables.tests(self.scores)

    def wins(self, alpha: float | None = None) -> "DataFrame":
        """On how many problems the row's method beats the column's.

        A win is a better median or, with `alpha`, a lead whose adjusted p-value is below it.
        """
        from mixdice.comparison import tables

        return tables.wins(self.scores, self.methods, alpha)

    def speedups(self, label: str) -> "DataFrame":
        """The evaluations each peer needs to reach its median result, over those `label` needs.

        Both are medians, and a run that never gets there counts as four budgets. The last column
        is for the peer with the best result, and the last row has geometric means.
        """
        from mixdice.comparison.speedups import speedups

        _chosen("method", label, self.methods)
        self._need_curves()
        return speedups(self.scores, label)

    def plot_convergence(self) -> "Figure":
        """For each problem, the median best so far, in a band from one quartile to the other."""
        from mixdice.comparison import plots

        self._need_curves()
        return plots.convergence(self.scores, self.methods)

    def plot_dimension(self, baseline: str | None = None) -> "Figure":
        """The mean result and its standard error against the number of variables.

        Problems share a panel if their names differ only in size. With `baseline`, that method's
        result on the same instance is subtracted, which shows small differences.
        """
        from mixdice.comparison import plots

        _chosen("method", baseline, self.methods)
        return plots.dimension(self.scores, self.methods, baseline)

    def plot_runtimes(self) -> "Figure":
        """The share of targets reached, over all problems and runs, against evaluations."""
        from mixdice.comparison import plots

        self._need_curves()
        return plots.runtimes(self.scores, self.methods)

    @property
    def has_curves(self) -> bool:
        """Whether every problem has one objective; of several, only the last front is kept."""
        return all(len(run.directions) == 1 for run in self.runs)

    def _need_curves(self) -> None:
        if not self.has_curves:
            raise InputError("This needs problems with one objective. Choose them with select.")

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """The curves of each problem, on a scale where lower is better."""
        if not self.runs:
            raise InputError("The comparison has no runs.")
        groups: dict[str, list[Run]] = {problem: [] for problem in self.problems}
        for run in self.runs:
            groups[run.problem].append(run)
        return {problem: Scores(runs) for problem, runs in groups.items()}

    def __repr__(self) -> str:
        return f"<{len(self.runs)} runs of {self.methods} on {len(self.problems)} problems>"

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False)


def _chosen(what: str, given: Any, known: Iterable[Any]) -> set[Any]:
    if given is None:
        return set(known)
    chosen = {given} if isinstance(given, str | int) else set(given)
    for label in chosen.difference(known):
        raise InputError(f"The comparison has no {what} {label!r}. {nearest(label, known)}")
    return chosen
