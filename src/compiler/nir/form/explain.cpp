#include "compiler/nir/form/explain.h"

#include <algorithm>
#include <utility>

#include "compiler/nir/form/builder.h"
#include "util/text.h"

namespace tepui::nir {

Place Shader::place(SourceLine line) const {
    const SourceLine plain = log ? log->trace->plain(line) : line;
    return {plain.file() < source_files.size() ? source_files[plain.file()] : std::string(), plain.line()};
}

void Builder::note_stored(Value value) {
    for (unsigned i = 0; shader_.log && i < value.components(); ++i)
        stored_values_.emplace_back(shader_.scalar(value, i), line);
}

void Builder::resume_line_of_store(Value scalar) {
    const auto holds = [&](const auto& stored) { return stored.first == shader_.scalar(scalar); };
    if (const auto last = std::find_if(stored_values_.rbegin(), stored_values_.rend(), holds);
        last != stored_values_.rend())
        line = last->second;
}

void log_decision(const Shader& shader, Decision::Topic topic, SourceLine line, std::string text) {
    constexpr size_t most_decisions = 1000;
    std::vector<Decision>& entries = shader.log->entries;
    const SourceTrace& trace = *shader.log->trace;
    const auto is_same = [&](const Decision& entry) {
        return trace.plain(entry.line) == trace.plain(line) && entry.text == text;
    };
    if (entries.size() < most_decisions && std::none_of(entries.begin(), entries.end(), is_same))
        entries.push_back({topic, std::move(text), line});
}

void log_kept_arrays(const Shader& shader, const Tuning& tuning) {
    std::vector<uint8_t> logged(shader.variables.size());
    for (const Instr& instr : shader.instrs) {
        if ((instr.op != Op::load_var && instr.op != Op::store_var) || shader.constant(shader.source(instr, 0)) ||
            std::exchange(logged[instr.variable()], 1) != 0)
            continue;
        const Variable& variable = shader.variables[instr.variable()];
        const std::string& name = shader.names[variable.name];
        log_decision(
            shader, Decision::Topic::Array, instr.line,
            fmt::format("{} stays an array: it is indexed at run time, and has {} scalars, of which selects could "
                        "serve {}",
                        name.empty() ? "an unnamed variable" : name.c_str(), variable.length * variable.components,
                        tuning.select_array_scalars));
    }
}

void add_alias(Shader& shader, Value value, uint32_t name) {
    uint32_t& held = shader.instrs[value.index()].name;
    if (held == 0 || name == 0)
        return;
    const std::string joined = "," + shader.names[held] + ",";
    if (joined.find("," + shader.names[name] + ",") == std::string::npos)
        held = shader.add_name(shader.names[held] + "," + shader.names[name]);
}

void share_source_files(std::span<Shader> stages) {
    std::vector<std::string> files;
    for (Shader& shader : stages) {
        std::vector<uint32_t> numbers;
        for (const std::string& file : shader.source_files) {
            numbers.push_back(uint32_t(std::find(files.begin(), files.end(), file) - files.begin()));
            if (numbers.back() == files.size())
                files.push_back(file);
        }
        const auto renumber = [&](SourceLine& line) {
            if (line.known() && line.file() < numbers.size())
                line = SourceLine(numbers[line.file()], line.line());
        };
        for (Instr& instr : shader.instrs)
            renumber(instr.line);
        for (Decision& decision : shader.log->entries)
            renumber(decision.line);
    }
    for (Shader& shader : stages)
        shader.source_files = files;
}

} // namespace tepui::nir
