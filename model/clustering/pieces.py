"""Step 2: many small pieces, each of cells with like features."""

import torch
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform
from torch import Tensor
from torch.nn.functional import normalize

from detecture.model.networks.device import affine

SOFTNESS = 0.1  # a piece whose cosine with a cell is this much lower gets e times less of it


def cosines_of(cells: Tensor) -> Tensor:
    """(N, C) unit vectors -> (N, N). bfloat16 would round away the differences between cells that are much alike."""
    return affine(cells, cells)


def cut(cosines: Tensor, count: int) -> Tensor:
    """(N, N) cosines of cells -> (count or fewer, N) members, by Ward's clustering."""
    distances = squareform((2 - 2 * cosines).clamp(min=0).sqrt().numpy(), checks=False)
    labels = torch.from_numpy(fcluster(ward(distances), count, "maxclust"))
    return (labels == labels.unique()[:, None]).float()


def likenesses(sums: Tensor, cells: Tensor) -> Tensor:
    """The (n, C) summed features of pieces and (N, C) cells -> (n, N) logits that a cell belongs to a piece."""
    return normalize(sums) @ cells.T / SOFTNESS
