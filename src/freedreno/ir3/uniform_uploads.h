// Part of the binding ABI: chooses the ranges of uniform buffers that the driver copies to the constant file. A word
// there is an operand of most ALU instructions, while any other uniform takes an ldc and a wait.
#pragma once

#include <map>

#include "compiler/nir/analysis/linear_offset.h"
#include "compiler/nir/form/builder.h"
#include "freedreno/ir3/context.h"

namespace tepui::ir3 {

// The row of ShaderLaunch::slots for the buffer that a load_uniform, load_constant or load_ubo reads.
uint32_t buffer_row(const Interface& interface, const nir::Instr& load);

class UniformUploads {
public:
    // Takes the ranges from the constant file, and lists them in the launch.
    explicit UniformUploads(Context& context);

    // Builds what `load` of `code` reads, from the constant file. The result is absent if those words are not there.
    // `translate` gives the builder's value for one of `code`.
    nir::Value load(nir::Builder& b, const nir::Code& code, const nir::Instr& load,
                    const std::function<nir::Value(nir::Value)>& translate) const;

private:
    using Key = std::pair<uint32_t, uint32_t>; // a buffer's row, and its element in that array of descriptors
    // All in words.
    struct Range {
        uint32_t first = 1U << 30;
        uint32_t end = 0;
        uint32_t indexed_words = 0; // the whole buffer's size, if a load has a variable offset
        bool whole = false; // whether it was all uploaded, for the sake of such loads
        uint32_t first_const = 0;

        uint32_t words() const { return end - std::min(first, end); }
    };

    std::optional<Key> key_of(const nir::Code& code, const nir::Instr& load) const;
    void note(const nir::Code& code, const nir::Instr& load, bool robust);

    const Interface& interface_;
    std::map<Key, Range> ranges_;
    // By load. A Rewriter moves the array of instructions without copying it, so these addresses stay valid.
    std::map<const nir::Instr*, nir::LinearOffset> variable_offsets_;
};

} // namespace tepui::ir3
