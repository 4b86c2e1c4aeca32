// The interpreter's inputs and outputs in a fragment shader.
#pragma once

#include "driver/nir/vertex_stages.h"

namespace tepui::driver::interpreter {

class FragmentIo final : public StageIo {
public:
    FragmentIo(const Launch& launch, const VaryingLayout& layout, const Fragments& fragments,
               runtime::FragmentOutputs& outputs)
        : launch_(launch), layout_(layout), fragments_(fragments), outputs_(outputs) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) override;
    void store_output(unsigned lane, uint32_t location, uint32_t component, uint32_t bits) override;

private:
    uint32_t varying(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) const;
    runtime::WindowPoint place(const nir::Instr& instr, unsigned lane, const IoSources& sources) const;
    runtime::Barycentric weights(const nir::Instr& instr, unsigned lane, const IoSources& sources) const;
    bool is_fully_covered(unsigned lane) const;

    const Launch& launch_;
    const VaryingLayout& layout_;
    const Fragments& fragments_;
    runtime::FragmentOutputs& outputs_;
};

} // namespace tepui::driver::interpreter
