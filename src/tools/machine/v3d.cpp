// asm, disasm and replay for the V3D generations.
#include "api/compile.h"
#include "broadcom/compiler/backend.h"
#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/text.h"
#include "broadcom/qpu/validate.h"
#include "broadcom/simulator/dispatch.h"
#include "tools/machine/machine.h"

namespace tepui::tools {
namespace {

const qpu::Device& qpu_device_named(const std::string& target) {
    return v3d::device_of(find_backend(target).chip());
}

// `lines` places the error in the text, if there is one.
void validate_qpu_words(const qpu::Device& device, std::span<const uint64_t> words, std::span<const uint32_t> lines) {
    const std::vector<qpu::Instruction> program = qpu::decode_program(device, words);
    if (const auto violation = qpu::find_violation(device, program, qpu::infer_threading(device, program)))
        fail_at({"", violation->index < lines.size() ? lines[violation->index] : 0}, ErrorKind::InvalidInput, "{}",
                qpu::describe(device, program, *violation));
}

std::vector<uint8_t> assemble_qpu(const std::string& target, std::string_view text, bool validate) {
    const qpu::Device& device = qpu_device_named(target);
    const qpu::Assembly assembly = qpu::assemble(device, text);
    if (validate)
        validate_qpu_words(device, assembly.words, assembly.lines);
    return qpu::bytes_from_words(assembly.words);
}

std::string disassemble_qpu(const std::string& target, std::span<const uint8_t> code, bool validate) {
    const qpu::Device& device = qpu_device_named(target);
    const std::vector<uint64_t> words = qpu::words_from_bytes(code);
    if (validate)
        validate_qpu_words(device, words, {});
    return qpu::disassemble(device, words);
}

void replay_qpu_job(Job& job, runtime::Counters& counters) {
    const JobValue& launch = job.launch;
    const uint32_t threads = launch["threads"].u32();
    if (threads > qpu::max_threads)
        launch["threads"].refuse("a QPU has at most 4 threads");
    const qpu::Program program(qpu_device_named(job.target), job.code,
                               {uint8_t(threads), launch["single_seg"].boolean()});
    qpu::Dispatch dispatch{.workgroups = job.workgroups,
                           .first_workgroup = launch["workgroup_offset"].xyz(),
                           .workgroup_size = launch["workgroup_size"].u32(),
                           .workgroups_per_supergroup = launch["workgroups_per_supergroup"].u32(),
                           .uniforms_address = launch["uniforms_address"].u32(),
                           .shared_bytes_per_workgroup = launch["shared_bytes_per_workgroup"].u32()};
    for (const JobValue& region : job.root["regions"].items())
        if (region["name"].text() == "shared")
            dispatch.shared = job.memory.find(region["address"].u64(), 1);
    const qpu::ListedTextureStates no_textures;
    qpu::dispatch(program, {job.memory, no_textures, counters}, dispatch);
}

} // namespace

const Machine v3d_machine = {Family::V3d, "", assemble_qpu, disassemble_qpu, replay_qpu_job};

} // namespace tepui::tools
