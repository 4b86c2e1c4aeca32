#include "broadcom/device/binning/draw_queue.h"

#include <algorithm>

namespace tepui::v3d_device {
namespace {

// Not the number of cores: a draw that reads what it captures must see the same bytes on any machine.
constexpr size_t batches_at_once = 128;

template <typename Work>
void on_behalf_of(const Draw& draw, Work work) {
    try {
        work();
    } catch (const Error& error) {
        throw DrawFailure{Error(error.kind(), fmt::format("binning list: \"{}\" at 0x{:08x}: {}", draw.packet_title,
                                                          draw.state.draw_address, error.what()))};
    }
}

} // namespace

void DrawQueue::add(const std::shared_ptr<Draw>& draw) {
    const bool writes_memory = draw->captures || draw->pipeline->writes_memory;
    if (writes_memory)
        finish();
    for (DrawPosition at; !at.is_at_end(draw->call); at = skip_batch(draw->call, draw->assembly_rules(), at)) {
        waiting_.push_back(std::make_unique<Batch>(Batch{draw, at}));
        if (waiting_.size() == batches_at_once)
            finish();
    }
    if (writes_memory)
        finish();
}

void DrawQueue::finish() {
    if (waiting_.empty())
        return;
    unsigned workers = runtime::WorkerPool::max_size;
    for (const std::unique_ptr<Batch>& batch : waiting_)
        workers = std::min(workers, batch->draw->pipeline->max_workers);
    std::vector<BatchResult> results(waiting_.size());
    runtime::WorkerCounters counters(gpu_.workers(), gpu_.counters);
    const auto run = [&](size_t i, unsigned worker) {
        on_behalf_of(*waiting_[i]->draw, [&] {
            results[i] = run_batch({gpu_, counters[worker], worker}, gpu_.bins().grid(), *waiting_[i]);
        });
    };
    gpu_.workers().for_each(waiting_.size(), run, workers);

    for (size_t i = 0; i < waiting_.size(); ++i) {
        const std::shared_ptr<const Draw> draw = waiting_[i]->draw;
        on_behalf_of(*draw, [&] {
            feedback_.add(*draw, results[i]);
            waiting_[i]->geometry = std::move(results[i].geometry);
            gpu_.bins().add(std::move(waiting_[i]));
        });
    }
    waiting_.clear();
}

} // namespace tepui::v3d_device
