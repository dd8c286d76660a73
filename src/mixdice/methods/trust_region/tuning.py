"""The tuning numbers of the local search. Lengths are shares of the region's radius.

They were chosen on the tuning problems of docs/benchmarks/practice.md.
"""

MOST_COLUMNS = 256  # that one search moves

# The models are fitted to this share of the points that a full quadratic needs, but at most so
# many, and at least so many for each column.
POINTS, MOST_POINTS, SWEEPS = 0.8, 100, 3.0
BENT = 1.3  # the log likelihood that a transform must gain over none
OTHER = 2.0  # the distance of a point that differs in a column which the search does not move

# Probes measure the slopes whose variance is above DOUBT. Below POISED, a failed step is the
# fault of the region's size.
DOUBT, POISED = 0.08, 0.6
PROBE, FIRST_PROBE = 1.2, 0.8
LIMITED_PROBE = 0.3  # a factor, while a constraint is active
FINE_PROBES = 30.0  # with more columns they get shorter, towards finite differences
PROBED_SHARE, WIDE = 0.05, 150.0  # of the columns at a time; all of so many
PROBES_PER_RETRY = 12.0  # so many probes are put off for one more step
ASIDE = 1.0  # how far further workers stray from the step

# The radius. A step is good or poor by the share of its forecast that it gains.
GOOD, POOR = 0.4, 0.1
SHORT, TINY = 0.4, 0.01
GROWTH, MOST_LOSS, UNPOISED_LOSS, IDLE_SHRINKING = 1.7, 0.3, 0.08, 0.2
FOLLOW = 1.5  # after a change of level, over the length of that change

# The shape.
RESHAPING, LIMITED_RESHAPING = 0.1, 0.07  # the power of the curvature by which a step changes it
LINEAR, FLOOR = 0.005, 0.1  # added to each curvature: a constant, and a share of their median

# Constraints.
INSET = 0.5  # a step aims this share of the present violation inside the limits
PRICE, LEAST_PRICE = 2.3, 1.5  # of a violation, over the multipliers

# Levels.
REACH = 2.0  # a level may change if its neighbour is within so many radii
ROUNDINGS = 40  # that are tried of a step
