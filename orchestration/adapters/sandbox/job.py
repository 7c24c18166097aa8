"""What the worker and the child agree on: the caps, and what is in a call's folder."""

from dataclasses import dataclass

MB = 2**20
JOB, OUTPUT, FILES, TABLES, SCRATCH = "job.json", "output", "files", "tables", "scratch"
DONE = "done"
"""The child's last word if all went well. Any other is the error."""


@dataclass(frozen=True)
class Caps:
    seconds: float = 60
    memory: int = 2048 * MB
    """Address space, beyond that of the loaded libraries."""
    disk: int = 256 * MB
    """Beyond the copies that it is given, as is `entries`."""
    entries: int = 1000
    open_files: int = 256
    threads: int = 64
    output: int = 10 * MB

    def passed(self, cap: str) -> str:
        limit = {
            "seconds": f"{self.seconds:g} seconds",
            "memory": f"{self.memory // MB:,} MB of memory",
            "disk": f"{self.disk // MB:,} MB of disk",
            "entries": f"{self.entries:,} files and folders",
            "open_files": f"{self.open_files} open files",
            "threads": f"{self.threads} threads",
            "output": f"{self.output // MB} MB of printed output",
        }[cap]
        return f"The code went over its limit of {limit}."
