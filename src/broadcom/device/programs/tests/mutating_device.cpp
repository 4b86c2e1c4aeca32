// A build of the simulated GPU for ci/check-v3d-mutations. After each job that has a shader which is new to it, it runs
// the job again from the same memory for each mutant of that shader, and appends a line to the file $TEPUI_MUTATIONS:
//
//     PROGRAM'S HASH <tab> STAGE <tab> KIND <tab> INDEX <tab> fault, differs or same <tab> THE FAULT, OR THE CODE
//     NEARBY
//
// The program then goes on with the results of its own code. The linker's --wrap puts this in front of Gpu::run().
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>

#include "broadcom/device/gpu.h"
#include "broadcom/device/programs/programs.h"
#include "broadcom/device/programs/tests/mutants.h"
#include "broadcom/qpu/coding.h"
#include "util/error.h"

namespace tepui::v3d_device {

void run_unmutated(Gpu& gpu, const ClJob& job) asm("__real_" TEPUI_RUN_CL_JOB);
void run_unmutated(Gpu& gpu, const CsdJob& job) asm("__real_" TEPUI_RUN_CSD_JOB);
void run_with_mutants(Gpu& gpu, const ClJob& job) asm("__wrap_" TEPUI_RUN_CL_JOB);
void run_with_mutants(Gpu& gpu, const CsdJob& job) asm("__wrap_" TEPUI_RUN_CSD_JOB);

namespace {

// A longer program gives an even sample of its mutants, so that it does not outweigh the others.
constexpr size_t max_mutants_per_program = 40;

class Snapshot {
public:
    explicit Snapshot(const runtime::Memory& memory) {
        for (uint64_t address = 0; address < uint64_t{1} << 32; address += runtime::Memory::page_bytes)
            if (const runtime::Region* buffer = memory.find(address, 1); buffer && buffer->address() == address)
                buffers_.push_back({buffer->bytes(), {}});
        retake();
    }

    void retake() {
        for (auto& [live, saved] : buffers_)
            saved.assign(live.begin(), live.end());
    }
    void restore() const {
        for (const auto& [live, saved] : buffers_)
            std::copy(saved.begin(), saved.end(), live.begin());
    }
    bool matches() const {
        return std::all_of(buffers_.begin(), buffers_.end(), [](const Buffer& buffer) {
            return std::equal(buffer.saved.begin(), buffer.saved.end(), buffer.live.begin());
        });
    }

private:
    struct Buffer {
        std::span<uint8_t> live;
        std::vector<uint8_t> saved;
    };
    std::vector<Buffer> buffers_;
};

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

template <typename Job>
class MutantRunner {
public:
    MutantRunner(Gpu& gpu, const Job& job) : gpu_(gpu), job_(job), before_(gpu.memory), after_(before_) {}

    void run() {
        std::map<uint32_t, std::shared_ptr<const qpu::Program>> programs;
        gpu_.programs().on_load = [&](const ShaderAddress& address, const Shader& shader) {
            programs[address.code] = shader.program;
        };
        const uint64_t executed_before = gpu_.counters.executed_instructions;
        const bool has_ended = fault_of_job().empty();
        gpu_.programs().on_load = nullptr;
        if (!has_ended) {
            before_.restore();
            return run_unmutated(gpu_, job_);
        }
        after_.retake();

        // A mutant that loops for ever need not take seconds to show it.
        const runtime::Counters counters = gpu_.counters;
        gpu_.counters.step_limit = 1'000'000 + 100 * (counters.executed_instructions - executed_before);
        for (const auto& [address, program] : programs)
            run_mutants(address, *program);
        gpu_.counters = counters;
        after_.restore();
    }

private:
    std::string fault_of_job() {
        try {
            run_unmutated(gpu_, job_);
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    void run_mutants(uint32_t address, const qpu::Program& program) {
        static std::set<size_t> hashes_seen;
        const runtime::Region& buffer = gpu_.memory.readable(address, qpu::instruction_bytes);
        const std::span<uint8_t> rest = buffer.bytes().subspan(address - buffer.address());
        const size_t size = program.instructions().size() * qpu::instruction_bytes;
        before_.restore();
        const std::vector<uint8_t> original(rest.begin(), rest.end());
        const size_t hash = std::hash<std::string>{}({rest.begin(), rest.begin() + ptrdiff_t(size)});
        if (!hashes_seen.insert(hash).second)
            return;

        const char* path = std::getenv("TEPUI_MUTATIONS");
        std::ofstream log(path != nullptr ? path : "/dev/stderr", std::ios::app);
        const std::vector<Mutation> mutations = find_mutations(program);
        const size_t count = std::min(mutations.size(), max_mutants_per_program);
        for (size_t i = 0; i < count; ++i) {
            const Mutation& mutation = mutations[i * mutations.size() / count];
            std::vector<uint8_t> code = qpu::bytes_from_words(mutate(program, mutation));
            // A shorter program is followed by whatever followed the original.
            code.insert(code.end(), original.begin() + ptrdiff_t(size),
                        original.begin() + ptrdiff_t(std::min(original.size(), 2 * size - code.size())));
            code.resize(size);
            before_.restore();
            std::copy(code.begin(), code.end(), rest.begin());
            const std::string fault = fault_of_job();
            std::copy_n(original.begin(), size, rest.begin());
            const char* outcome = !fault.empty() ? "fault" : after_.matches() ? "same" : "differs";
            log << fmt::format("{:x}\t{}\t{}\t{}\t{}\t{}\n", hash, stage_of(program, std::is_same_v<Job, CsdJob>),
                               mutation.kind, mutation.index, outcome,
                               fault.empty() ? code_near(program, mutation.index) : fault);
        }
    }

    Gpu& gpu_;
    const Job& job_;
    Snapshot before_, after_;
};

} // namespace

void run_with_mutants(Gpu& gpu, const ClJob& job) {
    MutantRunner(gpu, job).run();
}

void run_with_mutants(Gpu& gpu, const CsdJob& job) {
    MutantRunner(gpu, job).run();
}

} // namespace tepui::v3d_device
