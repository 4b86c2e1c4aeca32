// Quads are tested one after another, straight on memory, so several of them may cover the same pixel.
#include "runtime/draw/depth_output.h"

#include <cstring>

#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::runtime {
namespace {

// Turns a float's bits into a word that orders like a signed integer even if it is negative, and back.
uint32_t flip_negative(uint32_t bits) {
    return select_bits(int32_t(bits) < 0, 0x80000000 - bits, bits);
}

} // namespace

DepthOutput::DepthOutput(Memory& memory, const DrawState& state) : memory_(memory), state_(state), tests_(state.tests) {
    tests_.tests_stencil &= state.stencil.has_value();
    if (!state.depth) {
        tests_.depth_compare = Compare::Always;
        tests_.writes_depth = tests_.tests_bounds = false;
        return;
    }
    uses_depth_ = tests_.uses_depth();
    const LayoutInfo& layout = state.depth->texture.format.info();
    TEPUI_CHECK(layout.bits[0] >= 16);
    format_ = layout.bits[0] == 16   ? DepthFormat::Unorm16
              : layout.bits[0] == 24 ? DepthFormat::Unorm24
                                     : DepthFormat::Float32;
    first_depth_byte_ = layout.lowest[0] / 8;
    tests_.least_depth = flip_negative(tests_.least_depth);
    tests_.most_depth = flip_negative(tests_.most_depth);
}

bool DepthOutput::failure_is_silent() const {
    const auto keeps = [](const StencilState& face) {
        return face.write_mask == 0 || (face.on_fail == StencilOp::Keep && face.on_depth_fail == StencilOp::Keep);
    };
    return !tests_.tests_stencil || (keeps(tests_.front) && keeps(tests_.back));
}

QuadWords DepthOutput::fragment_depths(const FragmentQuad& quad, unsigned sample, const uint32_t* from_shader) const {
    const DrawViewport& viewport = state_.setup.viewports[quad.primitive->viewport];
    DepthAdjustment adjustment{0, viewport.least_depth, viewport.most_depth};
    if (format_ != DepthFormat::Float32)
        adjustment = {0, std::clamp(adjustment.least, 0.0, 1.0), std::clamp(adjustment.most, 0.0, 1.0)};
    std::array<float, 4> depths;
    if (from_shader != nullptr) {
        std::memcpy(depths.data(), from_shader, sizeof depths);
    } else {
        const SamplePattern& pattern = state_.setup.rules.samples;
        const WindowPoint place = pattern.count == state_.samples ? pattern.positions[sample] : WindowPoint{0.5, 0.5};
        depths = quad.primitive->planes.z.at(QuadPlaces::at(quad.x, quad.y, place));
        adjustment.offset = quad.primitive->depth_offset;
    }
    if (format_ != DepthFormat::Float32)
        return encode_depths(format_, depths, adjustment);
    QuadWords words;
    for (unsigned lane = 0; lane < 4; ++lane)
        words[lane] = flip_negative(
            as_bits(float(std::min(std::max(adjustment.least, depths[lane] + adjustment.offset), adjustment.most))));
    return words;
}

QuadWords DepthOutput::load_depths(const QuadTexels& texels, size_t first) const {
    QuadWords words{};
    for (unsigned lane = 0; lane < 4; ++lane) {
        if (format_ == DepthFormat::Unorm16)
            std::memcpy(&words[lane], texels[first + lane], 2);
        else
            std::memcpy(&words[lane], texels[first + lane], 4);
    }
    for (uint32_t& word : words)
        word = format_ == DepthFormat::Float32 ? flip_negative(word) : word >> 8 * first_depth_byte_ & 0xffffff;
    return words;
}

void DepthOutput::store_depths(const QuadTexels& texels, size_t first, const QuadWords& words, unsigned lanes) const {
    for_each_bit(lanes, [&](unsigned lane) {
        const uint32_t word = flip_negative(words[lane]);
        uint8_t* const to = texels[first + lane] + first_depth_byte_;
        switch (format_) {
        case DepthFormat::Float32: std::memcpy(to, &word, 4); break;
        case DepthFormat::Unorm24: std::memcpy(to, &word, 3); break;
        case DepthFormat::Unorm16: std::memcpy(to, &word, 2); break;
        }
    });
}

unsigned DepthOutput::test_with_references(const FragmentQuad& quad, unsigned lanes, const uint32_t* references,
                                           const QuadWords& fragment, QuadWords& depth, QuadWords& stencil) const {
    DepthStencilState tests = tests_;
    unsigned passed = 0;
    for_each_bit(lanes, [&](unsigned lane) {
        tests.front.reference = tests.back.reference = uint8_t(references[lane]);
        passed |= test_depth_stencil(tests, quad.primitive->front_facing, 1U << lane, fragment, depth, stencil);
    });
    return passed;
}

void DepthOutput::test(std::span<FragmentQuad> quads, const FragmentOutputs* outputs, bool updates) const {
    const bool has_depths = outputs != nullptr && state_.shader.writes_depth;
    const bool has_references = outputs != nullptr && state_.shader.writes_stencil;
    QuadTexels depths, stencils;
    for (unsigned sample = 0; sample < state_.samples; ++sample) {
        const QuadCoverage stands_for = coverage_of_stored_sample(state_, sample);
        if (uses_depth_)
            depths.find(memory_, *state_.depth, quads, sample, stands_for);
        if (tests_.tests_stencil)
            stencils.find(memory_, *state_.stencil, quads, sample, stands_for);
        const auto test_quad = [&](FragmentQuad& quad, size_t first) {
            const unsigned lanes = covered_lanes(quad.coverage & stands_for);
            QuadWords fragment{}, depth{}, stencil{};
            if (uses_depth_) {
                fragment = fragment_depths(quad, sample, has_depths ? &outputs->depth[first] : nullptr);
                depth = load_depths(depths, first);
            }
            for (unsigned lane = 0; tests_.tests_stencil && lane < 4; ++lane)
                stencil[lane] = stencils[first + lane][state_.stencil_byte];
            const unsigned passed =
                has_references
                    ? test_with_references(quad, lanes, &outputs->stencil[first], fragment, depth, stencil)
                    : test_depth_stencil(tests_, quad.primitive->front_facing, lanes, fragment, depth, stencil);
            quad.coverage &= ~stands_for | passed * first_lane_samples;
            if (updates && tests_.writes_depth)
                store_depths(depths, first, depth, passed);
            for (unsigned lane = 0; updates && tests_.tests_stencil && lane < 4; ++lane)
                stencils[first + lane][state_.stencil_byte] = uint8_t(stencil[lane]);
        };
        vectorized([&] {
            for (size_t q = 0; q < quads.size(); ++q)
                if ((quads[q].coverage & stands_for) != 0)
                    test_quad(quads[q], 4 * q);
        });
    }
}

} // namespace tepui::runtime
