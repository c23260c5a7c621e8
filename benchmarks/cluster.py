"""A Ray cluster of two worker nodes on loopback, one of which is killed while a scan runs."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil


@contextmanager
def losing_a_worker() -> Iterator[tuple[str, threading.Event]]:
    """Gives the cluster's address, and an event that is set once a node was killed in the middle of a task."""
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    os.environ |= {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}
    from ray.cluster_utils import Cluster

    node = {"object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1", "include_dashboard": False, "num_gpus": 0}
    cluster, killed, over = Cluster(True, head_node_args={"num_cpus": 0, **node}), threading.Event(), threading.Event()
    victim, _ = (cluster.add_node(num_cpus=1, **node) for _ in range(2))

    def kill() -> None:
        raylet = psutil.Process(victim.all_processes["raylet"][0].process.pid)
        while not over.wait(0.05):
            if any(" ".join(child.cmdline()).startswith("ray::_task") for child in raylet.children()):
                time.sleep(1)
                for process in (*raylet.children(recursive=True), raylet):
                    process.kill()
                return killed.set()
        return None

    threading.Thread(target=kill, daemon=True).start()
    try:
        yield cluster.address, killed
    finally:
        over.set()
        cluster.shutdown()
