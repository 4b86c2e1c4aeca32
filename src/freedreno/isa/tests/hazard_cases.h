// Programs on the edge of each hazard rule, for the validator and the simulator. They read r0.xyz only.
#pragma once

#include <string>

namespace tepui::adreno {

struct HazardCase {
    const char* before;
    const char* enough;
    const char* too_little;
    const char* after;
    const char* complaint;

    std::string program(const char* between) const {
        return std::string(before) + "\n" + between + "\n" + after + "\nend";
    }
};

inline constexpr HazardCase hazard_cases[] = {
    {"add.u r1.x, r0.x, 1", "(rpt2)nop", "(rpt1)nop", "add.u r1.y, r1.x, 1", "delay"},
    {"add.f r1.x, r0.x, r0.x", "(rpt5)nop", "(rpt4)nop", "rcp r1.y, r1.x", "delay"},
    {"mul.f r1.x, r0.x, r0.x", "nop", "", "mad.f32 r1.y, r0.x, r0.x, r1.x", "delay"},
    {"sub.u r1.x, r0.x, 1", "(rpt2)nop", "(rpt1)nop", "sel.b32 r1.y, r0.x, r0.x, r1.x", "delay"},
    {"or.b r1.x, r0.x, 1", "(rpt5)nop", "(rpt4)nop", "mov.u16u16 hr4.x, hr2.y", "delay"},
    {"(rpt2)mov.u32u32 r1.x, 0", "(rpt1)nop", "nop", "add.u r2.x, r1.y, 1", "delay"},
    {"cmps.u.lt p0.x, r0.x, 0", "(rpt5)nop", "(rpt4)nop", "br p0.x, #1", "delay"},
    {"mova a0.x, 0", "(rpt5)nop", "(rpt4)nop", "mov.u32u32 r1.x, r<a0.x + 1>", "delay"},
    {"xor.b r1.x, r0.x, 1\n(rpt1)nop", "nop", "sqrt r2.x, r0.x", "add.u r1.y, r1.x, 1", "delay"},
    {"rcp r1.x, r0.x", "(ss)nop", "(sy)nop", "add.f r1.y, r1.x, r1.x", "(ss)"},
    {"rsq r1.x, r0.x", "(ss)nop", "(sy)nop", "mov.u32u32 r0.x, 0", "(ss)"},
    {"ldl.u32 r1.x, l[r0.y], 1", "(ss)nop", "(sy)nop", "mov.u32u32 r1.x, 0", "(ss)"},
    {"ldp.u32 r1.x, p[r0.y], 2", "(sy)nop", "(ss)nop", "mov.u32u32 r2.x, r1.y", "(sy)"},
    {"ldp.u32 r1.x, p[r0.y], 1", "(sy)nop", "nop", "mov.u32u32 r0.y, 0", "(ss)"},
    {"stp.u32 p[r0.y], r0.x, 1", "(ss)nop", "(sy)nop", "mov.u32u32 r0.x, 0", "(ss)"},
    {"stc.u32 c[4], r0.y, 1", "(ss)nop", "(sy)nop", "mov.u32u32 r1.x, c1.x", "(ss)"},
    {"mova1 a1.x, 16\n(rpt5)nop\nldc.1.k.imm c[a1.x], 0, 0", "(sy)nop", "(ss)nop", "mov.u32u32 r1.x, c4.x", "(sy)"},
    {"mova1 a1.x, 16", "(rpt5)nop", "(rpt4)nop", "ldc.1.k.imm c[a1.x], 0, 0", "delay"},
    {"shfl.xor.u32 r1.x, r0.x, 1", "(ss)nop", "(sy)nop", "mov.u32u32 r2.x, r1.x", "(ss)"},
    {"gat.u32u32 r1.x, r0.z, r0.y, r0.x, r0.x", "(rpt2)nop", "(rpt1)nop", "add.u r2.x, r1.w, 1", "delay"},
    {"mov.u32u32 r49.x, r0.y", "(ss)nop", "(rpt5)nop", "mov.u32u32 r1.x, r49.x", "(ss)"},
    {"bar.g", "nop\n(sy)(ss)nop", "nop\n(sy)nop", "mov.u32u32 r1.x, 0", "(ss)"},
    {"fence.r.w", "(sy)(ss)nop", "(ss)nop", "mov.u32u32 r1.x, 0", "(sy)"},
};

} // namespace tepui::adreno
