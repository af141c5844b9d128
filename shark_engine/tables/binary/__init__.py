"""Parquet, NumPy and Excel files."""
