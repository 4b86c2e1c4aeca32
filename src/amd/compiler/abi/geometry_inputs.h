// How a geometry shader gets its inputs, whether it runs as a primitive shader or in the legacy stage: the stage before
// it leaves each vertex in LDS, and a primitive's thread is told which threads have its vertices.
#pragma once

#include "amd/compiler/abi/merged_stages.h"
#include "compiler/nir/lowering/outputs.h"

namespace tepui::rdna {

// The components of each location that instructions with this opcode touch. A vertex takes 16 bytes for each.
class VertexLayout {
public:
    VertexLayout(const nir::Shader& shader, nir::Op op);

    uint32_t bytes() const { return bytes_; }
    nir::Value address(nir::Builder& b, uint32_t base, nir::Value vertex, uint32_t location, uint32_t component) const {
        const nir::Value start = b.imul(vertex, b.u32(bytes_));
        return b.iadd(start, b.u32(base + offsets_[location] + 4 * component));
    }

    bool has(uint32_t location, uint32_t component) const { return (masks_[location] >> component & 1) != 0; }

    template <typename Visit>
    void for_each(Visit visit) const {
        for (uint32_t i = 0; i < 4 * location::count; ++i)
            if ((masks_[i / 4] >> i % 4 & 1) != 0)
                visit(i / 4, i % 4);
    }

private:
    std::array<uint8_t, location::count> masks_{};
    std::array<uint32_t, location::count> offsets_{};
    uint32_t bytes_ = 0;
};

// Rewrites the stage before, whose vertices then lie in LDS from `address` on.
void store_geometry_inputs(nir::Shader& before, const VertexLayout& layout, uint32_t address);

// Loads them again. A derived class says where the emitted vertices go.
class GeometryWithInputs : public nir::GeometryRewriter {
public:
    GeometryWithInputs(nir::Shader& shader, Options options, const VertexLayout& inputs, uint32_t address)
        : GeometryRewriter(shader, options), geometry_(shader.interface.geometry), inputs_(inputs), address_(address) {}

protected:
    void visit(nir::InstrId index, const nir::Instr& instr) override;

    GeometryInfo geometry_;

private:
    nir::Value input_vertex(nir::Value which);

    const VertexLayout& inputs_;
    uint32_t address_;
};

} // namespace tepui::rdna
