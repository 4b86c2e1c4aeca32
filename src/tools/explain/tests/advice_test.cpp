// Each kind of advice is followed, and must bring what it promised. In each shader, COUNT or EDIT makes the change.
#include "tools/explain/tests/explaining.h"

namespace tepui::tools {
namespace {

constexpr const char* fragment_head = R"(#version 450
layout(binding = 0) uniform sampler2D map;
layout(binding = 1) uniform sampler2D table;
layout(push_constant) uniform Push { int steps; float angle; vec2 turned; vec4 tint; };
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colour;
)";

constexpr const char* compute_head = R"(#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(push_constant) uniform Push { uint steps; };
#define AT gl_GlobalInvocationID.x
)";

const Advice* find_advice(const Findings& findings, AdviceKind kind) {
    const auto found = std::ranges::find(findings.advice, kind, &Advice::kind);
    return found == findings.advice.end() ? nullptr : &*found;
}

class Following : public Explaining {
protected:
    PipelineSource fragment(const std::string& body, unsigned edit = 0) const {
        return load("a.frag", fragment_head + body, edit);
    }
    PipelineSource compute(const std::string& body, unsigned count = 0) const {
        return load("a.comp", compute_head + body, count);
    }

    static testing::AssertionResult advises(const Findings& findings, AdviceKind kind) {
        return testing::AssertionResult(find_advice(findings, kind) != nullptr) << explain_text(report_of(findings));
    }
    // Wherever the advice is given, the edit must make a run faster. It must be given somewhere.
    void expect_faster(AdviceKind kind, const std::string& body,
                       std::span<const char* const> targets = native_targets) const {
        const PipelineSource before = fragment(body, 0), after = fragment(body, 1);
        unsigned advised = 0;
        for (const char* target : targets) {
            if (find_advice(explain(target, before), kind) == nullptr)
                continue;
            ++advised;
            EXPECT_LT(double(run(target, after, {"steps=16"})), 0.9 * double(run(target, before, {"steps=16"})))
                << target;
        }
        EXPECT_NE(advised, 0U);
    }
    static void expect_next_step(const Findings& before, const Findings& after) {
        EXPECT_GE(after.shader.statistics.occupancy, before.next_step.value_or(OccupancyStep{0, ~0U}).occupancy)
            << before.backend->name();
    }
};

constexpr const char* sums = R"(void main() {
    vec4 sum[COUNT];
    for (int i = 0; i < COUNT; ++i) sum[i] = vec4(0.0);
    for (uint k = 0; k < steps; ++k) {
        vec4 factor = data[AT + k];
        for (int i = 0; i < COUNT; ++i) sum[i] = sum[i] * factor + float(i + 1);
    }
    for (int i = 0; i < COUNT; ++i) data[AT * COUNT + i] = sum[i];
})";

TEST_F(Following, MoveAfterLoop) {
    const std::string body = R"(void main() {
    vec4 layers[14], p = at;
    for (int i = 0; i < 14 * (1 - EDIT); ++i) layers[i] = texture(map, at.xy + i);
    for (int i = 0; i < steps; ++i) p += textureLod(table, p.xy, 0.0).x;
    colour = vec4(0.0);
    for (int i = 0; i < 14; ++i) colour += (EDIT == 0 ? layers[i] : texture(map, at.xy + i)) * abs(p.z - i);
})";
    const PipelineSource early = fragment(body, 0), late = fragment(body, 1);
    for (const char* target : native_targets) {
        const Findings before = explain(target, early);
        ASSERT_TRUE(advises(before, AdviceKind::MoveAfterLoop));
        expect_next_step(before, explain(target, late));
    }
}

TEST_F(Following, CutVariable) {
    for (const char* target : native_targets) {
        const Findings before = explain(target, compute(sums, 13));
        ASSERT_TRUE(advises(before, AdviceKind::CutVariable));
        expect_next_step(before, explain(target, compute(sums, 13 - (before.excess + 3) / 4)));
    }
}

TEST_F(Following, CutVariableToStopSpills) {
    const Findings before = explain("v3d42", compute(sums, 18));
    ASSERT_TRUE(before.advice.at(0).text.starts_with("To stop the spills, cut sum"));
    EXPECT_EQ(explain("v3d42", compute(sums, 18 - (before.spill_excess + 3) / 4)).shader.statistics.spills, 0U);
}

TEST_F(Following, CutRegisters) {
    const auto with_variables = [&](unsigned count) {
        std::string start, turn, end;
        for (char name = 'a'; name < char('a' + count); ++name) {
            append_format(start, "vec4 v{0} = vec4(0.0);\n", name);
            append_format(turn, "v{0} = v{0} * factor + {1}.0;\n", name, int(name));
            append_format(end, "data[AT * 16 + {1}] = v{0};\n", name, int(name));
        }
        return explain("v3d42", compute("void main() {\n" + start +
                                        "for (uint k = 0; k < steps; ++k) { vec4 factor = data[AT + k];\n" + turn +
                                        "}\n" + end + "}"));
    };
    const Findings before = with_variables(11);
    ASSERT_TRUE(advises(before, AdviceKind::CutRegisters));
    expect_next_step(before, with_variables(11 - (before.excess + 3) / 4));
}

TEST_F(Following, CutCap) {
    const std::string body = R"(shared float tile[COUNT];
void main() { tile[int(data[0].x)] = AT; barrier(); data[1].x = tile[int(data[2].x)]; })";
    for (const char* target : {"a630", "gfx1030"}) {
        const Findings before = explain(target, compute(body, 8000));
        ASSERT_TRUE(advises(before, AdviceKind::CutCap));
        EXPECT_TRUE(
            contains(before.advice.at(0).text, fmt::format("from 32000 to {} bytes", before.cap->amount_for_more)));
        EXPECT_GT(explain(target, compute(body, before.cap->amount_for_more / 4)).shader.statistics.occupancy,
                  before.shader.statistics.occupancy);
    }
}

TEST_F(Following, BatchAccesses) {
    expect_faster(AdviceKind::BatchAccesses, R"(void main() {
    float sum = 0.0;
    for (int i = 0; i < steps; i += 1 + EDIT) {
        sum += textureLod(map, at.xy + i, 0.0).x;
        if (EDIT == 1) sum += textureLod(map, at.xy + (i + 1), 0.0).x;
    }
    colour = vec4(sum);
})");
}

TEST_F(Following, BreakDependence) {
    expect_faster(AdviceKind::BreakDependence, R"(void main() {
    float index = texture(map, at.xy).x;
    colour = vec4(index * texture(table, EDIT == 0 ? vec2(index) : at.yx).x);
})");
}

TEST_F(Following, AMarchIsNotToldToBatchItsLookups) {
    const PipelineSource march = fragment(R"(void main() {
    colour = at;
    for (int i = 0; i < steps; ++i) colour += textureLod(map, colour.xy, 0.0).x;
})");
    for (const char* target : native_targets) {
        EXPECT_TRUE(explain(target, march).advice.empty()) << target;
        EXPECT_TRUE(explain(target, fragment("void main() { colour = texture(map, at.xy); }")).advice.empty())
            << target;
    }
}

TEST_F(Following, Precompute) {
    const std::string body = R"(void main() {
    vec2 turn = EDIT == 0 ? vec2(cos(angle), sin(angle)) / length(tint) : turned;
    vec4 shade = EDIT == 0 ? pow(normalize(tint), vec4(2.2)) : tint;
    colour = shade * (at * turn.x + at.yxwz * turn.y);
})";
    expect_faster(AdviceKind::Precompute, body);
    for (const char* target : {"v3d71", "gfx1030", "softpipe"}) {
        const Findings before = explain(target, fragment(body, 0));
        ASSERT_TRUE(advises(before, AdviceKind::Precompute));
        const auto whole = double(before.flow.whole.cycles);
        EXPECT_NEAR(whole - double(explain(target, fragment(body, 1)).flow.whole.cycles),
                    double(before.uniform_work.saving), 0.1 * whole)
            << target;
    }
    // Adreno's preamble does it once for a draw.
    EXPECT_FALSE(advises(explain("a630", fragment(body, 0)), AdviceKind::Precompute));
}

TEST_F(Following, UseFloats) {
    constexpr const char* with_doubles[] = {"a630", "gfx1030"};
    expect_faster(AdviceKind::UseFloats, R"(#if EDIT == 0
#define real double
#else
#define real float
#endif
void main() {
    real x = at.x, y = at.y;
    for (int i = 0; i < steps; ++i) { real next = x * x - y * y + at.x; y = 2 * x * y + at.y; x = next; }
    colour = vec4(x);
})",
                  with_doubles);
}

TEST_F(Following, IndexByConstants) {
    const std::string body = R"(void main() {
    vec4 table[24];
    for (int i = 0; i < 24; ++i) table[i] = data[AT + i];
    data[AT] = table[EDIT == 0 ? AT % 24 : 5];
})";
    for (const char* target : {"v3d42", "gfx1030"}) {
        ASSERT_TRUE(advises(explain(target, compute(body, 0)), AdviceKind::IndexByConstants));
        EXPECT_EQ(explain(target, compute(body, 1)).shader.statistics.scratch_bytes, 0U);
    }
}

TEST_F(Following, ShortenChain) {
    const std::string body =
        "void main() { colour = at; for (int i = 0; i < COUNT; ++i) colour = texture(map, colour.xy); }";
    for (const char* target : {"i915", "r300"}) {
        const Findings before = explain(target, fragment(body, 6));
        ASSERT_TRUE(advises(before, AdviceKind::ShortenChain));
        EXPECT_TRUE(contains(before.advice.at(0).text, "chain of 6 dependent lookups to 4"));
        EXPECT_EQ(explain(target, fragment(body, 4)).facts().refusal, "");
    }
}

TEST_F(Following, MeetLimit) {
    const std::string body =
        "void main() { colour = at; for (int i = 0; i < COUNT; ++i) colour = colour * colour.yzwx + at; }";
    const Findings before = explain("i915", fragment(body, 80));
    ASSERT_TRUE(advises(before, AdviceKind::MeetLimit));
    const LimitUse& use =
        *std::ranges::find_if(before.facts().limits, [](const LimitUse& row) { return row.used > row.limit; });
    EXPECT_EQ(explain("i915", fragment(body, 80 - (use.used - use.limit))).facts().refusal, "");
}

} // namespace
} // namespace tepui::tools
