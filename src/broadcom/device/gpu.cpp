#include "broadcom/device/gpu.h"

#include "broadcom/device/binning/bins.h"
#include "broadcom/device/programs/programs.h"
#include "runtime/worker_pool.h"
#include "util/shader_log.h"

namespace tepui::v3d_device {

Gpu::Gpu(const Model& model, unsigned threads)
    : model(model), workers_(std::make_unique<runtime::WorkerPool>(threads)),
      programs_(std::make_unique<Programs>(model.core, memory)), bins_(std::make_unique<Bins>()) {
    // A program may copy a value that its source left undefined, and a GPU survives that.
    counters.trap_undefined = false;
    counters.counts_by_code = shader_log::is_kept();
    // A board's thread issues at most about this many instructions in a second, and the kernel resets a GPU whose job
    // has made no progress for half of one.
    counters.step_limit = 250'000'000;
}

Gpu::~Gpu() = default;

void Gpu::run(const ClJob& job) {
    bins_->clear();
    if (!job.binning.empty())
        run_binning(*this, job);
    run_rendering(*this, job);
}

void Gpu::run(const TfuJob& job) {
    run_tfu(*this, job);
}

void Gpu::run(const CsdJob& job) {
    run_compute(*this, job);
}

} // namespace tepui::v3d_device
