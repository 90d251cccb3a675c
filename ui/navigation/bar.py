"""The bar at the top of every page.

It is plain HTML outside Streamlit's markup. Streamlit's own menus are redrawn several times in
every rerun, which slows each key press.
"""

from collections.abc import Mapping
from typing import Final, NamedTuple
from urllib.parse import quote

from ui.common import files
from ui.common.links import href
from ui.common.streamlit_dom.page import run_script, script_data

_ICON: Final = "data:image/svg+xml," + quote(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
    '<rect width="16" height="16" rx="3" fill="#0067a3"/>'
    '<path d="M7 4H4v8h3m2 0h3V4H9" fill="none" stroke="#fff" stroke-width="1.6"/></svg>'
)


class Entry(NamedTuple):
    title: str
    about: str = ""


Menus = Mapping[str, Mapping[str, Entry]]
"""Each menu's pages, by the name in their URL. Those under "" stand in the bar itself."""


def _links(pages: Mapping[str, Entry], current: str) -> str:
    return "".join(
        f'<a href="{href(name)}"{" aria-current=page" * (name == current)}>{title}'
        f"{f' <small>{about}</small>' if about else ''}</a>"
        for name, (title, about) in pages.items()
    )


def _menu(label: str, style: str, contents: str, *, current: bool) -> str:
    return (
        f'<details name="sw-menu" class="{style}{" sw-current" * current}">'
        f"<summary>{label}</summary><div>{contents}</div></details>"
    )


def draw_bar(menus: Menus, current: str) -> None:
    folded = {label: pages for label, pages in menus.items() if label}
    wide = "".join(
        _menu(label, "sw-wide", _links(pages, current), current=current in pages)
        for label, pages in folded.items()
    )
    everything = "".join(f"<b>{label}</b>{_links(p, current)}" for label, p in folded.items())
    narrow = _menu("More", "sw-narrow", everything, current=current not in menus[""])
    markup = (
        '<button class="sw-skip">Skip to the page</button><span class="sw-name">shapewise</span>'
        f'<nav aria-label="Pages">{_links(menus[""], current)}{wide}{narrow}</nav>'
    )
    run_script(f"({files.read('navigation/bar.js')})({script_data(markup)}, '{_ICON}');")
