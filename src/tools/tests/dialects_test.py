"""HLSL, Shadertoy's and RetroArch's files, as their authors have them."""

import shutil
import struct
import unittest
import zlib
from pathlib import Path

from harness import CommandTest

SAMPLES = Path(__file__).resolve().parents[1] / "dialects/tests"
KERNELS = """#include "scale.hlsli"
RWStructuredBuffer<uint> data : register(u1);
[numthreads(4, 1, 1)] void Scale(uint3 id : SV_DispatchThreadID) { data[id.x] = scaled(id.x); }
[numthreads(4, 1, 1)]
void Count(uint3 id : SV_DispatchThreadID) { InterlockedAdd(data[0], 1); }
"""


class DialectsTest(CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SAMPLES, self.folder / "all")

    def explained(self, path):
        return {shader["stage"]: shader for shader in self.json("explain", path, "--target", "v3d71")["shaders"]}

    def pixels(self, path):
        """Of a column of two, the top one first."""
        self.tepui("run", path, "--target", "v3d71", "--size", "1x2", "--picture", "out.png")
        png = (self.folder / "out.png").read_bytes()
        at = png.index(b"IDAT")
        rows = zlib.decompress(png[at + 4:at + 4 + struct.unpack(">I", png[at - 4:at])[0]])
        size = len(rows) // 2
        top, bottom = list(rows[1:size]), list(rows[size + 1:])
        # In one column, each of PNG's filters predicts nothing, the pixel above, or half of that.
        return top, [(byte + (0, 0, above, above // 2, above)[rows[size]]) % 256 for above, byte in zip(top, bottom)]

    def test_each_is_explained_by_its_own_lines_and_names(self):
        for name, line, variable in (("waves.glsl", 4, "height"), ("scanlines.slang", 25, "glow"),
                                     ("glow.hlsl", 8, "glow")):
            with self.subTest(name):
                shader = self.explained(f"all/{name}")["fragment"]
                self.assertEqual((shader["cost"]["lines"][0]["line"], shader["cost"]["lines"][0].get("file")),
                                 (line, None))
                self.assertRegex(shader["summary"]["text"], "in the loop at")
                self.assertIn(variable, [name for group in shader["peak"]["live"] for name in group["names"]])
        place = self.explained("all/scanlines.slang")["vertex"]["cost"]["lines"][0]
        self.assertEqual((place["file"], place["line"]), ("all/quad.inc", 10))

    def test_a_folder_gives_its_shaders_but_not_what_they_include(self):
        self.write("all/common.glsl", "float twice(float x) { return 2.0 * x; } // for mainImage\n")
        self.write("all/common.hlsl", "float twice(float x) { return 2 * x; }\n")
        shaders = self.json("explain", "all", "--target", "v3d71")["shaders"]
        self.assertEqual({shader["file"] for shader in shaders},
                         {"all/waves.glsl", "all/scanlines.slang", "all/glow.hlsl"})

    def test_run_supplies_what_the_player_would(self):
        top, bottom = self.pixels("all/waves.glsl")
        self.assertEqual((top[:3], bottom[0], bottom[2]), ([255, 0, 0], 0, 255))
        top, bottom = self.pixels("all/scanlines.slang")
        self.assertEqual((top[0], top[2], bottom[2]), (51, 255, 0))

    def test_hlsl_takes_an_entry_point_includes_and_macros(self):
        self.write("k.hlsl", KERNELS)
        self.write("scale.hlsli", "uint scaled(uint x) { return FACTOR * x; }\n")
        self.assertIn("Scale, Count", self.tepui("compile", "k.hlsl", "--target", "v3d71", status=1).stderr)
        run = ["run", "k.hlsl", "--target", "v3d71", "-DFACTOR=3", "--buffer", "0.1=zero:16"]
        self.tepui(*run, "--entry", "Scale", "--expect", "0.1=u32:0,3,6,9")
        self.tepui(*run, "--entry", "Count", "--stage", "comp", "--expect", "0.1=u32:4,0,0,0")
        self.assertIn("Absent()", self.tepui(*run, "--entry", "Absent", "--stage", "comp", status=1).stderr)

    def test_hlsl_registers_of_one_number_stay_apart(self):
        self.write("copy_cs.hlsl", """cbuffer C : register(b0) { uint bias; };
            StructuredBuffer<uint> source : register(t0);
            RWStructuredBuffer<uint> result : register(u0);
            [numthreads(1, 1, 1)] void main() { result[0] = source[0] + bias; }""")
        self.tepui("run", "copy_cs.hlsl", "--target", "v3d71", "--buffer", "0.0=u32:1", "--buffer", "0.100=u32:20",
                   "--buffer", "0.300=zero:4", "--expect", "0.300=u32:21")

    def test_an_error_has_the_files_own_line(self):
        for name, word, line in (("waves.glsl", "iResolution", 10), ("scanlines.slang", "SourceSize.zw", 25),
                                 ("glow.hlsl", "taps; ++i", 20)):
            self.write(f"all/{name}", (SAMPLES / name).read_text().replace(word, "absent" + word))
            self.assertIn(f"all/{name}:{line}:",
                          self.tepui("compile", f"all/{name}", "--target", "v3d71", status=1).stderr)

    def test_shadertoy_files_for_other_players_compile(self):
        self.write("own.frag", "uniform vec2 iResolution;\n"
                   "void mainImage(out vec4 c, vec2 p) { float buffer = 1; c = vec4(p / iResolution, buffer, 1); }")
        self.assertEqual(self.pixels("own.frag")[0][1:3], [191, 255])


if __name__ == "__main__":
    unittest.main()
