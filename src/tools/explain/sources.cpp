// Finds the source text behind a shader's line numbers, and words the places for a report. A SPIR-V module is
// untrusted, and can name any path, so the search is confined to the folders that the user gave.
#include "tools/explain/sources.h"

#include <algorithm>
#include <bit>
#include <filesystem>

#include "compiler/spirv/read.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

namespace fs = std::filesystem;

bool is_named_like_source(const fs::path& path) {
    constexpr std::string_view endings[] = {".glsl", ".hlsl", ".hlsli", ".slang", ".vert",
                                            ".tesc", ".tese", ".geom",  ".frag",  ".comp"};
    return std::find(std::begin(endings), std::end(endings), to_lower(path.extension().string())) != std::end(endings);
}

// Links and ".." are followed first, so that neither leads out of the folder.
bool lies_in(const fs::path& file, const fs::path& folder) {
    std::error_code error;
    const fs::path real_folder = fs::canonical(folder.empty() ? "." : folder, error);
    const fs::path real_file = error ? fs::path() : fs::canonical(file, error);
    return !error && std::mismatch(real_folder.begin(), real_folder.end(), real_file.begin(), real_file.end()).first ==
                         real_folder.end();
}

// Where a file that a module only names may be: beside the module or in an include folder, and nowhere else.
void add_named_sources(const fs::path& name, const Module& module, const PipelineSource& pipeline,
                       std::vector<fs::path>& candidates) {
    std::vector<fs::path> folders{fs::path(module.path).parent_path()};
    folders.insert(folders.end(), pipeline.include_dirs.begin(), pipeline.include_dirs.end());
    for (const fs::path& folder : folders)
        for (const fs::path& path : {name, folder / name, folder / name.filename()})
            if (lies_in(path, folder))
                candidates.push_back(path);
}

std::string find_source_text(const std::string& name, const PipelineSource& pipeline) {
    if (pipeline.texts.contains(name))
        return pipeline.texts.at(name);
    std::vector<fs::path> candidates;
    if (std::find(pipeline.files.begin(), pipeline.files.end(), name) != pipeline.files.end()) {
        candidates.emplace_back(name);
    } else {
        for (const Module& module : pipeline.modules) {
            for (const spirv::EmbeddedSource& source : spirv::embedded_sources(module))
                if (source.name == name && !source.text.empty())
                    return normalize_text(source.text);
            if (is_named_like_source(name))
                add_named_sources(name, module, pipeline, candidates);
        }
    }
    for (const fs::path& path : candidates) {
        try {
            if (std::error_code ignored; fs::is_regular_file(path, ignored))
                return read_text_file(path.string());
        } catch (const Error&) {
            continue; // the report says that the text is missing
        }
    }
    return {};
}

size_t find_word(std::string_view text, std::string_view word) {
    const auto continues = [&](size_t at) {
        return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
    };
    size_t at = word.empty() ? std::string_view::npos : text.find(word);
    while (at != std::string_view::npos && (continues(at - 1) || continues(at + word.size())))
        at = text.find(word, at + 1);
    return at;
}

} // namespace

SourceFiles::SourceFiles(const std::vector<std::string>& names, const PipelineSource& pipeline,
                         std::shared_ptr<const SourceTrace> trace)
    : trace_(std::move(trace)), fallback_(pipeline.files.front()) {
    for (const std::string& name : names)
        add_file(name.empty() ? fallback_ : name, find_source_text(name, pipeline));
    // A file whose #line directives rename all its code is not among the names.
    const auto has_text = [](const SourceFile& file) { return !file.lines.empty(); };
    const auto add_if_new = [&](const std::string& name) {
        if (std::ranges::find(files_, name, &SourceFile::name) == files_.end() && !to_lower(name).ends_with(".spv"))
            if (const std::string text = find_source_text(name, pipeline); text.find("#line") != std::string::npos)
                add_file(name, text);
    };
    if (!std::all_of(files_.begin(), files_.end(), has_text)) {
        std::for_each(pipeline.files.begin(), pipeline.files.end(), add_if_new);
        for (const Module& module : pipeline.modules)
            for (const spirv::EmbeddedSource& source : spirv::embedded_sources(module))
                add_if_new(source.name);
    }
    for (uint32_t i = 0; i < files_.size(); ++i)
        directives_.scan(i, files_[i].name, files_[i].lines);
    for (SourceFile& file : files_)
        file.is_alias = file.lines.empty() && directives_.gives_name(file.name);
    has_several_ = std::ranges::count(files_, false, &SourceFile::is_alias) > 1;
}

void SourceFiles::add_file(const std::string& name, const std::string& text) {
    SourceFile& file = files_.emplace_back(SourceFile{name});
    for (const std::string_view line : split(text, '\n'))
        file.lines.emplace_back(line);
    if (!file.lines.empty() && file.lines.back().empty())
        file.lines.pop_back();
}

SourceLine SourceFiles::locate(SourceLine line) const {
    const SourceLine plain = trace_->plain(line);
    if (!plain.known() || plain.file() >= files_.size())
        return {};
    const uint32_t call = trace_->call_of(line);
    const SourceFile& file = files_[plain.file()];
    // A generator's #line may name a file that is at hand, and that is then the one to show.
    const std::optional<uint32_t> only_in = file.is_alias ? std::nullopt : std::optional(plain.file());
    return directives_.find(file.name, plain.line(), call == 0 ? "main" : trace_->calls[call].function, only_in)
        .value_or(plain);
}

std::string_view SourceFiles::text(SourceLine line) const {
    const SourceLine at = locate(line);
    const bool exists = at.known() && at.line() <= files_[at.file()].lines.size();
    return exists ? files_[at.file()].lines[at.line() - 1] : std::string_view();
}

Place SourceFiles::place(SourceLine line, std::string_view word) const {
    const SourceLine at = locate(line);
    if (!at.known())
        return {fallback_};
    size_t column = find_word(text(line), word);
    if (column == std::string_view::npos)
        column = text(line).find_first_not_of(" \t");
    return {files_[at.file()].name, at.line(), column == std::string_view::npos ? 1 : uint32_t(column + 1)};
}

std::string SourceFiles::label(SourceLine line) const {
    return locate(line).known() ? label(std::vector{line}) : "an unknown line";
}

std::string SourceFiles::label(std::vector<SourceLine> lines) const {
    constexpr size_t most_runs = 4;
    const auto order = [](SourceLine line) { return std::bit_cast<uint32_t>(line); };
    for (SourceLine& line : lines)
        line = locate(line);
    std::erase(lines, SourceLine());
    std::sort(lines.begin(), lines.end(), [&](SourceLine a, SourceLine b) { return order(a) < order(b); });
    lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
    std::vector<std::string> runs;
    for (size_t first = 0, last = 0; first < lines.size() && runs.size() <= most_runs; first = ++last) {
        while (last + 1 < lines.size() && order(lines[last + 1]) == order(lines[last]) + 1)
            ++last;
        std::string& run = runs.emplace_back();
        if (has_several_)
            run = fs::path(files_[lines[first].file()].name).filename().string() + ":";
        run += last == first ? fmt::format("{}", lines[first].line())
                             : fmt::format("{}-{}", lines[first].line(), lines[last].line());
    }
    if (runs.size() > most_runs)
        runs.back() = "...";
    return (has_several_ || lines.empty() ? "" : lines.size() == 1 ? "line " : "lines ") + join(runs, ", ");
}

std::string SourceFiles::function_label(uint32_t call) const {
    const std::string& name = trace_->calls[call].function;
    return name.empty() ? "an unnamed function" : name + "()";
}

std::string SourceFiles::chain_label(uint32_t call) const {
    std::vector<std::string> links;
    for (; call != 0; call = trace_->calls[call].caller) {
        const SourceLine line = trace_->calls[call].line;
        links.push_back(function_label(call) + (locate(line).known() ? ", called at " + label(line) : ", called"));
    }
    return join(links, " in ");
}

Error with_column(const Error& error, const PipelineSource& pipeline) {
    Place place = error.place();
    if (place.line == 0 || place.column != 0)
        return error;
    // glslang quotes the token at which it stopped.
    const std::string_view message = error.what();
    const std::string_view token = message.starts_with('\'') ? message.substr(1, message.find("' :") - 1) : "";
    place.column = std::max(1U, SourceFiles({place.file}, pipeline).place({0, place.line}, token).column);
    return {error.kind(), error.what(), place};
}

} // namespace tepui::tools
