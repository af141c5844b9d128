"""A million lines of each line format, beside the same table as CSV. An argument gives another number."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.speed.timing import Targets, duration, print_table, time_rounds
from shark_engine.tables import read_table

FLOW = "src={ip} spt={port} dst={peer} dpt={service} proto=TCP act={action} in={size} out={sent}"
LINES = {
    "key_value": 'date=2024-05-14 time={clock} devname="{host}" type="traffic" srcip={ip} srcport={port} '
    'dstip={peer} dstport={service} dstcountry="United States" proto=6 action="{action}" '
    "sentbyte={sent} rcvdbyte={size}",
    "cef": "May 14 {clock} {host} CEF:0|Example|Firewall|4.2|100|Connection {action}|3|"
    + FLOW
    + " msg={words}",
    "leef": "May 14 {clock} {host} LEEF:2.0|Example|Firewall|4.2|{action}|^|" + FLOW.replace(" ", "^"),
    "w3c": "2024-05-14 {clock} {peer} GET /item/{port} {service} {ip} Mozilla/5.0+(X11;+Linux) 200 {size}",
    "access_log": '{ip} - - [14/May/2024:{clock} +0000] "GET /item/{port} HTTP/1.1" 200 {size} '
    '"https://{host}.example.com/" "Mozilla/5.0 (X11; Linux x86_64; rv:125.0) Gecko/20100101 Firefox/125.0"',
    "syslog": "May 14 {clock} {host} sshd[{sent}]: {words} from {ip} port {port}",
    "lines": "[{clock}] {words} from {ip} port {port}",
}
W3C_HEADER = b"#Fields: date time s-ip cs-method cs-uri-stem s-port c-ip cs(User-Agent) sc-status sc-bytes\n"


def events(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)

    def among(*values: object) -> pl.Series:
        return pl.Series(values).gather(rng.integers(len(values), size=rows))

    nanoseconds = np.arange(rows) * 86_400 // rows * 10**9
    return pl.select(
        clock=pl.lit(pl.Series(nanoseconds)).cast(pl.Time).dt.to_string("%T"),
        host=among("edge1", "edge2", "core"),
        ip=among(*(f"10.0.{n // 250}.{n % 250}" for n in range(5000))),
        peer=among(*(f"192.0.2.{n}" for n in range(250))),
        port=rng.integers(1024, 65536, rows),
        service=among(22, 53, 80, 443),
        action=among("allow", "deny"),
        size=rng.integers(10**6, size=rows),
        sent=rng.integers(10**5, size=rows),
        words=among("Connection closed", "Failed password for root", "Session ended by the client"),
    )


def write_log(path: Path, log_format: str, values: pl.DataFrame) -> None:
    with path.open("wb") as file:
        if log_format == "w3c":
            file.write(W3C_HEADER)
        lines = values.select(pl.format(LINES[log_format]))
        lines.write_csv(file, include_header=False, quote_style="never")


def measured(log_format: str, values: pl.DataFrame, folder: Path, targets: Targets) -> dict[str, str]:
    log = folder / "log"
    csv = folder / "csv"
    write_log(log, log_format, values)
    as_log = time_rounds(lambda _: read_table(log), 1)
    table = as_log.outputs.pop()
    assert table.format == log_format
    assert table.frame.height == values.height
    table.frame.write_csv(csv)
    width = table.frame.width
    del table  # so that both reads start with the same free memory
    as_csv = time_rounds(lambda _: read_table(csv).format, 1)
    return {
        "Format": f"`{log_format}`",
        "Columns": str(width),
        "Log": duration(as_log.seconds),
        "CSV": duration(as_csv.seconds),
        "Ratio": targets.at_most(as_log.seconds / as_csv.seconds, 3, ".1f"),
    }


def main(rows: int, targets: Targets) -> None:
    values = events(rows)
    with TemporaryDirectory() as folder:
        print_table(measured(log_format, values, Path(folder), targets) for log_format in LINES)


if __name__ == "__main__":
    targets = Targets()
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, targets)
    targets.exit()
