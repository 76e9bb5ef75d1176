"""Rows and columns, from text, workbooks and records."""
