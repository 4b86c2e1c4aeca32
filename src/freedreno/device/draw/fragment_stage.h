// Runs the fragment shader on the waves of quads that the runtime's renderer makes. It fills the input registers that
// HLSQ names, sets up the varyings of each primitive, makes the texture prefetches, and hands the outputs to RB.
#pragma once

#include <functional>

#include "freedreno/device/gpu.h"
#include "freedreno/simulator/wave.h"
#include "runtime/draw/fragments.h"
#include "runtime/draw/state.h"

namespace tepui::adreno {

// The varyings of the primitives in one wave, one primitive after another.
using VaryingTables = std::vector<Varying>;

class FragmentStage final : public runtime::WaveShader {
public:
    // A worker's own.
    struct Tools {
        Wave& wave;
        VaryingTables& varyings;
    };

    // Takes a state whose targets have been decoded, and sets its traits. The VPC puts the primitive id at
    // `id_location`, if that is one.
    FragmentStage(Gpu& gpu, runtime::DrawState& state, uint32_t id_location, std::function<Tools(unsigned)> tools_of);

    void shade(unsigned worker, const runtime::FragmentWave& quads, runtime::FragmentOutputs& outputs) override;

private:
    // The modes of VPC_VARYING_INTERP, in their order, and then what else a varying can be.
    enum class Source : uint8_t { Smooth, Flat, Zero, One, PrimitiveId, PointS, PointT, PointOneMinusT };
    struct VaryingSource {
        Source usual, in_points;
    };
    struct ColorOutput {
        unsigned target;
        uint32_t first_register;
        unsigned components;
        unsigned aliased; // those that come from the preamble's alias.rt, and not from registers
        bool half;
        Widen widen;
    };

    void decode_varyings(uint32_t id_location);
    void decode_prefetches();
    void decode_outputs(const runtime::DrawState& state);

    LaneMask launched_lanes(LaneMask covered) const;
    void set_up_varyings(const runtime::DrawnPrimitive& primitive, std::span<Varying> table) const;
    void set_varyings(const Tools& tools, const runtime::FragmentWave& quads) const;
    void set_weights(Wave& wave, const runtime::FragmentWave& quads, Row& centre_i, Row& centre_j) const;
    void set_coordinates(Wave& wave, const runtime::FragmentWave& quads) const;
    void set_quad_values(Wave& wave, const runtime::FragmentWave& quads) const;
    void collect(const Wave& wave, size_t lanes, runtime::FragmentOutputs& outputs) const;
    LaneMask pass_alpha_test(const runtime::FragmentOutputs& outputs, LaneMask lanes) const;

    const Words& registers_;
    const runtime::DrawState& state_;
    std::function<Tools(unsigned)> tools_of_;
    ShaderState shader_;
    std::vector<VaryingSource> varyings_;
    std::vector<Prefetch> prefetches_;
    std::vector<ColorOutput> colors_;
    bool has_alpha_ = false; // the shader writes colour 0
    bool tests_alpha_ = false;
};

} // namespace tepui::adreno
