"""Stacks the layers over one file."""

import math
from collections.abc import Iterator, Sequence

from pxr import Sdf, Tf, Usd

from .errors import Refusal, Status, usd_reason
from .files import Files
from .model_file import MAX_DEPTH, MAX_PRIMS

LIVE = Usd.TraverseInstanceProxies(Usd.PrimDefaultPredicate)


class Composed:
    """The vehicle's file or the scene's, with the layers over it."""

    def __init__(self, files: Files, path: str, layers: Sequence[str]) -> None:
        self.path = path
        self.asset = files.open(path)
        session = Sdf.Layer.CreateAnonymous()
        session.subLayerPaths = list(dict.fromkeys(files.open(layer).identifier for layer in reversed(layers)))
        try:
            self.stage = Usd.Stage.Open(self.asset, session)
        except Tf.ErrorException as error:  # a file that cannot be parsed
            raise files.failure_in(usd_reason(error)) or error from None
        self.own_layers = self.stage.GetLayerStack(includeSessionLayers=False)
        self.layers = [layer for layer in self.stage.GetLayerStack() if layer not in (session, *self.own_layers)]
        self.own_roots = {spec.path for layer in self.own_layers for spec in layer.rootPrims}
        self.roots = list(self.stage.GetPseudoRoot().GetChildren())

    def leave_to(self, other: "Composed") -> None:
        """Drops what the layers say under the other file's root prims, which a `def` there would copy to this one."""
        foreign = other.own_roots - self.own_roots
        self.roots = [root for root in self.roots if root.GetPath() not in foreign]

    def prims(self) -> Iterator[Usd.Prim]:
        """Active and defined prims, parents first."""
        for root in self.roots:
            yield from Usd.PrimRange(root, LIVE)

    def check_size(self) -> None:
        for count, prim in enumerate(self.prims()):
            if count == MAX_PRIMS or prim.GetPath().pathElementCount > MAX_DEPTH:
                wrong = f"has over {MAX_PRIMS} prims" if count == MAX_PRIMS else f"nests prims over {MAX_DEPTH} deep"
                raise Refusal(self.path, wrong, "merge or deactivate some", Status.UNSUPPORTED)

    def root_path(self) -> str | None:
        if self.asset.defaultPrim:
            path = self.asset.GetDefaultPrimAsPath()
            if not path or not self.stage.GetPrimAtPath(path):
                raise Refusal(self.path, f'its defaultPrim "{self.asset.defaultPrim}" is no prim', "name the root prim")
            return str(path)
        roots = [root for root in self.roots if root.GetPath() in self.own_roots] or self.roots
        return str(roots[0].GetPath()) if len(roots) == 1 else None

    def _metadata(self, key: str, default: object) -> object:
        root = self.asset.pseudoRoot
        return root.GetInfo(key) if root.HasInfo(key) else default

    def unit(self, key: str) -> float:
        value = self._metadata(key, 1.0)
        if not isinstance(value, float) or not 0 < value < math.inf:
            raise Refusal(self.path, f"{key} is {value}", "author a positive number")
        return value

    def is_y_up(self) -> bool:
        axis = self._metadata("upAxis", "Z")
        if axis not in ("Y", "Z"):
            raise Refusal(self.path, f'upAxis is "{axis}"', 'author "Y" or "Z"')
        return axis == "Y"
