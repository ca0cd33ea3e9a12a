"""The workbook that reviewers fill in, and reading it back."""
