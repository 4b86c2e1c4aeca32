#include "amd/device/gpu.h"

#include <chrono>

#include "amd/device/draw/draw_engine.h"
#include "amd/device/programs.h"
#include "runtime/worker_pool.h"
#include "util/shader_log.h"

namespace tepui::amd_device {

Gpu::Gpu(const Model& model, const rdna::ImageSupport& images, unsigned threads)
    : model(model), images(images), workers_(std::make_unique<runtime::WorkerPool>(threads)),
      programs_(std::make_unique<Programs>(*this)) {
    // A program may copy a value that its source left undefined, and a GPU survives that.
    counters.trap_undefined = false;
    counters.counts_by_code = shader_log::is_kept();
    // The kernel resets a GPU whose job makes no progress. Here a wave gets that far in a few seconds.
    counters.step_limit = 50'000'000;
    draw_engine_ = std::make_unique<DrawEngine>(*this);
}

Gpu::~Gpu() = default;

uint64_t Gpu::timestamp() const {
    constexpr uint64_t nanoseconds_per_millisecond = 1'000'000;
    const uint64_t now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    return now / nanoseconds_per_millisecond * model.clock_khz +
           now % nanoseconds_per_millisecond * model.clock_khz / nanoseconds_per_millisecond;
}

} // namespace tepui::amd_device
