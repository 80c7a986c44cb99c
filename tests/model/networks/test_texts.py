import pytest
import torch

from detecture.miner.support.cache import cache_folder
from detecture.model.networks.texts import cached_embeddings


class Tower:
    calls = 0

    def __call__(self, ids):
        self.calls += len(ids)
        return ids.float()


def test_an_embedding_is_reused_only_for_the_same_tokens_and_tower():
    tower = Tower()
    cached_embeddings(torch.tensor([[1, 1], [1, 1]]), b"a", tower)  # what a tokenizer without its words gives
    calls = tower.calls
    sound = cached_embeddings(torch.tensor([[3, 4], [1, 1], [0, 2]]), b"a", tower)
    assert sound[[0, 2]].flatten().tolist() == pytest.approx([0.6, 0.8, 0, 1]) and tower.calls == calls + 2
    cached_embeddings(torch.tensor([[3, 4]]), b"b", tower)
    assert tower.calls == calls + 3


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-3], lambda data: data[:-1] + b"\0"])
def test_a_damaged_file_is_rebuilt(damage):
    tower, ids = Tower(), torch.tensor([[5, 12]])
    first = cached_embeddings(ids, b"damaged", tower)
    for path in (cache_folder() / "texts").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert all(torch.equal(cached_embeddings(ids, b"damaged", tower), first) for _ in range(2)) and tower.calls == 2
