// The last steps before encoding: hard clauses, and branch distances.
#include "amd/compiler/machine_code.h"
#include "amd/isa/validate.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// A clause keeps other waves' requests from coming between loads that probably share cache lines.
bool continues_clause(const Instr& first, const Instr& next) {
    return clause_kind(next) == clause_kind(first) && next.reg[Src1] == first.reg[Src1];
}

constexpr int64_t branch_reach = 32767;

std::vector<uint32_t> label_offsets(const MachineCode& code) {
    std::vector<uint32_t> offsets(code.labels);
    uint32_t offset = 0;
    for (const Line& line : code.lines) {
        if (line.instr.op == Op::none)
            offsets[line.label] = offset;
        else
            offset += size_in_dwords(line.instr);
    }
    return offsets;
}

// Sets the distances that fit. Gives the lines of the branches that are too long.
std::vector<size_t> set_distances(MachineCode& code) {
    const std::vector<uint32_t> offsets = label_offsets(code);
    std::vector<size_t> too_long;
    int64_t offset = 0;
    for (size_t i = 0; i < code.lines.size(); ++i) {
        Line& line = code.lines[i];
        if (line.instr.op == Op::none)
            continue;
        offset += size_in_dwords(line.instr);
        if (line.label == Line::no_label)
            continue;
        const int64_t distance = offsets[line.label] - offset;
        line.instr.imm = uint16_t(distance);
        if (std::abs(distance) > branch_reach)
            too_long.push_back(i);
    }
    return too_long;
}

// Leads each of the branches through a further one, halfway, which the code around it jumps over.
void add_stepping_stones(MachineCode& code, std::span<const size_t> branches) {
    std::vector<size_t> label_lines(code.labels);
    for (size_t i = 0; i < code.lines.size(); ++i)
        if (code.lines[i].instr.op == Op::none)
            label_lines[code.lines[i].label] = i;
    std::vector<std::vector<Line>> stones(code.lines.size());
    for (const size_t branch : branches) {
        uint32_t& label = code.lines[branch].label;
        size_t middle = (branch + label_lines[label]) / 2;
        while (clause_kind(code.lines[middle].instr) != ClauseKind::None)
            --middle;
        const uint32_t stone = code.labels++, past = code.labels++, location = code.lines[branch].location;
        const Instr jump = make_instr(Op::s_branch);
        stones[middle].insert(stones[middle].end(),
                              {{jump, location, past}, {.label = stone}, {jump, location, label}, {.label = past}});
        label = stone;
    }
    std::vector<Line> lines;
    for (size_t i = 0; i < code.lines.size(); ++i) {
        lines.insert(lines.end(), stones[i].begin(), stones[i].end());
        lines.push_back(code.lines[i]);
    }
    code.lines = std::move(lines);
}

} // namespace

void form_clauses(MachineCode& code) {
    std::vector<std::pair<size_t, size_t>> clauses;
    std::vector<Line>& lines = code.lines;
    for (size_t first = 0, end = 0; first < lines.size(); first = std::max(end, first + 1)) {
        const OpInfo& op = info(lines[first].instr.op);
        if (op.unit != Unit::Vmem || op.has(OpFlag::Stores))
            continue;
        for (end = first + 1; end < std::min(lines.size(), first + max_clause_length); ++end)
            if (!continues_clause(lines[first].instr, lines[end].instr))
                break;
        if (end - first >= 2)
            clauses.emplace_back(first, end - first);
    }
    size_t end = lines.size();
    lines.resize(end + clauses.size());
    for (size_t shift = clauses.size(); shift > 0; --shift) {
        const auto [first, length] = clauses[shift - 1];
        std::move_backward(lines.begin() + first, lines.begin() + end, lines.begin() + end + shift);
        lines[first + shift - 1] = {make_instr(Op::s_clause, {}, int32_t(length - 1)), lines[first + shift].location};
        end = first;
    }
}

void resolve_branches(MachineCode& code) {
    for (unsigned round = 0;; ++round) {
        const std::vector<size_t> too_long = set_distances(code);
        if (too_long.empty())
            break;
        if (round == 16)
            fail(ErrorKind::Limit, "the shader has too many branches that span more than 128 KiB of code");
        add_stepping_stones(code, too_long);
    }
    std::erase_if(code.lines, [](const Line& line) { return line.instr.op == Op::none; });
}

} // namespace tepui::rdna
