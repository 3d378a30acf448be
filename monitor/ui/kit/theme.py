"""The window's colours. Each is a `#rrggbb` string, and nothing here needs Qt."""

from dataclasses import dataclass

from monitor.sleep.stages import UNKNOWN


@dataclass(frozen=True)
class Theme:
    name: str
    background: str
    """Behind the panels."""
    panel: str
    """Behind plots and text."""
    well: str
    """Behind the night's plot rows."""
    raised: str
    """Buttons, fields and empty bars."""
    grid: str
    text: str
    muted: str
    """Axes, captions and whatever is unknown or stale."""
    trace: str
    """Signals other than the selected one."""
    accent: str
    good: str
    warning: str
    danger: str
    stages: tuple[str, ...]
    """W, N1, N2, N3 and REM. They differ in lightness too, for colour-blind people."""
    series: tuple[str, ...]
    """For channels, coefficients and clusters; see `series_colour`."""
    heat: tuple[str, ...]
    """A colour map's evenly spaced stops, from low to high."""
    one_hue: bool = False
    """Whether the stages differ only in lightness, so that some are too dark for text."""

    def stage_colour(self, code: int) -> str:
        return self.muted if code == UNKNOWN else self.stages[code]

    def series_colour(self, index: int) -> str:
        return self.series[index % len(self.series)]

    def grade_colour(self, grade: str) -> str:
        """The colour of one of `GRADES`."""
        by_grade = {"good": self.good, "missing": self.muted}
        by_grade |= dict.fromkeys(("flat", "railed", "loose", "repeating"), self.danger)
        return by_grade.get(grade, self.warning)


def _colours(text: str) -> tuple[str, ...]:
    return tuple(f"#{colour}" for colour in text.split())


DARK = Theme(
    name="dark",
    background="#0b0e14",
    panel="#131822",
    well="#0f131c",
    raised="#212938",
    grid="#2b3445",
    text="#e4e9f2",
    muted="#8a95a8",
    trace="#aab4c5",
    accent="#62b0ff",
    good="#3fcf9a",
    warning="#f5b83d",
    danger="#ff6363",
    stages=_colours("f7cb52 a8e6ea 4da3f0 6655e0 e8684f"),
    series=_colours("62b0ff f5b83d 3fcf9a f0795f c79bf2 a8e6ea f29bc1 b5c95a"),
    heat=_colours("0d0b24 3b1670 8c2981 de4968 fe9f6d fcfdbf"),
)
LIGHT = Theme(
    name="light",
    background="#e9ecf1",
    panel="#ffffff",
    well="#f6f8fb",
    raised="#e2e7ee",
    grid="#d3d9e3",
    text="#1a2230",
    muted="#5d697c",
    trace="#3c4759",
    accent="#1668c9",
    good="#0b8560",
    warning="#a86a00",
    danger="#cf2e2e",
    stages=_colours("e3a812 6cc5d4 2a7fd4 35278f c2432b"),
    series=_colours("1668c9 d98e04 0b8560 c2432b 8450c4 2aa5b8 cc5c96 75821a"),
    heat=DARK.heat,
)
DIM_RED = Theme(
    name="dim red",
    background="#000000",
    panel="#090100",
    well="#000000",
    raised="#210603",
    grid="#330b05",
    text="#de3e20",
    muted="#a83018",
    trace="#962814",
    accent="#e85420",
    good="#b8341a",
    warning="#e2600f",
    danger="#ff3010",
    stages=_colours("f08018 d05a1a b42c12 881a0c f43418"),
    series=_colours("d9481c f08018 9c200e f03018 b85a14 7c1a0c e06a2c b03410"),
    heat=_colours("000000 2a0502 5c0f06 94200c c8401a f08018"),
    one_hue=True,
)
THEMES = {theme.name: theme for theme in (DARK, LIGHT, DIM_RED)}


def name_after(theme: Theme) -> str:
    """Name the theme that follows one, with the first after the last."""
    names = list(THEMES)
    return names[(names.index(theme.name) + 1) % len(names)]
