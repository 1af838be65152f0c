"""Refuses animation that would change a flight or a frame: a run reads each attribute once."""

from pxr import Usd

from . import values
from .errors import Refusal, Status


def changes(attribute: Usd.Attribute) -> bool:
    if not attribute.ValueMightBeTimeVarying():
        return False
    times = attribute.GetTimeSamples()
    return not times or any(attribute.Get(time) != attribute.Get(times[0]) for time in times[1:])  # none: a spline


def check(prim: Usd.Prim, mover: str | None) -> str | None:
    """`mover` is the animated attribute that carries the prim's parent, if any. Gives the prim's own."""
    schemas = values.schemas(prim)
    collides = "PhysicsCollisionAPI" in schemas and values.value_of(prim, "physics:collisionEnabled") is not False
    for attribute in filter(changes, prim.GetAuthoredAttributes()):
        name = attribute.GetName()
        if name.startswith(values.SIMULATED_PROPERTIES) and name not in ("physics:velocity", "physics:angularVelocity"):
            remedy = f"author one value, and change it in flight with --at SECONDS:{attribute.GetPath()}=VALUE"
            raise Refusal(
                values.where(prim), f"{name} is animated, and a run plays no animation", remedy, Status.UNSUPPORTED
            )
        if name.startswith("xformOp:") or (collides and name in {*values.SHAPE_SIZES, "points"}):
            mover = str(attribute.GetPath())
    if "PhysicsRigidBodyAPI" in schemas:  # its recorded motion gives its start, and the physics moves it from there
        return None
    if mover and collides:
        wrong = f"{mover} is animated, and a collider can't move or change its shape"
        raise Refusal(
            values.where(prim), wrong, "author one value, or set physics:collisionEnabled to false", Status.UNSUPPORTED
        )
    return mover


def unseen(prim: Usd.Prim, animated: str) -> Refusal:
    wrong = f"{animated} is animated, and cameras and lidar would see it stand still"
    return Refusal(values.where(prim), wrong, "author one value, or deactivate the prim", Status.UNSUPPORTED)


def check_seen(prim: Usd.Prim, mover: str | None) -> None:
    """Of a shape, a light or a sensor. Its motion is `check`'s to find."""
    for attribute in filter(changes, prim.GetAuthoredAttributes()):
        if not attribute.GetName().startswith(("xformOp:", "extent", "physics:")):
            mover = str(attribute.GetPath())
    if mover:
        raise unseen(prim, mover)
