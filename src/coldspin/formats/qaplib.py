"""QAPLIB: n, then the matrices A and B. The objective is the sum of A[i, j] B[p[i], p[j]]."""

from ..expression import lookup
from ..expression.domains import Kind
from ..expression.variables import labelled
from ..problem import Problem
from .text import Text
from .triplets import NUMBER
from .words import Words

# Each pair is a lookup, and takes about 200 bytes while the problem is built.
MAX_SIZE = 3000


def _skip_remarks(words: Words, n: int) -> None:
    """Skip the optimum and the best known value, or text, that may follow the size.

    More numbers are the start of matrix A. Two may be a whole row, and then their count decides.
    """
    rest = words.on_this_line()
    are_entries = len(rest) > 2 or (len(rest) >= n and len(words.ahead()) == 2 * n * n)
    if not (are_entries and all(map(NUMBER.match, rest[:3]))):
        words.rest_of_line()


def read_qaplib(text: Text, maximize: bool) -> Problem:
    words = Words(text)
    words.skip_title(NUMBER)
    if not 1 <= (n := words.count("the size n")) <= MAX_SIZE:
        raise words.error(f"the size is {n:,}; it may be 1 to {MAX_SIZE:,}.")
    _skip_remarks(words, n)
    a, b = (words.numbers(n * n, f"matrix {name}").reshape(n, n) for name in "AB")
    words.check_end(f"the two matrices of {n} by {n}")
    place = labelled(range(n), Kind.PERMUTATION, 0, n - 1)
    return Problem.from_expression((a * lookup(b, place[:, None], place[None, :])).sum(), maximize)
