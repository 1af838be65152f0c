"""The map from a schema, or a peer's name, to its class."""

from __future__ import annotations

from collections.abc import Mapping

GROUP = "nexus.registry"


def load(target: type | str) -> type:
    """`target` is a class, or "module:Class"."""
    import pkgutil  # slow to import

    found: type = pkgutil.resolve_name(target) if isinstance(target, str) else target
    return found


class Registry:
    """Rows that answer first. Those of `register`, then of the installed packages, answer the rest."""

    def __init__(self, entries: Mapping[str, type | str] | None = None) -> None:
        self._rows: dict[str, type | str] = {}
        for name, target in (entries or {}).items():
            self.add(name, target)

    def add(self, name: str, target: type | str) -> None:
        if not (isinstance(name, str) and name and (isinstance(target, str) or callable(target))):
            raise TypeError(
                f'the registry row {name!r}: it maps to {target!r}; map a name to a class or "module:Class"'
            )
        self._rows[name] = target

    def resolve(self, name: str) -> type | None:
        """The Python class of a row, or None if it has none."""
        if target := self.rows().get(name):
            return load(target)
        from importlib.metadata import entry_points  # slow to import

        return next((load(point.value) for point in entry_points(group=GROUP, name=name)), None)

    def rows(self) -> dict[str, type | str]:
        """Its own rows, then the registered ones."""
        return self._rows | {name: target for name, target in _registered._rows.items() if name not in self._rows}


_registered = Registry()


def register(name: str, target: type | str) -> None:
    """Adds a row for every later run of this process."""
    _registered.add(name, target)
