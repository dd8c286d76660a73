"""The tuning numbers of `portfolio`.

None is a paper's. They were chosen on instances 1 to 5 of the discrete track (docs/benchmarks.md).
A sweep is as many evaluations as there are single moves.
"""

# Each member's share of the evaluations is its weight times its success rate, plus a floor.
WEIGHTS = {"anneal": 4, "restart": 1.5, "model": 2, "survey": 0.1, "tabu": 3}
LEAST_SUCCESS, FADING = 0.08, 0.7
RUGGED_CHANGE = 0.12  # a descent from afar that changes a smaller share of the variables was stuck
RUGGED_SURVEY = 200  # the factor on the survey's share then
# With so many evaluations and sweeps, the method's own time matters more, and annealing's is least.
AMPLE_EVALUATIONS, AMPLE_SWEEPS, AMPLE_ANNEAL = 50_000, 400, 8
# While an exact model is within reach, restarts get this multiple of all shares. They go on up to
# a multiple of the data that it needs, which is larger once its error is small, or of the budget.
COLLECTING, SMALL_ERROR, NEEDS_IF_CLOSE, NEEDS, COLLECTING_SHARE = 4, 0.08, 2.5, 1.2, 0.35
WIDER, NARROWER = 1.6, 0.9  # a member's perturbation after it came back to the best, or got lost
COOLING_SWEEPS, COOLING_SHARE = 4, 0.4  # an annealing turn's length: sweeps, plus a share of all
SLOW_ACCEPTANCE = 0.06  # below this share of passing moves a descent ends, off plateaus
OPTIMA = 60  # how many are remembered for mixing

# Tabu search.
KICK = 0.1  # the share of the variables that change before it, at a perturbation of 1
TENURE = 0.12  # the typical longest ban, as a share of the variables
DISTRUST = 3.0  # errors are measured on the moves that are watched most, and are larger elsewhere
OVERTURNED = 0.12  # the share of a batch that may be expected to overturn a step
STEPS_A_PROBE = 4
ERROR_LIFETIME, FIRST_EXPOSURE = 60, 10.0  # probes, after which an error counts for 1/e

# The sparse model.
LEAST_ROWS, MOST_ROWS = 4, 100  # probes for each variable
WEAKEST_LINK = 0.003  # no pair is ever ruled out
PROBES_A_LINK, PROBES_A_TERM = 3.5, 1.2  # that would make it exact
EAGER_GROWTH, GROWTH, IDLE_GROWTH = 1.2, 1.35, 1.7  # of the history between fits
TRUSTED_ERROR = 0.02
SOLVER_WORK = 1.5e7  # to minimize it, in table cells read: about ten milliseconds
