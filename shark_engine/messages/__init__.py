"""The words of every warning and error of the engine, with a module for each stage of a job.

Each function takes a problem's facts and returns its sentences. Its decorator turns it into the function
that makes the problem. All are imported here, so that a problem from another process can be worded.
"""

from shark_engine.messages import (
    in_binary,
    in_cells,
    in_columns,
    in_conditions,
    in_csv,
    in_dsl,
    in_files,
    in_fitting,
    in_jobs,
    in_json,
    in_kql,
    in_logs,
    in_results,
    in_rules,
    in_search,
    in_sigma,
    in_spec,
    in_spl,
    in_sql,
    in_transforms,
)

__all__ = [
    "in_binary",
    "in_cells",
    "in_columns",
    "in_conditions",
    "in_csv",
    "in_dsl",
    "in_files",
    "in_fitting",
    "in_jobs",
    "in_json",
    "in_kql",
    "in_logs",
    "in_results",
    "in_rules",
    "in_search",
    "in_sigma",
    "in_spec",
    "in_spl",
    "in_sql",
    "in_transforms",
]
