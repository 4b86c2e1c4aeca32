// Part of the binding ABI: chooses the ranges of uniform buffers that go to the constant file. A word there is an
// operand of most ALU instructions, while any other uniform takes an ldc and a wait.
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
    // Takes the ranges from the constant file, and lists them in the launch or among the preamble's copies.
    UniformUploads(Context& context, std::span<const DescriptorPlace> places);

    // Builds what `load` of `code` reads, from the constant file. The result is absent if those words are not there.
    // `translate` gives the builder's value for one of `code`.
    nir::Value load(nir::Builder& b, const nir::Code& code, const nir::Instr& load,
                    const std::function<nir::Value(nir::Value)>& translate) const;

private:
    // Words of one buffer.
    struct Range {
        uint64_t buffer = 0; // the set and the number of its descriptor
        uint32_t first = 0;
        uint32_t end = 0;
        uint32_t row = 0; // these two name the buffer to the driver
        uint32_t element = 0;
        bool is_indexed = false;
        uint32_t first_const = 0;

        auto start() const { return std::pair(buffer, first); }
        bool covers(const Range& other) const {
            return buffer == other.buffer && first <= other.first && end >= other.end;
        }
    };

    bool is_resident(const nir::Instr& load) const;
    std::optional<Range> reach_of(const nir::Code& code, const nir::Instr& load) const;
    void admit(Range wanted);

    const Context& context_;
    std::span<const DescriptorPlace> places_;
    std::vector<Range> ranges_; // in order of their starts, and disjoint
    uint32_t room_;
    // By load. A Rewriter moves the array of instructions without copying it, so these addresses stay valid.
    std::map<const nir::Instr*, nir::LinearOffset> variable_offsets_;
};

} // namespace tepui::ir3
