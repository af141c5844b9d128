"""Signing a browser in with an API key, and out."""

from fastapi import APIRouter, Request, Response

from shark_service import messages, sessions
from shark_service.access import bearer_key
from shark_service.context import Owner

router = APIRouter(prefix="/v1/session", tags=["session"])


@router.post("", status_code=204)
async def sign_in(request: Request, response: Response, owner: Owner) -> None:
    """Set a cookie that stands for the request's key for twelve hours. Without keys, it does nothing."""
    if not owner:
        return
    key = bearer_key(request.headers)
    if not key:  # a cookie cannot renew itself
        raise messages.api_key_missing_or_wrong()
    is_over_tls = request.headers.get("origin", str(request.url)).startswith("https:")  # perhaps a proxy's
    response.set_cookie(sessions.COOKIE, sessions.new_ticket(key), httponly=True, secure=is_over_tls)


@router.delete("", status_code=204)
async def sign_out(response: Response) -> None:
    """Remove that cookie."""
    response.delete_cookie(sessions.COOKIE, httponly=True)
