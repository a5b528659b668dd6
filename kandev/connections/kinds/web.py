"""HTTP requests that stay within a connection's address and its limits."""

import asyncio
import json
import re
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any, Self

import httpx2
from httpx2 import URL

from kandev.access.exposure import is_loopback
from kandev.connections.kinds import limits, scope
from kandev.connections.kinds.call import Call
from kandev.connections.tools import ToolError
from kandev.utils.text import as_number

MAX_ERROR_BYTES = 64_000
MAX_RETRY_AFTER = 86_400
# ValueError covers the host names that IDNA refuses.
BAD_URL = (httpx2.InvalidURL, ValueError)

_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATION = re.compile(r"""\brel\s*=\s*["']?([^"';,]*)""", re.IGNORECASE)

REFUSALS = {
    401: ("source_unauthorized", "was not let in", "Check its secret."),
    403: ("source_forbidden", "was refused", "Check its secret, and what that is allowed to do."),
    404: (
        "source_not_found",
        "found nothing",
        "Check the address, and that its secret may see it.",
    ),
    410: ("source_not_found", "found that it is gone", "Check the address."),
}
OTHER_REFUSAL = ("source_refused", "was refused", "Check its settings and the tool's arguments.")


@dataclass(frozen=True)
class Reply:
    response: httpx2.Response
    body: bytes

    @property
    def is_html(self) -> bool:
        start = self.body[:500].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
        is_declared = "html" in self.response.headers.get("content-type", "").lower()
        return is_declared or start.startswith((b"<!doctype html", b"<html"))


class Web:
    """A context manager for the requests of one call. It raises only `ToolError`."""

    def __init__(
        self,
        call: Call,
        url: str,
        *,
        secret_header: str = "",
        headers: Mapping[str, str] | None = None,
        max_mb: int | None = None,
        also_within: Sequence[str] = (),
    ) -> None:
        self.call = call
        self.url = parse_url(call, url)
        self._bases = [self.url, *map(URL, also_within)]
        self._max_mb = max_mb or limits.MAX_MB
        self._bytes_left = self._max_mb * 2**20
        self._client = make_client(call, self.url, secret_header, headers or {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.call.run(self._client.aclose())

    def get(self, url: URL) -> Reply:
        """Follows redirects that stay within the connection's address."""
        for _ in range(limits.MAX_REDIRECTS + 1):
            reply = self._get_once(url)
            if reply.response.is_success:
                return reply
            url = self._link(url, reply.response.headers["location"], "was redirected to")
        raise self.call.error("source_redirected", "was redirected in a circle. Check its address.")

    def pages(self, url: URL, *, keeps_path: bool = False) -> Iterator[Reply]:
        """Follows `Link: rel=next`. With `keeps_path`, only each link's query is used."""
        seen = set()
        for _ in range(limits.MAX_PAGES):
            seen.add(url)
            yield (reply := self.get(url))
            link = next_link(reply.response)
            if link is None:
                return
            link = f"?{link.partition('?')[2]}" if keeps_path else link
            url = self._link(reply.response.url, link, "was told that its next page is at")
            if url in seen:
                predicate = "sent pages that lead in a circle. Check the server's Link header."
                raise self.call.error("source_too_large", predicate)
        raise self.call.too_much(f"{limits.MAX_PAGES} pages")

    def post(self, url: URL, body: Any) -> Reply:
        """One attempt, which follows no redirect."""
        return self.call.run(self._exchange("POST", url, body))

    def json(self, reply: Reply, advice: str = "Check its address.") -> Any:
        """The reply's JSON, masked and fit to store. `advice` is for when it is a web page."""
        charset = reply.response.charset_encoding
        try:
            text = reply.body.decode(charset).removeprefix("\ufeff") if charset else reply.body
            return self.call.clean(json.loads(text, strict=False))
        except RecursionError:
            raise self.call.too_much(f"{limits.MAX_DEPTH} levels of nested data") from None
        except (UnicodeError, LookupError):
            fault = f"text that is not {charset or 'UTF-8'}. Have the server name its charset."
        except ValueError as error:
            fault = f"something that is not JSON ({error}). {advice}"
        if reply.is_html:
            fault = f"an HTML page where JSON was expected. {advice}"
        raise self.call.error("source_bad_reply", f"answered with {fault}")

    def _get_once(self, url: URL) -> Reply:
        return self.call.with_retries(lambda: self.call.run(self._exchange("GET", url)))

    def _link(self, origin: URL, link: str, how: str) -> URL:
        url = parse_url(self.call, link, origin)
        if not self._allows(url):
            raise outside(self.call, url, how)
        return url

    def _allows(self, url: URL) -> bool:
        return any(scope.is_within(url, base) for base in self._bases)

    async def _exchange(self, method: str, url: URL, body: Any = None) -> Reply:
        if not self._allows(url):
            raise outside(self.call, url, "was asked for")
        extensions = {} if method == "GET" else {"trace": self._note_sending}
        request = self._client.build_request(method, url, json=body, extensions=extensions)
        try:
            async with (
                asyncio.timeout(self.call.seconds_left),
                aclosing(await self._client.send(request, stream=True)) as response,
            ):
                if response.is_success:
                    return Reply(response, await self._read(response))
                if method == "GET" and response.has_redirect_location:
                    return Reply(response, b"")
                raise status_error(self.call, response, await _error_message(response))
        except TimeoutError:
            raise self.call.timed_out() from None
        except (httpx2.HTTPError, OSError, *BAD_URL) as error:
            raise network_error(self.call, url, error) from None

    async def _note_sending(self, event: str, details: Any) -> None:
        if event.endswith("send_request_headers.started"):
            self.call.is_write_sent = True

    async def _read(self, response: httpx2.Response) -> bytes:
        if (as_number(response.headers.get("content-length", "")) or 0) > self._bytes_left:
            raise self.call.too_much(f"{self._max_mb} MB")
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > self._bytes_left:
                raise self.call.too_much(f"{self._max_mb} MB")
        self._bytes_left -= len(body)
        return bytes(body)


def make_client(
    call: Call, url: URL, secret_header: str, headers: Mapping[str, str]
) -> httpx2.AsyncClient:
    # A proxy from the environment cannot reach this machine's loopback.
    trust_env = not is_loopback(url.host)
    return httpx2.AsyncClient(
        headers={"User-Agent": "kandev", **headers, **_credentials(call, secret_header)},
        timeout=httpx2.Timeout(None, connect=limits.CONNECT_SECONDS),
        trust_env=trust_env,
        verify=_tls_context(trust_env),
    )


def parse_url(call: Call, text: str, origin: URL | None = None) -> URL:
    try:
        url = (origin.join(text) if origin else URL(text)).copy_with(fragment=None)
        url.host  # noqa: B018 (decoding it is what refuses a bad international name)
    except BAD_URL:
        address = call.quote(text.partition("?")[0])
        predicate = f"was given '{address}', which is not a valid address. Check its settings."
        raise call.error("source_outside", predicate) from None
    return url


def next_link(response: httpx2.Response) -> str | None:
    """Returns the `rel=next` link. `response.links` would lose one that has a semicolon."""
    for address, parameters in _LINK.findall(response.headers.get("link", "")):
        relation = _RELATION.search(parameters)
        if relation and "next" in relation[1].lower().split():
            return str(address).strip()
    return None


def outside(call: Call, url: URL, how: str) -> ToolError:
    predicate = f"{how} {call.quote(scope.shown(url))}, which is outside its address."
    advice = "Kandev did not go there. If that is the right place, change the connection's address."
    return call.error("source_outside", f"{predicate} {advice}")


def network_error(call: Call, url: URL, error: BaseException) -> ToolError:
    cause = call.quote(str(error)) or type(error).__name__
    if isinstance(error, httpx2.DecodingError):
        predicate = f"answered with broken compression ({cause}). Check its server."
        return call.error("source_bad_reply", predicate)
    predicate = f"could not reach {url.netloc.decode()}, or was cut off ({cause})."
    if _is_certificate_error(error):
        advice = "Renew the certificate, or have whoever runs Kandev trust it in SSL_CERT_FILE."
        return call.error("source_unreachable", f"{predicate} {advice}")
    advice = "Check its address, and that the server is running."
    return call.error("source_unreachable", f"{predicate} {advice}", is_passing=True)


def status_error(call: Call, response: httpx2.Response, complaint: str = "") -> ToolError:
    status, wait = response.status_code, _retry_after(response.headers)
    said = f": {call.quote(complaint)}" if complaint else ""
    where = f"at {call.quote(scope.shown(response.url))} (HTTP {status}{said})."
    # GitHub answers 403 when a rate limit is spent.
    if status == 429 or (status == 403 and (wait is not None or "rate limit" in complaint)):
        when = "later" if wait is None else f"in {wait:,.0f} seconds"
        predicate = f"hit a rate limit {where} Try again {when}, or call it less often."
        return call.error(
            "source_rate_limited", predicate, is_passing=True, is_refusal=True, retry_after=wait
        )
    if status >= 500 or status == 408:
        predicate = f"met an error of the server's own {where} Try again later."
        return call.error("source_server_error", predicate, is_passing=True, retry_after=wait)
    if status < 400:
        predicate = f"was redirected {where} Set its address to the final one."
        # 302 and 303 are also how a server answers a form that it accepted.
        return call.error("source_redirected", predicate, is_refusal=status not in (302, 303))
    code, fault, advice = REFUSALS.get(status, OTHER_REFUSAL)
    return call.error(code, f"{fault} {where} {advice}", is_refusal=True)


def _credentials(call: Call, header: str) -> dict[str, str]:
    if not call.secret:
        return {}
    if not (call.secret.isascii() and call.secret.isprintable()):
        predicate = "has a line break or a character that is not ASCII in its secret."
        raise call.error("bad_settings", f"{predicate} Enter the secret again.")
    if header and header.lower() != "authorization":
        return {header: call.secret}
    has_scheme = call.secret.lower().startswith(("bearer ", "basic ", "token "))
    return {"Authorization": call.secret if has_scheme else f"Bearer {call.secret}"}


async def _error_message(response: httpx2.Response) -> str:
    """The message in an error's body, if it has one."""
    body = b""
    with suppress(httpx2.HTTPError):
        async for chunk in response.aiter_bytes():
            if len(body := body + chunk) > MAX_ERROR_BYTES:
                return ""
    text = body.decode(errors="replace").strip()
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case {"message": str(message)} | {"error": str(message)} | {"detail": str(message)}:
                return message
            case {"error": {"message": str(message)}}:
                return message
    return "" if text.startswith("<") else text


def _retry_after(headers: httpx2.Headers) -> float | None:
    text = headers.get("retry-after", "").strip()
    wait: float | None = as_number(text)
    if wait is None and (date := parsedate_tz(text)):
        with suppress(ValueError, OverflowError):
            wait = mktime_tz(date) - time.time()
    reset = as_number(headers.get("x-ratelimit-reset", ""))
    if wait is None and reset and headers.get("x-ratelimit-remaining") == "0":
        wait = reset - time.time()
    return None if wait is None else min(max(wait, 0), MAX_RETRY_AFTER)


def _is_certificate_error(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


@cache
def _tls_context(trust_env: bool) -> ssl.SSLContext:
    """Cached, since loading the authorities' certificates takes longer than a request."""
    return httpx2.create_ssl_context(trust_env=trust_env)
