"""Reads printed rules as a careful person would. It shares no code with what prints them."""

import csv
import io
import json
import re
from datetime import date, datetime, time
from decimal import Decimal
from xml.etree import ElementTree

import openpyxl
import pytest

QUOTED = r'"(?:[^"\\]|\\.)*"'
NOTE = re.compile(r"A missing (.+?) meets the \1 condition only in rules? ([\d, ]+)\.")


def split_outside(text, *separators):
    """Split, but not inside quotes or brackets."""
    parts, depth = [""], 0
    for token in re.findall("|".join([QUOTED, *separators, "."]), text):
        depth += (token == "(") - (token == ")")
        if token in separators and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def unquoted(text):
    return json.loads(text) if text.startswith('"') else text


def literal(text, like):
    if isinstance(like, bool):
        return {"true": True, "false": False}[text]
    if isinstance(like, str):
        return unquoted(text)
    if isinstance(like, date | datetime | time):
        return type(like).fromisoformat(text)
    return float(text) if isinstance(like, float) else Decimal(text)


def accepts(words, value, missing_too=False):
    """Whether a value meets words like `> 3 and <= 5`, `a, b or missing` or `not missing`."""
    if other := re.fullmatch("(missing or )?any other value than (.*)", words):
        return (missing_too or bool(other[1])) if _missing(value) else not accepts(other[2], value)
    choices = split_outside(re.sub(r"\(or missing\)$", "or missing", words), ", ", " or ")
    if _missing(value):
        return missing_too or "missing" in choices
    return any(_is(choice, value) for choice in choices if choice != "missing")


def _missing(value):
    return value is None or value != value


def _is(choice, value):
    if choice == "not missing":
        return True
    if isinstance(value, str) or not choice.startswith(("> ", "<= ")):
        return value == literal(choice, value)
    bounds = [bound.split(" ", 1) for bound in choice.split(" and ")]
    return all((value > literal(cut, value)) == (sign == ">") for sign, cut in bounds)


def meets(conditions, also_if_missing, row):
    if conditions == "all rows":
        return True
    for part in split_outside(conditions, " and "):
        part = part[1:-1] if part.startswith("(") else part
        names = "|".join(map(re.escape, sorted(row, key=len, reverse=True)))
        lower, name, words = re.fullmatch(rf"(?:(.+) < )?({names}) (?:is )?(.+)", part).groups()
        if not accepts(
            f"> {lower} and {words}" if lower else words, row[name], name in also_if_missing
        ):
            return False
    return True


def _with_notes(conditions, notes):
    found = NOTE.findall(notes.replace("\n", " "))
    return {
        int(rule): (text, {name for name, rules in found if str(rule) in rules.split(", ")})
        for rule, text in conditions
    }


def from_text(text):
    _, grid, *notes = text.split("\n\n")
    lines = grid.splitlines()
    ruler = next(index for index, line in enumerate(lines) if line.startswith("---"))
    number, words = [slice(*dashes.span()) for dashes in re.finditer("-+", lines[ruler])][:2]
    rules = []
    for line in lines[ruler + 1 :]:
        if line[number].strip():
            rules.append([line[number].strip(), line[words].strip()])
        elif line[words].strip():
            rules[-1][1] += " " + line[words].strip()
    return _with_notes(rules, " ".join(notes))


def first_table(html):
    """The cells of a page's first table, with the heading row first, and the page's notes."""
    table = ElementTree.fromstring(re.search("<table.*?</table>", html, re.DOTALL)[0])
    cells = [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]
    notes = [ElementTree.fromstring(note).text for note in re.findall("<li>[^<]*</li>", html)]
    return cells, " ".join(notes)


def from_html(html):
    cells, notes = first_table(html)
    return _with_notes([(row[0], row[1].replace("\n", " ")) for row in cells[1:]], notes)


def rendered(markdown):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark")
    return parser.enable(["table", "strikethrough"]).render(markdown)


def from_csv(text):
    return {
        int(row["rule"]): (
            row["conditions"].removeprefix("'"),
            set(map(unquoted, split_outside(row["also_if_missing"].removeprefix("'"), ", "))),
        )
        for row in csv.DictReader(io.StringIO(text))
    }


def from_workbook(path):
    book = openpyxl.load_workbook(path)
    rules = [(row[0], row[1].replace("\n", " ")) for row in list(book["Rules"].values)[1:]]
    return _with_notes(rules, " ".join(row[0] or "" for row in book["Summary"].values))
