// Drives glslang over the sources of one stage.
//
// An old shader may use a feature through an extension which glslang accepts only at a later #version. So each source
// is first parsed at its own version. If every error is about a feature that the shader may use (see version.cpp), the
// version is raised and the source parsed again. Any other error is the user's, and is reported.
#include "compiler/glsl/translate.h"

#include <algorithm>

#include "compiler/glsl/glslang_calls.h"
#include "compiler/glsl/macro_growth.h"
#include "compiler/glsl/preprocess.h"
#include "compiler/glsl/repair.h"
#include "compiler/glsl/whole_stage.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

constexpr unsigned first_version_with_variable_const = 420;

// Whether a later error is real, and not a consequence of an earlier one. After an error glslang goes on with a float
// in place of the wrong value, and declares an unknown name as a float.
bool stands_alone(const Complaint& complaint, bool is_first_of_statement, bool has_made_up_name) {
    if (complaint.mentions("no matching overloaded"))
        return is_first_of_statement && !has_made_up_name;
    if (complaint.mentions("undeclared identifier"))
        return is_first_of_statement;
    return !complaint.mentions("swizzle") &&
           (complaint.mentions("not supported for this version") || complaint.mentions("not supported with this") ||
            complaint.mentions("Reserved word") || complaint.mentions("required extension not requested"));
}

class Translation {
public:
    Translation(Stage stage, std::span<const Source> sources, const Options& options, Rules rules)
        : stage_(stage), sources_(sources), options_(options), rules_(rules) {}

    Result run() {
        repairs_.declarations.sources = sources_.size();
        for (const Source& source : sources_) {
            Unit& unit =
                units_.emplace_back(Unit{preprocess(source, stage_, rules_, options_, result_.included_files)});
            check_stage(source, *unit.tokens);
            unit.findings = rewrite(*unit.tokens, units_.size() - 1, stage_, rules_, repairs_.declarations);
            // The core profile has these up to 4.10, but there glslang crashes on them.
            const Version& own = unit.tokens->version();
            if (unit.findings.has_old_lookup && own.number >= 150 && own.number < 420 && own.profile != "compatibility")
                raised_ = std::max(raised_, own.number);
            if (unit.findings.least_version > own.number)
                raised_ = std::max(raised_, unit.findings.least_version);
            repairs_.invariant_outputs |= unit.tokens->has_invariant_pragma();
        }
        complete_stage(units_, repairs_.declarations, result_);
        while (!try_version()) {
        }
        return std::move(result_);
    }

private:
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
            fail_at({source.name}, ErrorKind::InvalidInput, "#version: this stage needs version {}{} or later", first,
                    own.is_es() ? " es" : "");
        raised_ = std::max(raised_, stage_ == Stage::Compute ? 430 : first);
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
        const bool has_storage_buffers = unit.tokens->version().at_least(430, UINT32_MAX) ||
                                         unit.tokens->extensions().contains("GL_ARB_shader_storage_buffer_object");
        if (error.mentions("must be declared with a size before using this method") && has_storage_buffers)
            fail_at(place, ErrorKind::Unsupported,
                    "length() of an implicitly sized member or built-in array is not supported");
        throw error_for(error, place, all, unit.tokens->version());
    }

    // One source may make these declarations for all, but glslang wants them in each.
    void share_layouts() {
        for (const Unit& giver : units_)
            for (const auto& [subject, text] : giver.findings.layouts)
                for (Unit& unit : units_) {
                    const Version version = version_for(unit);
                    if (!text.empty() && version.at_least(subject == "gl_FragDepth" ? 420 : 150, UINT32_MAX) &&
                        unit.findings.layouts.try_emplace(subject, text).second)
                        unit.tokens->declare(text);
                }
    }

    Version version_for(const Unit& unit) const {
        const Version& own = unit.tokens->version();
        return raised_ != 0 ? raised_to(std::max(raised_, own.number)) : own;
    }

    // Throws unless all errors are about features that the source may use. Returns the version to try next, or 0.
    unsigned judge(const Unit& unit, const std::vector<Complaint>& complaints, unsigned tried) const {
        const Version& own = unit.tokens->version();
        unsigned next = 0;
        const Complaint* previous = nullptr;
        bool has_made_up_name = false;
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
                                    : version == 0 && stands_alone(complaint, is_new, has_made_up_name))
                refuse(unit, complaint, complaints);
            next = std::max(next, version);
            previous = &complaint;
            has_made_up_name |= complaint.mentions("undeclared identifier");
        }
        if (next == 0 && unit.findings.unread)
            throw Error(*unit.findings.unread);
        const unsigned overloads = rules_ == Rules::OpenGl ? version_with_overloads(own, unit.tokens->extensions()) : 0;
        return next == 0 && overloads > tried ? overloads : next;
    }

    // Returns false if it has raised the version.
    bool try_version() {
        Glslang glslang(stage_, rules_, options_);
        repairs_.lines = {};
        share_layouts();
        unsigned next = 0;
        for (const Unit& unit : units_) {
            const Version version = version_for(unit);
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
            fail_at(file, ErrorKind::Unsupported, "glslang cannot translate the shader: {}", complaint.text);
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
    if (rules.front() == Rules::Hlsl)
        return translate_hlsl(stage, sources.front(), options);
    // How far an attempt got: the line of its error, or past all lines if parsing succeeded.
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
