// A build of the simulated Adreno for ci/check-mutations, which takes one sync flag or one delay slot at a time out of
// each shader. The linker's --wrap puts this in front of Gpu::run().
#include <map>
#include <tuple>

#include "freedreno/device/gpu.h"
#include "freedreno/isa/assembly.h"
#include "runtime/tests/mutant_runner.h"

namespace tepui::adreno {

using Streams = std::span<const CommandStream>;

void run_unmutated(Gpu& gpu, Streams streams) asm("__real_" TEPUI_RUN_STREAMS);
void run_with_mutants(Gpu& gpu, Streams streams) asm("__wrap_" TEPUI_RUN_STREAMS);

namespace {

struct Mutation {
    enum Kind : uint8_t { Ss, Sy, Slot };

    uint32_t index;
    Kind kind;
};

// A nop that is there for its flags is no delay slot, and neither is the padding after the end.
std::vector<Mutation> find_mutations(std::span<const Instruction> code) {
    std::vector<Mutation> mutations;
    for (uint32_t index = 0; index < code.size(); ++index) {
        const Instruction& instruction = code[index];
        const bool has_flag = instruction.ss || instruction.sy || instruction.eq;
        if (instruction.ss)
            mutations.push_back({index, Mutation::Ss});
        if (instruction.sy)
            mutations.push_back({index, Mutation::Sy});
        if (instruction.nop != 0 || (instruction.op == Op::Nop && (instruction.repeat != 0 || !has_flag)))
            mutations.push_back({index, Mutation::Slot});
        if (instruction.op == Op::End || instruction.op == Op::Chsh)
            break;
    }
    return mutations;
}

void erase_instruction(std::vector<Instruction>& code, int32_t erased) {
    code[erased + 1].jp |= code[erased].jp;
    const auto moved = [erased](int32_t index) { return index > erased ? index - 1 : index; };
    for (int32_t index = 0; index < int32_t(code.size()); ++index)
        if (info(code[index].op).is_branch)
            code[index].target = moved(index + code[index].target) - moved(index);
    code.erase(code.begin() + erased);
}

std::vector<Instruction> mutate(std::vector<Instruction> code, Mutation mutation) {
    Instruction& instruction = code[mutation.index];
    if (mutation.kind != Mutation::Slot)
        (mutation.kind == Mutation::Ss ? instruction.ss : instruction.sy) = false;
    else if (instruction.nop != 0 || instruction.repeat != 0)
        --(instruction.nop != 0 ? instruction.nop : instruction.repeat);
    else
        erase_instruction(code, int32_t(mutation.index));
    return code;
}

std::string code_near(std::span<const Instruction> code, uint32_t index) {
    std::string text;
    for (size_t i = index - std::min(index, 4U); i < std::min<size_t>(index + 4, code.size()); ++i)
        text += (i == index ? "-> " : "") + to_text(code[i]) + "; ";
    return text;
}

// What a submit changes outside memory.
struct GpuState {
    explicit GpuState(const Gpu& gpu)
        : registers(gpu.registers.from(0).begin(), gpu.registers.from(0).end()), loaded(gpu.loaded),
          shared_consts(gpu.shared_consts), streamout(gpu.streamout), samples_passed(gpu.samples_passed),
          running_statistics(gpu.running_statistics) {}

    void restore(Gpu& gpu) const {
        for (uint32_t number = 0; number < registers.size(); ++number)
            if (gpu.registers[number] != registers[number])
                gpu.registers.write(number, registers[number]);
        std::tie(gpu.loaded, gpu.shared_consts, gpu.streamout, gpu.samples_passed, gpu.running_statistics) =
            std::tie(loaded, shared_consts, streamout, samples_passed, running_statistics);
    }

    std::vector<uint32_t> registers;
    decltype(Gpu::loaded) loaded;
    decltype(Gpu::shared_consts) shared_consts;
    Streamout streamout;
    uint64_t samples_passed;
    uint32_t running_statistics;
};

using SharedProgram = std::shared_ptr<const Program>;

void try_program(runtime::MutantRunner& runner, Gpu& gpu, const SharedProgram& original, Stage stage,
                 const std::function<void()>& job) {
    std::vector<Instruction> code;
    for (const Step& step : original->steps)
        code.push_back(step.instruction);
    const std::vector<Mutation> mutations = find_mutations(code);
    runner.try_mutants(encode_program(code), stage_name(stage), mutations.size(), [&](size_t n) {
        constexpr const char* kinds[] = {"(ss)", "(sy)", "delay-slot"};
        const Mutation mutation = mutations[n];
        const auto mutant = std::make_shared<const Program>(encode_program(mutate(code, mutation)), gpu.model.core);
        gpu.on_load = [original, mutant](Stage /*stage*/, ShaderState& shader) {
            if (shader.program == original)
                shader.program = mutant;
        };
        return runtime::Mutant{kinds[mutation.kind], mutation.index, code_near(code, mutation.index), job};
    });
}

// Gallium submits from a thread, while the program goes on writing to buffers. So mutants run in a copy of the
// memory.
class Sandbox {
public:
    explicit Sandbox(Gpu& gpu) : gpu_(gpu), state_(gpu), counters_(gpu.counters) {
        for (const std::unique_ptr<runtime::Region>& region : gpu.memory.regions()) {
            runtime::Region& copy = other_memory_.map(region->name(), region->address(), region->size());
            std::ranges::copy(region->bytes(), copy.bytes().begin());
            copy.read_only = region->read_only;
        }
        std::swap(gpu.memory, other_memory_);
    }
    Sandbox(const Sandbox&) = delete;
    ~Sandbox() {
        std::swap(gpu_.memory, other_memory_);
        gpu_.counters = counters_;
        gpu_.on_load = nullptr;
    }

    void try_mutants(Streams streams) {
        const std::function<void()> job = [&] {
            state_.restore(gpu_);
            run_unmutated(gpu_, streams);
        };
        gpu_.on_load = [this](Stage stage, ShaderState& shader) { programs_[shader.program] = stage; };
        runtime::MutantRunner runner(gpu_.memory, gpu_.counters, job);
        for (const auto& [program, stage] : programs_)
            try_program(runner, gpu_, program, stage, job);
        state_.restore(gpu_);
    }

private:
    Gpu& gpu_;
    GpuState state_;
    runtime::Counters counters_;
    runtime::Memory other_memory_;
    std::map<SharedProgram, Stage> programs_;
};

} // namespace

void run_with_mutants(Gpu& gpu, Streams streams) {
    Sandbox(gpu).try_mutants(streams);
    run_unmutated(gpu, streams);
}

} // namespace tepui::adreno
