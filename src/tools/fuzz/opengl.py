"""As much of OpenGL as the project's scripts need, through ctypes and without a window."""

import ctypes
import re
from ctypes import byref, c_char_p, c_int, c_void_p
from functools import cache
from typing import Any

STAGES = {"vertex": 0x8B31, "tessellation control": 0x8E88, "tessellation evaluation": 0x8E87, "geometry": 0x8DD9,
          "fragment": 0x8B30, "compute": 0x91B9}


class Refusal(Exception):
    """The driver or the script cannot do what a file asks for."""


@cache
def egl() -> ctypes.CDLL:
    """Loaded at first use, so that a process can set the driver's variables after it has forked."""
    library = ctypes.CDLL("libEGL.so.1")
    library.eglGetProcAddress.restype = library.eglCreateContext.restype = c_void_p
    return library


@cache
def function(name: str, result: Any = c_int) -> Any:
    return ctypes.CFUNCTYPE(result)(egl().eglGetProcAddress(name.encode()))


def gl(name: str, *arguments: Any) -> Any:
    return function(f"gl{name}")(*arguments)


class Context:
    """Of at least the given version. It is current inside a `with`."""

    def __init__(self, major: int, minor: int, is_es: bool = False) -> None:
        # Mesa's surfaceless platform.
        self.display = c_void_p(function("eglGetPlatformDisplayEXT", c_void_p)(0x31DD, None, None))
        self.api = 0x30A0 if is_es else 0x30A2
        egl().eglInitialize(self.display, None, None)
        egl().eglBindAPI(self.api)
        version = (c_int * 5)(0x3098, major, 0x30FB, minor, 0x3038)
        self.handle = c_void_p(egl().eglCreateContext(self.display, None, None, version))
        if not self.handle:
            raise Refusal(f"there is no OpenGL{' ES' * is_es} {major}.{minor} context")

    def __enter__(self) -> None:
        egl().eglBindAPI(self.api)
        egl().eglMakeCurrent(self.display, None, None, self.handle)

    def __exit__(self, *_: object) -> None:
        egl().eglMakeCurrent(self.display, None, None, None)

    def destroy(self) -> None:
        egl().eglDestroyContext(self.display, self.handle)


def split_sections(shader_test: str) -> dict[str, str]:
    parts = re.split(r"^\[(.*)\]\r?\n", shader_test, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2]))


def check_status(kind: str, name: int, status: int) -> None:
    succeeded, log = c_int(), ctypes.create_string_buffer(4000)
    gl(f"Get{kind}iv", name, status, byref(succeeded))
    if not succeeded:
        gl(f"Get{kind}InfoLog", name, len(log), None, log)
        lines = log.value.decode(errors="replace").splitlines() or ["no reason is given"]
        raise Refusal(next((line for line in lines if "error" in line), lines[0]))


def link(sections: dict[str, str], version: str) -> int:
    """`version` is for the sources that name none."""
    program: int = gl("CreateProgram")
    for stage, number in STAGES.items():
        if source := sections.get(f"{stage} shader"):
            if not re.search(r"^\s*#\s*version", source, re.MULTILINE):
                source = f"#version {version}\n{source}"
            shader = gl("CreateShader", number)
            gl("ShaderSource", shader, 1, byref(c_char_p(source.encode())), None)
            gl("CompileShader", shader)
            check_status("Shader", shader, 0x8B81)
            gl("AttachShader", program, shader)
            gl("DeleteShader", shader)
    gl("LinkProgram", program)
    check_status("Program", program, 0x8B82)
    return program
