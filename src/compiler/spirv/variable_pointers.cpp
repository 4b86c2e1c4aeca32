// Pointers as values, which can be selected, passed through phis, returned, stored in variables and compared.
//
// A device address is a 64-bit integer. A pointer into a storage buffer or into shared memory is three words: the
// offset, the descriptor's index, and one more than the buffer's row, so that only the null pointer is all zeros.
//
// A nir access names its buffer by a constant, and a loop can bring back a pointer into a buffer that is first seen
// further down. So an access through such a value is built with no resource, and once the whole shader is read it
// becomes a chain of ifs over the buffers whose pointers ever became values. Where the optimiser finds that the row is
// constant, one access is left.
#include "compiler/nir/form/rewriter.h"
#include "compiler/spirv/reader.h"
#include "util/bits.h"

namespace tepui::spirv {
namespace {

enum PointerWord : uint8_t { offset_word, index_word, row_word };

class BufferChoice final : public nir::Rewriter {
public:
    BufferChoice(nir::Shader& shader, std::span<const PointedBuffer> buffers) : Rewriter(shader), buffers_(buffers) {
        tolerate_unmapped_values();
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        static const nir::OpSet accesses{Op::load_ssbo, Op::store_ssbo, Op::atomic_ssbo, Op::ssbo_size};
        if (!accesses.has(instr.op) || instr.resource() != none)
            return Rewriter::visit(index, instr);
        std::array<Value, 4> sources;
        std::ranges::copy(translate_sources(instr), sources.begin());
        const Value row = sources[0].channel(1);
        const bool has_result = instr.components != 0;
        // The form is not strict yet, so the result goes through a variable and not through phis.
        const nir::VariableId result =
            has_result ? b.add_local(b.undef(instr.components, instr.bit_size)) : no_variable;
        for (const PointedBuffer& buffer : buffers_) {
            const bool is_last = &buffer == &buffers_.back();
            b.begin_if(is_last ? b.boolean(true) : b.ieq(row, b.u32(buffer.row + 1)));
            if (const Value value = access(instr, sources, buffer); has_result)
                b.store_local(result, value);
            b.begin_else();
        }
        for (size_t i = 0; i < buffers_.size(); ++i)
            b.end_if();
        if (has_result)
            map(index, b.load_local(result));
    }

    Value access(nir::Instr instr, std::array<Value, 4> sources, const PointedBuffer& buffer) {
        const bool is_array = b.shader().interface.resources[buffer.row].array_size > 1;
        sources[0] = is_array ? sources[0].channel(0) : b.u32(0);
        instr.imm[0] = buffer.row;
        instr.flags = (instr.flags & ~nir::flag::non_uniform) | (is_array ? nir::flag::non_uniform : 0);
        if (buffer.is_coherent && (instr.op == Op::load_ssbo || instr.op == Op::store_ssbo))
            instr.flags = (instr.flags & nir::flag::non_uniform) | nir::flag::coherent;
        return b.copy(instr, Values(sources.data(), instr.source_count));
    }

    std::span<const PointedBuffer> buffers_;
};

} // namespace

Value Reader::pointer_as_value(const Pointer& pointer, const Type& type) {
    if (pointer.space == Space::Global)
        return offset_value(pointer);
    const bool is_shared = pointer.space == Space::Shared;
    require(type.components != 0 && (is_shared || pointer.space == Space::StorageBuffer) &&
                is_shared == (type.detail == SpvStorageClassWorkgroup),
            "only a pointer into a storage buffer or into shared memory can be a variable pointer");
    // The three words have no room for a matrix's strides, which a comparison does not need.
    const Type& target = innermost(types_[pointer.type]);
    const bool is_plain = !pointer.before_outer_index && target.kind != TypeKind::Matrix &&
                          (pointer.component_stride == 0 || target.components == 1);
    require(is_plain || (opcode() >= SpvOpPtrEqual && opcode() <= SpvOpPtrDiff),
            "a variable pointer points to an array of blocks, or to a matrix");
    need(is_shared ? ShaderFeature::SharedVariablePointers : ShaderFeature::VariablePointers);
    if (!is_shared && !pointer.outer)
        note_pointed_buffer(pointer);
    const Value offset = offset_value(pointer), index = index_value(pointer.element);
    return b.vec({offset, index, pointer.outer ? pointer.outer : b.u32(pointer.slot + 1)});
}

void Reader::note_pointed_buffer(const Pointer& pointer) {
    spend(pointed_buffers_.size() / 8);
    auto buffer = std::ranges::find(pointed_buffers_, pointer.slot, &PointedBuffer::row);
    if (buffer == pointed_buffers_.end())
        buffer = pointed_buffers_.insert(buffer, {pointer.slot});
    buffer->is_coherent |= (pointer.qualifiers & qualifier::coherent) != 0;
}

Pointer Reader::value_as_pointer(Value value, const Type& type) {
    Pointer pointer{Space::Global};
    pointer.type = type.element;
    pointer.dynamic_offset = value.channel(offset_word);
    if (type.is_address()) {
        need(ShaderFeature::BufferAddresses);
        return pointer;
    }
    pointer.outer = value.channel(row_word);
    if (type.detail == SpvStorageClassWorkgroup) {
        require_stage(Stage::Compute);
        pointer.space = Space::Shared;
        pointer.layout = shared_layout();
    } else {
        pointer.space = Space::StorageBuffer;
        pointer.slot = none;
        pointer.element.dynamic = value.channel(index_word);
        has_open_buffer_choices_ = true;
    }
    return pointer;
}

// The index source of an access to a buffer. While the buffer is not known, its row rides along.
Value Reader::buffer_index(const Pointer& pointer) {
    const Value index = index_value(pointer.element);
    return pointer.slot == none ? b.vec({index, pointer.outer}) : index;
}

void Reader::settle_buffer_choices() {
    if (has_open_buffer_choices_)
        BufferChoice(shader_, pointed_buffers_).run();
}

// How far apart the elements are that a pointer of this type steps over.
uint32_t Reader::pointer_stride(const Type& type) const {
    const Layout layout = type.detail == SpvStorageClassWorkgroup ? shared_layout() : Layout::Explicit;
    const uint32_t decorated = type.stride[unsigned(Layout::Explicit)];
    if (layout == Layout::Explicit && decorated != 0)
        return decorated;
    const Type& element = types_[type.element];
    return align_up(element.size[unsigned(layout)], std::max<uint32_t>(element.alignment[unsigned(layout)], 1));
}

// The first index of an OpPtrAccessChain, which takes the pointer as one into an array.
void Reader::step_sideways(Pointer& pointer, const Type& pointer_type, Value count) {
    require(pointer.space == Space::Shared || pointer.space == Space::StorageBuffer || pointer.space == Space::Global,
            "this storage class has no pointer arithmetic");
    const bool is_block = (types_[pointer.type].qualifiers & qualifier::block) != 0;
    if (pointer.space != Space::StorageBuffer || !is_block)
        return add_offset(pointer, pointer_stride(pointer_type), 0, count);
    const Value index = index_value(pointer.element);
    pointer.element = {.dynamic = b.iadd(index, b.i2i(count, 32))};
}

void Reader::read_pointer_comparison() {
    const Type& type = type_of(3);
    require(type.kind == TypeKind::Pointer, "the operand is not a pointer");
    const Value left = parts_like(3, type)[0], right = parts_like(4, type)[0];
    if (opcode() != SpvOpPtrDiff) {
        const Value equal = reduce_components(b, Op::iand, b.ieq(left, right));
        return set_number(opcode() == SpvOpPtrEqual ? equal : b.inot(equal));
    }
    const uint32_t stride = pointer_stride(type);
    require(stride != 0 && number_result_type().bit_size != 1, "the difference has no unit, or is no integer");
    const Value bytes = b.isub(left.channel(offset_word), right.channel(offset_word));
    set_number(b.i2i(b.idiv(bytes, b.constant(stride, b.bit_size(bytes))), result_type().bit_size));
}

} // namespace tepui::spirv
