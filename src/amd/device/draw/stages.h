// A hardware stage's program, as its registers describe it for one draw, and the launchers that run it on each worker.
#pragma once

#include <memory>
#include <vector>

#include "amd/device/draw/state.h"
#include "amd/simulator/launch.h"
#include "runtime/worker_pool.h"

namespace tepui::amd_device {

// The hull and geometry stages also run the shader that comes before theirs.
enum class HardwareStage : uint8_t { Hull, Geometry, Vertex, Pixel };

// Making a launcher's waves costs more than a small draw does, so each worker keeps those that it used last.
struct WorkerLaunchers {
    struct Entry {
        std::shared_ptr<const rdna::Executable> program;
        std::unique_ptr<rdna::Launcher> launcher;
    };

    explicit WorkerLaunchers(const runtime::Counters& settings) : counters(settings) {}

    runtime::Counters counters;
    std::array<std::vector<Entry>, 4> entries; // of each stage, the most recently used last
};

struct DrawContext {
    Gpu& gpu;
    const Registers& registers;
    runtime::PerWorker<WorkerLaunchers>& launchers;
};

class StageProgram {
public:
    StageProgram(const DrawContext& context, HardwareStage stage);

    uint32_t wave_size() const { return program_->config().wave_size; }
    // Whether any code that worker 0 has run for this stage can store or has atomics.
    bool may_write_memory() const;

protected:
    // Reuses or replaces the entry's launcher.
    using Prepare = void (*)(WorkerLaunchers::Entry& entry, runtime::Memory& memory, runtime::Counters& counters);

    rdna::Launcher& bind(unsigned worker, Prepare prepare);
    [[noreturn]] void fail_in_stage(const Error& error) const;

    std::vector<rdna::Launcher*> bound_; // for each worker, once it has run a wave of this draw

private:
    const DrawContext& context_;
    HardwareStage stage_;
    std::shared_ptr<const rdna::Executable> program_;
    std::vector<std::optional<uint32_t>> user_sgprs_;
};

template <typename Launcher>
class ShaderStage : public StageProgram {
public:
    using StageProgram::StageProgram;

    // Calls launch(launcher), and adds the stage's name to a fault.
    template <typename Launch>
    void run(unsigned worker, Launch launch) {
        try {
            launch(static_cast<Launcher&>(bound_[worker] != nullptr ? *bound_[worker] : bind(worker, prepare)));
        } catch (const Error& error) {
            fail_in_stage(error);
        }
    }

private:
    static void prepare(WorkerLaunchers::Entry& entry, runtime::Memory& memory, runtime::Counters& counters) {
        if (dynamic_cast<Launcher*>(entry.launcher.get()) == nullptr)
            entry.launcher = std::make_unique<Launcher>(*entry.program, memory, counters, nullptr);
    }
};

} // namespace tepui::amd_device
