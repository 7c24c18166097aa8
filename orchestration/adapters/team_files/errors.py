TOO_DEEP = "The file is nested too deeply to describe a team."


class FileError(Exception):
    """A file cannot be used. Each problem names its line or its field."""

    def __init__(self, *problems: str) -> None:
        # A problem may quote the file, and half a surrogate pair cannot be sent to anyone.
        self.problems = [problem.encode(errors="replace").decode() for problem in problems]
        super().__init__(" ".join(self.problems))
