"""X servers for the cases that need a window."""

import queue
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager


class Displays:
    """Lends each case an Xvfb to itself, since windows that overlap spoil each other's pixels."""

    def __init__(self) -> None:
        self.servers: list[subprocess.Popen[str]] = []
        self.idle: queue.SimpleQueue[str] = queue.SimpleQueue()

    def start_server(self) -> str:
        server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp",
                                   "-noreset"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.servers.append(server)
        assert server.stdout
        return f":{int(server.stdout.readline())}"

    @contextmanager
    def borrow(self) -> Iterator[str]:
        try:
            display = self.idle.get_nowait()
        except queue.Empty:
            display = self.start_server()
        yield display
        self.idle.put(display)

    def close(self) -> None:
        for server in self.servers:
            server.terminate()
            server.communicate()
