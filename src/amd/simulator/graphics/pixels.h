// Pixel waves: their initial registers, and the formats and rules of their exports.
#pragma once

#include "amd/isa/pixel_inputs.h"
#include "amd/simulator/launch.h"
#include "runtime/draw/fragments.h"

namespace tepui::rdna {

// The values of SPI_SHADER_COL_FORMAT and SPI_SHADER_Z_FORMAT.
enum class ExportFormat : uint8_t {
    Zero,
    R32,
    GR32,
    AR32,
    Float16,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    ABGR32,
    // No register has this: whichever format the instruction implies. On RDNA3 that is always the one above.
    Implied,
};

struct PixelShaderState {
    uint32_t inputs = 0; // a mask of PixelInput
    uint32_t allocated_inputs = 0; // more of them, whose VGPRs are set aside but not filled
    bool has_collision_sgpr = false, has_provoking_sgpr = false;
    uint32_t color_targets = 0xff; // a mask; the Nth colour export goes to its Nth target
    std::array<ExportFormat, runtime::max_color_targets> color_formats{}; // of each export
    ExportFormat depth_format = ExportFormat::Zero;
    bool must_export = true;
};

// The quads of one wave, as the rasteriser describes them.
class PixelSource {
public:
    // Writes every lane of the quads, in each of the input's VGPRs.
    virtual void fill(PixelInput input, const std::array<uint32_t*, 3>& vgprs) const = 0;

    unsigned quad_count = 0;
    LaneMask covered = 0;
    // Four for each attribute of each primitive, and where each quad's start.
    std::span<const Parameter> parameters;
    std::array<uint32_t, 16> quad_parameters{};

protected:
    ~PixelSource() = default;
};

class PixelLauncher : public Launcher {
public:
    using Launcher::Launcher;
    // Takes at most a wave's worth of quads. A colour that the shader leaves out is zero.
    void run(const PixelShaderState& state, const PixelSource& source, runtime::FragmentOutputs& outputs);

    void receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) override;

private:
    void load_inputs(Wave& wave, const PixelSource& source) const;
    void unshuffle_dual_source();
    void receive_color(const Instr& instr, unsigned number, const std::array<const Lanes*, 4>& channels);
    void receive_depth(const Instr& instr, const std::array<const Lanes*, 4>& channels);

    const PixelShaderState* state_ = nullptr;
    runtime::FragmentOutputs* outputs_ = nullptr;
    unsigned lanes_ = 0;
    uint32_t exported_targets_ = 0;
    bool exported_ = false, done_ = false;
};

} // namespace tepui::rdna
