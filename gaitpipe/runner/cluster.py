"""The same tasks on Dask distributed.

Dask cannot interrupt a task, so each of its threads hands the task to a watched worker process, as a local run does.
"""

import pickle
from collections.abc import Generator, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from gaitpipe.config import Settings
from gaitpipe.errors import GaitpipeError
from gaitpipe.runner.child import Lost, Task
from gaitpipe.runner.workers import Advance, Pool, stop_spares

CONNECT_SECONDS = 10


def run_on_cluster(
    tasks: Mapping[int, Task], address: str, settings: Settings, progress: Advance | None
) -> Generator[tuple[int, Any], None, None]:
    """Yield what `Pool.run` does, as each task ends. With no Dask worker yet, it waits for one."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise GaitpipeError('--scheduler needs Dask; in the checkout, run: pip install ".[cluster]"') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise GaitpipeError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        # As bytes, a task is opaque to Dask, which would otherwise search it for keys and futures.
        parcels = [pickle.dumps(task) for task in tasks.values()]
        futures = client.map(
            run_watched, parcels, key="gaitpipe-gei", pure=False, stall_seconds=settings.batch.stall_seconds
        )
        numbers = {future.key: number for future, number in zip(futures, tasks, strict=True)}
        try:
            for future in as_completed(futures, loop=client.loop):
                try:
                    values = future.result()
                except KilledWorker:
                    values = [Lost("every Dask worker that tried to read it died")]
                except GaitpipeError:
                    raise
                except (CancelledError, OSError) as error:
                    raise GaitpipeError(f"lost the Dask scheduler at {address}; run again to resume") from error
                except Exception as error:
                    raise GaitpipeError(
                        f"the cluster cannot run the task ({error}); install this version of gaitpipe on every machine"
                    ) from error
                future.release()
                if progress:
                    progress(1)
                yield from ((numbers[future.key], value) for value in values)
        finally:
            if client.status == "running" and client.scheduler is not None:
                with suppress(Exception):  # the results are in, whatever has become of the cluster
                    client.cancel([future for future in futures if not future.done()])
                    client.run(stop_spares, on_error="ignore", callback_timeout=CONNECT_SECONDS)


def run_watched(parcel: bytes, stall_seconds: float) -> list[Any]:
    """On a Dask worker: run one task in a child process, which is kept for the next, and give its parts and result."""
    with Pool(1) as pool:
        return [value for _, value in pool.run([(0, pickle.loads(parcel))], stall_seconds)]
