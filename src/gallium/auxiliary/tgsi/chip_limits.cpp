#include "gallium/auxiliary/tgsi/chip_limits.h"

#include <algorithm>

#include "util/text.h"

namespace tepui::tgsi {
namespace {

const char* missing_operand_feature(const Register& reg, const Limits& limits) {
    if (reg.file == File::Constant && reg.index.indirect())
        return !limits.indexed_constants ? "indexed constants" : nullptr;
    if (limits.modern_operands)
        return nullptr;
    if (reg.index.indirect())
        return reg.file == File::Sampler ? "indexed samplers" : "indexed temporaries";
    if (reg.file == File::SystemValue)
        return "system values";
    return reg.dimension != Index{} ? "uniform buffers" : nullptr;
}

// What the instruction needs and the chip lacks, or nothing.
std::string missing_feature(const Instruction& instruction, const Limits& limits) {
    if (!limits.has(instruction.opcode))
        return format("%s instruction", instruction.info().name);
    if (!limits.modern_operands && (instruction.target == Target::Buffer || instruction.target > Target::ShadowRect))
        return format("%s textures", info(instruction.target).name);
    if (!limits.modern_operands && instruction.sources[offset_source].file != File::Null)
        return "texel offsets";
    const char* feature = missing_operand_feature(instruction.destination, limits);
    for (const Source& source : instruction.sources)
        feature = feature != nullptr ? feature : missing_operand_feature(source, limits);
    return feature != nullptr ? feature : "";
}

// Follows the amounts through the program, to find the instruction at which each passes its limit.
class UsageMeter {
public:
    explicit UsageMeter(const Program& program) : program_(program), temporaries_(program.file_size(File::Temporary)) {
        for (const Declaration& entry : program.declarations)
            if (entry.file == File::Input || entry.file == File::Sampler ||
                (entry.file == File::Output && (program.stage != Stage::Fragment || entry.semantic() == "COLOR")))
                mark(entry);
    }

    const Usage& usage() const { return usage_; }

    void add(const Instruction& instruction, const Cost& cost) {
        usage_.alu += cost.alu;
        usage_.lookups += cost.lookups;
        usage_.instructions += cost.alu + cost.lookups;
        usage_.indirections += cost.new_phases;
        depth_ += (instruction.opcode == Opcode::BGNLOOP) - (instruction.opcode == Opcode::ENDLOOP);
        usage_.loop_depth = std::max(usage_.loop_depth, depth_);
        if (cost.spare_temporaries != 0)
            usage_.temporaries = std::max(usage_.temporaries, temporaries_ + cost.spare_temporaries);
        add_register(instruction.destination);
        for (const Source& source : instruction.sources)
            add_register(source);
    }

    // What is declared counts even where nothing names it.
    void add_declarations() {
        usage_.temporaries = std::max(usage_.temporaries, temporaries_);
        usage_.constants = program_.file_size(File::Constant) + program_.immediates.size();
        for (const File file : {File::Input, File::Output, File::Sampler})
            for (uint32_t i = 0; i < unseen_[unsigned(file)].size(); ++i)
                add_register(direct_register(file, i));
    }

private:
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
        usage_.constants = std::max(usage_.constants, constants_ + immediates_);
        std::vector<bool>& unseen = unseen_[unsigned(reg.file)];
        if (index < unseen.size() && unseen[index]) {
            unseen[index] = false;
            ++(reg.file == File::Input ? usage_.inputs : reg.file == File::Output ? usage_.outputs : usage_.samplers);
        }
    }

    const Program& program_;
    Usage usage_{0, 0, 0, 0, 1, 0, 0, 0, 0, 0};
    uint32_t temporaries_;
    uint32_t constants_ = 0;
    uint32_t immediates_ = 0;
    uint32_t depth_ = 0;
    std::array<std::vector<bool>, file_count> unseen_;
};

} // namespace

const Limits& Driver::limits(Stage stage) const {
    const std::optional<Limits>& entry = stages[unsigned(stage)];
    if (!entry)
        fail(ErrorKind::Unsupported, "%s has no %s shaders", name, stage_name(stage));
    return *entry;
}

Measurement measure(const Program& program, const Limits& limits) {
    const std::vector<Cost> costs = limits.count != nullptr ? limits.count(program) : std::vector<Cost>();
    const char* stage = stage_name(program.stage);
    Measurement result;
    UsageMeter meter(program);
    std::array<SourceLine, std::size(budgets)> passed_at;
    for (size_t i = 0; i < program.instructions.size(); ++i) {
        const Instruction& instruction = program.instructions[i];
        const bool lookup = instruction.info().kind == Kind::Texture || instruction.is_kill();
        meter.add(instruction, costs.empty() ? Cost{!lookup, lookup} : costs[i]);
        for (size_t k = 0; k < std::size(budgets); ++k)
            if (!passed_at[k].known() && meter.usage().*budgets[k].amount > limits.most.*budgets[k].amount)
                passed_at[k] = instruction.line;
        if (const std::string feature = missing_feature(instruction, limits); !feature.empty() && !result.refusal)
            result.refusal = {ErrorKind::Unsupported,
                              format("%s %s shaders have no %s", limits.chip, stage, feature.c_str()),
                              instruction.line};
    }
    meter.add_declarations();
    result.usage = meter.usage();
    for (size_t k = 0; k < std::size(budgets) && !result.refusal; ++k) {
        const uint32_t needed = result.usage.*budgets[k].amount, most = limits.most.*budgets[k].amount;
        if (needed > most)
            result.refusal = {
                ErrorKind::Limit,
                format("the %s shader needs %u %s, and %s has %u", stage, needed, budgets[k].unit, limits.chip, most),
                passed_at[k]};
    }
    return result;
}

} // namespace tepui::tgsi
