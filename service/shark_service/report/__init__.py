"""A finished job as one HTML page that needs no network."""

from shark_service.report.page import POLICY, render_report

__all__ = ["POLICY", "render_report"]
