"""Takes stored files apart and puts them together again, as another release would have written them."""

import hashlib
import json
import struct

import numpy as np

EARLIER = "0.0.0"  # the release that the samples name
MODEL_HEADER = struct.Struct("<8sIIQ64s")
RELEASE = slice(80, 104)  # in a snapshot


def hash_of(data):
    """As nx_hash_bytes."""
    x = 0
    for (word,) in struct.iter_unpack("<Q", data + bytes(8 - len(data) % 8)):
        x = ((x ^ word) + 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        x ^= x >> 31
    return x


def edit_model(data, edit):
    magic, version, size, _, _ = MODEL_HEADER.unpack_from(data)
    index = json.loads(data[MODEL_HEADER.size :][:size])
    text = json.dumps(edit(index), separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    body = text + data[MODEL_HEADER.size + size :]
    digest = hashlib.sha256(body).hexdigest().encode()
    return MODEL_HEADER.pack(magic, version, len(text), MODEL_HEADER.size + len(body), digest) + body


def sealed(content):
    """As nx_seal."""
    return content + hashlib.sha256(content).hexdigest().encode() + b"\0"


def slots_of(snapshot):
    """What comes before the slots, their names, and their values as [world, slot]."""
    count, _, worlds = struct.unpack_from("<IQq", snapshot, 12)
    start = len(snapshot) - 8 - count * (8 + 4 * worlds)
    names = np.frombuffer(snapshot, "<u8", count, start)
    return (
        snapshot[:start],
        names,
        np.frombuffer(snapshot, "<u4", count * worlds, start + 8 * count).reshape(worlds, -1),
    )


def earlier_snapshot(head, names, values):
    data = bytearray(head + names.tobytes() + values.tobytes())
    struct.pack_into("<IQ", data, 12, len(names), len(data) + 8)
    data[RELEASE] = EARLIER.encode().ljust(RELEASE.stop - RELEASE.start, b"\0")
    return bytes(data) + struct.pack("<Q", hash_of(bytes(data)))


def edit_tensor_file(data, edit):
    """`edit` gets the note in the metadata, and a view of each tensor's bytes."""
    (size,) = struct.unpack_from("<Q", data)
    header, body = json.loads(data[8 : 8 + size]), memoryview(bytearray(data[8 + size :]))
    ((key, note),) = header["__metadata__"].items()
    tensors = {name: body[slice(*each["data_offsets"])] for name, each in header.items() if name != "__metadata__"}
    header["__metadata__"][key] = json.dumps(edit(json.loads(note), tensors))
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + body.tobytes()


def edit_feed(data, edit):
    """Its first message is the head."""
    tag, size = struct.unpack_from("<4sI", data)
    text = json.dumps(edit(json.loads(data[8 : 8 + size]))).encode()
    return struct.pack("<4sI", tag, len(text)) + text + data[8 + size :]
