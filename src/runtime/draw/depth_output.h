// The depth-bounds, stencil and depth tests, on attachments in memory.
#pragma once

#include "runtime/draw/attachment_access.h"

namespace tepui::runtime {

class DepthOutput {
public:
    // Both must outlive this.
    DepthOutput(Memory& memory, const DrawState& state);

    // Whether a test can fail or write.
    bool is_active() const { return uses_depth_ || tests_.tests_stencil; }
    // Whether a sample that fails changes nothing, so that it can be dropped before its shader runs.
    bool failure_is_silent() const;

    // Takes from the quads' coverage the samples that fail. `outputs` has the shader's depths and stencil references,
    // if it writes them. With `updates` false, nothing is written.
    void test(std::span<FragmentQuad> quads, const FragmentOutputs* outputs, bool updates) const;

private:
    QuadWords fragment_depths(const FragmentQuad& quad, unsigned sample, const uint32_t* from_shader) const;
    unsigned test_with_references(const FragmentQuad& quad, unsigned lanes, const uint32_t* references,
                                  const QuadWords& fragment, QuadWords& depth, QuadWords& stencil) const;
    QuadWords load_depths(const QuadTexels& texels, size_t first) const;
    void store_depths(const QuadTexels& texels, size_t first, const QuadWords& words, unsigned lanes) const;

    Memory& memory_;
    const DrawState& state_;
    DepthStencilState tests_; // without those that have no attachment
    bool uses_depth_ = false;
    DepthFormat format_ = DepthFormat::Float32;
    unsigned first_depth_byte_ = 0;
};

} // namespace tepui::runtime
