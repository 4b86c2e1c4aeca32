// What nir's scheduler is told about V3D: how long results take, how much of the register file they fill, and the
// orderings that nir cannot see.
#include <algorithm>

#include "broadcom/compiler/choose_threads.h"

namespace tepui::v3d {
namespace {

// Long enough that requests gather into batches; the thread switch hides the rest of the real latency.
constexpr uint32_t request_latency = 16;
// The other threads run only as long as this one did before its switch, so more work ahead of the first result hides
// all of the latency. In shaders with loops, that was measured to lose more than it gains.
constexpr uint32_t request_latency_without_loops = 40;
// The packer overlaps plain arithmetic by itself, and does best when neighbours stay together.
constexpr uint32_t special_function_latency = 4, varying_latency = 3;
constexpr uint8_t vpm_inputs = 1;
// In instructions of nir. The packer does not look back much further for a place.
constexpr size_t longest_store_delay = 96;

} // namespace

uint32_t ScheduleCallbacks::latency(const nir::Shader& shader, nir::InstrId index) const {
    const nir::Instr& instr = shader[index];
    if (instr.has(nir::trait::alu))
        return instr.has(nir::trait::slow) ? special_function_latency : 0;
    if (instr.op == nir::Op::load_varying)
        return varying_latency;
    if (!is_request(shader, index))
        return 0;
    return shader.ops.has(nir::Op::loop) ? request_latency : request_latency_without_loops;
}

bool ScheduleCallbacks::is_request(const nir::Shader& shader, nir::InstrId index) {
    const nir::Instr& instr = shader[index];
    // This goes through unifa, where the device has it.
    if (instr.op == nir::Op::load_ubo && shader.constant(shader.source(instr, 1)))
        return false;
    return instr.has(nir::trait::texture) || (instr.components != 0 && instr.info().memory != nir::Memory::None);
}

uint32_t ScheduleCallbacks::weight(const nir::Shader& shader, nir::InstrId index) const {
    const nir::Instr& instr = shader[index];
    if (instr.has(nir::trait::texture) && instr.components > 1 &&
        TextureShape::of(instr).words == ResultWords::FloatHalves)
        return register_weight / 2;
    // A word of the uniform stream is loaded anew for each use, and so never stays in a register.
    return instr.op == nir::Op::load_driver_constant ? 0 : register_weight;
}

bool ScheduleCallbacks::is_modifier(const nir::Shader& shader, nir::InstrId index) const {
    const nir::Op op = shader[index].op;
    return op == nir::Op::fneg || op == nir::Op::fabs || op == nir::Op::unpack_half_low ||
           op == nir::Op::unpack_half_high;
}

// A vertex shader's outputs overwrite its inputs in the VPM. A geometry shader's inputs lie apart, except for the
// primitive ID, which is in the row that the output header overwrites.
nir::ExtraDependencies ScheduleCallbacks::dependencies(const nir::Shader& shader, nir::InstrId index) const {
    const nir::Instr& instr = shader[index];
    switch (instr.op) {
    case nir::Op::load_input:
    case nir::Op::load_vertex_id:
    case nir::Op::load_instance_id:
    case nir::Op::load_base_instance:
    case nir::Op::load_primitive_id: return {.before = vpm_inputs};
    case nir::Op::store_output: {
        const bool is_header = shader.stage() == Stage::Geometry && instr.location() == 0 && instr.component() == 0;
        return {.after = shader.stage() == Stage::Vertex || is_header ? vpm_inputs : uint8_t{0}};
    }
    default: return {};
    }
}

// The packer serves operations in their order. Nothing waits for a store, so one that comes late leaves the ALU and the
// signal to the arithmetic, and then takes a gap that is left. Each store that waits holds at most one register.
void delay_output_stores(const nir::Shader& shader, uint32_t threshold, nir::Schedule& schedule) {
    const size_t room = (threshold - std::min(threshold, schedule.peak)) / ScheduleCallbacks::register_weight;
    std::vector<nir::InstrId>& order = schedule.order;
    std::vector<std::pair<nir::InstrId, size_t>> stores; // each with its old place
    size_t released = 0, filled = 0;
    for (size_t place = 0; place <= order.size(); ++place) {
        const bool ends_block = place == order.size() || shader[order[place]].has(nir::trait::control);
        while (released < stores.size() &&
               (ends_block || stores.size() - released > room || place - stores[released].second > longest_store_delay))
            order[filled++] = stores[released++].first;
        if (place == order.size())
            break;
        if (shader[order[place]].op == nir::Op::store_output)
            stores.emplace_back(order[place], place);
        else
            order[filled++] = order[place];
    }
}

} // namespace tepui::v3d
