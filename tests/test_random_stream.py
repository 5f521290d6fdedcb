"""Saved states depend on every shuffle and draw, so those must never change."""

import inspect

import numpy as np
import pytest

from minddata import transforms, vision
from minddata.ops.base import Transform
from tests.fixtures.states import make

GAMMA, MODULUS = 0x9E3779B97F4A7C15, 2**64


def mix(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % MODULUS
    z = (z ^ z >> 27) * 0x94D049BB133111EB % MODULUS
    return z ^ z >> 31


def splitmix64(state, count):
    return [mix(state := (state + GAMMA) % MODULUS) for _ in range(count)]


def labelled(*labels, key=0):
    for label in labels:
        key = mix(key ^ splitmix64(0, label + 1)[-1])
    return key


def shuffled(count, key):
    return sorted(range(count), key=splitmix64(key, count).__getitem__)


def test_this_splitmix64_gives_the_published_values():
    assert splitmix64(1234567, 2) == [6457827717110365317, 3203168211198807973]


@pytest.mark.parametrize("epoch", [0, 1])
def test_the_recorded_orders_follow_from_splitmix64(epoch):
    recorded = {n: o["epochs"][epoch] for n, o in make.read("orders").items() if n != "groups"}
    key = labelled(make.SEED, epoch)
    assert recorded["shuffled source"] == shuffled(20, key)
    assert recorded["shard"] == (shuffled(20, labelled(0, epoch)) * 2)[2:21:3]
    assert recorded["seeded split"] == sorted(shuffled(20, labelled(9, 7, 7))[15:])
    assert recorded["with replacement"] == [(n >> 11) * 20 >> 53 for n in splitmix64(key, 20)]
    passes = [shuffled(6, labelled(1002, number, key=key)) for number in range(3)]
    assert recorded["repeat"] == [x for each in passes for x in each]


def test_the_recorded_flips_follow_from_splitmix64():
    rows = splitmix64(labelled(make.SEED, 0, 0), 6)
    is_flipped = [mix(row ^ mix(GAMMA)) < 2**63 for row in rows]
    sketches = make.read("draws")["RandomHorizontalFlip"]["sketches"]
    assert [left > right for left, right, *_ in sketches] == is_flipped


@pytest.mark.parametrize("name", make.ORDERS)
def test_orders_and_fingerprints_are_as_recorded(name):
    assert make.order_of(name) == make.read("orders")[name]


def test_the_shuffle_of_row_groups_is_as_recorded():
    assert make.order_of_groups() == make.read("orders")["groups"]


@pytest.mark.parametrize("name", make.OPS)
def test_draws_and_fingerprints_are_as_recorded(name):
    found, recorded = make.draws_of(name), make.read("draws")[name]
    assert np.ptp(recorded["sketches"], axis=0).max() > 4  # or the sketch would show no draw
    assert np.abs(np.subtract(found["sketches"], recorded["sketches"])).max() <= 2
    assert found["plan"] == recorded["plan"]


def test_every_random_op_is_recorded():
    public = (vars(vision) | vars(transforms)).items()
    ops = {n: v for n, v in public if inspect.isclass(v) and issubclass(v, Transform)}
    names = {n for n, v in ops.items() if "Random" in n or getattr(v, "is_random", False) is True}
    assert names <= set(make.OPS)
