"""From a job's stored files to the page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from shark_engine.results.stored import StoredJob
from shark_service.report import charts, conditions, findings, wording

#: The page may use its own styles, and nothing else.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
#: Clusters that get a timeline. More would make the page large, and nobody would read them.
_MOST_STRIPS = 200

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
_templates.filters |= {"in_words": conditions.in_words}
_templates.globals |= {"policy": POLICY, "findings": findings}


def render_report(
    job: StoredJob, title: str, parent_job_id: str | None = None, parent_cluster: str | None = None
) -> str:
    """Return the page. It fetches only the job's small files."""
    result = job.result
    actors = [context.name for cluster in result.clusters for context in cluster.context]
    return _templates.get_template("page.html").render(
        title=title,
        parent_job_id=parent_job_id,
        parent_cluster=parent_cluster,
        result=result,
        clustered=sum(cluster.size for cluster in result.clusters),
        by_key={cluster.key: cluster for cluster in result.clusters},
        map=charts.scatter(job.map()),
        actors=list(dict.fromkeys(actors)),
        strips=[charts.strip(cluster.timeline) for cluster in result.clusters[:_MOST_STRIPS]],
        ticks=charts.ticks(result),
        sweep=charts.sweep(result.k_search),
        anomalies=job.anomalies(),
    )
