"""Public data files, fetched once."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from bakeoff.cache import cached
from bakeoff.console import say
from bakeoff.errors import UserError, require


def download(url: str, fix: str, md5: str | None = None) -> Path:
    """`fix` says how to do without, such as by naming a copy in data.path."""
    name = url.rpartition("/")[2]

    def fetch(folder: Path) -> None:
        say(f"Downloading {url}")
        try:
            with urlopen(url, timeout=60) as response:
                content = response.read()
        except (OSError, HTTPException) as error:
            raise UserError(f"{url} can't be downloaded ({error}). {fix}") from error
        require(
            md5 in (None, hashlib.md5(content, usedforsecurity=False).hexdigest()),
            f"{url} is not the published file: its checksum differs. {fix}",
        )
        (folder / name).write_bytes(content)

    return cached("downloads", url, fetch) / name
