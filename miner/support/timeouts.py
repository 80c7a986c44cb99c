"""People set a timeout of years to mean "no limit", and httpx2 overflows on one of over 24 days."""

LONGEST_WAIT = 86_400  # seconds


def bound_hub_timeouts() -> None:
    """The Hub's client takes them from the environment, in place of any that a call states."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_WAIT)
