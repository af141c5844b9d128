"""A finished job as one HTML file that needs no network. The service's pages use its templates too."""

from shark_service.report.offline import POLICY, render_report
from shark_service.report.view import JobView

__all__ = ["POLICY", "JobView", "render_report"]
