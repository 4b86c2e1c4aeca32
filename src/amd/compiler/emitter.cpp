#include "amd/compiler/emitter.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::rdna {
namespace {

Type source_type(const OpInfo& op, Emitter::Operands srcs, unsigned index) {
    return (srcs[index].payload & Narrow) != 0 ? Type::F16 : op.types[Src0 + index];
}

} // namespace

Operand Emitter::new_condition() {
    const Operand mask = new_mask();
    b.program().values[mask.value].extra = wave_size == 64 ? 3 : 1;
    return mask;
}

mir::Instr& Emitter::emit(uint16_t opcode, Operands defs, Operands srcs, Fields fields) {
    mir::Instr& instr = b.emit(opcode, defs, srcs, fields.pack());
    const bool writes = opcode < op_count && info(Op(opcode)).has(OpFlag::WritesExec | OpFlag::Stores);
    if (writes || (!defs.empty() && !defs[0].is_register() && defs[0].value != null_reg))
        instr.flags |= mir::Instr::SideEffects;
    return instr;
}

Operand Emitter::define(Op op, mir::ClassId type, List srcs) {
    const Operand result = b.value(type);
    emit(op, {result}, srcs);
    return result;
}

Operand Emitter::salu(Op op, Operand x, Operand y) {
    if (is_constant(x) && is_constant(y) && !find_inline_constant(x.value, Type::B32))
        x = to_sgpr(x);
    return define(op, Sgpr, {x, y});
}

// A scalar load adds an SGPR to its address, so one pair that holds only the upper word serves every 32-bit pointer.
Operand Emitter::scalar_load(Operand base, unsigned words, Operand offset, Fields fields) {
    if (base.count == 1) {
        const int first = std::countr_zero(address_high), width = std::popcount(address_high);
        if (width == 0 || std::countr_one(address_high >> first) != width)
            return scalar_load(pointer(base), words, offset, fields);
        offset = offset.is_register() ? salu(Op::s_add_i32, base, offset) : base;
        base = shared(Op::s_bfm_b64, imm(width), imm(32 + first));
    }
    const Operand result = b.value(Sgpr, std::bit_ceil(words));
    emit(with_size(base.count == 2 ? Op::s_load_dword : Op::s_buffer_load_dword, 4 * result.count), {result},
         {base, offset}, fields);
    return result;
}

Operand Emitter::pointer(Operand address) {
    if (address.count == 2)
        return address;
    const Operand low = to_sgpr(address);
    return b.collect({low, move(Sgpr, imm(address_high))});
}

Operand Emitter::input(Reg reg) {
    for (const auto& [known, value] : inputs_)
        if (known == reg)
            return value;
    if (is_vgpr(reg))
        argument_vgprs_ = std::max(argument_vgprs_, reg - first_vgpr + 1U);
    return inputs_.emplace_back(reg, b.input(is_vgpr(reg) ? Vgpr : Sgpr, 1, mir::Register(reg % first_vgpr))).second;
}

// Each register is an input of its own, so that a run and a part of it may both be asked for.
Operand Emitter::argument(Reg first, unsigned count) {
    std::array<Operand, 8> parts;
    for (unsigned i = 0; i < count; ++i)
        parts.at(i) = input(first + i);
    return count == 1 ? parts[0] : b.collect(std::span(parts).first(count));
}

// Returns the number of sources if all are legal. Later sources get the constant bus first, because the last may be a
// lane mask, which cannot move to a VGPR. A value that is read twice crosses the bus once.
unsigned Emitter::first_illegal_source(Op op, Operands srcs) const {
    const OpInfo& opcode = info(op);
    const bool sdwa = std::any_of(srcs.begin(), srcs.end(), [](const Operand& s) { return s.payload >> SelectShift; });
    unsigned room = opcode.has(OpFlag::NarrowBus) ? 1 : 2;
    // The SDWA word takes the place of a literal.
    bool literal_taken = sdwa && opcode.encoding != Encoding::Vop3p;
    for (unsigned i = srcs.size(); i-- > 0;) {
        const Operand& source = srcs[i];
        const bool constant = !source.is_register();
        if (source.type == Vgpr || (source.payload & Special) != 0 ||
            (constant && find_inline_constant(source.value, source_type(opcode, srcs, i))))
            continue;
        if (std::any_of(srcs.begin() + i + 1, srcs.end(), [&](const Operand& s) { return same_value(s, source); }))
            continue;
        if (room == 0 || (constant && literal_taken))
            return i;
        --room;
        literal_taken |= constant;
    }
    return srcs.size();
}

bool Emitter::is_legal(Op op, Operands srcs) const {
    return first_illegal_source(op, srcs) == srcs.size();
}

std::span<Operand> Emitter::legalize(Op op, Operands given, std::array<Operand, 3>& storage) {
    const std::span<Operand> srcs(storage.data(), given.size());
    std::copy(given.begin(), given.end(), srcs.begin());
    for (unsigned i = 0; (i = first_illegal_source(op, srcs)) != srcs.size();)
        srcs[i] = to_vgpr(srcs[i]);
    return srcs;
}

std::pair<Operand, Operand> Emitter::valu_with_carry(Op op, List given) {
    std::array<Operand, 3> storage;
    const std::span<Operand> srcs = legalize(op, Operands(given), storage);
    const Operand defs[] = {b.value(Vgpr), new_condition()};
    emit(uint16_t(op), defs, srcs);
    return {defs[0], defs[1]};
}

Operand Emitter::valu(Op op, Operands given, Fields fields) {
    std::array<Operand, 3> storage;
    const std::span<Operand> srcs = legalize(op, given, storage);
    const Type type = info(op).types[Dst];
    Operand result = type == Type::Mask ? new_condition() : b.value(Vgpr, is_64_bit(type) ? 2 : 1);
    // Sharing the addend's register allows the short v_fmac.
    const Operand def = op == Op::v_fma_f32 && srcs[2].type == Vgpr ? result.prefers(2) : result;
    emit(uint16_t(op), {&def, 1}, srcs, fields);
    return result;
}

Operand Emitter::move(mir::ClassId type, Operand source) {
    const Operand result = b.value(type);
    const Op op = type == Vgpr          ? Op::v_mov_b32
                  : source.type == Vgpr ? Op::v_readfirstlane_b32
                  : type == SgprPair    ? Op::s_mov_b64
                                        : Op::s_mov_b32;
    mir::Instr& instr = emit(op, {result}, {source});
    if (is_constant(source))
        instr.flags |= mir::Instr::Rematerializable;
    return result;
}

Operand Emitter::shared(Op op, Operand x, Operand y) {
    for (const Recent& recent : recent_)
        if (recent.op == op && same_value(recent.x, x) && same_value(recent.y, y) && recent.y.payload == y.payload)
            return recent.result;
    const auto pair = [&] {
        const Operand made = b.value(Sgpr, 2);
        emit(op, {made}, {x, y});
        return made;
    };
    const Operand result = op == Op::v_mov_b32 && y.value != 0 ? valu(op, {x}, {.imm = int32_t(y.value - 1), .dpp = 1})
                           : op == Op::v_mov_b32               ? move(Vgpr, x)
                           : op == Op::s_mov_b32               ? move(Sgpr, x)
                           : op == Op::s_bfm_b64               ? pair()
                           : info(op).is_valu()                ? valu(op, {x, y})
                                                               : salu(op, x, y);
    recent_[next_recent_++ % recent_.size()] = {op, x, y, result};
    return result;
}

Operand Emitter::to_vgpr(Operand operand) {
    if (operand.type == Vgpr)
        return operand;
    if (operand.count == 2) {
        const Operand plain = operand.with_payload(0);
        return b.collect({to_vgpr(b.split(plain, 0)), to_vgpr(b.split(plain, 1))}).with_payload(operand.payload);
    }
    return shared(Op::v_mov_b32, operand.with_payload(0)).with_payload(operand.payload);
}

Operand Emitter::to_sgpr(Operand operand) {
    return operand.type == Sgpr ? operand
                                : shared(Op::s_mov_b32, operand.with_payload(0)).with_payload(operand.payload);
}

Operand Emitter::to_mask(Operand operand) {
    return operand.is_register() ? operand : move(mask_class(), operand);
}

} // namespace tepui::rdna
