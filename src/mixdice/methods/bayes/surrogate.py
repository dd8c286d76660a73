"""The Gaussian process of one output."""

import numpy as np

from mixdice._util.arrays import Array
from mixdice.methods.bayes.training_data import Output
from mixdice.models.regression.gp.kernel import Kernel
from mixdice.models.regression.gp.process import WARP, Posterior
from mixdice.models.regression.gp.warp import Warp
from mixdice.space import Layout


class Surrogate:
    """Predicts on the warped scale, where `limit` lies too."""

    def __init__(self, kind: type[Kernel], layout: Layout, output: Output, theta: Array) -> None:
        self._kind, self._layout, self.theta = kind, layout, theta
        self.output, self._warp = output, Warp(output.values)
        self._inputs, self.values = output.inputs, self._warp.apply(theta[WARP])[0]
        self.limit = None if output.limit is None else self._warp.forward(theta[WARP], output.limit)
        self._condition()

    def assume(self, inputs: Array) -> Array:
        """Goes on as if these inputs had given the predicted values, and returns those."""
        believed = self.posterior.predict(inputs)[0]
        self._inputs = np.vstack([self._inputs, inputs])
        self.values = np.append(self.values, believed)
        self._condition()
        return believed

    def unwarp(self, warped: Array) -> Array:
        return self._warp.invert(self.theta[WARP], warped)

    def kernel(self, inputs: Array) -> Kernel:
        return self._kind(self._layout.levels, self._layout.nominal, inputs)

    def _condition(self) -> None:
        assumed = len(self.values) - len(self.output.values)
        self.posterior = Posterior(self.kernel(self._inputs), self.theta, self.values, assumed)
