"""Downloads of the images that a table names by URL."""

import asyncio
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .image_files import ImageFile
from .options import Options
from .row_store import temp_file_error

FETCH_SECONDS = 20
FETCH_BYTES = 32 << 20
_AT_ONCE = 8
_BUSY = (429, 502, 503, 504)  # the HTTP statuses that are worth another attempt


def is_url(name: str) -> bool:
    return bool(re.match(r"https?://", name, re.IGNORECASE))


class _Refused(Exception):
    """A download that the kit gives up on."""


class Downloads:
    """Each URL is fetched once, into a temporary folder that goes with this object."""

    def __init__(self, options: Options) -> None:
        self._seconds = options.fetch_seconds or FETCH_SECONDS
        self._limit = options.fetch_bytes or FETCH_BYTES
        self._files: dict[str, str] = {}
        self._failures: dict[str, str] = {}
        self._folder: str | None = None

    def fetch(self, urls: Iterable[str]) -> None:
        new = [url for url in dict.fromkeys(urls) if not self._has_tried(url)]
        if not new:
            return
        if self._folder is None:
            self._folder = tempfile.mkdtemp(prefix="tfdata-kit-")
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs a loop
            thread.submit(asyncio.run, self._fetch_all(new)).result()

    def file(self, url: str) -> ImageFile:
        """What came of a URL that was fetched."""
        return ImageFile(url, self._files.get(url, ""), self._failures.get(url, ""))

    def _has_tried(self, url: str) -> bool:
        return url in self._files or url in self._failures

    async def _fetch_all(self, urls: list[str]) -> None:
        import aiohttp  # here, because few sources need it and it is slow to import

        turns = asyncio.Semaphore(_AT_ONCE)

        async def fetch_one(url: str) -> None:
            try:
                # One clock runs over all of a URL's redirects and attempts.
                async with turns, asyncio.timeout(self._seconds):
                    data = await self._with_retries(session, url)
            except TimeoutError:
                self._failures[url] = (
                    f"it took over {self._seconds:g} seconds; fetch_seconds= allows longer"
                )
            except aiohttp.TooManyRedirects:
                self._failures[url] = "it redirects more than ten times"
            except aiohttp.ClientResponseError as error:
                self._failures[url] = f"HTTP {error.status} {error.message}"
            except (aiohttp.ClientError, ValueError, _Refused) as error:
                self._failures[url] = str(error) or type(error).__name__
            else:
                self._files[url] = self._save(data)

        async with aiohttp.ClientSession(
            headers={"User-Agent": "tfdata-kit"},
            timeout=aiohttp.ClientTimeout(),  # none of its own, which would cap `fetch_seconds`
            raise_for_status=True,
            trust_env=True,  # for the user's proxy
        ) as session:
            await asyncio.gather(*map(fetch_one, urls))

    async def _with_retries(self, session: Any, url: str) -> bytes:
        import tenacity

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda error: getattr(error, "status", 0) in _BUSY),
            stop=tenacity.stop_after_attempt(4),
            wait=tenacity.wait_exponential(multiplier=0.25),
            reraise=True,
        )
        return await retrying(self._download, session, url)

    async def _download(self, session: Any, url: str) -> bytes:
        too_large = f"it is larger than {self._limit:,} bytes; fetch_bytes= raises the limit"
        async with session.get(url) as response:
            if (response.content_length or 0) > self._limit:
                raise _Refused(too_large)
            data = bytearray()
            async for part in response.content.iter_chunked(1 << 16):
                data += part
                if len(data) > self._limit:
                    raise _Refused(too_large)
        return bytes(data)

    def _save(self, data: bytes) -> str:
        path = Path(self._folder or "", str(len(self._files)))
        try:
            path.write_bytes(data)
        except OSError as error:
            raise temp_file_error(error) from None
        return str(path)
