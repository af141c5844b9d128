"""From a job's stored files to the page."""

from pathlib import Path

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from shark_engine.job.outcome import MAP_FILE, RESULT_FILE, load_anomalies
from shark_engine.job.rows import Fetch
from shark_engine.result import Result
from shark_service.report import charts, wording

#: The page may use its own styles, and nothing else.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

_templates = Environment(
    loader=PackageLoader("shark_service.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"shown": wording.shown, "percent": wording.percent, "colour": charts.colour}
_templates.filters |= {"cell": wording.cell, "moment": wording.moment, "lasting": wording.lasting}
_templates.filters |= {"strip": charts.strip, "sizes_by_job": charts.sizes_by_job, "as_json": wording.as_json}
_templates.globals |= {"policy": POLICY}


def render_report(
    folder: Path | Fetch, title: str, parent_job_id: str | None = None, parent_cluster: str | None = None
) -> str:
    """The page for the files that `Outcome.save` wrote. It fetches only the small ones."""
    fetch = folder.joinpath if isinstance(folder, Path) else folder
    result = Result.model_validate_json(fetch(RESULT_FILE).read_bytes())
    with fetch(MAP_FILE).open("rb") as stored:
        points = pl.read_parquet(stored)
    return _templates.get_template("page.html").render(
        title=title,
        parent_job_id=parent_job_id,
        parent_cluster=parent_cluster,
        result=result,
        clustered=sum(cluster.size for cluster in result.clusters),
        by_key={cluster.key: cluster for cluster in result.clusters},
        map=charts.scatter(points),
        actors=list(dict.fromkeys(one.name for cluster in result.clusters for one in cluster.context)),
        strips=[charts.strip(cluster.timeline) for cluster in result.clusters[:200]],
        ticks=charts.ticks(result),
        sweep=charts.sweep(result.k_search),
        anomalies=load_anomalies(fetch),
    )
