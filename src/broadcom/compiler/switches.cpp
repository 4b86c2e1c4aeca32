// Places the last thread switch and the waits at the program's end.
//
// A threaded program must mark its last switch, outside all control flow. No TMU request may follow it, and a fragment
// shader may write the tile buffer only after it. If the switch of the last request will not do, one is added near the
// end. The pass runs after expansion because spills are TMU requests too. It is one walk over the micro-ops.
#include <algorithm>

#include "broadcom/compiler/micro_ops.h"
#include "util/error.h"

namespace tepui::v3d {
namespace {

// A switch that is only there to be the last one goes this many micro-ops early, so that they fill its delay slots.
constexpr size_t uops_to_fill_delay_slots = 6;

struct Position {
    MicroBlockId block;
    size_t uop = 0;
};

// Whether some branch passes over the block, in either direction.
bool is_inside_control_flow(const MicroProgram& program, MicroBlockId id) {
    for (MicroBlockId from; from < program.blocks.size(); ++from)
        for (const MicroBlockId to : {program.blocks[from].taken, program.blocks[from].jump})
            if (to != no_micro_block && (from < id) != (to <= id))
                return true;
    return false;
}

// Whether the micro-op reads a register that would not survive a switch just before it.
bool continues_sequence(const MachineContext& machine, const std::vector<MicroOp>& uops, size_t at) {
    const auto is_fleeting = [&](const MicroOp& uop) {
        return uop.reads().acc != 0 || uop.reads().has(machine.device.implicit_dest);
    };
    return at > 0 && at < uops.size() &&
           (is_fleeting(uops[at]) || uops[at].alu.op == qpu::Op::Umul24 || uops[at - 1].signal == qpu::sig::Ldvary);
}

// The switch goes at `earliest` or later, and before the first write to the tile buffer.
void add_last_switch(const MachineContext& machine, std::vector<MicroOp>& uops, size_t earliest) {
    const auto writes_tile = [](const MicroOp& uop) { return (uop.uses() & qpu::use::TlbWrite) != 0; };
    const auto latest = size_t(std::find_if(uops.begin(), uops.end(), writes_tile) - uops.begin());
    TEPUI_CHECK(earliest <= latest);
    size_t at = latest - std::min(latest - earliest, uops_to_fill_delay_slots);
    // A varying cannot be read in the delay slots.
    for (size_t i = at; i < latest; ++i)
        if (uops[i].signal == qpu::sig::Ldvary)
            at = i + 1;
    while (at < latest && continues_sequence(machine, uops, at))
        ++at;
    MicroOp uop;
    uop.signal = qpu::sig::Thrsw;
    uop.last_switch = true;
    uop.location = uops.empty() ? 0 : uops[std::min(at, uops.size() - 1)].location;
    uops.insert(uops.begin() + ptrdiff_t(at), uop);
}

void add_wait(std::vector<MicroOp>& uops, qpu::Op wait) {
    MicroOp uop;
    uop.alu.op = wait;
    uop.location = uops.empty() ? 0 : uops.back().location;
    uops.push_back(uop);
}

} // namespace

void finish_switches(const MachineContext& machine, MicroProgram& program) {
    std::optional<Position> last; // the last switch or request
    bool has_stores = false;
    for (MicroBlockId id; id < program.blocks.size(); ++id) {
        const std::vector<MicroOp>& uops = program.blocks[id].uops;
        for (size_t i = 0; i < uops.size(); ++i) {
            const bool requests = uops[i].starts_request();
            if (requests || uops[i].is_switch())
                last = {id, i};
            has_stores |= requests && uops[i].results == 0;
        }
    }

    std::vector<MicroOp>& ending = program.blocks.back().uops;
    MicroOp* natural = last ? &program.blocks[last->block].uops[last->uop] : nullptr;
    if (machine.threads == 1 ||
        (!last && machine.stage != Stage::Fragment && machine.device.can_start_in_last_segment)) {
        program.single_segment = true;
    } else if (natural && natural->is_switch() && !is_inside_control_flow(program, last->block)) {
        natural->last_switch = true;
    } else {
        TEPUI_CHECK(!machine.device.switch_needs_lookup);
        add_last_switch(machine, ending, last && last->block + 1 == program.blocks.size() ? last->uop + 1 : 0);
    }

    if (has_stores)
        add_wait(ending, qpu::Op::Tmuwt);
    const bool writes_vpm = machine.stage == Stage::Vertex || machine.stage == Stage::Geometry;
    if (writes_vpm && machine.device.needs_vpm_wait)
        add_wait(ending, qpu::Op::Vpmwt);
}

} // namespace tepui::v3d
