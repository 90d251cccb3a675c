"""The one way to keep a page's settings in its URL, so that a reload, a link and Back all work.

    CONTEXT = url.Number("context", "Context", "8192")
    url.follow(CONTEXT, ...)  # at the top of the page: take up what was typed or linked
    CONTEXT.draw()            # anywhere below, or not at all
    CONTEXT.value

`select` does all three for a choice among a few.

A button that changes settings calls `change`, from `if st.button(...)`: the arguments of an
`on_click` date from the run before, and miss whatever was typed just before the click.
"""

import time
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Final, Literal

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from core.errors import Refusal
from core.names import look_up
from questions.marking.settings import read_plain_number
from ui.common.widgets import plain

Width = int | Literal["stretch"]
_LONGEST: Final = 100


@dataclass
class _Held:
    text: str
    problem: str = ""
    replaced: dict[str, float] = field(default_factory=dict)
    """Each earlier text, and when it was replaced."""


@dataclass(frozen=True, eq=False)
class Setting:
    """Free text, which is `name` in the URL. A blank `default` means that it may be left blank."""

    name: str
    label: str
    default: str = ""
    _: KW_ONLY
    blank: str = ""
    """What leaving it blank means."""
    help: str | None = None
    lasts: bool = True
    """It is still there on coming back from another page."""

    @property
    def held(self) -> _Held:
        """Two pages share a setting only if it lasts, and has the same name, label and default."""
        settings: dict[tuple[str, ...], _Held] = st.session_state.setdefault("url", {})
        whose = (self.label, self.default) if self.lasts else (_page(),)
        return settings.setdefault((self.name, *whose), _Held(self.default))

    @property
    def lag_seconds(self) -> float:
        """For so long after a change, a rerun may still carry the URL from before it.

        It is short for a setting that does not last, which a link on its own page may set back.
        """
        return 5 if self.lasts else 1

    @property
    def text(self) -> str:
        return self.held.text

    @property
    def key(self) -> str:
        return f"setting-{self.name}"

    def clean(self, text: str) -> str:
        """The one way to write what was typed, or a refusal."""
        return " ".join(text.split())[:_LONGEST] or self.default

    def shown(self) -> str:
        return self.text

    def draw(self, width: Width = 150) -> None:
        self.fill_box()
        st.text_input(
            self.label, self.shown(), key=self.key, placeholder=self.blank, help=self.help,
            width=width, autocomplete="off",
        )  # fmt: skip
        if problem := self.held.problem:
            self.held.problem = ""
            st.error(plain(problem))

    def fill_box(self) -> None:
        """Give the widget the same value as its default, too.

        Streamlit sends a value that is set here only once. If a second rerun comes before the
        browser has loaded that widget, it shows the default, and sends that back as if chosen.
        """
        # Only when it differs: setting a box would wipe out what is being typed in it.
        boxes, filled = _boxes(), (self.held, self.shown())
        if st.session_state.get(self.key) != self.shown():
            st.session_state[self.key] = self.shown()
        boxes[self.key] = filled


@dataclass(frozen=True, eq=False)
class Number(Setting):
    """Typed as people write numbers: 8192, 8,192, 8k or 2^13."""

    least: float = 1
    most: float = 1e9
    whole: bool = True
    length: bool = False
    """In a length, 8k is 8,192."""

    @property
    def value(self) -> float:
        return float(self.text)

    def read(self, text: str) -> float:
        share = text.endswith("%") and self.most <= 1
        digits = text.removesuffix("%") if share else text.strip("$ ")
        try:
            return read_plain_number("S" if self.length else "", digits) / (100 if share else 1)
        except Refusal:
            raise Refusal(f"{self.label} must be a number, not “{text[:40]}”.") from None

    def clean(self, text: str) -> str:
        if not (text := text.strip()):
            if self.default:
                raise Refusal(f"{self.label} is empty.")
            return ""
        value = self.read(text)
        if not self.least <= value <= self.most or (self.whole and value != int(value)):
            kind = "a whole number " if self.whole else ""
            limits = f"from {self.least:,.15g} to {self.most:,.15g}"
            raise Refusal(f"{self.label} must be {kind}{limits}, not {text[:40]}.")
        return f"{value:.15g}"

    def shown(self) -> str:
        return f"{self.value:,.15g}" if self.text else ""


@dataclass(frozen=True, eq=False)
class Choice(Setting):
    options: Mapping[str, str] = field(default_factory=dict)
    """Each value, and its label."""
    segments: bool = False
    labelled: bool = True

    def clean(self, text: str) -> str:
        return _one_of(self.options, text, self.label)

    def draw(self, width: Width = "stretch") -> None:
        self.fill_box()
        label, options, named = self.label, self.options, self.options.__getitem__
        if self.segments:
            st.segmented_control(
                label, options, default=self.text, format_func=named, key=self.key, required=True,
                label_visibility="collapsed",
            )  # fmt: skip
        else:
            st.selectbox(
                label, options, [*options].index(self.text), named, self.key, width=width,
                label_visibility="visible" if self.labelled else "collapsed",
            )  # fmt: skip


def select(
    label: str, name: str, options: Mapping[str, str], default: str, *, segments: bool = False
) -> str:
    """Follow and draw a choice in one go. A link that leaves it out means the default."""
    choice = Choice(name, label, default, options, segments, lasts=False)
    if choice.text not in options:  # Options may come and go with other settings.
        _hold(choice, default)
    follow(choice)
    if len(options) > 1:
        choice.draw()
    return choice.text


def pointed_at(name: str, options: Collection[str], *, once: bool = False) -> str:
    """What only a link can choose, such as a card to show. With `once`, a reload forgets it."""
    given, found = st.query_params.get(name), ""
    try:
        found = _one_of(options, given, "It") if given else ""
    except Refusal as refusal:
        _warn(name, refusal)
    if given and (once or not found):
        del st.query_params[name]
    return found


def take_up_last_link() -> None:
    """Going to another page empties the URL. Coming back with none restores this page's last."""
    if not st.query_params:
        st.query_params.update(st.session_state.get(f"url-of-{_page()}", {}))


def follow(*settings: Setting) -> None:
    """What was typed wins over the URL. Junk in either changes nothing, and says so."""
    typed = {setting: _typed(setting) for setting in settings}
    change({setting: _linked(setting) if text is None else text for setting, text in typed.items()})


def change(texts: Mapping[Setting, str]) -> None:
    """Set these together, so that Back undoes them in one step."""
    before = st.query_params.to_dict()
    query = dict(before)
    for setting, text in texts.items():
        _hold(setting, text)
        query[setting.name] = text
        if text == setting.default:
            del query[setting.name]
    if query != before:
        st.query_params.from_dict(query)
    st.session_state[f"url-of-{_page()}"] = query


def _page() -> str:
    context = get_script_run_ctx()
    return context.page_script_hash if context else ""


def _one_of(options: Collection[str], text: str, label: str) -> str:
    found = look_up(text, options)
    if found is None:
        raise Refusal(f"{label} cannot be “{text[:60]}”.")
    return found


def _warn(name: str, refusal: Refusal) -> None:
    st.warning(plain(f"The link's {name} was ignored. {refusal}"))


def _boxes() -> dict[str, tuple[_Held, str]]:
    """Whose each widget is, and the text last seen in it. Another page may use the same key."""
    boxes: dict[str, tuple[_Held, str]] = st.session_state.setdefault("url-boxes", {})
    return boxes


def _hold(setting: Setting, text: str) -> None:
    held, now = setting.held, time.monotonic()
    if text != held.text:
        recent = {old: at for old, at in held.replaced.items() if now - at < setting.lag_seconds}
        held.text, held.replaced = text, recent | {held.text: now}


def _typed(setting: Setting) -> str | None:
    """Read here and not in a callback, which the next click can cut short and never repeat."""
    held, boxes, box = setting.held, _boxes(), st.session_state.get(setting.key)
    owner, seen = boxes.get(setting.key, (None, None))
    if owner is not held or box in (None, seen):
        return None
    try:
        _hold(setting, setting.clean(box))
    except Refusal as refusal:
        kept = f"Still using {setting.shown()}." if held.text else "It is left blank."
        held.problem = f"{refusal} {kept}"
    boxes[setting.key] = held, box
    return held.text


def _linked(setting: Setting) -> str:
    held, context = setting.held, get_script_run_ctx()
    went_back = bool(context and context.is_history_navigation)
    left_out = held.text if setting.lasts and not went_back else setting.default
    linked = st.query_params.get(setting.name, left_out)
    if went_back:
        held.replaced.clear()
    elif linked in held.replaced and time.monotonic() - held.replaced[linked] < setting.lag_seconds:
        return held.text
    try:
        return linked if linked in (held.text, setting.default) else setting.clean(linked)
    except Refusal as refusal:
        _warn(setting.name, refusal)
        return left_out
