"""A project as a shop: tasks on one machine each, and a last time that the objective rises with."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..dependence import NONE, SEVERAL, sole_of, sources_of
from ..instance import Instance
from ..views import cached_view
from .project import BEGIN, DEMANDS, END, LINE, Arcs, Project, project_of

_MOST_OPTIONS = 256


class Shop(NamedTuple):
    """Arcs hold the gap from one end to the next start. Each time has a range of `options`, each
    with a machine and a duration, and its variable in `modes` picks one, from its lowest value on.

    A time that needs no machine has the last. If it `is_pure`, only the `last` time matters.
    """

    arcs: Arcs
    options: Array
    machines: Array
    durations: Array
    modes: Array
    last: int
    is_pure: bool


@cached_view
def shop_of(instance: Instance) -> Shop | None:
    project = project_of(instance)
    if project is None or (last := _last_of(project)) is None:
        return None
    (times, graph, rest), size = project, len(project.times.columns)
    counts, domains, (starts, before, places) = np.diff(times.uses), graph.domains, times.arcs
    if times.width > 1 or counts.max() > 1 or counts[0]:
        return None
    users, after = np.flatnonzero(counts), np.repeat(np.arange(size), np.diff(starts[0]))
    before, amounts = before[0].astype(np.int64), graph.forms.taken(graph.rows)
    sources, modes = sources_of(graph, domains.sizes > 1), np.full(size, NONE)
    rows = amounts.taken(np.arange(len(before), amounts.size))
    modes[users] = sole_of(rows.grouped(len(users)), sources)
    lagged, own = sole_of(amounts.taken(places[0]), sources), modes[modes != NONE]
    if (
        SEVERAL in own
        or len(np.unique(own)) < len(own)
        or ((lagged != NONE) & (lagged != modes[before])).any()
    ):
        return None
    choices = np.where(modes == NONE, 1, domains.sizes[modes])
    if choices.max() > _MOST_OPTIONS or not (domains.is_plain & (domains.strides == 1))[own].all():
        return None
    values = graph.values(
        np.minimum(domains.lower + np.arange(choices.max())[:, None], domains.upper)
    )
    uses = values[:, 1 + len(before) :].reshape(len(values), len(users), -1)
    durations, machines = (
        np.zeros((len(values), size)),
        np.full((len(values), size), len(times.lines) - 1),
    )
    durations[:, users], demands, capacities = (
        whole(uses[..., END]),
        uses[..., DEMANDS],
        uses[..., -1],
    )
    is_idle = durations[:, users] <= 0
    machines[:, users] = np.where(is_idle, machines[:, users], np.rint(uses[..., LINE]))
    gaps = whole(values[:, 1 + places[0]]) - durations[:, before]
    is_unary = (demands <= capacities) & (capacities < 2 * demands.min())
    if (
        uses[..., BEGIN].any()
        or durations.min() < 0
        or not is_unary.all()
        or (is_idle != is_idle[0]).any()
    ):
        return None
    leads_on = (np.diff(starts[1]) > 0) | (counts > 0)
    if np.ptp(gaps, axis=0).any() or gaps[0, (before > 0) & leads_on[after]].min(initial=0) < 0:
        return None
    # A task need not be tied to the last time if one after it is.
    is_tied = np.isin(np.arange(size), before[(after == last) & (gaps[0] >= 0)])
    is_implied = (
        (after == last) & np.isin(before, before[is_tied[after]]) & (gaps[0] == 0) & (before > 0)
    )
    is_option = np.arange(len(values)) < choices[:, None]
    outputs = rest.forms.taken(np.append(rest.objective, rest.rows))
    return Shop(
        arcs=Arcs.of(before[~is_implied], after[~is_implied], gaps[0, ~is_implied], size),
        options=np.append(0, choices.cumsum()),
        machines=machines.T[is_option].astype(np.uint32),
        durations=durations.T[is_option],
        modes=modes,
        last=last,
        is_pure=len(outputs.nodes) == 1 and bool((times.lower < times.upper)[1:].all()),
    )


def whole(amounts: Array) -> Array:
    """Round times up, as the kernels do."""
    return np.ceil(amounts - 1e-12 * np.abs(amounts))


def _last_of(project: Project) -> int | None:
    """Return the time that the objective reads and that comes after most tasks, if there is one."""
    times, found = project.times, None
    starts, before = times.arcs.starts[0], times.arcs.others[0]
    ends = np.flatnonzero(times.is_read & times.is_regular & (np.diff(times.arcs.starts[1]) == 0))
    if len(ends):
        found = int(ends[np.diff(starts)[ends].argmax()])
        is_before = np.arange(len(times.columns)) == found
        for time in range(found, 0, -1):
            is_before[before[starts[time] : starts[time + 1]]] |= is_before[time]
        if 2 * is_before[np.diff(times.uses) > 0].sum() <= times.uses[-1]:
            return None
    return found
