// The rewriter's parsing and editing of qualifiers, and the declarations that hold for a whole stage.
#include <algorithm>
#include <utility>

#include "compiler/glsl/rewrite/rewriter.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

// Any other word is taken for a qualifier if a type and a name follow it.
constexpr std::string_view common_qualifiers[] = {
    "attribute", "buffer", "centroid", "coherent",      "const",   "flat",    "highp",    "in",        "inout",
    "invariant", "lowp",   "mediump",  "noperspective", "out",     "patch",   "precise",  "readonly",  "restrict",
    "sample",    "shared", "smooth",   "subroutine",    "uniform", "varying", "volatile", "writeonly",
};

// What a layout qualifier of the stage's inputs decides, or nothing.
std::string_view subject_of(std::string_view layout) {
    if (layout == "points" || layout.starts_with("lines") || layout.starts_with("triangles"))
        return "primitive";
    return layout.ends_with("_spacing") ? "spacing" : layout == "cw" || layout == "ccw" ? "winding" : "";
}

} // namespace

bool Rewriter::Qualifiers::has(std::string_view word) const {
    return std::find(words.begin(), words.end(), word) != words.end();
}

bool Rewriter::Qualifiers::has_layout(std::string_view name) const {
    return std::ranges::any_of(layout, [&](const Layout& one) { return one.name == name; });
}

// Of several, the last one counts.
std::optional<int64_t> Rewriter::Qualifiers::value_of(std::string_view name) const {
    const auto found =
        std::find_if(layout.rbegin(), layout.rend(), [&](const Layout& one) { return one.name == name; });
    return found == layout.rend() ? std::nullopt : found->value;
}

bool Rewriter::takes_brackets(std::string_view qualifier) {
    return qualifier == "layout" || qualifier == "subroutine" || qualifier.starts_with("spirv_");
}

void Rewriter::layout(Qualifiers& qualifiers) {
    const size_t keyword = at_++;
    expect("(");
    do {
        const size_t first = at_;
        Layout one{to_lower(tokens_[at_++])};
        if (accept("=")) {
            Expression value = conditional();
            settle(value);
            if (value.value && value.type.is_number() && !value.type.is_float())
                one.value = int64_t((*value.value)[0]);
        }
        one.text = tokens_.text_of(first, std::min(at_, tokens_.size()) - 1);
        qualifiers.layout.push_back(std::move(one));
    } while (accept(","));
    expect(")");
    qualifiers.layout_tokens.push_back({keyword, at_ - 1});
}

Rewriter::Qualifiers Rewriter::qualifiers() {
    for (Qualifiers all{at_};;) {
        const std::string_view word = peek();
        const Symbol* symbol = find(word);
        if (word == "layout" && peek(1) == "(") {
            layout(all);
        } else if (takes_brackets(word) && peek(1) == "(") {
            const size_t first = std::exchange(at_, past_brackets(at_ + 1));
            if (word == "subroutine")
                all.subroutine_list = Range{first, at_ - 1};
        } else if (is_word(word) && is_word(peek(1)) && word != "struct" && (symbol == nullptr || !symbol->is_type) &&
                   (is_word(peek(2)) || std::count(std::begin(common_qualifiers), std::end(common_qualifiers), word))) {
            all.words.push_back(tokens_[at_++]);
            if (word == "varying" && stage_ == Stage::Geometry) // as Mesa reads it
                tokens_.replace(at_ - 1, at_ - 1, all.has("in") || peek() == "in" || peek() == "out" ? "" : "out");
            else if (word == "varying" && peek() == "out" && has_extension("GL_EXT_gpu_shader4"))
                tokens_.replace(at_ - 1, at_ - 1, "");
            declarations_.has_precise |= word == "precise";
        } else {
            all.end = at_;
            return all;
        }
    }
}

void Rewriter::replace_word(const Qualifiers& qualifiers, std::string_view word, std::string_view text) {
    for (size_t i = qualifiers.first; i < qualifiers.end; ++i)
        if (tokens_[i] == word)
            tokens_.replace(i, i, std::string(text));
}

// The rewriter itself still sees them.
void Rewriter::drop_layouts(Qualifiers& qualifiers, const std::vector<std::string_view>& names) {
    std::vector<std::string> kept;
    bool has_dropped = false;
    for (Layout& one : qualifiers.layout) {
        if (std::ranges::count(names, one.name) != 0)
            has_dropped |= !std::exchange(one.text, "").empty();
        else if (!one.text.empty())
            kept.push_back(one.text);
    }
    if (!has_dropped)
        return;
    for (const Range& range : qualifiers.layout_tokens) {
        tokens_.replace(range.first, range.last, kept.empty() ? "" : "layout(" + join(kept, ", ") + ")");
        kept.clear();
    }
}

bool Rewriter::stage_declaration(Qualifiers& qualifiers) {
    Names& layouts = declarations_.stage_layouts;
    // glslang 12 loses this qualifier when it links several shaders, and then finds that they disagree.
    if (peek(1) == "gl_FragCoord" && declarations_.sources > 1) {
        layouts.emplace(qualifiers.has_layout("pixel_center_integer") ? "pixel_center_integer" : "pixel_center_half");
        drop_layouts(qualifiers, {"pixel_center_integer"});
    }
    note_layout(qualifiers);
    if (rules_ == Rules::Vulkan || peek(1) != ";")
        return false;
    std::vector<std::string_view> taken;
    for (const Layout& one : qualifiers.layout) {
        const bool is_variable_size = one.name == "local_size_variable" && peek() == "in" && stage_ == Stage::Compute &&
                                      has_extension("GL_ARB_compute_variable_group_size");
        const bool is_default = (one.name.starts_with("bindless_") || one.name.starts_with("bound_")) &&
                                peek() == "uniform" && has_extension("GL_ARB_bindless_texture");
        if (is_variable_size || is_default)
            taken.push_back(*layouts.emplace(one.name).first);
        else if (one.name.starts_with("local_size_"))
            layouts.emplace("local_size_x");
        if (is_variable_size)
            declare_once(fmt::format("uvec3 {};", group_size_variable));
    }
    drop_layouts(qualifiers, taken);
    if (taken.empty() || taken.size() != qualifiers.layout.size())
        return false;
    at_ += 2;
    tokens_.replace(qualifiers.first, at_ - 1, "");
    return true;
}

void Rewriter::note_layout(const Qualifiers& qualifiers) {
    for (const Layout& one : qualifiers.layout) {
        if (peek() == "in" && !subject_of(one.name).empty())
            findings_.layouts[subject_of(one.name)] = "layout(" + one.name + ") in;";
        else if (peek() == "out" && one.name == "vertices" && one.value)
            findings_.layouts["vertices"] = fmt::format("layout(vertices = {}) out;", *one.value);
    }
    if ((peek(1) == "gl_FragCoord" || peek(1) == "gl_FragDepth") && peek(2) == ";")
        findings_.layouts[peek(1)] = tokens_.text_of(qualifiers.first, at_ + 2);
}

} // namespace tepui::glsl
