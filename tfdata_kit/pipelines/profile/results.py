"""What `profile` returns: figures to read, a table to print and a chart to show."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, cast

from ...course.sections import Section
from ...errors import KitError, counted
from ...markup import output
from ...pictures import Picture
from .advice import MEASURE, STEPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MimeBundle = dict[str, object]  # what a notebook is sent, by MIME type

BLUE, RED, GREEN, GREY = "#5b8dbe", "#c6463c", "#2e7d32", "#555555"
WAITING = 0.15  # the share of training's time from which a wait is more than noise


@dataclass(frozen=True)
class StageCost:
    """One stage's cost. `low` and `high` are its least and greatest share in any round."""

    number: int
    name: str
    advice: tuple[Section, ...]  # the steps of lesson 12 that are left to take, best first
    seconds: float  # of work on one thread, for one element of the pipeline's output
    speedup: float  # what its parallel calls gain
    share: float
    low: float
    high: float

    @property
    def section(self) -> Section:
        return self.advice[0] if self.advice else MEASURE

    def __str__(self) -> str:
        return f"{self.number}. {self.name}"


class StepSeconds(NamedTuple):
    """How long one step of training takes."""

    alone: float  # on a batch that is always ready
    fed: float  # when it waits for the pipeline


@dataclass(frozen=True, repr=False)
class Profile:
    """The speed of a pipeline's first epoch, and each stage's share of the cost.

    The speeds are None if start-up outlasted the call's patience. There are no stages if this
    TensorFlow cannot be looked into, and then the note says so.
    """

    stages: tuple[StageCost, ...]
    elements_per_second: float | None = None
    records_per_second: float | None = None  # counts each row of a batch
    spread: tuple[float, float] | None = None  # records a second in the slowest and fastest round
    cached_records_per_second: float | None = None  # in the second epoch, if a cache was filled
    startup_seconds: float | None = None
    notes: tuple[str, ...] = ()
    steps: StepSeconds | None = None

    @property
    def gain(self) -> float | None:
        """How many times as fast the model would train if no step waited for its input."""
        return self.steps.fed / self.steps.alone if self.steps else None

    @property
    def waiting(self) -> float | None:
        """The share of training's time that its input costs, from 0 to 1."""
        return 1 - 1 / self.gain if self.gain else None

    @property
    def advice(self) -> tuple[str, ...]:
        """What is left to try on the bottleneck; nothing if the model does not wait for it."""
        if self.waiting is not None and self.waiting < WAITING:
            return ()
        return tuple(STEPS[section] for section in self.bottleneck.advice)

    def _verdict(self) -> list[str]:
        if not self.steps or self.waiting is None:
            return []
        alone, fed = (f"{_rate(seconds * 1000)} ms" for seconds in self.steps)
        if self.waiting < WAITING:
            return [
                f"Training hardly waits for its input: a step takes {fed}, and {alone} without it."
            ]
        return [
            f"Training waits for its input {self.waiting:.0%} of the time.",
            f"Without that it would be {self.gain:.1f}× as fast: {alone} a step, not {fed}.",
        ]

    @property
    def bottleneck(self) -> StageCost:
        if not self.stages:
            raise KitError(self.notes[0])
        return max(self.stages, key=lambda stage: stage.share)

    def _headline(self) -> list[str]:
        lines = [*self._verdict(), f"Bottleneck: {self.bottleneck}"]
        if self.spread and self.startup_seconds:
            lines.append(
                f"{_rate(self.elements_per_second)} elements a second, "
                f"{_rate(self.records_per_second)} records "
                f"({_rate(self.spread[0])} to {_rate(self.spread[1])}); "
                f"the first after {self.startup_seconds * 1000:,.0f} ms"
            )
        if self.cached_records_per_second:
            lines.append(f"Once cached: {_rate(self.cached_records_per_second)} records a second")
        return lines

    def __repr__(self) -> str:
        if not self.stages:
            return self.notes[0]
        rows = [
            f"{stage.share:5.0%} {stage.seconds * 1000:10.3f} ms  {stage}{_parallel(stage)}"
            for stage in self.stages
        ]
        table = ["share  work/element  stage", *rows]
        return "\n".join([*self._headline(), *table, *self._footer()])

    def _footer(self) -> list[str]:
        tries = [f"Try: {step}" for step in self.advice]
        return [*self.notes, *tries, f"Lesson: {self.bottleneck.section}"]

    def _ipython_display_(self) -> None:
        _display(self._repr_mimebundle_, [self])

    def _repr_mimebundle_(self, **_: object) -> MimeBundle:
        """In a notebook the timings stay in the picture, so that its text is the same every run."""
        axes = _axes_for_bars([str(stage) for stage in self.stages])
        for place, stage in enumerate(self.stages):
            axes.barh(place, stage.share, color=RED if stage is self.bottleneck else BLUE)
            axes.plot([stage.low, stage.high], [place, place], color="black", linewidth=1)
            text = f"  {stage.share:.0%}{_parallel(stage)}"
            axes.text(max(stage.high, stage.share), place, text, va="center", fontsize=9)
        axes.set_xlim(0, 1.1)
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "25%", "50%", "75%", "100%"])
        axes.set_title("\n".join(self._headline()), loc="left", fontsize=10, parse_math=False)
        caption = ["Share of the cost. Black lines span the rounds.", *self._footer()]
        return _as_picture(axes, caption, f"Profile of {counted(len(self.stages), 'stage')}")


@dataclass(frozen=True, repr=False)
class Comparison:
    """Several profiles, taken in turns. `comparison[name]` is one of them."""

    profiles: dict[str, Profile]

    def __getitem__(self, name: str) -> Profile:
        return self.profiles[name]

    def __repr__(self) -> str:
        return "\n\n".join(f"{name}\n{timed!r}" for name, timed in self.profiles.items())

    def _ipython_display_(self) -> None:
        _display(self._repr_mimebundle_, list(self.profiles.values()))

    def _repr_mimebundle_(self, **_: object) -> MimeBundle:
        axes = _axes_for_bars(list(self.profiles), height=0.5)
        base = next(iter(self.profiles.values())).records_per_second
        caption = ["Records a second in the first epoch. Black lines span the rounds."]
        for place, timed in enumerate(self.profiles.values()):
            rate, cached = timed.records_per_second, timed.cached_records_per_second
            text = "too slow to start"
            if rate and timed.spread and timed.startup_seconds:
                axes.barh(place, rate, color=BLUE, height=0.7)
                axes.plot(timed.spread, [place, place], color="black", linewidth=1)
                text = _rate(rate)
                if base and place > 0:  # each is compared with the first
                    text += f" ({rate / base:.1f}×)"
                text += f", starts in {timed.startup_seconds * 1000:,.0f} ms"
            if cached:
                axes.barh(place, cached, fill=False, edgecolor=GREEN, height=0.7)
                text += f"; cached {_rate(cached)}"
            to_first_argument = timed.bottleneck.name.split(", ")[0].rstrip(")")
            text += f"\nbottleneck: {to_first_argument})"
            if timed.waiting is not None:
                text += f"; training waits {timed.waiting:.0%} of the time"
            where = axes.get_yaxis_transform()
            axes.text(1.01, place, text, va="center", fontsize=9, transform=where)
        if any(timed.cached_records_per_second for timed in self.profiles.values()):
            caption.append("Green outlines are the second epoch, read from the cache.")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=5)
        return _as_picture(axes, caption, f"Speed of {', '.join(map(repr, self.profiles))}")


def _display(chart: Callable[[], MimeBundle], profiles: list[Profile]) -> None:
    """The chart, then links. They are for all the stages, so that no timing changes the page."""
    from IPython.display import display

    if not profiles[0].stages:
        print(profiles[0])
        return
    display(chart(), raw=True)
    used = {stage.section for timed in profiles for stage in timed.stages}
    sections = [section for section in STEPS if section in used] or [MEASURE]
    links = " · ".join(section.html() for section in sections)
    text = "\n".join(f"Lesson: {section}" for section in sections)
    display({"text/plain": text, "text/html": output([f"<small>{links}</small>"])}, raw=True)


def _rate(rate: float | None) -> str:
    """Three significant figures, with a large number written out: 12,300."""
    rounded = f"{rate:.3g}"
    return f"{float(rounded):,.0f}" if rate and rate >= 100 else rounded


def _parallel(stage: StageCost) -> str:
    return f", after a {stage.speedup:.1f}× gain from threads" if stage.speedup > 1.05 else ""


def _axes_for_bars(names: list[str], height: float = 0.36) -> "Axes":
    from matplotlib.figure import Figure  # slow to import, and only a notebook needs it

    axes = Figure(figsize=(6, 0.3 + height * len(names)), dpi=96, facecolor="white").subplots()
    wrapped = [textwrap.fill(name, 46, max_lines=2) for name in names]
    axes.set_yticks(range(len(names)), wrapped, fontsize=9, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _as_picture(axes: "Axes", caption: list[str], text: str) -> MimeBundle:
    axes.set_xlabel("\n".join(caption), loc="left", fontsize=9, color=GREY)
    picture = Picture.of_figure(cast("Figure", axes.figure), text)
    return {"text/plain": text, "image/png": picture.png}
