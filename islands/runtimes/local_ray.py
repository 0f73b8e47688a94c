"""Starting a private Ray: loopback only, and no word to any outside address.

Left alone, Ray asks the cloud metadata addresses where it runs and looks up the route to a public DNS server.
Stopping that takes private names. They all stand here, and pyproject.toml caps Ray's version for their sake.
"""

import contextlib
import os
import random
import sys
import threading
from concurrent.futures import Future
from unittest import mock

import ray
from ray._private import node, ray_constants, utils

_lock = threading.Lock()
_our_node: str | None = None


def usable_cores() -> int:
    """Ray counts the machine's cores within its control group, but ignores the affinity of the process."""
    cores = int(utils.get_num_cpus(override_docker_cpu_warning=True))
    return max(1, min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores)


def is_ours() -> bool:
    """Whether the Ray in use is the private one, whose workers share this machine and its files."""
    return ray.is_initialized() and ray.get_runtime_context().get_node_id() == _our_node


def ensure_started() -> None:
    """Use the Ray that is running in this process, or start one that lasts until the interpreter exits."""
    with _lock:
        if ray.is_initialized():
            return
        started: Future[None] = Future()
        # Ray's processes die with the thread that started them, and off the main thread it leaves SIGTERM alone.
        threading.Thread(target=_keep, args=(started,), name="ray-keeper", daemon=True).start()
        try:
            started.result()
        except KeyboardInterrupt:
            started.exception()  # a half-started Ray could not be stopped at exit
            raise


def _keep(started: "Future[None]") -> None:
    try:
        _start()
    except BaseException as error:
        started.set_exception(error)
    else:
        started.set_result(None)
        threading.Event().wait()


def _start() -> None:
    global _our_node
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(setattr, sys, "excepthook", sys.excepthook)
        for name in ("start_api_server", "start_monitor"):
            undo.enter_context(mock.patch.object(node.Node, name, lambda *_, **__: None))
        for name in ("ENABLE_RAY_CLUSTER", "RAY_ENABLE_UV_RUN_RUNTIME_ENV"):
            undo.enter_context(mock.patch.object(ray_constants, name, False))
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        undo.callback(os.environ.pop, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
        ray.init(
            "local",
            num_cpus=usable_cores(),
            include_dashboard=False,
            logging_level="error",
            _node_ip_address="127.0.0.1",
            _system_config={"worker_niceness": 0},
        )
    _our_node = ray.get_runtime_context().get_node_id()
