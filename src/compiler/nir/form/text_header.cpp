// The header of nir's text form describes the shader's interface. Each line is a keyword and `key=value` pairs. One
// list_keys() for each kind of record serves both printing and parsing, so the two cannot drift apart.
#include "compiler/nir/form/text_header.h"

#include <algorithm>

#include "util/text.h"

namespace tepui::nir {
namespace {

constexpr std::string_view type_words = "float int uint bool";
constexpr std::string_view interpolation_words = "smooth flat noperspective per_vertex";
constexpr std::string_view primitive_words = "points lines lines_adjacency triangles triangles_adjacency";

// Prints the keys whose value differs from the default, or reads those that are given.
class Record {
public:
    explicit Record(std::string& out) : out_(&out) {}
    explicit Record(std::span<const std::string_view> pairs) : pairs_(pairs.begin(), pairs.end()) {}

    template <typename T>
    void number(const char* key, T& value, T normal, std::string_view words = {}) {
        auto wide = uint32_t(value);
        exchange_number(key, wide, uint32_t(normal), words);
        value = T(wide);
        if (uint32_t(value) != wide)
            fail(ErrorKind::InvalidInput, "{} is too large for '{}'", wide, key);
    }

    void name(std::string& value) {
        if (out_ != nullptr && !value.empty())
            *out_ += " name=" + escape_name(value);
        else if (const std::optional<std::string_view> text = take("name"))
            value = unescape_name(*text);
    }

    void finish() const {
        if (!pairs_.empty())
            fail(ErrorKind::InvalidInput, "unknown key in '{}'", pairs_.front());
    }

private:
    std::optional<std::string_view> take(const std::string& key) {
        const auto pair = std::find_if(pairs_.begin(), pairs_.end(),
                                       [&](std::string_view text) { return text.starts_with(key + "="); });
        if (pair == pairs_.end())
            return std::nullopt;
        const std::string_view value = pair->substr(key.size() + 1);
        pairs_.erase(pair);
        return value;
    }

    void exchange_number(const char* key, uint32_t& value, uint32_t normal, std::string_view words) {
        if (out_ != nullptr && value != normal) {
            *out_ +=
                fmt::format(" {}=", key) + (words.empty() ? std::to_string(value) : std::string(word_at(words, value)));
        } else if (const std::optional<std::string_view> text = take(key)) {
            const std::optional<uint32_t> parsed = words.empty() ? parse_word32(*text) : position_of(words, *text);
            if (!parsed)
                fail(ErrorKind::InvalidInput, "'{}' must be one of: {}", key, words);
            value = *parsed;
        }
    }

    std::string* out_ = nullptr;
    std::vector<std::string_view> pairs_;
};

void list_keys(Record& r, Interface& interface) {
    r.number("stage", interface.stage, Stage(stage_count),
             "vertex geometry fragment compute tess_control tess_evaluation");
    r.number("size_x", interface.workgroup_size[0], 1U);
    r.number("size_y", interface.workgroup_size[1], 1U);
    r.number("size_z", interface.workgroup_size[2], 1U);
    r.number("shared_bytes", interface.shared_bytes, 0U);
    r.number("uniform_bytes", interface.uniform_bytes, 0U);
    r.number("input", interface.geometry.input, Primitive::Points, primitive_words);
    r.number("output", interface.geometry.output, Primitive::Points, primitive_words);
    r.number("max_vertices", interface.geometry.max_vertices, 0U);
    r.number("invocations", interface.geometry.invocations, 1U);
    r.number("origin_upper_left", interface.fragment.origin_upper_left, true);
    r.number("pixel_center_integer", interface.fragment.pixel_center_integer, false);
    r.number("early_fragment_tests", interface.fragment.early_fragment_tests, false);
    r.number("streams", interface.geometry.streams, uint8_t{1});
    r.number("per_sample", interface.fragment.per_sample, false);
    r.number("post_depth_coverage", interface.fragment.post_depth_coverage, false);
    r.number("early_and_late_tests", interface.fragment.early_and_late_tests, false);
    r.number("depth_layout", interface.fragment.depth_layout, DepthLayout::Any, "any greater less unchanged");
    r.number("dual_source", interface.fragment.dual_source, false);
    r.number("interlock", interface.fragment.interlock, Interlock::None, "none pixel sample");
    r.number("keeps_denormals", interface.float_controls.keeps_denormals, uint8_t{0});
    r.number("flushes_denormals", interface.float_controls.flushes_denormals, uint8_t{0});
    r.number("rounds_to_zero", interface.float_controls.rounds_to_zero, uint8_t{0});
    TessellationInfo& patch = interface.tessellation;
    r.number("domain", patch.mode.domain, TessDomain::Triangles, "isolines triangles quads");
    r.number("spacing", patch.mode.spacing, TessSpacing::Equal, "equal fractional_odd fractional_even");
    r.number("clockwise", patch.mode.clockwise, false);
    r.number("point_mode", patch.mode.point_mode, false);
    r.number("input_vertices", patch.input_vertices, 0U);
    r.number("output_vertices", patch.output_vertices, 0U);
    for (unsigned buffer = 0; buffer < max_feedback_buffers; ++buffer)
        r.number(std::array{"stride_0", "stride_1", "stride_2", "stride_3"}[buffer], interface.feedback.strides[buffer],
                 0U);
}

void list_keys(Record& r, FeedbackOutput& output) {
    r.name(output.name);
    r.number("location", output.location, ~0U);
    r.number("component", output.component, uint8_t{0});
    r.number("components", output.components, uint8_t{4});
    r.number("buffer", output.buffer, uint8_t{0});
    r.number("offset", output.offset, 0U);
    r.number("stream", output.stream, uint8_t{0});
    if (output.location >= location::count || output.component + output.components > 4 ||
        output.buffer >= max_feedback_buffers || output.stream >= max_streams)
        fail(ErrorKind::InvalidInput, "a captured output lies outside the locations, buffers or streams");
}

void list_keys(Record& r, Resource& resource) {
    r.name(resource.name);
    r.number(
        "kind", resource.kind, ResourceKind(0xff),
        "uniform_buffer storage_buffer atomic_counters sampled_image texture sampler storage_image input_attachment");
    r.number("set", resource.set, 0U);
    r.number("binding", resource.binding, 0U);
    r.number("array_size", resource.array_size, 1U);
    r.number("size", resource.size, 0U);
    r.number("dim", resource.dim, ImageDim::D2, "1d 2d 3d cube rect buffer");
    r.number("arrayed", resource.arrayed, false);
    r.number("shadow", resource.shadow, false);
    r.number("multisampled", resource.multisampled, false);
    r.number("texel_type", resource.texel_type, BaseType::Float, type_words);
    r.number("format", resource.format, 0U);
}

void list_keys(Record& r, Uniform& uniform) {
    r.name(uniform.name);
    r.number("type", uniform.type, BaseType::Float, type_words);
    r.number("rows", uniform.rows, uint8_t{1});
    r.number("columns", uniform.columns, uint8_t{1});
    r.number("offset", uniform.offset, 0U);
    r.number("array_size", uniform.array_size, 0U);
    r.number("array_stride", uniform.array_stride, 0U);
    r.number("matrix_stride", uniform.matrix_stride, 0U);
}

void list_keys(Record& r, Varying& varying) {
    r.name(varying.name);
    r.number("location", varying.location, ~0U);
    r.number("component", varying.component, uint8_t{0});
    r.number("components", varying.components, uint8_t{4});
    r.number("type", varying.type, BaseType::Float, type_words);
    r.number("interpolation", varying.interpolation, Interpolation::Smooth, interpolation_words);
    r.number("sample_point", varying.sample_point, SamplePoint::Center, "center centroid sample");
    r.number("bits", varying.bit_size, uint8_t{32});
    r.number("upper_half", varying.upper_half, false);
    r.number("location_shift", varying.location_shift, uint8_t{0});
    r.number("per_patch", varying.per_patch, false);
    r.number("stream", varying.stream, uint8_t{0});
}

struct NamedVariable {
    std::string name;
    Variable shape;
};

void list_keys(Record& r, NamedVariable& variable) {
    r.name(variable.name);
    r.number("bits", variable.shape.bit_size, uint8_t{32});
    r.number("components", variable.shape.components, uint8_t{1});
    r.number("length", variable.shape.length, 1U);
}

struct FormLine {
    bool scalar = false;
    uint32_t scratch_bytes = 0;
};

void list_keys(Record& r, FormLine& form) {
    r.number("scalar", form.scalar, false);
    r.number("scratch_bytes", form.scratch_bytes, 0U);
}

template <typename Row>
void print_row(std::string& out, const char* keyword, Row row) {
    Record record(out += keyword);
    list_keys(record, row);
    out += '\n';
}

template <typename Row>
Row parse_row(std::span<const std::string_view> words, Row row = {}) {
    Record record(words.subspan(1));
    list_keys(record, row);
    record.finish();
    return row;
}

void parse_variable(Shader& shader, std::span<const std::string_view> words) {
    auto variable = parse_row<NamedVariable>(words);
    if (variable.shape.components < 1 || variable.shape.components > 4 || variable.shape.length == 0)
        fail(ErrorKind::InvalidInput, "a variable has 1 to 4 components, and at least one element");
    variable.shape.name = variable.name.empty() ? 0 : shader.add_name(variable.name);
    shader.add_variable(variable.shape);
}

} // namespace

std::string_view immediate_words(std::string_view immediate) {
    if (immediate == "atomic")
        return "add imin imax umin umax and or xor exchange compare_exchange fadd fmin fmax";
    if (immediate == "scope")
        return "subgroup workgroup device";
    return immediate == "interpolation" ? interpolation_words : std::string_view();
}

std::string_view word_at(std::string_view words, uint32_t position) {
    const std::vector<std::string_view> list = split_words(words);
    return position < list.size() ? list[position] : "?";
}

std::optional<uint32_t> position_of(std::string_view words, std::string_view word) {
    const std::vector<std::string_view> list = split_words(words);
    const auto found = std::find(list.begin(), list.end(), to_lower(word));
    return found == list.end() ? std::nullopt : std::optional(uint32_t(found - list.begin()));
}

std::optional<Op> find_op(std::string_view name) {
    const std::string lower = to_lower(name);
    for (unsigned op = 1; op < op_count; ++op)
        if (lower == op_infos[op].name)
            return Op(op);
    return std::nullopt;
}

std::string escape_name(std::string_view name) {
    std::string text;
    for (const char c : name) {
        if (uint8_t(c) <= ' ' || c == '\\' || c == '#' || c == ',' || c == '=')
            append_format(text, "\\{:02x}", uint8_t(c));
        else
            text += c;
    }
    return text;
}

std::string unescape_name(std::string_view text) {
    std::string name;
    for (size_t i = 0; i < text.size(); ++i) {
        const bool escaped = text[i] == '\\';
        name += escaped ? char(parse_word32("0x" + std::string(text.substr(i + 1, 2)))) : text[i];
        i += escaped ? 2 : 0;
    }
    return name;
}

uint32_t parse_word32(std::string_view text) {
    const std::optional<int64_t> number = parse_integer(text);
    if (!number || *number < 0 || *number > ~0U)
        fail(ErrorKind::InvalidInput, "expected a number, found '{}'", text);
    return uint32_t(*number);
}

std::string print_header(const Shader& shader) {
    const Interface& interface = shader.interface;
    std::string out;
    print_row(out, "shader", interface);
    if (shader.form.scalar || shader.scratch_bytes != 0)
        print_row(out, "form", FormLine{shader.form.scalar, shader.scratch_bytes});
    for (const std::string& file : shader.source_files)
        out += "file " + escape_name(file) + "\n";
    for (const Resource& resource : interface.resources)
        print_row(out, "resource", resource);
    for (const Uniform& uniform : interface.uniforms)
        print_row(out, "uniform", uniform);
    for (const Varying& varying : interface.inputs)
        print_row(out, "input", varying);
    for (const Varying& varying : interface.outputs)
        print_row(out, "output", varying);
    for (const FeedbackOutput& output : interface.feedback.outputs)
        print_row(out, "feedback", output);
    for (size_t i = 0; i < interface.constant_data.size(); ++i)
        append_format(out, "{} 0x{:x}{}", i % 8 == 0 ? "data" : "", interface.constant_data[i],
                      i % 8 == 7 || i + 1 == interface.constant_data.size() ? "\n" : "");
    if (shader.ops.has_any({Op::load_var, Op::store_var}))
        for (const Variable& variable : shader.variables)
            print_row(out, "variable", NamedVariable{shader.names[variable.name], variable});
    return out;
}

bool parse_header_line(Shader& shader, std::span<const std::string_view> words) {
    Interface& interface = shader.interface;
    const std::string keyword = to_lower(words[0]);
    if (keyword == "shader") {
        interface = parse_row(words, interface);
    } else if (keyword == "form") {
        const auto form = parse_row<FormLine>(words);
        shader.form.scalar = form.scalar;
        shader.scratch_bytes = form.scratch_bytes;
    } else if (keyword == "file") {
        shader.source_files.push_back(words.size() > 1 ? unescape_name(words[1]) : "");
    } else if (keyword == "resource") {
        interface.resources.push_back(parse_row<Resource>(words));
    } else if (keyword == "uniform") {
        interface.uniforms.push_back(parse_row<Uniform>(words));
    } else if (keyword == "input" || keyword == "output") {
        (keyword == "input" ? interface.inputs : interface.outputs).push_back(parse_row<Varying>(words));
    } else if (keyword == "feedback") {
        interface.feedback.outputs.push_back(parse_row<FeedbackOutput>(words));
    } else if (keyword == "data") {
        for (const std::string_view word : words.subspan(1))
            interface.constant_data.push_back(parse_word32(word));
    } else if (keyword == "variable") {
        parse_variable(shader, words);
    } else {
        return false;
    }
    return true;
}

} // namespace tepui::nir
