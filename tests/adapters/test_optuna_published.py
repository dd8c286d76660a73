"""The tests that Optuna publishes for samplers."""

from functools import partial

import pytest

from mixdice.adapters.optuna import MixdiceSampler

published = pytest.importorskip("optuna.testing.pytest_samplers")


class TestPublished(
    published.BasicSamplerTestCase,
    published.RelativeSamplerTestCase,
    published.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        # They check the sampler's conduct, which is the same with the cheapest method.
        return partial(MixdiceSampler, seed=0, method="random")
