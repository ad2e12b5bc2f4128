"""Real file systems that can fill up, turn read-only and lose power. Mounting takes root."""

import contextlib
import ctypes
import errno
import fcntl
import os
import struct
import subprocess

_SHUT_DOWN, _WITHOUT_FLUSHING = 0x8004587D, 2


def _run(*command):
    subprocess.run(command, check=True)


class Disk:
    """ext4 in a file. It commits nothing unasked for an hour."""

    def __init__(self, place):
        self.place, self._image = place, place.with_suffix(".image")
        place.mkdir()
        _run("mkfs.ext4", "-q", "-b4096", "-I256", self._image, "32M")

    def __enter__(self):
        _run("mount", "-oloop,commit=3600,noauto_da_alloc", self._image, self.place)
        return self

    def __exit__(self, *exception):
        _run("umount", self.place)

    def cut_power(self, *, flushed):
        """Everything that was written is on the disk, or else only what had to be."""
        descriptor = os.open(self.place, os.O_RDONLY)
        if flushed:
            assert ctypes.CDLL(None).syncfs(descriptor) == 0
        else:
            fcntl.ioctl(descriptor, _SHUT_DOWN, struct.pack("I", _WITHOUT_FLUSHING))
        os.close(descriptor)
        if not flushed:
            self.__exit__()
            self.__enter__()


@contextlib.contextmanager
def small_disk(place, size):
    place.mkdir(parents=True, exist_ok=True)
    _run("mount", "-ttmpfs", f"-osize={size},mode=700", "small", place)
    try:
        yield place
    finally:
        _run("umount", "--lazy", place)


@contextlib.contextmanager
def filled(place, leaving=0):
    filler = place / "filler"
    with filler.open("wb", buffering=0) as file:
        try:
            while file.write(bytes(4096)):
                pass
        except OSError as error:
            assert error.errno == errno.ENOSPC
        file.truncate(file.tell() - leaving)
    yield
    filler.unlink()


@contextlib.contextmanager
def read_only(place):
    """As `place` is seen from now on. What is open already can still be written."""
    _run("mount", "--bind", "-oro", place, place)
    try:
        yield
    finally:
        _run("umount", "--lazy", place)
