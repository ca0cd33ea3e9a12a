"""The examples in docstrings, the README, the manual and the quickstart run as they are shown."""

import doctest
import importlib.util
import io
import pkgutil
import re
import runpy
from contextlib import redirect_stdout
from pathlib import Path

import openpyxl
import pytest

import frametree

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# Only those with examples, since some others need Spark.
MODULES = [
    module.name
    for module in pkgutil.walk_packages(frametree.__path__, "frametree.")
    if ">>>" in Path(importlib.util.find_spec(module.name).origin).read_text("utf-8")
]
DOCSTRINGS = [
    docstring
    for module in ["frametree", *MODULES]
    for docstring in doctest.DocTestFinder().find(importlib.import_module(module))
    if docstring.examples
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_page(page):
    """What each block prints. The blocks of a page share their variables."""
    text, variables, printed = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, []
    for block in BLOCK.finditer(text):
        # Padded, so that a traceback points at the right line of the page.
        code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        with redirect_stdout(io.StringIO()) as output:
            exec(compile(code, page, "exec"), variables)
        printed.append(output.getvalue())
    return printed


@pytest.mark.parametrize("docstring", DOCSTRINGS, ids=lambda docstring: docstring.name)
def test_docstring(docstring, credit):
    tree = frametree.FrameTreeClassifier().fit(credit, "Status")
    docstring.globs.update(loans=credit, tree=tree)
    report = io.StringIO()
    result = doctest.DocTestRunner(verbose=False).run(docstring, out=report.write)
    assert not result.failed, report.getvalue()


@pytest.mark.parametrize("page", PAGES[1:], ids=lambda page: page.name)
def test_every_example_on_a_page_runs(page):
    assert len(run_page(page)) == page.read_text(encoding="utf-8").count("```python")


def test_the_readme_shows_its_real_output():
    shown = re.search(
        r"^```text\n(.*?)^```$", PAGES[0].read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
    assert run_page(PAGES[0])[0] == shown[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^):#]+)[#)]", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    links = re.findall(r"\]\(([^):#]*)#([^)]+)\)", BLOCK.sub("", page.read_text("utf-8")))
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links
        if anchor not in anchors(page.parent / (file or page.name))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_quickstart(capsys, credit):
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(ROOT / "notebooks/quickstart.py")
    printed = capsys.readouterr().out
    assert f"0 of {credit.height:,} rows differ" in printed
    numbers = [cell.value for cell in openpyxl.load_workbook("rules.xlsx")["Rules"]["A"][1:]]
    assert len(list(filter(None, numbers))) == printed.count("-- rule")
    assert "otherwise" in printed
