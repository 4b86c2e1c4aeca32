"""Small types and subgroups: each native target against the unoptimised interpreter, and the instructions it uses."""

import random
import re
import struct
import unittest
from pathlib import Path

from harness import NATIVE_TARGETS, CommandTest

HEADER = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = %d) in;
layout(binding = 0) readonly buffer H { float16_t h[]; };
layout(binding = 0) readonly buffer H4 { f16vec4 h4[]; };
layout(binding = 1) readonly buffer U { uint u[]; };
layout(binding = 1) readonly buffer S { int16_t s[]; };
layout(binding = 1) readonly buffer B { uint8_t b[]; };
layout(binding = 2) buffer OH { float16_t all_oh[][128]; };
layout(binding = 2) buffer OH4 { f16vec4 all_oh4[][32]; };
layout(binding = 2) buffer OU { uint all_ou[][64]; };
layout(binding = 2) buffer OS { int16_t all_os[][128]; };
layout(binding = 2) buffer OB { uint8_t all_ob[][256]; };
layout(push_constant) uniform Push { uint turns; float scale; };
shared f16vec2 pairs[16];
shared float16_t singles[16];
shared uint8_t bytes[64];
"""
ACCUMULATE = "for (uint k = 0; k < turns; ++k) x += h4[i + k] * y.x; oh4[i] = x;"
# The inputs are small multiples of 1/4, so that fusing changes no result.
FLOATS = [
    "oh4[i] = x * y + z;",
    "oh4[i] = -x * y.wwxx - abs(z) + f16vec4(1, -2, 0.5, 3);",
    "oh4[i] = max(min(x, y.yxwz), -z) * float16_t(scale);",
    "oh4[i] = clamp(x, 0.hf, 1.hf) + floor(y) * sign(z) + fract(x) - ceil(z) + trunc(y) + roundEven(x);",
    "oh4[i] = mix(x, y * z, lessThan(x, z)) + f16vec4(greaterThanEqual(y, z)) + f16vec4(equal(x, y));",
    "oh4[i] = f16vec4(vec4(x) * vec4(y) + scale) / 4.hf + f16vec4(s[i] >> 12, b[i] & 7u, int(u[i]) >> 29, i);",
    "ou[i] = uint(int(x.x * y.y)) + uint(abs(z.z)) + floatBitsToUint(float(x.w + y.w)) + packFloat2x16(z.yx + 9.hf);",
    "oh[3 * i] = h[i] + 9.hf; oh[3 * i + 1] = h[i + 1] + 9.hf; oh[3 * i + 2] = -h[5 * i];",
    "oh[2 * i + 1] = x.x + y.x; oh[2 * i] = x.y * z.w; oh[64 + 2 * i] = x.z - y.z;",
    ACCUMULATE,
    "for (uint k = 0; k < (u[i] & 7); ++k) { x = x.yzwx + y; if (x.x > z.x) break; y.xy -= z.zw; } oh4[i] = x + y;",
    "f16vec2 sum; for (uint k = 0; k < turns; ++k) sum = (k == 0 ? y.zw : sum) + h4[k].xy; oh4[i] = sum.xyyx;",
    "[[dont_flatten]] if (x.x < y.x) x.xy = h4[u[i] & 31].zw * z.xy; else x.yz = y.xx; oh4[i] = x - z;",
    "pairs[i] = x.xy + y.zw; singles[i] = z.x; barrier(); oh4[i] = f16vec4(pairs[15 - i] * singles[i ^ 1], pairs[3]);",
    "float16_t t[24]; for (uint k = 0; k < 24; ++k) t[k] = h[i + k] + x.x;"
    "t[u[i] % 24] *= y.y; oh[i] = t[u[i + 1] % 24];",
    "oh4[i] = f16vec4(float16_t(scale) * float16_t(turns) + float16_t(scale), -float16_t(scale), x.xy);",
]
# More halves are live than a630 has half registers.
CROWDED = (
    "f16vec4 t[60]; [[unroll]] for (uint k = 0; k < 60; ++k) t[k] = h4[i + k];"
    "for (uint n = 0; n < turns; ++n) [[unroll]] for (uint k = 0; k < 60; ++k) t[k] = max(t[k], t[(k + 7) % 60] - y);"
    "[[unroll]] for (uint k = 0; k < 60; ++k) x += t[k]; oh4[i] = x;")
INTEGERS = [
    "for (uint k = 0; k < 4; ++k) ob[4 * i + k] = b[4 * i + 3 - k] + b[4 * i + 65 + k];",
    "ob[4 * i] = b[i]; ob[4 * i + 1] = b[i + 1]; ob[4 * i + 3] = b[i + 2];",
    "os[2 * i] = s[2 * i + 1] / int16_t(7); os[2 * i + 1] = u[i] > u[0] ? s[2 * i] >> 3 : int16_t(-5);",
    "os[2 * i] = s[i]; ou[i] += 3; os[2 * i + 1] = os[2 * i];",
    "for (uint k = 0; k < 4; ++k) bytes[4 * i + k] = b[i + k]; barrier();"
    "ou[i] = bytes[63 - i] * bytes[4 * (i ^ 1) + 2];",
]
SUBGROUPS = [
    "ou[i] = subgroupAdd(u[i]) ^ subgroupMul(u[i] | 1) ^ subgroupMin(int(u[i])) ^ subgroupClusteredMax(u[i], 4);",
    "ou[i] = subgroupInclusiveAdd(u[i]) ^ subgroupExclusiveMax(int(u[i])) ^ subgroupExclusiveAnd(u[i] | u[i + 1]);",
    "oh4[i] = f16vec4(subgroupAdd(float(x.x)), subgroupMax(float(x.y)), subgroupInclusiveMin(float(x.z)), 1);",
    "ou[i] = subgroupBallot(x.x < y.x).x + 65536 * (uint(subgroupElect()) + 2 * uint(subgroupAny(i == 5))"
    " + 4 * uint(subgroupAll(i != 5)) + 8 * uint(subgroupOr(i == 0)) + 16 * uint(subgroupShuffle(x.x < y.y, 7)));",
    "ou[i] = subgroupBroadcastFirst(u[i]) + subgroupShuffle(u[i], 6 + i % 4) + subgroupBroadcast(u[i], 9);",
]


def shader(bodies, invocations=16):
    """Workgroup N runs body N, which has 256 bytes of the output to itself."""
    text = HEADER % invocations + "void main() {\n    uint i = gl_LocalInvocationIndex;\n"
    for number, body in enumerate(bodies):
        body = re.sub(r"\b(oh4|oh|ou|os|ob)\[", rf"all_\1[{number}][", body)
        text += f"if (gl_WorkGroupID.x == {number}) {{ f16vec4 x = h4[i], y = h4[16 + i], z = h4[32 + i]; {body} }}\n"
    return text + "}\n"


class SmallTypes(CommandTest):
    def setUp(self):
        super().setUp()
        chance = random.Random(1)
        self.write("halves", struct.pack("320e", *(chance.randint(-12, 12) / 4 or 1 for _ in range(320))))
        self.write("words", chance.randbytes(256))

    def outputs(self, bodies, target, *options):
        self.tepui("run", "case.comp", "--target", target, "--validate", "--push=5,0.5", f"--workgroups={len(bodies)}",
                   "--buffer=0.0=halves", "--buffer=0.1=words", f"--buffer=0.2=zero:{256 * len(bodies)}",
                   "--dump=0.2=output", *options)
        content = (self.folder / "output").read_bytes()
        return [struct.unpack_from("128e" if "oh" in body else "64I", content, 256 * number)
                for number, body in enumerate(bodies)]

    def check(self, bodies, invocations=16):
        self.write("case.comp", shader(bodies, invocations))
        expected = self.outputs(bodies, "nir-unoptimized")
        self.assertTrue(all(map(any, expected)))
        for target in NATIVE_TARGETS:
            for options in ([], ["--stress=spill-all"], ["--stress=tight-registers,skip-optimistic-ra"]):
                for body, got, wanted in zip(bodies, self.outputs(bodies, target, *options), expected):
                    self.assertEqual(got, wanted, f"{target} {options}: {body}")

    def test_half_floats_and_narrow_integers(self):
        self.check(FLOATS + INTEGERS)
        self.check([CROWDED])

    def test_half_floats_in_a_draw(self):
        case = str(Path(__file__).resolve().with_name("half_floats.shader_test"))
        for target in NATIVE_TARGETS:
            result = self.tepui("test", case, "--target", target, "--validate", "--no-skips", "-j1", "-o", target)
            self.assertIn("Pass: 1,", result.stdout)

    def test_subgroups(self):
        bodies = SUBGROUPS + [f"if (i != 0 && i != 5) {{ {body} }}" for body in SUBGROUPS]
        bodies += [f"for (uint k = 0; k < 1 + i / 6 % 2; ++k) {{ {body} }}" for body in SUBGROUPS[:3]]
        self.check(bodies)
        self.check(bodies, invocations=13)

    def test_the_hardware_has_its_own_instructions(self):
        for target, body, wanted, unwanted in [
            ("gfx1030", "oh4[i] = x * y + z;", "v_pk_fma_f16", "v_fma_mix|v_cvt|short"),
            ("gfx1030", ACCUMULATE, "v_pk_fma_f16", "v_fma_mix|v_cvt|v_lshrrev"),
            ("gfx1030", "pairs[i] = x.xy; barrier(); oh4[i] = f16vec4(pairs[i & 7], pairs[(i & 7) + 1]);", "ds_read2",
             "u16"),
            ("a630", ACCUMULATE, r"mad\.f16 hr", "f16f32|f32f16"),
            ("a630", "singles[i] = x.x; barrier(); ou[i] = uint(singles[i ^ 1]);", r"stl\.u16", "atomic"),
            ("v3d71", "ou[i] = subgroupAdd(u[i]) + subgroupBallot(x.x < y.x).x;", "(?s)shuffle.*ballot|ballot.*shuffle",
             "tmuwt.*tmuwt"),
        ]:
            self.write("case.comp", shader([body]))
            listing = self.tepui("compile", "case.comp", "--target", target, "--listing").stdout
            self.assertRegex(listing, wanted)
            self.assertNotRegex(listing, unwanted)


if __name__ == "__main__":
    unittest.main()
