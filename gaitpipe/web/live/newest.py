"""A queue of one, in which the newest item wins."""

import threading
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Newest(Generic[Item]):
    """Hands items from one thread to another. An item that is not taken in time is replaced and counted."""

    def __init__(self) -> None:
        self.dropped = 0
        self._closed = False
        self._item: Item | None = None
        self._changed = threading.Condition()

    @property
    def drained(self) -> bool:
        """Closed, with nothing left to take."""
        return self._closed and self._item is None

    def put(self, item: Item) -> None:
        with self._changed:
            self.dropped += self._item is not None
            self._item = item
            self._changed.notify()

    def take(self, timeout: float) -> Item | None:
        """The newest item, or None if none comes within `timeout` seconds or the queue is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self._closed, timeout)
            item, self._item = self._item, None
            return item

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
