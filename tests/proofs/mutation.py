"""Seeded damage to JSON values, bytes and arrays."""

import copy
import json

import numpy as np

VALUES = [
    *(None, True, False, 0, 1, -1, 2, 3, 0.5, -0.0, 1e-320, 1e39, 1e308, -1e308, float("nan"), float("inf")),
    *(2**31, 2**40, 2**63, -(2**63) - 1, 10**30, 10**400),
    *("", " ", "x", "1", "inf", "NaN", "é", "\0", "\ud800", "../m", "%d", "{0}", "x" * 5000, "2024-13-45"),
    *([], {}, [[]], [None], [0], ["x"], [[0], [1, 2]], {"": None}, {"indices": [-1], "values": [1]}),
    json.loads("[" * 300 + "]" * 300),
]
BYTES = [b"", b"\0", b"\xff", b"\xef\xbb\xbf", b"\r", b"\n", b"\r\n", b"1e999", b"9" * 30, b"[" * 2000]
BYTES += [bytes([each]) for each in b' \t"\\,;:.-[]{}%']


def mutate_json(value, random):
    """A copy with one value replaced, removed, repeated or wrapped."""
    root = [copy.deepcopy(value)]
    parent, key = root, 0
    while isinstance(child := parent[key], dict | list) and child and random.random() < 0.9:
        parent, key = child, random.choice(list(child) if isinstance(child, dict) else range(len(child)))
    action = random.random()
    if action < 0.1 and parent is not root:
        del parent[key]
    elif action < 0.2 and isinstance(parent, list):
        parent.append(child)
    elif action < 0.25:
        parent[key] = [child]
    elif action < 0.5 and type(child) is int:
        parent[key] = child + random.choice([-1, 1, 64])
    else:
        parent[key] = random.choice(VALUES)
    return root[0]


def mutate_bytes(content, random):
    start = random.randrange(len(content) + 1)
    end = start + random.choice([0, 0, 1, 1, 8, len(content)])
    filling = random.choice([*BYTES, random.randbytes(3), content[start:end] * 2])
    return content[:start] + filling + content[end:]


def mutate_array(array, random):
    action = random.randrange(12)
    if action < 6 and array.size:
        if array.dtype.kind in "iu":
            limits = np.iinfo(array.dtype)
            choices = [0, 1, 127, limits.min, limits.max, min(int(array.max()) + 1, limits.max)]
        else:
            choices = [0, -1, 1e38, -1e38, np.nan, np.inf, 1e308 if array.itemsize == 8 else 1]
        array = array.copy()
        array.flat[random.randrange(array.size)] = random.choice(choices)
        return array
    array = np.atleast_1d(array)
    with np.errstate(all="ignore"):
        retyped = array.astype(random.choice(["f4", "f8", "i4", "i8", "u1", "?"]))
    doubled = np.concatenate([array, array])
    return random.choice(
        [array[:0], array[1:], array[..., 1:], array[::-1], array[None], array.T, doubled, retyped]
    )
