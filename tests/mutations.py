"""Seeded damage that knows each format's structure, and makes its checksums right again. PYTEST_DONT_REWRITE"""

import copy
import hashlib
import json
import math
import re
import struct

from nexus_uav.importer.model_file import HEADER, Kind

INTEGERS = [0, 1, -1, 2, 3, 255, 256, 4097, 2**31 - 1, 2**31, -(2**31), 2**32, 2**63 - 1, -(2**63), 2**64]
REALS = [0.0, -1.0, 0.5, 1e-9, 1e-40, 1e-300, 1e5, 1e10, -1e10, 3e38, 1e39, 1e300, -1e300]
NOT_FINITE = [math.nan, math.inf, -math.inf]
# None of these is an address, so no damaged file leads to a download.
TEXTS = ["", " ", ".", "/", "%s%n", "é\n", "a\0b", "x" * 5000, "/a" * 300, "nan", "1e999", "-1", "=", ":", "file:"]
SHAPES = [None, True, False, [], {}, [[]], [None], {"": 0}, [0] * 300]
# What stands between « and » is written without quotes.
YAML = [
    f"«{text}»" for text in (".inf", "-.inf", ".nan", "*a", "&a [*a]", "!!binary a", "{[1]: 2}", "[" * 99 + "]" * 99)
]
NUMBER = re.compile(r"(?<![\w.])-?\d[\d.]*")
WORD = 2**64 - 1


def of_number(rng, number):
    near = [number + 1, number - 1, number + 8, number * 2, -number]
    return rng.choice(rng.choice([near, INTEGERS if isinstance(number, int) else REALS]))


def of_text(rng, text):
    at = rng.randint(0, len(text))
    if (numbers := list(NUMBER.finditer(text))) and rng.random() < 0.7:
        old = rng.choice(numbers)
        return f"{text[: old.start()]}{rng.choice(INTEGERS + REALS + NOT_FINITE)}{text[old.end() :]}"
    return rng.choice([text[:at], text[at:], text[:at] + rng.choice(TEXTS) + text[at:], rng.choice(TEXTS)])


def of_bytes(rng, data):
    at = rng.randrange(len(data))
    stray = rng.choice([b"", b"\0", b"\xff", b"\n", b"\r", b'"', b",", b"[", data[at : at + 40] * 50])
    return rng.choice([data[:at], data[:at] + stray + data[at + 1 :]])


def of_words(rng, data, start=0, end=None):
    """Puts an extreme integer or real of 4 or 8 bytes somewhere in that range."""
    small, whole = rng.choice(REALS[:10] + NOT_FINITE), rng.choice(INTEGERS) & WORD
    new = rng.choice([struct.pack("<f", small), struct.pack("<I", whole % 2**32), struct.pack("<Q", whole)])
    at = rng.randrange(start, max((end or len(data)) - len(new), start) + 1, len(new))
    return (data[:at] + new + data[at + len(new) :])[: len(data)]


def keys_of(node):
    return list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []


def places_in(node):
    for key in keys_of(node):
        yield node, key
        yield from places_in(node[key])


def change_one(rng, tree, more):
    if not (places := list(places_in(tree))):
        return
    (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
    old, luck = holder[key], rng.random()
    if luck < 0.15:
        del holder[key]
    elif luck < 0.25:
        holder[key] = copy.deepcopy(other[other_key])
    elif luck < 0.45:
        holder[key] = copy.deepcopy(rng.choice(rng.choice([SHAPES, TEXTS, INTEGERS + REALS, more or SHAPES])))
    elif luck < 0.5 and isinstance(holder, dict):
        holder[of_text(rng, key)] = holder.pop(key)
    elif isinstance(old, bool):
        holder[key] = not old
    elif isinstance(old, int | float):
        holder[key] = of_number(rng, old)
    elif isinstance(old, str):
        holder[key] = of_text(rng, old)
    elif isinstance(old, list):
        holder[key] = rng.choice([old[:-1], old[::-1], old * 2, old[:1] * 70, []])
    else:
        holder[key] = {}


def of_tree(rng, tree, more=()):
    tree = copy.deepcopy(tree)
    for _ in range(rng.choice([1, 1, 2])):
        change_one(rng, tree, more)
    return tree


def spell(tree):
    """As JSON, which is YAML too."""
    return re.sub('"«([^"»]*)»"', r"\1", json.dumps(tree, ensure_ascii=False)).encode()


def of_json(rng, data, more=()):
    return of_bytes(rng, data) if rng.random() < 0.1 else spell(of_tree(rng, json.loads(data), more))


def of_yaml(rng, data):
    return of_json(rng, data, YAML)


def of_csv(rng, data):
    if rng.random() < 0.2:
        return of_bytes(rng, data)
    rows = of_tree(rng, [line.split(",") for line in data.decode().splitlines()])
    return "".join(",".join(map(str, row if isinstance(row, list) else [row])) + "\n" for row in rows).encode()


# ---- Model files ----


def open_model(data):
    end = HEADER.size + HEADER.unpack_from(data)[2]
    return json.loads(data[HEADER.size : end]), bytearray(data[end:])


def seal_model(index, arrays):
    text = spell(index)
    body = text + b" " * (-len(text) % 8) + arrays
    digest = hashlib.sha256(body).hexdigest().encode()
    return HEADER.pack(b"NXMODEL\n", 1, len(body) - len(arrays), HEADER.size + len(body), digest) + body


def change_a_value(rng, index, arrays):
    """The index stays well formed, so the damage gets as far as the builder."""
    prims = index["vehicle"]["prims"] + index["scene"]["prims"]
    prim, row, other = rng.choice(prims), rng.choice(index["properties"]), rng.choice(index["properties"])
    spans = [(prim[5], 12), *[(piece[9], 20 * piece[10]) for piece in index.get("visuals", {}).get("pieces", [])]]
    luck = rng.random()
    if luck < 0.2:
        row[4:] = other[4:]
    elif luck < 0.3:
        part = rng.choice([1, 3, 4, 7])  # its type, schemas, properties or mesh
        prim[part] = rng.choice(prims)[part]
    elif luck < 0.4 and row[4] == Kind.NUMBERS:
        row[5] = [row[5][0], rng.choice([0, 1, 2, row[5][1] + 1])]
    elif luck < 0.8 and row[4] in (Kind.TEXTS, Kind.TARGETS):
        row[5] = rng.choice([[], row[5] * 2, [rng.choice(prims)[0]], [rng.choice(TEXTS)]])
    else:
        offset, count = row[5] if luck < 0.8 and row[4] == Kind.NUMBERS else rng.choice([spans[0], rng.choice(spans)])
        at = offset + 8 * rng.randrange(count or 1)
        arrays[at : at + 8] = struct.pack("<d", rng.choice(REALS + INTEGERS + NOT_FINITE))


def of_model(rng, data):
    index, arrays = open_model(data)
    luck = rng.random()
    if luck < 0.03:
        return rng.choice([of_bytes(rng, data), of_words(rng, data, 8, 24)])
    if luck < 0.35:
        part = rng.choice([*index, *["visuals"] * 12 * ("visuals" in index)])
        index |= of_tree(rng, {part: index.pop(part)})
    elif luck < 0.45:
        for _ in range(8):
            arrays = of_words(rng, arrays)
    else:
        for _ in range(rng.randint(1, 4)):
            change_a_value(rng, index, arrays)
    return seal_model(index, arrays)


# ---- Snapshots, policies and checkpoints ----


def hash_of(data):
    """As nx_hash_bytes."""
    x = 0
    for (word,) in struct.iter_unpack("<Q", data + bytes(8 - len(data) % 8)):
        x = ((x ^ word) + 0x9E3779B97F4A7C15) & WORD
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & WORD
        x = (x ^ x >> 27) * 0x94D049BB133111EB & WORD
        x ^= x >> 31
    return x


def of_snapshot(rng, data):
    body, luck = data[:-8], rng.random()
    if luck < 0.05:
        return of_bytes(rng, data)
    for _ in range(1 if luck < 0.4 else rng.choice([1, 10, 100])):
        body = of_words(rng, body, 8, 160) if luck < 0.4 else of_words(rng, body, 72)
    return body + struct.pack("<Q", hash_of(body))


def of_tensors(rng, data):
    end = 8 + int.from_bytes(data[:8], "little")
    header, values, luck = json.loads(data[8:end]), bytearray(data[end:]), rng.random()
    if luck < 0.1:
        return rng.choice([of_bytes(rng, data), of_words(rng, data, 0, 8)])
    ((key, note),) = header["__metadata__"].items()
    note = json.loads(note)
    if luck < 0.4:
        note = of_tree(rng, note)
    elif luck > 0.65:
        name = rng.choice(["worlds", "progress", *note["sums"]] if "sums" in note else list(header)[1:])
        piece = slice(*header[name]["data_offsets"])
        values[piece] = (of_snapshot if name == "worlds" else of_words)(rng, bytes(values[piece]))
        note.get("sums", {})[name] = hash_of(values[piece]) >> 32
    header["__metadata__"][key] = json.dumps(note)
    text = spell(of_tree(rng, header) if 0.4 <= luck <= 0.65 else header)
    return struct.pack("<Q", len(text)) + text + values
