"""Who is let in. A proxy is played by sending the headers that one would."""

import re
import socket
import sys
import time
from contextlib import contextmanager

import httpx
import pytest
import segno
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.harness import LOOKUP, ROOT, Server
from tests.sweeps import sample
from ui.server.launch_key import launch_key

STREAMLIT_RUN = (sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"))
NAME = "study.example.org"
PATHS = (
    "/",
    "/progress?view=data",
    "/favicon.png",
    "/media/0123.json",
    "/_stcore/host-config",
    "/_stcore/metrics",
    "/_stcore/upload_file/a/b",
    "/media/_stcore/health",
)


@contextmanager
def serving(*arguments, **options):
    with Server(*arguments, **options) as server:
        assert ask(server, "/_stcore/health").text == "ok"
        yield server
    assert not re.search(f"Traceback|{LOOKUP}", server.log.read_text())


def ask(server, path="/", method="GET", **headers):
    sent = {"accept": "text/html"} | {name.replace("_", "-"): v for name, v in headers.items()}
    url = server.url + path  # Plain HTTP, so loading certificates would only waste time.
    return httpx.request(method, url, headers=sent, trust_env=False, timeout=60, verify=False)


def connects(server, host=None, origin=None, **headers):
    host = host or f"127.0.0.1:{server.port}"
    with socket.create_connection(("127.0.0.1", server.port)) as sock:
        try:
            with connect(
                f"ws://{host}/_stcore/stream",
                sock=sock,
                proxy=None,
                origin=origin or f"http://{host}",
                additional_headers={name.replace("_", "-"): v for name, v in headers.items()},
            ):
                return True
        except InvalidStatus as refused:
            assert refused.response.status_code == 403
            return False


def printed_link(server):
    deadline = time.monotonic() + 30
    while "QR code" not in (log := server.log.read_text("utf-8")):
        assert time.monotonic() < deadline, log
        time.sleep(0.05)
    return re.search(r"http\S+", log)[0]


def cookie_from(server, **headers):
    reply = ask(server, "/?" + printed_link(server).partition("?")[2], **headers)
    return reply.headers["set-cookie"].partition(";")[0]


@pytest.fixture(scope="module", params=["shapewise", *sample(["streamlit run"], 0)])
def opened(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("opened")
    if request.param == "shapewise":
        started = serving(folder, "--host", "0.0.0.0")
    else:
        flags = "--server.port={port}", "--server.address=0.0.0.0"
        started = serving(folder, *flags, command=STREAMLIT_RUN)
    with started as server:
        yield server


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("local")) as server:
        yield server


def test_without_the_key_nothing_is_served_even_to_this_machine(opened):
    name, _, key = cookie_from(opened).partition("=")
    for cookie in ("", f"{name}=", f"{name}={key[:-1]}", f"shapewise_guest={key}"):
        assert not connects(opened, cookie=cookie)
        for path in PATHS:
            reply = ask(opened, path, "PUT" if "upload" in path else "GET", cookie=cookie)
            assert (reply.status_code, "A key is needed" in reply.text) == (403, True)
            assert "set-cookie" not in reply.headers


@pytest.mark.parametrize("wrong", ["", "0" * 32, "%C3%A9", "%ED%A0%80", "%00"])
def test_a_wrong_key_is_refused(opened, wrong):
    assert ask(opened, f"/?key={wrong}").status_code == 403


def test_the_link_trades_its_key_for_a_cookie(opened):
    key = printed_link(opened).partition("key=")[2]
    reply = ask(opened, f"/cards?topic=kv&key={key.upper()}&search=a+b")
    assert 'location.replace("./cards?topic=kv&search=a+b")' in reply.text
    program = ask(opened, f"/cards?key={key}", accept="*/*")
    assert (program.status_code, program.headers["location"]) == (303, "./cards")
    assert {"HttpOnly", "SameSite=Lax"} <= set(reply.headers["set-cookie"].split("; "))
    cookie = cookie_from(opened)
    assert ask(opened, cookie=cookie).status_code == 200
    assert connects(opened, "192.168.1.20:8501", cookie=cookie)


def test_the_cookie_which_any_port_is_sent_does_not_give_away_the_key(opened):
    key, cookie = printed_link(opened).partition("key=")[2], cookie_from(opened)
    assert key not in cookie
    for offered in ("", "0" * 32, cookie.partition("=")[2]):
        reply = ask(opened, f"/?key={offered}", cookie=cookie)
        assert reply.status_code == 303 and key not in f"{reply.text}{reply.headers}"


def test_nothing_in_the_link_reaches_the_script_that_keeps_the_key(opened):
    key = printed_link(opened).partition("key=")[2]
    reply = ask(opened, f"/%22%5C%3Cb?key={key}&%22=%3C/script%3E%22%5C")
    assert '("./%22%5C%3Cb?%22=%3C%2Fscript%3E%22%5C")' in reply.text


def test_the_qr_code_is_the_link(opened):
    rows = [row for row in opened.log.read_text("utf-8").splitlines() if row.startswith("█")]
    # Each character is two modules, one above the other, and ink is light on a dark terminal.
    drawn = [[c not in light for c in row] for row in rows for light in ("█▀", "█▄")]
    wanted = [list(map(bool, row)) for row in segno.make_qr(printed_link(opened)).matrix_iter()]
    assert drawn == wanted[:-1]  # The last row is margin, and drawn as half a line.


def test_another_page_cannot_borrow_the_cookie(opened):
    cookie = cookie_from(opened)
    for origin in (f"https://{NAME}", "http://127.0.0.1:3000", "null", "http://["):
        assert not connects(opened, origin=origin, cookie=cookie)


def test_on_loopback_this_machine_needs_no_key(local):
    for host in ("localhost", f"localhost:{local.port}", "[::1]:9000"):
        assert ask(local, host=host).status_code == 200 and connects(local, host)
    assert "shapewise_key" not in ask(local).headers.get("set-cookie", "")


def test_on_loopback_the_printed_link_has_the_key(local):
    key = (local.data / "launch-key").read_text()
    assert f"http://localhost:{local.port}/?key={key}" in local.log.read_text()
    assert key in ask(local, f"/?key={key}").text


def test_the_browser_is_opened_with_a_ticket_that_gets_the_key_once(tmp_path):
    (browser := tmp_path / "browser.py").write_text("import sys; print('Opened', sys.argv[1])")
    env = {"STREAMLIT_SERVER_HEADLESS": "false", "BROWSER": f'"{sys.executable}" "{browser}" %s'}
    with serving(tmp_path, env=env) as server:
        deadline = time.monotonic() + 30
        while not (link := re.search(r"Opened http://localhost:\d+(\S+)", server.log.read_text())):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        key = (tmp_path / "launch-key").read_text()
        assert key not in link[1]
        assert key in ask(server, link[1]).text
        assert "set-cookie" not in ask(server, link[1]).headers


@pytest.mark.parametrize(
    "headers",
    [
        {"host": NAME},
        {"x_forwarded_for": "127.0.0.1"},
        {"x_forwarded_host": NAME},
        {"x_forwarded_proto": "https"},
        {"x_real_ip": "192.168.1.7"},
        {"forwarded": "for=192.168.1.7"},
        {"via": "1.1 proxy"},
    ],
)
def test_on_loopback_what_came_through_a_proxy_needs_the_key(local, headers):
    assert ask(local, **headers).status_code == 403 and not connects(local, **headers)
    reply = ask(local, f"/?key={(local.data / 'launch-key').read_text()}", **headers)
    assert connects(local, cookie=reply.headers["set-cookie"].partition(";")[0], **headers)


def test_a_proxy_that_leaves_no_trace_does_not_work_until_the_key_is_on(local, tmp_path):
    assert not connects(local, origin=f"https://{NAME}")
    assert "start it with --url" in local.log.read_text()
    with serving(tmp_path, "--url", f"https://{NAME}") as named:
        assert printed_link(named).startswith(f"https://{NAME}/?key=")
        assert ask(named).status_code == 403 and not connects(named)
        assert connects(named, origin=f"https://{NAME}", cookie=cookie_from(named))


@pytest.mark.parametrize(
    "setting",
    [{"STREAMLIT_SERVER_ENABLE_CORS": "false"}, {"STREAMLIT_SERVER_CORS_ALLOWED_ORIGINS": NAME}],
)
def test_streamlits_own_settings_for_a_proxy_turn_the_key_on(tmp_path, setting):
    with serving(tmp_path, env=setting) as server:
        assert not connects(server)
        assert connects(server, origin=f"https://{NAME}", cookie=cookie_from(server))


def test_hosted_by_streamlit_run_answers_to_a_public_name_and_through_a_proxy(tmp_path):
    flags, env = ("--server.port={port}", "--server.address=0.0.0.0"), {"SHAPEWISE_HOSTED": "1"}
    with serving(tmp_path, *flags, command=STREAMLIT_RUN, env=env) as server:
        assert connects(server, NAME)
        assert connects(server, origin=f"https://{NAME}", x_forwarded_host=f"{NAME}:443, inner")
        assert not connects(server, NAME, origin="https://other.example.org")
        assert "key=" not in server.log.read_text()


def test_a_list_of_hosts_may_have_commas(tmp_path):
    env = {"STREAMLIT_SERVER_ALLOWED_HOSTS": "a.example.org,b.example.org, c.example.org"}
    with serving(tmp_path, "--hosted", env=env) as server:
        answered = [connects(server, f"{name}.example.org") for name in "abcd"]
        assert answered == [True, True, True, False]


@pytest.mark.parametrize("left", [None, b"", b"short", b"\xff" * 32])
def test_the_key_is_kept_private_and_a_spoilt_one_is_replaced(data_dir, left):
    file = data_dir / "launch-key"
    if left is not None:
        data_dir.mkdir()
        file.write_bytes(left)
    key = launch_key()
    assert len(key) == 32 and file.read_text() == key
    assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0
