"""Styling the page, and running scripts that reach into it."""

import json
from typing import NamedTuple

import streamlit as st

from ui.common import files


class _Sheet(NamedTuple):
    """Streamlit takes this as it is. Given a string, it would dedent it in every rerun."""

    css: str

    def _repr_html_(self) -> str:
        return f"<style>{self.css}</style>"


def apply_style(*paths: str) -> None:
    st.html(_Sheet(files.read(*paths, "common/streamlit_dom/restyle.css")))


def run_script(script: str, once_for: object = None) -> None:
    """The browser runs a script again only if its text changes."""
    marked = f"/* {hash(once_for)} */ {script}"
    st.html(f'<script class="sw-script">{marked}</script>', unsafe_allow_javascript=True)


def script_data(value: object) -> str:
    """The value as JavaScript. Streamlit drops a script that seems to hold a tag."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def run_module(name: str, script: str) -> None:
    """For a long script that never changes. `st.html` would comb through it in every rerun."""
    source = f"{script}\nexport default () => {{}};"
    st.components.v2.component(name, js=source, isolate_styles=False)(key=name)


def handle_keys_and_links() -> None:
    """Being a component, it also has Streamlit fetch the code for those before a card needs it."""
    scripts = (f"common/streamlit_dom/{name}.js" for name in ("keys", "links", "uploader"))
    run_module("keys", files.read(*scripts))


def to_the_top(once_for: object) -> None:
    run_script("""document.querySelector('[data-testid="stMain"]').scrollTo(0, 0)""", once_for)


def focus(key: str, once_for: object) -> None:
    """Put the cursor in the input with this widget key.

    The tab keeps what is typed there, and types it in again after a reload.
    """
    # Only our own key reaches the script. The input may not be drawn yet, so it retries.
    script = f"""(function find(tries) {{
      const box = document.querySelector('.st-key-{key} input');
      if (!box) return tries && setTimeout(find, 30, tries - 1);
      box.focus({{preventScroll: true}});
      const draft = sessionStorage.getItem('{key}');
      if (draft && !box.value) document.execCommand('insertText', false, draft);
      box.oninput = () => sessionStorage.setItem('{key}', box.value);
    }})(200);"""
    run_script(script, once_for)
