"""A picture with its controls.

A rerun would take too long to follow a slider. So every frame that the controls can reach is sent
at once, and the browser only chooses among them.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from typing import Any

from questions.pictures.catalogue import picture
from questions.pictures.drawing import Hue, Plot
from questions.pictures.picture import Control, Settings, Value
from ui.common import charts, files
from ui.common.component import component
from ui.pictures import markup

_PALETTE = "".join(
    f".sw-picture .{hue} {{ --hue: {colour}; }}" for hue, colour in charts.BY_HUE.items()
)
_FILL = """function fillDashboard({ data, parentElement }) {
  parentElement.querySelector(".sw-dashboard").innerHTML = data;
}"""


def style() -> str:
    return files.read("pictures/picture.css") + _PALETTE


def _control(control: Control, value: Value) -> str:
    label, chosen = markup.text(control.label), control.place(value)
    if control.slides:
        return (
            f'<div class="control slides"><span>{label} <b></b></span><input type="range" '
            f'aria-label="{escape(control.label)}" max="{len(control.values) - 1}" '
            f'value="{chosen}"></div>'
        )
    options = "".join(
        f'<label><input type="radio" value="{place}"'
        f"{' checked' * (place == chosen)}>{markup.text(name)}</label>"
        for place, name in enumerate(control.labels)
    )
    return f'<fieldset class="control"><legend>{label}</legend><div>{options}</div></fieldset>'


@lru_cache(maxsize=64)
def film(
    name: str, start: tuple[tuple[str, Value], ...], offered: tuple[str, ...], locked: bool
) -> dict[str, Any]:
    """What the browser is sent. A frame is a list of places in `pieces`, since many are shared."""
    shown, settings = picture(name), dict(start)
    controls = [shown.control(control) for control in offered]
    pieces: dict[str, int] = {}
    frames = []
    for reached in shown.reachable(settings, [] if locked else controls):
        frame = shown.at(reached)
        parts = [markup.key(frame), markup.text(frame.caption), markup.figures(frame)]
        parts += map(markup.panel, frame.drawings)
        frames.append([pieces.setdefault(part, len(pieces)) for part in parts])
    inputs = "".join(_control(control, settings[control.name]) for control in controls)
    return {
        "id": repr((name, start, offered, locked)),
        "shell": f'<p class="title">{markup.text(shown.title)}</p>'
        f'<fieldset class="controls"{" disabled" * locked}>{inputs}</fieldset>'
        '<div class="panels" aria-hidden="true"></div><p class="key" aria-hidden="true"></p>'
        '<figcaption aria-live="polite"></figcaption><dl></dl>',
        "labels": [control.labels for control in controls],
        "locked": locked,
        "pieces": list(pieces),
        "frames": frames,
    }


def film_of(
    name: str,
    settings: Settings | None = None,
    controls: Sequence[str] | None = None,
    locked: bool = False,
) -> dict[str, Any]:
    """Start at `settings`, and offer the `controls` that are named, or else all of them.

    A locked picture is its starting frame, with its controls disabled and its curves hidden.
    """
    start = tuple(picture(name).settled(settings or {}).items())
    return film(name, start, tuple(dict(start) if controls is None else controls), locked)


def show_picture(
    name: str,
    settings: Settings | None = None,
    *,
    key: str,
    controls: Sequence[str] | None = None,
    locked: bool = False,
) -> None:
    data = film_of(name, settings, controls, locked)
    component("showPicture", files.read("pictures/picture.js"), key=key, data=data, css=style())


def keyed_panel(plot: Plot, key: Iterable[tuple[Hue, str]]) -> str:
    """The key is all that a screen reader gets, so it should say what the lines show."""
    said = "".join(f'<span><i class="{hue}"></i>{escape(text)}</span>' for hue, text in key)
    return (
        f'<div role="group" aria-label="{escape(plot.title)}"><div aria-hidden="true">'
        f'{markup.panel(plot)}</div><p class="key">{said}</p></div>'
    )


def show_panels(panels: Iterable[str], key: str) -> None:
    """With no controls. `st.html` would strip their lines, which are SVG."""
    data = f'<div class="panels">{"".join(panels)}</div>'
    shell = '<div class="sw-picture sw-dashboard"></div>'
    component("fillDashboard", _FILL, key=key, data=data, html=shell, css=style())
