// Uniforms and buffers belong to the program, so all stages must declare them alike.
#include <unordered_map>

#include "compiler/link/rules/stage.h"
#include "util/text.h"

namespace tepui::link {
namespace {

bool belongs_to_program(const Declaration& declared) {
    return (declared.storage == Storage::Uniform || declared.storage == Storage::Buffer) && !declared.is_built_in();
}

bool stated_differently(std::optional<uint32_t> a, std::optional<uint32_t> b) {
    return a && b && *a != *b;
}

// What two declarations of one name differ in, or null.
const char* uniform_difference(const Declaration& a, const Declaration& b, bool sized_by_use, Language language) {
    if (sized_by_use ? a.type.element_shape != b.type.element_shape : a.type.shape != b.type.shape)
        return a.is_block() ? "members, layouts or array sizes" : "types";
    if (stated_differently(a.location, b.location))
        return "locations";
    if (stated_differently(a.binding, b.binding))
        return "bindings";
    if (stated_differently(a.offset, b.offset))
        return "offsets";
    if (a.initializer != 0 && b.initializer != 0 && a.initializer != b.initializer)
        return "initialisers";
    if (language.es && a.relaxed_precision != b.relaxed_precision && (language.version >= 300 || (a.used && b.used)))
        return "precisions";
    return nullptr;
}

void check_uniform_locations(const DeclaredStage& earlier, const DeclaredStage& later) {
    for (const Declaration& b : later.declarations) {
        if (!b.location || !belongs_to_program(b))
            continue;
        for (const Declaration& a : earlier.declarations)
            if (a.location && belongs_to_program(a) && a.name != b.name &&
                *a.location < *b.location + b.type.uniform_locations &&
                *b.location < *a.location + a.type.uniform_locations)
                later.refuse(b.name, fmt::format("the uniforms '{}' and '{}' both take location {}", a.name, b.name,
                                                 std::max(*a.location, *b.location)));
    }
}

} // namespace

void check_uniform_rules(const DeclaredStage& earlier, const DeclaredStage& later, Language language) {
    std::unordered_multimap<std::string_view, const Declaration*> by_name;
    for (const Declaration& declared : earlier.declarations)
        if (belongs_to_program(declared))
            by_name.emplace(declared.name, &declared);
    for (const Declaration& b : later.declarations)
        for (auto [at, end] = by_name.equal_range(b.name); at != end; ++at) {
            const Declaration& a = *at->second;
            if (a.storage != b.storage || a.is_block() != b.is_block())
                continue;
            const bool sized_by_use = a.type.shape != b.type.shape &&
                                      (earlier.may_have({a.name, "[", "]"}) || later.may_have({a.name, "[", "]"}));
            if (const char* difference = uniform_difference(a, b, sized_by_use, language))
                later.refuse(b.name, fmt::format("the {} '{}' has different {} in the {} and {} shaders",
                                                 a.is_block() ? "block" : "uniform", a.name, difference, earlier.name(),
                                                 later.name()));
        }
    check_uniform_locations(earlier, later);
}

void share_bindings(const DeclaredStage& from, const DeclaredStage& to) {
    for (const Declaration& stated : from.declarations) {
        const Declaration* other = stated.binding ? to.find(stated.storage, stated.name, stated.is_block()) : nullptr;
        if (other != nullptr && !other->binding)
            set_binding(*to.module, other->id, *stated.binding);
    }
}

} // namespace tepui::link
