// The interpreter's loop, control flow, inputs and outputs.
#include "driver/nir/wave.h"

#include <utility>

#include "compiler/nir/form/evaluate.h"

namespace tepui::driver::interpreter {

using nir::Op;

void StageIo::refuse(const char* operation) {
    fail(ErrorKind::Unsupported, "the interpreter has no {} in this stage", operation);
}

void StageIo::store_output(unsigned /*lane*/, uint32_t /*location*/, uint32_t /*component*/, uint32_t /*bits*/) {
    refuse("store_output");
}

void StageIo::store_indexed_output(const nir::Instr& instr, unsigned /*component*/, const IoSources& /*sources*/,
                                   uint32_t /*bits*/) {
    refuse(instr.info().name);
}

void StageIo::emit_vertex(unsigned /*lane*/, unsigned /*stream*/) {
    refuse("emit_vertex");
}

void StageIo::end_primitive(unsigned /*lane*/, unsigned /*stream*/) {
    refuse("end_primitive");
}

PreparedShader::PreparedShader(nir::Shader source)
    : shader(std::move(source)), first_register(shader.size()), region_end(shader.size()) {
    uint64_t count = 0;
    for (nir::InstrId i; i < shader.size(); ++i) {
        first_register[i] = count;
        count += shader[i].components;
    }
    for (const nir::Variable& variable : shader.variables) {
        variable_register.push_back(count);
        count += uint64_t{variable.length} * variable.components;
    }
    constexpr uint64_t max_registers = 1U << 21;
    if (count > max_registers)
        fail(ErrorKind::Limit, "the shader has {} values and array elements, and the interpreter holds {}", count,
             max_registers);
    register_count = count;

    std::vector ends{shader.end_id()};
    for (nir::InstrId i; i < shader.size(); ++i) {
        const Op op = shader[i].op;
        if (op == Op::else_ || op == Op::endif || op == Op::endloop || op == Op::endblock)
            ends.pop_back();
        if (op == Op::if_ || op == Op::else_ || op == Op::loop || op == Op::block)
            ends.push_back(shader[i].partner());
        region_end[i] = ends.back();
    }
}

Wave::Wave(const PreparedShader& prepared)
    : prepared_(prepared), shader_(prepared.shader), registers_(prepared.register_count),
      scratch_(size_t{shader_.scratch_bytes} * wave_lanes), parked_(shader_.size()) {
    for (pc_ = {}; pc_ < shader_.size(); ++pc_)
        for (unsigned c = 0; c < shader_[pc_].components && shader_[pc_].op == Op::constant; ++c)
            result(c).fill(shader_[pc_].constant_bits());
}

void Wave::start(const Launch& launch, StageIo& io, unsigned lanes, LaneMask helpers, runtime::Region* shared) {
    if (pc_ < shader_.size()) // the last run faulted
        std::fill(parked_.begin(), parked_.end(), 0);
    launch_ = &launch;
    state_ = &launch.stage(shader_.stage());
    io_ = &io;
    shared_ = shared;
    lanes_ = lanes;
    active_ = low_mask(lanes);
    silenced_ = helpers;
    pc_ = {};
    steps_ = 0;
}

bool Wave::run() {
    counted_steps_ = steps_;
    bool waits = false;
    try {
        while (pc_ < shader_.size() && !waits) {
            const nir::Instr& instr = shader_[pc_];
            step(instr);
            waits = instr.op == Op::control_barrier && instr.scope() != nir::Scope::Subgroup;
            // With no lane left, the rest of the region is skipped. Its end marker wakes the lanes that wait there.
            pc_ = active_ != 0 ? pc_ + 1 : prepared_.region_end[pc_];
        }
    } catch (const Error& error) {
        const nir::Instr& instr = shader_[pc_];
        fail_at(shader_.place(instr.line), error.kind(), "{} shader, instruction {} ({}): {}",
                stage_name(shader_.stage()), pc_, instr.info().name, error.what());
    }
    launch_->counters.executed_instructions += steps_ - counted_steps_;
    launch_->counters.estimated_cycles += steps_ - counted_steps_;
    return !waits;
}

void Wave::step(const nir::Instr& instr) {
    if (instr.op == Op::nop || instr.op == Op::phi || instr.is_constant_or_undef())
        return;
    ++steps_;
    const nir::OpInfo& info = instr.info();
    if (info.has(nir::trait::alu))
        return alu(instr);
    if (info.has(nir::trait::control))
        return control(instr);
    if (info.has(nir::trait::texture))
        return texture(instr);
    switch (instr.op) {
    case Op::vec:
        for (unsigned c = 0; c < instr.components; ++c)
            write_active(result(c), read(source(c)));
        return;
    case Op::fdot: return dot(instr);
    case Op::load_var:
    case Op::store_var: return access_variable(instr);
    case Op::begin_interlock: // waves run in the order of their primitives, and one at a time
    case Op::end_interlock:
    case Op::memory_barrier:
    case Op::control_barrier: return;
    case Op::image_load:
    case Op::image_store:
    case Op::image_atomic:
    case Op::image_samples:
    case Op::image_size: return image(instr);
    case Op::ddx:
    case Op::ddy:
    case Op::ddx_fine:
    case Op::ddy_fine: return derivative(instr);
    default: break;
    }
    if (info.offset_source >= 0)
        return access_memory(instr);
    if (info.has(nir::trait::convergent))
        return subgroup(instr);
    stage_operation(instr);
}

float Wave::real(nir::Value value, unsigned lane, unsigned component) const {
    return value ? nir::float_from_bits(word(value, lane, component), shader_.bit_size(value)) : 0;
}

LaneMask Wave::true_lanes(nir::Value condition) const {
    const Register& values = read(condition);
    LaneMask lanes = 0;
    for (unsigned lane = 0; lane < lanes_; ++lane)
        lanes |= LaneMask{values[lane] != 0} << lane;
    return lanes & active_;
}

void Wave::write_active(Register& to, const Register& from) const {
    if (active_ == low_mask(lanes_))
        std::copy_n(from.begin(), lanes_, to.begin());
    else
        for_each_bit(active_, [&](unsigned lane) { to[lane] = from[lane]; });
}

// All phis of a marker take their values at once, so the values are read before any phi is written.
void Wave::pass_to_phis(const nir::Instr& edge, nir::InstrId marker) {
    if (active_ == 0 || edge.source_count == 0)
        return;
    in_flight_.clear();
    for (const nir::Value value : shader_.sources(edge))
        for (unsigned c = 0; c < value.components(); ++c)
            in_flight_.push_back(read(value, c));
    // Consecutive phis have consecutive registers.
    for (size_t i = 0; i < in_flight_.size(); ++i)
        write_active(registers_[prepared_.first_register[marker + 1] + i], in_flight_[i]);
}

// A lane that leaves the path being run is parked at the marker where it goes on. Reaching that marker makes the parked
// lanes active again.
void Wave::control(const nir::Instr& instr) {
    const auto park_at = [&](nir::InstrId marker) {
        pass_to_phis(instr, marker);
        parked_[marker] |= std::exchange(active_, 0);
    };
    switch (instr.op) {
    case Op::if_:
        parked_[instr.partner()] = active_ & ~true_lanes(source(0));
        active_ &= ~parked_[instr.partner()];
        break;
    case Op::else_:
        park_at(instr.partner());
        active_ = std::exchange(parked_[pc_], 0);
        break;
    case Op::endif:
    case Op::endblock:
        park_at(pc_);
        active_ = std::exchange(parked_[pc_], 0);
        break;
    case Op::loop: pass_to_phis(instr, pc_); break;
    case Op::endloop:
        launch_->counters.check_steps(steps_);
        pass_to_phis(instr, instr.partner());
        if (active_ != 0)
            pc_ = instr.partner();
        else
            active_ = std::exchange(parked_[pc_], 0);
        break;
    case Op::break_:
    case Op::leave: park_at(shader_[instr.partner()].partner()); break;
    default: break;
    }
}

IoSources Wave::io_sources(const nir::Instr& instr, unsigned lane) const {
    IoSources sources;
    if (instr.source_count > 0 && source(0))
        sources = {.first = word(source(0), lane), .first_y = word(source(0), lane, 1)};
    if (instr.source_count > 1 && source(1))
        sources.second = word(source(1), lane);
    return sources;
}

// Discards, inputs, outputs and system values. A demoted lane runs on as a helper, and a terminated one stops.
void Wave::stage_operation(const nir::Instr& instr) {
    const nir::Value operand = instr.source_count != 0 ? source(0) : nir::Value();
    if (instr.has(nir::trait::discard)) {
        const LaneMask lanes = true_lanes(operand);
        silenced_ |= lanes;
        active_ &= instr.op == Op::terminate_if ? ~lanes : ~LaneMask{0};
        return;
    }
    for_each_bit(active_, [&](unsigned lane) {
        switch (instr.op) {
        case Op::store_output:
            for (unsigned c = 0; c < operand.components(); ++c)
                io_->store_output(lane, instr.location(), instr.component() + c, word(operand, lane, c));
            break;
        case Op::store_indexed_output:
            for (unsigned c = 0; c < source(2).components(); ++c)
                io_->store_indexed_output(instr, c, io_sources(instr, lane), word(source(2), lane, c));
            break;
        case Op::emit_vertex: io_->emit_vertex(lane, instr.stream()); break;
        case Op::end_primitive: io_->end_primitive(lane, instr.stream()); break;
        case Op::ssbo_size: result()[lane] = state_->descriptor(instr.resource(), word(operand, lane)).size; break;
        case Op::texel_residency: result()[lane] = 0; break; // the driver has no sparse images
        case Op::read_clock: {
            const uint64_t now = launch_->counters.executed_instructions + steps_ - counted_steps_;
            result(0)[lane] = uint32_t(now);
            result(1)[lane] = now >> 32;
            break;
        }
        case Op::load_subgroup_size: result()[lane] = wave_lanes; break;
        case Op::load_subgroup_invocation: result()[lane] = lane; break;
        default:
            for (unsigned c = 0; c < instr.components; ++c)
                result(c)[lane] = io_->load(instr, lane, c, io_sources(instr, lane));
        }
    });
}

} // namespace tepui::driver::interpreter
