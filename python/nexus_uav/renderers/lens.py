"""Any of the link's lenses, for a renderer that has only a pinhole with square pixels."""

import numpy as np
from numpy.typing import NDArray

from .link import CannotRenderError, Head

Points = NDArray[np.complex128]  # x + iy, on the plane z = 1
Image = NDArray[np.float32]
MOST_GROWTH = 16  # the pinhole's pixels over the lens's


def distort(points: Points, lens: Head) -> Points:
    if lens["model"] == "fisheye":
        angle = np.arctan(abs(points))
        bent = angle * np.polyval([*lens["distortion"][::-1], 1], angle**2)
        return np.asarray(bent * np.exp(1j * np.angle(points)))
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = lens["distortion"]
    x, y, r2 = points.real, points.imag, abs(points) ** 2
    across = 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + s1 * r2 + s2 * r2**2
    down = 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + s3 * r2 + s4 * r2**2
    return np.asarray(points * np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2) + across + 1j * down)


def undistort(seen: Points, lens: Head) -> Points | None:
    """By Newton's method. None where some pixel looks at no point of the plane."""
    points, step = seen.copy(), 1e-7
    for _ in range(30):
        bent = distort(points, lens)
        miss = bent - seen
        if abs(miss).max() < 1e-9:
            return points
        by_x, by_y = ((distort(points + nudge, lens) - bent) / step for nudge in (step, 1j * step))
        points -= ((miss.conj() * by_y).imag + 1j * (by_x.conj() * miss).imag) / (by_x.conj() * by_y).imag
    return None


class Pinhole:
    """One that sees all that a sensor's lens does, and the way from its pictures to that lens's."""

    def __init__(self, sensor: Head) -> None:
        lens = sensor["intrinsics"]
        self.width, self.height, self.focal = lens["width"], lens["height"], max(lens["fx"], lens["fy"])
        self.centre = complex(lens["cx"], lens["cy"])
        self._sources: Points | None = None
        if lens["model"] == "pinhole" and not any(lens["distortion"]) and lens["fx"] == lens["fy"]:
            return
        rows, columns = np.indices((self.height, self.width))
        with np.errstate(all="ignore"):
            points = undistort((columns - lens["cx"]) / lens["fx"] + 1j * (rows - lens["cy"]) / lens["fy"], lens)
        if points is not None:
            places = points * self.focal
            self.centre = -complex(np.floor(places.real.min()), np.floor(places.imag.min()))
            self._sources = places + self.centre
            self.width, self.height = int(self._sources.real.max()) + 2, int(self._sources.imag.max()) + 2
        if points is None or self.width * self.height > MOST_GROWTH * rows.size:
            raise CannotRenderError(
                f"{sensor['prim']}: its lens is too wide for a pinhole to stand in; narrow it, or leave it out of "
                "nexus:sensors"
            )

    def blended(self, image: Image) -> Image:
        if self._sources is None:
            return image
        (right, left), (down, top) = np.modf(self._sources.real), np.modf(self._sources.imag)
        x, y, right, down = left.astype(int), top.astype(int), right[..., None], down[..., None]
        upper, lower = (image[row, x] * (1 - right) + image[row, x + 1] * right for row in (y, y + 1))
        return np.asarray(upper * (1 - down) + lower * down, np.float32)

    def nearest(self, image: Image) -> Image:
        if self._sources is None:
            return image
        return np.asarray(image[np.rint(self._sources.imag).astype(int), np.rint(self._sources.real).astype(int)])
