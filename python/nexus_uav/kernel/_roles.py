"""Decorators that make a component of a plain function."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, overload

from .._component import Component, Stage
from .._requests import keyword_of
from .._scripted import attribute_name
from .._signals import Mistake, tracing
from ._attribute import Attribute
from ._numbers import Int, Real, is_scalar
from ._ports import PortKind
from ._records import Kind, Record, convert, is_one, kind_named, kind_of
from ._shipped import SIGNALS, Wrench
from ._tick import Tick
from ._trace import TraceError, untraceable

Function = Callable[..., Any]
OUTPUTS = {"force": "wrench", "estimator": "estimate", "guidance": "setpoint", "controller": "controls", "cost": "cost"}


class State:
    """What a function holds from tick to tick, by name. A value keeps the type that it starts with."""

    def __init__(self, **starts: Any) -> None:
        vars(self).update({name: convert(kind_of(value), value) for name, value in starts.items()})

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"state.{name}: there is none; give the decorator state={{{name!r}: 0.0}}")

    def __setattr__(self, name: str, value: Any) -> None:
        old = getattr(self, name)
        if isinstance(old, Int) and isinstance(value, Real | float):
            raise untraceable(f"state.{name} is an integer, and is given a real", "start it at 0.0 in place of 0")
        vars(self)[name] = convert(kind_of(old), value)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    __setitem__ = __setattr__


class FunctionComponent(Component):
    """What a decorator makes of a function. An instance has other values for its keywords, as in `drag(area=0.1)`."""

    function: ClassVar[Function]  # as it was written, for a test or for another stage to call
    _inputs: ClassVar[list[str]]
    _defaults: ClassVar[dict[str, Any]]
    _starts: ClassVar[Mapping[str, Any]]
    _takes_any: ClassVar[bool]
    _rate: ClassVar[float | None]
    _own_keywords: ClassVar[tuple[str, ...]] = ("rate",)  # the decorator's, which the function does not take

    def __init__(self, *site: Any, **values: Any) -> None:
        if (unknown := values.keys() - self._defaults.keys()) and not self._takes_any:
            known = ", ".join(self._defaults) or "none"
            raise TypeError(f"{self.name}: it has no keyword `{min(unknown)}`; its keywords are: {known}")
        if site and (len(site) != 2 or not isinstance(site[1], str)):
            raise TypeError(
                f"{self.name}: it is a component now; to call the function, write {self.name}.function(...)"
            )
        self._given = values
        self._values = self._defaults | values
        for name, default in self._defaults.items():
            if name in values and isinstance(default, Attribute):
                self._values[name] = default.at(values[name])

    def _keywords(self) -> Mapping[str, Any]:
        return self._values

    def _with(self, values: Mapping[str, Any]) -> Component:
        spelt = {name: keyword_of(attribute_name(name)) for name, each in self._values.items() if isinstance(each, int)}
        fixed = {name: values[keyword] for name, keyword in spelt.items()}
        made = type(self)(**self._given | fixed)
        made.name = self.name
        return made

    def stages(self) -> list[Stage]:
        rate = None if self._rate is None else self._values["rate"]
        return [Stage(type(self).__name__, "device", self._run, rate=rate)]

    def _given_to(self, tick: Tick, signals: list[str]) -> dict[str, Any]:
        """All that the function may take, by name."""
        tracer, state = tracing.get(), State(**self._starts)
        for name, start in list(vars(state).items()):
            tracer.starts[f"state.{name}"] = start
            setattr(state, name, tracer.get(f"state.{name}", kind_of(start), PortKind.OWN))
        given = {"tick": tick, "state": state, "model": tick.model, "mount": tick.mount}
        given |= {name: self._read(name, tick) for name in signals}
        return given | {name: it.read() if isinstance(it, Attribute) else it for name, it in self._values.items()}

    def _read(self, name: str, tick: Tick) -> Any:
        return tracing.get().get(name, self._kind_read(name, tick))

    def _keep(self, state: State) -> None:
        for name, value in vars(state).items():
            tracing.get().put(f"state.{name}", kind_of(value), value, PortKind.OWN)

    def _signals(self, result: Any, tick: Tick) -> dict[str, Any]:
        return result if isinstance(result, dict) else {self._output(result): result}

    def _run(self, tick: Tick) -> None:
        tracer, function, others = tracing.get(), type(self).function, ("tick", "state", "model", "mount")
        signals = [name for name in self._inputs if name not in others]
        given = self._given_to(tick, signals)
        taken = given.keys() - {*others, *(self._own_keywords if self._rate is not None else ())}
        result = function(**{name: given[name] for name in (*taken, *self._inputs)})
        self._keep(given["state"])
        for name, value in self._signals(result, tick).items():
            if name in signals and name != "wrench":
                raise self._mistake(f"it reads `{name}`, which it also writes", "rename one, or hold it in `state`")
            try:
                tracer.put(name, *self._written(name, value, tick))
            except TraceError as error:
                raise self._mistake(f"as `{name}`", str(error).partition(": ")[2], ", ") from None

    def _mistake(self, wrong: str, remedy: str, between: str = "; ") -> Mistake:
        code = type(self).function.__code__
        return Mistake(f"{code.co_filename}:{code.co_firstlineno}: {self.name}: {wrong}{between}{remedy}")

    def _kind_read(self, name: str, tick: Tick) -> Kind:
        if name == "controls":
            return (Real,) * tick.model.channels
        known = SIGNALS | tracing.get().written
        if name in known:
            return known[name]
        function = type(self).function
        hint = function.__annotations__.get(name)
        if hint is None:
            remedy = f"name one of {', '.join(['tick', 'state', 'model', 'mount', 'controls', *known])}"
            raise self._mistake(f"no signal is named `{name}`", f"{remedy}, annotate its type, or give it a default")
        return kind_named(typing.get_type_hints(function)[name] if isinstance(hint, str) else hint, name)

    def _output(self, result: Any) -> str:
        if result is None:
            raise self._mistake("it returns nothing", "return its value, or a dict of signals by name")
        sampled = (name for name, kind in SIGNALS.items() if kind is type(result) and _is_sample(result))
        return OUTPUTS.get(self.role or "") or next(sampled, str(self.name))

    def _written(self, name: str, value: Any, tick: Tick) -> tuple[Kind, Any]:
        if not (isinstance(name, str) and name.isidentifier() and name != "world"):
            raise self._mistake(f"{name!r} cannot name a signal", "use letters, digits and underscores")
        if name == "controls":
            value = [value] * tick.model.channels if is_scalar(value) else value
            count = len(value) if hasattr(value, "__len__") else 1
            if count > tick.model.channels:
                wrong = f"it gives {count} controls, and the vehicle has {tick.model.channels} channels"
                raise self._mistake(wrong, "give one for each, and mind that + joins Python's lists")
            return (Real,) * count, value
        if name == "wrench" and not isinstance(value, Wrench):
            return Wrench, Wrench(value)
        if _is_sample(value) and not value.time._word:
            value = value.replace(time=tick.number)
        kind = Real if name == "cost" else SIGNALS.get(name) or kind_of(value)
        return Real if is_one(kind) and type(value) is int else kind, value


def _is_sample(value: Any) -> bool:
    """Of a shipped sensor."""
    return isinstance(value, Record) and value._library_name is not None and "time" in value._fields


def _default(function: Function, parameter: inspect.Parameter) -> Any:
    """A number is a real attribute, unless it is annotated as an int."""
    default = parameter.default
    if default is parameter.empty:
        raise TypeError(f"{function.__name__}: its keyword `{parameter.name}` has no default; give it one")
    is_count = parameter.annotation in (int, "int") and type(default) is int
    if isinstance(default, Attribute):
        return default.at(default.numbers if len(default.numbers) > 1 else default.numbers[0])  # one for each keyword
    return Attribute(default) if not is_count and Attribute.can_hold(default) else default


class _Role:
    def __init__(
        self, role: str, base: type[FunctionComponent] = FunctionComponent, more: Mapping[str, Attribute] | None = None
    ) -> None:
        self._role, self._base, self._more = role, base, dict(more or {})

    @overload
    def __call__(self, function: Function, /, **options: Any) -> type[FunctionComponent]: ...
    @overload
    def __call__(
        self,
        /,
        *,
        state: Mapping[str, Any] | None = None,
        rate: float | None = None,
        on: str | None = None,
        name: str | None = None,
    ) -> Callable[[Function], type[FunctionComponent]]: ...
    def __call__(self, function: Function | None = None, /, **options: Any) -> Any:
        """Parameters with no default are signals, by name, or `tick`, `state`, `model` or `mount`. The rest are
        attributes. `state` gives what it holds, by name, as that starts; `rate` is in Hz; `on` is the prim it rides.
        """
        if function is None:
            return lambda given: self._make(given, **options)
        return self._make(function, **options)

    def _make(
        self,
        function: Function,
        state: Mapping[str, Any] | None = None,
        rate: float | None = None,
        on: str | None = None,
        name: str | None = None,
    ) -> type[FunctionComponent]:
        if not inspect.isfunction(function):
            raise TypeError(f"kernel.{self._role}({function!r}): that is no function; give one, made by def or lambda")
        every = inspect.signature(function).parameters.values()
        parameters, rest = ([each for each in every if (each.kind is each.VAR_KEYWORD) == it] for it in (False, True))
        if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in parameters):
            raise TypeError(f"{function.__name__}: its parameters go by name; drop its *args and /")
        inputs = [each.name for each in parameters if each.default is each.empty and each.kind is not each.KEYWORD_ONLY]
        defaults = {each.name: _default(function, each) for each in parameters if each.name not in inputs}
        own = dict(self._more)
        if rate is not None:
            own["rate"] = Attribute(rate, unit="Hz", meaning="How often it runs; 0 is every tick.", low=0)
        if both := own.keys() & defaults.keys():
            raise TypeError(f"{function.__name__}: the decorator has a `{min(both)}` too; rename the keyword")
        defaults |= own
        name = name or (function.__name__ if function.__name__.isidentifier() else self._role)
        keywords = [inspect.Parameter(each, inspect.Parameter.KEYWORD_ONLY, default=None) for each in defaults]
        site = inspect.Parameter("_site", inspect.Parameter.VAR_POSITIONAL)
        members = {each: getattr(function, each) for each in ("__module__", "__qualname__", "__doc__")}
        members |= {
            "function": staticmethod(function), "name": name, "role": self._role, "on": on, "_rate": rate,
            "_inputs": inputs, "_defaults": defaults, "_starts": dict(state or {}),
            "__signature__": inspect.Signature([site, *keywords, *rest]), "_takes_any": bool(rest),
        }  # fmt: skip
        return type(name, (self._base,), members)


force = _Role("force")
sensor = _Role("sensor")
estimator = _Role("estimator")
guidance = _Role("guidance")
controller = _Role("controller")
cost = _Role("cost")
