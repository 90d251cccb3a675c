"""Navigation, and nothing else."""

from copy import copy
from functools import cache

import streamlit as st
from starlette.middleware import Middleware

from questions.cards.deck import follow_the_visitor
from ui.common import session
from ui.common.account import account, warn_if_nothing_lasts
from ui.common.links import HOME
from ui.common.streamlit_dom.page import apply_style, handle_keys_and_links
from ui.common.widgets import refusals
from ui.glossary.glossary import offer_glossary
from ui.navigation.bar import Entry, draw_bar
from ui.server.batching import WholeReruns
from ui.server.gate import NeedsKey, OwnPagesOnly
from ui.server.guests import GuestCookie
from ui.server.line import LINES
from ui.startup import startup, wait_until_loaded

PAGES = {
    "": {"today": Entry("Today"), "learn": Entry("Learn"), "progress": Entry("Progress")},
    "Drill": {
        "cards": Entry("Flash cards", "Explain an idea, or add your own"),
        "practice": Entry("Practice", "Endless problems, with their working"),
        "shapes": Entry("Shapes", "Fill in a real forward pass"),
    },
    "Rehearse": {
        "rapid": Entry("Rapid fire", "The classics, against the clock"),
        "mock": Entry("Mock interview", "Questions, follow-ups and a debrief"),
        "design": Entry("Design round", "Design a service, and see it run"),
        "incident": Entry("Incidents", "Find the cause from the charts"),
        "coding": Entry("Coding rounds", "Write it, or find the bug"),
        "listening": Entry("Listening", "Set up answering aloud"),
    },
    "Explore": {
        "size": Entry("Size a deployment", "So how many GPUs?"),
        "measure": Entry("Measure", "Time a step on this machine"),
    },
}
STYLES = (
    "common/look.css", "common/style.css", "navigation/bar.css", "glossary/glossary.css",
    "drill/card.css", "lessons/lessons.css", "scenarios/scenarios.css", "progress/progress.css",
)  # fmt: skip


@cache
def _pages() -> list[st.Page]:
    """Making them looks for each file. A rerun marks the one that it runs, so takes copies."""
    return [
        st.Page(f"pages/{name}.py", title=entry.title, url_path=name)
        for menu in PAGES.values()
        for name, entry in menu.items()
    ]


def main() -> None:
    follow_the_visitor(session.learner)
    page = st.navigation([copy(page) for page in _pages()], position="hidden")
    apply_style(*STYLES)
    # Above the page, so that they keep their place, and are not run again, when it changes.
    with (scripts := st.container(key="scripts")):
        handle_keys_and_links()
        draw_bar(PAGES, page.url_path or HOME)
    wait_until_loaded()
    with refusals():
        warn_if_nothing_lasts()
        page.run()
    account()
    with scripts:
        offer_glossary()


# With a pages/ folder, only st.App makes a cold link to a page run main() first.
app = st.App(
    main,
    lifespan=startup,
    routes=[LINES],
    middleware=[
        Middleware(GuestCookie) if session.hosted() else Middleware(NeedsKey),
        Middleware(OwnPagesOnly),
        Middleware(WholeReruns),
    ],
)

if __name__ == "__main__":
    main()
