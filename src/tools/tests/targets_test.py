"""The chips' descriptions as the commands show them, and the ways into and out of the middle of a compile."""

import unittest
from pathlib import Path

from harness import CommandTest

KERNEL = """#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[gl_LocalInvocationIndex] = gl_LocalInvocationIndex * 3u; }
"""
DRAW = """[require]
GLSL >= 1.10
[vertex shader]
varying vec4 v;
void main() { gl_Position = gl_Vertex; v = gl_Vertex * gl_Vertex; }
[fragment shader]
varying vec4 v;
void main() { gl_FragColor = step(v, vec4(2.0)); }
[test]
draw rect -1 -1 2 2
probe rgba 1 1 1 1 1 1
"""


class Targets(CommandTest):
    def test_the_manual_has_the_table(self):
        page = (Path(__file__).parents[3] / "docs/targets.md").read_text()
        block = page.split("<!-- targets -->")[1].split("<!-- end -->")[0]
        self.assertEqual(block.strip(), self.tepui("targets").stdout.strip(), "paste what `tepui targets` prints")

    def test_the_stated_workgroup_limit_is_the_one_refused(self):
        self.write("wide.comp", KERNEL.replace("local_size_x = 16", "local_size_x = 16, local_size_y_id = 0"))
        limits = {chip["name"]: chip["limits"]["workgroup_invocations"] for chip in self.json("targets")["targets"]}
        self.assertEqual(limits["v3d42"], 256)
        for name, most in limits.items():
            if most:
                command = ["compile", "--target", name, "wide.comp", "--spec"]
                self.tepui(*command, f"0={most // 16}")
                refused = self.tepui(*command, f"0={most // 16 + 1}", status=1)
                self.assertIn(f"{most + 16} invocations in a workgroup, but {name} allows {most}", refused.stderr)


class Steps(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("k.comp", KERNEL)
        self.write("draw.shader_test", DRAW)

    def test_printed_nir_compiles_to_the_same_code(self):
        def code(target, path):
            self.tepui("compile", "--target", target, path, "-o", "out")
            return self.tepui("disasm", "out").stdout

        for target in ["v3d42", "a630", "gfx1030", "softpipe"]:
            for path in ["k.comp", "draw.shader_test"]:
                self.write("in.NIR", self.tepui("compile", "--target", target, path, "--print-nir").stdout)
                self.assertEqual(code(target, "in.NIR"), code(target, path), f"{target} {path}")

    def test_unfit_nir_is_refused_with_its_place(self):
        def refusal(target, text):
            self.write("in.nir", text)
            return self.tepui("compile", "--target", target, "in.nir", status=1).stderr

        kernel = self.tepui("compile", "--target", "a630", "k.comp", "--print-nir").stdout
        draw = self.tepui("compile", "--target", "a630", "draw.shader_test", "--print-nir").stdout
        self.assertIn(f"in.nir:{len(draw.splitlines()) + 1}:", refusal("a630", draw + "nonsense\n"))
        self.assertIn("in.nir: v3d33 has no compute shaders", refusal("v3d33", kernel))
        self.assertIn("cannot join a pipeline", refusal("a630", draw + kernel))
        vectors = self.tepui("compile", "--target", "softpipe", "draw.shader_test", "--print-nir").stdout
        self.assertIn("a630 takes scalar", refusal("a630", vectors))

    def test_every_command_that_compiles_prints_after_a_pass(self):
        target = ["--target", "a630"]
        for arguments in [["compile", *target, "k.comp"], ["explain", *target, "k.comp"], ["info", "k.comp"],
                          ["run", *target, "k.comp", "--workgroups", "1", "--buffer", "0.0=zero:64"],
                          ["test", *target, "-o", "results", "draw.shader_test"],
                          ["shader-db", *target, "draw.shader_test"], ["fuzz", *target, "--count", "1"],
                          ["opt", "k.comp", "--passes", "optimize"]]:
            result = self.tepui(*arguments, "--print-after", "optimize")
            self.assertRegex(result.stderr, r"--- \w+ shader after optimize\nshader stage=", arguments)
            self.assertNotIn("after optimize", result.stdout)
        result = self.tepui("compile", *target, "k.comp", "--print-after", "nothing")
        self.assertIn("no pass named 'nothing'", result.stderr)

        self.program = self.program.with_name("deqp-tepui")
        result = self.tepui(*target, "--root", ".", "--deqp-case=draw", "--print-after", "optimize")
        self.assertIn("--- fragment shader after optimize", result.stderr)


if __name__ == "__main__":
    unittest.main()
