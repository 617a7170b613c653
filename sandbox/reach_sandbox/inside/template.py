"""A template: confine this process, then load one handler, then fork workers on request."""

import faulthandler
import gc
import os
import resource
import select
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from reach_sandbox.confinement import linux
from reach_sandbox.confinement.finder import UnlistedFolder
from reach_sandbox.confinement.layers import Layers
from reach_sandbox.inside.channel import Channel
from reach_sandbox.inside.failures import describe_failure
from reach_sandbox.inside.loading import footprint, load_handler, reseeder
from reach_sandbox.inside.process import (
    move_into,
    own_life,
    print_to,
    reap,
    ring_on_child_exit,
    stop_ringing,
)
from reach_sandbox.inside.worker import Worker
from reach_sandbox.wire.messages import (
    MEGABYTE,
    Confine,
    Exited,
    Failed,
    Fork,
    Forked,
    Limits,
    Load,
    Ready,
)
from reach_sandbox.wire.packets import receive_packet, send_packet

_FORK = msgspec.msgpack.Decoder(Fork)
_STACK_MB = 8
_MAX_DESCRIPTORS = 4096


class Template:
    def __init__(self, control: socket.socket, scratch_root: str, limits: Limits) -> None:
        self._control = control
        self._scratch_root = scratch_root
        self._limits = limits
        self._layers: Layers | None = None
        self._workers: dict[int, int] = {}  # the launcher's ids, by pid

    def run(self, channel: Channel) -> None:
        confine = channel.receive()
        assert isinstance(confine, Confine)
        try:
            self._confine(confine)
        except (OSError, RuntimeError, ImportError) as error:
            channel.send(Failed(0, "sandbox_denied", str(error)))
            return
        channel.send(Ready())

        load = channel.receive()
        assert isinstance(load, Load)
        get_handler = partial(load_handler, load.parcel)
        before = footprint()
        if load.in_template:
            try:
                handler = get_handler()
            except BaseException as error:
                channel.send(describe_failure(0, error, confine.grants, self._limits))
                return
            get_handler = partial(lambda: handler)
        reseed = reseeder()
        gc.freeze()  # so that collections in workers do not copy these pages
        channel.send(Ready(fork_safe=footprint() == before))
        channel.close()

        def work(channel: Channel) -> None:
            reseed()
            Worker(channel, confine.grants, self._limits).run(get_handler)

        self._serve_forks(work)

    def _confine(self, request: Confine) -> None:
        os.environb.clear()
        os.environb.update(request.environment)
        time.tzset()
        import_scratch = os.path.join(self._scratch_root, "import")
        os.mkdir(import_scratch)
        move_into(import_scratch)
        _set_rlimits(self._limits)
        faulthandler.enable()
        if request.grants.enforce:
            # The launcher's own import path is what is installed, editable installs included.
            request.code_folders += sys.path
            request.import_path += sys.path
            self._layers = Layers(request, self._scratch_root, import_scratch)
            self._layers.confine_template()
            sys.path_hooks.insert(0, UnlistedFolder)
        sys.path[:] = dict.fromkeys(request.import_path + sys.path)
        sys.path_importer_cache.clear()
        sys.dont_write_bytecode = True

    def _serve_forks(self, work: Callable[[Channel], None]) -> None:
        bell, rope = ring_on_child_exit()
        poller = select.poll()
        poller.register(bell, select.POLLIN)
        poller.register(self._control, select.POLLIN)
        pid = os.getpid()
        while True:
            for descriptor, _ in poller.poll():
                if descriptor == bell:
                    self._report_exits(bell)
                    continue
                request, (link, mailbox, output) = receive_packet(self._control, _FORK, 3)
                if not (worker := os.fork()):
                    with own_life():
                        self._become_worker(pid, request.id, output)
                        for each in (bell, rope, output, self._control.detach()):
                            os.close(each)
                        work(Channel(link, mailbox))
                for each in (link, mailbox, output):
                    os.close(each)
                with suppress(OSError):  # here too, so that the group exists once it is reported
                    os.setpgid(worker, worker)
                self._workers[worker] = request.id
                send_packet(self._control, Forked(request.id, worker))

    def _report_exits(self, bell: int) -> None:
        for pid, exit_code in reap(bell):
            if (worker := self._workers.pop(pid, None)) is not None:
                send_packet(self._control, Exited(worker, exit_code))

    def _become_worker(self, template: int, id: int, output: int) -> None:
        os.setpgid(0, 0)
        linux.die_with_parent(template)
        linux.adopt_orphans()
        stop_ringing()
        print_to(output)
        scratch = os.path.join(self._scratch_root, str(id))
        os.mkdir(scratch)
        move_into(scratch)
        if self._layers:
            self._layers.confine_worker(scratch)


def _set_rlimits(limits: Limits) -> None:
    # A backstop for the watchdog. It counts thread stacks and untouched pages, hence the slack.
    data = int(2 * limits.memory_mb + _STACK_MB * limits.processes) * MEGABYTE
    for kind, most in (
        (resource.RLIMIT_DATA, data),
        (resource.RLIMIT_NOFILE, _MAX_DESCRIPTORS),
        (resource.RLIMIT_CORE, 0),
    ):
        hard = resource.getrlimit(kind)[1]
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(kind, (most, most))
