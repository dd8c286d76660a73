"""Sheets of experiments, as CSV, TSV or xlsx: from a file to a table of cells to records."""
