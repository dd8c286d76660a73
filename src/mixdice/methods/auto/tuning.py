"""The tuning numbers of `auto`, chosen on the tuning problems of docs/benchmarks/practice.md."""

FEW_LEVELS = 8  # with more, an ordered variable is better searched as a number

# Turns. The members are `bayes`, the method for large budgets, refinement, neighbours and restarts.
OPENING, OPENING_PER_COLUMN, LONGEST_OPENING = 4.0, 0.6, 20.0
TURN, TURN_SHARE = 5.0, 0.04  # at least so many points, and this share of all so far
ROUNDS = 2.0  # and so many for each worker
LONGEST_TURN = 20.0  # of a costly member
WEIGHTS = 2.5, 0.7, 3.0, 0.9, 0.65
LEVELS_PENALTY = 1.5  # refinement's log weight is less by this times the share of discrete columns
WORKERS_TO_HALVE = 3.0  # so many further workers halve the weight of refinement
LIMITS_PENALTY = 4.0  # divides the weight of `bayes` where there are constraints
FLOORS = 0.15, 0.25, 0.08, 0.15, 0.15  # added to a member's success, so that none is given up
MEMORY, MEMORY_SHARE = 12.0, 0.2  # the points over which success fades, and a share of all its own
REWARD_POWER = 0.35  # of a gain's rate over the fastest of the others
RATE_FADING, RATE_MEMORY = 0.3, 20.0  # in each own turn, and the points in which it fades to 1/e
FIRST_SUCCESS, SHARPNESS = 0.4, 2.0  # a share grows with this power of the success

# How long the costly members last: `bayes` in points, and local searches in steps without a gain.
BAYES_LIFE, LIFE_PER_MOVE, LONGEST_LIFE = 75.0, 2.5, 210.0
NOISY_LIFE, FRONT_LIFE = 150.0, 100.0
REFINEMENT_LIFE, EXCURSION_LIFE = 350.0, 250.0
FORGIVEN_BAYES, FORGIVEN = 0.65, 0.8  # the share of a success that does not count
CHEAP_FOR_BAYES, CHEAP_FOR_LOCAL = 7000, 12_000  # budgets from which they last less long
COLUMNS_TO_DOUBLE_COST = 50
LARGE_FROM = 1.5  # lives of `bayes`
NEIGHBOURS_FROM, RESTARTS_FROM = 5.0, 13.0  # points for each ordered column, and five more

# The model sees so many results, which lie closer together the better they are.
MODELLED, FOCUS = 100, 1.5
RECALLED = 2000  # results that a member looks through when its turn begins

# Local searches.
SWEEPS_TO_PAY, STEPS_AFTER_PROBES = 1.5, 3
FIRST_RADIUS, RESTART_RADIUS, JUMP_RADIUS = 0.12, 0.12, 0.04
# An excursion ends after so many steps in a row, of which it would need so many to catch up.
NEIGHBOUR_PATIENCE, RESTART_PATIENCE = 2, 4
NEIGHBOUR_LAG, RESTART_LAG = 5.0, 10.0
