// Values are read by the uniform's own type. A matrix is given column by column, and an array element by element.
#include "tools/run/named_uniforms.h"

#include "tools/run/elements.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

// `packed` has a component every `step` bytes.
void scatter_uniform(const Uniform& uniform, std::span<const uint8_t> packed, unsigned step, std::span<uint8_t> block) {
    const size_t bytes = uniform.bit_size / 8;
    for (size_t i = 0; i < packed.size() / step; ++i) {
        const size_t row = i % uniform.rows, column = i / uniform.rows % uniform.columns;
        const size_t element = i / uniform.rows / uniform.columns;
        const size_t within = uniform.row_major ? row * uniform.matrix_stride + column * bytes
                                                : column * uniform.matrix_stride + row * bytes;
        // The optimiser may have cut off a part that the shader does not read.
        if (const size_t offset = uniform.offset + element * uniform.array_stride + within;
            offset + bytes <= block.size())
            std::memcpy(&block[offset], &packed[i * step], bytes);
    }
}

std::vector<uint8_t> parse_uniform_values(const Uniform& uniform, unsigned bytes, const std::string& text) {
    const bool is_bool = uniform.type == BaseType::Bool;
    std::vector<std::string> words;
    for (const std::string_view part : split(text, ',')) {
        const std::string word = to_lower(trim(part));
        words.push_back(is_bool && word == "true" ? "1" : is_bool && word == "false" ? "0" : word);
    }
    const size_t each = size_t{uniform.rows} * uniform.columns, elements = std::max(uniform.array_size, 1U);
    if (words.size() % each != 0 || words.size() > each * elements)
        fail(ErrorKind::Usage, "--uniform: '{}' takes {} values{}, and {} are given", uniform.name, each,
             elements > 1 ? fmt::format(" for each of up to {} elements", elements) : "", words.size());
    return ElementType{is_bool ? BaseType::Uint : uniform.type, bytes}.parse(join(words, ","));
}

} // namespace

NamedUniforms::NamedUniforms(driver::Bindings& others, const std::vector<std::string>& arguments, bool has_push)
    : others_(others), has_push_(has_push) {
    for (const std::string& text : arguments) {
        const std::vector<std::string_view> sides = split(text, '=');
        if (sides.size() != 2 || trim(sides[0]).empty() || trim(sides[1]).empty())
            fail(ErrorKind::Usage, "--uniform takes NAME=VALUE,..., such as tint=1,0.5,0, not '{}'", text);
        values_[std::string(trim(sides[0]))] = sides[1];
    }
}

void NamedUniforms::check_names(const CompiledPipeline& pipeline) const {
    std::vector<std::string> names;
    for (const CompiledStage& stage : pipeline.stages)
        for (const Uniform& uniform : stage.interface.uniforms)
            if (std::find(names.begin(), names.end(), uniform.name) == names.end())
                names.push_back(uniform.name);
    for (const auto& entry : values_)
        if (std::find(names.begin(), names.end(), entry.first) == names.end())
            fail(ErrorKind::Usage, "--uniform: the shader uses no uniform '{}'; it uses: {}", entry.first,
                 names.empty() ? "none" : join(names, ", "));
}

void NamedUniforms::fill_uniforms(const Interface& interface, std::span<uint8_t> block) {
    if (has_push_)
        others_.fill_uniforms(interface, block);
    for (const Uniform& uniform : interface.uniforms) {
        const unsigned bytes = uniform.bit_size / 8;
        const std::span initial(reinterpret_cast<const uint8_t*>(uniform.initial.data()), 4 * uniform.initial.size());
        if (!has_push_)
            scatter_uniform(uniform, initial, std::max(bytes, 4U), block);
        if (const auto given = values_.find(uniform.name); given != values_.end())
            scatter_uniform(uniform, parse_uniform_values(uniform, bytes, given->second), bytes, block);
    }
}

} // namespace tepui::tools
