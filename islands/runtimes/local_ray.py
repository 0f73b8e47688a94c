"""Starting a private Ray: loopback only, and no word to any outside address.

Left alone, Ray asks the cloud metadata addresses where it runs and looks up the route to a public DNS server.
Stopping that takes private names. They all stand here, and pyproject.toml caps Ray's version for their sake.
"""

import contextlib
import functools
import logging
import os
import random
import secrets
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any
from unittest import mock

import ray
from ray._private import node, ray_constants, services, state, utils, worker

from islands.evaluation import warden

_our_node: str | None = None
inherited: dict[str, str] = {}  # the environment that the private Ray's workers start with


def usable_cores() -> int:
    """Ray counts the machine's cores within its control group, but ignores the affinity of the process."""
    cores = int(utils.get_num_cpus(override_docker_cpu_warning=True))
    return max(1, min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores)


def is_ours() -> bool:
    """Whether the Ray in use is the private one, whose workers share this machine and its files."""
    return ray.is_initialized() and ray.get_runtime_context().get_node_id() == _our_node


def autoscaler_offers() -> list[Mapping[str, float]]:
    """The resources of each kind of node that the cluster may add."""
    config = state.state.get_cluster_config()
    return [kind.resources for kind in config.node_group_configs if kind.max_count] if config else []


def start() -> None:
    """Start a Ray that lasts until the interpreter exits, unless this process has one."""
    if not ray.is_initialized():
        _in_keeper(_start)


def join(address: str) -> None:
    _in_keeper(lambda _: ray.init(address, logging_level=logging.ERROR))


def start_node(address: str, options: list[str]) -> None:
    """`ray start` on a given address, likewise with no word to the outside. It is for cluster/rehearse."""
    from ray.scripts import scripts

    with contextlib.ExitStack() as undo:
        _leave_out_dashboard(undo)
        undo.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", True))
        undo.enter_context(mock.patch.object(services, "node_ip_address_from_perspective", lambda *_: address))
        scripts.start(["--node-ip-address", address, *options])


def _in_keeper(init: Callable[[contextlib.ExitStack], object]) -> None:
    """Ray's processes die with the thread that started them, and off the main thread it leaves SIGTERM alone."""
    started: Future[None] = Future()

    def keep() -> None:
        try:
            with contextlib.ExitStack() as undo:
                undo.callback(random.setstate, random.getstate())
                undo.callback(setattr, sys, "excepthook", sys.excepthook)
                undo.enter_context(mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
                # It prints a page on standard output for each lost worker, which the run replaces anyway.
                undo.enter_context(mock.patch.object(worker, "listen_error_messages", _nothing))
                init(undo)
        except BaseException as error:
            started.set_exception(error)
        else:
            started.set_result(None)
            if is_ours():
                threading.Event().wait()

    threading.Thread(target=keep, name="ray-keeper", daemon=True).start()
    try:
        started.result()
    except KeyboardInterrupt:
        started.exception()  # a half-started Ray could not be stopped at exit
        raise


def _nothing(*_: object, **__: object) -> None:
    pass


def _apart(*arguments: Any, **options: Any) -> "subprocess.Popen[Any]":
    """A process of Ray's in a group of its own, which the warden ends with this process, whatever kills that.

    In ours, a SIGTERM for the whole group would end Ray, and Ray the driver, before the run could save and stop.
    """
    process = subprocess.Popen(*arguments, **options, start_new_session=True)

    def watch() -> None:
        with warden.watching(process.pid), contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)

    threading.Thread(target=watch, name="ray-watcher", daemon=True).start()
    return process


def _as_error(forward: Callable[..., None], data: dict[str, object], **options: object) -> None:
    forward(data | {"is_err": True}, **options)


def _leave_out_dashboard(undo: contextlib.ExitStack) -> None:
    for name in ("start_api_server", "start_monitor"):
        undo.enter_context(mock.patch.object(node.Node, name, _nothing))


def _provide_token() -> None:
    """Ray saves a new token in the home folder, and fails if it cannot. Its processes also take one from here."""
    folder = os.path.expanduser("~/.ray")
    can_save = os.access(folder if os.path.exists(folder) else os.path.dirname(folder), os.W_OK)
    if not (can_save or "RAY_AUTH_TOKEN_PATH" in os.environ or os.path.exists(f"{folder}/auth_token")):
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))


def _start(undo: contextlib.ExitStack) -> None:
    global _our_node, inherited
    _provide_token()
    inherited = dict(os.environ)
    _leave_out_dashboard(undo)
    undo.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    if utils.detect_fate_sharing_support():  # otherwise Ray needs its processes in our group, to end them
        undo.enter_context(mock.patch.object(services, "ConsolePopen", _apart))
    if sys.stdout is sys.stderr:  # as for --json: what workers print may arrive after the redirection has ended
        to_stderr = functools.partial(_as_error, worker.print_to_stdstream)
        undo.enter_context(mock.patch.object(worker, "print_to_stdstream", to_stderr))
    name = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
    undo.callback(lambda: os.environ.update({name: inherited[name]}) if name in inherited else os.environ.pop(name))
    os.environ[name] = "0"
    ray.init(
        "local",
        num_cpus=usable_cores(),
        include_dashboard=False,
        logging_level=logging.ERROR,
        _node_ip_address="127.0.0.1",
        _system_config={"worker_niceness": 0},
    )
    _our_node = ray.get_runtime_context().get_node_id()
