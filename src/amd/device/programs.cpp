#include "amd/device/programs.h"

#include "amd/device/registers/fields.h"

namespace tepui::amd_device {

rdna::ProgramConfig program_config(const Model& model, uint32_t rsrc1, uint32_t wave_size) {
    const auto fields = std::bit_cast<reg::COMPUTE_PGM_RSRC1>(rsrc1);
    rdna::ProgramConfig config;
    config.wave_size = wave_size;
    config.vgpr_count = std::min((fields.vgprs + 1U) * (wave_size == 32 ? 8 : 4), 256U);
    config.float_mode = {uint8_t(fields.float_mode)};
    config.generation = model.generation;
    return config;
}

// RDNA3 only widens a field of the register.
ScratchRing::ScratchRing(const Model& model, uint32_t size_register) {
    const auto fields = std::bit_cast<reg::rdna3::SPI_TMPRING_SIZE>(size_register);
    bytes_per_wave = fields.wavesize * model.traits().scratch_granule;
    waves = fields.waves * model.ring_sharers;
}

std::shared_ptr<const rdna::Executable> Programs::load(uint64_t address, const rdna::ProgramConfig& config) {
    return cache_.find(gpu_.memory, address, config);
}

void Programs::connect(rdna::Environment& environment, uint64_t border_colors) {
    environment.gds = &gpu_.gds;
    environment.images = gpu_.images;
    environment.border_colors = border_colors;
    environment.programs = &cache_;
}

} // namespace tepui::amd_device
