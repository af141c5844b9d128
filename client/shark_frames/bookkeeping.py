"""Which names in a folder or an archive hold no data. The client and the engine share this, and so agree."""

import re

_NAMES = (
    # Hadoop, Spark, Hive, Impala and Parquet
    r"_SUCCESS|_FAILURE|_temporary|_metadata|_common_metadata|_spark_metadata|_impala_insert_staging",
    r"_orc_acid_version|_metadata_acid|__magic(_job-[^/]*)?|\.(spark|hive)-staging[^/]*",
    r"[^/]*(\.crc|\._COPYING_|_\$folder\$)",
    # Delta Lake, Databricks and Hudi
    r"_delta_log|_delta_index|_change_data|_symlink_format_manifest|_checkpoints?|_schemas",
    r"_(started|committed)_(vacuum)?[0-9]+|_committed_[^/.]*|deletion_vector_[^/]*\.bin|\.hoodie[^/]*",
    # Desktops, office programs and version control
    r"__MACOSX|\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini|~\$[^/]*|\.~lock\.[^/]*",
    r"\.git(ignore|keep|attributes)?|\.svn|\.hg|\.ipynb_checkpoints|__pycache__",
)
_BOOKKEEPING = re.compile(rf"(^|/)({'|'.join(_NAMES)})(/|$)")


def bookkeeping_in(path: str) -> str | None:
    """Return the path up to the first file or folder in it that another program keeps for itself, if any."""
    match = _BOOKKEEPING.search(path)
    return path[: match.end()].rstrip("/") if match else None


def is_skipped(name: str) -> bool:
    """Return whether a file or folder of this name is left out of the folder that holds it."""
    return name.startswith(".") or bookkeeping_in(name) is not None
