"""Runs one tool as the whole life of a process, and tells a listener how it went.

``python -m floodxai.app.job`` is what QGIS starts: a JSON job on the first line of standard input,
and JSON lines of events on standard output. The job is cancelled when standard input closes.
"""

import _thread
import gc
import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO

from floodxai.runtime.errors import as_failure
from floodxai.runtime.feedback import Event, Listener

CANCELLED_STATUS = 130


def execute(name: str, arguments: Mapping[str, Any], listener: Listener) -> int:
    """Return the exit status. The last event is a result or an error."""
    # Libraries make millions of objects as they load. Searching them for garbage, again and again
    # and once more at exit, would take a third of a small run.
    gc.set_threshold(100_000)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from floodxai.app import runner

        result = runner.run(runner.load_tool(name), arguments, listener)
    except KeyboardInterrupt:
        listener({"type": "error", "text": "Cancelled. Nothing was written."})
        return CANCELLED_STATUS
    except Exception as error:
        if os.environ.get("FLOODXAI_DEBUG"):
            traceback.print_exc()
        failure = as_failure(error)
        listener({"type": "error", "text": str(failure)})
        return failure.exit_status
    finally:
        signal.signal(signal.SIGTERM, previous)
        gc.freeze()
    listener({"type": "result", "values": result.as_dict()})
    return 0


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Keep standard output for results; whatever a library prints goes to standard error."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1) as reserved:
        os.dup2(2, 1)
        try:
            yield reserved
        finally:
            sys.stdout.flush()
            os.dup2(reserved.fileno(), 1)


def _cancel_when_closed(descriptor: int) -> None:
    os.read(descriptor, 1)
    _thread.interrupt_main(signal.SIGTERM)


def main() -> int:
    request = json.loads(sys.stdin.buffer.readline())
    # On Windows a pending read of the standard handle blocks library loading, so watch a copy.
    watched = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_cancel_when_closed, args=(watched,), daemon=True).start()
    with reserved_stdout() as stdout:

        def send(event: Event) -> None:
            print(json.dumps(event), file=stdout)

        return execute(request["tool"], request["arguments"], send)


if __name__ == "__main__":
    raise SystemExit(main())
