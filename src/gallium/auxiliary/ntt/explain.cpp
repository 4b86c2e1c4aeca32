// The facts about a TGSI program that `tepui explain` shows: the temporaries live at each instruction, the values live
// at the peak, the use of each limit, and the longest chain of dependent lookups. Liveness is computed again here, so
// an ordinary compile keeps nothing for it.
#include "gallium/auxiliary/ntt/explain.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "gallium/auxiliary/tgsi/text.h"

namespace tepui::ntt {
namespace {

constexpr uint32_t no_instruction = ~0U;

// The lookups of the longest chain in which each coordinate depends on the lookup before. It bounds the phases.
std::vector<uint32_t> longest_lookup_chain(const tgsi::Program& program) {
    struct Link {
        uint32_t length = 0;
        uint32_t lookup = no_instruction;
    };
    const auto is_direct = [](const tgsi::Register& reg) {
        return reg.file == tgsi::File::Temporary && !reg.index.indirect();
    };
    std::vector<Link> channels(4 * size_t{program.file_size(tgsi::File::Temporary)});
    std::vector<uint32_t> before(program.instructions.size(), no_instruction);
    Link longest;
    for (uint32_t i = 0; i < program.instructions.size(); ++i) {
        const tgsi::Instruction& instruction = program.instructions[i];
        Link link;
        for (unsigned s = 0; s < instruction.sources.size(); ++s)
            for_each_bit(is_direct(instruction.sources[s]) ? instruction.channels_read(s) : 0, [&](unsigned c) {
                const Link& source = channels[4 * instruction.sources[s].index.base + c];
                link = source.length > link.length ? source : link;
            });
        if (instruction.uses_texture_unit()) {
            before[i] = link.lookup;
            link = {link.length + 1, i};
            longest = link.length > longest.length ? link : longest;
        }
        for_each_bit(is_direct(instruction.destination) ? instruction.destination.mask : 0,
                     [&](unsigned c) { channels[4 * instruction.destination.index.base + c] = link; });
    }
    std::vector<uint32_t> chain;
    for (uint32_t lookup = longest.lookup; lookup != no_instruction; lookup = before[lookup])
        chain.push_back(lookup);
    std::reverse(chain.begin(), chain.end());
    return chain;
}

// Lists the values live at the peak, each with its role in the innermost loop around the peak. One that was written
// before the loop is carried if the loop writes it too, invariant if the loop only reads it, and else just waiting.
void describe_live_temporaries(const VirtualProgram& program, const std::vector<uint8_t>& live_channels,
                               std::span<const std::string> names, PressureReport& report) {
    const std::vector<uint32_t> partner = tgsi::match_flow(program.instructions);
    uint32_t loop_begin = 0, loop_end = 0;
    for (auto end = uint32_t(partner.size()); end-- > report.peak_at;) {
        if (program.instructions[end].opcode == tgsi::Opcode::ENDLOOP && partner[end] <= report.peak_at) {
            loop_begin = partner[end], loop_end = end;
            report.loops.push_back(program.instructions[loop_begin].line);
        }
    }
    struct Accesses {
        bool written_before = false, written_within = false, read_within = false;
    };
    std::vector<LiveValue> values(program.registers());
    std::vector<Accesses> accesses(program.registers());
    for (uint32_t i = 0; i < program.instructions.size(); ++i) {
        const tgsi::Instruction& instruction = program.instructions[i];
        const bool within = i >= loop_begin && i < loop_end;
        program.for_each_read(instruction, [&](ChannelId channel) {
            accesses[register_of(channel)].read_within |= within;
            if (i > report.peak_at && !values[register_of(channel)].next_use.known())
                values[register_of(channel)].next_use = instruction.line;
        });
        program.for_each_write(instruction, [&](ChannelId channel) {
            accesses[register_of(channel)].written_before |= i < loop_begin;
            accesses[register_of(channel)].written_within |= within;
            values[register_of(channel)].defined_at.push_back(instruction.line);
        });
    }
    const auto name_of = [&](RegisterId reg) {
        return AssignedName(names[reg < program.names.size() ? program.names[reg] : 0]);
    };
    // From its assignment until the end of the turn a variable is in a second temporary, which is known by its name.
    std::set<std::string> carried;
    std::map<std::string, std::vector<SourceLine>> assignments; // for a temporary that only copies of them write
    for (RegisterId reg{0}; reg < program.temporaries(); ++reg) {
        const AssignedName name = name_of(reg);
        if (accesses[reg].written_before && accesses[reg].written_within)
            carried.insert(name.variables);
        assignments[name.variables].insert(assignments[name.variables].end(), name.lines.begin(), name.lines.end());
    }
    carried.erase("");
    for (RegisterId reg{0}; reg < program.temporaries(); ++reg) {
        if (live_channels[reg] == 0)
            continue;
        LiveValue& value = report.live.emplace_back(std::move(values[reg]));
        const AssignedName name = name_of(reg);
        value.name = name.variables;
        if (const std::vector<SourceLine>& lines = name.lines.empty() ? assignments[value.name] : name.lines;
            !lines.empty())
            value.defined_at = lines;
        value.registers = live_channels[reg] / 4.0;
        if (const Accesses& use = accesses[reg];
            use.written_before || (use.written_within && carried.contains(value.name))) {
            value.role = use.written_within ? LiveRole::Carried
                         : use.read_within  ? LiveRole::Invariant
                                            : LiveRole::Waiting;
            value.loop = report.loops.back();
        }
    }
}

} // namespace

PressureReport explain_pressure(const VirtualProgram& program, const tgsi::Limits& limits,
                                std::span<const std::string> names) {
    const Liveness liveness = find_liveness(program);
    const Webs webs = coalesce(program, liveness.channels, limits);
    // Calls visit(register, segment) for each channel that is not computed straight into an output.
    const auto for_each_segment = [&](auto visit) {
        for (ChannelId channel{0}; channel < 4 * program.temporaries(); ++channel)
            if (webs.homes[register_of(channel)].file == tgsi::File::Temporary)
                for (const Segment& segment : liveness.channels[channel])
                    visit(register_of(channel), segment);
    };
    std::vector<int32_t> channels(2 * program.instructions.size() + 1);
    for_each_segment([&](RegisterId, const Segment& segment) { ++channels[segment.start], --channels[segment.end]; });
    for (size_t i = 0; i < program.arrays.size(); ++i) {
        if (const Segment& segment = liveness.arrays[i]; segment.start < segment.end) {
            const auto size = int32_t(program.arrays[i].length * std::popcount(program.arrays[i].channels));
            channels[segment.start] += size, channels[segment.end] -= size;
        }
    }
    std::partial_sum(channels.begin(), channels.end(), channels.begin());
    const auto peak = uint32_t(std::max_element(channels.begin(), channels.end()) - channels.begin());

    PressureReport report{.unit = "temporaries", .peak_at = peak / 2};
    for (size_t i = 0; i < program.instructions.size(); ++i) {
        const tgsi::Instruction& instruction = program.instructions[i];
        const uint32_t live = divide_up(uint32_t(std::max(channels[2 * i], channels[2 * i + 1])), 4);
        // The marker after a jump is never reached, so nothing is live there. Yet no register is given back.
        const bool is_unreached = live == 0 && i != 0 && instruction.info().kind == tgsi::Kind::Flow &&
                                  instruction.opcode != tgsi::Opcode::END;
        report.profile.push_back({instruction.line, is_unreached ? report.profile.back().registers : live});
        if (instruction.opcode == tgsi::Opcode::BGNLOOP)
            report.all_loops.push_back(instruction.line);
    }
    const auto covers_peak = [&](const Segment& segment) { return segment.start <= peak && peak < segment.end; };
    std::vector<uint8_t> live(program.temporaries());
    for_each_segment([&](RegisterId reg, const Segment& segment) { live[reg] += covers_peak(segment); });
    describe_live_temporaries(program, live, names, report);
    for (size_t i = 0; i < program.arrays.size(); ++i)
        if (const TemporaryArray& array = program.arrays[i]; covers_peak(liveness.arrays[i]))
            report.live.push_back({.name = names[array.name],
                                   .registers = array.length * std::popcount(array.channels) / 4.0,
                                   .defined_at = {program.instructions[liveness.arrays[i].start / 2].line}});
    return report;
}

void explain_code(const tgsi::Program& program, const tgsi::Limits& limits, const tgsi::Usage& usage,
                  Explanation& explanation) {
    using enum tgsi::Opcode;
    const std::vector<uint32_t> partner = tgsi::match_flow(program.instructions);
    for (const tgsi::Instruction& instruction : program.instructions) {
        const tgsi::Opcode opcode = instruction.opcode;
        const bool jumps =
            instruction.info().kind == tgsi::Kind::Flow && opcode != ENDIF && opcode != BGNLOOP && opcode != END;
        // A break lands behind its ENDLOOP, and an IF behind its ELSE.
        uint32_t target = partner[explanation.code.size()];
        target += opcode == BRK || program.instructions[target].opcode == ELSE;
        explanation.code.push_back(
            {.text = tgsi::print(program, instruction),
             .line = instruction.line,
             .target = jumps ? std::optional(target) : std::nullopt,
             .falls_through = opcode != ELSE && opcode != BRK && opcode != ENDLOOP && opcode != END});
    }
    if (limits.count == nullptr)
        return;
    for (const tgsi::Budget& budget : tgsi::budgets)
        if (limits.most.*budget.amount != tgsi::unlimited && (limits.most.*budget.amount | usage.*budget.amount) != 0)
            explanation.limits.push_back({budget.unit, usage.*budget.amount, limits.most.*budget.amount});
    explanation.lookup_chain = longest_lookup_chain(program);
}

} // namespace tepui::ntt
