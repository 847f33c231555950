"""Parts of a graph of expressions, evaluated in every state of their few variables."""

from ...arrays import Array
from ...jit.kernel import Kernel
from .propagation import Wiring, add_up, excess, operate


@Kernel
def tabulate(
    wiring: Wiring,
    memory: Array,
    sizes: Array,
    steps: Array,
    parts: tuple[Array, Array, Array, Array, Array],
    entries: Array,
) -> None:
    """Add each part to its table in `entries`, in which the last variable changes fastest.

    A part is a node times a coefficient, or whether a row is broken. `needs` has the nodes that it
    depends on, in rising order, so variables come first.
    """
    roots, coefficients, places, starts, needs = parts
    for part in range(len(roots)):
        root, cells, nodes = roots[part], 1, needs[starts[part] : starts[part + 1]]
        for node in nodes:
            cells *= sizes[node] if node < wiring.n else 1
        for cell in range(cells):
            stride = cells
            for node in nodes:
                if node < wiring.n:
                    stride //= sizes[node]
                    memory[node] = wiring.lower[node] + steps[node] * (cell // stride % sizes[node])
                else:
                    for side in range(2):
                        add_up(wiring, memory, wiring.operands[node - wiring.n, side])
                    memory[node] = operate(wiring, memory, node - wiring.n)
            if root > wiring.objective:
                add_up(wiring, memory, root)
                entries[places[part] + cell] += excess(wiring, root, memory[root]) > 0
            else:
                entries[places[part] + cell] += coefficients[part] * memory[root]
