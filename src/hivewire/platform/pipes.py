"""Windows' named pipes, with as much of a socket's interface as hivewire uses.

Standard library only: the shim runs a copy of this file.
"""

import sys

assert sys.platform == "win32"

import _winapi
import ctypes
import time
from ctypes import byref, c_void_p, wintypes

_advapi = ctypes.WinDLL("advapi32", use_last_error=True)
_REJECT_REMOTE_CLIENTS = 0x8
_NO_IMPERSONATION = 0x100000  # SECURITY_SQOS_PRESENT, at the anonymous level
_TOKEN_QUERY, _TOKEN_USER, _KERNEL_OBJECT, _OWNER = 0x8, 1, 6, 1
_BUFFER = 65536


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("size", wintypes.DWORD), ("descriptor", c_void_p), ("inherit", wintypes.BOOL))


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())


def _as_text(sid: c_void_p) -> str:
    text = wintypes.LPWSTR()
    _check(_advapi.ConvertSidToStringSidW(sid, byref(text)))
    spelt = text.value or ""
    ctypes.windll.kernel32.LocalFree(text)
    return spelt


def _own_user() -> str:
    token, user, size = wintypes.HANDLE(), (c_void_p * 64)(), wintypes.DWORD()
    _check(_advapi.OpenProcessToken(c_void_p(-1), _TOKEN_QUERY, byref(token)))
    _check(_advapi.GetTokenInformation(token, _TOKEN_USER, user, ctypes.sizeof(user), byref(size)))
    _winapi.CloseHandle(token.value or 0)
    return _as_text(c_void_p(user[0]))


USER = _own_user()


class Pipe:
    def __init__(self, handle: int = 0, patience: float = 0) -> None:
        self._handle, self._patience = handle, patience

    @classmethod
    def offered(cls, name: str, first: bool) -> "Pipe":
        """For one client, who must be this user. The first fails if anyone else has the name."""
        descriptor = c_void_p()
        convert = _advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
        _check(convert(f"O:{USER}D:P(A;;GA;;;{USER})", 1, byref(descriptor), None))
        attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
        mode = _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED
        mode |= _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE * first
        sizes = (_winapi.PIPE_UNLIMITED_INSTANCES, _BUFFER, _BUFFER, 0)
        try:
            address = ctypes.addressof(attributes)
            return cls(_winapi.CreateNamedPipe(name, mode, _REJECT_REMOTE_CLIENTS, *sizes, address))
        finally:
            ctypes.windll.kernel32.LocalFree(descriptor)

    @classmethod
    def connected(cls, name: str, patience: float) -> "Pipe":
        """Anyone may take a pipe's name, so its owner is checked before anything is sent."""
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        flags, deadline = (
            _winapi.FILE_FLAG_OVERLAPPED | _NO_IMPERSONATION,
            time.monotonic() + patience,
        )
        while True:
            try:
                handle = _winapi.CreateFile(name, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0)
                break
            except OSError as error:
                if error.winerror != _winapi.ERROR_PIPE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.002)
        pipe = cls(handle, patience)
        if pipe._owner() != USER:
            pipe.close()
            raise PermissionError(13, "the pipe belongs to another user")
        return pipe

    def _owner(self) -> str | None:
        owner, descriptor = c_void_p(), c_void_p()
        parts = (byref(owner), None, None, None, byref(descriptor))
        failed = _advapi.GetSecurityInfo(c_void_p(self._handle), _KERNEL_OBJECT, _OWNER, *parts)
        sid = None if failed or not owner else _as_text(owner)
        ctypes.windll.kernel32.LocalFree(descriptor)
        return sid

    def fileno(self) -> int:
        return self._handle

    def settimeout(self, seconds: float) -> None:
        self._patience = seconds

    def sendall(self, data: bytes) -> None:
        self._finish(_winapi.WriteFile(self._handle, data, overlapped=True)[0])

    def recv(self, most: int) -> bytes:
        try:
            self._finish(reading := _winapi.ReadFile(self._handle, most, overlapped=True)[0])
        except BrokenPipeError:
            return b""
        return reading.getbuffer() or b""

    def _finish(self, transfer: "_winapi.Overlapped") -> None:
        if _winapi.WaitForSingleObject(transfer.event, int(self._patience * 1000)):
            transfer.cancel()
            transfer.GetOverlappedResult(True)
            raise TimeoutError
        transfer.GetOverlappedResult(True)

    def is_open(self) -> bool:
        try:
            _winapi.PeekNamedPipe(self._handle)
        except OSError:
            return False
        return True

    def close(self) -> None:
        handle, self._handle = self._handle, 0
        if handle:
            _winapi.CloseHandle(handle)

    def __enter__(self) -> "Pipe":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
