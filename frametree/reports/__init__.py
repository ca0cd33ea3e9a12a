"""What people read: rule tables, the workbook, the page, plots, diagnostics and drift."""
