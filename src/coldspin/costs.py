"""Rough costs on one thread, written in nanoseconds and returned in seconds.

Untimed runs choose kernels and cut their work into pieces by these figures and never by the clock,
so that a seed fixes the result. Timed runs start from them and then measure. They are for x86-64
with AVX-512.
"""

from typing import Any

NS = 1e-9

SCANNED_STATE = 0.5 * NS
"""The cost per state of finding the least energy among all states."""
WEIGHED_STATE = 3 * NS
"""The cost of giving one state its Boltzmann factor."""
EVALUATED_STATE = 3000 * NS
"""The cost of one call of a quick Python function."""
GRAPH_ENTRY = 4 * NS
"""The cost per graph entry of evaluating a state with NumPy."""
GRAPH_LEVEL = 70_000 * NS
"""What each level of a graph adds to that."""
TABU_SWAPS = 3.5
"""An iteration of tabu search takes as long as trying this many swaps for each slot."""
SOFTPLUS = 0.6 * NS
GUIDED_VALUE = 50 * NS
LOGISTIC = 8 * NS
ELIMINATED_UNIT = 40_000 * NS
TABLE_CELL = 3 * NS
LOWEST_CELL = 10 * NS
"""The cost per cell of an elimination that finds the lowest state."""
REDUCED_TERM = 250 * NS
COMPONENT = 400_000 * NS
"""The cost of setting up the enumeration of one small component."""
TEAM_SHARE = 1000 * NS
"""The least work that pays for a meeting of the threads that share a sweep."""
CROSSOVER_ENTRY = 3 * NS
WEIGHTED_ENTRY = 2 * NS
"""The cost of a visit to one bit of one row, in a search that weights the rows."""
MET_SUM = 6 * NS
"""The cost of storing or looking up one sum in a meet-in-the-middle search."""
ANALYSED_TERM, ANALYSIS = 500 * NS, 2_000_000 * NS
"""The cost per term, and the fixed cost, of searching an energy for penalties."""
DRAWN_VALUE = 3 * NS
JUDGED_VALUE, JUDGED_NUMBER = 1.5 * NS, 8 * NS
"""The cost of keeping and judging one bit of a draw, and one variable of any other kind."""
LABELLED_VARIABLE = 2500 * NS
MEAN_VALUE = 12 * NS
"""The cost of making one continuous value in fresh memory and returning it."""
TEMPERED_UNIT = 12 * NS
"""The cost per unit that Gibbs thresholds and weights add to the sweep of a block."""
TALLIED_READ = 50 * NS
"""The cost of weighing one read and adding it to a histogram."""
ROUTE_MOVE = 6000 * NS
"""The cost of taking some ten items out of their lists and putting them back."""


def lane_sweep(n: int, entries: int, long_entries: int, field_bytes: float) -> float:
    """Estimate a sweep of a block of 64 replicas. Wider fields fill more vector registers."""
    visits = n * (5 + 4 * field_bytes)
    sums = (entries + 2 * long_entries) * (0.2 + 0.2 * field_bytes)
    return NS * (100 + visits + sums)


def count_sweep(n: int, slots: int) -> float:
    """Estimate a sweep of a block of 64 replicas that count their neighbours."""
    return NS * (300 + 2.9 * n + 0.45 * slots)


def plane_sweep(n: int) -> float:
    """Estimate a sweep of a block of 64 replicas whose couplings are a matrix of signs."""
    return NS * (100 + n * (18 + n / 40))


def sparse_flip(n: int, entries: int) -> float:
    return NS * (12 + 0.7 * entries / max(n, 1))


def dense_flip(n: int, field_bytes: int) -> float:
    return NS * (12 + n * field_bytes / 100)


def scalar_sweep(n: int, long_entries: int, flip: float) -> float:
    """Estimate a sweep of one replica, when about one visit in seven flips."""
    return 60 * NS + n * (1.5 * NS + flip / 7) + 1.5 * NS * long_entries


def class_sweep(n: int, entries: int) -> float:
    """Estimate a sweep of one replica by colour classes, when about one visit in seven flips. Rows
    that are too many for the cache come at the speed of memory."""
    return NS * (50 + 0.5 * n + 0.06 * entries + 0.4 * max(entries - 2**20, 0))


def panel_sweep(n: int, weight_bytes: int) -> float:
    """Estimate a sweep of one replica with a matrix, when about one visit in seven flips."""
    return NS * (80 + n * (2 + n * weight_bytes / 1600))


def constrained_visits(n: int, row_entries: int, long_entries: int) -> float:
    """Estimate what constraints add to the sweep of one replica."""
    return NS * (80 * n + 20 * row_entries + 5 * long_entries)


def general_sweep(n: int, entries: int) -> float:
    """Estimate a sweep of one replica of an expression graph, with a few links in each move."""
    return NS * (200 + 150 * n + 30 * entries)


def general_visit(slots: float) -> float:
    """Estimate one of its visits, in which the moves change so many nodes and forms."""
    return NS * (500 + 12 * slots)


def batch_visit(n: int, operations: int, entries: int) -> float:
    """Estimate scoring a batch of moves by one pass through a graph."""
    return NS * (800 + 4 * n + 6 * operations + entries)


def category_sweep(n: int, values: int, visits: float, guided: int) -> float:
    """Estimate a sweep of one replica of a sum of tables. Moving every variable would make `visits`
    visits to terms, and about one variable in seven moves."""
    return NS * (100 + 15 * n + 3 * values + 2 * visits / 7 + guided / 8)


def tabu_move(degree: float, colours: int) -> float:
    """Estimate a move of tabu search for a colouring, with some thirty vertices in conflict."""
    return NS * (150 + 2 * degree + 4 * colours)


def task_move(placed: int, steps: int, entries: int) -> float:
    """Estimate a move that builds a schedule anew, and scores it by a graph. A timeline has up to
    so many `steps`."""
    return NS * (300 + (60 + steps / 2) * placed + 4 * entries)


def tour_sweep(n: int) -> float:
    return NS * 200 * n


def swap(row_bytes: int, flows: float) -> float:
    """Estimate trying a swap in a quadratic assignment, with dense rows or `flows` per slot."""
    return NS * (6 + row_bytes / 64 + 3 * flows)


def balanced_sweep(n: int, entries: int, lookups: int, pairs: int, moves: int) -> float:
    """Estimate a sweep of 64 replicas of a graph, in which each variable changes `moves` times."""
    return NS * (200 + moves * (100 * n + 35 * entries + 60 * lookups + 3 * pairs))


def site_sweep(sizes: Any, work: Any, swaps: bool) -> float:
    """Estimate a sweep of 64 replicas of tables. Pricing a value of each variable takes `work`."""
    return NS * float((40 + 4 * work + 4 * sizes if swaps else 20 + sizes * (25 + work)).sum())


def swap_sweep(n: int, entries: int, is_small: bool) -> float:
    """Estimate a sweep of swaps in 64 replicas of bits. Small fields are decided by table."""
    return NS * (100 + (10 * n + 0.8 * entries if is_small else 30 * n + 2 * entries))


def cluster_move(n: int, links: int) -> float:
    """Estimate a cluster move of a block of 64 replicas, near a critical point."""
    return NS * (200 + 70 * n + 15 * links)


def rotation(n: int) -> float:
    """Estimate trying one rotation in an elimination tree."""
    return NS * (50 + n / 25)


def generation(size: int, n: int) -> float:
    return NS * (100_000 + 20 * size * n)


def results(reads: int, n: int, terms: int) -> float:
    """Estimate ranking and returning the reads. Past 2^25 values, memory comes a page at a time."""
    values = reads * n
    return NS * (0.8 * values + 4 * max(values - 2**25, 0) + 4 * -(-reads // 64) * terms)
