"""Imports run one way, and what is slow stays out of the server and the quick commands."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FORBIDDEN = {
    "core": {"questions", "ui", "pages", "cli", "benchmarks", "streamlit"},
    "questions": {"ui", "pages", "cli", "benchmarks", "streamlit"},
    "ui": {"pages", "cli", "benchmarks", "torch"},
    "pages": {"cli", "benchmarks", "torch"},
    "cli": {"ui", "pages", "benchmarks", "torch"},
}
# Lowest first: each folder or module may import only those before it.
ORDER = {
    "core": """errors names record units formula spec child_main child aside
        catalogue arithmetic model tracing sizing measure speech""",
    "questions": """ids parts slips scope syllabus question glossary pictures marking generators
        progress cards listening lessons coding diagram lab scenarios kinds items rounds study
        backup""",
    "questions/generators": "kit registry numbers tensors guided variants",
    "questions/marking": "tolerance text numbers settings shapes grading choices",
    "ui": """server common startup navigation glossary pictures listening cards drill coding lessons
        scenarios kinds rounds progress shapes sizing measure""",
}
INNER_MARKUP = re.compile(r"data-testid|data-baseweb|st-emotion|\.st[A-Z]|\.katex|\[role=")


def imported_by(path):
    """Dotted names, wherever in the file they are imported."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_inside(folder):
    """For each of its folders and modules, the others that it imports."""
    prefix, found = f"{folder.replace('/', '.')}.", {}
    for path in (ROOT / folder).rglob("*.py"):
        part = path.relative_to(ROOT / folder).with_suffix("").parts[0]
        inside = (
            name.removeprefix(prefix) for name in imported_by(path) if name.startswith(prefix)
        )
        found.setdefault(part, set()).update({name.partition(".")[0] for name in inside} - {part})
    return {part: others for part, others in found.items() if part != "__init__"}


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_a_layer_imports_nothing_above_it(layer):
    forbidden = FORBIDDEN[layer] | {"transformers", "shapewise"}
    found = {
        path: {name.partition(".")[0] for name in imported_by(path)}
        for path in (ROOT / layer).rglob("*.py")
    }
    assert found
    found.get(ROOT / "core" / "speech" / "child.py", set()).discard("transformers")  # For Whisper.
    assert {path: names & forbidden for path, names in found.items() if names & forbidden} == {}


@pytest.mark.parametrize("folder", ORDER)
def test_each_part_has_a_place_and_imports_only_those_before_it(folder):
    order, found = ORDER[folder].split(), imports_inside(folder)
    assert set(order) == found.keys(), "Give each folder and module its place in ORDER"
    upward = {part: found[part] - set(order[:place]) for place, part in enumerate(order)}
    assert {part: later for part, later in upward.items() if later} == {}


def test_the_architecture_page_names_every_folder_and_only_those():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    folders = {
        f"{path.parent.relative_to(ROOT).as_posix()}/"
        for layer in FORBIDDEN
        for path in (ROOT / layer).rglob("*")
        if path.suffix in (".py", ".toml")
    }
    assert set(re.findall(rf"`((?:{'|'.join(FORBIDDEN)})/(?:\w+/)*)`", page)) == folders


def test_one_topic_of_number_questions_never_imports_another():
    found = imports_inside("questions/generators/numbers")
    assert "kv_cache" in found
    assert {topic: others for topic, others in found.items() if others} == {}


def test_one_folder_alone_depends_on_streamlits_inner_markup():
    folders = {
        path.parent
        for path in [ROOT / "app.py", *(ROOT / "pages").iterdir(), *(ROOT / "ui").rglob("*")]
        if path.suffix in (".py", ".js", ".css", ".html")
        and INNER_MARKUP.search(path.read_text("utf-8"))
    }
    assert folders == {ROOT / "ui" / "common" / "streamlit_dom"}


def loaded_after(code):
    code += "\nimport sys; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_nothing_that_a_page_can_reach_loads_torch():
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in (ROOT / "ui").rglob("*.py")
    ]
    loaded = loaded_after(
        f"import {', '.join(modules)}; from questions.items import items; items()"
    )
    assert "questions.generators.tensors.drill" in loaded
    assert "torch" not in loaded


@pytest.mark.parametrize(
    "command",
    [
        "model llama-3-8b",
        "items",
        "ask kv-per-token",
        "grade kv-per-token:level=2,model=gpt2,kv=bf16 1",
        "size llama-3-8b --gpu h100-sxm --context 8192 --concurrency 200",
    ],
)
def test_a_quick_command_loads_nothing_slow(command):
    run = f"from cli.commands import app_for; app_for()({command.split()}, standalone_mode=False)"
    slow = {"torch", "streamlit", "pandas", "plotly", "sqlalchemy", "huggingface_hub", "scipy"}
    assert loaded_after(run) & slow == set()


def test_the_plan_command_does_not_load_torch():
    run = "from cli.commands import *; app_for()(['plan', '--days', '1'], standalone_mode=False)"
    assert "torch" not in loaded_after(run)
