"""A private Xvfb, whose screen can be read."""

import ctypes
import os
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple


class Picture(NamedTuple):
    width: int
    height: int
    pixels: bytes  # blue, green, red and an unused byte, from the top row down

    def color(self, x: int, y: int) -> tuple[int, ...]:
        start = 4 * (y * self.width + x)
        return tuple(reversed(self.pixels[start:start + 3]))

    def count_differences(self, other: "Picture", tolerance: int) -> int:
        """Of pixels in which some channel is further off than the tolerance."""
        return len({index // 4 for index, (a, b) in enumerate(zip(self.pixels, other.pixels))
                    if a != b and index % 4 != 3 and abs(a - b) > tolerance})


class Display:
    """What a window last showed stays on the screen after its program has ended. Use it in a `with`."""

    def __init__(self, folder: Path, width: int, height: int) -> None:
        self.screen_file = folder / "Xvfb_screen0"
        reading, writing = os.pipe()
        self.server = subprocess.Popen(["Xvfb", "-displayfd", str(writing), "-screen", "0", f"{width}x{height}x24",
                                        "-fbdir", folder, "-nolisten", "tcp", "-nocursor"],
                                       pass_fds=[writing], stderr=subprocess.DEVNULL)
        os.close(writing)
        with open(reading, encoding="ascii") as announcement:
            self.name = ":" + announcement.readline().strip()
        self.xlib = ctypes.CDLL("libX11.so.6")
        self.xlib.XOpenDisplay.restype = ctypes.c_void_p
        self.connection = ctypes.c_void_p(self.xlib.XOpenDisplay(self.name.encode()))
        if not self.connection:
            self.server.terminate()
            raise RuntimeError("Xvfb did not start")
        self.size = width, height
        self.backdrop = 0

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, *_: object) -> None:
        self.xlib.XCloseDisplay(self.connection)
        self.server.terminate()
        self.server.wait()

    def clear(self) -> None:
        """Uncovers the black root window, and covers it again with a window that has no background to repaint."""
        xlib, connection = self.xlib, self.connection
        if self.backdrop:
            xlib.XDestroyWindow(connection, ctypes.c_ulong(self.backdrop))
        root = ctypes.c_ulong(xlib.XDefaultRootWindow(connection))
        self.backdrop = xlib.XCreateWindow(connection, root, 0, 0, *self.size, 0, 0, 0, None, ctypes.c_ulong(0), None)
        xlib.XMapWindow(connection, ctypes.c_ulong(self.backdrop))
        xlib.XSync(connection, 0)

    def picture(self) -> Picture:
        self.xlib.XSync(self.connection, 0)
        width, height = self.size
        # The file is in xwd's format: a header that starts with its own size, a colour map, and the pixels.
        dump = self.screen_file.read_bytes()
        header_bytes, *fields = struct.unpack(">20I", dump[:80])
        start = header_bytes + 12 * fields[-1]
        return Picture(width, height, dump[start:start + 4 * width * height])
