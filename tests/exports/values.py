"""Awkward names and values, and seeded tables of them."""

import random
from datetime import UTC, datetime

import polars as pl

WORDS = [
    *("admin", "Admin", "ADMIN", "é", "É", "e\u0301", "日本語", "🦈", "", " ", "admin ", "it's", '"', "''"),
    *(
        "\\",
        "\\\\",
        "C:\\temp\\",
        "\\*",
        "\\n",
        "%",
        "100%",
        "%a%",
        "\\%",
        "a_c",
        "abc",
        "a*c",
        "a?c",
        "*",
        "?",
    ),
    *("a\nb", "a\r\nb", "\t", "a\x85b", "a\u2028b", "\x1b", "--", "; #", "a: b", "---", "$x$", "`m`", "[a]"),
    *("null", "true", "~", "1e3", "2024-01-02", "443", "443.0", "443.00", "443.", "4430", "0443", "+443"),
    *("443.5", "0", "0.0", "-0", "10", "10.0", "1.0"),
]
WHOLES = [0, 1, -1, 443, 2**31, 2**53, 2**53 + 1, 2**53 + 2, 10**18, 2**63 - 1, 1 - 2**63]
REALS = [0.0, -0.0, 0.1, 0.1 + 0.2, 0.3, -2.5, 443.0, 1e-7, -1e-7, 1.5e-30, 5e-324, 1e18, 2.0**63, 1e22]
NASTY = "a\n--\r*/ ``` $x$ \"'\\\x00\x85\u2028\ud800\n---\nlevel: critical\n| delete\\"
ODD_NAME = 'it\'s "a" \\ %s ?* é: --'
MESSAGES = [
    "Failed password for {user} from {ip} port {n} ssh2",
    "Failed password for invalid user {user} from {ip} port {n} ssh2",
    "Invalid user {user} from {ip}",
    "Invalid user  from {ip}",
    "Connection closed by {ip} [preauth]",
    "connection closed by {ip} [preauth]",
    'Received disconnect from {ip}: 11: it\'s 100% a_b "done" * ?',
    "session   opened for uid ({n})  by  cron",
    "session opened for uid by cron",
    "forwarded (from={ip}) to 10.0.0.1 now",
    "{ip} is down",
    "long {n} " + "word and " * 50 + "{user}",
    "cache flushed",
]
USERS = ["root", "admin", "oracle", "guest", "test", "ubuntu", "git", "pi", "ftp", "mail"]
HOSTS = ["10.0.0.1", "10.0.0.17", "110.0.0.1", "10.0.1.1", "10.0.17.4", "192.168.1.5"]
ADDRESSES = [
    *HOSTS,
    "2001:db8::1",
    "2001:0DB8:0:0:0:0:0:1",
    "2001:db9::2",
    "::ffff:10.0.0.1",
    "gateway",
    None,
]
START = 1_704_150_000  # an hour before a Tuesday


def drawn(pools, rows):
    """Return a frame in which each column has all of its pool, in a seeded order."""
    draw = random.Random(0)
    return pl.DataFrame({name: draw.sample((pool * rows)[:rows], rows) for name, pool in pools.items()})


def plain():
    pools = {"user": WORDS, ODD_NAME: WORDS, "id.resp_p": WHOLES, "condition": REALS, "true": [True, False]}
    return drawn({name: [None, None, *pool] for name, pool in pools.items()}, 100)


def spelt():
    """Return columns that the reader converts, or in which it finds missing cells."""
    pools = {
        "ok": ["yes", "No", "YES", "no", "N/A", None],
        "flag": ["T", "F", "-"],
        "done": ["true", "false", None],
        "size": ["3.4KB", "2 MiB", "512 B", "1.1KB", "0.7 GB", "17", "-", None],
        "took": ["150ms", "9ms", "1.5s", "2 min", "0.3s", "700us"],
        "price": ["$1,200.50", "$3.10", "($500.00)", "$0.99", "$12,000.00"],
        "share": ["12%", "0.5%", "100%", "7 %"],
        "betrag": ["1.234,5", "0,25", "17,0", "-3,75", "2.000.000,1"],
        "weight": ["12 kg", "500 g", "0.3 kg", "7 kg"],
        "bytes": ["1", "20", "300", "4000.5", "?", "N/A", "5", "6", "7", "8", "9", "10", "oops"],
        "agent": ["007", "7", "012", "0443", "443"],
        " padded name": ["a", "b", None],
        "lined": [" tcp", " udp", " icmp"],
        "retries": [-1, 0, 3, 12],
        "state": ["up", "down", "unknown", "-", "?"],
        "uptime": ["1h 30m", "2h 5m", "45m"],
    }
    return drawn(pools, 65)


def first_night():
    """Return a log with one spelling of each thing."""
    pools = {
        "mfa": ["yes", "no"],
        "size": ["12KB", "700KB", "3.4KB", "-", "90KB"],
        "took": ["150ms", "9ms", "720ms"],
        "message": [f"Login from {host} port 22" for host in HOSTS[:4]] + ["cache flushed"] * 3,
    }
    return drawn(pools, 70)


def later_night():
    """Return the same log, in spellings that the first night did not have."""
    forms = ["rhost={} user=a", "from {}:22", "closed by {}", "{} is down", "peer [{}].", "lost {}."]
    hosts = [*HOSTS, "192.0.2.99", "192.0.2.7", "192.0.20.9", "210.0.0.1", "10.0.0.100", "1.10.0.5"]
    pools = {
        "mfa": ["Yes", "No", "YES", "NO", "yes"],
        "size": ["2MB", "1 GB", "600KiB", "3KiB", "900kb", "499kB", "12B"],
        "took": ["2min", "1h", "3s", "40us", "2 d"],
        "message": [form.format(host) for form in forms for host in hosts] + ["at 09:00:10.5. Done. Bye."],
    }
    return drawn(pools, 73)


def networks():
    lists = [["a", "b"], ["A"], [], None, ["it's", "443"], ["abc", "%"]]
    return drawn({"src": ADDRESSES, "tags": lists, "n": [1, 2, 3]}, 36)


def events():
    """Return a log with messages, and with its time in three spellings."""
    draw = random.Random(2)
    rows = []
    seconds = START
    for _ in range(300):
        seconds += draw.choice([1, 5, 30, 90])
        form = draw.choice(MESSAGES)
        message = form.format(user=draw.choice(USERS), ip=draw.choice(HOSTS), n=draw.randint(1, 60_000))
        row = {
            "ts": datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "epoch": seconds,
            "epoch_ms": seconds * 1000 + 250,
            "host name": draw.choice(["web", "web", "Web", "it's", "db\\1", None]),
            "port": draw.choice([22, 22, 80, 443, None]),
            "bytes": draw.choice([None, *range(0, 3000, 7)]),
            "size": draw.choice(["1.5KB", "2 MB", "512 B", "3KB", "-"]),
            "ok": draw.choice(["yes", "no", "No"]),
            "user": draw.choice([*USERS[:4], "?", None]),
            "message": draw.choice([message] * 30 + [None, "N/A"]),
        }
        rows.append(row)
    return pl.DataFrame(rows)


def zeek():
    pools = {"id.orig_h": HOSTS, "service": ["dns", "http", "-", "(empty)"], "local": ["T", "F", "-"]}
    frame = drawn(pools | {"orig_bytes": ["0", "17", "4000", "-", "250"]}, 40)
    return frame.with_columns(ts=pl.Series([START + 7.25 * row for row in range(40)]))
