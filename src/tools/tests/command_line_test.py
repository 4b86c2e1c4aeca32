"""`info`, `compile` and `run` as a user of Vulkan shaders calls them."""

import struct
import unittest

from harness import NATIVE_TARGETS, CommandTest

SCALE = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int TURNS = 2;
layout(constant_id = 2) const float FACTOR = 1.5;
layout(set = 1, binding = 3) buffer Data { float data[]; };
layout(push_constant) uniform Push { float offset; };
void main() {
    for (int i = 0; i < TURNS; ++i)
        data[gl_GlobalInvocationID.x] = sqrt(data[gl_GlobalInvocationID.x]) * FACTOR + offset;
}
"""
VERTEX = """#version 450
layout(location = 0) in vec4 position;
layout(location = 0) out vec4 shade;
void main() { gl_Position = position; shade = sin(position); }
"""
FRAGMENT = """#version 450
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;
void main() { color = COLOR; }
"""


def kernel(declarations, body, size=1):
    return f"#version 450\n{declarations}\nlayout(local_size_x = {size}) in;\nvoid main() {{ {body} }}\n"


class Info(CommandTest):
    def test_lists_bindings_constants_and_targets(self):
        self.write("scale.comp", SCALE)
        pipeline, = self.json("info", "scale.comp", "--spec", "0=64")["pipelines"]
        module, = pipeline["modules"]
        self.assertEqual(module["bindings"],
                         [{"set": 1, "binding": 3, "kind": "storage buffer", "count": 1, "name": "Data"}])
        self.assertEqual([(row["id"], row["name"], row["type"], row["default"]) for row in module["spec_constants"]],
                         [(0, "", "u32", "1"), (1, "TURNS", "i32", "2"), (2, "FACTOR", "f32", "1.5")])
        self.assertEqual((module["workgroup_size"], module["uniform_bytes"]), ([64, 1, 1], 4))
        takers = {row["target"] for row in pipeline["targets"] if row["compiles"]}
        self.assertEqual(takers, {*NATIVE_TARGETS, "a660", "a750", "gfx1033", "gfx1100", "softpipe"})
        text = self.tepui("info", "scale.comp").stdout
        self.assertRegex(text, r"binding 1\.3 +storage buffer +Data")
        self.assertRegex(text, r"r300 +refused: r300 has no compute shaders")

    def test_tells_limits_of_the_chip_from_those_of_its_driver(self):
        self.write("wide.comp", kernel("#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                                       "layout(binding = 0) buffer B { uint b; };",
                                       "b = uint8_t(b) + uint8_t(1);", 512))
        text = self.tepui("info", "wide.comp").stdout
        self.assertRegex(text, r"v3d42 +refused: the shader needs 512 invocations")
        self.assertRegex(text, r"gfx1030 +compiles\n")
        self.write("narrow.comp", (self.folder / "wide.comp").read_text().replace("512", "16"))
        warning = "Mesa's v3dv does not offer the capability Int8 on v3d42"
        self.assertIn("compiles, but " + warning, self.tepui("info", "narrow.comp").stdout)
        self.assertIn("narrow.comp: warning: " + warning, self.tepui("compile", "narrow.comp", "--target=v3d42").stderr)


class Specialization(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("scale.comp", SCALE)

    def test_names_and_ids_set_the_same_constants(self):
        for turns, factor in (("TURNS", "FACTOR"), ("1", "2")):
            self.tepui("run", "scale.comp", "--target=a630", "--spec", "0=2", "--spec", f"{turns}=1", "--spec",
                       f"{factor}=0.5", "--push", "1.0", "--buffer", "1.3=f32:16,4", "--expect", "1.3=f32:3,2")

    def test_an_unknown_name_gets_the_known_ones(self):
        result = self.tepui("compile", "scale.comp", "--target=a630", "--spec", "TURN=1", status=1)
        self.assertIn("there is no specialization constant 'TURN'; the shader has: 0, 1 (TURNS), 2 (FACTOR)",
                      result.stderr)

    def test_a_sweep_has_a_row_for_each_combination(self):
        arguments = ["compile", "scale.comp", "--target=v3d42", "--spec", "0=16,512", "--spec", "TURNS=1,4"]
        result = self.json(*arguments, status=1)
        first, second = result["shaders"]
        self.assertEqual((first["spec"], second["spec"]), ("0=16 TURNS=1", "0=16 TURNS=4"))
        self.assertLess(first["instructions"], second["instructions"])
        self.assertEqual([error["message"].rpartition(" (with ")[2] for error in result["errors"]],
                         ["0=512 TURNS=1)", "0=512 TURNS=4)"])
        header, *rows = self.tepui(*arguments, status=1).stdout.splitlines()
        self.assertIn("instructions", header)
        self.assertEqual(["TURNS=4" in row for row in rows], [False, True])

    def test_a_sweep_has_no_single_output(self):
        self.tepui("compile", "scale.comp", "--target=a630", "--spec", "1=1,2", "-o", "out", status=2)
        self.assertFalse((self.folder / "out").exists())


class Sources(CommandTest):
    def test_stages_are_linked(self):
        self.write("a.vert", VERTEX)
        self.write("b.frag", FRAGMENT)
        sizes = [self.json("compile", "a.vert", "b.frag", "--target=gfx1030", "-D", f"COLOR={color}")
                 ["shaders"][0]["instructions"] for color in ("shade", "vec4(1)")]
        self.assertLess(sizes[1], sizes[0], "the unread varying is still computed")

    def test_a_folder_goes_on_past_a_failure(self):
        self.write("in/a/broken.comp", "#version 450\nvoid main() { missing(); }\n")
        self.write("in/b/draw.vert", VERTEX)
        self.write("in/b/draw.frag", FRAGMENT.replace("COLOR", "shade"))
        self.write("in/cut.spv", struct.pack("3I", 0x07230203, 0x10000, 0))
        self.write("in/notes.txt", "no shader")
        self.write("in/scale.comp", SCALE)
        result = self.json("compile", "in", "--target=gfx1030", status=1)
        self.assertEqual([row["file"] for row in result["shaders"]],
                         ["in/b/draw.vert", "in/b/draw.frag", "in/scale.comp"])
        self.assertEqual([(row["file"], row["line"]) for row in result["errors"]],
                         [("in/a/broken.comp", 2), ("in/cut.spv", 0)])

    def test_a_depfile_names_every_include(self):
        self.write("src/main.glsl", kernel('#include "near.h"\n#include <far.h>', "b = NEAR + FAR;"))
        self.write("src/near.h", "#define NEAR 1\n")
        self.write("my libs/far.h", "#define FAR 2\nlayout(binding = 0) buffer B { uint b; };\n")
        self.tepui("compile", "src/main.glsl", "--stage=comp", "-I", "my libs", "--target=v3d71", "-o", "main.tepui",
                   "--depfile", "main.d")
        self.assertEqual((self.folder / "main.d").read_text(), "main.tepui: src/main.glsl src/near.h my\\ libs/far.h\n")
        self.tepui("run", "main.tepui", "--buffer", "0.0=zero:4", "--expect", "0.0=u32:3")
        self.assertIn("--stage", self.tepui("compile", "src/main.glsl", "--target=v3d71", status=2).stderr)

    def test_the_target_environment_sets_the_rules(self):
        self.write("vote.comp", kernel("#extension GL_KHR_shader_subgroup_basic : require\n"
                                       "layout(binding = 0) buffer B { uint b; };", "b = uint(subgroupElect());"))
        module = self.json("info", "vote.comp", "--target-env=vulkan1.1")["pipelines"][0]["modules"][0]
        self.assertEqual(module["spirv"], "1.3")
        self.assertIn("SPIR-V 1.3", self.tepui("info", "vote.comp", "--target-env=vulkan1.0", status=1).stderr)
        self.tepui("info", "vote.comp", "--target-env=metal", status=2)

    def test_what_is_lacking_is_refused_by_name(self):
        self.write("a.mesh", "#version 460\nvoid main() {}\n")
        self.write("a.rgen", "#version 460\nvoid main() {}\n")
        self.write("double.comp", kernel("layout(binding = 0) buffer B { double b; };", "b *= b;"))
        self.write("matrix.comp", kernel("#extension GL_NV_cooperative_matrix : require\n"
                                         "#extension GL_KHR_memory_scope_semantics : require\n"
                                         "layout(binding = 0) buffer B { float b[]; };",
                                         "fcoopmatNV<32, gl_ScopeSubgroup, 16, 8> m;"
                                         "coopMatStoreNV(m, b, 0, 8, false);"))
        for file, name in (("a.mesh", "mesh"), ("a.rgen", "ray"), ("double.comp", "64-bit floats"),
                           ("matrix.comp", "cooperative")):
            message = self.tepui("compile", file, "--target=v3d71", status=1).stderr
            self.assertIn(name, message.removeprefix(file).lower())


class Tessellation(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("a.vert", VERTEX)
        self.write("a.tesc", "#version 450\nlayout(vertices = 2) out;\nvoid main() {\n"
                             "gl_out[gl_InvocationID].gl_Position = gl_in[gl_PatchVerticesIn - 1].gl_Position;\n"
                             "gl_TessLevelOuter[gl_InvocationID] = 4; }\n")
        self.write("a.tese", "#version 450\nlayout(isolines) in;\n"
                             "void main() { gl_Position = gl_in[1].gl_Position * gl_TessCoord.x; }\n")

    def test_the_stages_compile_alone_and_together(self):
        for target in "a630", "gfx1030":
            for files in ["a.tesc"], ["a.tese"], ["a.vert", "a.tese"], ["a.vert", "a.tesc", "a.tese"]:
                shaders = self.json("compile", *files, "--target", target, "--validate")["shaders"]
                self.assertTrue(shaders[-1]["stage"].startswith("tessellation"), (target, files))
            self.assertIn("tessellation control", self.tepui("explain", *files, "--target", target).stdout)
        self.assertIn("v3d71 has no tessellation", self.tepui("compile", "a.tese", "--target=v3d71", status=1).stderr)

    def test_the_patch_size_is_part_of_the_key(self):
        text = self.tepui("compile", "a.tesc", "--target=a630", "--print-nir", "--patch-vertices=9").stdout
        self.assertIn("load_indexed_input 8, _", text)
        self.tepui("compile", "a.tesc", "--target=a630", "--patch-vertices=33", status=2)

    def test_info_lists_what_each_stage_states(self):
        pipeline, = self.json("info", "a.tesc", "a.tese")["pipelines"]
        self.assertEqual([module["tessellation"][0] for module in pipeline["modules"]], ["vertices = 2", "isolines"])


class Run(CommandTest):
    def test_floats_are_compared_within_the_tolerance(self):
        self.write("scale.comp", SCALE)
        arguments = ["run", "scale.comp", "--target=v3d42", "--spec", "TURNS=1", "--push", "0.0", "--buffer",
                     "1.3=f32:4"]
        self.assertIn("3", self.tepui(*arguments, "--print", "1.3=f32").stdout.split())
        self.tepui(*arguments, "--expect", "1.3=f32:3.002")
        self.assertIn("3.01", self.tepui(*arguments, "--expect", "1.3=f32:3.01", status=1).stderr)
        self.tepui(*arguments, "--expect", "1.3=f32:3.01", "--tolerance", "0.01")

    def test_images_are_sampled_and_stored(self):
        self.write("mix.comp", kernel("layout(binding = 0) uniform sampler2D source;\n"
                                      "layout(binding = 1, r32f) uniform image2D result;",
                                      "imageStore(result, ivec2(1, 0), textureLod(source, vec2(0.5), 0));"))
        for target in NATIVE_TARGETS:
            self.tepui("run", "mix.comp", "--target", target, "--image", "0.0=r32f:2x1:f32:1,2", "--sampler",
                       "0.0=linear,clamp", "--image", "0.1=r32f:2x1", "--expect", "0.1=f32:0,1.5")

    def test_doubles_keep_all_their_bits(self):
        self.write("double.comp", kernel("layout(binding = 0) buffer B { double b; };\n"
                                         "layout(push_constant) uniform P { double k; };", "b += k;"))
        for target in ("nir", "gfx1030", "a630"):
            printed = self.tepui("run", "double.comp", "--target", target, "--buffer", "0.0=f64:0.1", "--push",
                                 "f64:0.2", "--print", "0.0=f64").stdout
            self.assertIn("0.30000000000000004", printed.split())

    def test_images_have_samples_and_64_bit_texels(self):
        self.write("samples.comp", kernel(
            "#extension GL_EXT_shader_image_int64 : require\n#extension GL_ARB_gpu_shader_int64 : require\n"
            "layout(binding = 0, r64ui) uniform u64image2DMS texels;",
            "imageAtomicAdd(texels, ivec2(1, 0), 1, imageLoad(texels, ivec2(0), 1).x * imageSamples(texels));"))
        for target in ("nir", "gfx1030"):
            self.tepui("run", "samples.comp", "--target", target, "--image", "0.0=r64ui:2x1@2:u64:1,0x90000000,3,4",
                       "--expect", "0.0=u64:1,0x90000000,3,0x120000004")

    def test_unsized_arrays_of_descriptors_take_a_count(self):
        self.write("gather.comp", kernel(
            "#extension GL_EXT_nonuniform_qualifier : require\n"
            "layout(binding = 0) buffer In { float value; } buffers[];\n"
            "layout(binding = 1) uniform sampler2D textures[];\nlayout(binding = 2) buffer Out { float sums[]; };",
            "uint i = gl_LocalInvocationIndex; sums[i] = buffers[nonuniformEXT(2 - i)].value"
            " + texelFetch(textures[nonuniformEXT(i & 1)], ivec2(0), 0).x;", 3))
        self.assertIn("--descriptors 0.0=COUNT", self.tepui("compile", "gather.comp", "--target=a630", status=1).stderr)
        for wrong in ("0=3", "0.0=0", "0.0", "a.b=3", ""):
            self.tepui("compile", "gather.comp", "--target=a630", "--descriptors", wrong, status=2)
        for target in NATIVE_TARGETS:
            self.tepui("run", "gather.comp", "--target", target, "--validate", "--descriptors=0.0=3",
                       "--descriptors=0.1=2", *(f"--buffer=0.0[{i}]=f32:{i + 1}" for i in range(3)),
                       "--image=0.1=r32f:1x1:f32:10", "--image=0.1[1]=r32f:1x1:f32:20", "--buffer=0.2=zero:12",
                       "--expect=0.2=f32:13,22,11")

    def test_exec_refuses_wrong_usage_before_it_looks_for_mesa(self):
        self.write("case.txt", "")
        for words, message in (("--target=r300 -- true", "no simulated device"),
                               ("--target=x -- true", "unknown target"),
                               ("--target=v3d42", "needs a command"), ("--target=v3d42 true", "not expected"),
                               ("--target=v3d42 --compiler=llvm -- true", "unknown compiler"),
                               ("--target=v3d42 --stress=x -- true", "spill-all"),
                               ("--target=v3d42 --compiler=mesa --stress=spill-all -- true", "no stress modes"),
                               ("--target=virgl --summary=case.txt -- cat case.txt", "is an input")):
            self.assertIn(message, self.tepui("exec", *words.split(), status=2).stderr)
        unwritable = self.tepui("exec", "--target=virgl", "--summary=no/folder", "--", "true", status=1)
        self.assertIn("cannot write", unwritable.stderr)


if __name__ == "__main__":
    unittest.main()
