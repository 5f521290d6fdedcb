"""Which rank this process is, according to whatever started it."""

import os
import sys

from minddata.core import check

# Innermost first: srun often starts torchrun or mpirun, whose processes inherit its variables.
_VARIABLES = (
    ("WORLD_SIZE", "RANK"),  # torchrun
    ("RANK_SIZE", "RANK_ID"),  # msrun
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),  # MPICH and Intel MPI
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),  # SLURM_NTASKS is also set where srun started nothing
)


def chosen_shard(shard: object, num_shards: object, shard_id: object) -> tuple[object, object]:
    """A source's `num_shards` and `shard_id`, after its `shard` has had its say."""
    if shard is None:
        return num_shards, shard_id
    check.one_of("shard", shard, ("auto",))
    if num_shards is not None or shard_id is not None:
        raise ValueError("shard='auto' finds num_shards and shard_id; leave those out")
    return _own_shard()


def _own_shard() -> tuple[int, int]:
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        return group.get_world_size(), group.get_rank()
    for size_name, rank_name in _VARIABLES:
        if size := os.environ.get(size_name):
            rank = os.environ.get(rank_name, "0" if size == "1" else None)
            if not (rank and rank.isdecimal() and size.isdecimal() and int(rank) < int(size)):
                raise ValueError(
                    f"shard='auto' found {size_name}={size} and {rank_name}={rank}, which name no "
                    "rank; start the process group first, or pass num_shards and shard_id"
                )
            return int(size), int(rank)
    return 1, 0
