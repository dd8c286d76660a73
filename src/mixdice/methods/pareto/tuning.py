"""The tuning numbers of `pareto`.

None is a paper's. They were chosen on the problems of docs/benchmarks/pareto.md.
"""

GENERATION = 32
ARCHIVE = 150
FITTED_BEST, FITTED_RECENT = 80, 160
SCREENED_SHARE = 0.65  # the other children explore where the forecast would not
ROUNDS, CANDIDATES_PER_CHILD = 3, 4
MOST_SCREENED, MOST_SCREENED_COLUMNS = 200, 2000
MOST_CONTENDERS = 1000
NEIGHBOURS = 18
SHARE_OF_NEIGHBOURS = 0.7  # among mates; the others come from anywhere on the front
SHARE_OF_RESETS = 0.4  # they find the other pieces of a broken front
