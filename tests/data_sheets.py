"""Data sheets from all over the range of `nexus new vehicle`, and the converters called as the command calls them."""

import contextlib
import io
import math
from dataclasses import dataclass

import numpy as np

from nexus_uav.convert import import_file, new_vehicle

SPACINGS = {"quad-x": 4, "quad-plus": 4, "hexa-x": 6, "hexa-plus": 6, "octo-x": 8, "octo-plus": 8}  # in arms
SPACINGS |= {"coaxial-y6": 3, "coaxial-x8": 4}
TRIP = ("--waypoint", "0,0,4", "--waypoint", "10,-6,6", "--waypoint", "10,-6,0")
USUAL = {"mass": 1.5, "arm": 0.225, "prop": "10x4.5", "thrust_to_weight": 2.5}
EXTREMES = {
    "lightest": {"mass": "20g", "arm": "33mm", "prop": "31mm", "kv": 25000, "cells": 1},
    "heaviest": {"layout": "coaxial-x8", "mass": 150, "arm": 1.3, "prop": "54x20", "kv": 45, "cells": 24},
    "largest": {"layout": "octo", "mass": 150, "arm": 2.5, "prop": "64x25", "thrust_to_weight": 2},
    "racer": {"mass": "450g", "wheelbase": "220mm", "prop": "5x4.3x3", "kv": 1900, "cells": 6, "capacity": 1.1},
    "strongest": USUAL | {"thrust_to_weight": 15},
    "weakest": USUAL | {"thrust_to_weight": 1.4},
    "floater": {"mass": 0.32, "arm": 0.9, "prop": "10x3", "thrust_to_weight": 1.5},
    "brick": {"mass": 4, "arm": 0.09, "prop": "5x5x3", "thrust_to_weight": 2},
}
# The draws know nothing of these limits. No other refusal is a reason to draw again.
LIMITS = (
    "speed of sound",
    "give a Kv of",
    "its diameter is not from",
    "would hold a hover for",
    "to 2.5 m;",
    "to 40000 Kv",
)


@dataclass
class Told:
    code: int
    out: str
    error: str


def _call(main, *words, **flags):
    spelled = [f"{'-' * min(len(name), 2)}{name.replace('_', '-')}={value}" for name, value in flags.items() if value]
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as error:
        code = main([*spelled, "--", *map(str, words)])
    return Told(code, out.getvalue(), error.getvalue())


def new(path, **flags):
    return _call(new_vehicle.main, o=path, **flags)


def convert(source, path, **flags):
    return _call(import_file.main, source, o=path, **flags)


def draw(rng, layout):
    def between(low, high):
        """A third of all draws lie at an end."""
        return low * (high / low) ** np.clip(rng.uniform(-0.25, 1.25), 0.002, 0.998)

    rotors = SPACINGS[layout] * (1 + layout.startswith("coaxial"))
    mass, ratio, pitch, blades = between(0.02, 150), between(1.4, 15), between(0.2, 1.3), int(rng.integers(2, 5))
    diameter = math.sqrt(4 * mass * 9.81 / rotors / between(15, 800) / math.pi)
    inches, cells = diameter / 0.0254, min(max(round(3.5 * mass**0.4), 1), 30)
    arm = diameter * between(0.5 / math.sin(math.pi / SPACINGS[layout]), 4)
    sheet = {"layout": layout, "mass": mass, "arm": arm, "prop": f"{inches:.4f}x{inches * pitch:.4f}x{blades}"}
    coefficient = (0.065 + 0.1 * pitch) * (blades / 2) ** 0.6
    hover_rpm = 60 * math.sqrt(mass * 9.81 / rotors / (coefficient * 1.184 * diameter**4))
    ratio = max(min(ratio, (290 / (math.pi * diameter * hover_rpm / 60)) ** 2), 1.41)  # tips well under sound's speed
    if rng.random() < 0.5:
        return sheet | {"thrust_to_weight": ratio, "cells": cells * (rng.random() < 0.5)}
    rpm = hover_rpm * math.sqrt(ratio)
    return sheet | {"kv": rpm / (0.75 * 3.7 * cells), "cells": cells}


def generate(path, seed):
    """Writes the first vehicle of this seed that the command accepts, and gives its flags."""
    rng, layout = np.random.default_rng(seed), list(SPACINGS)[seed % len(SPACINGS)]
    for _ in range(100):
        sheet = draw(rng, layout)
        told = new(path, **sheet)
        if not told.error:
            assert told.code == 0, (sheet, told.out)
            return sheet, told
        assert any(words in told.error for words in LIMITS), (sheet, told.error)
    raise AssertionError(told.error)
