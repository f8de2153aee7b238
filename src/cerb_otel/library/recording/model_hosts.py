"""The hosts that have answered a model call in this process."""

_MOST_HOSTS = 1024
_MOST_PATHS = 64


class ModelHosts(dict[tuple[str | None, int | None], set[str]]):
    """By host and port, the paths that were called. Any thread may add one."""

    def note(self, host: str | None, port: int | None, path: str) -> None:
        paths = self.get((host, port))
        if paths is None:
            if len(self) < _MOST_HOSTS:
                self[host, port] = {path}
        elif len(paths) < _MOST_PATHS:
            paths.add(path)
