"""The parts that the sweep kernels are built from."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coldspin.arrays import pack, unpack
from coldspin.jit.simd.acceptance import Rule, accept_by_table, make_table, minus_log, new_dice
from coldspin.jit.simd.native import add_where, in_lane_order
from coldspin.jit.simd.random import draw_bytes, seeded
from coldspin.jit.simd.vectors import load, splat, store


@numba.njit
def logarithms(values, out):
    for at in range(0, len(values), 64):
        store(out, at, minus_log(load(values, at, 64), 31))


def test_the_logarithm_is_accurate_over_every_uniform_draw():
    values = np.geomspace(1, 2**31, 64 * 4000).astype(np.float32)
    out = np.empty_like(values)
    logarithms(values, out)
    assert np.abs(out + np.log(values.astype(float) / 2**31)).max() < 4e-6


@numba.njit
def generate(state, out):
    generator = seeded(np.uint64(5), 2, 3)
    store(state, 0, generator[0])
    store(state, 8, generator[1])
    for at in range(0, len(out), 64):
        generator, bits = draw_bytes(generator)
        store(out, at, bits)


def test_each_lane_is_romu_duo_junior():
    state, out = np.empty((2, 8), np.uint64), np.empty(64 * 50, np.uint8)
    generate(state, out)
    assert len(np.unique(state)) == 16
    for lane, (x, y) in enumerate(state.T.tolist()):
        for drawn in out.view(np.uint64)[lane::8].tolist():
            assert drawn == x
            mixed = (y - x) % 2**64
            x, y = 15241094284759029579 * y % 2**64, (mixed << 27 | mixed >> 37) % 2**64


@numba.njit
def count_accepted(rule, temperature, deltas, draws, scratch, counts):
    dice, table = new_dice(seeded(np.uint64(1), 0, 0)), make_table(rule, temperature, scratch)
    for _ in range(draws):
        dice, mask = accept_by_table(dice, rule, temperature, table, load(deltas, 0, 64))
        for lane in range(64):
            counts[lane] += (mask >> np.uint64(lane)) & np.uint64(1)


@pytest.mark.parametrize(
    ("temperature", "deltas"),
    [
        (2.1, range(-2, 30)),  # Past the table's end.
        (0.6, range(16)),
        (0.085, [1]),  # A chance of 8e-6, below the table's last bit.
        (9.0, range(-15, 16)),
    ],
)
@pytest.mark.parametrize("gibbs", [False, True])
def test_table_acceptance_has_the_rules_probabilities(temperature, deltas, gibbs):
    draws, counts = 2_000_000, np.zeros(64, np.uint64)
    lanes = np.resize(np.array(deltas, np.int8), 64)
    count_accepted(Rule(gibbs, 0.05), temperature, lanes, draws, np.empty(32, np.uint8), counts)
    for delta in deltas:
        chance = np.exp(-0.05) if delta == 0 else min(1, np.exp(-delta / temperature))
        chance = 1 / (1 + np.exp(delta / temperature)) if gibbs else chance
        trials = draws * np.count_nonzero(lanes == delta)
        deviation = np.sqrt(trials * chance * (1 - chance))
        assert abs(int(counts[lanes == delta].sum()) - trials * chance) <= 5 * deviation + 2


@numba.njit
def add_masked(masks, values, out):
    total = splat(0, out.dtype, 64)
    for k in range(len(masks)):
        total = add_where(masks[k], total, values[k])
    store(out, 0, in_lane_order(total))


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_masked_sums_wrap_around_in_each_lane(dtype):
    generator, out = np.random.default_rng(0), np.empty(64, dtype)
    masks = generator.bit_generator.random_raw(50)
    values = generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 50, dtype)
    add_masked(masks, values, out)
    assert np.array_equal(out, (unpack(masks[None], 64) * values).sum(axis=1, dtype=dtype))


@given(st.integers(0, 200), st.integers(0, 20))
def test_packing_round_trips(count, n):
    bits = np.random.default_rng(count).integers(2, size=(count, n), dtype=np.int8)
    assert np.array_equal(unpack(pack(2 * bits - 1), count), bits)
