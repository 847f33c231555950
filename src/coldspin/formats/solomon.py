"""Solomon's layout for routes with time windows: the fleet, and then a row for each site."""

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..expression.sequences import MAX_ITEMS
from ..problem import Problem
from .deliveries import Deliveries, euclidean, routing_problem
from .text import Text
from .triplets import NUMBER
from .words import Words

_MOST_HEADING_WORDS = 200


def _skip_headings(words: Words, last: str) -> None:
    """Go past the word `last` and the headings that follow it."""
    is_seen = False
    for _ in range(_MOST_HEADING_WORDS):
        if is_seen and words.more() and NUMBER.match(words.ahead()[0]):
            return
        is_seen |= words.word(f"the table under {last}").upper().startswith(last)
    raise InputError(f"a Solomon file has a table under the heading {last}, and this has none.")


def read_solomon(text: Text, maximize: bool, rounding: str = "tenths") -> Problem:
    words, rows = Words(text), dict[int, Array]()
    _skip_headings(words, "VEHICLE")
    if not (vehicles := words.count("the number of vehicles")):
        raise words.error("there are no vehicles.")
    (capacity,) = words.numbers(1, "the capacity", least=0)
    _skip_headings(words, "CUST")
    while words.more():
        if (site := words.count("the number of a customer")) in rows:
            raise words.error(f"customer {site} is listed twice.")
        if len(rows) > MAX_ITEMS:
            raise words.error(f"there are more customers than the limit of {MAX_ITEMS:,}.")
        place = words.numbers(2, f"customer {site}")
        rows[site] = np.append(place, words.numbers(4, f"customer {site}", least=0))
        if rows[site][3] > rows[site][4]:
            raise words.error(f"customer {site} is due before it is ready.")
    numbers = sorted(rows)
    table = np.array([rows[site] for site in numbers]).T
    distances = euclidean(table[:2], rounding)
    given = Deliveries(numbers, 0, distances, table[2], capacity, vehicles, table[5], table[3:5])
    return routing_problem(given, maximize)
