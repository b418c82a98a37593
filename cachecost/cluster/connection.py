"""The connection to a Dask scheduler, with its failures in the user's terms."""

import asyncio
import logging
import re
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from operator import getitem
from pathlib import Path
from typing import Any
from uuid import uuid4

from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, Security, wait
from distributed.comm.core import connect

from cachecost.errors import CachecostError

# A Dask future. Where a task is given one, it gets the result.
Pending = Any
LOCAL = "local"
_ADDRESS = re.compile(r"((tcp|tls)://)?(\[[0-9a-fA-F:.]+\]|[\w.-]+):\d{1,5}/?")
_CONNECT_SECONDS = 4
_NO_WORKER_SECONDS = 30
_LOOPBACK = "127.0.0.1"


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    @property
    def threads(self) -> int:
        """How many tasks can run at once."""
        return sum(self._client.nthreads().values())

    def start(self, task: Callable[..., object], *arguments: object, name: str | None = None) -> Pending:
        """`name` is what Dask's dashboard shows."""
        return self._client.submit(task, *arguments, key=f"{name or task.__name__}-{uuid4().hex}")

    def items(self, whole: Pending, count: int) -> list[Pending]:
        """Each item of a task's result, so that only the item travels."""
        return list(self._client.map(getitem, [whole] * count, range(count), pure=False))

    def results(self, pending: Sequence[Pending]) -> list[Any]:
        """Wait for tasks. Raises the error of the first that failed."""
        staffed = time.monotonic()
        while True:
            with suppress(TimeoutError):
                wait(pending, timeout=1)
                return [each.result() for each in pending]
            if self.threads:
                staffed = time.monotonic()
            elif time.monotonic() - staffed > _NO_WORKER_SECONDS:
                raise CachecostError(
                    f"the scheduler at {self._address} has had no workers for {_NO_WORKER_SECONDS} seconds",
                    f"Start some with `dask worker {self._address}`.",
                )


@contextmanager
def connected(address: str, scratch: Path) -> Iterator[Cluster]:
    """A scheduler's cluster, or for `local` a new one that only this machine can reach."""
    if address.lower() != LOCAL and not _ADDRESS.fullmatch(address):
        raise CachecostError(f"--cluster {address} is not an address", "Give tcp://HOST:PORT, or local.")
    for name in ("distributed", "tornado", "asyncio", "concurrent.futures"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    with ExitStack() as stack:
        target = stack.enter_context(_local(scratch)) if address.lower() == LOCAL else address.rstrip("/")
        try:
            if isinstance(target, str):
                asyncio.run(_greet(target))
            client = stack.enter_context(Client(target, timeout=_CONNECT_SECONDS))
        except Exception as error:
            # Another kind of server can answer anything.
            reason = str(error.__cause__ or error).rpartition(": ")[2] or "no answer"
            raise CachecostError(
                f"cannot reach a Dask scheduler at {address}: {reason}",
                "Check the address, or try --cluster local.",
            ) from error
        try:
            yield Cluster(client, address)
        except KilledWorker as error:
            raise CachecostError(
                "workers keep dying on one task", "They may be out of memory: lower --memory-limit, or give them more."
            ) from error
        except (CancelledError, OSError) as error:
            if client.status == "running" and isinstance(error, OSError) and error.filename:
                raise
            raise CachecostError(f"lost the connection to the scheduler at {address}") from error


async def _greet(address: str) -> None:
    """A client would wait for ever on a port that is open but silent, such as the dashboard's."""
    arguments = Security().get_connection_args("client")
    try:
        comm = await asyncio.wait_for(connect(address, _CONNECT_SECONDS - 1, **arguments), _CONNECT_SECONDS)
    except TimeoutError:
        raise OSError("something listens there, but gives no answer") from None
    await comm.close()


def _local(scratch: Path) -> Any:
    # Workers inherit this, and so leave Ctrl-C to us.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        # Without a host, Dask finds its own address by way of a public one.
        return LocalCluster(
            host=_LOOPBACK,
            n_workers=CPU_COUNT,
            threads_per_worker=1,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False, "local_directory": str(scratch)},
            local_directory=str(scratch),
            silence_logs=logging.CRITICAL + 1,
        )
    finally:
        signal.signal(signal.SIGINT, handler)
