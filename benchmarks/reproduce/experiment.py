"""One call of `compare`, with the file that it resumes from."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import mixdice as md


@dataclass(frozen=True)
class Experiment:
    name: str
    methods: dict
    problems: dict
    budget: int
    seeds: int  # in the whole protocol
    short_seeds: int  # in two hours on two cores
    options: dict = field(default_factory=dict)

    def narrowed(self, pattern):
        """With only the problems whose labels match."""
        chosen = {label: x for label, x in self.problems.items() if re.search(pattern, label)}
        return replace(self, problems=chosen)

    def run(self, seed, folder, workers):
        # Both papers count a repeated point as an evaluation.
        options = {"storage": self._path(folder), "workers": workers, "repeats": True}
        md.compare(self.methods, self.problems, self.budget, [seed], **options, **self.options)

    def load(self, folder):
        """The recorded runs, on the instances that every method has finished."""
        runs = md.Comparison.load(*filter(Path.exists, [self._path(folder)])).runs
        by_key = {run.key: run for run in runs}
        groups = (
            [by_key.get((method, problem, seed)) for method in self.methods]
            for seed in range(self.seeds)
            for problem in self.problems
        )
        return md.Comparison(run for group in groups if None not in group for run in group)

    def _path(self, folder):
        return folder / f"{self.name}-{self.budget}.jsonl"
