// Loads and stores through a Pointer.
//
// nir moves only scalars and vectors, so an access to a composite is split into one for each of its parts. The
// pointer's space then picks the opcode. A boolean is a 32-bit word in memory, and a column of a row-major matrix is
// accessed a component at a time.
#include "compiler/spirv/reader.h"
#include "compiler/spirv/walks.h"

namespace tepui::spirv {
namespace {

constexpr uint32_t coherent_access = SpvMemoryAccessVolatileMask | SpvMemoryAccessMakePointerAvailableMask |
                                     SpvMemoryAccessMakePointerVisibleMask | SpvMemoryAccessNonPrivatePointerMask;

} // namespace

bool Reader::read_memory() {
    switch (opcode()) {
    case SpvOpLoad: read_load(); break;
    case SpvOpStore: read_store(); break;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain: read_access_chain(false); break;
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain: read_access_chain(true); break;
    case SpvOpPtrEqual:
    case SpvOpPtrNotEqual:
    case SpvOpPtrDiff: read_pointer_comparison(); break;
    case SpvOpVariable: read_variable(); break;
    case SpvOpArrayLength: read_array_length(); break;
    case SpvOpCopyMemory: read_copy_memory(); break;
    default: return false;
    }
    return true;
}

void Reader::read_load() {
    Pointer pointer = pointer_at(3);
    if (count_ > 4 && (word(4) & coherent_access) != 0)
        pointer.qualifiers |= qualifier::coherent;
    if ((id_at(2).flags & nir::flag::non_uniform) != 0)
        pointer.qualifiers |= qualifier::non_uniform;
    if (types_[pointer.type].kind == TypeKind::Number)
        return set_number(load_part(pointer));
    require(result_type().shape == types_[pointer.type].shape, "the result type is not what the pointer points to");
    if (is_large_private(pointer) && read_load_as_copy(pointer))
        return;
    scratch_.clear();
    load(pointer);
    set_result(scratch_);
}

void Reader::read_store() {
    if (shared_table(1) != nullptr)
        return;
    Pointer pointer = pointer_at(1);
    if (count_ > 3 && (word(3) & coherent_access) != 0)
        pointer.qualifiers |= qualifier::coherent;
    store(pointer, parts_like(2, types_[pointer.type]));
}

void Reader::read_copy_memory() {
    Pointer target = pointer_at(1), source = pointer_at(2);
    require(types_[target.type].shape == types_[source.type].shape, "the two pointers' types differ");
    // The source may have a mask of its own. It follows the first mask and one word for each of these bits.
    constexpr uint32_t with_operand =
        SpvMemoryAccessAlignedMask | SpvMemoryAccessMakePointerAvailableMask | SpvMemoryAccessMakePointerVisibleMask;
    const uint32_t mask = count_ > 3 ? word(3) : 0, second = 4 + std::popcount(mask & with_operand);
    target.qualifiers |= (mask & coherent_access) != 0 ? qualifier::coherent : 0;
    source.qualifiers |= ((count_ > second ? word(second) : mask) & coherent_access) != 0 ? qualifier::coherent : 0;
    if (is_large_private(target) && is_large_private(source))
        return copy_private(target, source);
    scratch_.clear();
    load(source);
    store(target, scratch_);
}

// Whether it points to whole private arrays that are too large to be copied as a list of values.
bool Reader::is_large_private(const Pointer& pointer) const {
    return pointer.space == Space::Private && types_[pointer.type].parts > longest_copied_by_value &&
           !pointer.element.dynamic && pointer.element.scale == 1 &&
           pointer.slot - first_output_variable_ >= stored_.size();
}

// glslang passes an array by loading it and storing it to another variable. Reads the two instructions as one copy, if
// nothing else uses the loaded value.
bool Reader::read_load_as_copy(const Pointer& source) {
    const uint32_t load = at_, loaded = word(2);
    const bool has_one_use = mentions_of(loaded) == 2;
    while (advance() && opcode() == SpvOpLine)
        spend(1);
    if (has_one_use && opcode() == SpvOpStore && word(2) == loaded) {
        const Pointer target = pointer_at(1);
        if (is_large_private(target) && types_[target.type].shape == types_[source.type].shape) {
            copy_private(target, source);
            return true;
        }
    }
    seek(load);
    return false;
}

// How many words of the functions have this value, up to 255. A literal may be among them, which errs on the safe side.
unsigned Reader::mentions_of(uint32_t id) {
    if (mentions_.empty()) {
        const uint32_t resume = at_;
        mentions_.resize(ids_.size());
        for (seek(functions_.front().start); advance();)
            for (uint32_t i = 1; i < count_ && opcode() != SpvOpLine; ++i)
                if (current_[i] < mentions_.size() && mentions_[current_[i]] != UINT8_MAX)
                    ++mentions_[current_[i]];
        seek(resume);
    }
    return id < mentions_.size() ? mentions_[id] : 0;
}

void Reader::copy_private(const Pointer& target, const Pointer& source) {
    for (uint32_t slot = 0; slot < types_[source.type].slots; ++slot) {
        spend(longest_copied_by_value);
        const nir::Variable to = shader_.variables[target.slot + slot], from = shader_.variables[source.slot + slot];
        require(to.length == from.length && to.components == from.components && to.bit_size == from.bit_size,
                "the two pointers' types differ");
        b.copy_variable(target.variable() + slot, source.variable() + slot);
    }
}

void Reader::read_array_length() {
    Pointer pointer = pointer_at(3);
    require(pointer.space == Space::StorageBuffer && types_[pointer.type].kind == TypeKind::Struct,
            "the operand is not a storage buffer");
    step_into(pointer, word(4));
    const uint32_t stride = types_[pointer.type].stride[unsigned(pointer.layout)];
    require(types_[pointer.type].kind == TypeKind::Array && stride != 0, "the member is not an array");
    // `exact` tells a chip that sizes its buffers in words that the last one to three bytes count.
    const uint8_t exact = (stride | pointer.offset) % 4 != 0 ? nir::flag::exact : 0;
    const Value size = b.ssbo_size(buffer_index(pointer), pointer.slot,
                                   access_flags(pointer.qualifiers & qualifier::non_uniform) | exact);
    const Value start = b.u32(pointer.offset);
    set_number(b.udiv(b.isub(b.umax(size, start), start), b.u32(stride)));
}

void Reader::load(const Pointer& pointer) {
    for_each_part(pointer, [&](const Pointer& part) { scratch_.push_back(load_part(part)); });
}

void Reader::store(const Pointer& pointer, Values parts) {
    if (types_[pointer.type].kind == TypeKind::Number)
        return store_part(pointer, parts[0]);
    size_t next = 0;
    for_each_part(pointer, [&](const Pointer& part) { store_part(part, parts[next++]); });
}

uint8_t Reader::access_flags(uint16_t qualifiers) const {
    uint8_t flags = (qualifiers & qualifier::non_uniform) != 0 ? nir::flag::non_uniform : 0;
    if ((qualifiers & qualifier::coherent) != 0)
        flags |= nir::flag::coherent;
    else if ((qualifiers & qualifier::read_only) != 0)
        flags |= (qualifiers & qualifier::restricted) != 0 ? nir::flag::reorderable : nir::flag::unclobbered;
    return flags;
}

// To be called just before a buffer or an image is written.
uint8_t Reader::write_flags(uint16_t qualifiers) {
    if ((qualifiers & qualifier::restricted) == 0 && b.reachable())
        first_aliasing_write_ = std::min(first_aliasing_write_, shader_.size());
    return access_flags(qualifiers & ~qualifier::read_only);
}

Value Reader::load_part(const Pointer& pointer) {
    const Type& type = types_[pointer.type];
    if (type.is_handle()) {
        require(pointer.space == Space::Uniform || pointer.space == Space::Handles, "an image is not in a descriptor");
        Handle handle = handle_slots_[pointer.slot];
        if (pointer.space == Space::Uniform)
            handle.image_index = handle.sampler_index = index_value(pointer.element);
        handle.qualifiers |= pointer.qualifiers;
        return add_handle(handle);
    }
    Value value;
    const unsigned components = pointer.component ? pointer.vector_size : type.components;
    const unsigned stored_bits = type.bit_size == 1 ? 32 : type.bit_size;
    if (pointer.space == Space::Private) {
        value = pointer.element.dynamic ? b.load_var(pointer.variable(), index_value(pointer.element))
                                        : b.load_element(pointer.variable(), pointer.element.constant);
    } else if (pointer.space == Space::Input) {
        value = load_input(pointer);
    } else if (pointer.component_stride == 0) {
        value = load_memory(pointer, components, stored_bits, 0);
    } else {
        Columns scalars;
        for (unsigned i = 0; i < components; ++i)
            scalars[i] = load_memory(pointer, 1, stored_bits, i * pointer.component_stride);
        value = b.vec(Values(scalars.data(), components));
    }
    if (pointer.component)
        value = extract_component(b, value, pointer.component);
    return b.bit_size(value) == type.bit_size ? value : b.ine(value, b.u32(0));
}

void Reader::store_part(const Pointer& pointer, Value value) {
    const Type& type = types_[pointer.type];
    if (type.is_handle()) {
        if (pointer.space != Space::Handles || pointer.element.constant != 0 || pointer.element.dynamic)
            unsupported("a private array of images or samplers is not supported");
        handle_slots_[pointer.slot] = handles_[value.index()];
        return;
    }
    if (pointer.space == Space::Private) {
        if (pointer.slot - first_output_variable_ < stored_.size())
            stored_[pointer.slot - first_output_variable_] = b.line;
        if (!pointer.component && !pointer.element.dynamic)
            return b.store_element(pointer.variable(), pointer.element.constant, value);
        const Value index = index_value(pointer.element);
        if (!pointer.component)
            b.store_var(pointer.variable(), index, value);
        else if (const std::optional<uint64_t> component = shader_.constant(pointer.component))
            b.store_var(pointer.variable(), index, value.splat(pointer.vector_size),
                        1U << *component % pointer.vector_size);
        else
            b.store_var(pointer.variable(), index,
                        insert_component(b, b.load_var(pointer.variable(), index), pointer.component, value));
        return;
    }
    if (pointer.space == Space::Input)
        return store_control_output(pointer, value);
    if (type.bit_size == 1)
        value = b.b2i(value, 32);
    if (pointer.component_stride == 0)
        return store_memory(pointer, value, 0);
    for (unsigned i = 0; i < value.components(); ++i)
        store_memory(pointer, value.channel(i), i * pointer.component_stride);
}

Value Reader::load_memory(const Pointer& pointer, unsigned components, unsigned bit_size, uint32_t extra) {
    require(pointer.space != Space::Texel, "only atomics can use a texel pointer");
    const Value offset = offset_value(pointer, extra);
    const uint8_t flags = access_flags(pointer.qualifiers);
    switch (pointer.space) {
    case Space::Shared: return b.load_shared(components, bit_size, offset, flags & nir::flag::coherent);
    case Space::Uniform: return b.load_uniform(components, bit_size, offset);
    case Space::UniformBuffer:
        return b.load_ubo(components, bit_size, index_value(pointer.element), offset, pointer.slot,
                          flags & nir::flag::non_uniform);
    case Space::StorageBuffer:
        return b.load_ssbo(components, bit_size, buffer_index(pointer), offset, pointer.slot, flags);
    default: return b.load_global(components, bit_size, offset, flags);
    }
}

void Reader::store_memory(const Pointer& pointer, Value value, uint32_t extra) {
    const Value offset = offset_value(pointer, extra);
    const Value index = pointer.space == Space::StorageBuffer ? buffer_index(pointer) : Value();
    if (pointer.space == Space::Shared)
        b.store_shared(offset, value, access_flags(pointer.qualifiers & qualifier::coherent));
    else if (pointer.space == Space::StorageBuffer)
        b.store_ssbo(index, offset, value, pointer.slot, write_flags(pointer.qualifiers));
    else if (pointer.space == Space::Global)
        b.store_global(offset, value, write_flags(pointer.qualifiers));
    else
        invalid("the pointer's storage class cannot be written");
}

} // namespace tepui::spirv
