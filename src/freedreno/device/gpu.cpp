#include "freedreno/device/gpu.h"

#include <chrono>

#include "freedreno/device/commands/command_processor.h"
#include "freedreno/device/programs.h"
#include "util/shader_log.h"

namespace tepui::adreno {

uint64_t always_on_ticks() {
    using Ticks = std::chrono::duration<uint64_t, std::ratio<1, 19'200'000>>;
    return std::chrono::duration_cast<Ticks>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Gpu::Gpu(const Model& model, runtime::WorkerPool& workers)
    : model(model), workers(workers), registers(model.core.generation, model.unlisted_registers),
      programs_(std::make_unique<Programs>()) {
    // A program may copy a value that its source left undefined, and a GPU survives that.
    counters.trap_undefined = false;
    counters.counts_by_code = shader_log::is_kept();
    // A wave issues about this many instructions in the half second after which the kernel resets a GPU that hangs.
    counters.step_limit = model.max_hertz / 8;
}

Gpu::~Gpu() = default;

void Gpu::run(std::span<const CommandStream> streams) {
    CommandProcessor processor(*this);
    for (const CommandStream& stream : streams)
        processor.run(stream);
}

void Gpu::count(Statistic statistic, uint64_t amount) {
    constexpr Field counters_by_number{.word = reg::RBBM_PRIMCTR_0_LO.word, .width = 64, .stride = 2};
    const auto number = unsigned(statistic);
    if ((running_statistics >> number & 1) != 0)
        registers.set(counters_by_number, registers.address(counters_by_number, number) + amount, number);
}

} // namespace tepui::adreno
