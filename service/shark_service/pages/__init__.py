"""Pages for people, at the addresses where programs get JSON.

A page only reads, and with the caller's own rights. Its scripts make every change through the public API.
"""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from shark_service.access import PAGE_ASSETS
from shark_service.pages import job, listing, queue, rows


def add_pages(app: FastAPI) -> None:
    """Add the pages' routes. They must come before the API's, which take any caller."""
    for module in (listing, job, rows, queue):
        app.include_router(module.router, include_in_schema=False)
    app.mount(PAGE_ASSETS, StaticFiles(directory=Path(__file__).with_name("assets")))
