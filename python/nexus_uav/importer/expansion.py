"""Counts what composition would make, before it starts: a few lines of references can stand for billions of prims."""

from collections.abc import Iterator, Sequence

from pxr import Sdf

from .errors import Refusal
from .files import Files
from .limits import MAX_ARCS, MAX_DEPTH, MAX_FILES, MAX_OPINIONS, too_much

ARCS = ("references", "payload", "inheritPaths", "specializes")
Stack = tuple[Sdf.Layer, ...]  # the layers at the top of a layer stack


def place(spec: Sdf.PrimSpec) -> str:
    return f"{spec.layer.identifier}: {spec.path}"


def too_deep(where: str) -> Refusal:
    return too_much(where, f"nests prims over {MAX_DEPTH} deep", "merge or deactivate some")


class Expansion:
    """Of each variant set it takes the largest variant. What an arc brings through an ancestor's arc is not seen."""

    def __init__(self, files: Files) -> None:
        self._files = files
        # None stands for what is being counted.
        self._sublayers: dict[Sdf.Layer, list[Sdf.Layer] | None] = {}
        self._counts: dict[tuple[Stack, Sdf.Path], int | None] = {}

    def check(self, stack: Stack) -> None:
        self._count_prim(stack, Sdf.Path.absoluteRootPath, 0, 0)

    def _with_sublayers(self, layer: Sdf.Layer, arcs: int) -> list[Sdf.Layer]:
        """One that comes by two ways is there twice, as in OpenUSD."""
        if layer not in self._sublayers:
            self._check_chain(layer.identifier, arcs)
            self._sublayers[layer], found = None, [layer]
            for below in filter(None, (self._files.named_in(layer, asset) for asset in layer.subLayerPaths)):
                found += self._with_sublayers(below, arcs + 1)
                if len(found) > MAX_FILES:
                    wrong = f"has over {MAX_FILES} sublayers, with those of each written out"
                    raise too_much(layer.identifier, wrong, "name each once")
            self._sublayers[layer] = found
        if (known := self._sublayers[layer]) is None:
            raise Refusal(layer.identifier, "is its own sublayer, in a cycle", "remove one of those subLayers")
        return known

    @staticmethod
    def _check_chain(where: str, arcs: int) -> None:
        if arcs > MAX_ARCS:
            wrong = f"ends a chain of over {MAX_ARCS} sublayers or references"
            raise too_much(where, wrong, "shorten it, or flatten the file with usdcat")

    def _count_prim(self, stack: Stack, path: Sdf.Path, depth: int, arcs: int) -> int | None:
        if (stack, path) not in self._counts:
            self._counts[stack, path], count = None, 0
            for layer in (layer for top in stack for layer in self._with_sublayers(top, 0)):
                if spec := layer.GetPrimAtPath(path):
                    count += self._count_spec(stack, spec, depth, arcs)
                    self._check_count(spec, count)
            self._counts[stack, path] = count
        return self._counts[stack, path]

    @staticmethod
    def _check_count(spec: Sdf.PrimSpec, count: int) -> None:
        if count > MAX_OPINIONS:
            wrong = f"holds over {MAX_OPINIONS} `def`s and `over`s, with its references written out"
            raise too_much(place(spec), wrong, "merge some, or draw them with a PointInstancer")

    def _count_spec(self, stack: Stack, spec: Sdf.PrimSpec, depth: int, arcs: int) -> int:
        if depth > MAX_DEPTH:
            raise too_deep(spec.layer.identifier)
        keys, count = spec.ListInfoKeys(), 1
        if "active" in keys and not spec.active:
            return count
        for target in self._targets(stack, spec, keys):
            self._check_chain(place(spec), arcs + 1)
            if (brought := self._count_prim(*target, depth, arcs + 1)) is None:
                wrong = f"it refers to {target[1]}, which leads back to it in a cycle"
                raise Refusal(place(spec), wrong, "remove that reference, payload or inherit")
            count += brought
        for variants in spec.variantSets if "variantSetNames" in keys else ():
            self._check_chain(place(spec), arcs + 1)
            counts = [self._count_spec(stack, each.primSpec, depth, arcs + 1) for each in variants.variantList]
            count += max(counts, default=0)
        for child in spec.nameChildren:
            count += self._count_spec(stack, child, depth + 1, arcs)
            self._check_count(spec, count)
        return count

    def _targets(self, stack: Stack, spec: Sdf.PrimSpec, keys: Sequence[str]) -> Iterator[tuple[Stack, Sdf.Path]]:
        for arc in (arc for key in ARCS if key in keys for arc in spec.GetInfo(key).GetAppliedItems()):
            if isinstance(arc, Sdf.Path):
                yield stack, arc
                continue
            layer = self._files.named_in(spec.layer, arc.assetPath) if arc.assetPath else stack[-1]
            if layer and (path := arc.primPath or layer.GetDefaultPrimAsPath()):
                yield (layer,) if arc.assetPath else stack, path
