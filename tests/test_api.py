"""The public names, their docstrings, and the reference that is built from them."""

import inspect
import re
import runpy
from pathlib import Path

import pytest

import frametree
from frametree import errors

ROOT = Path(__file__).parents[1]
BUILDER = runpy.run_path(str(ROOT / "docs/build_api.py"))
PUBLIC = {name: getattr(frametree, name) for name in frametree.__all__}
CLASSES = {name: thing for name, thing in PUBLIC.items() if inspect.isclass(thing)}
MEMBERS = {
    f"{owner}.{name}": member
    for owner, kind in CLASSES.items()
    for name, member in BUILDER["public_members"](kind).items()
}


def test_the_page_is_current():
    written = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert written == BUILDER["page"](), "Run: python docs/build_api.py"


def test_the_page_covers_every_public_name():
    page = BUILDER["page"]()
    for name in PUBLIC:
        assert f"\n## {name}\n" in page or f"\n| `{name}` |" in page
    for owner, kind in CLASSES.items():
        for name, member in inspect.getmembers(kind, inspect.isroutine):
            is_ours = (getattr(member, "__module__", "") or "").startswith("frametree")
            if is_ours and not name.startswith("_"):
                assert re.search(rf"\n### `({owner}|tree)\.{name}`\n", page), (owner, name)


def test_every_public_name_has_a_google_style_docstring():
    for name, thing in (PUBLIC | MEMBERS).items():
        assert thing.__doc__, name
        assert not re.search(r"^\s*(---+$|:param )", thing.__doc__, re.MULTILINE), name


def test_docstrings_describe_only_arguments_that_exist():
    for name, thing in (PUBLIC | MEMBERS).items():
        section = re.search(r"^Args:\n((?: .*\n?)+)", inspect.getdoc(thing) or "", re.M)
        if section:
            described = re.findall(r"^    ([*\w, ]+?):", section[1].replace("     ", "-"), re.M)
            names = {each.strip("* ") for entry in described for each in entry.split(",")}
            assert names <= set(inspect.signature(thing).parameters), name


def test_every_error_is_exported():
    raised = inspect.getmembers(errors, lambda x: inspect.isclass(x) and issubclass(x, Exception))
    assert {name for name, _ in raised} <= set(PUBLIC)


@pytest.mark.parametrize("owner", CLASSES)
def test_every_type_that_a_call_returns_is_exported(owner):
    for name, member in BUILDER["public_members"](CLASSES[owner]).items():
        returned = getattr(member, "__annotations__", {}).get("return")
        if inspect.isclass(returned) and returned.__module__.startswith("frametree"):
            assert returned in CLASSES.values(), name
