"""A task with some columns fixed, and phases inside a composition."""

import numpy as np

import mixdice as md


def test_a_task_with_fixed_columns_judges_the_completed_points():
    variables = {"n": md.Integer(0, 9), "x": md.Real(0, 9), "c": md.Binary(when={"n": [7]})}
    study = md.Study(md.Space(variables, "n + x <= 10"), method="random")
    known = study.add({"n": 7, "x": 2.0, "c": 1}, 0)
    whole = study.store.search.task
    task, points = whole.fix(np.array([0]), np.array([7])), np.array([[2.0, 1], [8.0, 0]])
    assert (task.is_part, whole.is_part, len(task.layout)) == (True, False, 2)
    assert task.allowed(points).tolist() == [True, False]
    assert task.lookup(points).tolist() == [known.id, -1]
    assert task.active(points).all()
    assert 2.9 < task.repair(points, np.random.default_rng(0))[1, 0] <= 3
    other = whole.fix(np.array([0]), np.array([1])).fix(np.array([0]), np.array([8.0]))
    assert (other.columns.tolist(), other.active(points[:, 1:]).any()) == ([2], False)
    assert whole.select(np.array([1, 2])).allowed(points).all()


def test_a_method_hands_over_inside_a_composition():
    class Relay(md.methods.Random):
        def start(self, task, warm, rng):
            return len(warm)

        def update(self, task, state, results, rng):
            return state

        def hands_over(self, task, state):
            return not state and task.trials >= 20

        def describe(self, task, state):
            return state

    space = {"x": md.Real(0, 1), "b": md.Binary()}
    result = md.minimize(
        lambda p: p["x"] + p["b"], space, 400, method=md.methods.Compose(Relay(), "umda"), seed=0
    )
    assert result.model["continuous"] >= 20
