// The interpreter's textures, images, buffers and shared memory. This file only takes operands apart; sampling and the
// checks on memory are the runtime's, which all simulators share.
#include "gallium/auxiliary/tgsi/machine.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "util/bits.h"

namespace tepui::tgsi {
namespace {

runtime::AtomicOp atomic_of(Opcode opcode) {
    using enum runtime::AtomicOp;
    switch (opcode) {
    case Opcode::ATOMXCHG: return Exchange;
    case Opcode::ATOMCAS: return CompareExchange;
    case Opcode::ATOMAND: return And;
    case Opcode::ATOMOR: return Or;
    case Opcode::ATOMXOR: return Xor;
    case Opcode::ATOMUMIN: return UMin;
    case Opcode::ATOMUMAX: return UMax;
    case Opcode::ATOMIMIN: return SMin;
    case Opcode::ATOMIMAX: return SMax;
    case Opcode::ATOMFADD: return FAdd;
    default: return Add;
    }
}

// ATOMCAS has the value to compare with before its operand.
unsigned atomic_operand_source(Opcode opcode) {
    return opcode == Opcode::ATOMCAS ? 3 : 2;
}

} // namespace

template <typename T>
const T& Machine::bound(const std::vector<T>& table, const Register& reg, unsigned lane) {
    // A helper lane's index may be anything, so it is excused and gets the first slot.
    const uint32_t index = resolve(reg.index, lane);
    if (index >= table.size() && (table.empty() || (helpers_ >> lane & 1) == 0))
        fail(ErrorKind::Fault, "nothing is bound to {}[{}]", file_words[unsigned(reg.file)], index);
    return table[index < table.size() ? index : 0];
}

runtime::Lookup Machine::lookup_of_lane(const Instruction& instruction, unsigned lane) const {
    using enum Opcode;
    const Opcode opcode = instruction.opcode;
    const TargetInfo& target = info(instruction.target);
    const auto number = [&](unsigned source, unsigned position) { return as_float(operand(source, position, lane)); };
    const float divisor = opcode == TXP ? number(0, 3) : 1;
    runtime::Lookup lookup;
    for (unsigned axis = 0; axis < target.axes; ++axis) {
        lookup.coord[axis] = number(0, axis) / divisor;
        lookup.offset[axis] = int32_t(operand(offset_source, axis, lane));
        lookup.ddx[axis] = opcode == TXD ? number(1, axis) : 0;
        lookup.ddy[axis] = opcode == TXD ? number(2, axis) : 0;
    }
    if (target.arrayed)
        lookup.layer = number(0, target.axes);
    if (target.reference != 0)
        lookup.reference = target.reference < 4 ? number(0, target.reference) / divisor : number(1, 0);
    // A level or bias in the second source comes after the reference, if that is there too.
    const unsigned level_position = target.reference == 4 ? 1 : 0;
    if (opcode == TXB || opcode == TXB2)
        lookup.bias = opcode == TXB ? number(0, 3) : number(1, level_position);
    if (opcode == TXL || opcode == TXL2)
        lookup.lod = opcode == TXL ? number(0, 3) : number(1, level_position);
    return lookup;
}

void Machine::run_lookup(const Instruction& instruction) {
    using enum Opcode;
    const Opcode opcode = instruction.opcode;
    const Source& unit_source = instruction.sources[instruction.info().source_count - 1];
    const bool shadow = info(instruction.target).reference != 0;
    const bool implicit = opcode != TXD && opcode != TXL && opcode != TXL2 && opcode != TG4;
    for (unsigned first = 0; first < lanes_; first += 4) {
        const unsigned wanted = active_ >> first & 0xf;
        if (wanted == 0)
            continue;
        std::array<runtime::Lookup, 4> quad;
        for (unsigned i = 0; i < 4; ++i)
            quad[i] = lookup_of_lane(instruction, first + i);
        if (implicit && executable_.program.stage == Stage::Fragment)
            runtime::set_quad_gradients(quad);
        for_each_bit(wanted, [&](unsigned i) {
            const unsigned lane = first + i;
            const TextureUnit& unit = bound(bindings_.samplers, unit_source, lane);
            runtime::Texture texture = unit.texture;
            if (shadow)
                texture.swizzle.fill(runtime::Swizzle::R);
            if (opcode == LODQ) {
                const std::array<float, 2> levels = runtime::query_lod(texture, unit.sampler, quad[i]);
                set_result(lane, {as_bits(levels[0]), as_bits(levels[1])});
            } else if (opcode == TG4) {
                const unsigned component = shadow ? 0 : operand(1, 0, lane) & 3;
                set_result(lane, runtime::gather(*bindings_.memory, texture, unit.sampler, quad[i], component));
            } else {
                set_result(lane, runtime::sample(*bindings_.memory, texture, unit.sampler, quad[i]));
            }
        });
    }
}

void Machine::run_texture(const Instruction& instruction) {
    const Opcode opcode = instruction.opcode;
    const LaneMask undefined = fetch_sources(instruction);
    for (Lanes& result : results_)
        result.undefined = undefined;
    if (opcode != Opcode::TXF && opcode != Opcode::TXQ && opcode != Opcode::TXQS) {
        run_lookup(instruction);
        return store_results(instruction);
    }
    for_each_bit(active_, [&](unsigned lane) {
        const runtime::Texture& texture =
            bound(bindings_.samplers, instruction.sources[instruction.info().source_count - 1], lane).texture;
        runtime::Texel texel{texture.samples};
        if (opcode == Opcode::TXQ) {
            texel = texture.query_size(operand(0, 0, lane));
            texel[3] = texture.query_levels();
        } else if (opcode == Opcode::TXF) {
            for (unsigned i = 0; i < 3; ++i)
                texel[i] = operand(0, i, lane) + operand(offset_source, i, lane);
            runtime::TexelIndex index = runtime::texel_index(texture, texel);
            const bool multisampled =
                instruction.target == Target::Multisample2D || instruction.target == Target::MultisampleArray2D;
            (multisampled ? index.sample : index.level) = int32_t(operand(0, 3, lane));
            texel = runtime::fetch(*bindings_.memory, texture, index);
        }
        set_result(lane, texel);
    });
    store_results(instruction);
}

void Machine::run_memory(const Instruction& instruction) {
    const bool store = instruction.opcode == Opcode::STORE;
    const Register resource = store ? Register(instruction.destination) : Register(instruction.sources[0]);
    const LaneMask undefined = fetch_sources(instruction);
    // Shared memory remembers which of its words are undefined.
    if (store && resource.file == File::Memory)
        require_defined(operands_[0][0]->undefined, "an address");
    else
        require_defined(undefined, instruction.opcode == Opcode::LOAD ? "an address" : "a store");
    results_ = {};
    const bool writes = store || instruction.info().kind == Kind::Atomic;
    for_each_bit(writes ? active_ & ~helpers_ : active_, [&](unsigned lane) {
        set_result(lane, resource.file == File::Image ? access_image(instruction, resource, lane)
                                                      : access_buffer(instruction, resource, lane));
    });
    if (!store)
        store_results(instruction, writes);
}

runtime::Texel Machine::access_buffer(const Instruction& instruction, const Register& resource, unsigned lane) {
    const Opcode opcode = instruction.opcode;
    const BufferRange& range =
        resource.file == File::Memory ? bindings_.shared : bound(bindings_.buffers, resource, lane);
    runtime::Texel texel{};
    if (opcode == Opcode::RESQ)
        return {range.size};
    const bool atomic = instruction.info().kind == Kind::Atomic;
    const uint32_t offset = operand(opcode == Opcode::STORE ? 0 : 1, 0, lane);
    const uint8_t mask = atomic ? 1 : instruction.destination.mask;
    if (offset % 4 != 0 || uint64_t{offset} + 4 * std::bit_width(mask) > range.size) {
        if ((helpers_ >> lane & 1) != 0)
            return texel;
        fail(ErrorKind::Fault, "in lane {}, offset {} is misaligned or outside the buffer's {} bytes", lane, offset,
             range.size);
    }
    runtime::Memory& memory = *bindings_.memory;
    const uint64_t address = range.address + offset;
    if (atomic)
        return {memory.atomic(atomic_of(opcode), address, operand(atomic_operand_source(opcode), 0, lane),
                              operand(2, 0, lane))};
    for_each_bit(mask, [&](unsigned i) {
        if (opcode == Opcode::STORE)
            memory.write(address + 4 * i, &operands_[1][i]->words[lane], 4,
                         (operands_[1][i]->undefined >> lane & 1) == 0);
        else if (!memory.read(address + 4 * i, &texel[i], 4))
            results_[i].undefined |= LaneMask{1} << lane;
    });
    return texel;
}

runtime::Texel Machine::access_image(const Instruction& instruction, const Register& resource, unsigned lane) {
    const Opcode opcode = instruction.opcode;
    const runtime::Texture& image = bound(bindings_.images, resource, lane);
    if (opcode == Opcode::RESQ) {
        runtime::Texel size = image.query_size(0);
        size[3] = image.samples;
        return size;
    }
    const auto vector = [&](unsigned source) {
        return runtime::Texel{operand(source, 0, lane), operand(source, 1, lane), operand(source, 2, lane),
                              operand(source, 3, lane)};
    };
    const runtime::Texel coordinate = vector(opcode == Opcode::STORE ? 0 : 1);
    runtime::TexelIndex index = runtime::texel_index(image, coordinate);
    index.sample = int32_t(coordinate[3]);
    if (opcode == Opcode::LOAD)
        return runtime::fetch(*bindings_.memory, image, index);
    if (opcode != Opcode::STORE)
        return {runtime::image_atomic(*bindings_.memory, image, index, atomic_of(opcode),
                                      operand(atomic_operand_source(opcode), 0, lane), operand(2, 0, lane))};
    runtime::image_store(*bindings_.memory, image, index, vector(1));
    return {};
}

} // namespace tepui::tgsi
