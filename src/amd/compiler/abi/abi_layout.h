// The first walk of lower_abi(): it notes what a program takes from its driver and from the hardware, and then settles
// where all that lies.
#pragma once

#include "amd/compiler/abi/descriptor_table.h"
#include "amd/compiler/arguments.h"
#include "amd/isa/pixel_inputs.h"

namespace tepui::rdna {

// The words of TableEntry::Kind::DrawParameters.
enum DrawParameter : uint8_t { BaseVertex, BaseInstance, DrawId, CapturedVertices };

// The buffer or image descriptor that an instruction goes through, if it has one.
std::optional<DescriptorTable::Descriptor> descriptor_of(const nir::Shader& shader, const nir::Instr& instr,
                                                         nir::Values sources);
DescriptorTable::Descriptor sampler_of(const nir::Instr& instr, nir::Values sources);

constexpr PixelInput position_input(unsigned component) {
    using enum PixelInput;
    return std::array{PositionX, PositionY, PositionZ, PositionW}[component];
}

class AbiLayout {
public:
    AbiLayout(const Chip& chip, ShaderLaunch& launch) : table(chip, launch), chip_(chip), launch_(launch) {}

    void note_uses(const nir::Shader& shader, const nir::Instr& instr, unsigned used_components);
    Arguments assign_registers(const Interface& interface);

    // The word of the table that holds an instruction's first component, if it lies there.
    std::optional<uint32_t> table_word(const nir::Shader& shader, const nir::Instr& instr, nir::Values sources);
    uint32_t draw_word(const nir::Shader& shader, DrawParameter parameter) {
        return table.entry(shader.interface, TableEntry::Kind::DrawParameters) + parameter;
    }
    // The base of a vertex's or an instance's number, or of the one that indexes an attribute.
    DrawParameter base_of(const nir::Instr& instr) const;

    Attribute attribute_of(const nir::Instr& instr) const;
    // Nothing for an input that is not interpolated.
    std::optional<PixelInput> barycentrics_of(const nir::Instr& instr) const;

    DescriptorTable table;
    std::array<uint32_t, 3> workgroup_id_sgprs{};
    uint32_t group_info_sgpr = 0, provoking_sgpr = 0;
    std::array<uint32_t, pixel_input_count> pixel_vgprs{};

private:
    void enable(PixelInput input) { launch_.pixel_inputs |= 1 << unsigned(input); }
    void note_pixel_uses(const nir::Shader& shader, const nir::Instr& instr, unsigned used_components);
    void note_attribute(const nir::Shader& shader, const nir::Instr& instr);
    uint32_t assign_pixel_vgprs();

    const Chip& chip_;
    ShaderLaunch& launch_;
};

} // namespace tepui::rdna
