import polars as pl
import pytest

from frametree.reports.formats.display import Report
from frametree.reports.formats.fields import amount_style, rate_style
from frametree.reports.formats.plain import wrap

from .reader import first_table


def test_a_long_wide_report_prints_whole():
    frame = pl.DataFrame({f"column{k}": range(k * 200, k * 200 + 200) for k in range(30)})
    text = str(Report("Title", frame, ("A note.",)))
    assert text.startswith("Title\n") and text.endswith("\nA note.")
    assert {f"{value:,}" for value in range(6000)} <= set(text.split())


def test_floats_line_up_unless_that_would_hide_a_small_one():
    frame = pl.DataFrame({"score": [0.25, 0.1234567], "p": [0.3, 1e-9], "x": [None, float("nan")]})
    cells, _ = first_table(Report("Title", frame)._repr_html_())
    assert cells[1:] == [["0.2500", "0.3", ""], ["0.1235", "1e-09", ""]]


def test_a_report_keeps_its_frame_and_escapes_its_text():
    frame = pl.DataFrame({"<b>": ["<script>"]})
    report = Report("<i>", frame, ("<u>",))
    assert report.to_frame().equals(frame)
    assert first_table(report._repr_html_()) == ([["<b>"], ["<script>"]], "<u>")
    assert "<i>" not in report._repr_html_()


def test_an_empty_report_prints_its_headings():
    assert "gain" in str(Report("Title", pl.DataFrame(schema={"gain": pl.Float64})))


@pytest.mark.parametrize(
    ("style", "value", "shown"),
    [
        (rate_style(0.28), 0.28154, "28.2%"),
        (rate_style(0.0002), 0.00023, "0.023%"),
        (amount_style(3989.0), 3932.8, "3,933"),
        (amount_style(2.0), 1e9 + 0.125, "1,000,000,000.125"),
        (amount_style(2e-6), 3.5e-6, "0.000003500"),
        (amount_style(2e-12), 3.5e-12, "3.500e-12"),
    ],
)
def test_numbers_show_the_digits_that_matter(style, value, shown):
    assert style.show(value) == shown


def test_wrapping_never_changes_a_value():
    text = 'x is "a  b", semi-detached or "c   d" ' * 9 + "end"
    assert " ".join(wrap(text, 10)) == text
