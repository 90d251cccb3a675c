"""A wheel and a git URL each install outside the checkout, and serve every page."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from app import PAGES
from benchmarks.harness import ROOT, Server

pytestmark = pytest.mark.install


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_every_page(source, open_url, tmp_path):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip, command = (str(tmp_path / "env" / "bin" / name) for name in ("pip", "shapewise"))
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("git", "clone", str(ROOT), "clone", cwd=tmp_path)
        run(pip, "wheel", "--no-deps", "./clone", cwd=tmp_path)
        (target,) = tmp_path.glob("*.whl")
    run(pip, "install", "--no-compile", "-c", ROOT / "requirements.txt", target, cwd=tmp_path)

    traced = json.loads(run(command, "trace", "llama-3-8b", "--json", cwd=tmp_path))
    assert [4, 32, 2048, 2048] in [tensor["shape"] for tensor in traced["tensors"]]
    measured = json.loads(run(command, "measure", "gpt2", "--json", cwd=tmp_path))
    assert measured["step_ms"] > 0
    with Server(tmp_path / "data", command=(command, "--port", "{port}")) as installed:
        for name, (title, _) in (pair for pages in PAGES.values() for pair in pages.items()):
            page = open_url(f"{installed.url}/{'' if name == 'today' else name}")
            expect(page).to_have_title(title)
            expect(page.get_by_role("heading", level=1)).to_be_visible()
            expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
    assert "Traceback" not in installed.log.read_text()
