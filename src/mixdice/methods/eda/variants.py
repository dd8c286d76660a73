"""The six algorithms of the DICE paper (Lane, Azad and Ryan): one loop, and a model for each."""

from dataclasses import dataclass, replace

from mixdice._util.arguments import check_choice, whole_number
from mixdice._util.arrays import Array
from mixdice.engine import Task
from mixdice.methods.eda.base import EDA, PopulationModel
from mixdice.models.distributions.correlation import REPAIRS
from mixdice.models.distributions.dice import LevelGaussian, OneHotGaussian
from mixdice.models.distributions.marginals import Independent
from mixdice.models.distributions.onehot import SAMPLINGS, OneHot
from mixdice.models.distributions.trees import Trees


@dataclass(frozen=True, kw_only=True)
class DICE(EDA):
    """Learns the correlation of every pair of variables, as a Gaussian cut into levels.

    Args:
        population: Points in a generation; by default 200, or twice the partner's in a composition.
        selection: The share of a generation that the model learns from.
        decay: The weight τ of earlier generations; by default 0.75, or 0.5 in a composition.
        mutation: The chance that a point is a member with one variable changed; by default 0.5, or
            0.15 in a composition.
        repair: What makes the correlations consistent: "clip", "shift", "nearest" or "weighted".
    """

    repair: str = "clip"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("repair", self.repair, REPAIRS)

    def feature_count(self, levels: Array) -> int:
        return len(levels)

    def model(self, levels: Array) -> PopulationModel:
        return LevelGaussian(levels, self.repair)


@dataclass(frozen=True, kw_only=True)
class CVDICE(EDA):
    """DICE for categories: learns the correlation of every pair of levels.

    Args:
        population: Points in a generation; by default 200, or twice the partner's in a composition.
        selection: The share of a generation that the model learns from.
        decay: The weight τ of earlier generations; by default 0.75, or 0.5 in a composition.
        mutation: The chance that a point is a member with one variable changed; by default 0.5, or
            0.15 in a composition.
        repair: As for `DICE`. By default "shift", and "clip" in a composition.
        sampling: How one level of a variable is picked: "pareto", or sequential "poisson" sampling.
    """

    repair: str | None = None
    sampling: str = "pareto"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("repair", self.repair, (*REPAIRS, None))
        check_choice("sampling", self.sampling, SAMPLINGS)

    @property
    def name(self) -> str:
        return "cv-dice"

    def resolve(self, task: Task) -> EDA:
        super().resolve(task)
        return self if self.repair or not task.is_part else replace(self, repair="clip")

    def model(self, levels: Array) -> PopulationModel:
        return OneHotGaussian(OneHot(levels), self.repair or "shift", self.sampling)


@dataclass(frozen=True, kw_only=True)
class UEDA(EDA):
    """Learns each variable by itself.

    Args:
        population: Points in a generation; by default 200, or twice the partner's in a composition.
        selection: The share of a generation that the model learns from.
        decay: The weight τ of earlier generations; by default 0.75, or 0.5 in a composition.
        mutation: The chance that a point is a member with one variable changed; by default 0.5, or
            0.15 in a composition.
    """

    def feature_count(self, levels: Array) -> int:
        return 0

    def model(self, levels: Array) -> PopulationModel:
        return Independent()


@dataclass(frozen=True, kw_only=True)
class MIMIC(EDA):
    """Learns the pairs with the most mutual information.

    Args:
        population: Points in a generation; by default 200, or twice the partner's in a composition.
        selection: The share of a generation that the model learns from.
        decay: The weight τ of earlier generations; by default 0.75, or 0.5 in a composition.
        mutation: The chance that a point is a member with one variable changed; by default 0.5, or
            0.15 in a composition.
        structure: They form a "tree", as in the DICE paper's experiments, or De Bonet's "chain".
    """

    structure: str = "tree"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("structure", self.structure, ("tree", "chain"))

    def model(self, levels: Array) -> PopulationModel:
        return Trees(OneHot(levels), "information" if self.structure == "tree" else "chain")


@dataclass(frozen=True, kw_only=True)
class BMDA(EDA):
    """Learns the tree of pairs with the largest chi-squared statistics.

    Args:
        population: Points in a generation; by default 200, or twice the partner's in a composition.
        selection: The share of a generation that the model learns from.
        decay: The weight τ of earlier generations; by default 0.75, or 0.5 in a composition.
        mutation: The chance that a point is a member with one variable changed; by default 0.5, or
            0.15 in a composition.
    """

    def model(self, levels: Array) -> PopulationModel:
        return Trees(OneHot(levels), "chi-squared")


@dataclass(frozen=True, kw_only=True)
class EDAM(EDA):
    """Samples from a mixture of random trees, drawn anew in each generation.

    Args:
        population: Points in a generation; by default 200, or twice the partner's in a composition.
        selection: The share of a generation that the model learns from.
        decay: The weight τ of earlier generations; by default 0.75, or 0.5 in a composition.
        mutation: The chance that a point is a member with one variable changed; by default 0.5, or
            0.15 in a composition.
        trees: How many trees.
    """

    trees: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("trees", self.trees)

    def table_size(self, levels: Array) -> int:
        most, total = int(levels.max()), int(levels.sum())
        return max(total**2, int(self.trees) * (total + 2 * most * (total - most)))

    def model(self, levels: Array) -> PopulationModel:
        return Trees(OneHot(levels), int(self.trees))
