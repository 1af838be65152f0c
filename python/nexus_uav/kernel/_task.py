"""The decorator that makes a task of a plain function. <nexus/task.h> is its twin in C."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar

from .._native import ENDINGS
from .._signals import tracing
from ._attribute import Attribute
from ._math import clamp, flag, select
from ._numbers import Int, Mask, Real
from ._ports import PortKind
from ._records import Kind, Row, kind_of
from ._roles import Function, FunctionComponent, _Role
from ._shipped import Score, Start
from ._tick import Tick


def _numbers(value: Any) -> list[Real]:
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return [Real(value)]
    return [number for each in value for number in _numbers(each)]


class TaskComponent(FunctionComponent):
    _motors: ClassVar[bool]
    _start: ClassVar[Function | None]
    _own_keywords = ("rate", "duration")

    def _kind_read(self, name: str, tick: Tick) -> Kind:
        if name == "action":
            return (Real,) * (len(tick.model.rotors) if self._motors else 4)
        return super()._kind_read(name, tick)

    def _read(self, name: str, tick: Tick) -> Any:
        value = super()._read(name, tick)
        return Row(select(each == each, clamp(each, -1, 1), 0.0) for each in value) if name == "action" else value

    def _signals(self, result: Any, tick: Tick) -> dict[str, Any]:
        if not (isinstance(result, dict) and {"observation", "reward"} <= result.keys()):
            wrong = (
                f"its step has only {', '.join(map(str, result))}" if isinstance(result, dict) else "it returns no step"
            )
            raise self._mistake(wrong, "return a dict with `observation` and `reward`")
        tracer, signals = tracing.get(), dict(result)
        observation = tuple(_numbers(signals["observation"]))
        formula = tracer.recording.digest_of([each._checked() for each in observation])
        remarks = {".motors": self._motors, ".aimless": "success" not in signals, f".observes {formula}": True}
        for remark in filter(remarks.get, remarks):
            tracer.port(remark, PortKind.OWN, Int)  # for nx_task_remark
        flying, late = tick.ending == 0, self._values["duration"].read() < tick.time + tick.model.dt / 2
        paid = select(tick.number == 0, 0.0, Real(signals.pop("reward")))
        earned, at_aim = tracer.get("score", Score).earned + paid, Mask(signals.pop("success", False))
        tick.end(late)
        score = Score(paid, earned, flag(at_aim & (tick.ending == ENDINGS.index("finished"))), flag(flying & late))
        return signals | {"observation": observation, "score": score}

    def _begin(self, tick: Tick) -> None:
        """A stage of the reset. It takes those keywords of the task that it names."""
        if (start := type(self)._start) is None:
            return
        names = list(inspect.signature(start).parameters)
        if unknown := set(names) - {"tick", "state", "model", *self._values}:
            remedy = "give it `tick`, `state`, `model` or keywords of the task"
            raise self._mistake(f"its start takes `{min(unknown)}`", remedy)
        given = self._given_to(tick, [])
        result = start(**{name: given[name] for name in names})
        self._keep(given["state"])
        if result is not None and kind_of(result) is not Start:
            raise self._mistake(f"its start returns {result!r}", "return a kernel.Start, or nothing")
        if result is not None:
            tracing.get().put("start", Start, result)


def task(
    function: Function | None = None,
    /,
    *,
    start: Function | None = None,
    state: Mapping[str, Any] | None = None,
    action: str = "rates",
    rate: float = 50,
    duration: float = 10,
    name: str | None = None,
) -> Any:
    """Makes a task of a function that runs once a step, and returns its `observation`, `reward` and perhaps `success`
    in a dict. Its parameters are as for any role's, and `action` is the clipped one that was flown.

    `start` runs as each episode begins: it may draw the `state`, and return a Start.
    """
    if action not in ("rates", "motors"):
        raise ValueError(f"kernel.task(action={action!r}): there is no such action; give rates or motors")

    def make(given: Function) -> type[FunctionComponent]:
        lasts = Attribute(duration, unit="s", meaning="After this, an episode is truncated.", low=0)
        made = _Role("task", TaskComponent, {"duration": lasts})._make(given, state, rate, None, name)
        members: dict[str, Any] = {"_motors": action == "motors", "_start": start and staticmethod(start)}
        for member, value in members.items():
            setattr(made, member, value)
        return made

    return make if function is None else make(function)
