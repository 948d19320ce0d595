"""Runs the steps of a set-up, with their log, progress and cancelling."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from ..process import BackendError, CancelledError, run_process

_LOG_LINES_SHOWN = 12
# Output is the only sign of progress: after this many lines, a step is taken to be half done.
_LINES_TO_HALFWAY = 60


@dataclass(frozen=True)
class Host:
    """What QGIS provides. ``feedback`` is a QgsProcessingFeedback, or has its methods."""

    environment: Mapping[str, str]
    download: Callable[[str], bytes]
    feedback: Any


class StepError(BackendError):
    pass


class Steps:
    def __init__(self, host: Host, work: Path, log: TextIO) -> None:
        self.host, self.work, self._log = host, work, log
        self._environment = {
            **host.environment,
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(work)),
        }
        self._title, self._percents, self._lines_seen = "", (0, 0), 0

    def begin(self, title: str, percents: tuple[int, int]) -> None:
        self.stop_if_cancelled()
        self._title, self._percents, self._lines_seen = title, percents, 0
        print(f"{title}...", file=self._log)
        self.host.feedback.pushInfo(f"{title}...")
        self.host.feedback.setProgress(percents[0])

    def stop_if_cancelled(self) -> None:
        if self.host.feedback.isCanceled():
            raise CancelledError

    def run(
        self,
        command: Sequence[object],
        *,
        variables: Mapping[str, str] | None = None,
        log_only: bool = False,
    ) -> None:
        said: list[str] = []

        def hear(line: str) -> None:
            said.append(line)
            print(line, file=self._log)
            if line and not log_only:
                self.host.feedback.pushConsoleInfo(line)
            self._advance()

        status = run_process(
            command,
            environment={**self._environment, **(variables or {})},
            folder=self.work,
            on_line=hear,
            is_cancelled=self.host.feedback.isCanceled,
        )
        if status:
            summary = f"{self._title} failed (status {status}). The whole log is {self._log.name}."
            raise StepError("\n".join([summary, *said[-_LOG_LINES_SHOWN:]]))

    def _advance(self) -> None:
        self._lines_seen += 1
        start, end = self._percents
        done = self._lines_seen / (self._lines_seen + _LINES_TO_HALFWAY)
        self.host.feedback.setProgress(start + (end - start) * done)
