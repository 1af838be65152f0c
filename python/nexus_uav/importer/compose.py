"""Stacks the layers over one file."""

import math
from collections.abc import Iterator, Sequence

from pxr import Sdf, Tf, Usd

from .errors import Refusal, usd_reason
from .expansion import Expansion, too_deep
from .files import Files
from .limits import MAX_DEPTH, MAX_LAYERS, MAX_PRIMS, too_much

LIVE = Usd.TraverseInstanceProxies(Usd.PrimDefaultPredicate)


class Composed:
    """The vehicle's file or the scene's, with the layers over it."""

    def __init__(self, files: Files, path: str, layers: Sequence[str] = ()) -> None:
        self.path = path
        self.asset = files.open(path)
        if len(layers) > MAX_LAYERS:
            raise too_much(layers[MAX_LAYERS], f"it makes over {MAX_LAYERS} layers", "merge some")
        over = dict.fromkeys(files.open(layer) for layer in reversed(layers))
        Expansion(files).check((*over, self.asset))
        session = Sdf.Layer.CreateAnonymous()
        session.subLayerPaths = [layer.identifier for layer in over]
        try:
            self.stage = Usd.Stage.Open(self.asset, session)
        except Tf.ErrorException as error:  # a file that cannot be parsed
            refusal = Refusal(path, f"it cannot be composed ({usd_reason(error)[:300]})", "check it with usdchecker")
            raise files.failure_in(usd_reason(error)) or refusal from None
        self.own_layers = self.stage.GetLayerStack(includeSessionLayers=False)
        own = {session, *self.own_layers}
        self.layers = [layer for layer in self.stage.GetLayerStack() if layer not in own]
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
            if count == MAX_PRIMS:
                raise too_much(self.path, f"has over {MAX_PRIMS} prims", "merge or deactivate some")
            if prim.GetPath().pathElementCount > MAX_DEPTH:
                raise too_deep(self.path)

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
