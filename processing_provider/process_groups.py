"""Keeps hold of a child and of every process that it starts, so that all can be ended at once."""

from __future__ import annotations

import os
import subprocess  # nosec B404
import sys
from contextlib import suppress
from typing import Any

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _CREATE_SUSPENDED = 0x4
    _PROCESS_ALL_ACCESS = 0x1FFFFF
    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE = 0x2000

    # Handles of our own, since other plugins share those of ctypes.windll.
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
    _ntdll = ctypes.WinDLL("ntdll")

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, which is 144 bytes on 64-bit Windows."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("other_limits", ctypes.c_uint64 * 15),
        )

    class ProcessGroup:
        """A job object. The child starts suspended, so that nothing it starts can miss the job."""

        def __init__(self, *, dies_with_us: bool, **options: Any) -> None:
            flags = subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED
            self.child = subprocess.Popen(creationflags=flags, **options)  # nosec B603
            self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
            if dies_with_us:
                limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
                _kernel.SetInformationJobObject(
                    self._job,
                    _EXTENDED_LIMIT_INFORMATION,
                    ctypes.byref(limits),
                    ctypes.sizeof(limits),
                )
            child = wintypes.HANDLE(_kernel.OpenProcess(_PROCESS_ALL_ACCESS, False, self.child.pid))
            failed = not _kernel.AssignProcessToJobObject(self._job, child)
            error = ctypes.WinError(ctypes.get_last_error())
            failed = failed or _ntdll.NtResumeProcess(child)
            _kernel.CloseHandle(child)
            if failed:
                self.child.kill()
                self.close()
                raise error

        def kill(self) -> None:
            _kernel.TerminateJobObject(self._job, 1)
            self.child.wait()

        def close(self) -> None:
            self.kill()
            _kernel.CloseHandle(self._job)

else:
    import signal

    # Its input is a pipe from us, which closes however we end. macOS has no signal for that.
    _GUARD = ("/bin/sh", "-c", 'read line; kill -s KILL -- "-$0"')

    class ProcessGroup:
        """A session, with a guard beside it if it must not outlive this process."""

        def __init__(self, *, dies_with_us: bool, **options: Any) -> None:
            self.child = subprocess.Popen(start_new_session=True, **options)  # nosec B603
            self._guard = None
            if dies_with_us:
                self._guard = subprocess.Popen(  # nosec B603
                    [*_GUARD, str(self.child.pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )

        def kill(self) -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

        def close(self) -> None:
            self.kill()
            if self._guard:
                self._guard.kill()
                self._guard.communicate()
