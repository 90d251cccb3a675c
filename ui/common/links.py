"""Links to the app's own pages, as HTML. `streamlit_dom/links.js` follows one without a reload.

A list of these draws many times faster than as many calls of `st.page_link`.
"""

from collections.abc import Mapping
from typing import Final
from urllib.parse import urlencode

from markupsafe import Markup

HOME: Final = "today"


def href(page: str, query: Mapping[str, object] = {}) -> str:
    """Relative, so that it holds under a proxy's prefix."""
    return f"./{'' if page == HOME else page}{'?' if query else ''}{urlencode(query)}"


def link(label: str, page: str, query: Mapping[str, object] = {}, style: str = "") -> Markup:
    """The label is text, unless it is `Markup`."""
    return Markup('<a class="{}" href="{}">{}</a>').format(style, href(page, query), label)
