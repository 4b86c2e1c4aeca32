// Every stage has the same registers in the same order, and what they share is in the same fields.
#include "amd/device/draw/stages.h"

#include <algorithm>

#include "amd/device/programs.h"

namespace tepui::amd_device {
namespace {

constexpr size_t kept_launchers = 16;
// The most waves in a subgroup or a group of patches. Each worker has so many slots of the scratch ring.
constexpr uint32_t waves_in_group = 8;
constexpr uint32_t lds_granule = 512;

struct StageRegisters {
    const char* name;
    uint32_t code, resources, user_data;
    // Of a merged stage, in each generation: the two registers that go to s[0:1].
    std::array<uint32_t, rdna::generation_count> address_sgprs{};
};

constexpr StageRegisters stage_registers[] = {
    {"hull",
     reg::SPI_SHADER_PGM_LO_LS::address,
     reg::SPI_SHADER_PGM_RSRC1_HS::address,
     reg::SPI_SHADER_USER_DATA_HS_0::address,
     {reg::SPI_SHADER_USER_DATA_ADDR_LO_HS::address, reg::SPI_SHADER_PGM_LO_HS::address}},
    {"geometry",
     reg::SPI_SHADER_PGM_LO_ES::address,
     reg::SPI_SHADER_PGM_RSRC1_GS::address,
     reg::SPI_SHADER_USER_DATA_GS_0::address,
     {reg::SPI_SHADER_USER_DATA_ADDR_LO_GS::address, reg::SPI_SHADER_PGM_LO_GS::address}},
    {"vertex", reg::SPI_SHADER_PGM_LO_VS::address, reg::SPI_SHADER_PGM_RSRC1_VS::address,
     reg::SPI_SHADER_USER_DATA_VS_0::address},
    {"pixel", reg::SPI_SHADER_PGM_LO_PS::address, reg::SPI_SHADER_PGM_RSRC1_PS::address,
     reg::SPI_SHADER_USER_DATA_PS_0::address},
};

rdna::ProgramConfig stage_config(const Model& model, const Registers& registers, HardwareStage stage) {
    const auto stages = registers.get<reg::VGT_SHADER_STAGES_EN>();
    const std::array<uint32_t, 4> is_wave32{stages.hs_w32_en, stages.gs_w32_en, stages.vs_w32_en,
                                            registers.get<reg::SPI_PS_IN_CONTROL>().ps_w32_en};
    const std::span<const uint32_t> resources = registers.words(stage_registers[unsigned(stage)].resources, 2);
    const auto common = std::bit_cast<reg::SPI_SHADER_PGM_RSRC2_PS>(resources[1]);
    rdna::ProgramConfig config = program_config(model, resources[0], is_wave32[unsigned(stage)] != 0 ? 32 : 64);
    config.shared_vgpr_count = 8 * common.shared_vgpr_cnt;
    if (common.scratch_en)
        config.scratch_bytes_per_wave = ScratchRing(model, registers.word<reg::SPI_TMPRING_SIZE>()).bytes_per_wave;
    if (stage == HardwareStage::Hull) {
        config.lds_bytes = lds_granule * registers.get<reg::SPI_SHADER_PGM_RSRC2_HS>().lds_size;
        config.wgp_mode = registers.get<reg::SPI_SHADER_PGM_RSRC1_HS>().wgp_mode;
    } else if (stage == HardwareStage::Geometry) {
        config.lds_bytes = lds_granule * registers.get<reg::SPI_SHADER_PGM_RSRC2_GS>().lds_size;
        config.wgp_mode = registers.get<reg::SPI_SHADER_PGM_RSRC1_GS>().wgp_mode;
    } else if (stage == HardwareStage::Pixel) {
        config.lds_bytes = (registers.are_rdna3() ? 2 : 1) * lds_granule * common.extra_lds_size;
    }
    return config;
}

} // namespace

StageProgram::StageProgram(const DrawContext& context, HardwareStage stage)
    : bound_(context.gpu.workers().size()), context_(context), stage_(stage) {
    const Registers& registers = context.registers;
    const StageRegisters& addresses = stage_registers[unsigned(stage)];
    const auto resources = std::bit_cast<reg::SPI_SHADER_PGM_RSRC2_PS>(registers.words(addresses.resources, 2)[1]);
    const uint32_t user_count = resources.user_sgpr | resources.user_sgpr_msb << 5;
    if (user_count > 32)
        fail(ErrorKind::Fault, "the {} stage has {} user SGPRs, and the hardware loads 32", addresses.name, user_count);
    const uint32_t address_sgprs = addresses.address_sgprs[unsigned(context.gpu.model.generation)];
    for (const std::span<const uint32_t> words :
         {registers.words(address_sgprs, address_sgprs != 0 ? 2 : 0), registers.words(addresses.user_data, user_count)})
        user_sgprs_.insert(user_sgprs_.end(), words.begin(), words.end());
    try {
        const std::span<const uint32_t> code = registers.words(addresses.code, 2);
        program_ = context.gpu.programs().load(address_in(code[0], code[1]),
                                               stage_config(context.gpu.model, registers, stage));
    } catch (const Error& error) {
        fail_in_stage(error);
    }
}

rdna::Launcher& StageProgram::bind(unsigned worker, Prepare prepare) {
    Gpu& gpu = context_.gpu;
    WorkerLaunchers& kept = context_.launchers.get(worker, gpu.counters.fresh());
    std::vector<WorkerLaunchers::Entry>& entries = kept.entries[unsigned(stage_)];
    const auto found = std::find_if(entries.begin(), entries.end(),
                                    [&](const WorkerLaunchers::Entry& entry) { return entry.program == program_; });
    if (found != entries.end()) {
        std::rotate(found, found + 1, entries.end());
    } else {
        if (entries.size() == kept_launchers)
            entries.erase(entries.begin());
        entries.push_back({program_});
    }
    prepare(entries.back(), gpu.memory, kept.counters);

    rdna::Launcher& launcher = *entries.back().launcher;
    launcher.user_sgprs = user_sgprs_;
    launcher.first_scratch_slot = worker * waves_in_group;
    launcher.scratch_ring = address_in<reg::rdna3::SPI_GFX_SCRATCH_BASE_LO>(context_.registers);
    if (program_->config().scratch_bytes_per_wave != 0 &&
        launcher.first_scratch_slot + waves_in_group >
            ScratchRing(gpu.model, context_.registers.word<reg::SPI_TMPRING_SIZE>()).waves)
        fail(ErrorKind::Limit, "the scratch ring has no room for {} waves on each of {} threads", waves_in_group,
             worker + 1);
    gpu.programs().connect(launcher.environment(), address_in<reg::TA_BC_BASE_ADDR>(context_.registers));
    launcher.environment().may_write_memory = false;
    return *(bound_[worker] = &launcher);
}

bool StageProgram::may_write_memory() const {
    return bound_[0] == nullptr || bound_[0]->environment().may_write_memory;
}

void StageProgram::fail_in_stage(const Error& error) const {
    fail(error.kind(), "the {} stage: {}", stage_registers[unsigned(stage_)].name, error.what());
}

} // namespace tepui::amd_device
