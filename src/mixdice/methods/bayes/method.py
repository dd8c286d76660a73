"""The options of Bayesian optimization, when it fits its models, and how it fills a batch."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arguments import check_choice, whole_number
from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task, noise
from mixdice.engine.search import solve
from mixdice.methods import as_method
from mixdice.methods.bayes import maximizer, tuning
from mixdice.methods.bayes.acquisition import Acquisition
from mixdice.methods.bayes.candidates import Batch, design_around, extend_design
from mixdice.methods.bayes.feasibility import Feasibility, Groups, regroup
from mixdice.methods.bayes.model import Model
from mixdice.methods.bayes.surrogate import Surrogate
from mixdice.methods.bayes.training_data import FAILURE, Output, TrainingData
from mixdice.models.regression.gp import process, warp
from mixdice.models.regression.gp.kernel import Kernel, Prior, is_mostly_labels
from mixdice.models.regression.gp.linear_kernel import WithLinear
from mixdice.models.regression.gp.product_kernel import ProductKernel
from mixdice.models.regression.gp.sum_kernel import SumKernel

_KERNELS: dict[str, type[Kernel]] = {"sum": SumKernel, "product": ProductKernel}


@dataclass(frozen=True)
class BayesState(State):
    thetas: dict[str, Array] = field(default_factory=dict)  # of the objectives and failure
    count: int = 0  # results when they were fitted
    corrections: noise.Corrections = field(default_factory=noise.Corrections)
    groups: Groups = field(default_factory=Groups)  # of the bounded outputs


@dataclass(frozen=True)
class Bayes(Method[BayesState]):
    """Evaluates where a Gaussian process of all results so far expects the most improvement.

    Args:
        inner: A method that maximizes the acquisition. By default moves and gradient steps do.
        inner_budget: Its evaluations of the acquisition.
        kernel: "sum" (joint, quadratic and additive terms) or "product" (one factor a variable).
        acquisition: "log-ei", or "ei", which is flat wherever it underflows.
        transform: Whether to fit a transform of the objective, and of each bounded output.
        refit: If false, the hyperparameters stay as they were fitted on the design.
        design: Points in the space-filling start. By default it grows with the variables.
    """

    kernel: str = "sum"
    acquisition: str = "log-ei"
    transform: bool = True
    refit: bool = True
    design: int | None = None
    inner: str | Method[Any] | None = None
    inner_budget: int = 1500
    works_by_moves = True

    def __post_init__(self) -> None:
        check_choice("kernel", self.kernel, list(_KERNELS))
        check_choice("acquisition", self.acquisition, ("log-ei", "ei"))
        check_choice("transform", self.transform, (True, False))
        check_choice("refit", self.refit, (True, False))
        if self.design is not None:
            whole_number("design", self.design, least=tuning.FEWEST_RESULTS)
        whole_number("inner_budget", self.inner_budget)
        if self.inner is not None:
            as_method(self.inner)

    def resolve(self, task: Task) -> "Bayes":
        if len(task.layout) > tuning.MOST_COLUMNS:
            raise self.refuse(f"takes at most {tuning.MOST_COLUMNS:,} variables")
        if self.inner is not None:
            if task.is_part:
                raise self.refuse("takes no inner method as half of a pair", "bayes")
            as_method(self.inner).resolve(task)
        return self

    def start(self, task: Task, warm: Results, rng: Generator) -> BayesState:
        return self._refresh(task, BayesState())

    def update(self, task: Task, state: BayesState, results: Results, rng: Generator) -> BayesState:
        return self._refresh(task, state)

    def propose(self, task: Task, state: BayesState, count: int, rng: Generator) -> Proposal:
        data, pending, batch = TrainingData(task, state.corrections), task.pending(), Batch(task)
        missing = self._design_size(task) - data.count - len(pending)
        designed = min(count, missing) if len(data.successes) >= tuning.FEWEST_RESULTS else count
        if is_combinatorial(task) and task.trials > task.proposed and len(data.successes):
            # A lucky point from afar would lead the walk away from the start that it was given.
            design_around(batch, data.successes.points[0], designed, rng)
        extend_design(batch, np.vstack([data.results.points, pending]), designed, rng)
        if len(batch) == count:
            return Proposal(batch.points)
        acquisition = self._acquisition(data, state)
        if len(failures := data.results.points[data.results.failed]):
            acquisition.give_up(failures)
        expected = batch.running
        # Several workers of a running pool are free at once only if we are what they wait for.
        searches = 1 if count < task.width <= 2 * len(pending) else tuning.MOST_SEARCHES
        while len(batch) < count:
            if len(expected):
                acquisition.expect(expected)
            wanted = min(math.ceil(count / searches), count - len(batch))
            leaders = data.successes.points
            if task.noisy and task.objectives == 1 and (data.results.scores[0, 0] == 0):
                leaders = acquisition.look_ahead(rng)
            ranked = self._search(batch, acquisition, leaders, wanted, rng)
            expected = batch.add(ranked, wanted, rng)[: tuning.MOST_EXPECTED]
        return Proposal(batch.points)

    def describe(self, task: Task, state: BayesState) -> Model | None:
        data = TrainingData(task, state.corrections)
        if len(data.successes) < tuning.FEWEST_RESULTS or task.is_part:
            return None
        return Model(task, self._acquisition(data, state))

    def _design_size(self, task: Task) -> int:
        most = tuning.DESIGN_FOR_LABELS if is_combinatorial(task) else tuning.LARGEST_DESIGN
        return int(self.design or min(4 + len(task.layout) // 3, most))

    def _refresh(self, task: Task, state: BayesState) -> BayesState:
        if task.noisy:
            state = replace(state, corrections=state.corrections.updated(task))
        data = TrainingData(task, state.corrections)
        early = data.count < self._design_size(task)
        if early or len(data.successes) < tuning.FEWEST_RESULTS:
            return state
        return self._fit(data, data.outputs(), state)

    def _fit(self, data: TrainingData, outputs: dict[str, Output], state: BayesState) -> BayesState:
        """Fits the outputs that are new, and all of them if the data has grown enough."""
        columns = len(data.task.layout)
        growth = tuning.GROWTH * (
            1 + (columns > tuning.WIDE) * columns / tuning.COLUMNS_TO_DOUBLE_GROWTH
        )
        due = self._due(data, state.count, growth)
        thetas = {
            name: self._fit_one(data.task, name, output, state.thetas.get(name))
            for name, output in outputs.items()
            if due or name not in state.thetas
        }
        count = data.count if due else state.count
        groups = self._fit_groups(data, state.groups)
        return replace(state, thetas=state.thetas | thetas, count=count, groups=groups)

    def _due(self, data: TrainingData, fitted: int, growth: float) -> bool:
        growth = max(growth, tuning.NOISY_GROWTH) if data.task.noisy else growth
        return self.refit and data.count - fitted >= min(growth * fitted, tuning.MOST_UNFITTED)

    def _fit_one(self, task: Task, name: str, output: Output, last: Array | None) -> Array:
        kernel = self._kernel(task, output.inputs)
        # A transform would distort the volume that several objectives dominate.
        one_of_several = task.objectives > 1 and output.limit is None
        bent = self.transform and not one_of_several and name != FAILURE
        prior = Prior.join(
            warp.FITTED if bent else warp.LINEAR,
            process.NOISY if task.noisy or name == FAILURE else process.EXACT,
            kernel.prior,
        )
        calls = tuning.COLD_CALLS if last is None else tuning.WARM_CALLS
        start = prior.mean if last is None else last
        return process.fit(kernel, warp.Warp(output.values), prior, start, calls)

    def _fit_groups(self, data: TrainingData, last: Groups) -> Groups:
        due = not last.thetas or self._due(data, last.count, tuning.GROUP_GROWTH)
        if not data.broken or (not due and data.broken.keys() <= last.choices.keys()):
            return last
        bounded = data.bounded()
        kernel = self._bounds_kernel(data.task, bounded.inputs)
        prior = Prior.join(process.NOISY if data.task.noisy else process.EXACT, kernel.prior)
        groups = regroup(kernel, prior, bounded, last, transform=self.transform, adapt=due)
        return replace(groups, count=data.count) if due else groups

    def _kernel(self, task: Task, inputs: Array) -> Kernel:
        return _KERNELS[self.kernel](task.layout.levels, task.layout.nominal, inputs)

    def _bounds_kernel(self, task: Task, inputs: Array) -> Kernel:
        return WithLinear(self._kernel(task, inputs), task.layout.nominal)

    def _acquisition(self, data: TrainingData, state: BayesState) -> Acquisition:
        outputs = data.outputs()
        state = self._fit(data, outputs, state)  # results may come with no update
        surrogates = {
            name: Surrogate(_KERNELS[self.kernel], data.task.layout, output, state.thetas[name])
            for name, output in outputs.items()
        }
        kernel = partial(self._bounds_kernel, data.task)
        feasibility = Feasibility(kernel, data.bounded(), state.groups) if data.broken else None
        return Acquisition(data, surrogates, feasibility)

    def _search(
        self, batch: Batch, acquisition: Acquisition, leaders: Array, count: int, rng: Generator
    ) -> Array:
        """Admitted points, best first."""

        def acquired(inputs: Array) -> Array:
            logs = acquisition(inputs)
            return np.exp(logs) if self.acquisition == "ei" else logs

        def cost(points: Array) -> Array:
            return np.where(batch.admits(points), -acquired(batch.task.inputs(points)), 1e300)

        if self.inner is not None:
            tried = solve(
                as_method(self.inner), batch.task.space, cost, int(self.inner_budget), rng
            )
            ranked = tried.points[tried.order]
            return ranked[batch.admits(ranked)]
        if is_combinatorial(batch.task):
            pool = maximizer.walk(batch, acquired, leaders[0], rng)
            if len(pool.points):  # else every neighbour is known
                return pool.points
        pool = maximizer.scatter(batch, acquired, leaders, count, rng)
        scattered = pool.points
        maximizer.climb(batch, acquired, pool, rng)
        return np.vstack([pool.points[:1], scattered])


def is_combinatorial(task: Task) -> bool:
    """Whether there are so many labels to set that a model is right only near the best point."""
    return task.is_plain and is_mostly_labels(task.layout.nominal)
