// nir_schedule: orders the instructions of each block, for every back end. docs/nir.md has the algorithms.
//
// A Scheduler builds the dependency graph once, if a mode is run. Each mode then costs a pass or two over it and leaves
// the shader alone, so a back end can compare the estimates and apply, or simply walk, the order that it likes.
#pragma once

#include <memory>

#include "compiler/compiled.h"
#include "compiler/nir/form/shader.h"
#include "compiler/options.h"

namespace tepui::nir {

// Orderings that only the target knows of, such as the use of a hardware FIFO. Each bit of these masks is one class. An
// instruction that `writes` a class keeps its order with every other that reads or writes it. `before` and `after` are
// two groups whose members keep their order with those of the other group, but may be reordered within their own.
struct ExtraDependencies {
    uint8_t reads = 0;
    uint8_t writes = 0;
    uint8_t before = 0;
    uint8_t after = 0;

    uint8_t all() const { return reads | writes | before | after; }
};
inline constexpr unsigned extra_dependency_classes = 4;

// A back end overrides what differs for it. `index` names an instruction of the shader.
class ScheduleCallbacks {
public:
    virtual ~ScheduleCallbacks() = default;

    // Instructions that could be issued before the result is there. With 0, the order of its users is left alone.
    virtual uint32_t latency(const Shader& shader, InstrId index) const;
    // The registers that each component of the result takes, in any unit. By default 1, or 2 for 64 bits.
    virtual uint32_t weight(const Shader& shader, InstrId index) const;
    // Whether a scalar ALU instruction becomes a modifier of its users, which then read its first source. A constant
    // that is added to an offset is always taken to go into the access.
    virtual bool is_modifier(const Shader&, InstrId) const { return false; }
    // Asked for everything but ALU instructions.
    virtual ExtraDependencies dependencies(const Shader&, InstrId) const { return {}; }
};

struct Schedule {
    ScheduleMode mode = ScheduleMode::Latency;
    uint32_t peak = 0; // the estimate of the greatest pressure, in the units of weight()
    std::vector<InstrId> order; // every instruction's index; markers, jumps and phis keep their places
};

class BlockScheduler;
struct Lifetimes;

class Scheduler {
public:
    // The shader is in the strict form without dead code. It and the callbacks must outlive the scheduler unchanged.
    Scheduler(const Shader& shader, const ScheduleCallbacks& callbacks);
    Scheduler(const Shader&, const ScheduleCallbacks&&) = delete;
    ~Scheduler();

    // Latency: hides latency as far as the pressure stays within `threshold`, and elsewhere keeps the pressure low. The
    //     peak is at most the greater of the threshold and the incoming peak.
    // Pressure: the lowest peak that it can find, which is never above the incoming one. Any room below `threshold`
    //     is then spent on latency.
    // Fallback: always the ready instruction with the smallest maximum delay.
    Schedule run(ScheduleMode mode, uint32_t threshold = 0);
    uint32_t incoming_peak() const;
    // Offers --print-after each block's graph, in its tightest order and in the one that hides most latency.
    void show_graphs(const CompileOptions& options);

private:
    BlockScheduler& blocks();

    const Shader& shader_;
    const ScheduleCallbacks& callbacks_;
    std::unique_ptr<Lifetimes> lifetimes_;
    std::unique_ptr<BlockScheduler> blocks_; // made when it is first needed
};

// Puts the instructions in that order. Indices change, so analyses must be run again.
void apply_schedule(Shader& shader, const Schedule& schedule);

} // namespace tepui::nir
