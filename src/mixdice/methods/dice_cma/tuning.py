"""The tuning numbers of `dice-cma`.

None is a paper's; those of CMA-ES itself are in the model. They were chosen on instances 1 to 5 of
the mixed track (docs/benchmarks.md), and the two for noise on noisy forms of its functions.
"""

# The surrogate is used for so many evaluations. A very large budget means that they are cheap, and
# the surrogate's time would dominate.
MODELLED, LARGE_BUDGET, MODELLED_OF_LARGE = 20_000, 100_000, 2000
LEAST_QUALITY = 0.65  # the rank correlation from which it is trusted
SCREENED = 40  # samples in a generation that it ranks, at least
MOST_SCREENED_GENERATIONS = 3  # for one batch of results
MOST_TRIALS, TRIALS_PER_COEFFICIENT = 250, 3  # that it is fitted to
NEWTON_RADIUS = 3.0  # in typical steps of the Gaussian
EVALUATED_SHARE = 0.2  # of a screened generation for each free variable, at least
EXPLORATION_POINTS = 2  # in such a generation, which try other discrete values
NEAREST_TRIED = 100  # the trials among which discrete values count as tried
NOISY_QUALITY, NOISY_WIDENING = 0.5, 1.05  # under noise, a worse surrogate widens the Gaussian

# Scales, in the unit cube. Only the ratio of the labels' means to theirs matters.
LARGEST_SCALE, LABEL_SCALE = 0.3, 0.3
FAVOURED_LEAD, FIXED_LEAD = 2.1 * LABEL_SCALE, 10 * LABEL_SCALE  # of a label over the others
NARROW_CELLS, MARGIN_CELLS, FIXED_CELLS = 0.4, 0.26, 0.08  # scales of an ordered coordinate
LEAST_ACTIVITY = 0.4  # of a coordinate that still varies
LABEL_RATE = 0.4  # at 1, categories are decided before the numbers can tell them apart
REPAIR_PENALTY = 0.3
DIAGONAL_ABOVE = 150  # coordinates

# The end of a run.
PROGRESS_WINDOW, CLOSER = 6, 0.7  # generations; how much nearer their median must come to the best
HOPELESS_GAIN = 0.05  # of the distance to the best of earlier runs
STABLE_LEVELS = 5  # evaluations for each variable without a better level, before levels are fixed
POLISH_GAIN = 0.01  # of the spread at fixing: smaller gains are only polish
# Polish may take so many evaluations, plus a share of those used or, if less, of the budget.
LEAST_POLISH, POLISH_OF_USED, POLISH_OF_BUDGET, RESUMED_POLISH_OF_BUDGET = 50, 0.25, 0.025, 0.1
FINAL_POLISH_FROM = 0.85  # of the budget
RETRACED_SCALE = 0.1  # of its first scales

# Restarts.
REHEATS = 2  # for each cold start
POPULATION_GROWTH, MOST_POPULATION_FACTOR = 1.5, 100  # at each cold start
FIRST_HEAT, HEAT_STEP, MOST_HEAT = 1.5, 1.5, 50
REHEATED_CELLS, REFITTED_SCALE = 0.35, 0.01
FIRST_REACH, REACH = 0.05, 0.4  # of a cold start's mean from the centre
OPTIMA, RECALLED = 8, 10_000  # how many of the latest optima and results are remembered

# The local search tries so many moves of a real and of an ordered variable, and so many sweeps.
REAL_MOVES, ORDERED_MOVES, SWEEPS = 3, 2, 1.2
