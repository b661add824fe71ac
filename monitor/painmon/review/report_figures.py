"""The case report's figures. A long case is drawn in bins that keep every peak."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from painmon.engine.reading import STATUSES, columns
from painmon.engine.trend import Trend, spells, tick_step_s
from painmon.output import page
from painmon.review.summary import clock
from painmon.session.records import Gap
from painmon_devices.labels import printable
from painmon_devices.recording import Event, Times
from painmon_models.arrays import Floats

DETAIL_S = 7200
"""A longer case is also drawn in strips of this length."""

_BINS = 900
_EVENT_LANES = 10


def draw_trend(
    figure: Figure, trend: Trend, events: Sequence[Event], gaps: Sequence[Gap], blinded: bool
) -> None:
    """Draw probability, events, why numbers are missing, and each series on one time axis."""
    event_lanes = _event_lanes(events)
    codes = dict.fromkeys(trend.status[~trend.valid].tolist())
    missing = {STATUSES[code].reason: spells(trend.status == code) for code in codes}
    shown = (measure for measure in columns() if measure.shown_blinded or not blinded)
    series = [measure for measure in shown if measure.unit]
    heights = {
        "probability": 0 if blinded else 2.3,
        "events": 0.18 * len(event_lanes),
        "missing": 0.18 * len(missing),
        **{measure.name: 0.7 for measure in series},
    }
    heights = {name: height for name, height in heights.items() if height}
    figure.set_figheight(sum(heights.values()) + 0.35 * len(heights) + 0.4)
    ratios = list(heights.values())
    grid = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=ratios)
    panels: dict[str, Axes] = dict(zip(heights, grid[:, 0], strict=True))
    duration_s = trend.last_s + 1
    for axes in panels.values():
        _shade_gaps(axes, gaps, duration_s)
    if not blinded:
        axes = panels["probability"]
        _draw_probability(axes, trend)
        axes.set_title("Pain probability")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0, fontsize=8)
    for lane, onsets_s in enumerate(event_lanes.values()):
        panels["events"].plot(onsets_s, [lane] * len(onsets_s), "|", ms=8, mew=1.4, c=page.PURPLE)
    for lane, periods in enumerate(missing.values()):
        bars = [(first, max(end - first, duration_s / _BINS)) for first, end in periods]
        panels["missing"].broken_barh(bars, (lane - 0.3, 0.6), color=page.GREY, lw=0)
    for name, title, lanes in (
        ("events", "Events", event_lanes),
        ("missing", "No number", missing),
    ):
        if lanes:
            _label_lanes(panels[name], list(lanes))
            panels[name].set_title(title)
    for measure in series:
        _draw_series(panels[measure.name], trend, getattr(trend, measure.name), page.GREEN)
        panels[measure.name].set(title=f"{measure.title}, {measure.unit}", ymargin=0.3)
    _time_axis(grid[-1, 0], duration_s)


def draw_detail(figure: Figure, trend: Trend) -> None:
    """Draw the probability in consecutive strips, one above the other."""
    starts_s = range(0, int(trend.time_s[-1]) + 1, DETAIL_S)
    figure.set_figheight(min(1.2 * len(starts_s), 11))
    for axes, start_s in zip(figure.subplots(len(starts_s)), starts_s, strict=True):
        _draw_probability(axes, trend.between(start_s, start_s + DETAIL_S))
        _time_axis(axes, DETAIL_S)
        axes.set(xlim=(start_s, start_s + DETAIL_S), xlabel="", yticks=[0, 0.5, 1])


def draw_quality(
    figure: Figure, time_s: Times, grade: Floats, names: list[str], duration_s: float
) -> None:
    """Draw each pair's grade, which is (time, pair), against time. Unrecorded time is blank."""
    bin_s = max(duration_s / _BINS, 2 * float(np.median(np.diff(time_s, prepend=0))), 1)
    bins = (time_s // bin_s).astype(int)
    totals = np.zeros((bins.max() + 1, len(names)))
    np.add.at(totals, bins, grade)
    counts = np.bincount(bins)[:, None]
    axes = figure.subplots()
    image = axes.imshow(
        (totals / np.where(counts, counts, np.nan)).T,
        cmap=LinearSegmentedColormap.from_list("grade", ["#6b1d12", "#e0a040", "#cfe5f3"]),
        clim=(0, 1),
        aspect="auto",
        interpolation="nearest",
        extent=(0, len(totals) * bin_s, len(names) - 0.5, -0.5),
    )
    axes.hlines(np.arange(len(names) - 1) + 0.5, 0, duration_s, color="white", lw=0.8)
    _label_lanes(axes, names)
    _time_axis(axes, duration_s)
    figure.colorbar(image, label="Grade", ticks=[0, 0.5, 1], pad=0.015, fraction=0.02)


def _draw_probability(axes: Axes, trend: Trend) -> None:
    if alerts_s := [trend.time_s[first] for first, _ in spells(trend.alert)]:
        axes.plot(alerts_s, [1.07] * len(alerts_s), "v", ms=4, c=page.ORANGE, label="Pain alert")
    for armed, colour, label in ((True, page.BLUE, "armed"), (False, page.GREY, "not armed")):
        part = np.where(trend.armed == armed, trend.probability, np.nan)
        if np.isfinite(part).any():
            _draw_series(axes, trend, part, colour, f"Probability, {label}")
    axes.step(trend.time_s, trend.limit, "--", where="post", c=page.RED, lw=1, label="Limit")
    axes.set_ylim(-0.02, 1.12)
    axes.grid(axis="y")


def _draw_series(axes: Axes, trend: Trend, values: Floats, colour: str, label: str = "") -> None:
    bins = trend.bins(len(trend), _BINS)
    extremes = np.column_stack([bins.lowest(values), bins.highest(values)])
    axes.plot(trend.time_s[bins.starts].repeat(2), extremes.ravel(), c=colour, lw=0.9, label=label)


def _shade_gaps(axes: Axes, gaps: Sequence[Gap], duration_s: float) -> None:
    if gaps:
        bars = [(gap.start_s, max(gap.stop_s - gap.start_s, duration_s / _BINS)) for gap in gaps]
        shading = axes.broken_barh(bars, (0, 1), color="#dde2e7", lw=0, label="Gap", zorder=0)
        shading.set_transform(axes.get_xaxis_transform())
        axes.ignore_existing_data_limits = True  # or the shading's 0 to 1 would count as data


def _event_lanes(events: Sequence[Event]) -> dict[str, list[float]]:
    counts = Counter(event.label for event in events)
    own = dict(counts.most_common(_EVENT_LANES))
    lanes: dict[str, list[float]] = {}
    for event in events:
        lanes.setdefault(event.label if event.label in own else "others", []).append(event.onset_s)
    return lanes


def _label_lanes(axes: Axes, labels: list[str]) -> None:
    labels = [printable(label) for label in labels]
    names = [label if len(label) <= 24 else f"{label[:23]}…" for label in labels]
    axes.set_yticks(range(len(names)), [" ".join(name.split()) for name in names], fontsize=8)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def _time_axis(axes: Axes, duration_s: float) -> None:
    axes.xaxis.set_major_locator(MultipleLocator(tick_step_s(duration_s, 9)))
    axes.xaxis.set_major_formatter(lambda time_s, _: clock(time_s))
    axes.set(xlim=(0, duration_s), xlabel="Time from the start (h:mm:ss)")
