"""Why an image is not accepted."""

from enum import StrEnum

MAX_PIXELS = 120_000_000
MAX_BYTES = 1 << 30  # of one decoded picture


class Reason(StrEnum):
    LOW_SCORE = "low_score"
    TOO_FEW_REGIONS = "too_few_regions"
    MISSING_PHOTO = "missing_photo"
    MISSING_MASK = "missing_mask"
    AMBIGUOUS_PAIR = "ambiguous_pair"
    UNREADABLE_PHOTO = "unreadable_photo"
    UNREADABLE_MASK = "unreadable_mask"
    JPEG_MASK = "jpeg_mask"
    TOO_LARGE = "too_large"
    SIZE_MISMATCH = "size_mismatch"
    AMBIGUOUS_ROTATION = "ambiguous_rotation"
    UNKNOWN_CLASS = "unknown_class"


SCORED = (Reason.LOW_SCORE, Reason.TOO_FEW_REGIONS)  # every other reason is a fault in the files


class Unusable(Exception):
    """One image cannot be used. It gets a row with the reason, and the run goes on."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return self.detail


def check_size(width: int, height: int, bytes_a_pixel: int = 1) -> None:
    if width * height > MAX_PIXELS:
        raise Unusable(Reason.TOO_LARGE, f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if width * height * bytes_a_pixel > MAX_BYTES:
        size = f"{width}×{height} at {bytes_a_pixel} bytes a pixel"
        raise Unusable(Reason.TOO_LARGE, f"{size} is over the limit of {MAX_BYTES >> 30} GiB")
