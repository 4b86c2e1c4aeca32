#!/usr/bin/env python3
"""gl_runner.py FILE: runs a generated program on the machine's OpenGL 4.5 driver, and answers as piglit would.

piglit's shader_runner cannot fill a texture, bind all of an image's layers, or bind a part of a buffer. This knows
those commands, and of the others only what the generator writes. If FILE is -, it runs the file that each line of its
input names, and ends each answer with a zero byte.
"""

import ctypes
import os
import re
import struct
import sys
import zlib
from ctypes import byref, c_ssize_t, c_uint

from opengl import Context, Refusal, gl, link, split_sections

# OpenGL's number, and the axes.
TARGETS = {"1D": (0x0DE0, 1), "2D": (0x0DE1, 2), "3D": (0x806F, 3), "Cube": (0x8513, 2), "Rect": (0x84F5, 2),
           "1DArray": (0x8C18, 1), "2DArray": (0x8C1A, 2), "CubeArray": (0x9009, 2), "Buffer": (0x8C2A, 1)}
PARAMETERS = {"min": 0x2801, "wrap_s": 0x2802, "wrap_t": 0x2803, "wrap_r": 0x8072, "base_level": 0x813C,
              "compare_func": 0x884D, "swizzle_r": 0x8E42, "swizzle_g": 0x8E43, "swizzle_b": 0x8E44,
              "swizzle_a": 0x8E45, "mag": 0x2800, "compare_mode": 0x884C}
VALUES = {"nearest": 0x2600, "nearest_mipmap_nearest": 0x2700, "repeat": 0x2901, "mirrored_repeat": 0x8370,
          "clamp_to_edge": 0x812F, "less": 0x201, "lequal": 0x203, "greater": 0x204, "gequal": 0x206, "red": 0x1903,
          "green": 0x1904, "blue": 0x1905, "alpha": 0x1906, "zero": 0, "one": 1, "1": 1, "to_texture": 0x884E}
BYTE, UBYTE, SHORT, USHORT, INT, UINT, FLOAT, HALF = 0x1400, 0x1401, 0x1402, 0x1403, 0x1404, 0x1405, 0x1406, 0x140B
DEPTH, RGB, RGBA, RGBA_INTEGER = 0x1902, 0x1907, 0x1908, 0x8D99
ARRAY_BUFFER, UNIFORM_BUFFER, STORAGE_BUFFER, FRAMEBUFFER = 0x8892, 0x8A11, 0x90D2, 0x8D40
PATCHES, PATCH_VERTICES = 0xE, 0x8E72
# The internal format, then the layout, type and bytes of a texel in memory.
FORMATS = {"RGB10_A2": (0x8059, RGBA, 0x8368, 4), "RGB10_A2UI": (0x906F, RGBA_INTEGER, 0x8368, 4),
           "R11F_G11F_B10F": (0x8C3A, RGB, 0x8C3B, 4), "DEPTH_COMPONENT16": (0x81A5, DEPTH, USHORT, 2),
           "DEPTH_COMPONENT24": (0x81A6, DEPTH, UINT, 4), "DEPTH_COMPONENT32F": (0x8CAC, DEPTH, FLOAT, 4)}
for _suffix, _type, _bytes, _numbers in (
        ("8", UBYTE, 1, (0x8229, 0x822B, 0x8058)), ("16", USHORT, 2, (0x822A, 0x822C, 0x805B)),
        ("8_SNORM", BYTE, 1, (0x8F94, 0x8F95, 0x8F97)), ("16_SNORM", SHORT, 2, (0x8F98, 0x8F99, 0x8F9B)),
        ("16F", HALF, 2, (0x822D, 0x822F, 0x881A)), ("32F", FLOAT, 4, (0x822E, 0x8230, 0x8814)),
        ("8I", BYTE, 1, (0x8231, 0x8237, 0x8D8E)), ("8UI", UBYTE, 1, (0x8232, 0x8238, 0x8D7C)),
        ("16I", SHORT, 2, (0x8233, 0x8239, 0x8D88)), ("16UI", USHORT, 2, (0x8234, 0x823A, 0x8D76)),
        ("32I", INT, 4, (0x8235, 0x823B, 0x8D82)), ("32UI", UINT, 4, (0x8236, 0x823C, 0x8D70))):
    _layouts = (0x8D94, 0x8228, RGBA_INTEGER) if _suffix.endswith("I") else (0x1903, 0x8227, RGBA)
    for _stem, _number, _layout in zip(("R", "RG", "RGBA"), _numbers, _layouts):
        FORMATS[_stem + _suffix] = (_number, _layout, _type, _bytes * len(_stem))
PASS = 'PIGLIT: {"result": "pass" }'
RED_GREEN_BLUE_WHITE = (0xFF0000FF, 0xFF00FF00, 0xFFFF0000, 0xFFFFFFFF)


def create(kind: str, *arguments: int) -> int:
    name = c_uint()
    gl(f"Create{kind}", *arguments, 1, byref(name))
    return name.value


def make_buffer(data: bytes) -> int:
    buffer = create("Buffers")
    gl("NamedBufferData", buffer, c_ssize_t(len(data)), data, 0x88E8)
    return buffer


def pack(words: list[int]) -> bytes:
    return struct.pack(f"{len(words)}I", *(word & 0xFFFFFFFF for word in words))


class Texture:
    def __init__(self, unit: int, target: str, format_name: str, levels: int, size: list[int]) -> None:
        self.target, self.levels, self.size = target, levels, size
        self.format_name = format_name.removeprefix("GL_")
        self.name = create("Textures", TARGETS[target][0])
        gl("BindTextureUnit", unit, self.name)
        if target == "Buffer":
            return
        gl(f"TextureStorage{len(size)}D", self.name, levels, FORMATS[self.format_name][0], *size)
        for name, value in (("min", "nearest"), ("mag", "nearest"), ("wrap_s", "clamp_to_edge"),
                            ("wrap_t", "clamp_to_edge"), ("wrap_r", "clamp_to_edge")):
            self.set(name, value)
        if "DEPTH" in format_name:
            self.set("compare_mode", "to_texture")

    def set(self, name: str, value: str) -> None:
        gl("TextureParameteri", self.name, PARAMETERS[name], VALUES[value])

    def fill(self, words: list[int]) -> None:
        internal, layout, kind, texel_bytes = FORMATS[self.format_name]
        axes = TARGETS[self.target][1]
        if self.format_name == "DEPTH_COMPONENT24":
            words = [word << 8 | word >> 16 for word in words]
        stream = pack(words)

        def take(count: int) -> bytes:
            nonlocal stream
            repeated = stream * (count // len(stream) + 2)
            stream = repeated[count:count + len(stream)]
            return repeated[:count]

        if self.target == "Buffer":
            gl("TextureBuffer", self.name, internal, make_buffer(take(self.size[0] * texel_bytes)))
            return
        layers = self.size[axes:] or ([6] if self.target == "Cube" else [])
        for layer in range(layers[0] if layers else 1):
            for level in range(self.levels):
                size = [max(side >> level, 1) for side in self.size[:axes]] + [1] * len(layers)
                count = texel_bytes
                for side in size:
                    count *= side
                corner = [0] * axes + [layer] * len(layers)
                gl(f"TextureSubImage{len(size)}D", self.name, level, *corner, *size, layout, kind, take(count))


class Runner:
    def __init__(self, program: int) -> None:
        self.program = program
        self.textures: dict[int, Texture] = {}
        self.buffers: dict[int, int] = {}
        self.unit = 0
        self.probed = b""
        self.block = make_buffer(bytes(128))
        gl("UseProgram", program)
        gl("BindBufferBase", UNIFORM_BUFFER, 0, self.block)
        gl("BindVertexArray", create("VertexArrays"))
        gl("PixelStorei", 0x0CF5, 1)  # rows are not padded

    def make_texture(self, unit: str, target: str, format_name: str, levels: int, size: list[int]) -> Texture:
        self.unit = int(unit)
        self.textures[self.unit] = Texture(self.unit, target, format_name, levels, size)
        return self.textures[self.unit]

    def run_texture_command(self, words: list[str]) -> None:
        match words:
            case ["storage", _, "2DMS" | "2DMSArray", *_]:
                raise Refusal("OpenGL cannot upload a multisampled texture")
            case ["storage", unit, target, format_name, levels, *size]:
                self.make_texture(unit, target, format_name, int(levels), list(map(int, size)))
            case ["fill", unit, *values]:
                self.textures[int(unit)].fill([int(value, 0) for value in values])
            case ["integer", unit, "16", "16", b, a, "GL_R32I"]:
                self.make_texture(unit, "2D", "R32I", 1, [16, 16]).fill(
                    [x + y * int(b) + int(a) for y in range(16) for x in range(16)])
            case ["miptree", unit]:
                self.make_texture(unit, "2D", "RGBA8", 4, [8, 8]).fill(
                    [RED_GREEN_BLUE_WHITE[level] for level in range(4) for _ in range(64 >> 2 * level)])
                self.textures[self.unit].set("min", "nearest_mipmap_nearest")
            case ["rgbw", unit, "8", "8"]:
                self.make_texture(unit, "2D", "RGBA8", 1, [8, 8]).fill(
                    [RED_GREEN_BLUE_WHITE[x // 4 + y // 4 * 2] for y in range(8) for x in range(8)])
            case _:
                raise Refusal(f"unknown texture command: {words}")

    def probe(self, found: bytes, expected: list[str]) -> bool:
        self.probed += found
        return found == pack(list(map(int, expected)))

    def run(self, words: list[str]) -> bool:
        """Whether the command, if it is a probe, finds what it expects."""
        match words:
            case ["texture", *rest]:
                self.run_texture_command(rest)
            case ["texparameter", _, name, value]:
                self.textures[self.unit].set(name, value)
            case ["image", "texture", unit, format_name]:
                gl("BindImageTexture", int(unit), self.textures[int(unit)].name, 0, 1, 0, 0x88BA,
                   FORMATS[format_name.removeprefix("GL_")][0])
            case ["uniform", "uvec4", name, *values]:
                data = pack(list(map(int, values)))
                gl("Uniform4uiv", gl("GetUniformLocation", self.program, name.encode()), 1, data)
                gl("NamedBufferSubData", self.block, c_ssize_t(16 * int(name[-2])), c_ssize_t(16), data)
            case ["ssbo", binding, size]:
                self.buffers[int(binding)] = make_buffer(bytes(int(size)))
                gl("BindBufferBase", STORAGE_BUFFER, int(binding), self.buffers[int(binding)])
            case ["ssbo", binding, "subdata", "int", offset, value]:
                gl("NamedBufferSubData", self.buffers[int(binding)], c_ssize_t(int(offset)), c_ssize_t(4),
                   pack([int(value)]))
            case ["ssbo", binding, "range", buffer, offset, size]:
                gl("BindBufferRange", STORAGE_BUFFER, int(binding), self.buffers[int(buffer)], c_ssize_t(int(offset)),
                   c_ssize_t(int(size)))
            case ["fb", "tex", "2d", unit]:
                gl("BindFramebuffer", FRAMEBUFFER, create("Framebuffers"))
                gl("FramebufferTexture", FRAMEBUFFER, 0x8CE0, self.textures[int(unit)].name, 0)
                gl("Viewport", 0, 0, *self.textures[int(unit)].size)
                gl("ClearBufferiv", 0x1800, 0, bytes(16))
            case ["compute", *counts]:
                gl("DispatchCompute", *map(int, counts))
            case ["draw", "rect", "-1", "-1", "2", "2"]:
                gl("BindBuffer", ARRAY_BUFFER, make_buffer(struct.pack("8f", -1, -1, 1, -1, -1, 1, 1, 1)))
                gl("VertexAttribPointer", 0, 2, FLOAT, 0, 0, None)
                gl("EnableVertexAttribArray", 0)
                gl("DrawArrays", 5, 0, 4)
            case ["draw", "arrays", "GL_POINTS", first, count]:
                gl("DrawArrays", 0, int(first), int(count))
            case ["patch", "parameter", "vertices", count]:
                gl("PatchParameteri", PATCH_VERTICES, int(count))
            case ["draw", "arrays", "GL_PATCHES", first, count]:
                gl("DrawArrays", PATCHES, int(first), int(count))
            case ["probe", "ssbo", "uint", binding, offset, "==", value]:
                found = ctypes.create_string_buffer(4)
                gl("MemoryBarrier", -1)
                gl("GetNamedBufferSubData", self.buffers[int(binding)], c_ssize_t(int(offset)), c_ssize_t(4), found)
                return self.probe(found.raw, [value])
            case ["relative", "probe", "rect", "rgba", "int", x, y, width, height, *values]:
                found = ctypes.create_string_buffer(16)
                gl("ReadPixels", round(float(x) / float(width)), round(float(y) / float(height)), 1, 1, RGBA_INTEGER,
                   INT, found)
                return self.probe(found.raw, values)
            case _:
                raise Refusal(f"unknown command: {words}")
        return True


def answer_for(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        sections = split_sections(file.read())
    context = Context(4, 5)
    try:
        with context:
            runner = Runner(link(sections, "320 es" if "GLSL ES" in sections["require"] else "450"))
            wrong = []
            for line in sections["test"].strip().splitlines():
                if not runner.run(re.findall(r"[^ (),]+", line)):
                    wrong.append(line)
                if error := gl("GetError"):
                    return f"OpenGL error {error:#x} in: {line}"
            # By the checksum, two runs that are both wrong can be compared with each other.
            if wrong:
                return (f"Observed: other values in {len(wrong)} probes (checksum {zlib.crc32(runner.probed)}),"
                        f" first in: {wrong[0]}")
            return PASS
    except Refusal as refusal:
        return str(refusal)
    finally:
        context.destroy()


def main() -> int:
    # The drivers of `tepui exec` offer less, but can run most programs.
    if "TEPUI_TARGET" in os.environ:
        os.environ.update(MESA_GL_VERSION_OVERRIDE="4.5", MESA_GLSL_VERSION_OVERRIDE="450",
                          MESA_EXTENSION_OVERRIDE="+GL_ARB_ES3_2_compatibility +GL_ARB_compute_shader"
                                                  " +GL_ARB_shader_image_load_store")
    # Mesa builds GLSL's functions anew whenever no context is left that has compiled a shader.
    with Context(4, 5):
        link({"vertex shader": "void main() {}"}, "450")
    if sys.argv[1] != "-":
        print(answer := answer_for(sys.argv[1]))
        return 0 if answer == PASS else 1
    for line in sys.stdin:
        print(answer_for(line.rstrip("\n")), end="\n\0", flush=True)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, Refusal) as error:
        sys.exit(str(error))
