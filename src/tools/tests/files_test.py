"""No command loses a user's file or its own results, or shows a file that it was not given."""

import os
import resource
import signal
import stat
import subprocess
import time
import unittest

from harness import CommandTest

INCLUDED = "const float k = 2.0;\n"
KERNEL = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "k.glsl"
layout(binding = 0) buffer A { float a; };
layout(binding = 1) buffer B { uint b; };
void main() { a *= k; b += 5u; }
"""
BUFFERS = ["--buffer", "0.0=f32:1", "--buffer", "0.1=u32:0xf0"]
CASE = """[require]
GLSL >= 1.10
[vertex shader passthrough]
[fragment shader]
void main() { gl_FragColor = vec4(0, 1, 0, 1); }
[test]
draw rect -1 -1 2 2
probe rgb 0 0 0 %d 0
"""
GOOD, BAD = CASE % 1, CASE % 0
ENDLESS = GOOD.replace("void main() {", "uniform int stop; void main() { for (gl_FragColor = vec4(0); stop == 0;) "
                       "gl_FragColor += gl_FragCoord; if (stop == 1)")
STATISTICS = "a - FS shader: 10 inst, 3 max-temps\nb - FS shader: 20 inst, 4 max-temps\n"
RADEONSI = ("a - Shader Stats: SGPRS: 16 VGPRS: 8 Code Size: 48 LDS: 0 Scratch: 0 Max Waves: 16 Spilled SGPRs: 0 "
            "Spilled VGPRs: 2 PrivMem VGPRs: 0 PSOutputs: 1 DivergentLoop: 0 (PS, W64)\n")


class FileTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("k.glsl", INCLUDED)
        self.write("a.comp", KERNEL)
        self.write("cases/good.shader_test", GOOD)
        self.write("stats.txt", STATISTICS)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def start(self, *arguments, **options):
        return subprocess.Popen([self.program, *arguments], cwd=self.folder, stderr=subprocess.PIPE, text=True,
                                **options)


class Inputs(FileTest):
    def test_no_command_overwrites_what_it_reads(self):
        self.tepui("compile", "a.comp", "--target", "v3d42", "-o", "a.tepui")
        self.tepui("opt", "a.comp", "-o", "a.nir")
        self.write("in.bin", bytes(4))
        self.write("list.txt", "cases/good.shader_test\n")
        self.write("out/failures.csv", "other,Fail\n")
        self.write("results.csv", "good,Pass,0.1\n")
        self.write("broken.comp", KERNEL.replace("k.glsl", "only.glsl").replace("5u", "oops"))
        self.write("only.glsl", INCLUDED)
        os.symlink("a.comp", self.folder / "link")
        os.link(self.folder / "k.glsl", self.folder / "twin")
        target = ["--target", "v3d42"]
        test = ["test", *target, "-o", "fresh"]
        for victim, arguments in [
            ("a.comp", ["compile", "a.comp", *target, "-o", "./a.comp"]),
            ("a.comp", ["compile", "a.comp", *target, "-o", "link"]),
            ("k.glsl", ["compile", "a.comp", *target, "-o", "twin"]),
            ("k.glsl", ["compile", "a.comp", *target, "-o", "b.tepui", "--depfile", "k.glsl"]),
            ("a.comp", ["explain", "a.comp", *target, "--html", "a.comp"]),
            ("k.glsl", ["explain", "a.comp", *target, "--html", "k.glsl"]),
            ("only.glsl", ["explain", "a.comp", "broken.comp", *target, "--html", "only.glsl"]),
            ("in.bin", ["run", "a.tepui", "--buffer", "0.0=in.bin", "--buffer", "0.1=zero:4", "--dump", "0.0=in.bin"]),
            ("a.tepui", ["run", "a.tepui", *BUFFERS, "--dump", "0.0=a.tepui"]),
            ("a.tepui", ["disasm", "a.tepui", "-o", "a.tepui"]),
            ("a.nir", ["opt", "a.nir", "-o", "a.nir"]),
            ("stats.txt", ["report", "stats.txt", "stats.txt", "--html", "stats.txt"]),
            ("results.csv", ["junit", "--testsuite", "a", "--results", "results.csv", "--output", "results.csv"]),
            ("cases/good.shader_test", [*test, "cases", "--junit", "cases/good.shader_test"]),
            ("list.txt", [*test, "--caselist", "list.txt", "--junit", "list.txt"]),
            ("out/failures.csv", ["test", *target, "-o", "out", "cases", "--baseline", "out/failures.csv"]),
        ]:
            with self.subTest(arguments):
                before = self.read(victim)
                self.assertIn("is an input", self.tepui(*arguments, status=2).stderr)
                self.assertEqual(self.read(victim), before)
        self.assertFalse((self.folder / "b.tepui").exists())

    def test_explain_shows_only_sources_beside_the_module_or_in_include_folders(self):
        self.write("private/secret.glsl", "the hidden text\n" * 9)
        os.mkdir(self.folder / "module")
        os.symlink("../private/secret.glsl", self.folder / "module/link.glsl")
        for name in ["private/secret.glsl", "../private/secret.glsl", self.folder / "private/secret.glsl", "link.glsl"]:
            self.write("module/a.comp", "#version 450\n#extension GL_GOOGLE_cpp_style_line_directive : require\n"
                       f'layout(binding = 0) buffer A {{ float a; }};\n#line 1 "{name}"\nvoid main() {{ a *= 2.0; }}\n')
            explain = ["explain", "module/a.comp", "--target", "v3d42", "--html", "page.html"]
            self.tepui(*explain)
            self.assertNotIn(b"the hidden text", self.read("page.html"), name)
            if name != "link.glsl":
                self.tepui(*explain, "-I", "private")
                self.assertIn(b"the hidden text", self.read("page.html"), name)

    def test_one_bad_place_does_not_cost_the_others_their_results(self):
        os.mkdir(self.folder / "empty")
        os.mkfifo(self.folder / "cases/pipe.comp")
        os.mkfifo(self.folder / "cases/pipe.shader_test")
        result = self.json("compile", "empty", "cases", "a.comp", "--target", "a630", status=1)
        self.assertEqual({shader["stage"] for shader in result["shaders"]}, {"vertex", "fragment", "compute"})
        self.assertEqual([error["file"] for error in result["errors"]], ["empty"])
        self.assertIn("Pass: 1,", self.tepui("test", "--target", "nir", "-o", "out", "cases").stdout)

    def test_a_huge_file_is_refused_unread(self):
        with open(self.folder / "huge.spv", "wb") as file:
            file.truncate(300 << 20)
        self.assertIn("limit of 256 MiB", self.tepui("compile", "huge.spv", "--target", "a630", status=1).stderr)

    def test_the_outside_validator_is_left_out_where_it_would_take_minutes(self):
        self.write("deep.comp", "#version 450\nlayout(binding = 0) buffer A { int a; };\nvoid main() {"
                   + "".join(f"if (a == {i}) a = 1; else " for i in range(900)) + "a = 2; }")
        result = self.tepui("compile", "deep.comp", "--target", "a630", "--validate")
        self.assertIn("validator was not run", result.stderr)

    def test_expect_reads_what_buffer_reads(self):
        self.tepui("run", "a.comp", "--target", "nir", *BUFFERS, "--expect", "0.1=u32:0xf5")
        self.tepui("run", "a.comp", "--target", "nir", *BUFFERS, "--expect", "0.1=u32:0xf6", status=1)

    def test_a_buffer_may_end_inside_a_word(self):
        self.write("tail.comp", "#version 450\n#extension GL_EXT_shader_16bit_storage : require\n"
                   "layout(binding = 0) buffer Storage { uint16_t numbers[]; };\n"
                   "layout(binding = 1) uniform Uniform { uint16_t a, b, c; };\n"
                   "layout(binding = 2) buffer Out { uvec3 found; };\n"
                   "void main() { found = uvec3(uint(numbers[2]), numbers.length(), uint(c)); }")
        buffers = ["--buffer", "0.0=u16:1,2,3", "--buffer", "0.1=u16:4,5,6", "--buffer", "0.2=zero:12"]
        for target in ["v3d42", "v3d71", "a630"]:
            with self.subTest(target):
                self.tepui("run", "tail.comp", "--target", target, *buffers, "--expect", "0.2=u32:3,3,6",
                           "--expect", "0.0=u16:1,2,3")


class Outputs(FileTest):
    def test_a_failed_write_to_stdout_is_an_error(self):
        target = ["--target", "v3d42"]
        for arguments in [["shader-db", *target, "cases"], ["compile", "a.comp", *target, "--json"], ["info", "a.comp"],
                          ["explain", "a.comp", *target], ["report", "stats.txt", "stats.txt"], ["opt", "a.comp"],
                          ["test", *target, "-o", "out", "cases"], ["fuzz", "--target", "nir", "--count", "1"],
                          ["run", "a.comp", *target, *BUFFERS, "--print", "0.0=f32"], ["--help"]]:
            with open("/dev/full", "w") as full:
                for options in [{"stdout": full}, {"preexec_fn": lambda: os.close(1)}]:
                    with self.subTest(arguments), self.start(*arguments, **options) as process:
                        self.assertIn("cannot write to the standard output", process.communicate()[1])
                        self.assertEqual(process.returncode, 1)

    def test_a_file_keeps_its_permissions(self):
        self.write("a.tepui", "old")
        for mode, status in [(0o400, 1), (0o600, 0)]:
            os.chmod(self.folder / "a.tepui", mode)
            self.tepui("compile", "a.comp", "--target", "v3d42", "-o", "a.tepui", status=status)
            self.assertEqual(stat.S_IMODE(os.stat(self.folder / "a.tepui").st_mode), mode)
            self.assertEqual(self.read("a.tepui") == b"old", status == 1)

    def test_all_outputs_are_written_or_none(self):
        self.write("first", "old")
        run = ["run", "a.comp", "--target", "nir", *BUFFERS, "--dump", "0.0=first", "--dump"]
        self.tepui(*run, "0.1=missing/second", status=1)
        self.assertIn("two outputs", self.tepui(*run, "0.1=./first", status=2).stderr)
        self.assertEqual(self.read("first"), b"old")
        self.assertEqual(list(self.folder.glob("*.tmp")), [])

    def test_compile_and_run_assume_the_same_state(self):
        self.write("fetch.comp", "#version 450\nlayout(binding = 0) uniform sampler2D image;\n"
                   "layout(binding = 1) buffer B { float b; };\nvoid main() { b = texelFetch(image, ivec2(0), 0).x; }")
        run = ["--image", "0.0=r32f:1x1:f32:100001", "--buffer", "0.1=zero:4", "--expect", "0.1=f32:100001"]
        self.tepui("compile", "fetch.comp", "--target", "v3d42", "-o", "fetch.tepui")
        self.tepui("run", "fetch.tepui", *run)
        self.write("color.frag", "#version 450\nlayout(location = 0) in vec4 shade;\n"
                   "layout(location = 0) out vec4 color;\nvoid main() { color = shade; }")
        for target, packs in [("v3d42", "vfpack"), ("gfx1030", "pkrtz")]:
            listing = ["compile", "color.frag", "--target", target, "--listing"]
            self.assertNotIn(packs, self.tepui(*listing).stdout)
            self.assertIn(packs, self.tepui(*listing, "--narrow-color-targets").stdout)


class TestRuns(FileTest):
    RUN = ["test", "--target", "nir", "-o", "out", "cases", "--junit", "out.xml"]

    def test_results_survive_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        with self.start(*self.RUN, stdout=writer) as process:
            os.close(writer)
            process.communicate()
        self.assertEqual(process.returncode, 1)
        self.assertIn(b"good,Pass", self.read("out/results.csv"))
        self.assertIn(b'name="good"', self.read("out.xml"))

    def test_an_interrupted_run_leaves_no_earlier_results(self):
        self.tepui(*self.RUN)
        self.write("cases/0.shader_test", BAD)
        for i in range(40):
            self.write(f"cases/endless-{i}.shader_test", ENDLESS)
        with self.start(*self.RUN, "-j", "1", "--timeout", "0.5", stdout=subprocess.DEVNULL) as process:
            while not (self.folder / "out/logs").exists() and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(signal.SIGKILL)
        self.assertEqual(process.returncode, -signal.SIGKILL)
        for name in ["out/results.csv", "out/failures.csv", "out.xml"]:
            self.assertFalse((self.folder / name).exists(), name)

    def test_a_log_that_cannot_be_written_costs_no_result(self):
        self.write("cases/bad.shader_test", BAD)
        with self.start(*self.RUN, stdout=subprocess.PIPE,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))) as process:
            printed, messages = process.communicate()
        self.assertEqual(process.returncode, 1)
        self.assertIn("Pass: 1, Fail: 1", printed)
        self.assertIn("bad.log: cannot write", messages)

    def test_endings_in_any_letter_case_and_odd_names(self):
        self.write("cases/BAD.SHADER_TEST", BAD)
        self.write("cases/end .shader_test", BAD)
        self.write("fails.txt", "# known\r\nother,Fail\r\n")
        self.assertIn("Pass: 1, Fail: 2", self.tepui(*self.RUN, status=1).stdout)
        self.assertIn("BAD.SHADER_TEST", self.tepui("shader-db", "--target", "a630", "cases").stdout)
        self.tepui(*self.RUN, "--baseline", "fails.txt", "--update-baseline")
        self.assertEqual(self.read("fails.txt").count(b"\n"), self.read("fails.txt").count(b"\r\n"))
        self.assertIn("ExpectedFail: 2", self.tepui(*self.RUN, "--baseline", "fails.txt").stdout)


class Reports(FileTest):
    def test_a_file_that_is_cut_short_is_refused(self):
        self.write("cut.txt", STATISTICS.removesuffix(", 4 max-temps\n"))
        self.assertIn("cut.txt:2: the file is cut short", self.tepui("report", "stats.txt", "cut.txt", status=1).stderr)
        self.write("whole.txt", STATISTICS.rstrip())
        self.assertEqual(self.json("report", "stats.txt", "whole.txt")["shaders"], 2)

    def test_no_break_spaces_are_blanks(self):
        self.write("pasted.txt", STATISTICS.replace(" ", "\u00a0"))
        self.assertEqual(self.json("report", "pasted.txt", "stats.txt")["shaders"], 2)

    def test_radeonsi_lines_compare_with_ours(self):
        self.write("mesa.txt", RADEONSI)
        self.write("ours.txt", "a - FS shader: 9 inst, 24 code-size, 8 vgprs, 8 waves, 1 spills, 1 color-outputs\n")
        measures = self.json("report", "mesa.txt", "ours.txt")["measures"]
        self.assertEqual({name: row["total_ratio"] for name, row in measures.items()},
                         {"vgprs": 1, "code-size": 0.5, "waves": 0.5, "spills": 0.5, "color-outputs": 1})


if __name__ == "__main__":
    unittest.main()
