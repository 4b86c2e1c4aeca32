"""Memory that is aliased, volatile or waited for is read as often, and as late, as the source says."""

import struct
import unittest

from harness import NATIVE_TARGETS, CommandTest

HEAD = "#version 450\nlayout(local_size_x = 1) in;\n"
ALIASED = HEAD + """layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 0) writeonly buffer Out { uint dst[]; };
layout(push_constant) uniform Push { int n; };
void main() { %s }
"""
SPIN = HEAD + """%s
layout(binding = 1) buffer Result { uint result; };
void main() { while (%s == 0u) {} result = 1u; }
"""
VOLATILE_TEXEL = """#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(binding = 0, r32ui) volatile coherent uniform uimage2D image;
layout(binding = 1) buffer Out { uint first, second; };
void main() { uint a = imageLoad(image, ivec2(0)).x, b = imageLoad(image, ivec2(0)).x; first = a; second = b; }
"""


def instruction(opcode, *operands):
    words = []
    for operand in operands:
        if isinstance(operand, str):
            text = operand.encode().ljust(len(operand) // 4 * 4 + 4, b"\0")
            words += struct.unpack(f"<{len(text) // 4}I", text)
        else:
            words.append(operand)
    return [(len(words) + 1) << 16 | opcode, *words]


class MemoryModel(CommandTest):
    def test_a_readonly_block_sees_writes_through_another(self):
        for body, before, after in [
            ("for (int i = 0; i < 3; i++) dst[i + 1] = src[i] + 1u;", "1,0,0,0", "1,2,3,4"),
            ("for (int i = 0; i < n; i++) dst[i + 1] = src[i] + src[1];", "1,0,0,0", "1,1,2,3"),
            ("uint a = src[0], b = src[1]; dst[1] = 9u; dst[0] = b; if (n > 0) dst[3] = a;", "1,2,0,0", "2,9,0,1"),
        ]:
            self.write("a.comp", ALIASED % body)
            for target in [*NATIVE_TARGETS, "softpipe"]:
                with self.subTest(body=body, target=target):
                    self.tepui("run", "a.comp", "--target", target, "--push", "3", "--buffer", f"0.0=u32:{before}",
                               "--expect", f"0.0=u32:{after}")

    def test_restrict_frees_the_loads(self):
        self.write("a.comp", ALIASED.replace("readonly", "restrict readonly") % "dst[0] = 1u; dst[1] = src[n];")
        text = self.tepui("compile", "a.comp", "--target", "a630", "--print-nir").stdout
        self.assertRegex(text, "load_ssbo.*reorderable")

    def test_a_loop_that_only_waits_is_kept(self):
        for declaration, word in [("layout(binding = 0) coherent volatile buffer B { uint ready; };", "ready"),
                                  ("layout(binding = 0, r32ui) coherent uniform uimage2D b;",
                                   "imageLoad(b, ivec2(0)).x")]:
            self.write("spin.comp", SPIN % (declaration, word))
            for target in [*NATIVE_TARGETS, "softpipe"]:
                for ready, status in [(0, 1), (1, 0)]:
                    bound = ["--buffer", f"0.0=u32:{ready}"] if word == "ready" else ["--image",
                                                                                      f"0.0=r32ui:1x1:u32:{ready}"]
                    result = self.tepui("run", "spin.comp", "--target", target, *bound, "--buffer", "0.1=zero:4",
                                        "--step-limit", "2000", status=status)
                    self.assertEqual("step limit" in result.stderr, ready == 0, target)

    def test_a_volatile_texel_is_read_each_time(self):
        self.write("a.comp", VOLATILE_TEXEL)
        listing = self.tepui("compile", "a.comp", "--target", "gfx1030", "--listing").stdout
        self.assertEqual(sum("image_load" in line and " glc" in line for line in listing.splitlines()), 2)

    def test_non_semantic_instructions_may_refer_forward(self):
        main, void, function, notes, note, later = range(1, 7)
        words = [0x07230203, 0x10300, 0, 9, 0, *instruction(17, 1), *instruction(11, notes, "NonSemantic.Example"),
                 *instruction(14, 0, 1), *instruction(15, 5, main, "main"), *instruction(16, main, 17, 1, 1, 1),
                 *instruction(19, void), *instruction(4433, void, note, notes, 1, later),
                 *instruction(33, function, void), *instruction(54, void, main, 0, function), *instruction(248, 7),
                 *instruction(4433, void, 8, notes, 1, later), *instruction(12, void, later, notes, 2),
                 *instruction(253), *instruction(56)]
        self.write("a.spv", struct.pack(f"<{len(words)}I", *words))
        self.assertEqual(self.json("compile", "a.spv", "--target", "a630")["errors"], [])


if __name__ == "__main__":
    unittest.main()
