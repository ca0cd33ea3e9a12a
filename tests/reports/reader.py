"""Reads printed rules as a careful person would. It shares no code with what prints them."""

import csv
import io
import json
import operator
import re
from datetime import date, datetime, time
from decimal import Decimal
from xml.etree import ElementTree

import openpyxl
import pytest

QUOTED = r'"(?:[^"\\]|\\.)*"'
MARKED = re.compile(r"\* Also met by a value that training (?:seldom or )?never showed: (.*)")
COUNTS_AS = re.compile(r"Any other (.+) counts (as .*)")
RUNS = re.compile(r"(.+) runs (.*)")
SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def split_outside(text, *separators):
    """Split, but not inside quotes or brackets."""
    parts, depth = [""], 0
    for token in re.findall("|".join([QUOTED, *map(re.escape, separators), "."]), text):
        depth += (token == "(") - (token == ")")
        if token in separators and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def unquoted(text):
    return json.loads(text) if text.startswith('"') else text


def choices(text):
    return split_outside(text, ", ", " or ")


class FinePrint:
    """What the notes under some conditions say about each column."""

    def __init__(self, notes):
        self.missing, self.known, self.readings = set(), {}, {}
        for sentence in split_outside(notes.replace("\n", " ") + " ", ". "):
            if found := MARKED.fullmatch(sentence):
                for part in split_outside(found[1], "; "):
                    self._read_mark(part)
            elif found := COUNTS_AS.fullmatch(sentence):
                pairs = [split_outside(each[3:], " if ") for each in split_outside(found[2], "; ")]
                self.readings |= dict.fromkeys(map(unquoted, choices(found[1])), pairs)
            elif found := RUNS.fullmatch(sentence):
                self.known[unquoted(found[1])] = choices(found[2])

    def _read_mark(self, part):
        if part.startswith("a missing "):
            self.missing.update(map(unquoted, choices(part.removeprefix("a missing "))))
        else:
            names, values = part.removeprefix("any ").split(" other than ", 1)
            self.known |= dict.fromkeys(map(unquoted, choices(names)), choices(values))


def literal(text, like):
    if isinstance(like, bool):
        return {"true": True, "false": False}[text]
    if isinstance(like, str):
        return unquoted(text)
    if isinstance(like, date | datetime | time):
        return type(like).fromisoformat(text)
    return float(text) if isinstance(like, float) else Decimal(text)


def accepts(words, value, name, fine_print):
    """Whether a value meets words like `> 3 and <= 5*`, `a, b or missing` or `not missing`."""
    if words in ("missing", "not missing"):
        return _missing(value) == (words == "missing")
    ending = r"(.*?)(\*)?( \(or missing\)| or missing| \(not missing\))?"
    words, marked, said = re.fullmatch(ending, words).groups("")
    if _missing(value):
        return "or" in said if said else bool(marked) and name in fine_print.missing
    if words.startswith(tuple(f"{sign} " for sign in SIGNS)) and not isinstance(value, str):
        return _in_range(words, value)
    if name in fine_print.readings:
        read_as = [text for text, span in fine_print.readings[name] if _in_range(span, value)]
        return bool(read_as) and read_as[0] in choices(words)
    known = fine_print.known.get(name, [])
    if words.startswith("not "):
        return not _is_listed(words.removeprefix("not "), value, known)
    is_new = known and all(value != literal(text, value) for text in known)
    return bool(marked and is_new) or _is_listed(words, value, known)


def _missing(value):
    return value is None or value != value


def _in_range(words, value):
    bounds = [bound.split(" ", 1) for bound in words.split(" and ")]
    return all(SIGNS[sign](value, literal(cut, value)) for sign, cut in bounds)


def _is_listed(words, value, in_order):
    listed = []
    for choice in choices(words):
        first, *last = split_outside(choice, " to ")
        listed += in_order[in_order.index(first) : in_order.index(*last) + 1] if last else [first]
    return any(value == literal(text, value) for text in listed)


def meets(conditions, fine_print, row):
    if conditions in ("all rows", "otherwise"):
        return True
    names = "|".join(map(re.escape, sorted(row, key=len, reverse=True)))
    parts = split_outside(conditions, " and ")
    # Among other conditions, one whose column has "and" in its name stands in brackets.
    if any(name in conditions and not any(name in part for part in parts) for name in row):
        parts = [conditions]
    for part in parts:
        part = part[1:-1] if part.startswith("(") else part
        pattern = rf"(?:(.+) (<=?) )?({names}) (?:is )?(.+)"
        lower, sign, name, words = re.fullmatch(pattern, part).groups()
        if lower:
            words = f"{sign.replace('<', '>')} {lower} and {words}"
        if not accepts(words, row[name], name, fine_print):
            return False
    return True


def _with_notes(conditions, notes):
    fine_print = FinePrint(notes)
    return {int(rule): (text, fine_print) for rule, text in conditions}


def from_policy(text):
    """Each printed line's action, conditions and fine print."""
    lines, *notes = text.split("\n\n")
    fine_print = FinePrint(" ".join(notes))
    found = [re.fullmatch("(.+?)  +(?:if )?(.*)", line) for line in lines.split("\n")]
    return [(line[1], line[2], fine_print) for line in found]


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
    """The cells of the first table past any opening, with the heading row first, and the notes."""
    html = html.rpartition("</header>")[2]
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
            FinePrint(row["fine_print"]),
        )
        for row in csv.DictReader(io.StringIO(text))
    }


def from_workbook(path):
    book = openpyxl.load_workbook(path)
    _, *rows = book["Rules"].values
    rules = [(row[0], row[1].replace("\n", " ")) for row in rows if row[0]]
    notes = [row[1] for row in rows if not row[0] and row[1] not in (None, "All rules")]
    return _with_notes(rules, " ".join(notes))
