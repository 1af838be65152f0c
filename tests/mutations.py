"""Seeded damage that knows each format's structure, for the readers in Python. PYTEST_DONT_REWRITE"""

import copy
import math
import re
import struct
from xml.etree import ElementTree

INTEGERS = [0, 1, -1, 2, 3, 255, 256, 4097, 2**31 - 1, 2**31, -(2**31), 2**32, 2**63 - 1, -(2**63), 2**64]
REALS = [math.nan, math.inf, -math.inf, 0.0, -1.0, 0.5, 1e-9, 1e-40, 1e-300, 1e5, -1e10, 1e29, 3e38, 1e39, 1e300]
# None of these is an address, so no damaged file leads to a download.
TEXTS = ["", " ", ".", "/", "%s%n", "é\n", "²", "x" * 5000, "/a" * 300, "0 0 0", "1e999", "=", "::", "world", "true"]
NUMBER = re.compile(r"(?<![\w.])-?\d[\d.e-]*")


def of_text(rng, text):
    at = rng.randint(0, len(text))
    if (numbers := list(NUMBER.finditer(text))) and rng.random() < 0.8:
        old = rng.choice(numbers)
        return f"{text[: old.start()]}{rng.choice(INTEGERS + REALS)}{text[old.end() :]}"
    return rng.choice([text[:at], text[:at] + rng.choice(TEXTS) + text[at:], rng.choice(TEXTS)])


def of_bytes(rng, data):
    at = rng.randrange(len(data))
    stray = rng.choice([b"", b"\0", b"\xff", b"\n", b"\r", b'"', b",", b"[", data[at : at + 40] * 50])
    return rng.choice([data[:at], data[:at] + stray + data[at + 1 :]])


def of_words(rng, data, head=0):
    """Puts extreme numbers of 1 to 8 bytes anywhere, and half of the time in the first `head` bytes."""
    data, end = bytearray(data), rng.choice([head or len(data), len(data)])
    for _ in range(rng.choice([1, 2, 100 if end > head else 1])):
        whole = (rng.choice(INTEGERS) % 2**64).to_bytes(8, "little")[: rng.choice([1, 2, 4, 8])]
        new, at = rng.choice([struct.pack("<f", rng.choice(REALS[:-2])), whole]), rng.randrange(end)
        data[at : at + len(new)] = new
    return bytes(data)


def of_csv(rng, data):
    if rng.random() < 0.2:
        return of_bytes(rng, data)
    rows = [line.split(",") for line in data.decode().splitlines()]
    column, first = rng.randrange(len(rows[0])), rng.choice([0, 1, rng.randrange(len(rows))])
    new = of_text(rng, rows[first][column])
    for row in rows[first : first + rng.choice([1, 1, 50, len(rows)])]:
        row[column] = new
    rows = rng.choice([rows] * 6 + [rows[: rng.randrange(8)], rows[:1] + rows[:0:-1], rows + rows[1:], rows[::200]])
    return "".join(",".join(row) + "\n" for row in rows).encode()


def of_feed(rng, data):
    end = 8 + int.from_bytes(data[4:8], "little")
    if rng.random() < 0.3:
        return data[:end] + of_words(rng, data[end:])
    head = of_text(rng, data[8:end].decode()).replace("nan", "NaN").encode()
    return data[:4] + struct.pack("<I", len(head)) + head + data[end:]


def of_xml(rng, data):
    if rng.random() < 0.05:
        return of_bytes(rng, data)
    root = ElementTree.fromstring(data)
    for _ in range(rng.choice([1, 1, 2, 3])):
        pairs = [(parent, child) for parent in root.iter() for child in parent] or [(root, root)]
        (parent, element), (_, other), luck = rng.choice(pairs), rng.choice(pairs), rng.random()
        other = rng.choice([other, rng.choice([each for _, each in pairs if each.tag == element.tag])])
        key = rng.choice([*element.attrib, *[None] * (not element.attrib or bool(element.text))])
        if luck < 0.15:
            parent[:] = [each for each in parent if each is not element]
        elif luck < 0.3:
            parent.append(copy.deepcopy(other))
        elif key:
            element.set(key, other.get(key, "") if luck < 0.5 else of_text(rng, element.get(key)))
        else:
            element.text = other.text if luck < 0.5 else of_text(rng, element.text or "")
    return ElementTree.tostring(root)
