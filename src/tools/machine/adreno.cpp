// asm, disasm and replay for Adreno.
#include "api/compile.h"
#include "freedreno/ir3/backend.h"
#include "freedreno/isa/assembly.h"
#include "freedreno/simulator/dispatch.h"
#include "freedreno/simulator/texture_unit.h"
#include "tools/machine/machine.h"

namespace tepui::tools {
namespace {

const adreno::Core& adreno_core_of(const std::string& target) {
    return ir3::core_of(find_backend(target).chip());
}

// `lines` places the error in the text, if there is one.
void validate_adreno(const adreno::Core& core, std::span<const adreno::Instruction> program,
                     std::span<const uint32_t> lines) {
    if (const std::optional<adreno::Hazard> hazard = adreno::find_hazard(program, core))
        fail_at({"", hazard->index < lines.size() ? lines[hazard->index] : 0}, ErrorKind::InvalidInput, "{}",
                hazard->describe(program));
}

std::vector<uint8_t> assemble_adreno(const std::string& target, std::string_view text, bool validate) {
    std::vector<uint32_t> lines;
    const std::vector<adreno::Instruction> program = adreno::assemble(text, &lines);
    if (validate)
        validate_adreno(adreno_core_of(target), program, lines);
    return adreno::encode_program(program);
}

std::string disassemble_adreno(const std::string& target, std::span<const uint8_t> code, bool validate) {
    const std::vector<adreno::Instruction> program = adreno::decode_program(code, adreno_core_of(target));
    if (validate)
        validate_adreno(adreno_core_of(target), program, {});
    return adreno::disassemble(program);
}

void replay_adreno(Job& job, runtime::Counters& counters) {
    const JobValue& launch = job.launch;
    if (!launch["merged_regs"].boolean())
        launch.refuse("only code with merged registers can be replayed");
    adreno::ShaderState shader(adreno_core_of(job.target), job.code);
    shader.wide = true;
    shader.wave_lanes = launch["wave_size"].u32();
    shader.branch_stack = 2 * launch["branch_stack"].u32();
    shader.full_registers = launch["full_regs"].u32();
    shader.private_bytes = launch["private_bytes_per_invocation"].u32();
    for (const JobValue& run : launch["consts"].items()) {
        uint32_t number = run["first"].u32();
        for (const uint32_t word : run["words"].words())
            shader.set_const(number++, word);
    }
    shader.resources = std::make_shared<adreno::TextureUnit>(
        adreno::DescriptorTables{.bindless_sets = {launch["bindless_base"].u64()}});
    adreno::run_dispatch(shader,
                         {job.workgroups, job.local_size, launch["shared_bytes_per_workgroup"].u32(),
                          launch["local_id_reg"].u32(), launch["workgroup_id_reg"].u32()},
                         job.memory, counters);
}

} // namespace

const Machine adreno_machine = {Family::Adreno, "", assemble_adreno, disassemble_adreno, replay_adreno};

} // namespace tepui::tools
