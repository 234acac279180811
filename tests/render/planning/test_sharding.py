import pytest

from actlets_common.errors import ActletsError
from actlets_render.planning.sharding import Shard


@pytest.mark.parametrize("first_index", [0, 1])
@pytest.mark.parametrize("shard_count", [1, 3, 12])
def test_zero_based_and_one_based_shards_partition_the_items_evenly(first_index, shard_count):
    partitions = [
        Shard.parse(f"{first_index + index}/{shard_count}").select_items(range(10))
        for index in range(shard_count)
    ]
    assert sorted(item for partition in partitions for item in partition) == list(range(10))
    assert max(map(len, partitions)) - min(map(len, partitions)) <= 1


@pytest.mark.parametrize("text", ["", "3", "/4", "5/4", "0/0", "-1/4", "1/2/3", "$I/4"])
def test_invalid_shard_is_rejected(text):
    with pytest.raises(ActletsError, match="expected I/N"):
        Shard.parse(text)
