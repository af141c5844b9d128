"""The report: a job with its rules and some rows written out, since a saved file can fetch nothing."""

from shark_service.report.rows import SomeRows
from shark_service.report.rules import RuleTexts
from shark_service.report.templating import STYLE_SOURCE, environment
from shark_service.report.view import JobView

#: The report may use its own stylesheet, and nothing else.
POLICY = f"default-src 'none'; style-src {STYLE_SOURCE}; base-uri 'none'; form-action 'none'"

_templates = environment()


def render_report(job: JobView) -> str:
    template = _templates.get_template("report.html")
    return template.render(job=job, policy=POLICY, rule_texts=RuleTexts(job), some_rows=SomeRows(job))
