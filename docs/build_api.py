"""Write docs/api.md from the docstrings. Run `python docs/build_api.py` after changing one."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import frametree
from frametree.estimators.base import FrameTree

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# API reference

Every public name of `frametree`. `python docs/build_api.py` writes this page from the docstrings, \
so change those and not the page.

In the examples, `loans` is modeldata's `credit_data` as a Polars frame, and `tree` is \
`FrameTreeClassifier().fit(loans, "Status")`."""
LIST_HEADINGS = {"Args:": "Argument", "Attributes:": "Attribute", "Raises:": "Raises"}
LINE_WIDTH = 88


def page() -> str:
    things = {name: getattr(frametree, name) for name in frametree.__all__}
    errors = {name: thing for name, thing in things.items() if _derives(thing, Exception)}
    estimators = {name: thing for name, thing in things.items() if _derives(thing, FrameTree)}
    others = {name: thing for name, thing in things.items() if name not in errors | estimators}

    names = [*estimators, "Both estimators", *others, "Errors and warnings"]
    blocks = [INTRODUCTION, ", ".join(map(_link, names))]
    shared = public_members(FrameTree)
    for name, estimator in estimators.items():
        blocks += _section(name, estimator, leave_out=shared)
    blocks += ["## Both estimators", *_members("tree", shared)]
    for name, thing in others.items():
        blocks += _section(name, thing, leave_out={})
    blocks += ["## Errors and warnings", _error_table(errors)]
    return "\n\n".join(blocks) + "\n"


def public_members(kind: type) -> dict[str, object]:
    """The methods and properties that frametree, and not a library, gives a class."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("frametree"):
            for name in vars(base):
                member = getattr(kind, name, None)
                is_call = inspect.isroutine(member) or _is_property(member)
                is_scikit_learns = re.fullmatch(r"set_\w+_request", name)
                if is_call and not name.startswith("_") and not is_scikit_learns:
                    found[name] = member
    return dict(sorted(found.items()))


def _derives(thing: object, base: type) -> bool:
    return inspect.isclass(thing) and issubclass(thing, base)


def _is_property(member: object) -> bool:
    return isinstance(member, property | cached_property)


def _link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def _section(name: str, thing: object, leave_out: dict[str, object]) -> Iterator[str]:
    yield f"## {name}"
    # A result is made by frametree, so its constructor is not for users and has no `Args:`.
    is_result = inspect.isclass(thing) and not (
        _derives(thing, FrameTree) or "Args:" in thing.__doc__
    )
    if not is_result:
        yield _signature(name, thing)
    yield from _paragraphs(thing)
    if inspect.isclass(thing):
        own = {key: each for key, each in public_members(thing).items() if key not in leave_out}
        yield from _members(name, own)


def _members(owner: str, members: dict[str, object]) -> Iterator[str]:
    for name, member in members.items():
        yield f"### `{owner}.{name}`"
        if not _is_property(member):
            yield _signature(name, member)
        yield from _paragraphs(member)


def _signature(name: str, call: object) -> str:
    """Without annotations, which read differently in each version of Python."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(call).parameters.values()
        if parameter.name != "self"
    ]
    text = name + str(inspect.Signature(parameters))
    wrapped = textwrap.fill(text, LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return f"```text\n{wrapped}\n```"


def _paragraphs(thing: object) -> Iterator[str]:
    """A Google-style docstring as Markdown."""
    for paragraph in (inspect.getdoc(thing) or "").split("\n\n"):
        heading, _, body = paragraph.partition("\n")
        if heading.startswith(">>>"):
            yield f"```pycon\n{paragraph}\n```"
        elif heading in LIST_HEADINGS:
            entries = re.split(r"\n(?=\S)", textwrap.dedent(body))
            pairs = [_one_line(entry).split(": ", 1) for entry in entries]
            rows = [(f"`{name}`", meaning) for name, meaning in pairs]
            yield _table((LIST_HEADINGS[heading], "Meaning"), rows)
        else:
            yield _one_line(paragraph)


def _error_table(errors: dict[str, type]) -> str:
    rows = [
        (
            f"`{name}`",
            ", ".join(f"`{base.__name__}`" for base in error.__bases__),
            _one_line(error.__doc__),
        )
        for name, error in errors.items()
    ]
    return _table(("Name", "Is a", "Meaning"), rows)


def _table(headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
        for row in [headings, *rows]
    ]
    lines.insert(1, "|" + "---|" * len(headings))
    return "\n".join(lines)


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
