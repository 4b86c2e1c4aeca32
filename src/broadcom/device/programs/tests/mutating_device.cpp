// A build of the simulated V3D for ci/check-mutations. The linker's --wrap puts this in front of Gpu::run().
#include <algorithm>
#include <map>

#include "broadcom/device/gpu.h"
#include "broadcom/device/programs/programs.h"
#include "broadcom/device/programs/tests/mutants.h"
#include "broadcom/qpu/coding.h"
#include "runtime/tests/mutant_runner.h"

namespace tepui::v3d_device {

void run_unmutated(Gpu& gpu, const ClJob& job) asm("__real_" TEPUI_RUN_CL_JOB);
void run_unmutated(Gpu& gpu, const CsdJob& job) asm("__real_" TEPUI_RUN_CSD_JOB);
void run_with_mutants(Gpu& gpu, const ClJob& job) asm("__wrap_" TEPUI_RUN_CL_JOB);
void run_with_mutants(Gpu& gpu, const CsdJob& job) asm("__wrap_" TEPUI_RUN_CSD_JOB);

namespace {

// Shader records do not reach the program cache, but the code tells the stages apart.
const char* stage_of(const qpu::Program& program, bool is_compute) {
    const auto has = [&](qpu::Op op) {
        return std::ranges::any_of(program.instructions(), [op](const auto& each) { return each.add.op == op; });
    };
    if (is_compute)
        return "compute";
    if (has(qpu::Op::LdvpmgIn) || has(qpu::Op::Iid))
        return "geometry";
    return has(qpu::Op::Stvpmv) || has(qpu::Op::Stvpmd) ? "vertex" : "fragment";
}

std::string code_near(const qpu::Program& program, uint32_t index) {
    std::string text;
    for (size_t i = index - std::min(index, 3U); i < std::min<size_t>(index + 4, program.instructions().size()); ++i)
        text += program.describe_at(uint32_t(i), "");
    return text;
}

void try_program(runtime::MutantRunner& runner, Gpu& gpu, uint32_t address, const qpu::Program& program,
                 bool is_compute) {
    const runtime::Region& buffer = gpu.memory.readable(address, qpu::instruction_bytes);
    const std::span<const uint8_t> rest = buffer.bytes().subspan(address - buffer.address());
    const size_t size = program.instructions().size() * qpu::instruction_bytes;
    const std::vector<Mutation> mutations = find_mutations(program);
    runner.try_mutants(rest.first(size), stage_of(program, is_compute), mutations.size(), [&](size_t n) {
        const Mutation& mutation = mutations[n];
        std::vector<uint8_t> code = qpu::bytes_from_words(mutate(program, mutation));
        // A shorter program is followed by whatever followed the original.
        code.insert(code.end(), rest.begin() + ptrdiff_t(size),
                    rest.begin() + ptrdiff_t(std::min(rest.size(), 2 * size - code.size())));
        code.resize(size);
        return runtime::Mutant{mutation.kind, mutation.index, code_near(program, mutation.index),
                               [&runner, address, code] { runner.run_patched(address, code); }};
    });
}

template <typename Job>
void try_job(Gpu& gpu, const Job& job) {
    // The hook outlives this call if the job faults.
    const auto programs = std::make_shared<std::map<uint32_t, std::shared_ptr<const qpu::Program>>>();
    gpu.programs().on_load = [programs](const ShaderAddress& address, const Shader& shader) {
        (*programs)[address.code] = shader.program;
    };
    runtime::MutantRunner runner(gpu.memory, gpu.counters, [&] { run_unmutated(gpu, job); });
    gpu.programs().on_load = nullptr;
    for (const auto& [address, program] : *programs)
        try_program(runner, gpu, address, *program, std::is_same_v<Job, CsdJob>);
}

} // namespace

void run_with_mutants(Gpu& gpu, const ClJob& job) {
    try_job(gpu, job);
}

void run_with_mutants(Gpu& gpu, const CsdJob& job) {
    try_job(gpu, job);
}

} // namespace tepui::v3d_device
