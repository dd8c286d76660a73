"""The tuning numbers of `bayes`, beside the priors that stand with each kernel.

None is a paper's. They were chosen on the tuning instances of docs/benchmarks/bayes.md, and those
for noise on the tuning problems of docs/benchmarks/noise.md.
"""

# Fits and batches.
FEWEST_RESULTS, MOST_COLUMNS = 3, 2000
MOST_SEARCHES = 32  # for one batch; a larger one takes several points from each
MOST_EXPECTED = 4  # of the points from one search, that the models count on
# The models are fitted again when the results have grown by this share, or by this many.
GROWTH, NOISY_GROWTH, MOST_UNFITTED = 0.04, 0.08, 25
WIDE, COLUMNS_TO_DOUBLE_GROWTH = 20, 30  # with more columns, fits cost more and are made less often
COLD_CALLS, WARM_CALLS = 50, 25
CLUSTER_DIGITS = 3  # inputs that agree to so many are near copies of each other

# The bounded outputs. These were chosen on the constrained designs of docs/benchmarks/bayes.md.
GROUPS = 4  # kernels that they share
GROUP_GROWTH, GROUP_CALLS = 0.15, 15  # as GROWTH and WARM_CALLS, for those kernels
LATEST_COPIES = 3  # so many of the latest results are modelled even if they are near copies
TRANSFORM_COST = 2.0  # the log likelihood that a scale must gain over the linear one
DOUBT = 0.02  # the least deviation of a standardized output, one range away from the best point

# The design, and which points may be proposed.
# A model that is sure of the optimum would else fill a batch with near copies of it.
APART = 0.01  # of the range, in at least one column
MOST_RUNNING = 100
LARGEST_DESIGN, DESIGN_FOR_LABELS = 20, 8
TRIES = 40  # for each point of a design
MOST_SPREAD = 200  # points of a design; further ones are simply random

# Of a longer history only these are modelled, so that a suggestion's cost stops growing.
BEST, LATEST, SPREAD = 220, 60, 60

# The acquisition.
# Fitted to its own choices, a model is too sure of the labels that it has not tried. Its deviation
# counts up to so many times, as the share of nominal variables rises from a half to all.
DARING = 2.4
SCATTER = 0.3  # of a single success or failure about its smooth model
CAUTION, RECENT = 3.0, 20  # each failure among the latest results makes the chance count more
LEADERS, NEAR, ANYWHERE = 8, 130, 30  # points among which the optimum is sought, under noise

# The acquisition under noise.
DRAWS = 24  # from the posterior: the optimum of each is a rival
RIVALS_WEIGHT = 4.0  # of all together, beside the evaluated point as a rival itself
READINGS = 4  # are imagined: one alone seldom changes a choice, and would look worthless

# The search for its maximum.
SCORED_WHOLE = 4000
MOST_POLISHED = 40  # columns
MAXIMIZER_LEADERS, MAXIMIZER_NEAR, MAXIMIZER_ANYWHERE = 5, 200, 50
PARENTS, CHILDREN, GENERATIONS = 4, 100, 2
POLISH_CALLS = 25

# Among mostly labels it walks from the best point, by up to so many single changes.
CHANGES = 4
MOST_CHANGES_TRIED = 250  # for each
COLUMNS_PER_CHANGE = 40  # that is made at once
