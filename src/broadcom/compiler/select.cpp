// The selector's walk over the scheduled shader, and the making of operands and single operations.
#include <utility>

#include "broadcom/compiler/selector.h"
#include "util/bits.h"

namespace tepui::v3d {

Selector::Selector(const SelectionInput& input, unsigned threads, UniformTable& uniforms, Launch& launch,
                   Selection& result)
    : chip_(input.context.chip), device_(input.context.device), shader_(input.shader), analysis_(input.analysis),
      abi_(input.context.abi), key_(input.context.key), threads_(threads), uniforms_(uniforms), launch_(launch),
      result_(result), b_(result.program), flow_(b_), phis_(shader_, b_), first_scalar_(shader_.size()),
      selected_(shader_.size()) {
    uint32_t count = 0;
    for (nir::InstrId index; index < shader_.size(); count += shader_[index++].components)
        first_scalar_[index] = count;
    scalars_.resize(count);
    if (analysis_.loops != 0)
        held_in_.resize(shader_.size());
}

void Selector::run(const nir::Schedule& schedule) {
    prepare_inputs();
    prepare_memory();
    for (const nir::InstrId index : schedule.order) {
        select(index);
        // Going out of order saves flag writes but may cost registers, which the other modes are there to save.
        if (shader_[index].op == nir::Op::bcsel && schedule.mode == ScheduleMode::Latency)
            select_sibling_bcsels(index);
        if (shader_.log)
            name_results(index);
    }
    if (shader_.stage() == Stage::Fragment)
        finish_fragment();
    else if (!device_.has_vpm_ops)
        finish_vpm_stream();
    // The last thread switch must lie outside control flow, and on 3.3 only a lookup can carry one.
    if (device_.switch_needs_lookup && no_last_switch_ != nullptr) {
        result_.max_threads = 1;
        result_.thread_limit = no_last_switch_;
    }
    result_.loops = analysis_.loops;
    b_.finish();
}

void Selector::select(nir::InstrId index) {
    const nir::Instr& instr = shader_[index];
    if (instr.bit_size == 64 && !instr.is_constant_or_undef())
        refuse(instr, "buffer addresses or 64-bit floats");
    if (instr.op == nir::Op::nop || instr.op == nir::Op::vec || instr.op == nir::Op::phi ||
        instr.is_constant_or_undef() || analysis_.deferred[index] || std::exchange(selected_[index], 1) != 0)
        return;
    if (instr.line.known())
        b_.set_location(location_of(instr.line));
    if (instr.has(nir::trait::alu)) {
        if (!held_in_.empty() && held_in_[index] != 0)
            hold(index);
        else
            select_alu(index, instr);
    } else if (instr.has(nir::trait::control)) {
        select_control(index, instr);
    } else if (instr.has(nir::trait::texture)) {
        select_texture(index, instr);
    } else if (instr.has(nir::trait::barrier)) {
        select_barrier(instr);
    } else if (instr.has(nir::trait::image)) {
        select_image(index, instr);
    } else if (instr.info().offset_source >= 0) {
        select_memory(index, instr);
    } else if (!select_io(index, instr) && !select_system_value(index, instr) && !select_subgroup(index, instr)) {
        refuse(instr, instr.info().name);
    }
}

// Passes the source's variable names on to mir, for `tepui explain`.
void Selector::name_results(nir::InstrId index) {
    const nir::Instr& instr = shader_[index];
    for (unsigned i = 0; instr.name != 0 && i < instr.components; ++i)
        if (!result(index, i).is_uniform)
            b_.set_name(b_.program().operand(result(index, i).value()), instr.name);
}

void Selector::refuse(const nir::Instr& instr, const char* what) const {
    fail_at(shader_.place(instr.line), ErrorKind::Unsupported, "{} does not support {}", device_.name, what);
}

// True is all ones. An undefined value is zero, since the hardware would pass on whatever a register held.
Scalar Selector::scalar(nir::Value value, unsigned component) {
    value = shader_.scalar(value, component);
    const nir::Instr& instr = shader_.def(value);
    if (!instr.is_constant_or_undef())
        return result(value.index(), value.swizzle());
    const auto bits = instr.op == nir::Op::undef ? 0 : uint32_t(instr.constant_bits());
    return constant(instr.bit_size == 1 ? 0 - bits : bits);
}

// A descriptor cannot come from a register.
StreamWord Selector::stream_word(nir::Value load) const {
    TEPUI_CHECK(shader_.def(load).op == nir::Op::load_driver_constant);
    return StreamWord::of(shader_.def(load));
}

std::optional<uint32_t> Selector::constant_bits(Scalar value) const {
    return value.is_uniform && value.is_plain() ? uniforms_.constant_bits(value.uniform()) : std::nullopt;
}

Scalar Selector::negate(Scalar value) {
    if (const std::optional<uint32_t> bits = constant_bits(value))
        return constant(*bits ^ 0x80000000);
    value.negated = !value.negated;
    return value;
}

// The cheapest operation whose result is the value with its modifiers applied.
Selector::Operation Selector::move_of(Scalar value) {
    if (value.negated)
        return {qpu::Op::Fmul, negate(value), constant(as_bits(-1))};
    return {value.is_plain() ? qpu::Op::Mov : qpu::Op::Fmov, value};
}

// The value without modifiers. It may still be a uniform.
Scalar Selector::plain(Scalar value) {
    if (value.is_plain())
        return value;
    Recent& recent = recent_[(value.id * 2 + (value.unpack == qpu::Unpack::H)) % recent_.size()];
    if (recent.block != b_.block() || recent.a != value || recent.b != Scalar{})
        recent = {value, {}, compute(move_of(value)), b_.block()};
    return recent.result;
}

// A uniform that is moved to a register can be loaded again instead of being spilled.
mir::Operand Selector::in_register(Scalar value) {
    value = plain(value);
    if (!value.is_uniform)
        return operand_of(value);
    const mir::Operand dest = b_.value(register_class);
    emit(move_of(value), {}, &dest).flags |= mir::Instr::Rematerializable;
    return dest;
}

mir::Operand Selector::operand_of(Scalar value, SourceBits bits) const {
    bits.unpack = value.unpack;
    return value.is_uniform ? mir::Operand::immediate(value.id, bits.bits())
                            : b_.program().operand(value.value()).with_payload(bits.bits());
}

Scalar Selector::payload(unsigned entry) {
    if (!payload_[entry])
        payload_[entry] = value_of(b_.input(register_class, 1, mir::Register(entry)));
    return *payload_[entry];
}

// `last` is the old value of a masked write, or the uniform that a magic destination takes.
mir::Instr& Selector::emit(Operation operation, Payload payload, const mir::Operand* dest, const mir::Operand* last) {
    unsigned count = qpu::info(operation.op).source_count;
    Scalar& a = operation.a;
    const Scalar& b = operation.b;
    // An instruction can always be given one uniform and one small immediate, but two uniforms need a register.
    if (count == 2 && a.is_uniform && b.is_uniform && a.id != b.id && !uniforms_.small_immediate(a.uniform()) &&
        !uniforms_.small_immediate(b.uniform()))
        a = {in_register({a.id}).value, false, false, a.unpack};
    std::array<mir::Operand, 3> sources{operand_of(a), operand_of(b)};
    if (last)
        sources[count++] = *last;
    payload.op = operation.op;
    return b_.emit(AluOp, mir::Builder::Operands(dest, dest ? 1 : 0), mir::Builder::Operands(sources.data(), count),
                   payload.bits());
}

Scalar Selector::compute(const Operation& operation) {
    const mir::Operand dest = b_.value(register_class);
    emit(operation, {}, &dest);
    return {dest.value, false, operation.negated};
}

// A new value: the operation's result in the lanes where `cond` holds, and `old` in the others.
Scalar Selector::compute_masked(const Operation& operation, qpu::Cond cond, const mir::Operand& old) {
    const mir::Operand dest = b_.value(register_class).tied(qpu::info(operation.op).source_count);
    emit(operation, {.cond = cond}, &dest, &old);
    return value_of(dest);
}

void Selector::write_masked(const mir::Operand& variable, const Operation& operation, qpu::Cond cond) {
    const mir::Operand dest = variable.tied(qpu::info(operation.op).source_count);
    emit(operation, {.cond = cond}, &dest, &variable);
}

void Selector::write_magic(qpu::Magic name, Scalar value, std::optional<uint32_t> config) {
    const mir::Operand sideband = operand_of(constant(config.value_or(0)));
    emit(move_of(value), {.magic_dest = qpu::magic(name)}, nullptr, config ? &sideband : nullptr);
}

Selection select_instructions(const SelectionInput& input, const nir::Schedule& schedule, unsigned threads,
                              UniformTable& uniforms, Launch& launch) {
    Selection selection{mir::Program(input.target)};
    Selector(input, threads, uniforms, launch, selection).run(schedule);
    return selection;
}

} // namespace tepui::v3d
