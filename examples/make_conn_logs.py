"""Write three synthetic Zeek conn.logs, monday.log to wednesday.log, into the current folder.

All have web, DNS and SSH traffic. Monday also has a backup; Tuesday has none, but has a port scan.
Three of Tuesday's web connections, whose uids start with `Codd`, send a thousand times the usual bytes.
On Wednesday the backup is back, with a few more of those.
"""

import random
from pathlib import Path

FIELDS = {
    "ts": "time",
    "uid": "string",
    "id.orig_h": "addr",
    "id.orig_p": "port",
    "id.resp_h": "addr",
    "id.resp_p": "port",
    "proto": "enum",
    "service": "string",
    "duration": "interval",
    "orig_bytes": "count",
    "resp_bytes": "count",
    "conn_state": "string",
    "orig_pkts": "count",
    "resp_pkts": "count",
}
#: The port, protocol, service, state, median duration and median bytes out and in of each kind.
KINDS = {
    "web": (443, "tcp", "ssl", "SF", 2.0, 900, 40_000),
    "dns": (53, "udp", "dns", "SF", 0.03, 60, 180),
    "ssh": (22, "tcp", "ssh", "RSTO", 300.0, 20_000, 60_000),
    "backup": (445, "tcp", "smb", "SF", 90.0, 30_000_000, 2_000),
    "scan": (23, "tcp", "-", "S0", 0.0, 0, 0),
    "odd": (443, "tcp", "ssl", "SF", 2.0, 900_000, 40_000),
}
NIGHTS = {
    "monday": {"web": 900, "dns": 600, "ssh": 300, "backup": 200},
    "tuesday": {"web": 950, "dns": 550, "ssh": 280, "scan": 400, "odd": 3},
    "wednesday": {"web": 920, "dns": 580, "ssh": 290, "backup": 210, "odd": 2},
}
HEADER = [
    "#separator \\x09",
    "#set_separator\t,",
    "#empty_field\t(empty)",
    "#unset_field\t-",
    "#path\tconn",
    "\t".join(["#fields", *FIELDS]),
    "\t".join(["#types", *FIELDS.values()]),
]
MONDAY = 1_767_571_200  # 2026-01-05, in Unix time
DAY = 86_400
PACKET_BYTES = 1400


def connection(rng: random.Random, kind: str, time: float) -> str:
    """Return one line of the log."""
    port, proto, service, state, *medians = KINDS[kind]
    duration, sent, received = (median * rng.lognormvariate(0, 0.3) for median in medians)
    uid_prefix = "Codd" if kind == "odd" else "C"
    cells = {
        "ts": f"{time:.6f}",
        "uid": f"{uid_prefix}{rng.getrandbits(48):012x}",
        "id.orig_h": f"192.0.2.{rng.randint(1, 254)}",
        "id.orig_p": rng.randint(32768, 60999),
        "id.resp_h": f"198.51.100.{rng.randint(1, 254)}",
        "id.resp_p": port,
        "proto": proto,
        "service": service,
        "duration": f"{duration:.6f}",
        "orig_bytes": int(sent),
        "resp_bytes": int(received),
        "conn_state": state,
        "orig_pkts": 1 + int(sent / PACKET_BYTES),
        "resp_pkts": 1 + int(received / PACKET_BYTES) if received else 0,
    }
    return "\t".join(str(cells[field]) for field in FIELDS)


def main() -> None:
    rng = random.Random(0)
    for day, (night, counts) in enumerate(NIGHTS.items()):
        kinds = []
        for kind, count in counts.items():
            kinds += [kind] * count
        rng.shuffle(kinds)
        start = MONDAY + DAY * day
        lines = [connection(rng, kind, start + DAY * row / len(kinds)) for row, kind in enumerate(kinds)]
        Path(f"{night}.log").write_text("\n".join([*HEADER, *lines]) + "\n")


if __name__ == "__main__":
    main()
