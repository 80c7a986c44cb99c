"""A download that resumes and is checked."""

import hashlib
import time
from pathlib import Path

import httpx2

from detecture.miner.support.progress import progress
from detecture.schemas import DetectureError
from detecture.schemas.files import sole_writer

FRUITLESS_TRIES = 3


def download(url: str, path: Path, size: int, sha256: str) -> None:
    """`path` appears only once its checksum is right. Until then the bytes gather in a `.part` file beside it."""
    part = path.with_name(f"{path.name}.part")
    with sole_writer(path.parent):
        part.touch()
        fruitless = 0
        while (had := part.stat().st_size) < size:
            try:
                _fetch_rest(url, part, size)
                cause = "the file is shorter than the official one"
            except httpx2.HTTPError as error:
                cause = str(error).splitlines()[0] if str(error) else type(error).__name__
            fruitless = 0 if part.stat().st_size > had else fruitless + 1
            if fruitless == FRUITLESS_TRIES:
                raise DetectureError(
                    f"Could not download {url}: {cause}. Run the command again to resume, "
                    "or get the file another way and pass it as --root."
                )
            time.sleep(fruitless)

        with part.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        if found != sha256:
            part.unlink()
            raise DetectureError(f"The download of {url} has the wrong checksum and was discarded. Try again.")
        part.replace(path)


def _fetch_rest(url: str, part: Path, size: int) -> None:
    headers = {"Range": f"bytes={part.stat().st_size}-", "Accept-Encoding": "identity"}
    with httpx2.stream("GET", url, headers=headers, follow_redirects=True, timeout=30) as response:
        response.raise_for_status()
        resumed = response.status_code == httpx2.codes.PARTIAL_CONTENT  # else the server starts from the top
        with part.open("ab" if resumed else "wb") as file, progress("Downloading", size, file.tell(), True) as advance:
            for chunk in response.iter_bytes():
                advance(file.write(chunk))
                if file.tell() > size:
                    return
