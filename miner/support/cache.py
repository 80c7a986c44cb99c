"""The user's cache folder, which holds downloads and paid answers."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("DETECTURE_CACHE") or platformdirs.user_cache_dir("detecture")).expanduser()
