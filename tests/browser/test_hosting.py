"""With --hosted, visitors are kept apart: guests by browser, accounts by sign-in."""

import json
import sys

import pytest
from playwright.sync_api import expect

from benchmarks.harness import Server, free_port, settle
from questions.cards.deck import deck
from tests.browser.acting import MARKUP, rate_card, shows_as_text
from tests.sweeps import sample, slow

ALL_NEW = f"0 due · {len(deck().ids('norm'))} new"
ONE_DONE = f"0 due · {len(deck().ids('norm')) - 1} new"
CARDS = "/cards?topic=norm"

pytestmark = pytest.mark.hosted


def exported(page, url):
    page.goto(url + "/progress?view=data")
    with page.expect_download() as download:
        page.get_by_role("button", name="All my progress").click()
    return json.loads(download.value.path().read_bytes())["events"]


def test_guests_are_apart_and_each_survives_a_refresh_and_a_restart(server, visit):
    first = visit(CARDS)
    expect(first.get_by_text("You are a guest")).to_be_visible()
    rate_card(first)
    second = visit(CARDS)
    expect(second.get_by_text(ALL_NEW)).to_be_visible()
    expect(second.locator(".st-key-undo")).to_have_count(0)
    server.kill()
    server.start()
    first.reload()
    expect(first.get_by_text(ONE_DONE)).to_be_visible()
    assert [len(exported(page, server.url)) for page in (first, second)] == [1, 0]
    assert str(server.data) not in first.content()


@pytest.mark.parametrize("forged", ["local", *sample(["", "0" * 63], 1)])
def test_a_guest_cannot_choose_to_be_another_learner(server, visit, stored, forged):
    page = visit(CARDS)
    page.context.add_cookies([{"name": "shapewise_guest", "value": forged, "url": server.url}])
    page.reload()
    rate_card(page)
    assert stored.histories() == {}
    (cookie,) = [c for c in page.context.cookies() if c["name"] == "shapewise_guest"]
    assert len(cookie["value"]) == 64 and cookie["httpOnly"]


def import_file(page, url, content):
    page.goto(url + "/progress?view=data")
    file = {
        "name": "a.json",
        "mimeType": "application/json",
        "buffer": json.dumps(content).encode(),
    }
    with page.expect_response("**/upload_file/**"):
        page.locator("input[type=file]").set_input_files(file)
    settle(page)
    page.get_by_role("button", name="Import").click()


@pytest.mark.hosted(SHAPEWISE_MAX_LEARNERS="1")
def test_imported_cards_are_that_guests_alone_and_a_full_server_says_so(server, visit):
    card = {"id": "own.x", "objective": "own", "question": MARKUP, "answer": "A"}
    file = {"kind": "shapewise progress", "format": 1, "events": [], "cards": [card]}
    first = visit(CARDS)
    import_file(first, server.url, file)
    expect(first.get_by_text("Added 1 card.")).to_be_visible()

    second = visit("/cards?topic=own")
    expect(second.get_by_text("no room for a new learner")).to_be_visible()
    expect(second.get_by_text("cannot be “own”")).to_be_visible()

    first.goto(server.url + "/cards?topic=own")
    shows_as_text(first, first.locator(".sw-question"))
    rate_card(first)
    assert [event["item"] for event in exported(first, server.url)] == ["own.x"]
    assert not (server.data / "decks").exists()


def test_two_processes_share_a_guest_through_postgresql(postgres_url, server, visit, tmp_path):
    env = {"SHAPEWISE_DATABASE_URL": postgres_url}
    server.use(tmp_path / "a", **env)
    with Server(tmp_path / "b", "--hosted", env=env) as other:
        page = visit(CARDS)
        rate_card(page)
        page.goto(other.url + CARDS)
        expect(page.get_by_text(ONE_DONE)).to_be_visible()
    assert list(tmp_path.rglob("progress.db")) == []


@pytest.fixture
def with_sign_in(tmp_path):
    mock = (sys.executable, "-m", "oidc_provider_mock", "--port", "{port}")
    with Server(tmp_path / "provider", command=mock) as provider:
        app = Server(tmp_path / "app", "--hosted", port=free_port())
        (app.data / ".streamlit").mkdir()
        (app.data / ".streamlit" / "secrets.toml").write_text(f"""
            [auth]
            redirect_uri = "{app.url}/oauth2callback"
            cookie_secret = "{"only for this test " * 3}"
            client_id = "shapewise"
            client_secret = "anything"
            server_metadata_url = "{provider.url}/.well-known/openid-configuration"
        """)
        with app:
            yield app


@slow
def test_progress_belongs_to_the_account(new_tab, with_sign_in):
    def sign_in(page, subject):
        page.goto(with_sign_in.url + CARDS)
        page.get_by_role("button", name="Sign in").click()
        page.locator("input[name=sub]").fill(subject)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Progress belongs to the account")).to_be_visible()
        page.goto(with_sign_in.url + CARDS)

    own, other = new_tab(), new_tab()
    page = own.page
    sign_in(page, "first")
    expect(page.get_by_text(ALL_NEW)).to_be_visible()
    rate_card(page)
    for subject, counts in (("first", ONE_DONE), ("second", ALL_NEW)):
        sign_in(other.page, subject)
        expect(other.page.get_by_text(counts)).to_be_visible()
        other.empty()
    page.get_by_role("button", name="Sign out").click()
    end = page.get_by_role("button", name="End session")
    expect(end.or_(page.get_by_text("You are a guest"))).to_be_visible()
    page.goto(with_sign_in.url + CARDS)
    expect(page.get_by_text(ALL_NEW)).to_be_visible()
    own.outside.clear()  # The provider's form links to a style sheet elsewhere.
