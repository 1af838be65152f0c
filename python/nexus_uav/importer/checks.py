"""Refuses what OpenUSD would pass over: files that it cannot open, and opinions that reach no prim."""

import functools
import re
from collections.abc import Iterator

from pxr import Sdf, Usd

from . import values
from .compose import Composed
from .errors import Refusal, usd_reason
from .files import Files


def defined_prim(composed: Composed, path: Sdf.Path) -> Usd.Prim | None:
    prim = composed.stage.GetPrimAtPath(path) if path.IsPrimPath() else None
    return prim if prim and prim.IsDefined() else None


def check_composition(composed: Composed, other: Composed, files: Files) -> None:
    for error in composed.stage.GetCompositionErrors():
        path = error.rootSite.path
        if defined_prim(other, path) and not is_own(composed, path):
            continue  # a layer's arc that is meant for the other file
        message = re.sub(r",@anon:[^@]*@", "", usd_reason(error))
        remedy = "correct that sublayer, reference or payload"
        raise files.failure_in(message) or Refusal(composed.path, message.rstrip("."), remedy)


def is_own(composed: Composed, path: Sdf.Path) -> bool:
    return bool(defined_prim(composed, path)) and any(path.HasPrefix(root.GetPath()) for root in composed.roots)


def check_variants(composed: Composed, other: Composed) -> None:
    for prim in composed.prims():
        for name, choice in prim.GetVariantSets().GetAllVariantSelections().items():
            choices = prim.GetVariantSet(name).GetVariantNames()
            if not choice or choice in choices:
                continue
            specs = (spec for spec in prim.GetPrimStack() if name in spec.variantSelections)
            layer = next((spec.layer for spec in specs), composed.asset)
            twin = defined_prim(other, prim.GetPath())
            if not choices and layer in composed.layers and twin and twin.GetVariantSet(name).GetVariantNames():
                continue  # meant for the other file's prim of this path
            sets = ", ".join(prim.GetVariantSets().GetNames()) or "none"
            remedy = f"select one of {', '.join(choices)}" if choices else f"name one of its variant sets ({sets})"
            raise Refusal(f"{layer.identifier}: {prim.GetPath()}", f'has no variant {name} = "{choice}"', remedy)


def specs_below(spec: Sdf.PrimSpec) -> Iterator[Sdf.PrimSpec]:
    for child in spec.nameChildren:
        yield child
        yield from specs_below(child)


class Opinions:
    """Checks that what the files say of a prim reaches one."""

    def __init__(self, vehicle: Composed, scene: Composed) -> None:
        self._both = (vehicle, scene)

    @functools.cached_property
    def _used(self) -> set[tuple[str, Sdf.Path]]:
        """Specs that reach a live prim: an `over` may be there only to be referenced."""
        prims = (prim for composed in self._both for prim in composed.prims())
        return {(spec.layer.identifier, spec.path) for prim in prims for spec in prim.GetPrimStack()}

    def _is_used(self, spec: Sdf.PrimSpec) -> bool:
        return any((part.layer.identifier, part.path) in self._used for part in (spec, *specs_below(spec)))

    def _ancestors(self, path: Sdf.Path) -> list[Usd.Prim]:
        found = (defined_prim(composed, above) for composed in self._both for above in path.GetPrefixes()[:-1])
        return list(filter(None, found))

    def _dangling(self, layer: Sdf.Layer, path: Sdf.Path) -> Refusal:
        import difflib

        paths = [str(prim.GetPath()) for composed in self._both for prim in composed.prims()]
        moved = [known for known in paths if known.endswith(f"/{path.name}")]
        siblings = [known for known in paths if known.rpartition("/")[0] == str(path).rpartition("/")[0]]
        nearest = difflib.get_close_matches(str(path), (moved or siblings or paths)[:2000], n=1, cutoff=0)
        remedy = "correct its path" + "".join(f" (the nearest is {known})" for known in nearest)
        wrong = "is an `over` of a prim that neither the vehicle nor the scene has"
        return Refusal(f"{layer.identifier}: {path}", wrong, f"{remedy}, or write `def` to add a prim")

    def check_layer_spec(self, spec: Sdf.PrimSpec) -> None:
        ancestors = self._ancestors(spec.path)
        if not all(prim.IsActive() for prim in ancestors):
            return
        place = f"{spec.layer.identifier}: {spec.path}"
        for instance in filter(Usd.Prim.IsInstance, ancestors):
            if not self._is_used(spec):
                wrong = f"lies inside the instance {instance.GetPath()}, where a layer has no effect"
                raise Refusal(place, wrong, f"author `instanceable = false` on {instance.GetPath()}")
        prims = list(filter(None, (defined_prim(composed, spec.path) for composed in self._both)))
        if not prims and spec.specifier == Sdf.SpecifierOver and not self._is_used(spec):
            raise self._dangling(spec.layer, spec.path)
        ordered = [name for prim in prims for name in values.value_of(prim, "xformOpOrder") or ()]
        for name in spec.attributes.keys() if prims and spec.specifier != Sdf.SpecifierClass else ():
            unlisted = name.startswith("xformOp:") and name not in ordered and f"!invert!{name}" not in ordered
            if unlisted and not self._is_reordered(spec, prims):
                raise Refusal(place, f"{name} has no effect", "list it in the prim's xformOpOrder")

    @staticmethod
    def _is_reordered(spec: Sdf.PrimSpec, prims: list[Usd.Prim]) -> bool:
        """Whether a stronger layer has replaced the order that this one relied on."""
        stacks = (prim.GetPrimStack() for prim in prims)
        return any(
            "xformOpOrder" in s.attributes for stack in stacks if spec in stack for s in stack[: stack.index(spec)]
        )

    def check_asset(self, composed: Composed) -> None:
        """Exporters leave stray `over`s behind; only those that carry physics are a mistake."""
        for prim in composed.stage.Traverse(Usd.TraverseInstanceProxies(Usd.PrimIsActive & ~Usd.PrimIsAbstract)):
            if prim.IsDefined() or not values.is_simulated(prim):
                continue
            specs = [spec for spec in prim.GetPrimStack() if spec.layer not in composed.layers]
            if specs and not any(map(self._is_used, specs)):
                top = next(path for path in prim.GetPath().GetPrefixes() if not defined_prim(composed, path))
                raise self._dangling(specs[0].layer, top)


def check(vehicle: Composed, scene: Composed, files: Files) -> None:
    opinions = Opinions(vehicle, scene)
    pairs = ((vehicle, scene), (scene, vehicle))
    for composed, other in pairs:
        check_composition(composed, other, files)
        composed.check_size()
        check_variants(composed, other)
    for layer in vehicle.layers:
        for spec in specs_below(layer.pseudoRoot):
            opinions.check_layer_spec(spec)
    for composed, _ in pairs:
        opinions.check_asset(composed)
