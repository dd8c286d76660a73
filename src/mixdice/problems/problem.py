"""A test problem: a space and an objective that takes one point or a batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space import Space, Variable
from mixdice.space.space import as_space
from mixdice.trials.goals import Bounds, Goals


@dataclass(frozen=True, eq=False, init=False)
class Problem:
    """A test problem: a space together with an objective.

    Call it as an objective, with or without `vectorized=True`. Each argument is also an attribute.

    Args:
        name: Its label in tables and plots.
        space: A `Space`, or a dict of variables by name.
        function: Takes a dict of arrays, batch axis first, and returns a value for each row, or a
            dict of such outputs.
        objectives: The direction of each objective by name. By default "value" is minimized.
        constraints: Lower and upper bounds on outputs, as in `{"stress": (None, 250)}`.
        optimum: The best possible value or the best known one, if there is one.

    Example:
        >>> import mixdice as md
        >>> bowl = md.problems.Problem("bowl", {"x": md.Real(-5, 5)}, lambda p: p["x"] ** 2)
        >>> bowl({"x": 3.0})
        9.0
    """

    name: str
    space: Space
    function: Callable[[Mapping[str, Array]], Any] = field(repr=False)
    objectives: Mapping[str, str]
    constraints: Mapping[str, Bounds] | None
    optimum: float | None

    def __init__(
        self,
        name: str,
        space: Space | Mapping[str, Variable],
        function: Callable[[Mapping[str, Array]], Any],
        objectives: Mapping[str, str] | None = None,
        constraints: Mapping[str, Bounds] | None = None,
        optimum: float | None = None,
    ) -> None:
        vars(self).update(
            name=name,
            space=as_space(space),
            function=function,
            objectives={"value": "min"} if objectives is None else objectives,
            constraints=constraints,
            optimum=optimum,
        )

    def __call__(self, params: Mapping[str, Any]) -> Any:
        # The first variable of the space may be switched off.
        name, variable = next(item for item in self.space.variables.items() if item[0] in params)
        if np.ndim(params[name]) > (variable.size is not None):
            return self.function(params)
        outputs = self.function({name: np.asarray(value)[None] for name, value in params.items()})
        if isinstance(outputs, Mapping):
            return {name: float(values[0]) for name, values in outputs.items()}
        return float(outputs[0])

    def regret(self, value: Any) -> Any:
        """Returns how far a value falls short of the optimum.

        Args:
            value: A value of the objective, or an array of them.

        Raises:
            ValueError: The optimum is not known.
        """
        if self.optimum is None:
            raise ValueError(f"The optimum of {self.name} is not known.")
        minimized = "min" in Goals(self.objectives).objectives.values()
        return value - self.optimum if minimized else self.optimum - value
