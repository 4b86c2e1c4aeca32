// Transform feedback: where in a buffer each output goes.
//
// SPIR-V gives an offset to a variable or to a member of a block. What lies inside that follows tightly packed, except
// that anything which holds a 64-bit number starts at a multiple of 8 bytes. The elements of an array of blocks go to
// consecutive buffers. An OpenGL program may instead name its outputs in the key, so their full names are noted too.
#include "compiler/spirv/reader.h"
#include "util/bits.h"

namespace tepui::spirv {
namespace {

constexpr uint32_t largest_feedback_stride = 1 << 16;

} // namespace

bool Reader::holds_64_bits(const Type& type) {
    spend(1);
    const Type& inner = innermost(type);
    if (inner.kind != TypeKind::Struct)
        return inner.bit_size == 64;
    return std::ranges::any_of(std::span(members_).subspan(inner.detail, inner.length),
                               [&](const Member& member) { return holds_64_bits(types_[member.type]); });
}

// For the part that walk() is visiting, whose rows are the outputs from `first_row` on. Until locate_feedback(), what
// is noted here has the number of its row in place of a location.
void Reader::note_feedback(const Pointer& part, std::string_view name, const Decorations& variable,
                           uint32_t& next_offset, uint32_t first_row) {
    if (!opengl_ && !captures_)
        return;
    const std::string full_name = path_name(name, true);
    const std::optional<uint32_t> buffer = captures_ ? find_feedback_place(part, variable, next_offset) : std::nullopt;
    for (uint32_t index = first_row; index < interface_.outputs.size(); ++index) {
        const Varying& row = interface_.outputs[index];
        if (opengl_)
            interface_.key_uses.output_names.push_back({full_name, index, row.component, row.components, row.stream});
        if (!buffer)
            continue;
        interface_.feedback.outputs.push_back(
            {full_name, index, row.component, row.components, uint8_t(*buffer), row.stream, next_offset});
        next_offset += 4 * row.components;
    }
}

// Returns the part's buffer and moves `next_offset` to its place, or returns nothing if it is not captured.
std::optional<uint32_t> Reader::find_feedback_place(const Pointer& part, const Decorations& variable,
                                                    uint32_t& next_offset) {
    // The steps from `started` on have all just begun, so this part is the first of what the step before them names.
    size_t started = path_.size();
    while (started > 0 && path_[started - 1].index == 0)
        --started;
    uint32_t buffer = variable.feedback_buffer, stride = variable.feedback_stride, block = 0;
    for (size_t i = 0; i < path_.size(); ++i) {
        const Type& type = types_[path_[i].pointer.type];
        if (type.kind != TypeKind::Struct) {
            block = block * type.length + path_[i].index;
            continue;
        }
        if ((type.qualifiers & qualifier::block) == 0)
            break;
        const Decorations& member = members_[type.detail + path_[i].index].decorations;
        if (started <= i)
            next_offset = variable.offset;
        if (started <= i + 1 && (member.offset != none || variable.offset == none))
            next_offset = member.offset;
        buffer = member.feedback_buffer != none ? member.feedback_buffer : buffer;
        buffer = buffer == none ? none : std::min(buffer, max_feedback_buffers) + block;
        stride = std::max(stride, member.feedback_stride);
        started = std::max(started, i + 1);
        break;
    }
    if (buffer < max_feedback_buffers)
        interface_.feedback.strides[buffer] = std::max(interface_.feedback.strides[buffer], stride);
    if (buffer == none || next_offset == none)
        return std::nullopt;

    if (buffer >= max_feedback_buffers)
        over_limit("a transform feedback buffer's number", buffer, max_feedback_buffers - 1);
    if (std::max(next_offset, stride) > largest_feedback_stride)
        over_limit("a transform feedback offset or stride", std::max(next_offset, stride), largest_feedback_stride);
    require(next_offset % 4 == 0 && stride % 4 == 0 && types_[part.type].bit_size >= 32,
            "transform feedback only captures whole 32-bit words");
    if (holds_64_bits(types_[started < path_.size() ? path_[started].pointer.type : part.type]))
        next_offset = align_up(next_offset, 8);
    return buffer;
}

void Reader::locate_feedback() {
    for (OutputName& name : interface_.key_uses.output_names)
        name.location = interface_.outputs[name.location].location;

    FeedbackInfo& feedback = interface_.feedback;
    std::array<uint32_t, max_feedback_buffers> ends{}, streams{}, alignments{};
    for (FeedbackOutput& output : feedback.outputs) {
        const Varying& row = interface_.outputs[output.location];
        output.location = row.location;
        require(ends[output.buffer] == 0 || streams[output.buffer] == output.stream,
                "a transform feedback buffer takes outputs of two streams");
        streams[output.buffer] = output.stream;
        ends[output.buffer] = std::max(ends[output.buffer], output.offset + 4 * output.components);
        alignments[output.buffer] = std::max<uint32_t>(alignments[output.buffer], row.bit_size / 8);
    }
    for (unsigned buffer = 0; buffer < max_feedback_buffers; ++buffer) {
        uint32_t& stride = feedback.strides[buffer];
        if (ends[buffer] == 0 || stride == 0)
            stride = ends[buffer] == 0 ? 0 : align_up(ends[buffer], alignments[buffer]);
        require(stride >= ends[buffer], "a captured output lies past its buffer's stride");
    }
}

} // namespace tepui::spirv
