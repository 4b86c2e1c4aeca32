// Copies arithmetic from one scalar stage to another, with the loose uniforms that it reads.
#pragma once

#include <functional>

#include "compiler/nir/form/builder.h"

namespace tepui::link {

class Transplant {
public:
    // Only OpenGL's uniforms belong to the whole program, so only they can be read from another stage.
    Transplant(const nir::Shader& from, bool shares_uniforms);

    // Whether a value is made of constants and such uniforms alone.
    bool is_uniform(nir::Value value) const { return cost_[value.index()] != varies; }
    // If so, its operations, counted as a tree and at most 254.
    unsigned cost(nir::Value value) const { return cost_[value.index()]; }

    // Builds the scalars in the other shader. `input` is asked for each scalar that is neither uniform nor ALU.
    std::vector<nir::Value> copy(nir::Builder& b, nir::Values scalars,
                                 const std::function<nir::Value(nir::Value)>& input = {});

private:
    static constexpr uint8_t varies = 255;

    const Uniform* row_read_by(const nir::Instr& load) const;
    nir::Value copy_load(nir::Builder& b, const nir::Instr& load) const;

    const nir::Shader& from_;
    std::vector<uint8_t> cost_;
    std::vector<nir::Value> copies_; // all absent between calls
};

} // namespace tepui::link
