"""What the public source classes share."""

from collections.abc import Sequence

from minddata.core import check
from minddata.dataset.cache import cached_if_asked
from minddata.dataset.dataset import Dataset
from minddata.dataset.samplers import Link, links
from minddata.dataset.sampling import add_links
from minddata.order.launchers import chosen_shard
from minddata.order.sampling import Sampling
from minddata.plan.nodes import Read
from minddata.plan.source import SizedSource


class SourceDataset(Dataset):
    def __init__(
        self,
        source: SizedSource,
        chain: Sequence[Link],
        num_parallel_workers: int | None,
        cache: object = None,
    ) -> None:
        check.workers(num_parallel_workers)  # reading always has all of the iterator's threads
        plan = add_links(Read(source, (), tuple(source.schema)), chain)
        super().__init__(cached_if_asked(plan, cache))


def sampling_chain(
    sampler: object = None,
    shuffle: object = None,
    num_samples: object = None,
    num_shards: object = None,
    shard_id: object = None,
    shard: object = None,
    shard_tail: object = "pad",
) -> list[Link]:
    """What a source's arguments ask for."""
    num_shards, shard_id = chosen_shard(shard, num_shards, shard_id)
    if sampler is None:
        return [Sampling.of(shuffle, num_samples, num_shards, shard_id, shard_tail)]
    if shuffle is not None or num_shards is not None or shard_id is not None or shard_tail != "pad":
        raise ValueError(
            "sampler cannot go with shuffle or shards; chain samplers with add_child() instead"
        )
    limit = Sampling.of(False, num_samples, None, None, "pad")
    return [*links(sampler), *([limit] if limit.num_samples else [])]
