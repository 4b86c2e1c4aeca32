// Tells `tepui explain` which variables of the source are live at the peak of pressure, and which were spilled. A mir
// value is often only a phi or a copy, so it is traced back to the instructions that computed it, and to the first name
// on the way. This runs only for `explain`, and changes nothing.
#include "compiler/mir/analysis/explain.h"

#include <bit>
#include <map>
#include <tuple>

#include "compiler/mir/analysis/liveness.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

SourceLine source_line(uint32_t location) {
    return std::bit_cast<SourceLine>(location);
}

void add_line(std::vector<SourceLine>& lines, SourceLine line) {
    if (line.known() && std::find(lines.begin(), lines.end(), line) == lines.end())
        lines.push_back(line);
}

struct Origin {
    std::string name;
    std::vector<SourceLine> lines;
};

// Follows values back through phis and copies, to the instructions that computed them.
class OriginTracer {
public:
    OriginTracer(const Program& program, std::span<const std::string> names)
        : program_(program), names_(names), def_position_(program.values.size(), none),
          joins_(program.values.size(), no_value), seen_(program.values.size()) {
        for (uint32_t position = 0; position < program.order.size(); ++position) {
            const Instr& instr = program_.instr_at(position);
            program.for_each_value(program.defs(instr), [&](ValueId value) { def_position_[value] = position; });
            if (instr.opcode == pseudo::Phi)
                program.for_each_value(program.srcs(instr),
                                       [&](ValueId value) { joins_[value] = program.defs(instr)[0].value; });
        }
    }

    uint32_t def_position(ValueId value) const { return def_position_[value]; }
    AssignedName name_of(const ValueInfo& info) const {
        return AssignedName(info.name < names_.size() ? names_[info.name] : "");
    }

    Origin trace(ValueId value) {
        // The limit keeps the cost constant in a large web of phis.
        constexpr size_t most_values = 64;
        Origin origin;
        std::vector<SourceLine> assignments;
        seen_.clear();
        seen_.insert(value);
        for (size_t next = 0; next < std::min(seen_.members().size(), most_values); ++next) {
            const ValueId at = seen_.members()[next];
            const AssignedName name = name_of(program_.values[at]);
            if (origin.name.empty())
                origin.name = name.variables;
            for (const SourceLine line : name.lines)
                if (name.variables == origin.name)
                    add_line(assignments, line);
            if (def_position_[at] == none)
                continue;
            const Instr& def = program_.instr_at(def_position_[at]);
            if (def.opcode == pseudo::Phi || def.opcode == pseudo::Copy)
                program_.for_each_value(program_.srcs(def), [&](ValueId source) { seen_.insert(source); });
            else if (def.opcode != pseudo::Entry)
                add_line(origin.lines, source_line(def.location));
        }
        // A variable's first value is often a constant, which has no name of its own.
        if (origin.name.empty() && joins_[value] != no_value)
            origin.name = name_of(program_.values[joins_[value]]).variables;
        // An instruction has the line that first needed it, which may be another variable's.
        if (!assignments.empty())
            origin.lines = std::move(assignments);
        return origin;
    }

private:
    const Program& program_;
    std::span<const std::string> names_;
    std::vector<uint32_t> def_position_;
    std::vector<ValueId> joins_; // the phi that a value goes into
    ValueSet seen_;
};

// Describes each value that is live at the peak: its name, where it is made and next used, and its role in the loops
// around the peak.
class PeakSurvey {
public:
    PeakSurvey(const Program& program, BankId bank, std::span<const std::string> names, BlockId block,
               uint32_t position)
        : program_(program), bank_(bank), tracer_(program, names), position_(position),
          next_use_(program.values.size()), read_in_loop_(program.values.size()),
          carried_by_(program.values.size(), no_block) {
        for (BlockId header = program.blocks[block].loop; header != no_block;
             header = program.blocks[header].outer_loop)
            loops_.insert(loops_.begin(), header);
        find_uses();
        for (const BlockId header : loops_)
            find_carried(header);
    }

    void describe(PressureReport& report, uint32_t units_per_register) {
        for (const BlockId header : loops_)
            report.loops.push_back(line_of(header));
        for (const ValueId value : live_values()) {
            Origin origin = tracer_.trace(value);
            LiveValue live{.name = std::move(origin.name),
                           .registers = double(program_.class_of(value).size) / units_per_register,
                           .defined_at = std::move(origin.lines),
                           .next_use = next_use_[value]};
            if (!loops_.empty())
                find_role(value, live);
            report.live.push_back(std::move(live));
        }
    }

private:
    SourceLine line_of(BlockId header) const { return source_line(program_.blocks[header].location); }
    Range extent_of(BlockId header) const {
        return {program_.blocks[header].instrs.begin, program_.blocks[program_.blocks[header].loop_end].instrs.end};
    }

    void find_uses() {
        const Range loop = loops_.empty() ? Range{} : extent_of(loops_.back());
        for (auto at = uint32_t(program_.order.size()); at-- > 0;) {
            const Instr& instr = program_.instr_at(at);
            const bool in_loop = at >= loop.begin && at < loop.end;
            program_.for_each_value(program_.srcs(instr), [&](ValueId value) {
                read_in_loop_[value] |= in_loop;
                // What stands earlier in the loop is reached in its next turn.
                if (instr.opcode != pseudo::Phi && (at >= position_ || (in_loop && !next_use_[value].known())))
                    next_use_[value] = source_line(instr.location);
            });
        }
    }

    // A loop carries its phis, and the values that its back edge passes to them.
    void find_carried(BlockId header) {
        const Block& block = program_.blocks[header];
        for (uint32_t at = block.instrs.begin; at < body_begin(program_, block); ++at) {
            const Instr& phi = program_.instr_at(at);
            const ValueId def = program_.defs(phi)[0].value;
            carried_by_[def] = header;
            program_.for_each_value(program_.srcs(phi), [&](ValueId value) {
                if (tracer_.def_position(value) >= block.instrs.begin)
                    carried_by_[value] = header;
            });
            if (const std::string name = tracer_.trace(def).name; !name.empty())
                carried_names_[name] = header;
        }
    }

    void find_role(ValueId value, LiveValue& live) const {
        BlockId carrier = carried_by_[value];
        // Between its phi and its last assignment in a turn, a variable is in other values.
        if (const auto named = carried_names_.find(live.name); carrier == no_block && named != carried_names_.end())
            if (tracer_.def_position(value) >= extent_of(named->second).begin)
                carrier = named->second;
        if (carrier != no_block) {
            live.role = LiveRole::Carried;
            live.loop = line_of(carrier);
        } else if (tracer_.def_position(value) < extent_of(loops_.back()).begin) {
            live.role = read_in_loop_[value] != 0 ? LiveRole::Invariant : LiveRole::Waiting;
            live.loop = line_of(loops_.back());
        }
    }

    // Results may take the registers of sources that die, so the peak is just before the instruction or just after.
    std::vector<ValueId> live_values() const {
        const Instr& instr = program_.instr_at(position_);
        ValueSet dying(program_.values.size());
        for (const Operand& src : program_.srcs(instr))
            for (unsigned i = 0; i < src.count; ++i)
                if (program_.value_at(src, i) != no_value && program_.dies_at(src, i))
                    dying.insert(program_.value_at(src, i));
        std::vector<ValueId> before, after;
        int64_t growth = 0;
        for (const ValueId value : live_values_at(program_, program_.order[position_])) {
            const RegisterClass& type = program_.class_of(value);
            if (type.bank != bank_)
                continue;
            const bool is_new = tracer_.def_position(value) == position_;
            if (!is_new)
                before.push_back(value);
            if (!dying.contains(value))
                after.push_back(value);
            growth += is_new ? type.size : dying.contains(value) ? -type.size : 0;
        }
        return growth > 0 ? after : before;
    }

    const Program& program_;
    BankId bank_;
    OriginTracer tracer_;
    uint32_t position_;
    std::vector<BlockId> loops_; // outermost first
    std::vector<SourceLine> next_use_;
    std::vector<uint8_t> read_in_loop_;
    std::vector<BlockId> carried_by_;
    std::map<std::string, BlockId> carried_names_;
};

} // namespace

PressureReport explain_pressure(const Program& program, BankId bank, uint32_t units_per_register,
                                std::span<const std::string> names) {
    const std::vector<uint32_t> units = pressure_profile(program, bank);
    PressureReport report;
    BlockId peak_block{0};
    // Of equal peaks, one in a loop and with a line tells the most.
    std::tuple<uint32_t, uint32_t, bool> highest{};
    for (const BlockId id : program.block_ids()) {
        const Block& block = program.blocks[id];
        if (block.loop == id)
            report.all_loops.push_back(source_line(block.location));
        const uint32_t body = body_begin(program, block);
        for (uint32_t at = block.instrs.begin; at < block.instrs.end; ++at) {
            const Instr& instr = program.instr_at(at);
            const SourceLine line = source_line(instr.location);
            // A block's phis all take effect at once.
            report.profile.push_back({line, divide_up(units[at < body ? body - 1 : at], units_per_register)});
            if (const std::tuple rank{units[at], block.loop_depth, line.known() && instr.opcode != pseudo::Phi};
                rank > highest) {
                highest = rank;
                report.peak_at = at;
                peak_block = id;
            }
        }
    }
    report.is_lower_bound = may_omit_live_through(program) && units[report.peak_at] > program.target->banks[bank].size;
    PeakSurvey(program, bank, names, peak_block, report.peak_at).describe(report, units_per_register);
    // An instruction may need registers for a dying source and for its result at the same time.
    double rest = double(units[report.peak_at]) / units_per_register;
    for (const LiveValue& value : report.live)
        rest -= value.registers;
    if (rest > 0)
        report.live.push_back({.registers = rest, .defined_at = {report.peak().line}});
    return report;
}

std::vector<SpilledVariable> explain_spills(const Program& before, const Program& after, const Allocation& allocation,
                                            std::span<const std::string> names) {
    OriginTracer tracer(before, names);
    std::vector<SpilledVariable> variables;
    std::map<std::tuple<std::string, uint32_t, bool>, size_t> rows;
    const auto row_of = [&](ValueId value) -> SpilledVariable& {
        const Origin origin = value < before.values.size() ? tracer.trace(value)
                                                           : Origin{tracer.name_of(after.values[value]).variables, {}};
        const bool in_memory = after.target->bank_of(after.class_of(value).spill_class).host == no_bank;
        // Intermediate results are told apart by their line.
        const uint32_t line =
            origin.name.empty() && !origin.lines.empty() ? std::bit_cast<uint32_t>(origin.lines[0]) : 0;
        const auto [row, is_new] = rows.emplace(std::tuple{origin.name, line, in_memory}, variables.size());
        if (is_new)
            variables.push_back({.name = origin.name, .in_memory = in_memory});
        for (const SourceLine defined : origin.lines)
            add_line(variables[row->second].defined_at, defined);
        return variables[row->second];
    };
    for (const ValueId value : allocation.spilled)
        ++row_of(value).stores;
    for (const ValueId value : allocation.reloaded)
        ++row_of(value).reloads;
    return variables;
}

} // namespace tepui::mir
