"""What surrounds a call from Python, and is put back when it ends."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from floodxai.runtime import feedback, workspace
from floodxai.runtime.environment import own_environment


@contextmanager
def library_call() -> Iterator[None]:
    """Gives a model's method what a tool's run has. Inside a run it adds nothing.

    It also serves as a decorator: ``@library_call()``.
    """
    with ExitStack() as stack:
        if not feedback.is_recording():
            stack.enter_context(own_environment())
            stack.enter_context(feedback.recording(feedback.to_python))
            stack.enter_context(workspace.opened())
        yield
