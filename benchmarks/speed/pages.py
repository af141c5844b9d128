"""How much longer the pages of a million-row job take than those of a thousand-row job."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

from benchmarks.speed.service import finished, serving
from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from tests.servers import Api, program

SIZES = (1000, 1_000_000)
#: Each kind of traffic's share of the rows. All are scattered over the whole log.
SHARES = (0.5, 0.25, 0.145, 0.1, 0.005)
PAGE_ROWS = 50
HTTP_ROUNDS = 41
CHROMIUM_ROUNDS = 7  # each takes twenty times as long
REPORT_ROUNDS = 3
MOST_TIMES = 2
AS_HTML = {"Accept": "text/html"}
REPORT = "Report"  # it has no target


def proxy_log(rows: int) -> pl.DataFrame:
    """Return a day of a web proxy's log, with ten columns of times, addresses, text and numbers."""
    rng = np.random.default_rng(0)
    kinds = rng.permutation(np.repeat(range(len(SHARES)), [round(share * rows) for share in SHARES]))
    hosts = pl.Series([f"10.0.{number // 256}.{number % 256}" for number in range(5000)])
    folders = pl.Series(["/news/", "/api/v2/", "/tunnel/", "/status/", "/upload/"])
    agents = pl.Series(["Mozilla/5.0 (X11; Linux x86_64)", "okhttp/4.12", "Teams/1.6", "probe/2", "curl/8.5"])
    seconds = 1.7e9 + np.sort(rng.uniform(0, 86_400, rows))
    return pl.DataFrame(
        {
            "time": pl.Series(1000 * seconds).cast(pl.Int64).cast(pl.Datetime("ms")),
            "request": pl.Series(rng.integers(2**62, size=rows)).cast(pl.String).str.pad_start(20, "r"),
            "src_ip": hosts.gather(rng.integers(500, size=rows)),
            "dst_ip": hosts.gather(rng.integers(len(hosts), size=rows)),
            "method": pl.Series(["GET", "POST", "CONNECT", "HEAD", "PUT"]).gather(kinds),
            "path": folders.gather(kinds) + pl.Series(rng.integers(50, size=rows)).cast(pl.String),
            "agent": agents.gather(kinds),
            "status": np.array([200, 201, 407, 304, 500])[kinds],
            "bytes": rng.lognormal(5 + 2 * kinds, 0.3).astype(np.int64),
            "duration": rng.lognormal(kinds - 3, 0.3).round(4),
        }
    )


def pages_of(job: dict[str, Any]) -> dict[str, str]:
    """Return the address of each page that is timed, by its name in the table."""
    clusters = sorted(job["result"]["clusters"], key=lambda cluster: cluster["size"])
    smallest = clusters[0]
    largest = clusters[-1]

    def rows(cluster: dict[str, Any], offset: int = 0, **query: str) -> str:
        asked = {"cluster": cluster["key"], "offset": max(0, offset), **query}
        return f"{job['links']['labels']}?{urlencode(asked)}"

    return {
        "First screen": f"/v1/jobs/{job['id']}",
        "Largest cluster, first rows": rows(largest),
        "Largest cluster, last rows": rows(largest, largest["size"] - PAGE_ROWS),
        "Largest cluster, filtered": rows(largest, where=json.dumps({"path": {"contains": "1"}})),
        "Smallest cluster, first rows": rows(smallest),
        "Smallest cluster, last rows": rows(smallest, smallest["size"] - PAGE_ROWS),
        REPORT: job["links"]["report"],
    }


def compared(get: Callable[[str], None], addresses: list[str], rounds: int) -> tuple[float, float]:
    """Return the median seconds for the small job's address and for the large one's."""
    small, large = addresses
    timed = interleaved({"small": lambda _: get(small), "large": lambda _: get(large)}, rounds)
    return timed["small"].seconds, timed["large"].seconds


def measured(api: Api, tab: Page, jobs: list[dict[str, Any]], targets: Targets) -> Iterator[dict[str, str]]:
    def fetch(address: str) -> None:
        answer = api.get(address, headers=AS_HTML).raise_for_status()
        assert answer.headers["Content-Type"].startswith("text/html"), address

    def load(address: str) -> None:
        answer = tab.goto(str(api.base_url.join(address)))
        assert answer and answer.ok, address
        # The second frame begins when the first has been laid out and painted.
        tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    pages = [pages_of(job) for job in jobs]
    for name in pages[0]:
        addresses = [of_job[name] for of_job in pages]
        # This also fills the caches, and shows a refusal for what it is.
        status = max(api.get(address, headers=AS_HTML).status_code for address in addresses)
        row = {"Page": name}
        for way, get, rounds in (("HTTP", fetch, HTTP_ROUNDS), ("Chromium", load, CHROMIUM_ROUNDS)):
            if name == REPORT and status != 200:
                row |= {way: f"refused with {status}", f"{way} ratio": ""}
                continue
            small, large = compared(get, addresses, REPORT_ROUNDS if name == REPORT else rounds)
            row[way] = f"{duration(small)}, {duration(large)}"
            row[f"{way} ratio"] = targets.at_most(large / small, None if name == REPORT else MOST_TIMES)
        yield row


def job_of(api: Api, folder: Path, rows: int) -> dict[str, Any]:
    path = folder / "proxy.parquet"
    proxy_log(rows).write_parquet(path)
    return finished(api, path, k=len(SHARES))


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as folder, serving(Path(folder) / "data") as api, sync_playwright() as driver:
        jobs = [job_of(api, Path(folder), rows) for rows in SIZES]
        with driver.chromium.launch(executable_path=program("chromium", "chromium")) as browser:
            print_table(measured(api, browser.new_page(), jobs, targets))
    targets.exit()
