"""Damaged iterator states and layouts: `python -m tests.fuzz_states --seconds 60`."""

import argparse
import copy
import json
import random
import time
from collections import Counter
from functools import cache

import minddata as ds
from tests.fixtures.states import make

ODD_VALUES = [None, True, -1, 0, 1, 2, 1.5, 2**31, 2**63, 10**30, float("nan"), "", "1", [], {}]
LAYOUT_PIECES = [*"NCHWbx?.,[] _0\n\0é²ß", "...", "[", "]", ",", "batch", "CHANNELS"]


def _slots(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])


def damaged(state, rng):
    if rng.random() < 0.3:
        text = list(json.dumps(state))
        text[rng.randrange(len(text))] = rng.choice('0123456789-e."')
        try:
            return json.loads("".join(text))
        except ValueError:
            return "".join(text)
    root = [copy.deepcopy(state)]
    for _ in range(rng.randint(1, 3)):
        slots = list(_slots(root))
        (owner, key), (other, its_key) = rng.choice(slots), rng.choice(slots)
        step = owner[key] + rng.choice([-1, 1]) if type(owner[key]) is int else [owner[key]]
        owner[key] = copy.deepcopy(rng.choice([*rng.sample(ODD_VALUES, 2), step, other[its_key]]))
        if owner is not root and rng.random() < 0.2:
            del owner[key]
    return root[0]


@cache
def _case(name):
    return make.iterator_of(make.RESUMED[name]), make.read(name)


def try_state(seed):
    """A state is refused, or gives exactly the rows of the whole one."""
    rng = random.Random(seed)
    iterator, saved = _case(rng.choice(list(make.RESUMED)))
    try:
        iterator.load_state_dict(damaged(saved["state"], rng))
    except ds.ResumeError:
        return "state refused"
    assert make.epoch(iterator) == saved["rest"], seed
    return "state unharmed"


def try_layout(seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices(LAYOUT_PIECES, k=rng.randint(0, 6))) for _ in range(2)]
    layouts = []
    try:
        for text in texts:
            layouts.append(ds.Layout(f"[{text}]" if rng.random() < 0.2 else text))
        order = layouts[0].permutation(layouts[1], rank := rng.randint(0, 6))
    except ValueError as error:
        assert "layout" in str(error), seed
    else:
        assert sorted(order) == list(range(rank)), seed
    assert [ds.Layout(str(each)) for each in layouts] == layouts, seed
    return "layout parsed" if layouts else "layout refused"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    end, outcomes, seed = time.monotonic() + parser.parse_args().seconds, Counter(), 0
    while time.monotonic() < end:
        outcomes.update([try_state(seed), try_layout(seed)])
        seed += 1
    print(dict(outcomes))
