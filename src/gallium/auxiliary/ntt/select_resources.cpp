// Textures, images, buffers, shared memory and indexed arrays. Slots are handed out in order of first use.
#include <algorithm>

#include "gallium/auxiliary/ntt/selector.h"
#include "util/text.h"

namespace tepui::ntt {
namespace {

constexpr uint32_t max_resource_slots = 1024;
constexpr uint32_t max_uniform_buffer_slots = 4096;

// Gallium's name for one of SPIR-V's image formats.
std::string pipe_format_name(uint32_t spirv_format) {
    constexpr const char* names[] = {
        "NONE",
        "R32G32B32A32_FLOAT",
        "R16G16B16A16_FLOAT",
        "R32_FLOAT",
        "R8G8B8A8_UNORM",
        "R8G8B8A8_SNORM",
        "R32G32_FLOAT",
        "R16G16_FLOAT",
        "R11G11B10_FLOAT",
        "R16_FLOAT",
        "R16G16B16A16_UNORM",
        "R10G10B10A2_UNORM",
        "R16G16_UNORM",
        "R8G8_UNORM",
        "R16_UNORM",
        "R8_UNORM",
        "R16G16B16A16_SNORM",
        "R16G16_SNORM",
        "R8G8_SNORM",
        "R16_SNORM",
        "R8_SNORM",
        "R32G32B32A32_SINT",
        "R16G16B16A16_SINT",
        "R8G8B8A8_SINT",
        "R32_SINT",
        "R32G32_SINT",
        "R16G16_SINT",
        "R8G8_SINT",
        "R16_SINT",
        "R8_SINT",
        "R32G32B32A32_UINT",
        "R16G16B16A16_UINT",
        "R8G8B8A8_UINT",
        "R32_UINT",
        "R10G10B10A2_UINT",
        "R32G32_UINT",
        "R16G16_UINT",
        "R8G8_UINT",
        "R16_UINT",
        "R8_UINT",
    };
    return fmt::format("PIPE_FORMAT_{}", names[spirv_format < std::size(names) ? spirv_format : 0]);
}

tgsi::Opcode atomic_opcode(nir::AtomicOp op) {
    using enum tgsi::Opcode;
    return std::array{
        ATOMUADD, ATOMIMIN, ATOMIMAX, ATOMUMIN, ATOMUMAX, ATOMAND, ATOMOR, ATOMXOR, ATOMXCHG, ATOMCAS}[unsigned(op)];
}

void declare_slot(tgsi::Program& program, tgsi::File file, uint32_t slot, const Resource& resource,
                  tgsi::Target target) {
    using enum tgsi::File;
    tgsi::Declaration entry{file, slot, slot};
    if (file == Constant) {
        entry = {Constant, 0, std::max(divide_up(resource.size, 16), 1U) - 1, slot};
    } else if (file == Image) {
        entry.words = {info(target).name, pipe_format_name(resource.format), "WR"};
    } else if (file == Sampler) {
        program.declarations.push_back(entry);
        entry.file = SamplerView;
        entry.words = {info(target).name, std::array{"FLOAT", "SINT", "UINT", "UINT"}[unsigned(resource.texel_type)]};
    }
    program.declarations.push_back(std::move(entry));
}

} // namespace

// The slot of the first element of the instruction's resource.
uint32_t Selector::resource_slot(tgsi::File file, const nir::Instr& instr, tgsi::Target target) {
    ResourceSlots slots{file, 0, instr.resource(), instr.resource()};
    if (file == tgsi::File::Sampler && shader_.source(instr, nir::tex_source::coord) &&
        instr.sampler() != instr.resource() && instr.op != nir::Op::tex_fetch &&
        instr.op != nir::Op::tex_fetch_sample) {
        const Value element = shader_.source(instr, nir::tex_source::sampler_index);
        if (element && !shader_.constant(element))
            refuse("arrays of separate samplers with a computed index");
        slots.sampler_row = instr.sampler();
        slots.sampler_element = element ? shader_.constant(element).value_or(0) : 0;
    }
    for (const ResourceSlots& known : launch_.resources)
        if (known.file == file && known.row == slots.row && known.sampler_row == slots.sampler_row &&
            known.sampler_element == slots.sampler_element)
            return known.first;
    const Resource& resource = shader_.interface.resources[slots.row];
    uint32_t& size = file_sizes_[unsigned(file)];
    // Constant buffer 0 is the default block.
    slots.first = size + (file == tgsi::File::Constant);
    const uint32_t most = file == tgsi::File::Constant ? tgsi::max_constant_buffers - 1 : max_resource_slots;
    if (resource.array_size > most - size)
        fail_at(shader_.place(line_), ErrorKind::Limit,
                "with '{}' the shader needs {} slots of that kind, and TGSI has {}", resource.name,
                static_cast<unsigned long long>(size) + resource.array_size, most);
    if (file == tgsi::File::Constant && resource.size > 16 * max_uniform_buffer_slots)
        fail_at(shader_.place(line_), ErrorKind::Limit, "'{}' needs {} bytes, and a constant buffer has {}",
                resource.name, resource.size, 16 * max_uniform_buffer_slots);
    size += resource.array_size;
    for (uint32_t i = 0; i < resource.array_size; ++i)
        declare_slot(program_, file, slots.first + i, resource, target);
    launch_.resources.push_back(slots);
    return slots.first;
}

tgsi::Register Selector::resource_register(tgsi::File file, const nir::Instr& instr, tgsi::Target target) {
    if (file == tgsi::File::Memory)
        return declare(file, {"SHARED"}, 0);
    return {file, false, 0, indexed(resource_slot(file, instr, target), shader_.source(instr, 0), 2)};
}

void Selector::select_lookup(uint32_t index) {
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
            sources[k] = gather(scalars, positions, type, limits_.lookups_in_phases);
        }
    }
    Operand offset;
    if (const Value value = shader_.source(instr, from::texel_offset)) {
        const uint8_t positions = low_mask(info(layout.target).axes);
        const Scalars scalars = locate_all(value, positions);
        // An offset has no room for a second index.
        offset = gather(scalars, positions, tgsi::Type::Int,
                        scalars[0].file != tgsi::File::Immediate || same_register(scalars, positions) != positions);
    }
    sources[unit] = operand_of(resource_register(tgsi::File::Sampler, instr, layout.target));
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

void Selector::select_memory(uint32_t index) {
    using enum nir::Op;
    const nir::Instr& instr = shader_[index];
    const nir::OpInfo& op = instr.info();
    if (instr.op == load_global || instr.op == store_global || instr.op == atomic_global)
        refuse("buffer addresses");
    const bool image = op.memory == nir::Memory::Image || instr.op == image_size;
    const tgsi::File file = image                              ? tgsi::File::Image
                            : op.memory == nir::Memory::Shared ? tgsi::File::Memory
                                                               : tgsi::File::Buffer;
    const tgsi::Target target =
        image ? target_of(shader_.interface.resources[instr.resource()], false) : tgsi::Target::None;
    const auto resource = [&] { return operand_of(resource_register(file, instr, target)); };
    if (instr.op == ssbo_size || instr.op == image_size) {
        emit(Opcode::RESQ, result(index, true), {resource()}).target = target;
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
        tgsi::Destination to = result(index, true);
        to.mask = 1;
        if (instr.atomic() == nir::AtomicOp::CompareExchange)
            emit(Opcode::ATOMCAS, to,
                 {resource(), address, scalar_operand(shader_.source(instr, op.value_source + 1), tgsi::Type::Uint),
                  data});
        else
            emit(atomic_opcode(instr.atomic()), to, {resource(), address, data});
    }
    program_.instructions.back().target = target;
}

void Selector::select_variable(uint32_t index) {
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
    // Storage and atomic counter buffers, images, and shared memory.
    const uint32_t kinds = (orders(nir::Memory::Buffer) ? 3 : 0) | (orders(nir::Memory::Image) ? 4 : 0) |
                           (orders(nir::Memory::Shared) ? 8 : 0);
    const bool waits = instr.op == nir::Op::control_barrier && instr.scope() != nir::Scope::Subgroup;
    // BARRIER orders shared memory by itself.
    if (kinds != 0 && !(waits && kinds == 8))
        emit(Opcode::MEMBAR, {}, {immediate(kinds)});
    if (waits)
        emit(Opcode::BARRIER);
}

} // namespace tepui::ntt
