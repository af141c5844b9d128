"""What S3's error codes mean, for sources and for the file store. AWS lists them under "Error responses".

S3's own message is never passed on, since it may name accounts, roles and keys.
"""

import re

NO_RIGHT = "the bucket refuses the service's keys, which have no right to it"
NO_KEYS = "the service has no keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_WRONG_REGION = "the bucket is in another region. Set AWS_REGION, and any AWS_ENDPOINT, to the bucket's"
_EXPIRED_TOKEN = "the service's session token has expired. Renew AWS_SESSION_TOKEN and its keys"
_KMS_KEY = "its KMS key is disabled or missing, or the service's keys may not use it"
_THROTTLED = "S3 asks for fewer requests"

_CAUSES = {
    "AccessDenied": NO_RIGHT,
    "AllAccessDisabled": "all access to the bucket has been disabled",
    "AuthorizationHeaderMalformed": "the service's AWS_ACCESS_KEY_ID or AWS_REGION is malformed",
    "ExpiredToken": _EXPIRED_TOKEN,
    "IllegalLocationConstraintException": _WRONG_REGION,
    "InvalidAccessKeyId": "S3 does not know the service's AWS_ACCESS_KEY_ID",
    "InvalidObjectState": "the object is archived. Restore it first",
    "InvalidToken": "the service's AWS_SESSION_TOKEN is not valid, or not in this region",
    "NoSuchBucket": "the bucket does not exist",
    "PermanentRedirect": _WRONG_REGION,
    "RequestTimeTooSkewed": "the service's clock is too far from S3's. Set the machine's time",
    "ServiceUnavailable": _THROTTLED,
    "SignatureDoesNotMatch": "the service's AWS_SECRET_ACCESS_KEY does not belong to its AWS_ACCESS_KEY_ID",
    "SlowDown": _THROTTLED,
    "TemporaryRedirect": _WRONG_REGION,
    "TokenRefreshRequired": _EXPIRED_TOKEN,
}
#: Anything else in the place of a code is not quoted.
_CODE = r"[\w.]{1,64}"


def cause_of(code: str, message: str) -> str:
    """Return the cause of an error that S3 answered with, as a clause."""
    if code.startswith("KMS.") or (code == "AccessDenied" and "perform: kms:" in message):
        return _KMS_KEY
    if code == "AuthorizationHeaderMalformed" and "the region" in message:
        return _WRONG_REGION
    if code in _CAUSES:
        return _CAUSES[code]
    return f"S3 answers with {code if re.fullmatch(_CODE, code) else 'an error'}"


def cause_in(text: str) -> str | None:
    """Return the cause of an error of obstore's, if S3 gave one. Only the error's text holds S3's answer."""
    if "redirect without LOCATION" in text:  # obstore drops the body of a 301
        return _WRONG_REGION
    match = re.search(f"<Code>({_CODE})</Code>", text)
    return cause_of(match[1], text) if match else None
