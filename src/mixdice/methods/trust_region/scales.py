"""For each output, the scale on which it is nearest to linear, and one merit for them all."""

from dataclasses import dataclass

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import State
from mixdice.methods.trust_region import tuning
from mixdice.models.regression.taylor import Design
from mixdice.models.regression.transforms import box_cox

# Box-Cox transforms: the side that they count from, the power, and the shift in typical heights.
_SIDES, _POWERS, _SHIFTS = np.array(
    [(1, 1, 1), (1, 0.5, 0.03), (1, 2, 0.3)]
    + [(side, 0, shift) for side in (1, -1) for shift in (0.03, 0.2, 1, 4)]
).T[..., None]
_FARTHEST = 1e30


@dataclass(frozen=True)
class Scales(State):
    """Monotone transforms, one for each column. They are linear past the edge of the data."""

    sides: Array
    edges: Array
    shifts: Array
    powers: Array

    def __call__(self, outputs: Array) -> Array:
        heights = self.sides * (outputs - self.edges) / self.shifts
        bent = box_cox(np.log1p(np.clip(heights, 0, 1e50)), self.powers)
        return self.sides * (bent + np.minimum(heights, 0))

    def log_slopes(self, outputs: Array) -> Array:
        heights = self.sides * (outputs - self.edges) / self.shifts
        return (self.powers - 1) * np.log1p(np.clip(heights, 0, 1e50)) - np.log(self.shifts)


def likeliest(design: Design, outputs: Array) -> Scales:
    """The first row of `outputs` is the centre's, and the others are those of the design."""
    edges = np.where(_SIDES > 0, outputs.min(axis=0), outputs.max(axis=0))
    heights = abs(outputs[:, None] - edges)
    typical = np.sort(heights, axis=0)[len(outputs) // 2]
    typical = np.maximum(typical, 1e-12 * np.ptp(outputs, axis=0)) + 1e-100
    every = Scales(_SIDES, edges, _SHIFTS * typical, _POWERS)
    bent = every(outputs[:, None])
    rises = (bent[1:] - bent[0]).reshape(len(bent) - 1, -1)
    misfits = ((design.residuals @ rises) ** 2).sum(axis=0).reshape(edges.shape)
    fits = every.log_slopes(outputs[1:, None]).mean(axis=0) - np.log(misfits + 1e-300) / 2
    fits *= max(design.freedom - 1, 0)
    fits[0] += tuning.BENT
    best, columns = fits.argmax(axis=0), np.arange(outputs.shape[1])
    return Scales(
        _SIDES[best, 0], edges[best, columns], every.shifts[best, columns], _POWERS[best, 0]
    )


def in_units(differences: Array, units: Array) -> Array:
    """An output that is constant nearby has a tiny unit, whose multiples must still be squared."""
    return np.clip(differences, -_FARTHEST * units, _FARTHEST * units) / units


@dataclass(frozen=True)
class Merit(State):
    """The value plus a price on the violation, each in units of its change within the region."""

    scales: Scales
    centre: Array  # on those scales
    units: Array
    lower: Array  # the limits of the outputs after the first, as `rises` gives them
    upper: Array
    price: float = 0.0

    @property
    def rounding(self) -> float:
        """The gain that is lost in the last digits of a feasible value."""
        noise = 1e-14 * abs(self.scales.edges[0]) / self.scales.shifts[0] / self.units[0]
        return 0.0 if self.violation(np.zeros(len(self.units))) else float(noise)

    def rises(self, outputs: Array) -> Array:
        return in_units(self.scales(outputs) - self.centre, self.units)

    def violation(self, rises: Array) -> Array:
        beyond = np.maximum(rises[..., 1:] - self.upper, self.lower - rises[..., 1:])
        return np.linalg.norm(np.maximum(beyond, 0), axis=-1)

    def __call__(self, rises: Array) -> Array:
        return rises[..., 0] + self.price * self.violation(rises)
