// The last three steps: forming clauses, resolving branches, and encoding.
//
// form_clauses() puts an s_clause before each run of similar loads. It follows insert_waits(), since a wait ends a run.
// resolve_branches() must come after everything that adds an instruction. Both are linear, unless a branch is too long
// for its 16 bits.
#include "amd/compiler/machine_code.h"
#include "amd/isa/text.h"
#include "amd/isa/validate.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// A clause keeps other waves' requests from coming between loads that probably share cache lines.
bool continues_clause(const Instr& first, const Instr& next, Generation generation) {
    return clause_kind(next) == clause_kind(first) && next.reg[Src1] == first.reg[Src1] &&
           can_share_clause(first, next, generation);
}

constexpr int64_t branch_reach = 32767;

std::vector<uint32_t> label_offsets(const MachineCode& code) {
    std::vector<uint32_t> offsets(code.label_count);
    uint32_t offset = 0;
    for (const Line& line : code.lines) {
        if (line.is_label())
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
        if (line.is_label())
            continue;
        offset += size_in_dwords(line.instr);
        if (line.label == no_label)
            continue;
        const int64_t distance = offsets[line.label] - offset;
        line.instr.imm = uint16_t(distance);
        if (std::abs(distance) > branch_reach)
            too_long.push_back(i);
    }
    return too_long;
}

// Leads each of the branches through another one halfway, which the code around it jumps over. That needs no register,
// unlike an indirect jump. It is never put inside a clause.
void add_trampolines(MachineCode& code, std::span<const size_t> branches) {
    std::vector<size_t> label_lines(code.label_count);
    for (size_t i = 0; i < code.lines.size(); ++i)
        if (code.lines[i].is_label())
            label_lines[code.lines[i].label] = i;
    std::vector<std::vector<Line>> trampolines(code.lines.size());
    for (const size_t branch : branches) {
        Label& label = code.lines[branch].label;
        size_t middle = (branch + label_lines[label]) / 2;
        while (clause_kind(code.lines[middle].instr) != ClauseKind::None)
            --middle;
        const Label trampoline = code.new_label(), past = code.new_label();
        const uint32_t location = code.lines[branch].location;
        const Instr jump = make_instr(Op::s_branch);
        trampolines[middle].insert(
            trampolines[middle].end(),
            {{jump, location, past}, {.label = trampoline}, {jump, location, label}, {.label = past}});
        label = trampoline;
    }
    std::vector<Line> lines;
    for (size_t i = 0; i < code.lines.size(); ++i) {
        lines.insert(lines.end(), trampolines[i].begin(), trampolines[i].end());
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
        for (end = first + 1; end < std::min(lines.size(), first + traits(code.generation).max_clause_length); ++end)
            if (!continues_clause(lines[first].instr, lines[end].instr, code.generation))
                break;
        if (end - first >= 2)
            clauses.emplace_back(first, end - first);
    }
    // Make room in place, from the back.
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
        add_trampolines(code, too_long);
    }
    std::erase_if(code.lines, [](const Line& line) { return line.is_label(); });
}

void encode_shader(const MachineCode& code, std::span<const uint32_t> data, const CompileOptions& options,
                   CompiledShader& shader) {
    std::vector<uint32_t> words, line_numbers, data_references;
    words.reserve(2 * code.lines.size());
    shader.source_lines.reserve(code.lines.size());
    for (const Line& line : code.lines) {
        if (options.validate && !is_encodable(line.instr, code.generation))
            fail(ErrorKind::Internal, "`{}` has no encoding", print(line.instr, code.wave_size, code.generation));
        if (line.addresses_data)
            data_references.push_back(uint32_t(words.size()));
        encode(line.instr, words, code.generation);
        shader.source_lines.push_back(std::bit_cast<SourceLine>(line.location));
    }
    // The chip fetches instructions past the end of the code, so that is padded.
    const size_t padded_size = align_up(words.size() + prefetch_dwords, instruction_line_dwords);
    encode(make_instr(Op::s_code_end), words, code.generation);
    words.resize(padded_size, words.back());
    for (const uint32_t reference : data_references)
        words[reference + 1] = 4 * uint32_t(padded_size - reference);
    words.insert(words.end(), data.begin(), data.end());
    shader.code = bytes_from_words(words);
    words.resize(padded_size);
    if (!options.validate && !options.listing)
        return;
    Program program = decode_program(words, code.generation);
    if (const char* hazard = find_prefetch_hazard(program))
        fail(ErrorKind::Internal, "{}", hazard);
    program.instrs.resize(code.lines.size()); // the listing leaves the padding out
    program.offsets.resize(code.lines.size() + 1);
    if (const std::vector<Hazard> hazards = find_hazards(program, code.wave_size); !hazards.empty())
        fail(ErrorKind::Internal, "{}", hazards[0].message);
    for (const SourceLine line : shader.source_lines)
        line_numbers.push_back(line.line());
    if (options.listing)
        shader.listing = disassemble(program, code.wave_size, line_numbers);
}

} // namespace tepui::rdna
