"""Why an image is not accepted."""

from enum import StrEnum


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
