"""What every stored record builds on."""

import hashlib
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 2


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def digest_of(*parts: bytes) -> str:
    """SHA-256, as hex, of a sequence of byte strings."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.hexdigest()
