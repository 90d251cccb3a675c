"""Once, as the server starts, whether by `shapewise` or by `streamlit run app.py`."""

import gc
import sys
import threading
import time
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from typing import Final

from streamlit import config, delta_generator

from core.aside import use_a_child
from core.errors import Refusal
from questions.cards.card import built_in, templates
from questions.progress import rebuild
from questions.progress.sharing import Limits
from ui.common import session
from ui.server import network
from ui.server.launch_key import link_with_key, link_with_ticket

_QUIET_SECONDS: Final = 8
_FOR_TODAY: Final = "ui.rounds.rounds", "ui.progress.day", "ui.progress.goal", "ui.progress.recap"
_loaded: Final = threading.Event()
_loaded.set()


@asynccontextmanager
async def startup(_: object) -> AsyncIterator[None]:
    # Streamlit splits these lists at spaces only.
    for option in ("server.allowedHosts", "server.corsAllowedOrigins"):
        config.set_option(option, " ".join(config.get_option(option)).replace(",", " ").split())
    config.set_option("server.maxUploadSize", _largest_import_mb())
    use_a_child(polite=session.hosted())
    # A thread that is waiting to run gets its turn sooner than after the usual 5 ms.
    sys.setswitchinterval(0.001)
    # Or the first page waits while Streamlit looks through every module, to see if it is in a REPL.
    delta_generator._use_warning_has_been_displayed = True
    _welcome()
    _loaded.clear()
    threading.Thread(target=_load, daemon=True).start()
    yield


def _load() -> None:
    """What Today needs, while the browser is still loading Streamlit."""
    try:
        gc.disable()
        for module in _FOR_TODAY:
            import_module(module)
        import_module("questions.study.needs").needs()
        import_module("ui.glossary.glossary").script()
        if not session.hosted():
            with suppress(Refusal):  # The page will say what is wrong with the log.
                session.learner()
                if rebuilding := rebuild.start():
                    rebuilding.join()
    finally:
        gc.freeze()  # It all lasts, so no collection need pause a rerun to look through it.
        gc.enable()
        _loaded.set()
    # Once the first page is long drawn. Filling in some cards' figures takes a second.
    time.sleep(_QUIET_SECONDS)
    with suppress(Refusal):
        for card_id in templates():
            built_in(card_id)


def wait_until_loaded() -> None:
    """Two threads that import the same package can each find the other's half done."""
    _loaded.wait()


def _largest_import_mb() -> int:
    """Hosted, it leaves room for the spaces that an editor adds to a full learner's export."""
    if not session.hosted():
        return 10_000
    with suppress(Refusal):  # Every page then names the setting that is wrong.
        return 3 * Limits.from_environment().learner_mb
    return 1


def _welcome() -> None:
    """In place of Streamlit's, which asks an outside host for this machine's address."""
    addresses = network.addresses()
    if session.hosted():
        _list("Hosted: each visitor's progress is kept apart.", addresses)
        return
    links = [link_with_key(address) for address in addresses]
    if network.is_open_to_others():
        allows = "Whoever has it shares your progress, and can run code as you"
        _list(f"Open a link once in each browser. {allows}.", links)
        _draw_qr_code(links[0])
    else:
        _list(
            "Open to this machine only. The key in this link lets a browser run code as you.", links
        )
    if not config.get_option("server.headless"):
        # In a thread, since opening some browsers waits until they are closed.
        link = link_with_ticket(addresses[-1])
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _list(heading: str, links: list[str]) -> None:
    print(f"\n{heading}\n", *(f"  {link}" for link in links), "", sep="\n", flush=True)


def _draw_qr_code(link: str) -> None:
    import segno

    # A log file's encoding may have no block characters, and nobody scans a log.
    with suppress(UnicodeEncodeError):
        segno.make_qr(link).terminal(compact=True)
        print("The QR code is the first link.\n", flush=True)
