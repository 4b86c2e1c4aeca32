// Measures a program against a driver's limits. The driver's description says what each instruction costs after its own
// lowering. Those costs are summed in program order, so that a refusal can name the line at which a limit is passed.
#include "gallium/auxiliary/tgsi/chip_limits.h"

#include <algorithm>

#include "util/text.h"

namespace tepui::tgsi {
namespace {

// The driver may hand up to two generic inputs to the colour interpolators, if nothing else needs those.
uint32_t count_generic_inputs(const Program& program, const Interpolators& interpolators) {
    uint32_t varyings = 0, point_coordinates = 0, free_colors = 2;
    for (const Declaration& entry : program.declarations) {
        if (entry.file != File::Input)
            continue;
        const std::string name = entry.semantic();
        if (name == "FACE")
            free_colors = 0;
        else if (name == "COLOR")
            free_colors -= free_colors != 0;
        else
            (name == "PCOORD" ? point_coordinates : varyings) += entry.last + 1 - entry.first;
    }
    const bool moved = interpolators.spare_colors_take_generics && varyings > texture_coordinate_sets;
    return varyings + point_coordinates - (moved ? free_colors : 0);
}

bool is_counted_output(const Program& program, const Declaration& entry) {
    const std::string name = entry.semantic();
    return name == "COLOR" || (program.stage != Stage::Fragment && name == "GENERIC");
}

// Follows the amounts through the program, to find the instruction at which each passes its limit.
class UsageMeter {
public:
    UsageMeter(const Program& program, const Limits& limits)
        : program_(program), temporaries_(program.file_size(File::Temporary)) {
        for (const Budget& budget : budgets)
            usage_.*budget.amount = 0;
        usage_.indirections = 1;
        if (limits.interpolators)
            usage_.generic_inputs = count_generic_inputs(program, *limits.interpolators);
        for (const Declaration& entry : program.declarations) {
            if (entry.file == File::Input || entry.file == File::Sampler ||
                (entry.file == File::Output && is_counted_output(program, entry)))
                mark(entry);
            usage_.buffers += entry.file == File::Buffer || entry.file == File::Image || entry.dimension != 0;
        }
    }

    const Usage& usage() const { return usage_; }

    void add(const Instruction& instruction, const Cost& cost) {
        usage_.alu += cost.alu;
        usage_.lookups += cost.lookups;
        usage_.instructions += cost.alu + cost.lookups;
        usage_.indirections += cost.new_phases;
        usage_.scratch_registers = std::max<uint32_t>(usage_.scratch_registers, cost.scratch_registers);
        driver_constants_ += cost.constants;
        add_flow(instruction.opcode);
        if (cost.spare_temporaries != 0)
            usage_.temporaries = std::max(usage_.temporaries, temporaries_ + cost.spare_temporaries);
        add_register(instruction.destination);
        for (const Source& source : instruction.sources)
            add_register(source);
    }

    // What is declared counts even where nothing names it.
    void add_declarations() {
        usage_.temporaries = std::max(usage_.temporaries, temporaries_);
        usage_.constants = program_.file_size(File::Constant) + program_.immediates.size() + driver_constants_;
        for (const File file : {File::Input, File::Output, File::Sampler})
            for (uint32_t i = 0; i < unseen_[unsigned(file)].size(); ++i)
                add_register(direct_register(file, i));
    }

private:
    void add_flow(Opcode opcode) {
        usage_.loops += opcode == Opcode::BGNLOOP;
        open_loops_ += (opcode == Opcode::BGNLOOP) - (opcode == Opcode::ENDLOOP);
        open_branches_ += (opcode == Opcode::IF || opcode == Opcode::UIF) - (opcode == Opcode::ENDIF);
        usage_.loop_depth = std::max(usage_.loop_depth, open_loops_);
        usage_.branch_depth = std::max(usage_.branch_depth, open_branches_);
    }

    // Notes registers that count towards a limit when an instruction first names them.
    void mark(const Declaration& entry) {
        std::vector<bool>& unseen = unseen_[unsigned(entry.file)];
        unseen.resize(std::max<size_t>(unseen.size(), entry.last + 1));
        std::fill(unseen.begin() + entry.first, unseen.begin() + entry.last + 1, true);
    }

    void add_register(const Register& reg) {
        const uint32_t index = std::max(reg.index.base, 0);
        if (reg.file == File::Temporary)
            usage_.temporaries = std::max(usage_.temporaries, index + 1);
        if (reg.file == File::Constant && reg.dimension == Index{})
            constants_ = std::max(constants_, index + 1);
        if (reg.file == File::Immediate)
            immediates_ = std::max(immediates_, index + 1);
        usage_.constants = std::max(usage_.constants, constants_ + immediates_ + driver_constants_);
        std::vector<bool>& unseen = unseen_[unsigned(reg.file)];
        if (index < unseen.size() && unseen[index]) {
            unseen[index] = false;
            if (reg.file == File::Output && program_.stage == Stage::Fragment)
                usage_.outputs = std::max(usage_.outputs, program_.declaration(reg.file, index)->semantic_index() + 1);
            else
                ++(reg.file == File::Input    ? usage_.inputs
                   : reg.file == File::Output ? usage_.outputs
                                              : usage_.samplers);
        }
    }

    const Program& program_;
    Usage usage_;
    uint32_t temporaries_;
    uint32_t constants_ = 0;
    uint32_t immediates_ = 0;
    uint32_t driver_constants_ = 0;
    uint32_t open_loops_ = 0;
    uint32_t open_branches_ = 0;
    std::array<std::vector<bool>, file_count> unseen_;
};

} // namespace

const Limits& Driver::limits(Stage stage) const {
    const std::optional<Limits>& entry = stages[unsigned(stage)];
    if (!entry)
        fail(ErrorKind::Unsupported, "{} has no {} shaders", name, stage_name(stage));
    return *entry;
}

Refusal Limits::lacks(Stage stage, std::string_view feature, SourceLine line) const {
    return {ErrorKind::Unsupported, fmt::format("{} {} shaders have no {}", chip, stage_name(stage), feature), line};
}

Measurement measure(const Program& program, const Limits& limits) {
    const std::vector<Cost> costs = limits.count != nullptr ? limits.count(program) : std::vector<Cost>();
    const char* stage = stage_name(program.stage);
    Measurement result{.refusal = find_missing_feature(program, limits)};
    UsageMeter meter(program, limits);
    std::array<SourceLine, std::size(budgets)> passed_at;
    for (size_t i = 0; i < program.instructions.size(); ++i) {
        const Instruction& instruction = program.instructions[i];
        const bool lookup = instruction.uses_texture_unit();
        meter.add(instruction, costs.empty() ? Cost{!lookup, lookup} : costs[i]);
        for (size_t k = 0; k < std::size(budgets); ++k)
            if (!passed_at[k].known() && meter.usage().*budgets[k].amount > limits.most.*budgets[k].amount)
                passed_at[k] = instruction.line;
    }
    meter.add_declarations();
    result.usage = meter.usage();
    for (size_t k = 0; k < std::size(budgets) && !result.refusal; ++k) {
        const uint32_t needed = result.usage.*budgets[k].amount, most = limits.most.*budgets[k].amount;
        if (needed > most && most == 0)
            result.refusal = limits.lacks(program.stage, budgets[k].unit, passed_at[k]);
        else if (needed > most)
            result.refusal = {ErrorKind::Limit,
                              fmt::format("the {} shader needs {} {}, and {} has {}", stage, needed, budgets[k].unit,
                                          limits.chip, most),
                              passed_at[k]};
    }
    if (!result.refusal && limits.check != nullptr)
        result.refusal = limits.check(program);
    return result;
}

} // namespace tepui::tgsi
