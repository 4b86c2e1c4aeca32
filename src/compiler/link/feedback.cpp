// Transform feedback: which outputs are captured, and where they lie once the varyings are packed.
//
// Chips capture from among the varyings, and some change the position before it leaves the shader. So whatever is
// captured gets an ordinary location: that of a varying which the next stage reads anyway, or a new one after those.
#include <algorithm>
#include <utility>

#include "compiler/link/passes.h"

namespace tepui::link {
namespace {

// "light" names "light[0].color" too, but not "lighting".
bool is_part_of(const std::string& full_name, const std::string& name) {
    return full_name.starts_with(name) &&
           (full_name.size() == name.size() || full_name[name.size()] == '[' || full_name[name.size()] == '.');
}

// The number in gl_SkipComponents1 to gl_SkipComponents4, or 0 for any other name.
uint32_t skipped_components(std::string_view name) {
    constexpr std::string_view prefix = "gl_SkipComponents";
    const bool skips = name.size() == prefix.size() + 1 && name.starts_with(prefix);
    return skips && name.back() >= '1' && name.back() <= '4' ? uint32_t(name.back() - '0') : 0;
}

void capture_named_output(Interface& interface, const std::string& name, uint8_t buffer) {
    std::vector<FeedbackOutput>& outputs = interface.feedback.outputs;
    uint32_t& offset = interface.feedback.strides[buffer];
    const size_t before = outputs.size();
    for (const OutputName& output : interface.key_uses.output_names) {
        if (!is_part_of(output.name, name))
            continue;
        for (const FeedbackOutput& other : std::span(outputs).first(before)) {
            if (other.location == output.location && other.component == output.component)
                fail(ErrorKind::InvalidInput, "transform feedback captures '{}' twice", output.name);
            if (other.buffer == buffer && other.stream != output.stream)
                fail(ErrorKind::InvalidInput, "'{}' and '{}' are of two streams, and cannot share a buffer", other.name,
                     output.name);
        }
        outputs.push_back(
            {output.name, output.location, output.component, output.components, buffer, output.stream, offset});
        offset += 4 * output.components;
    }
    if (outputs.size() == before)
        fail(ErrorKind::InvalidInput, "transform feedback asks for '{}', which is no output of the {} shader", name,
             stage_name(interface.stage));
}

// Adds one component to the list, as part of the last entry if it continues that.
void append_captured(std::vector<FeedbackOutput>& outputs, const FeedbackOutput& from, unsigned i, uint32_t channel) {
    if (i != 0 && channel % 4 != 0 &&
        channel == 4 * outputs.back().location + outputs.back().component + outputs.back().components)
        ++outputs.back().components;
    else
        outputs.push_back(
            {from.name, channel / 4, uint8_t(channel % 4), 1, from.buffer, from.stream, from.offset + 4 * i});
}

} // namespace

void capture_named_outputs(Interface& interface, const VariantKey& key) {
    // Offsets in the shader override the names that the application gives.
    if (!interface.feedback.outputs.empty())
        return;
    uint32_t buffer = 0;
    for (const std::string& name : key.feedback_varyings) {
        if (buffer >= max_feedback_buffers)
            fail(ErrorKind::Limit, "transform feedback takes more than the limit of {} buffers", max_feedback_buffers);
        const uint32_t skipped = skipped_components(name);
        if (key.separate_feedback && (skipped != 0 || name == "gl_NextBuffer"))
            fail(ErrorKind::InvalidInput, "{} cannot be used with a separate buffer for each output", name);
        if (skipped != 0)
            interface.feedback.strides[buffer] += 4 * skipped;
        else if (name != "gl_NextBuffer")
            capture_named_output(interface, name, uint8_t(buffer));
        buffer += key.separate_feedback || name == "gl_NextBuffer" ? 1 : 0;
    }
}

ChannelSet find_captured_channels(const Interface& interface) {
    ChannelSet captured;
    for (const FeedbackOutput& output : interface.feedback.outputs)
        for (unsigned i = 0; i < output.components; ++i)
            captured.set(4 * output.location + output.component + i);
    return captured;
}

std::vector<ChannelCopy> place_captured_outputs(nir::Shader& shader, ChannelMap passed) {
    Interface& interface = shader.interface;
    // Nothing is ever captured from a stream that has no vertices.
    unsigned streams = shader.stage() == Stage::Geometry ? 0 : 1;
    for (const nir::Instr& instr : shader.instrs)
        streams |= instr.op == nir::Op::emit_vertex ? 1U << instr.stream() : 0;
    std::vector<FeedbackOutput> wanted = std::exchange(interface.feedback.outputs, {});
    std::erase_if(wanted, [&](const FeedbackOutput& output) { return (streams >> output.stream & 1) == 0; });
    std::ranges::stable_sort(wanted, {}, &FeedbackOutput::stream);

    std::vector<ChannelCopy> copies;
    uint32_t next = 4 * locations_spanned(interface.outputs), stream = 0;
    for (const FeedbackOutput& output : wanted) {
        // A location belongs to one stream.
        if (std::exchange(stream, output.stream) != output.stream)
            next = (next + 3) / 4 * 4;
        bool has_row = false;
        for (unsigned i = 0; i < output.components; ++i) {
            const uint32_t from = 4 * output.location + output.component + i;
            if (passed[from] == unmatched) {
                if (next == first_builtin_channel)
                    fail(ErrorKind::Limit, "the varyings and the captured outputs take more than {} locations",
                         next / 4);
                if (!std::exchange(has_row, true) || next % 4 == 0)
                    interface.outputs.push_back(
                        {output.name, next / 4, uint8_t(next % 4), 0, BaseType::Uint, Interpolation::Flat});
                ++interface.outputs.back().components;
                interface.outputs.back().stream = output.stream;
                passed[from] = uint16_t(next++);
            }
            copies.push_back({from, passed[from]});
            append_captured(interface.feedback.outputs, output, i, passed[from]);
        }
    }
    return copies;
}

void copy_captured(nir::Builder& b, std::span<const ChannelCopy> copies, const ChannelValues& from, ChannelValues& to) {
    for (const ChannelCopy& copy : copies)
        to[copy.to] = from[copy.from] ? from[copy.from] : b.u32(0);
}

} // namespace tepui::link
