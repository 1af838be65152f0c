"""The page on which the viewer opens."""

import math
from dataclasses import dataclass

import numpy as np
import rerun as rr
import rerun.blueprint as rrb

from . import entities
from .feed import Array
from .frames import Picture
from .series import Plot

SKY = (168, 196, 224)
OVERVIEW_FROM = np.array([-0.42, -0.8, 0.43])  # south-east and above, so that north is to the right
FOLLOW_FROM = np.array([0.62, -0.68, 0.39])
PLOTS_A_TAB = 8
ALWAYS = rrb.TimeRangeBoundary.infinite()


@dataclass
class Page:
    title: str
    low: Array  # the corners of the box to frame, m
    high: Array
    vehicle_radius: float
    flight: list[Plot]
    tabs: dict[str, list[Plot]]
    drawings: list[str]
    pictures: list[Picture]
    profiled: bool
    abreast_width: float | None  # of a batch's worlds side by side, m


def _space(name: str, origin: str, target: Array, eye: Array, contents: list[str]) -> rrb.Spatial3DView:
    whole_path = rrb.VisibleTimeRanges(timeline=entities.TIMELINE, start=ALWAYS, end=ALWAYS)
    return rrb.Spatial3DView(
        name=name,
        origin=origin,
        contents=[f"{entities.SCENE_SHAPES}/**", entities.GRID, *contents],
        background=SKY,
        line_grid=False,
        eye_controls=rrb.EyeControls3D(position=target + eye, look_target=target, eye_up=(0, 0, 1)),
        overrides={entities.TRAJECTORY: whole_path, entities.WORLD_TRAJECTORIES: whole_path},
    )


def _recorded_world(page: Page) -> list[str]:
    paths = [entities.TRAJECTORY, entities.PX4_TRAJECTORY]
    return [f"{entities.VEHICLE_SHAPES}/**", f"{entities.WAYPOINTS}/**", *paths, *page.drawings]


def _overview(page: Page) -> rrb.Spatial3DView:
    radius = max(float(np.linalg.norm(page.high - page.low)) / 2, 1.0) + page.vehicle_radius
    distance = radius * (2.9 if page.abreast_width else 2.3)  # a batch's view is narrower
    batch = [f"{entities.WORLD_SHAPES}/**", entities.WORLD_TRAJECTORIES]
    contents = [*_recorded_world(page), *batch, entities.REFERENCE, entities.FOLLOW]
    return _space(page.title, "/", (page.low + page.high) / 2, OVERVIEW_FROM * distance, contents)


def _follow(page: Page) -> rrb.Spatial3DView:
    contents = [*_recorded_world(page), f"- {entities.WAYPOINTS}"]  # without the labels
    return _space("Vehicle", entities.FOLLOW, np.zeros(3), FOLLOW_FROM * 2.3 * page.vehicle_radius, contents)


def _abreast(width: float) -> rrb.Spatial3DView:
    contents = [f"{entities.ABREAST_SHAPES}/**"]
    return _space("Worlds, moved apart", entities.WORLDS_MIDDLE, np.zeros(3), FOLLOW_FROM * 1.15 * width, contents)


def _plot(plot: Plot, legend: rrb.Corner2D) -> rrb.TimeSeriesView:
    return rrb.TimeSeriesView(
        name=plot.title,
        contents=plot.paths,
        axis_x=rrb.TimeAxis(view_range=rr.TimeRange(ALWAYS, ALWAYS)),
        axis_y=rrb.ScalarAxis(range=plot.limits) if plot.limits else None,
        plot_legend=legend,
    )


def _tabs(name: str, plots: list[Plot], legend: rrb.Corner2D) -> list[rrb.Grid]:
    pages = [plots[start : start + PLOTS_A_TAB] for start in range(0, len(plots), PLOTS_A_TAB)]
    return [
        rrb.Grid(
            *(_plot(plot, legend) for plot in shown),
            name=f"{name} {number}" if number > 1 else name,
            grid_columns=len(shown) if len(shown) <= 3 else math.ceil(len(shown) / 2),
        )
        for number, shown in enumerate(pages, 1)
    ]


def _texts(page: Page) -> rrb.Tabs:
    shown = [rrb.encodings.TextLogColumn(kind) for kind in ("LogLevel", "Body")]
    views = [
        rrb.TextLogView(name="Log", origin=entities.LOGS, columns=rrb.TextLogColumns(text_log_columns=shown)),
        rrb.TextDocumentView(name="Receipt", origin=entities.SETTINGS),
    ]
    return rrb.Tabs(*views, *([rrb.TextDocumentView(name="Profile", origin=entities.PROFILE)] if page.profiled else []))


def blueprint(page: Page, *, live: bool) -> rrb.Blueprint:
    legend = rrb.Corner2D.LeftTop if live else rrb.Corner2D.RightTop  # clear of the newest values, or of the take-off
    named = {"Flight": page.flight} | page.tabs
    tabs = [tab for name, plots in named.items() for tab in _tabs(name, plots, legend)]
    beside = rrb.Vertical(_follow(page), _texts(page), row_shares=[3, 2])
    spaces = [_overview(page), *([_abreast(page.abreast_width)] if page.abreast_width else [])]
    shares = [4, 5, 3.6] if page.abreast_width else [3, 2]
    views = [rrb.Spatial2DView(name=title, origin=origin, contents=[path]) for title, origin, path in page.pictures]
    pictures = [rrb.Grid(*views, grid_columns=math.ceil(len(views) / 3))] if views else []
    return rrb.Blueprint(
        rrb.Vertical(
            rrb.Horizontal(*spaces, beside, *pictures, column_shares=shares + shares[-1:] * len(pictures)),
            rrb.Tabs(*tabs, active_tab=0),
            row_shares=[3, 2],
        ),
        rrb.BlueprintPanel(state="collapsed"),
        rrb.SelectionPanel(state="collapsed"),
        rrb.TimePanel(state="collapsed", timeline=entities.TIMELINE),
        auto_views=False,
    )
