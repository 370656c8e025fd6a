"""Stop requests, with which a job finishes and saves its current generation before it exits."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class StopRequest:
    """A flag that evolution polls after each generation. Any number of replicates can share one."""

    reason: str | None = None  # such as "SIGTERM"; None until a stop is requested


@contextmanager
def defer_stop_signals() -> Iterator[StopRequest]:
    """Convert the first SIGINT or SIGTERM into a stop request. Repeating the signal kills the process.

    It must be entered in the main thread, and it restores the previous handlers on exit.
    """
    stop_request = StopRequest()

    def handle_signal(signal_number: int, _frame: object) -> None:
        stop_request.reason = stop_request.reason or signal.Signals(signal_number).name
        signal.signal(signal_number, signal.SIG_DFL)

    previous_handlers = {
        signal_number: signal.signal(signal_number, handle_signal)
        for signal_number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop_request
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
