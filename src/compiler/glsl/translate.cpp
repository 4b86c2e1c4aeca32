#include "compiler/glsl/translate.h"

#include <algorithm>

#include "compiler/glsl/glslang_calls.h"
#include "compiler/glsl/macro_growth.h"
#include "compiler/glsl/preprocess.h"
#include "compiler/glsl/repair.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

constexpr unsigned first_version_with_variable_const = 420;

// glslang goes on after an error with made-up values, but these cannot follow from one in another statement.
bool stands_alone(const Complaint& complaint, bool is_first_of_statement) {
    return complaint.mentions("not supported for this version") || complaint.mentions("not supported with this") ||
           complaint.mentions("Reserved word") || complaint.mentions("required extension not requested") ||
           (is_first_of_statement &&
            (complaint.mentions("no matching overloaded") || complaint.mentions("undeclared identifier")));
}

class Translation {
public:
    Translation(Stage stage, std::span<const Source> sources, const Options& options, Rules rules)
        : stage_(stage), sources_(sources), options_(options), rules_(rules) {}

    Result run() {
        for (const Source& source : sources_) {
            Unit& unit =
                units_.emplace_back(Unit{preprocess(source, stage_, rules_, options_, result_.included_files)});
            check_stage(source, *unit.tokens);
            unit.findings = rewrite(*unit.tokens, units_.size() - 1, stage_, rules_, repairs_.declarations);
            repairs_.invariant_outputs |= unit.tokens->has_invariant_pragma();
        }
        while (!try_version()) {
        }
        return std::move(result_);
    }

private:
    struct Unit {
        std::unique_ptr<Tokens> tokens;
        Findings findings;
    };

    // glslang crashes on a stage that the version lacks.
    void check_stage(const Source& source, const Tokens& tokens) {
        const Version& own = tokens.version();
        const unsigned first = first_version_with(stage_, own.is_es());
        if (own.number >= first)
            return;
        if (tokens.extensions().contains("GL_ARB_geometry_shader4"))
            fail_at({source.name}, ErrorKind::Unsupported, "GL_ARB_geometry_shader4 is not supported");
        const bool is_allowed = !declared_version(normalize_text(source.text)) ||
                                (stage_ == Stage::Compute && tokens.extensions().contains("GL_ARB_compute_shader"));
        if (!is_allowed || own.is_es() || rules_ == Rules::Vulkan)
            fail_at({source.name}, ErrorKind::InvalidInput, "#version: this stage needs version %u%s or later", first,
                    own.is_es() ? " es" : "");
        raised_ = stage_ == Stage::Compute ? 430 : first;
    }

    Place place_of(const Complaint& complaint) const {
        const LineTable::Line& line = repairs_.lines.at(complaint.line);
        return {line.number == 0 ? sources_.front().name : repairs_.lines.files[line.file], line.number};
    }

    // A syntax error names no word, so those around it are added.
    std::string with_context(const Complaint& complaint) const {
        std::string text = complaint.text;
        for (const size_t back : {0, 1})
            if (complaint.mentions("syntax error"))
                for (const std::string_view word : split_words(repairs_.lines.at(complaint.line - back).text))
                    text.append(" '").append(word) += '\'';
        return text;
    }

    [[noreturn]] void refuse(const Unit& unit, const Complaint& error, std::span<const Complaint> all) const {
        const Place place = place_of(error);
        if (error.text.starts_with("memory exhausted")) // bison's words for a full stack
            throw parser_depth_error(place);
        if (error.mentions("const initializers must be constant") && !unit.findings.has_variable_const)
            fail_at(place, ErrorKind::Unsupported,
                    "glslang cannot evaluate a built-in function in the initialiser of this global constant");
        for (const Complaint& warning : all) {
            const std::string name(split_words(warning.text).empty() ? "" : split_words(warning.text).back());
            if (warning.mentions("extension not supported") && !is_added_extension(name))
                fail_at(place, ErrorKind::Unsupported, "%s (the shader enables %s, which is not supported)",
                        error.text.c_str(), name.c_str());
        }
        throw Error(ErrorKind::InvalidInput, error.text, place);
    }

    // Throws unless all errors are about features that the source may use. Returns the version to try next, or 0.
    unsigned judge(const Unit& unit, const std::vector<Complaint>& complaints, unsigned tried) const {
        const Version& own = unit.tokens->version();
        unsigned next = 0;
        const Complaint* previous = nullptr;
        for (const Complaint& complaint : complaints) {
            if (!complaint.is_error)
                continue;
            unsigned version = version_with_feature(with_context(complaint), own, unit.tokens->extensions(), tried);
            // Some built-in functions are not folded, which glslang forgives only where a const may be variable.
            if (complaint.mentions("'non-constant initializer'") && !unit.findings.has_variable_const && !own.is_es())
                version = first_version_with_variable_const;
            const std::string_view before = trim(repairs_.lines.at(complaint.line - 1).text);
            const bool is_new = previous != nullptr && previous->line < complaint.line && !before.empty() &&
                                std::string_view(";{}").find(before.back()) != std::string_view::npos;
            if (previous == nullptr ? version <= tried || rules_ == Rules::Vulkan
                                    : version == 0 && stands_alone(complaint, is_new))
                refuse(unit, complaint, complaints);
            next = std::max(next, version);
            previous = &complaint;
        }
        if (next == 0 && unit.findings.unread)
            throw Error(*unit.findings.unread);
        return next;
    }

    // Returns false if it has raised the version.
    bool try_version() {
        Glslang glslang(stage_, rules_, options_);
        repairs_.lines = {};
        unsigned next = 0;
        for (const Unit& unit : units_) {
            const Version& own = unit.tokens->version();
            const Version version = raised_ != 0 ? raised_to(std::max(raised_, own.number)) : own;
            const std::string text = unit.tokens->print(version, repairs_.lines);
            next = std::max(next, judge(unit, glslang.parse(text), version.number));
        }
        if (next != 0) {
            raised_ = next;
            return false;
        }
        const Place file{sources_.front().name};
        for (const Complaint& complaint : glslang.link())
            if (complaint.is_error)
                throw Error(ErrorKind::InvalidInput, complaint.text, file);
        std::vector<uint32_t> words;
        for (const Complaint& complaint : glslang.generate(words))
            fail_at(file, ErrorKind::Unsupported, "glslang cannot translate the shader: %s", complaint.text.c_str());
        repairs_.opengl = rules_ == Rules::OpenGl;
        if (raised_ != 0)
            repairs_.version = latest_own_version();
        result_.spirv = repair(words, repairs_);
        return true;
    }

    // GL_EXT_gpu_shader4 gives the integers of GLSL 1.30.
    Version latest_own_version() const {
        Version latest{0};
        for (const Unit& unit : units_) {
            if (unit.tokens->version().number > latest.number)
                latest = unit.tokens->version();
            if (unit.tokens->extensions().contains("GL_EXT_gpu_shader4"))
                latest.number = std::max(latest.number, 130U);
        }
        return latest;
    }

    Stage stage_;
    std::span<const Source> sources_;
    const Options& options_;
    Rules rules_;
    std::vector<Unit> units_;
    unsigned raised_ = 0; // the desktop version that glslang is told, where it is not the sources' own
    Repairs repairs_;
    Result result_;
};

} // namespace

Result translate(Stage stage, std::span<const Source> sources, const Options& options, std::span<const Rules> rules) {
    for (const Source& source : sources)
        check_macro_growth(source, options);
    const auto progress = [](const Error& error) {
        const bool was_parsed = std::string_view(error.what()).starts_with("Linking") ||
                                (error.kind() == ErrorKind::Unsupported && error.place().line == 0);
        return was_parsed ? UINT32_MAX : error.place().line;
    };
    std::optional<Error> furthest;
    for (const Rules attempt : rules) {
        try {
            return Translation(stage, sources, options, attempt).run();
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::InvalidInput && error.kind() != ErrorKind::Unsupported)
                throw;
            if (!furthest || progress(error) > progress(*furthest))
                furthest = error;
        }
    }
    throw Error(furthest.value());
}

} // namespace tepui::glsl
