"""A large request's files share one temporary file. Django would open one for each, and a folder has thousands."""

import io
import os
import tempfile
import weakref
from collections.abc import Buffer

from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

# Small, since each of thousands of files has one.
_BUFFER_BYTES = 512


class _Spool:
    """It goes with the last of its parts."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)


class _Part(io.RawIOBase):
    """The parts of one spool must not be read by several threads at once."""

    def __init__(self, spool: _Spool, start: int, size: int) -> None:
        self._spool, self._start, self._size, self._position = spool, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        self._spool.file.seek(self._start + self._position)
        count = self._spool.file.readinto(memoryview(buffer)[: max(0, self._size - self._position)])
        self._position += count
        return count

    def close(self) -> None:
        if not self.closed:
            del self._spool
        super().close()


class SpoolingHandler(FileUploadHandler):
    _spool: _Spool | None = None

    def _opened(self) -> _Spool:
        self._spool = self._spool or _Spool()
        return self._spool

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._opened().file.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        spool = self._opened()
        spool.file.flush()
        part = io.BufferedReader(_Part(spool, spool.file.tell() - file_size, file_size), _BUFFER_BYTES)
        return UploadedFile(part, self.file_name, self.content_type, file_size, self.charset, self.content_type_extra)

    def upload_complete(self) -> None:
        self._spool = None
