"""Reading and typing Zeek JSON and Suricata EVE, against Polars finding every key of the same file."""

import json
import random
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from shark_engine.tables import read_table

EVENTS = 100_000
Event = dict[str, Any]


def address(rng: random.Random) -> str:
    return f"192.168.{rng.randrange(16)}.{rng.randrange(256)}"


def amount(rng: random.Random) -> int:
    return int(rng.lognormvariate(6, 2))


def zeek(row: int, rng: random.Random) -> Event:
    """Return a line of conn.log, which leaves out what is unset."""
    event: Event = {
        "ts": round(1.7e9 + row / 7, 6),
        "uid": f"C{rng.getrandbits(68):017x}",
        "id.orig_h": address(rng),
        "id.orig_p": rng.randrange(1024, 65536),
        "id.resp_h": address(rng),
        "id.resp_p": rng.choice([53, 80, 443]),
        "proto": rng.choice(["tcp", "udp"]),
    }
    if rng.random() < 0.7:
        event |= {
            "service": rng.choice(["dns", "http", "ssl"]),
            "duration": rng.expovariate(1),
            "orig_bytes": amount(rng),
            "resp_bytes": amount(rng),
        }
    return event | {
        "conn_state": rng.choice(["SF", "S0", "REJ"]),
        "local_orig": True,
        "missed_bytes": 0,
        "history": rng.choice(["S", "Dd", "ShADadfF"]),
        "orig_pkts": amount(rng),
        "orig_ip_bytes": amount(rng),
        "resp_pkts": amount(rng),
        "resp_ip_bytes": amount(rng),
    }


def suricata(row: int, rng: random.Random) -> Event:
    """Return a flow, an alert, a DNS answer or an HTTP request, each with keys of its own."""
    kind = rng.choices(["flow", "alert", "dns", "http"], [6, 2, 1, 1])[0]
    time = f"2024-05-14T{row // 36000:02}:{row // 600 % 60:02}:{row % 600 / 10:09.6f}+0200"
    event: Event = {
        "timestamp": time,
        "flow_id": rng.getrandbits(50),
        "event_type": kind,
        "src_ip": address(rng),
        "src_port": rng.randrange(1024, 65536),
        "dest_ip": address(rng),
        "dest_port": rng.choice([53, 80, 443]),
        "proto": rng.choice(["TCP", "UDP"]),
    }
    return event | suricata_details(kind, time, rng)


def suricata_details(kind: str, time: str, rng: random.Random) -> Event:
    """Return the keys that only this kind of event has."""
    host = f"host{rng.randrange(500)}.example.com"
    number = rng.randrange(40)
    if kind == "dns":
        answers = [{"rrname": host, "rrtype": "A", "ttl": 60, "rdata": address(rng)} for _ in range(2)]
        return {"dns": {"type": "answer", "rrname": host, "rcode": "NOERROR", "answers": answers}}
    if kind == "http":
        request = {"hostname": host, "url": f"/page/{number}", "http_method": "GET", "status": 200}
        return {"http": request | {"length": amount(rng)}}
    flow: Event = {
        "pkts_toserver": amount(rng),
        "pkts_toclient": amount(rng),
        "bytes_toserver": amount(rng),
        "bytes_toclient": amount(rng),
        "start": time,
    }
    if kind == "flow":
        flow |= {"end": time, "age": number, "state": "closed", "alerted": False}
        return {"flow": flow, "tcp": {"tcp_flags": "1b", "syn": True, "ack": True}}
    alert = {
        "action": "allowed",
        "signature_id": 2_000_000 + number,
        "signature": f"Scan of kind {number}",
        "severity": number % 3 + 1,
        "metadata": {"deployment": ["Perimeter"], "tag": ["scan", "ssh"]},
    }
    return {"alert": alert, "flow": flow}


def measured(name: str, event: Callable[[int, random.Random], Event], targets: Targets) -> dict[str, object]:
    rng = random.Random(0)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "log.json"
        with path.open("w") as file:
            for row in range(EVENTS):
                print(json.dumps(event(row, rng), separators=(",", ":")), file=file)
        rivals = {
            "SHARK": lambda _: read_table(path).frame.height,
            "Polars": lambda _: pl.read_ndjson(path, infer_schema_length=None).height,
            "Guessing": lambda _: pl.read_ndjson(path).height,
        }
        ours, theirs, guessing = interleaved(rivals, 5).values()
        megabytes = path.stat().st_size / 1e6
    assert ours.outputs == theirs.outputs
    return {
        "Log": f"{name} ({megabytes:.0f} MB)",
        "SHARK": duration(ours.seconds),
        "Polars": duration(theirs.seconds),
        "Ratio": targets.at_most(ours.seconds / theirs.seconds, 1.5),
        "Polars, keys from 100 lines": duration(guessing.seconds),
    }


if __name__ == "__main__":
    targets = Targets()
    logs = {"Zeek JSON": zeek, "Suricata EVE": suricata}
    print_table(measured(name, event, targets) for name, event in logs.items())
    targets.exit()
