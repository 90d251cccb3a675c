"""A piece of the page that one of our own scripts draws."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st


def component(
    function: str,
    script: str,
    *,
    key: str,
    data: object = None,
    on: Mapping[str, Callable[[], None] | None] = {},
    html: str | None = None,
    css: str | None = None,
    isolated: bool = False,
) -> Mapping[str, Any]:
    """Has the browser call that function of the script in each rerun, and returns its values.

    `on` names each value that the script may send, with what to do when it changes.
    """
    # In a list, since Streamlit loads pandas to look for tables in anything else. That takes
    # half a second and 60 MB.
    js = f"{script}\nexport default (given) => {function}({{ ...given, data: given.data[0] }});"
    mount = st.components.v2.component(function, html=html, css=css, js=js, isolate_styles=isolated)
    callbacks: dict[str, Any] = {f"on_{name}_change": call or _nothing for name, call in on.items()}
    return mount(key=key, data=[data], **callbacks)


def _nothing() -> None:
    """Streamlit keeps only a value that has a callback."""
