"""From the head's reading of each cell to regions."""

import numpy as np
import torch
from scipy.cluster.hierarchy import average, fcluster
from scipy.spatial.distance import squareform
from torch import Tensor
from torch.nn.functional import normalize

from detecture.model.clustering.pieces import cut
from detecture.model.clustering.splitting import MOST_REGIONS
from detecture.model.networks.edges import fitted
from detecture.model.networks.patches import CELLS

from .head import CellReading, QuickHead

BY_NAMES = 0.3  # of the chance that two cells belong together, this much is the chance that they have one name
DUSTBIN_WEIGHT = 0.5  # a region loses more by a hole than it gains by a clean edge
# Each at the details 0, 0.5 and 1.
TOGETHER = 0.15, 0.41, 0.8  # two groups are one region if their cells belong together with this mean chance
LEAST_REGION = 0.05, 0.02, 0.004
DETAIL_FOR_A_COUNT = 0.8  # regions that do not part even at this detail are one to the head


def regions(head: QuickHead, reading: CellReading, photo: np.ndarray, k: int | None, detail: float) -> Tensor | None:
    """(1 + K, 128, 128) scores, the dustbin's first, whose winners meet on the edges of the (H, W, 3) photo.

    None if the head cannot tell `k` regions apart.
    """
    chances, dustbin = chances_of(head, reading).cpu(), reading.dustbin.sigmoid().cpu()
    inside = dustbin < max(0.5, float(dustbin.quantile(0.1)) + 1e-6)  # some cells remain in any photo
    members = _groups(chances[inside][:, inside], DETAIL_FOR_A_COUNT if k else detail)
    if k and len(members) > k:
        kin = reading.kin.cpu()[inside]
        members = cut(kin @ kin.T, k)
    shares = normalize((normalize(members, p=1) @ chances[inside]) ** 2, p=1, dim=0) * (1 - dustbin)
    shares = normalize(torch.cat([DUSTBIN_WEIGHT * dustbin[None], shares]), p=1, dim=0)
    scores = fitted(shares.view(-1, CELLS, CELLS), photo, by_colour=0.3, rounds=3)
    return None if k and scores.max(0).indices.unique().count_nonzero() < k else scores


def chances_of(head: QuickHead, reading: CellReading) -> Tensor:
    """(N, N): that two cells lie in one region."""
    chances, names = head.affinities(reading.kin).sigmoid(), head.name_logits(reading.meaning).softmax(1)
    return torch.lerp(chances, names @ names.T, BY_NAMES) if names.shape[1] > 1 else chances


def _groups(chances: Tensor, detail: float) -> Tensor:
    """(K, N) members, by average linkage. The cells of groups that are too small are in none."""
    together, least = (np.interp(detail, (0, 0.5, 1), at) for at in (TOGETHER, LEAST_REGION))
    tree = average(squareform((1 - chances).clamp(min=0).numpy(), checks=False))
    labels = torch.from_numpy(fcluster(tree, 1 - together, "distance"))
    sizes, largest = labels.bincount().sort(descending=True, stable=True)
    count = int((sizes >= least * CELLS**2).sum().clamp(1, MOST_REGIONS))
    return (labels == largest[:count, None]).float()
