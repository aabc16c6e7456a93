"""Gives code a process of its own, without the seconds that importing TensorFlow takes.

A server imports TensorFlow once, and forks for each piece of code. It runs no op and never imports
tf_ctc_ops, so each child is like a program that has got as far as `import tensorflow`. Code that
needs another environment, or another order of imports, takes `helpers.run_python` instead.
"""

import atexit
import functools
import gc
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def run_after_tensorflow(code, *arguments, cwd="."):
    """Runs code in a new process that has imported TensorFlow, and returns what it printed."""
    server = _server()
    with tempfile.TemporaryDirectory() as folder:
        job = [code, list(map(str, arguments)), os.path.abspath(cwd), folder]
        print(json.dumps(job), file=server.stdin, flush=True)
        status = server.stdout.readline()
        assert status, "the fork server has stopped"
        assert int(status) == 0, Path(folder, "stderr").read_text()
        return Path(folder, "stdout").read_text()


@functools.cache
def _server():
    # The server imports this module too, and must not get tf_ctc_ops through helpers.
    from helpers import WITH_SUPPORT

    command = [sys.executable, "-c", "import fork_server; fork_server.serve()"]
    pipe = subprocess.PIPE
    server = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=WITH_SUPPORT)
    atexit.register(server.communicate)
    return server


def serve():
    """Answers each job on standard input with its exit status. A child exits as any script does."""
    import tensorflow  # noqa: F401

    assert "tf_ctc_ops" not in sys.modules
    gc.freeze()  # A child's collector would otherwise touch, and so copy, all the objects' pages.
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            _run(*json.loads(line))
            return
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _run(code, arguments, cwd, folder):
    streams = [(os.devnull, "r"), (Path(folder, "stdout"), "w"), (Path(folder, "stderr"), "w")]
    for descriptor, (path, mode) in enumerate(streams):
        with open(path, mode) as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    sys.argv[1:] = arguments
    exec(code, vars(sys.modules["__main__"]))
