// asm, disasm and replay for RDNA. Code does not say its wave size, so wave32 has a target name of its own here.
#include <algorithm>

#include "amd/isa/text.h"
#include "amd/isa/validate.h"
#include "amd/simulator/launch.h"
#include "api/compile.h"
#include "tools/machine/machine.h"

namespace tepui::tools {
namespace {

unsigned rdna_wave_size(const std::string& target) {
    return target.ends_with("wave32") ? 32 : 64;
}

rdna::Generation rdna_generation(const std::string& target) {
    return rdna::generation_of(find_backend(target.substr(0, target.find('-'))).chip().generation);
}

void validate_rdna_program(const std::string& target, const rdna::Program& program) {
    if (const std::vector<rdna::Hazard> hazards = rdna::find_hazards(program, rdna_wave_size(target)); !hazards.empty())
        fail(ErrorKind::InvalidInput, "{}", hazards[0].message);
}

std::vector<uint8_t> assemble_rdna(const std::string& target, std::string_view text, bool validate) {
    const std::vector<uint32_t> words = rdna::assemble(text, rdna_generation(target));
    if (validate)
        validate_rdna_program(target, rdna::decode_program(words, rdna_generation(target)));
    return rdna::bytes_from_words(words);
}

std::string disassemble_rdna(const std::string& target, std::span<const uint8_t> code, bool validate) {
    const rdna::Program program = rdna::decode_program(rdna::words_from_bytes(code), rdna_generation(target));
    if (validate)
        validate_rdna_program(target, program);
    return rdna::disassemble(program, rdna_wave_size(target));
}

// The hardware packs user SGPRs first, then the system values that are enabled, in a fixed order.
std::vector<std::optional<uint32_t>> read_initial_registers(const JobValue& job, rdna::ComputeState& state) {
    const std::vector<std::string> systems = {"workgroup_id_x", "workgroup_id_y", "workgroup_id_z", "tg_size",
                                              "scratch_wave_offset"};
    std::vector<std::optional<uint32_t>> user_sgprs;
    auto next_system = systems.begin();
    uint32_t next = 0;
    for (const JobValue& sgpr : job["sgprs"].items()) {
        for (; next < std::min(sgpr["sgpr"].u32(), 16U) && next_system == systems.begin(); ++next)
            user_sgprs.emplace_back();
        if (sgpr["sgpr"].u32() != next++)
            sgpr.refuse("the hardware fills up to 16 user SGPRs, and then consecutive ones");
        if (!sgpr.has("system") && next_system == systems.begin()) {
            user_sgprs.emplace_back(sgpr["value"].u32());
            continue;
        }
        next_system = std::find(next_system, systems.end(), sgpr["system"].text());
        if (next_system == systems.end())
            sgpr["system"].refuse("unknown, or out of the hardware's order");
        const auto index = next_system++ - systems.begin();
        if (index < 4)
            (index < 3 ? state.has_workgroup_id[index] : state.has_group_info) = true;
    }
    state.local_id_components = job["vgprs"].items().size();
    if (state.local_id_components > 3)
        job["vgprs"].refuse("the hardware fills at most three VGPRs");
    return user_sgprs;
}

rdna::FloatMode read_float_mode(const JobValue& mode) {
    using rdna::FloatMode;
    const unsigned rounding =
        mode["round_16_64"].text() == "nearest_even" ? FloatMode::NearestEven : FloatMode::TowardZero;
    const unsigned denormals = mode["denorm_32"].text() == "flush" ? FloatMode::Flush : FloatMode::Keep;
    return {uint8_t(rounding << 2 | denormals << 4 | FloatMode::Keep << 6)};
}

void replay_rdna_job(Job& job, runtime::Counters& counters) {
    const JobValue& root = job.root;
    const rdna::Executable executable(rdna::words_from_bytes(job.code),
                                      {.wave_size = root["wave_size"].u32(),
                                       .vgpr_count = root["vgpr_count"].u32(),
                                       .lds_bytes = root["lds_bytes"].u32(),
                                       .scratch_bytes_per_wave = root["scratch_bytes_per_wave"].u32(),
                                       .float_mode = read_float_mode(root["float_mode"])});
    runtime::Region* scratch = nullptr;
    for (const JobValue& region : root["memory"].items())
        if (region["name"].text() == "scratch")
            scratch = job.memory.find(region["address"].u64(), 1);
    rdna::ComputeLauncher launcher(executable, job.memory, counters, scratch);
    rdna::ComputeState state{.workgroup_size = job.local_size};
    launcher.user_sgprs = read_initial_registers(root, state);
    launcher.dispatch(state, job.workgroups);
}

} // namespace

const Machine rdna_machine = {Family::Rdna, "-wave32", assemble_rdna, disassemble_rdna, replay_rdna_job};

} // namespace tepui::tools
