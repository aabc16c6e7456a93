import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from fork_server import run_after_tensorflow
from helpers import WITH_SUPPORT
from numpy.testing import assert_allclose

WORKER = Path(__file__).with_name("distributed_worker.py")


def run(strategy):
    return json.loads(run_after_tensorflow(WORKER.read_text(), strategy))


def start(strategy, **environment):
    command = [sys.executable, WORKER, strategy]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=WITH_SUPPORT | environment)


def finish(*processes):
    try:
        return [json.loads(process.communicate(timeout=240)[0]) for process in processes]
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope="module")
def single_device():
    return run("single")


def assert_same(results, expected, count):
    assert len(results) == count
    for name, values in results.items():
        assert_allclose(values, expected[name], rtol=1e-5, atol=1e-6, err_msg=name)


def test_mirrored_strategy(single_device):
    assert_same(run("mirrored"), single_device, 6)


def test_two_workers_on_loopback(single_device):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{x.getsockname()[1]}" for x in (a, b)]}
    configs = ({"cluster": cluster, "task": {"type": "worker", "index": i}} for i in range(2))
    for results in finish(*(start("workers", TF_CONFIG=json.dumps(c)) for c in configs)):
        assert_same(results, single_device, 3)
