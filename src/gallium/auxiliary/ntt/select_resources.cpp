// Selects lookups, accesses to images, buffers, shared memory and indexed arrays, and barriers. The results of lookups
// and loads are pinned, because the hardware decides which channel gets what.
#include <algorithm>

#include "gallium/auxiliary/ntt/selector.h"

namespace tepui::ntt {
namespace {

tgsi::Opcode atomic_opcode(nir::AtomicOp op) {
    using enum tgsi::Opcode;
    return std::array{ATOMUADD, ATOMIMIN, ATOMIMAX, ATOMUMIN, ATOMUMAX, ATOMAND,
                      ATOMOR,   ATOMXOR,  ATOMXCHG, ATOMCAS,  ATOMFADD}[unsigned(op)];
}

} // namespace

tgsi::Register Selector::resource_register(const nir::Instr& instr) {
    if (instr.info().memory == nir::Memory::Shared)
        return declare(tgsi::File::Memory, {"SHARED"}, 0);
    const Resource& resource = shader_.interface.resources[instr.resource()];
    const tgsi::Index slot = indexed(resource.binding, shader_.source(instr, 0), 2);
    if (bindings_.by_driver && resource.kind == ResourceKind::AtomicCounterBuffer)
        return {tgsi::File::HwAtomic, true, 0, slot, {int32_t(resource.set)}};
    return {resource_file(instr), false, 0, slot};
}

void Selector::select_lookup(nir::InstrId index) {
    namespace from = nir::tex_source;
    const nir::Instr& instr = shader_[index];
    const LookupLayout layout = lay_out_lookup(shader_, instr);
    const Opcode opcode = layout.opcode;
    if (opcode == Opcode::TXD && layout.channels[4])
        refuse("gradients for shadow cube map arrays");
    // What the instruction reads and nir does not give is zero.
    tgsi::Instruction shape{.opcode = opcode, .target = layout.target};
    std::array<Operand, 4> sources;
    const unsigned unit = shape.info().source_count - 1;
    for (unsigned k = 0; k < unit; ++k) {
        shape.sources[k].file = tgsi::File::Temporary;
        const uint8_t positions = shape.positions_read(k);
        const tgsi::Type type = shape.info().sources[k];
        if (opcode == Opcode::TXD && k > 0) {
            sources[k] = operand(shader_.source(instr, k == 1 ? from::ddx : from::ddy), positions);
        } else if (opcode == Opcode::TG4 && k == 1 && !layout.channels[4]) {
            sources[k] = immediate(instr.channel());
        } else {
            Scalars scalars;
            for_each_bit(positions, [&](unsigned i) {
                const Value value = layout.channels[4 * k + i];
                scalars[i].file = tgsi::File::Immediate;
                scalars[i] = value ? locate(value) : scalars[i];
            });
            // virglrenderer takes an immediate there for the number of a channel, though it is the reference.
            const bool misread = limits_.becomes_glsl && opcode == Opcode::TG4 && k == 1;
            sources[k] = gather(scalars, positions, type, limits_.lookups_in_phases || misread);
        }
    }
    Operand offset;
    if (const Value value = shader_.source(instr, from::texel_offset)) {
        const uint8_t positions = low_mask(info(layout.target).axes);
        const Scalars scalars = locate_all(value, positions);
        // An offset has no room for a second index.
        offset = gather(scalars, positions, tgsi::Type::Int,
                        scalars[0].file != tgsi::File::Immediate || same_register(scalars, positions) != positions);
        if (offset.has_dimension)
            offset = compute(Opcode::MOV, positions, {offset});
    }
    sources[unit] = operand_of(resource_register(instr));
    tgsi::Destination to = result(index, true);
    to.mask = limits_.lookups_in_phases ? tgsi::all_channels : instr.op == nir::Op::tex_levels ? 8 : to.mask;
    emit(opcode, to, {sources[0], sources[1], sources[2], sources[3], offset}).target = layout.target;
}

Selector::Operand Selector::image_coordinate(const nir::Instr& instr) {
    const Value coordinate = shader_.source(instr, 1), sample = shader_.source(instr, 2);
    uint8_t positions = low_mask(coordinate.components());
    Scalars scalars = locate_all(coordinate, positions);
    if (shader_.interface.resources[instr.resource()].multisampled) {
        scalars[3] = locate(sample);
        positions |= 8;
    }
    return gather(scalars, positions, tgsi::Type::Uint);
}

void Selector::select_memory(nir::InstrId index) {
    using enum nir::Op;
    const nir::Instr& instr = shader_[index];
    const nir::OpInfo& op = instr.info();
    if (instr.op == load_global || instr.op == store_global || instr.op == atomic_global)
        refuse("buffer addresses");
    const bool image = resource_file(instr) == tgsi::File::Image;
    const tgsi::Target target =
        image ? target_of(shader_.interface.resources[instr.resource()], false) : tgsi::Target::None;
    const auto resource = [&] { return operand_of(resource_register(instr)); };
    if (instr.op == ssbo_size || instr.op == image_size || instr.op == image_samples) {
        tgsi::Destination to = result(index, true);
        to.mask = instr.op == image_samples ? 8 : to.mask;
        emit(Opcode::RESQ, to, {resource()}).target = target;
        return;
    }
    const Operand address =
        image ? image_coordinate(instr) : scalar_operand(shader_.source(instr, op.offset_source), tgsi::Type::Uint);
    const Value value = op.value_source >= 0 ? shader_.source(instr, op.value_source) : Value();
    if (!value) {
        emit(Opcode::LOAD, result(index, true), {resource(), address});
    } else if (instr.components == 0) {
        const uint8_t mask = image ? tgsi::all_channels : low_mask(value.components());
        const Operand data = gather(locate_all(value, low_mask(value.components())), mask, tgsi::Type::Uint);
        emit(Opcode::STORE, {resource(), mask}, {address, data});
    } else {
        const Operand data = scalar_operand(value, tgsi::Type::Uint);
        // softpipe writes every channel, whatever the mask. apply_allocation() narrows it again, for virglrenderer.
        const tgsi::Destination to{result(index, true), tgsi::all_channels};
        if (instr.atomic() == nir::AtomicOp::CompareExchange)
            emit(Opcode::ATOMCAS, to,
                 {resource(), address, scalar_operand(shader_.source(instr, op.value_source + 1), tgsi::Type::Uint),
                  data});
        else
            emit(atomic_opcode(instr.atomic()), to, {resource(), address, data});
    }
    program_.instructions.back().target = target;
    program_.instructions.back().coherent = instr.has_flag(nir::flag::coherent) && op.memory != nir::Memory::Shared;
}

void Selector::select_variable(nir::InstrId index) {
    const nir::Instr& instr = shader_[index];
    const nir::Variable& variable = shader_.variables[instr.variable()];
    if (!limits_.modern_operands)
        refuse("indexed temporaries");
    uint16_t& array = array_of_[instr.variable()];
    if (array == 0) {
        if (variable.length > limits_.most.temporaries || program_.arrays.size() == tgsi::max_arrays)
            fail_at(shader_.place(line_), ErrorKind::Limit,
                    "this is array {} and needs {} temporaries; TGSI has {} and {}", program_.arrays.size() + 1,
                    variable.length, tgsi::max_arrays, limits_.most.temporaries);
        program_.arrays.push_back({variable.length, uint8_t(low_mask(variable.components)), variable.name});
        array = program_.arrays.size();
    }
    const Value position = shader_.source(instr, 0);
    tgsi::Register element{tgsi::File::Temporary, false, array, indexed(0, position, 0)};
    if (!element.index.indirect())
        element.index.base = int32_t(std::min(uint32_t(element.index.base), variable.length - 1));
    const Value address = element.index.indirect() ? position : Value();
    if (instr.op == nir::Op::load_var) {
        emit(Opcode::MOV, result(index), {{{element}, address}});
        return;
    }
    const uint8_t mask = instr.write_mask() & low_mask(variable.components);
    copy({element, mask}, locate_all(shader_.source(instr, 1), mask), address);
}

void Selector::select_barrier(const nir::Instr& instr) {
    const auto orders = [&](nir::Memory memory) { return (instr.memory() & nir::memory_bit(memory)) != 0; };
    // MEMBAR's bits are, from the lowest: storage buffers, atomic counter buffers, images and shared memory.
    const uint32_t kinds = (orders(nir::Memory::Buffer) ? 3 : 0) | (orders(nir::Memory::Image) ? 4 : 0) |
                           (orders(nir::Memory::Shared) ? 8 : 0);
    const bool waits = instr.op == nir::Op::control_barrier && instr.scope() != nir::Scope::Subgroup;
    // BARRIER orders shared memory by itself.
    if (kinds != 0 && !(waits && kinds == 8))
        emit(Opcode::MEMBAR, {}, {immediate(limits_.partial_barriers ? kinds : 15)});
    if (waits)
        emit(Opcode::BARRIER);
}

} // namespace tepui::ntt
