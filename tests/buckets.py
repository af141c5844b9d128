"""A bucket on loopback that answers as AWS documents, for the keys and errors that SeaweedFS cannot give."""

import hashlib
import os
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote

KEYS_PER_PAGE = 1000


class Fault(NamedTuple):
    status: int
    code: str
    message: str = ""


DENIED = Fault(403, "AccessDenied", "Access Denied")
ARCHIVED = Fault(403, "InvalidObjectState", "The operation is not valid for the object's storage class")
THROTTLED = Fault(503, "SlowDown", "Please reduce your request rate.")
#: Faults that last until someone mends them, each with a part of what SHARK must say.
LASTING_FAULTS = {
    Fault(301, "PermanentRedirect"): "another region",
    Fault(400, "AuthorizationHeaderMalformed", "the region 'us-east-1' is wrong"): "another region",
    Fault(400, "AuthorizationHeaderMalformed", "the Credential is mal-formed"): "is malformed",
    Fault(400, "IllegalLocationConstraintException"): "another region",
    Fault(400, "ExpiredToken"): "token has expired",
    Fault(400, "TokenRefreshRequired"): "token has expired",
    Fault(400, "InvalidToken"): "AWS_SESSION_TOKEN is not valid",
    Fault(403, "RequestTimeTooSkewed"): "clock",
    Fault(403, "AllAccessDisabled"): "has been disabled",
    Fault(403, "AccessDenied", "arn:aws:iam::1:user/a is not authorized to perform: kms:Decrypt"): "KMS",
    Fault(400, "KMS.DisabledException", "arn:aws:kms:us-east-1:1:key/a is disabled."): "KMS key",
    Fault(403, "AccountProblem"): "S3 answers with AccountProblem",
    ARCHIVED: "archived",
    DENIED: "no right",
}


def use_s3(monkeypatch, port, key="admin", secret="secret", **variables):
    """Point the S3 clients at a port on loopback, with keys, so that they look for nothing else."""
    for name in [name for name in os.environ if name.startswith("AWS_") or name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    variables |= {"endpoint": f"http://127.0.0.1:{port}", "allow_http": "true"}
    variables |= {"access_key_id": key, "secret_access_key": secret}
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)


class Bucket(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects = {}
        self.fault = None  # of every request
        self.faults = {}  # by key, with "" for a listing
        self.region = None  # that requests must be signed for
        self.heeds_ranges = True
        self.is_endless = False  # whether every page claims that another follows
        self.pages = 0


def tag_of(content):
    return f'"{hashlib.md5(content).hexdigest()}"'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        bucket = self.server
        path, _, query = self.path.partition("?")
        key = unquote(path[1:].partition("/")[2])
        fault = bucket.fault or bucket.faults.get(key)
        if bucket.region and f"/{bucket.region}/s3/" not in self.headers["Authorization"]:
            self.refuse(Fault(301, "PermanentRedirect"), {"x-amz-bucket-region": bucket.region})
        elif fault:
            self.refuse(fault)
        elif not key:
            self.send_page(dict(parse_qsl(query)))
        elif key in bucket.objects:
            self.send_object(bucket.objects[key])
        else:
            self.refuse(Fault(404, "NoSuchKey"))

    do_HEAD = do_GET

    def send_page(self, query):
        self.server.pages += 1
        keys = sorted(key for key in self.server.objects if key.startswith(query.get("prefix", "")))
        start = int(query.get("continuation-token", 0))
        end = start + KEYS_PER_PAGE
        parts = ["<EncodingType>url</EncodingType>"]
        for key in keys[start:end]:
            content = self.server.objects[key]
            parts.append(
                f"<Contents><Key>{quote(key)}</Key><LastModified>2025-01-01T00:00:00.000Z</LastModified>"
                f"<ETag>{tag_of(content)}</ETag><Size>{len(content)}</Size></Contents>"
            )
        if end < len(keys) or self.server.is_endless:
            parts.append(
                f"<IsTruncated>true</IsTruncated><NextContinuationToken>{end}</NextContinuationToken>"
            )
        self.answer(200, f"<ListBucketResult>{''.join(parts)}</ListBucketResult>".encode(), {})

    def send_object(self, content):
        headers = {"ETag": tag_of(content)}
        if "Range" not in self.headers or not self.server.heeds_ranges:
            self.answer(200, content, headers)
            return
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        if first >= len(content):
            self.refuse(Fault(416, "InvalidRange"))
            return
        piece = content[first : last + 1]
        headers["Content-Range"] = f"bytes {first}-{first + len(piece) - 1}/{len(content)}"
        self.answer(206, piece, headers)

    def refuse(self, fault, headers=None):
        body = f"<Error><Code>{fault.code}</Code><Message>{fault.message}</Message></Error>"
        self.answer(fault.status, body.encode() if fault.code else b"", headers or {})

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            with suppress(ConnectionError):
                self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def bucket_server(monkeypatch):
    with Bucket() as bucket:
        use_s3(monkeypatch, bucket.server_port)
        threading.Thread(target=bucket.serve_forever, args=(0.005,)).start()
        try:
            yield bucket
        finally:
            bucket.shutdown()
