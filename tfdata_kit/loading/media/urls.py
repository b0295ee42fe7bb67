"""Downloads of the images that a table names by URL."""

import asyncio
import re
import time
import urllib.request
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from urllib.parse import quote, urljoin, urlsplit

from ..options import Options
from ..store import Piece, Store

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

FETCH_SECONDS = 20
FETCH_BYTES = 32 << 20
_AT_ONCE = 8
_ATTEMPTS = 4
_REDIRECTS = 10
_BUSY = (429, 502, 503, 504)  # the HTTP statuses that are worth another attempt


def is_url(name: str) -> bool:
    return name[:1] in "hH" and bool(re.match(r"https?://", name, re.IGNORECASE))


class Downloads:
    """Each URL is fetched once. What came of it is kept in a store, so memory stays bounded."""

    def __init__(self, options: Options) -> None:
        self._seconds = options.fetch_seconds or FETCH_SECONDS
        self._limit = options.fetch_bytes or FETCH_BYTES
        self._store = Store()
        self._replies: dict[str, Piece | str] = {}

    def get(self, urls: Iterable[str]) -> dict[str, bytes | str]:
        """By URL: its bytes, or why there are none."""
        urls = list(dict.fromkeys(urls))
        if new := [url for url in urls if url not in self._replies]:
            with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs a loop
                fetched = thread.submit(asyncio.run, self._fetch_all(new)).result()
            for url, data in zip(new, fetched, strict=True):
                self._replies[url] = data if isinstance(data, str) else self._store.put_bytes(data)
        replies = {url: self._replies[url] for url in urls}
        return {
            url: reply if isinstance(reply, str) else self._store.get(reply).item()
            for url, reply in replies.items()
        }

    async def _fetch_all(self, urls: list[str]) -> list[bytes | str]:
        import aiohttp  # here, because few sources need it and it is slow to import

        turns = asyncio.Semaphore(_AT_ONCE)

        async def fetch_one(url: str) -> bytes | str:
            try:
                # One clock runs over all of a URL's redirects and attempts.
                async with turns, asyncio.timeout(self._seconds):
                    return await self._fetch(session, url)
            except TimeoutError:
                return f"it took over {self._seconds:g} seconds; fetch_seconds= allows longer"
            except (aiohttp.ClientError, ValueError) as error:
                return str(error) or type(error).__name__

        # Not `trust_env`, which would send the default login of .netrc to any host.
        async with aiohttp.ClientSession(
            headers={"User-Agent": "tfdata-kit"},
            timeout=aiohttp.ClientTimeout(),  # none of its own, which would cap `fetch_seconds`
        ) as session:
            return await asyncio.gather(*map(fetch_one, urls))

    async def _fetch(self, session: "ClientSession", url: str) -> bytes | str:
        """Redirects are followed here, since each host may have its own proxy or none."""
        from yarl import URL

        attempts = redirects = 0
        while is_url(url) and redirects <= _REDIRECTS:
            # A signed address must go as it is written, so only what no URL may hold is quoted.
            address = URL(quote(url, safe="%/:?#[]@!$&'()*+,;=|^{}"), encoded=True)
            async with session.get(address, allow_redirects=False, proxy=_proxy(url)) as response:
                status, headers = response.status, response.headers
                if status < 300:
                    return await self._body(response)
            attempts += status in _BUSY
            if status < 400 and "Location" in headers:
                url, redirects = urljoin(url, headers["Location"]), redirects + 1
            elif status in _BUSY and attempts < _ATTEMPTS:
                await asyncio.sleep(_seconds_to_wait(headers.get("Retry-After", ""), attempts))
            else:
                return f"HTTP {status} {response.reason}"
        return "it redirects more than ten times" if is_url(url) else f"it redirects to {url!r}"

    async def _body(self, response: "ClientResponse") -> bytes | str:
        data = bytearray()
        async for part in response.content.iter_chunked(1 << 16):
            data += part
            if max(len(data), response.content_length or 0) > self._limit:
                return f"it is larger than {self._limit:,} bytes; fetch_bytes= raises the limit"
        return bytes(data)


def _proxy(url: str) -> str | None:
    parts = urlsplit(url)
    is_direct = urllib.request.proxy_bypass(parts.hostname or "")
    return None if is_direct else urllib.request.getproxies().get(parts.scheme)


def _seconds_to_wait(retry_after: str, attempts: int) -> float:
    """What the server asks for, in seconds or as a date, or else twice as long each time."""
    if retry_after.isdecimal():
        return int(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0.125 * 2**attempts
