// The rules between one stage's outputs and the next one's inputs. Where GLSL's versions disagree, or programs in the
// field rely on less than GLSL demands, they are as lenient as Mesa's.
#include <algorithm>

#include "compiler/link/passes.h"
#include "compiler/link/rules/stage.h"
#include "compiler/spirv/read.h"
#include "util/text.h"

namespace tepui::link {
namespace {

bool share_a_location(const Declaration& a, const Declaration& b) {
    return a.location && b.location && *a.location < *b.location + b.type.locations &&
           *b.location < *a.location + a.type.locations;
}

// A bit for each component that `declared` takes of the first location that it shares with `other`, or of the next.
unsigned components_taken(const Declaration& declared, const Declaration& other, unsigned step = 0) {
    const uint64_t offset = uint64_t{std::max(*declared.location, *other.location)} + step - *declared.location;
    if (offset >= declared.type.locations)
        return 0;
    const unsigned all = ((1U << declared.type.components) - 1) << declared.component % 4;
    return (declared.type.components > 4 && offset % 2 != 0 ? all >> 4 : all) & 0xf;
}

bool interpolated_alike(const Declaration& a, const Declaration& b) {
    return a.flat == b.flat && a.no_perspective == b.no_perspective;
}

bool states_a_location(const Declaration& declared) {
    return declared.location || (declared.is_block() && declared.members[0].location);
}

bool may_be_smooth(const DeclaredStage& stage, std::string_view color) {
    return stage.may_have({"smooth"}) && stage.may_have({"vec4", color});
}

class VaryingRules {
public:
    VaryingRules(const DeclaredStage& producer, const DeclaredStage& consumer, Language language)
        : producer_(producer), consumer_(consumer), language_(language) {}

    void check_users_inputs() const {
        for (const Declaration& input : consumer_.declarations) {
            if (input.storage != Storage::Input || input.is_built_in())
                continue;
            if (input.is_block())
                check_block(input);
            else
                check_variable(input);
        }
    }

    // Here no qualifier differs from `smooth`, since only the former follows the shade model.
    void check_color(const char* input_name, const char* output_name) const {
        const Declaration* input = consumer_.find_built_in(Storage::Input, input_name);
        const Declaration* output = producer_.find_built_in(Storage::Output, output_name);
        if (input == nullptr || output == nullptr || !input->used || !output->used)
            return;
        if (!interpolated_alike(*input, *output) ||
            (consumer_.has({"smooth", "in", "vec4", input_name}) && !may_be_smooth(producer_, output_name)) ||
            (producer_.has({"smooth", "out", "vec4", output_name}) && !may_be_smooth(consumer_, input_name)))
            consumer_.refuse(input_name, fmt::format("{} and {} are declared with different interpolation", output_name,
                                                     input_name));
    }

    void check_invariant_built_in(const char* input_name, const char* output_name) const {
        if (consumer_.has({"invariant", input_name}) && !producer_.may_have({"invariant"}))
            consumer_.refuse(input_name, fmt::format("{} is invariant, and {} is not", input_name, output_name));
    }

    void check_per_vertex_blocks(Linkage linkage) const {
        const Declaration* output = producer_.find(Storage::Output, "gl_PerVertex", true);
        const Declaration* input = consumer_.find(Storage::Input, "gl_PerVertex", true);
        const bool implicit_output = output != nullptr && output->used && !producer_.may_have({"out", "gl_PerVertex"});
        if (implicit_output && linkage == Linkage::SeparableProgram)
            producer_.refuse("main", fmt::format("the {} shader of a separable program must redeclare gl_PerVertex",
                                                 producer_.name()));
        if (output == nullptr || input == nullptr)
            return;
        const bool implicit_input = input->used && !consumer_.may_have({"in", "gl_PerVertex"});
        const bool redeclared_output = producer_.has({"out", "gl_PerVertex"});
        const bool redeclared_input = consumer_.has({"in", "gl_PerVertex"});
        if (!(redeclared_output && (redeclared_input || implicit_input)) && !(redeclared_input && implicit_output))
            return;
        // Which further members the implicit block has depends on versions and extensions.
        for (const char* member : {"gl_Position", "gl_PointSize", "gl_ClipDistance"})
            if ((producer_.find_built_in(Storage::Output, member) == nullptr) !=
                (consumer_.find_built_in(Storage::Input, member) == nullptr))
                consumer_.refuse("gl_PerVertex", fmt::format("gl_PerVertex has {} in only one of the {} and {} shaders",
                                                             member, producer_.name(), consumer_.name()));
    }

private:
    [[noreturn]] void refuse_difference(const Declaration& input, const std::string& what) const {
        consumer_.refuse(input.name, fmt::format("the {} shader's input '{}' and the {} shader's output differ in {}",
                                                 consumer_.name(), input.name, producer_.name(), what));
    }

    [[noreturn]] void refuse_unmatched(const Declaration& input, const char* verb) const {
        consumer_.refuse(input.name, fmt::format("the {} shader reads '{}', which the {} shader does not {}",
                                                 consumer_.name(), input.name, producer_.name(), verb));
    }

    bool producer_states_locations(bool in_blocks) const {
        return std::any_of(producer_.declarations.begin(), producer_.declarations.end(),
                           [&](const Declaration& output) {
                               return output.storage == Storage::Output && states_a_location(output) &&
                                      (output.is_block() || !in_blocks);
                           });
    }

    const Declaration* output_for(const Declaration& input) const {
        for (const Declaration& output : producer_.declarations)
            if (output.storage == Storage::Output && !output.is_block() && share_a_location(output, input) &&
                output.patch == input.patch && (components_taken(output, input) >> input.component % 4 & 1) != 0)
                return &output;
        const Declaration* named = producer_.find(Storage::Output, input.name);
        return named != nullptr && named->location && input.location ? nullptr : named;
    }

    void check_variable(const Declaration& input) const {
        const Declaration* output = output_for(input);
        if (output == nullptr && input.used && !language_.before(420, 0) &&
            !(input.location && producer_states_locations(true)))
            refuse_unmatched(input, "declare");
        if ((output == nullptr || !output->used) && input.used && language_.before(130, 0) && is_live(input))
            refuse_unmatched(input, "write");
        if (output == nullptr)
            return;
        if (output->type.shape != input.type.shape)
            refuse_difference(input, output->type.name == input.type.name
                                         ? "their members"
                                         : fmt::format("type: {} and {}", input.type.name, output->type.name));
        if (input.location && output->location && *input.location != *output->location)
            refuse_difference(input, "location");
        check_qualifiers(*output, input, input);
        if (input.invariant != output->invariant && language_.before(420, 300) &&
            !producer_.may_have({"invariant", "(", "all"}))
            refuse_difference(input, "the qualifier 'invariant'");
    }

    void check_block(const Declaration& input) const {
        const Declaration* output = producer_.find(Storage::Output, input.name, true);
        if (output == nullptr && input.used && !(states_a_location(input) && producer_states_locations(false)))
            refuse_unmatched(input, "declare");
        if (output == nullptr)
            return;
        if (output->type.shape != input.type.shape)
            refuse_difference(input, "their members or array sizes");
        for (size_t i = 0; i < std::min(input.members.size(), output->members.size()); ++i) {
            const Declaration &a = output->members[i], &b = input.members[i];
            if (a.location && b.location && (*a.location != *b.location || a.component != b.component))
                refuse_difference(input, fmt::format("the location of '{}'", b.name));
            check_qualifiers(a, b, input);
        }
    }

    void check_qualifiers(const Declaration& output, const Declaration& input, const Declaration& whole_input) const {
        if (output.patch != input.patch)
            refuse_difference(whole_input, "the qualifier 'patch'");
        if (output.stream != 0 && whole_input.used)
            refuse_difference(whole_input, "stream: only stream 0 reaches the next stage");
        if (!interpolated_alike(output, input) && language_.before(440, 310))
            refuse_difference(whole_input, "interpolation");
        if (output.sample != input.sample && language_.before(430, 0))
            refuse_difference(whole_input, "the qualifier 'sample'");
    }

    // Old shaders often read a varying that nothing writes in code that has no effect, and drivers let them.
    bool is_live(const Declaration& input) const {
        nir::Shader shader = spirv::read(*consumer_.module);
        nir::optimize(shader, {});
        const ChannelSet read = find_read_inputs(shader);
        for (const Varying& row : shader.interface.inputs)
            for (unsigned i = 0; i < row.components && row.name == input.name; ++i)
                if (read[first_channel(row) + i])
                    return true;
        return false;
    }

    const DeclaredStage& producer_;
    const DeclaredStage& consumer_;
    Language language_;
};

// In the order of their names.
std::vector<Declaration> spare_varyings(const DeclaredStage& stage, Storage storage, const DeclaredStage& other) {
    std::vector<Declaration> spare;
    for (const Declaration& declared : stage.declarations)
        if (declared.storage == storage && !declared.is_block() && !declared.is_built_in() && !declared.location &&
            other.find(storage == Storage::Input ? Storage::Output : Storage::Input, declared.name) == nullptr)
            spare.push_back(declared);
    std::sort(spare.begin(), spare.end(), [](const Declaration& a, const Declaration& b) { return a.name < b.name; });
    return spare;
}

} // namespace

void check_varying_rules(const DeclaredStage& producer, const DeclaredStage& consumer, Language language,
                         Linkage linkage) {
    const VaryingRules rules(producer, consumer, language);
    rules.check_users_inputs();
    if (!language.es && language.version >= 150)
        rules.check_per_vertex_blocks(linkage);
    if (consumer.stage != Stage::Fragment)
        return;
    for (const char* output : {"gl_FrontColor", "gl_BackColor"})
        rules.check_color("gl_Color", output);
    for (const char* output : {"gl_FrontSecondaryColor", "gl_BackSecondaryColor"})
        rules.check_color("gl_SecondaryColor", output);
    if (language.before(0, 300)) {
        rules.check_invariant_built_in("gl_FragCoord", "gl_Position");
        rules.check_invariant_built_in("gl_PointCoord", "gl_PointSize");
    }
}

void check_shared_locations(const DeclaredStage& stage, Storage storage) {
    std::vector<const Declaration*> earlier;
    for (const Declaration& b : stage.declarations) {
        if (b.storage != storage || !b.location || b.is_block())
            continue;
        for (const Declaration* a : earlier) {
            if (!share_a_location(*a, b) || a->patch != b.patch)
                continue;
            const auto overlap = [&](unsigned step) {
                return (components_taken(*a, b, step) & components_taken(b, *a, step)) != 0;
            };
            // glslang has checked the others, and knows that two colours for blending may overlap.
            if ((a->type.is_64_bit || b.type.is_64_bit) && (overlap(0) || overlap(1)))
                stage.refuse(b.name, fmt::format("'{}' and '{}' overlap in a location", a->name, b.name));
            if (a->component != b.component &&
                (a->type.is_integer != b.type.is_integer || a->type.is_64_bit != b.type.is_64_bit ||
                 !interpolated_alike(*a, b) || a->centroid != b.centroid || a->sample != b.sample))
                stage.refuse(b.name, fmt::format("'{}' and '{}' share a location, and differ in type or interpolation",
                                                 a->name, b.name));
        }
        earlier.push_back(&b);
    }
}

void pair_spare_varyings(const DeclaredStage& producer, const DeclaredStage& consumer) {
    const std::vector<Declaration> outputs = spare_varyings(producer, Storage::Output, consumer);
    const std::vector<Declaration> inputs = spare_varyings(consumer, Storage::Input, producer);
    for (size_t i = 0; i < std::min(inputs.size(), outputs.size()); ++i)
        if (inputs[i].type.shape == outputs[i].type.shape)
            rename_variable(*consumer.module, inputs[i].id, outputs[i].name);
}

} // namespace tepui::link
