"""Uploading an export to the Hugging Face Hub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RepositoryNotFoundError

from detecture.schemas import DetectureError
from detecture.schemas.export import CLASSES, DATA, EXPORT_INFO

SHARD = re.compile(rf"{DATA}/\w+-\d{{5}}\.parquet")  # ours: `datasets` names its own train-00000-of-00001


def require_allowed(repo: str, public: bool) -> None:
    with _plain_errors(repo):
        try:
            is_private = HfApi().repo_info(repo, repo_type="dataset").private
        except RepositoryNotFoundError:
            return
    if not is_private and not public:
        raise DetectureError(
            f"{repo} is public, so nothing was uploaded. Push to another repo, "
            "or pass --public if the source's terms allow it (see also --no-images)."
        )


def upload(folder: Path, repo: str, public: bool) -> str:
    """Returns the dataset's address."""
    api = HfApi()
    with _plain_errors(repo):
        url = api.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
        require_allowed(url.repo_id, public)  # again: a bare name has only now been given its owner
        earlier_shards = list(filter(SHARD.fullmatch, api.list_repo_files(url.repo_id, repo_type="dataset")))
        api.upload_folder(
            repo_id=url.repo_id,
            repo_type="dataset",
            folder_path=folder,
            allow_patterns=["README.md", EXPORT_INFO, CLASSES, f"{DATA}/*.parquet"],
            delete_patterns=earlier_shards,  # they may hold samples or photos that have since been left out
            commit_message="Upload a Detecture export",
        )
    return str(url)


@contextmanager
def _plain_errors(repo: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError:
        raise DetectureError(f"{repo} is not a repo's name, which looks like owner/name.") from None
    except HfHubHTTPError as error:
        status = error.response.status_code
        mend = (
            "Log in with `hf auth login`, with a token that may write there." if status in (401, 403) else "Try again."
        )
        raise DetectureError(f"The Hub answered {status} for {repo}. {mend}") from None
    except httpx2.HTTPError as error:
        raise DetectureError(f"The Hub could not be reached for {repo} ({error}). Try again.") from None
