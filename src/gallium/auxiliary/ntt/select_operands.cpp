// Makes operands of nir values: finds where each component is, gathers those that are not in one register, and keeps
// the address registers loaded.
#include <algorithm>

#include "gallium/auxiliary/ntt/selector.h"

namespace tepui::ntt {

// Looks through vectors, modifiers and the operations that emitted nothing, to the register that holds one component.
Selector::Scalar Selector::locate(Value value) {
    using enum nir::Op;
    Scalar scalar;
    for (;;) {
        const Modified peeled = peel_modifiers(shader_, value);
        scalar.negate ^= peeled.negate && !scalar.absolute;
        scalar.absolute |= peeled.absolute;
        value = peeled.value;
        const nir::Instr& def = shader_.def(value);
        const bool alias = def.op == fsat ? saturated_[shader_.source(def, 0).index()] : def.op == b2f && !integers_;
        if (!alias)
            break;
        value = source_for(value, 0);
    }
    const nir::Instr& def = shader_.def(value);
    scalar.origin = value.index();
    scalar.swizzle.fill(value.swizzle());
    tgsi::Register& reg = scalar;
    if (def.op == constant || (def.op == undef && def.bit_size == 1)) {
        // An undefined condition may still be combined with others, so it gets a proper value.
        const uint32_t bits = def.op == undef ? 0 : def.imm[0];
        scalar.bits = def.bit_size != 1 || bits == 0 ? bits : integers_ ? ~0U : as_bits(1);
        scalar.bits = (scalar.absolute ? scalar.bits & 0x7fffffff : scalar.bits) ^ (scalar.negate ? 0x80000000 : 0);
        scalar.negate = scalar.absolute = false;
        reg.file = tgsi::File::Immediate;
    } else if (temporary_of_[value.index()] != ~0U || def.op == phi) {
        reg = result(value.index());
        scalar.swizzle.fill(def.op == tex_levels || def.op == image_samples ? 3 : value.swizzle());
    } else if (def.op != undef) {
        reg = load_register(def);
        if (reg.index.indirect())
            scalar.address = shader_.source(def, def.info().offset_source);
    }
    return scalar;
}

Selector::Scalars Selector::locate_all(Value value, uint8_t positions) {
    Scalars scalars;
    for_each_bit(positions, [&](unsigned i) { scalars[i] = locate(value.channel(i)); });
    return scalars;
}

// The positions whose components can share an operand with the first.
uint8_t Selector::same_register(const Scalars& scalars, uint8_t positions) {
    const Scalar& first = scalars[std::countr_zero(positions)];
    uint8_t same = 0;
    for_each_bit(positions, [&](unsigned i) {
        const Scalar& other = scalars[i];
        if (tgsi::Register(other) == first && other.negate == first.negate && other.absolute == first.absolute &&
            other.address == first.address)
            same |= 1U << i;
    });
    return same;
}

// The operand for components that are all in one register, or all immediates.
Selector::Operand Selector::combine(const Scalars& scalars, uint8_t positions) {
    Operand combined = scalars[std::countr_zero(positions)];
    for_each_bit(positions, [&](unsigned i) { combined.swizzle[i] = scalars[i].swizzle[0]; });
    if (combined.file == tgsi::File::Immediate) {
        combined.index.base = int32_t(program_.immediates.size());
        combined.swizzle = tgsi::identity_swizzle;
        program_.immediates.push_back({scalars[0].bits, scalars[1].bits, scalars[2].bits, scalars[3].bits});
    }
    return combined;
}

Selector::Operand Selector::immediate(uint32_t bits) {
    program_.immediates.push_back({bits, bits, bits, bits});
    return operand_of(tgsi::direct_register(tgsi::File::Immediate, program_.immediates.size() - 1));
}

// One operand with these components, copied into a temporary if need be. Modifiers stay only on a float operand. A
// `plain` operand is an input or a pinned temporary, with each channel in its own position.
Selector::Operand Selector::gather(const Scalars& wanted, uint8_t positions, tgsi::Type type, bool plain) {
    // An undefined component may as well be another of the vector, or zero.
    Scalars scalars = wanted;
    Scalar filler;
    filler.file = tgsi::File::Immediate;
    for_each_bit(positions, [&](unsigned i) { filler = scalars[i].file != tgsi::File::Null ? scalars[i] : filler; });
    for_each_bit(positions,
                 [&](unsigned i) { scalars[i] = scalars[i].file != tgsi::File::Null ? scalars[i] : filler; });
    if (same_register(scalars, positions) == positions) {
        const Operand direct = combine(scalars, positions);
        if (plain ? direct.file == tgsi::File::Input && direct.is_plain(positions)
                  : type == tgsi::Type::Float || (!direct.negate && !direct.absolute))
            return direct;
    }
    if (const std::optional<Operand> known = plain ? std::nullopt : find_gathered(scalars, positions, type))
        return *known;
    const tgsi::Destination gathered = temporary(positions, plain);
    copy(gathered, scalars);
    if (!limits_.reuses_temporaries)
        recently_gathered_.emplace_back(gathered, scalars);
    return operand_of(gathered);
}

// A temporary that already holds these components in some order, or the negations of them all.
std::optional<Selector::Operand> Selector::find_gathered(const Scalars& scalars, uint8_t positions,
                                                         tgsi::Type type) const {
    constexpr size_t most_tried = 16;
    const auto is_equal = [](const Scalar& a, const Scalar& b, bool negated) {
        if (a.file == tgsi::File::Immediate)
            return b.file == a.file && a.bits == (b.bits ^ (negated ? 0x80000000 : 0));
        return tgsi::Register(a) == b && a.swizzle[0] == b.swizzle[0] && a.address == b.address &&
               a.absolute == b.absolute && (a.negate != b.negate) == negated;
    };
    for (size_t k = recently_gathered_.size() - std::min(recently_gathered_.size(), most_tried);
         k < recently_gathered_.size(); ++k) {
        const auto& entry = recently_gathered_[k];
        for (const bool negated : {false, type == tgsi::Type::Float}) {
            Operand found = operand_of(entry.first);
            found.negate = negated;
            unsigned missing = positions;
            for_each_bit(positions, [&](unsigned i) {
                for_each_bit(entry.first.mask, [&](unsigned channel) {
                    if ((missing >> i & 1) != 0 && is_equal(scalars[i], entry.second[channel], negated)) {
                        found.swizzle[i] = channel;
                        missing &= ~(1U << i);
                    }
                });
            });
            if (missing == 0)
                return found;
        }
    }
    return std::nullopt;
}

Selector::Operand Selector::operand(Value value, uint8_t positions, tgsi::Type type) {
    const std::pair key{value.bits(), uint32_t(positions)};
    if (const auto known = gathered_.find(key); known != gathered_.end())
        return known->second;
    const uint32_t temporaries = program_.temporaries();
    const Operand made = gather(locate_all(value, positions), positions, type);
    if (made.file == tgsi::File::Temporary && uint32_t(made.index.base) >= temporaries)
        gathered_.emplace(key, made);
    return made;
}

// One MOV for each register that the components lie in.
void Selector::copy(tgsi::Destination to, const Scalars& scalars, Value address) {
    for (uint8_t rest = to.mask; rest != 0; rest &= ~to.mask) {
        to.mask = same_register(scalars, rest);
        const Operand from = combine(scalars, to.mask);
        if (from.file != tgsi::File::Null || VirtualProgram::is_allocated(to))
            emit(Opcode::MOV, to, {from}, address);
    }
}

tgsi::Destination Selector::temporary(uint8_t mask, bool pinned) {
    return {program_.add_temporary(pinned), mask};
}

// The temporary of an instruction's result, with the channels that are needed.
tgsi::Destination Selector::result(nir::InstrId index, bool pinned) {
    if (temporary_of_[index] == ~0U)
        temporary_of_[index] = temporary(0, pinned).index.base;
    program_.names[temporary_of_[index]] = shader_[index].name;
    return {tgsi::direct_register(tgsi::File::Temporary, temporary_of_[index]), needed_[index]};
}

Selector::Operand Selector::compute(Opcode opcode, uint8_t mask, std::initializer_list<Operand> sources) {
    const tgsi::Destination to = temporary(mask);
    emit(opcode, to, sources);
    return operand_of(to);
}

// `address` is what an indexed destination needs in ADDR[0].
tgsi::Instruction& Selector::emit(Opcode opcode, tgsi::Destination to, std::initializer_list<Operand> sources,
                                  Value address) {
    tgsi::Instruction instruction{.opcode = opcode, .destination = to, .line = line_};
    unsigned count = 0;
    for (const Operand& source : sources) {
        instruction.sources[count++] = source;
        address = address ? address : source.address;
        // An instruction has one ADDR[0], so a source with a second index is read first.
        if (source.address && source.address != address) {
            const tgsi::Destination held = temporary(tgsi::all_channels);
            emit(Opcode::MOV, held, {source});
            instruction.sources[count - 1] = operand_of(held);
        }
    }
    if (address)
        load_address(0, address);
    return program_.instructions.emplace_back(instruction);
}

// ADDR[0] indexes registers, and is loaded by emit(). ADDR[1] picks a buffer or vertex, and ADDR[2] a resource.
tgsi::Index Selector::indexed(uint32_t base, Value index, unsigned address_register) {
    if (const std::optional<uint64_t> known = index ? shader_.constant(index) : 0)
        return {int32_t(base + *known)};
    if (address_register != 0)
        load_address(address_register, index);
    return {int32_t(base), int8_t(address_register)};
}

void Selector::load_address(unsigned address_register, Value index) {
    if (addresses_[address_register] == index)
        return;
    if (!limits_.indexed_constants)
        refuse(address_register == 0 ? "indexed constants" : "indexed samplers or buffers");
    uint32_t& declared = file_sizes_[unsigned(tgsi::File::Address)];
    declared = std::max(declared, address_register + 1);
    emit(integers_ ? Opcode::UARL : Opcode::ARL, {tgsi::direct_register(tgsi::File::Address, address_register), 1},
         {scalar_operand(index, integers_ ? tgsi::Type::Uint : tgsi::Type::Float)});
    addresses_[address_register] = index;
}

} // namespace tepui::ntt
