// Where tepui does not know the answer to a query, the case is a skip, and never a pass.
#include "tools/shader_test/queries.h"

#include <algorithm>

#include "util/text.h"

namespace tepui::shader_test {

namespace {

std::string compare_answer(std::string_view question, const std::string& answer, const std::string& expected) {
    const std::optional<int64_t> number = parse_integer(expected);
    if (number ? parse_integer(answer) == number : same_letters(answer, expected))
        return {};
    return fmt::format("{} is {}, and {} was expected", question, answer, expected);
}

std::string verify_program(const Command& command, const ActiveResources& resources) {
    constexpr std::pair<std::string_view, std::string_view> counted_interfaces[] = {
        {"GL_ACTIVE_UNIFORMS", "GL_UNIFORM"},
        {"GL_ACTIVE_UNIFORM_BLOCKS", "GL_UNIFORM_BLOCK"},
        {"GL_ACTIVE_ATOMIC_COUNTER_BUFFERS", "GL_ATOMIC_COUNTER_BUFFER"},
        {"GL_ACTIVE_ATTRIBUTES", "GL_PROGRAM_INPUT"},
        {"GL_TRANSFORM_FEEDBACK_VARYINGS", "GL_TRANSFORM_FEEDBACK_VARYING"}};
    for (const auto& counted : counted_interfaces) {
        if (!same_letters(counted.first, command.words[0]))
            continue;
        const auto count = std::count_if(resources.all().begin(), resources.all().end(),
                                         [&](const ActiveResource& row) { return row.interface == counted.second; });
        return compare_answer(counted.first, std::to_string(count), command.words[1]);
    }
    fail(ErrorKind::Unsupported, "the query {} is not supported", command.words[0]);
}

// glGetActiveUniformsiv has older names for the same properties.
std::string property_of_uniform_query(const std::string& query) {
    constexpr std::string_view prefix = "gl_uniform_";
    if (!to_lower(query).starts_with(prefix))
        fail(ErrorKind::InvalidInput, "expected a query such as GL_UNIFORM_OFFSET, not '{}'", query);
    return same_letters(query, "GL_UNIFORM_SIZE") ? "GL_ARRAY_SIZE" : "GL_" + query.substr(prefix.size());
}

} // namespace

std::string verify_counts(const Command& command, const std::optional<driver::PrimitiveCounts>& counts) {
    const size_t query =
        find_choice(command.words[0], {"GL_PRIMITIVES_GENERATED", "GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN"}, "query");
    if (!counts)
        fail(ErrorKind::InvalidInput, "only 'xfb draw arrays' counts primitives, and none has run");
    return compare_answer(command.words[0], std::to_string((query == 0 ? counts->generated : counts->written)[0]),
                          std::to_string(command.whole(0)));
}

std::string verify_resources(const Command& command, const ActiveResources& resources,
                             std::optional<uint32_t> binding) {
    if (command.verb == Verb::VerifyProgram)
        return verify_program(command, resources);
    const bool is_uniform = command.verb == Verb::ActiveUniform;
    const std::string interface = is_uniform ? "GL_UNIFORM" : command.words[0];
    const std::string& name = command.words[is_uniform ? 0 : 1];
    const std::string property = is_uniform ? property_of_uniform_query(command.words[1]) : command.words[2];
    if (to_lower(interface).find("subroutine") != std::string::npos)
        fail(ErrorKind::Unsupported, "queries about subroutines are not supported");
    if (resources.nameless() && (!binding || !to_lower(interface).ends_with("_block")))
        fail(ErrorKind::InvalidInput, "SPIR-V has no names, so only a block can be queried, after 'block binding'");
    for (const ActiveResource& resource : resources.all()) {
        if (!same_letters(resource.interface, interface) ||
            (resources.nameless() ? resource.binding != binding : resource.name != name))
            continue;
        for (const auto& [known, answer] : resource.properties)
            if (same_letters(known, property))
                return compare_answer(fmt::format("{} of {}", known, name), answer, command.words.back());
        fail(ErrorKind::Unsupported, "the query {} of '{}' is not supported", property, name);
    }
    return fmt::format("the program has no active {} '{}'", interface, name);
}

} // namespace tepui::shader_test
