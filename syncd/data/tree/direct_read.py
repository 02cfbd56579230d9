"""Reading a file on SeaDrive past the size that stat shows for it.

SeaDrive serves the whole of its cached file. It is the kernel that stops at the size, which can be another
version's, and O_DIRECT goes round the kernel. Only a size of 0 stops that too.
"""

import errno
import os

from resolver.tree_files import FILE_LIMIT

_ROOM = 64 * 1024


def read_directly(file: str) -> bytes:
    handle = os.open(file, os.O_RDONLY | getattr(os, "O_DIRECT", 0))
    try:
        room = os.fstat(handle).st_size + _ROOM
        while room <= FILE_LIMIT + _ROOM:
            # Always from the start: a read that begins beyond the size gives nothing.
            os.lseek(handle, 0, os.SEEK_SET)
            data = os.read(handle, room)
            if len(data) < room:
                return data
            room *= 2
        raise OSError(errno.EFBIG, f"it is over {FILE_LIMIT >> 20} MiB", file)
    finally:
        os.close(handle)
