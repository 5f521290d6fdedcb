"""A Ray cluster of two nodes that talks to nothing but loopback."""

import importlib.util
import secrets
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
NODE = {
    "node_ip_address": "127.0.0.1",
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # a TPU that Ray finds makes it ask Google's metadata server
    "include_dashboard": False,
    "include_log_monitor": False,
    "no_monitor": True,
}


@pytest.fixture(scope="module")
def cluster():
    if importlib.util.find_spec("ray") is None:
        pytest.skip("needs Ray")
    # Not under pytest's folder, whose path is too long for a socket.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(None, "ray") as folder:
        # Before the import. Or each process learns its address from a route to a public DNS server.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # or it writes one to the home folder
        patch.setenv("RAY_health_check_period_ms", "300")  # to notice a dead node soon
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("PYTHONPATH", str(ROOT))
        import ray
        from ray.cluster_utils import Cluster

        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER
        # Even without dashboard and statistics, this process asks three clouds' metadata servers.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(**NODE)
            ray.init(address=nodes.address, _node_ip_address="127.0.0.1", log_to_driver=False)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()
