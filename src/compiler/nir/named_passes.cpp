#include "compiler/nir/named_passes.h"

#include <algorithm>

#include "compiler/nir/form/validate.h"
#include "compiler/nir/lowering/lower_floats.h"
#include "compiler/nir/lowering/lower_robust_access.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/optimization/merge_ifs.h"
#include "compiler/nir/passes.h"
#include "compiler/nir/scheduling/schedule.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

struct NamedPass {
    const char* name;
    bool needs_strict_form;
    void (*run)(Shader&);
};

void make_strict(Shader& shader) {
    lower_blocks(shader);
    promote_variables(shader);
}

void scalarize(Shader& shader) {
    shader.form.scalar = true;
    simplify(shader);
}

void unroll_both_ways(Shader& shader) {
    if (unroll_loops(shader, {}, UnrollGoal::FreeArrays))
        promote_variables(shader);
    unroll_loops(shader, {}, UnrollGoal::Speed);
}

void lower_common_alu(Shader& shader) {
    lower_alu(shader,
              {Op::fdiv, Op::fmod, Op::frem, Op::flrp, Op::fpow, Op::udiv, Op::umod, Op::idiv, Op::irem, Op::imod});
}

template <ScheduleMode mode>
void schedule_in_mode(Shader& shader) {
    remove_dead_code(shader);
    const ScheduleCallbacks defaults;
    const uint32_t threshold = mode == ScheduleMode::Latency ? Tuning().register_budget : 0;
    apply_schedule(shader, Scheduler(shader, defaults).run(mode, threshold));
}

constexpr NamedPass named_passes[] = {
    {"optimize", false, [](Shader& shader) { optimize(shader, {}); }},
    {"lower-blocks", false, [](Shader& shader) { lower_blocks(shader, true); }},
    {"promote", false, make_strict},
    {"dead-code", false, remove_dead_code},
    {"simplify", true, simplify},
    {"scalarize", true, scalarize},
    {"unroll", true, unroll_both_ways},
    {"flatten", true, [](Shader& shader) { flatten_ifs(shader, {}); }},
    {"merge-ifs", true, merge_ifs},
    {"lower-indexing", true, [](Shader& shader) { lower_indexed_variables(shader, {}); }},
    {"lower-scratch", true,
     [](Shader& shader) { lower_variables_to_scratch(shader, [](const Variable&) { return true; }); }},
    {"lower-float-atomics", true, [](Shader& shader) { lower_float_atomics(shader, {}); }},
    {"robust-access", true, lower_robust_access},
    {"lower-doubles", true, lower_doubles},
    {"lower-int64", true, lower_int64},
    {"lower-small-types", true, [](Shader& shader) { lower_small_types(shader); }},
    {"lower-alu", true, lower_common_alu},
    {"reassociate", true, [](Shader& shader) { reassociate(shader, {.fuses = true}); }},
    {"fuse", true, fuse_multiply_add},
    {"hoist", true, [](Shader& shader) { hoist_invariants(shader, Tuning().register_budget); }},
    {"sink", true, sink_instructions},
    {"vectorize", true, [](Shader& shader) { vectorize_memory(shader, [](const MemoryAccess&) { return true; }); }},
    {"schedule-latency", true, schedule_in_mode<ScheduleMode::Latency>},
    {"schedule-pressure", true, schedule_in_mode<ScheduleMode::Pressure>},
    {"schedule-fallback", true, schedule_in_mode<ScheduleMode::Fallback>},
};

} // namespace

std::string pass_names() {
    std::vector<std::string> names;
    for (const NamedPass& pass : named_passes)
        names.emplace_back(pass.name);
    return join(names, ", ");
}

void run_named_passes(Shader& shader, std::string_view list) {
    for (const std::string_view name : split_words(list, ", ")) {
        const auto* pass = std::find_if(std::begin(named_passes), std::end(named_passes),
                                        [&](const NamedPass& known) { return name == known.name; });
        if (pass == std::end(named_passes))
            fail(ErrorKind::Usage, "unknown pass '{}'; there are: {}", name, pass_names());
        if (pass->needs_strict_form)
            if (const std::optional<Violation> violation = find_violation(shader, Strictness::Strict))
                fail(ErrorKind::InvalidInput, "run 'promote' before '{}' ({})", pass->name, violation->message);
        pass->run(shader);
        remove_dead_code(shader);
        validate(shader, pass->name, pass->needs_strict_form ? Strictness::Strict : Strictness::AsRead);
    }
}

} // namespace tepui::nir
