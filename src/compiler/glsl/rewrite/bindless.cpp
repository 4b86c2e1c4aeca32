// GL_ARB_bindless_texture as descriptor indexing. Every sampler and image of a source that enables it becomes a uvec2,
// which may be stored and passed like any other. Where a built-in function takes one, its x chooses from an array that
// covers the texture or image units:
//
//     texture(s, p)   ->   texture(tepui_units_sampler2D[(s).x], p)
#include <algorithm>

#include "compiler/glsl/rewrite/rewriter.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

constexpr unsigned first_version_with_bindings = 420;
constexpr uint64_t max_bound_handles = 4096; // far more than there are units

bool is_opaque_keyword(std::string_view word, std::string_view family) {
    if (!word.starts_with(family) && (word.starts_with('i') || word.starts_with('u')))
        word.remove_prefix(1);
    if (!word.starts_with(family))
        return false;
    word.remove_prefix(family.size());
    for (const std::string_view suffix : {"Shadow", "Array"})
        word.remove_suffix(word.ends_with(suffix) ? suffix.size() : 0);
    constexpr std::string_view kinds[] = {"1D", "2D", "3D", "Cube", "2DRect", "2DMS", "Buffer"};
    return std::ranges::count(kinds, word) != 0;
}

bool is_image_format(std::string_view layout) {
    return layout.starts_with('r') && layout.find_first_of("0123456789") != std::string_view::npos;
}

std::string handles_from(const Type& type, int64_t& unit) {
    if (type.kind != Type::Kind::Array)
        return fmt::format("uvec2({}, 0)", unit++);
    std::vector<std::string> elements(type.length);
    for (std::string& element : elements)
        element = handles_from(*type.element, unit);
    return "uvec2" + type.dimensions() + "(" + join(elements, ", ") + ")";
}

} // namespace

// The qualifiers that concern the image move from the declaration into the type.
std::optional<Type> Rewriter::handle_type(size_t token, Qualifiers& qualifiers) {
    const std::string_view keyword = tokens_[token];
    if (rules_ == Rules::Vulkan || !(is_opaque_keyword(keyword, "sampler") || is_opaque_keyword(keyword, "image")) ||
        !has_extension("GL_ARB_bindless_texture"))
        return std::nullopt;
    std::string declaration;
    std::vector<std::string_view> dropped{"binding", "bindless_sampler", "bindless_image", "bound_sampler",
                                          "bound_image"};
    for (const Layout& one : qualifiers.layout)
        if (is_image_format(one.name)) {
            declaration = "layout(" + one.name + ") ";
            dropped.push_back(one.name);
        }
    drop_layouts(qualifiers, dropped);
    for (const std::string_view word : {"coherent", "volatile", "restrict", "readonly", "writeonly"}) {
        replace_word(qualifiers, word, "");
        if (qualifiers.has(word) && word != "restrict") // the arrays of several formats cover the same units
            declaration.append(word) += ' ';
    }
    tokens_.replace(token, token, "uvec2");
    return Type{.kind = Type::Kind::Handle, .name = *handle_declarations_.insert(declaration.append(keyword)).first};
}

// After the declarator of a uniform with a binding.
void Rewriter::initialize_handles(const Type& type, int64_t first_unit) {
    if (type.scalars() > max_bound_handles)
        fail_at(tokens_.place(at_), ErrorKind::Limit, "more than the limit of {} handles have a binding",
                max_bound_handles);
    tokens_.surround(at_ - 1, at_ - 1, "", " = " + handles_from(type, first_unit));
}

void Rewriter::resolve_handle(const Expression& handle, bool only_writes) {
    std::string declaration(handle.type.name);
    if (only_writes && declaration.find("writeonly") == std::string::npos) // which then needs no format
        declaration.insert(0, "writeonly ");
    std::string name = "tepui_units";
    for (const std::string_view word : split_words(declaration, " ()"))
        name.append("_").append(word);
    const bool is_image = declaration.find("image") != std::string::npos;
    declare_once(fmt::format("layout(binding = 0) uniform {} {}[{}];", declaration, name,
                             is_image ? bindless_image_units : bindless_texture_units));
    declarations_.with_binding.insert(name);
    findings_.least_version = std::max(findings_.least_version, first_version_with_bindings);
    tokens_.surround(handle.first, handle.last, name + "[(", ").x]");
}

} // namespace tepui::glsl
