"""Having an engine run the SQL, and comparing its answers with `predict`."""
