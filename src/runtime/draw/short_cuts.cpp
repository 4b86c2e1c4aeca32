// The result is read back from the colour targets, so it has been through the usual conversion.
#include "runtime/draw/short_cuts.h"

#include <cstring>

#include "runtime/draw/attachment_access.h"

namespace tepui::runtime {
namespace {

// One layer of a colour target.
class TargetRows {
public:
    TargetRows(Memory& memory, const Attachment& attachment, uint32_t layer)
        : bytes_(packed_layer(memory, attachment, std::min(layer, attachment.layers - 1))),
          width_(attachment.texture.level_size(attachment.level)[0]), texel_bytes_(attachment.texture.format.bytes()) {}

    // Null unless all covered pixels of the quads hold the same.
    const uint8_t* common_texel(std::span<const FragmentQuad> quads) const {
        const uint8_t* first = nullptr;
        bool agree = true;
        for (const FragmentQuad& quad : quads)
            for_each_bit(quad.coverage, [&](unsigned lane) {
                const uint8_t* texel = at(quad.x + int32_t(lane % 2), quad.y + int32_t(lane / 2));
                first = first != nullptr ? first : texel;
                agree &= std::memcmp(first, texel, texel_bytes_) == 0;
            });
        return agree ? first : nullptr;
    }

    void fill(const Coverage& coverage, const uint8_t* texel) const {
        std::vector<uint8_t> row(width_ * texel_bytes_);
        fill_with_copies(row, {texel, texel_bytes_});
        for (int32_t y = coverage.rows().begin; y < coverage.rows().end; ++y)
            if (const Span span = coverage.span(y); !span.empty())
                std::memcpy(at(span.begin, y), row.data(), (span.end - span.begin) * texel_bytes_);
    }

private:
    uint8_t* at(int32_t x, int32_t y) const { return &bytes_[(y * width_ + x) * texel_bytes_]; }

    std::span<uint8_t> bytes_;
    size_t width_, texel_bytes_;
};

} // namespace

bool may_repeat_results(const DrawState& state) {
    const auto is_plain = [](const std::optional<ColorTarget>& target) {
        return !target || target->write_mask == 0 ||
               (target->write_mask == 15 && !target->blend && !target->logic_op &&
                target->attachment.texture.placement == nullptr);
    };
    const bool has_tests = (state.depth && state.tests.uses_depth()) || (state.stencil && state.tests.tests_stencil);
    return state.short_cuts.position_independent && !has_tests && state.samples == 1 &&
           state.setup.rules.samples.count == 1 && !state.setup.stipple && !state.setup.window_rectangles &&
           std::all_of(state.colors.begin(), state.colors.end(), is_plain);
}

bool has_equal_varyings(const DrawnPrimitive& primitive) {
    const auto& [v0, v1, v2] = primitive.varyings;
    return std::equal(v0.begin(), v0.end(), v1.begin()) && std::equal(v0.begin(), v0.end(), v2.begin());
}

bool repeat_result(Memory& memory, const DrawState& state, std::span<const FragmentQuad> drawn, uint64_t survivors,
                   const Coverage& coverage) {
    uint64_t pixels = 0;
    for (const FragmentQuad& quad : drawn)
        pixels += std::popcount(quad.coverage);
    if (survivors != pixels)
        return survivors == 0;
    std::vector<std::pair<TargetRows, const uint8_t*>> results;
    for (const std::optional<ColorTarget>& target : state.colors) {
        if (!target || target->write_mask == 0)
            continue;
        const TargetRows rows(memory, target->attachment, drawn[0].primitive->layer);
        if (results.emplace_back(rows, rows.common_texel(drawn)).second == nullptr)
            return false;
    }
    for (const auto& [rows, texel] : results)
        rows.fill(coverage, texel);
    return true;
}

} // namespace tepui::runtime
