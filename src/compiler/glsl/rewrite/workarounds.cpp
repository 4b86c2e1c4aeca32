// The edits that steer glslang round its crashes and mistranslations. Each keeps what the user wrote somewhere in the
// text, so that glslang still finds the mistakes in it.
#include <algorithm>
#include <utility>

#include "compiler/glsl/extensions.h"
#include "compiler/glsl/rewrite/rewriter.h"
#include "compiler/spirv/read.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

// Whether an argument of type `to` could need a conversion from an `out` parameter of type `from`.
bool may_convert(const Type& from, const Type& to) {
    if (from.is_number() && from.scalar == Scalar::Float)
        return to.is_number() && to.scalar == Scalar::Double;
    return from.is_number() && from.scalar != Scalar::Bool && from.scalar != Scalar::Double &&
           (!to.is_number() || to.scalar != from.scalar || to.scalar == Scalar::Other);
}

} // namespace

void Rewriter::declare_once(const std::string& text) {
    if (added_declarations_.insert(text).second)
        tokens_.declare(text);
}

// Declares a variable for an edit to use. GLSL has no recursion, so a global one will do.
std::string Rewriter::temporary(std::string_view keyword) {
    std::string name = fmt::format("tepui_{}_{}", index_, added_declarations_.size());
    const bool has_precision = tokens_.version().is_es() && keyword[0] != 'b' && keyword.find('1') == keyword.npos;
    declare_once((has_precision ? "highp " : "") + std::string(keyword) + " " + name + ";");
    return name;
}

// Makes glslang use our value of a constant expression, by writing `(true ? ours : (the user's))`. glslang still checks
// the user's text. The result has the precision of the chosen side only, so a highp factor is added where needed.
void Rewriter::settle(Expression& expression, bool glslang_folds_it) {
    if (!expression.value)
        return;
    // glslang rounds a float only as it writes it, and so not at all if it has become a double by then.
    const bool may_widen = has_doubles_ && expression.type.is_number() && expression.type.scalar == Scalar::Float;
    if (glslang_folds_it && expression.value->agreement < (may_widen ? Agreement::OnceRounded : Agreement::None))
        return;
    Constant value = *expression.value;
    std::string text = constant_text(value);
    if (expression.is_highp && (tokens_.version().is_es() || rules_ == Rules::Vulkan) && value.type.has_precision()) {
        const std::string keyword = keyword_of(Type::number(value.type.scalar));
        declare_once(fmt::format("const highp {0} tepui_highp_{0} = {0}(1);", keyword));
        text = "tepui_highp_" + keyword + " * " + text;
    }
    if (glslang_folds_it)
        tokens_.surround(expression.first, expression.last, "(true ? " + text + " : (", "))");
    else // an array's length is a constant, whatever its elements are
        tokens_.surround(expression.first, expression.last, "(" + keyword_of(value.type) + "[1](",
                         ").length() == 1 ? " + text + " : " + text + ")");
    value.agreement = Agreement::Same;
    expression.value = std::make_shared<Constant>(std::move(value));
}

// glslang compares and copies a value part by part, long before the reader could refuse it.
void Rewriter::check_size(const Expression& operand) const {
    if (operand.type.scalars_and_vectors() > spirv::max_value_parts)
        fail_at(tokens_.place(operand.first), ErrorKind::Limit,
                "a value has more scalars and vectors than the limit of {}", spirv::max_value_parts);
}

// Puts variables in the place of an l-value's indices. Returns their assignments, each with a comma after it.
std::string Rewriter::hoist_indices(const Expression& target) {
    std::string assignments;
    for (const Range& index : target.indices) {
        const std::string name = temporary("int");
        assignments += name + " = int((" + tokens_.text_of(index.first, index.last) + ")), ";
        tokens_.replace(index.first, index.last, name);
    }
    return assignments;
}

// glslang crashes on `p += n` and `p -= n` where the buffer reference p is not a plain variable.
void Rewriter::advance_reference(const Expression& target, size_t op, const Expression& amount) {
    if (target.base_has_effects)
        fail_at(tokens_.place(op), ErrorKind::Unsupported,
                "'{}' on a buffer reference that is reached through a call or an assignment is not supported",
                tokens_[op]);
    const std::string assignments = hoist_indices(target);
    tokens_.replace(op, op, "= " + tokens_.text_of(target.first, target.last) + tokens_[op][0] + " (");
    tokens_.surround(target.first, amount.last, "(" + assignments, "))");
}

// Of the memory model's qualifiers on a buffer reference's block, glslang keeps only `coherent`, which implies the
// rest.
void Rewriter::widen_coherence(size_t first, bool is_coherent) {
    for (size_t i = first; i < at_; ++i)
        if (tokens_[i] == "nonprivate" || (tokens_[i].ends_with("coherent") && tokens_[i] != "coherent"))
            tokens_.replace(i, i, std::exchange(is_coherent, true) ? "" : "coherent");
}

// glslang computes the indices of an `out` argument that needs a conversion only after the call. They are moved before
// it: to the front, or if some argument has effects, to the end of the input that precedes them.
void Rewriter::fix_output_indices(const Expression& call, std::span<const Expression> arguments,
                                  std::span<const Function* const> overloads) {
    const auto in_some = [&](size_t i, auto test) {
        return std::any_of(overloads.begin(), overloads.end(), [&](auto* one) { return test(one->parameters[i]); });
    };
    bool is_late = false, has_effects = false;
    for (size_t i = 0; i < arguments.size(); ++i) {
        has_effects |= arguments[i].has_effects;
        is_late |= !arguments[i].indices.empty() && in_some(i, [&](const Parameter& parameter) {
            return parameter.is_output && may_convert(parameter.type, arguments[i].type);
        });
    }
    if (!is_late)
        return;
    std::string assignments;
    for (size_t i = arguments.size(); i-- > 0;) {
        const Expression& argument = arguments[i];
        const Parameter& first = overloads[0]->parameters[i];
        if (!argument.base_has_effects && in_some(i, [](const Parameter& parameter) { return parameter.is_output; })) {
            assignments.insert(0, hoist_indices(argument));
        } else if (has_effects && !assignments.empty() && !argument.is_constant &&
                   (argument.has_effects || first.type.kind != Type::Kind::Unknown)) {
            if (in_some(i, [&](const Parameter& other) {
                    return !other.type.is_number() || other.keyword != first.keyword;
                }))
                fail_at(tokens_.place(argument.first), ErrorKind::Unsupported,
                        "an indexed `out` argument that needs a conversion is not supported after this argument, in a "
                        "call whose arguments have side effects");
            const std::string name = temporary(first.keyword);
            tokens_.surround(argument.first, argument.last, "(" + name + " = ",
                             fmt::format(", {}{})", assignments, name));
            assignments.clear();
        }
    }
    if (!assignments.empty())
        tokens_.surround(call.first, call.last, "(" + assignments, ")");
}

// glslang takes an array or a matrix of dvec3 to fill its locations, though the second of each pair is half free. It is
// not told the location; repair() states it, and the link rules look for overlaps.
void Rewriter::hide_location(Qualifiers& qualifiers, std::string_view name, const Type& type) {
    const Type& element = type.innermost();
    const std::optional<int64_t> location = qualifiers.value_of("location");
    const bool is_varying = qualifiers.has("out") || (qualifiers.has("in") && stage_ != Stage::Vertex);
    if (rules_ == Rules::Vulkan || !is_varying || location.value_or(-1) < 0 || qualifiers.has_layout("component") ||
        !element.is_number() || element.scalar != Scalar::Double || element.rows != 3)
        return;
    declarations_.hidden_locations[{std::string(name), qualifiers.has("out")}] = uint32_t(*location);
    drop_layouts(qualifiers, {"location"});
}

// With storage buffers, GLSL lets length() ask for a size that only the highest index in the stage gives.
ImplicitLength* Rewriter::implicit_length(const Qualifiers& qualifiers, std::string_view name, const Type& type) {
    const bool has_vertex_arrays = stage_ != Stage::Vertex && stage_ != Stage::Fragment;
    if (type.kind != Type::Kind::Array || (has_vertex_arrays && (qualifiers.has("in") || qualifiers.has("out"))))
        return nullptr;
    auto& lengths = declarations_.implicit_lengths;
    ImplicitLength& length = lengths[in_function_ ? fmt::format("{}_{}", index_, at_) : std::string(name)];
    length.id = length.id != 0 ? length.id : lengths.size();
    length.value = std::max(length.value, type.length);
    return type.is_unsized ? &length : nullptr;
}

bool Rewriter::use_core_name(size_t token) {
    const std::string name = core_name(tokens_[token], tokens_.extensions());
    // An old shader may well have a `texture` of its own.
    if (name.empty() || find(name) != nullptr || functions_.contains(name))
        return false;
    tokens_.replace(token, token, name);
    return true;
}

// In SPIR-V, shadow2D(...) looks the same as vec4(texture(...)), but only the first follows the depth texture mode. A
// call of a marker function tells them apart, and repair() turns that call into a decoration.
void Rewriter::mark_vector_shadow(const Expression& call) {
    const std::string name = fmt::format("{}{}", vector_shadow_function, index_);
    declare_once("vec4 " + name + "(const in vec4 value) { return value; }");
    tokens_.surround(call.first, call.last, name + "(", ")");
}

void Rewriter::fix_built_in_call(std::string_view name, const Expression& call, std::span<const Expression> arguments) {
    if ((name == "umulExtended" || name == "imulExtended") && arguments.size() == 4) { // two outputs
        const Parameter input, output{Type::number(name[0] == 'u' ? Scalar::Uint : Scalar::Int), {}, true};
        const Function signature{{}, {input, input, output, output}};
        const Function* const overloads[] = {&signature};
        return fix_output_indices(call, arguments, overloads);
    }
    if ((name == "abs" || name == "sign") && arguments.size() == 1 && call.is_constant &&
        call.type.is_sized_integer()) {
        // glslang folds these as if every integer had 32 bits.
        const std::string x = tokens_.text_of(call.first + 1, call.last), minus_one = "~(" + x + "^" + x + ")";
        const std::string right =
            name == "abs" ? "max(" + x + ", -" + x + ")" : "clamp(" + x + ", " + minus_one + ", -" + minus_one + ")";
        return tokens_.surround(call.first, call.last, "(true ? " + right + " : ", ")");
    }
    if (rules_ == Rules::Vulkan || tokens_.version().is_es())
        return;
    if (!arguments.empty() && arguments[0].type.kind == Type::Kind::Handle)
        resolve_handle(arguments[0], name == "imageStore");
    for (const char* start : {"texture1D", "texture2D", "texture3D", "textureCube", "shadow1D", "shadow2D"})
        findings_.has_old_lookup |= name.starts_with(start);
    if (use_core_name(call.first) && name.starts_with("shadow"))
        tokens_.surround(call.first, call.last, "vec4(", ")");
    // glslang's generator has no code for ftransform() or noise, which GLSL 4.40 defines as zero.
    if (name == "ftransform" && arguments.empty() && stage_ == Stage::Vertex) {
        tokens_.replace(call.first, call.last, "(gl_ModelViewProjectionMatrix * gl_Vertex)");
    } else if (name.size() == 6 && name.starts_with("noise") && name[5] >= '1' && name[5] <= '4' &&
               arguments.size() == 1) {
        tokens_.replace(call.first, call.first, "(");
        tokens_.surround(call.last, call.last, "",
                         ", " + keyword_of(Type::number(Scalar::Float, name[5] - '0')) + "(0.0))");
    } else if (name.starts_with("shadow1D") || name.starts_with("shadow2D") || name.starts_with("shadowCube")) {
        mark_vector_shadow(call);
    }
}

} // namespace tepui::glsl
