// The last thread switch and the program's end. It runs after spilling, because spills are TMU requests too, and no
// request may follow the last switch. One walk over the steps.
#include <algorithm>

#include "broadcom/compiler/steps.h"
#include "util/error.h"

namespace tepui::v3d {
namespace {

// A switch that is only there to be the last one goes this many steps early, so that they fill its delay slots.
constexpr size_t steps_to_fill_delay_slots = 6;

struct Position {
    uint32_t block = 0;
    size_t step = 0;
};

bool is_inside_control_flow(const StepProgram& program, uint32_t id) {
    for (uint32_t from = 0; from < program.blocks.size(); ++from)
        for (const uint32_t to : {program.blocks[from].taken, program.blocks[from].jump})
            if (to != mir::kNone && (from < id) != (to <= id))
                return true;
    return false;
}

// Whether the step reads a register that would not survive a switch just before it.
bool continues_sequence(const Machine& machine, const std::vector<Step>& steps, size_t at) {
    const auto is_fleeting = [&](const Step& step) {
        return step.reads().acc != 0 || step.reads().has(machine.device.implicit_dest);
    };
    return at > 0 && at < steps.size() &&
           (is_fleeting(steps[at]) || steps[at].alu.op == qpu::Op::Umul24 || steps[at - 1].signal == qpu::sig::Ldvary);
}

void add_last_switch(const Machine& machine, std::vector<Step>& steps, size_t earliest) {
    const auto writes_tile = [](const Step& step) { return (step.uses() & qpu::use::TlbWrite) != 0; };
    const auto latest = size_t(std::find_if(steps.begin(), steps.end(), writes_tile) - steps.begin());
    TEPUI_CHECK(earliest <= latest);
    size_t at = latest - std::min(latest - earliest, steps_to_fill_delay_slots);
    // A varying cannot be read in the delay slots.
    for (size_t i = at; i < latest; ++i)
        if (steps[i].signal == qpu::sig::Ldvary)
            at = i + 1;
    while (at < latest && continues_sequence(machine, steps, at))
        ++at;
    Step step;
    step.signal = qpu::sig::Thrsw;
    step.last_switch = true;
    step.location = steps.empty() ? 0 : steps[std::min(at, steps.size() - 1)].location;
    steps.insert(steps.begin() + ptrdiff_t(at), step);
}

void add_wait(std::vector<Step>& steps, qpu::Op wait) {
    Step step;
    step.alu.op = wait;
    step.location = steps.empty() ? 0 : steps.back().location;
    steps.push_back(step);
}

} // namespace

void finish_switches(const Machine& machine, StepProgram& program) {
    std::optional<Position> last; // the last switch or request
    bool has_stores = false;
    for (uint32_t id = 0; id < program.blocks.size(); ++id) {
        const std::vector<Step>& steps = program.blocks[id].steps;
        for (size_t i = 0; i < steps.size(); ++i) {
            const bool requests = steps[i].starts_request();
            if (requests || steps[i].is_switch())
                last = {id, i};
            has_stores |= requests && steps[i].results == 0;
        }
    }

    std::vector<Step>& ending = program.blocks.back().steps;
    Step* natural = last ? &program.blocks[last->block].steps[last->step] : nullptr;
    if (machine.threads == 1 ||
        (!last && machine.stage != Stage::Fragment && machine.device.can_start_in_last_segment)) {
        program.single_segment = true;
    } else if (natural && natural->is_switch() && !is_inside_control_flow(program, last->block)) {
        natural->last_switch = true;
    } else {
        TEPUI_CHECK(!machine.device.switch_needs_lookup);
        add_last_switch(machine, ending, last && last->block + 1 == program.blocks.size() ? last->step + 1 : 0);
    }

    if (has_stores)
        add_wait(ending, qpu::Op::Tmuwt);
    const bool writes_vpm = machine.stage == Stage::Vertex || machine.stage == Stage::Geometry;
    if (writes_vpm && machine.device.needs_vpm_wait)
        add_wait(ending, qpu::Op::Vpmwt);
}

} // namespace tepui::v3d
