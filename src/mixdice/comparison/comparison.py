"""The runs of a comparison, and what can be read from them."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mixdice._util.arguments import positive_number
from mixdice.comparison import record
from mixdice.comparison.measures import Scores
from mixdice.comparison.record import Run
from mixdice.errors import InputError, nearest
from mixdice.study.study import FilePath

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Comparison:
    """The runs of several methods on several problems, with their tables, tests and plots.

    A run is measured by its regret if the optimum is known, by its value if not, and by the
    hypervolume of its front if there are several objectives. Without a feasible result it is
    infinitely bad. Two methods are compared on the seeds that both have run.

    `a + b` has the runs of both comparisons, and those of `b` where they clash. Tables are pandas
    data frames, and plots are matplotlib figures.

    Args:
        runs: The `Run` objects. Usually `compare` or `load` supplies them.

    Attributes:
        runs: The runs, as a list.
        methods: The labels of the methods.
        problems: The labels of the problems.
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
        """Reads a comparison from records.

        Args:
            *paths: Files that `compare` or `save` wrote.

        Raises:
            StorageError: A file cannot be read.
        """
        return cls(run for path in paths for run in record.read(path))

    def save(self, path: FilePath, resolution: float | None = None) -> None:
        """Writes the runs as a record.

        Args:
            path: The file to write. It replaces only a record whose runs are all among these.
            resolution: With 0.1, improvements within 10% of each other in evaluations are merged,
                which shrinks the file. They are dated early, in favour of the recorded method.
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
        """Returns a comparison of only some of the runs.

        Args:
            methods: The labels of the methods to keep. By default, all.
            problems: The labels of the problems to keep. By default, all.
            seeds: The seeds to keep. By default, all.
        """
        methods = _chosen("method", methods, self.methods)
        problems = _chosen("problem", problems, self.problems)
        seeds = _chosen("seed", seeds, {run.seed for run in self.runs})
        return Comparison(
            x
            for x in self.runs
            if x.method in methods and x.problem in problems and x.seed in seeds
        )

    def to_pandas(self) -> "DataFrame":
        """Returns a table with a row for each run."""
        from mixdice.comparison import tables

        return tables.runs(self.scores)

    def table(self) -> "DataFrame":
        """Returns a table with a row for each problem and method.

        It gives the number of `runs`, their `mean`, its standard error `se`, their `median`, and
        whether that median is the `best`. `p` is the adjusted p-value of the difference from the
        best, and `overhead` is the CPU seconds for each evaluation, without the objective's.
        """
        from mixdice.comparison import tables

        return tables.summary(self.scores)

    def medians(self) -> "DataFrame":
        """Returns the median results, with a row for each problem and a column for each method."""
        table = self.to_pandas().pivot_table("final", "problem", "method", "median")
        return table.loc[self.problems, self.methods]

    def tests(self) -> "DataFrame":
        """Returns Wilcoxon's signed-rank test for each problem and pair of methods, leader first.

        The test is two-sided, and exact also with ties. `adjusted` is the p-value after Holm's
        correction for all the pairs of that problem.
        """
        from mixdice.comparison import tables

        return tables.tests(self.scores)

    def wins(self, alpha: float | None = None) -> "DataFrame":
        """Returns a table of the number of problems on which the row's method beats the column's.

        Args:
            alpha: If given, a win is a lead whose adjusted p-value is below it. Otherwise a win is
                a better median.
        """
        from mixdice.comparison import tables

        return tables.wins(self.scores, self.methods, alpha)

    def speedups(self, label: str) -> "DataFrame":
        """Returns a table of how many times fewer evaluations one method needs than each peer.

        The target is the peer's median final result. Both counts of evaluations are medians, and
        a run that never gets there counts as four budgets. The last column is for the peer with
        the best result, and the last row has geometric means.

        Args:
            label: The method to set against all others.
        """
        from mixdice.comparison.speedups import speedups

        _chosen("method", label, self.methods)
        self._need_curves()
        return speedups(self.scores, label)

    def plot_convergence(self) -> "Figure":
        """Plots each problem's median best value against evaluations, between the quartiles.

        Of two middle runs it shows the worse.
        """
        from mixdice.comparison import plots

        self._need_curves()
        return plots.convergence(self.scores, self.methods)

    def plot_dimension(self, baseline: str | None = None) -> "Figure":
        """Plots the mean result and its standard error against the number of variables.

        Problems share a panel if their names differ only in size, as "max-sat-20" and
        "max-sat-40" do.

        Args:
            baseline: A method whose result on the same instance is subtracted, which shows small
                differences.
        """
        from mixdice.comparison import plots

        _chosen("method", baseline, self.methods)
        return plots.dimension(self.scores, self.methods, baseline)

    def plot_runtimes(self) -> "Figure":
        """Plots the share of targets reached, over all problems and runs, against evaluations.

        Each problem has 21 targets, from the median first result to the best of all runs.
        """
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
        """The curves of each problem, on a scale where lower is better.

        :meta private:
        """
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
