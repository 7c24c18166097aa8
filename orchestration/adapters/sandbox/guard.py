"""Shuts the calling process in, for good. Landlock decides which files it may open, and seccomp all the rest."""

import ctypes
import errno
import fcntl
import mmap
import os
import random
import resource
import termios
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import psutil
import pyseccomp as seccomp
from landlockpy import AccessFS, Ruleset

from .job import FILES, SCRATCH, TABLES, Caps

_CORES = 4
_CAPABILITY_VERSION_3 = 0x20080522

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR
_WRITE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
# Plain files and folders only: no links, pipes, sockets or devices.
_CHANGE = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR | AccessFS.REFER

_ALLOWED = (
    "read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 ftruncate fsync fdatasync",
    "stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir",
    "mkdir mkdirat rmdir unlink unlinkat rename renameat",
    "brk munmap mremap mprotect madvise msync",
    "futex set_robust_list rseq sched_yield sched_getaffinity getcpu exit exit_group restart_syscall",
    "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer poll ppoll select pselect6",
    "clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage getrandom",
    "getpid gettid getuid geteuid getgid getegid uname sysinfo",
)
# Landlock does not govern these, and libraries that copy files need them to succeed. They do nothing.
_IGNORED = "chmod fchmod fchmodat utimensat"
# For the same libraries, files have no extended attributes.
_ABSENT = "listxattr llistxattr flistxattr"
# A thread that shares its memory and its open files, so that `watch` sees all of both.
_THREAD = 0x100 | 0x400 | 0x10000  # CLONE_VM, CLONE_FILES, CLONE_THREAD
# Others, such as F_SETOWN, could send a signal.
_FCNTLS = "F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK"


def without(private: Collection[Path], roots: Iterable[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a root that holds something private is allowed piece by piece."""
    for root in roots:
        if root in private or not root.exists():
            continue
        if any(path.is_relative_to(root) for path in private):
            yield from without(private, (each for each in root.iterdir() if not each.is_symlink()))
        else:
            yield root


def confine(folder: Path, readable: Iterable[Path], caps: Caps) -> None:
    # Both mechanisms hold only for this thread and those that it starts.
    if psutil.Process().num_threads() > 1:
        raise RuntimeError("another thread is running")
    _cap_resources(caps)
    _drop_capabilities()
    _limit_files(folder, readable)
    _limit_system_calls()


def _cap_resources(caps: Caps) -> None:
    cores = list(os.sched_getaffinity(0))
    os.sched_setaffinity(0, random.sample(cores, min(len(cores), _CORES)))
    for kind, most in {
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + caps.memory,
        resource.RLIMIT_FSIZE: caps.disk,
        resource.RLIMIT_NOFILE: caps.open_files,
        resource.RLIMIT_CORE: 0,
        # In case the worker, which watches the clock, is frozen.
        resource.RLIMIT_CPU: _CORES * int(caps.seconds + 2),
    }.items():
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)


def _drop_capabilities() -> None:
    """So that root can do no more with the allowed calls than anyone else."""
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        raise OSError(ctypes.get_errno(), "capset failed")


def _limit_files(folder: Path, readable: Iterable[Path]) -> None:
    with Ruleset() as rules:
        for path in (*readable, folder / TABLES):
            rules.allow_path(path, _READ if path.is_dir() else AccessFS.READ_FILE)
        for name in (FILES, SCRATCH):
            rules.allow_path(folder / name, _READ | _WRITE | _CHANGE)
        rules.allow_path(os.devnull, AccessFS.READ_FILE | _WRITE)
        rules.restrict()


def _limit_system_calls() -> None:
    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: seccomp.Arg) -> None:
        calls.add_rule(seccomp.ALLOW, name, *conditions)

    def bits(argument: int, mask: int, value: int) -> seccomp.Arg:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    for name in " ".join(_ALLOWED).split():
        allow(name)
    for name in _IGNORED.split():
        calls.add_rule(seccomp.ERRNO(0), name)
    for name in _ABSENT.split():
        calls.add_rule(seccomp.ERRNO(errno.ENOTSUP), name)
    # Before Linux 6.2 Landlock does not govern truncation, so that must come with opening the file for writing.
    for name, flags in (("open", 1), ("openat", 2)):
        allow(name, bits(flags, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            allow(name, bits(flags, os.O_ACCMODE, mode))
    # Shared anonymous memory stays in use when most of it is unmapped, which would escape the cap.
    for flag in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS):
        allow("mmap", bits(3, flag, 0))
    allow("clone", bits(0, _THREAD, _THREAD))
    # A filter cannot read clone3's flags. On this answer the C library uses clone.
    calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    for name in _FCNTLS.split():
        allow("fcntl", seccomp.Arg(1, seccomp.EQ, getattr(fcntl, name)))
    for request in (termios.FIOCLEX, termios.FIONCLEX):
        allow("ioctl", seccomp.Arg(1, seccomp.EQ, request))
    # Reading its own limits.
    allow("prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    calls.load()
