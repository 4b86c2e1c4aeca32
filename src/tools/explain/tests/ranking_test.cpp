// Whether the estimate tells an author what running the shader would: which of two versions is the faster. Each file in
// edits/ is a shader whose macro EDIT makes one change to it.
#include "tools/explain/tests/explaining.h"
#include "util/print.h"

namespace tepui::tools {
namespace {

using Ranking = Explaining;

struct Version {
    uint64_t estimated = 0;
    uint64_t counted = 0;
};

struct Score {
    unsigned ranked = 0;
    std::vector<std::string> wrong;

    // An edit that the compiler undoes leaves nothing to rank.
    void add(const std::string& name, const Version& before, const Version& after) {
        ranked += after.counted != before.counted || after.estimated != before.estimated ? 1 : 0;
        if ((after.estimated <=> before.estimated) != (after.counted <=> before.counted))
            wrong.push_back(fmt::format("{} (estimated {} -> {}, run {} -> {})", name, before.estimated,
                                        after.estimated, before.counted, after.counted));
    }
};

TEST_F(Ranking, EditsAreRankedAsRunningThemDoes) {
    constexpr const char* targets[] = {"v3d71", "a630", "gfx1030"};
    // The estimate is not told these, so it has to guess `count`.
    const std::vector<std::string> uniforms{"time=0.7", "size=16,16", "count=3"};
    Score scores[std::size(targets)];
    for (const std::string name : {"marcher.frag", "bloom.frag", "lights.frag", "clouds.frag"}) {
        const std::string text = read_text_file(TEPUI_SOURCE_DIR "/src/tools/explain/tests/edits/" + name);
        const auto has_edit = [&](unsigned edit) {
            return contains(text, fmt::format("EDIT == {} ", edit)) || contains(text, fmt::format("EDIT != {} ", edit));
        };
        Version originals[std::size(targets)];
        for (unsigned edit = 0; edit == 0 || has_edit(edit); ++edit) {
            const PipelineSource source = load(name, text, edit);
            for (size_t i = 0; i < std::size(targets); ++i) {
                const Version version{explain(targets[i], source).flow.whole.cycles, run(targets[i], source, uniforms)};
                if (edit == 0)
                    originals[i] = version;
                else
                    scores[i].add(fmt::format("{} {}", name, edit), originals[i], version);
            }
        }
    }
    for (size_t i = 0; i < std::size(targets); ++i) {
        const Score& score = scores[i];
        print_out("{}: {} of {} edits are ranked as running them does; not: {}\n", targets[i],
                  score.ranked - score.wrong.size(), score.ranked, join(score.wrong, ", "));
        EXPECT_GE(score.ranked, 30U) << targets[i];
        EXPECT_LE(10 * score.wrong.size(), score.ranked) << targets[i];
    }
}

constexpr const char* loops = R"(#version 450
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) uniform sampler2D map;
layout(push_constant) uniform Push { int steps; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() {
    vec2 at = uv;
    for (int i = 0; i < 300; ++i) at += textureLod(map, at, 0.0).xy;
    for (int i = 0; i < steps; i += 2) at = sin(at.yx);
    for (int i = 0; i < 800 && at.x < 900.0; ++i) at = at * 1.01 + sqrt(abs(at.yx));
    while (at.y > 1.0) at = at * 0.5;
    int n = 0; do at = cos(at.yx); while (++n < 270);
    [[dont_unroll]] for (int i = 0; i < 40; ++i)
        for (int k = 0; k < i; ++k) at = fract(at.yx * 1.7);
    colour = at.xyxy;
})";

TEST_F(Ranking, LoopsSayHowTheirTurnsAreKnown) {
    const PipelineSource source = load("loops.frag", loops);
    for (const char* target : {"v3d42", "a630", "gfx1030", "softpipe"}) {
        const Findings findings = explain(target, source);
        std::map<uint32_t, std::string> found;
        for (const CodeLoop& loop : findings.flow.loops)
            found[loop.line.line()] =
                fmt::format("{} {}", loop.source.trips.turns, basis_name(loop.source.trips.basis));
        const std::map<uint32_t, std::string> expected{{9, "300 counted"}, {10, "8 guessed"},   {11, "700 at_most"},
                                                       {12, "16 guessed"}, {13, "270 counted"}, {14, "40 counted"},
                                                       {15, "20 guessed"}};
        EXPECT_EQ(found, expected) << target;
        EXPECT_TRUE(contains(explain_text(report_of(findings)), "guessed: taking steps as 16")) << target;
    }
}

TEST_F(Ranking, AGivenUniformIsCounted) {
    const UniformValues thirty = [](const Interface&, std::span<uint8_t> block) {
        std::memcpy(block.data(), "\x1e\0\0", 4);
    };
    const std::vector<CodeLoop> all =
        explain_pipeline(find_backend("a630"), load("loops.frag", loops), {}, thirty).at(0).flow.loops;
    const auto loop = std::ranges::find(all, 10U, [](const CodeLoop& entry) { return entry.line.line(); });
    ASSERT_NE(loop, all.end());
    EXPECT_EQ(loop->source.trips.turns, 15U);
    EXPECT_EQ(loop->source.trips.basis, TripBasis::Counted);
}

} // namespace
} // namespace tepui::tools
