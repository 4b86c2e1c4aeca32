// Each register has a list of the future spans for which it is planned. A web is planned when its first value is
// defined: it gets a register, or its row a range, that no other plan needs while it lives. Where the plans hold,
// no copy is made. Walks along the lists are bounded, so a choice costs a constant for each register tried.
#include "compiler/mir/allocation/assign.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

constexpr uint32_t longest_lookahead = 64;
constexpr uint32_t long_life = read_time(8);
constexpr uint64_t even_bits = 0x5555555555555555;

// Few enough registers are free that it pays, and costs little, to look at all of them.
bool is_crowded(const RegisterFile& file, uint32_t size) {
    constexpr uint32_t few = 16;
    uint32_t free = 0;
    for (uint32_t word = 0; word * 64 < file.end; ++word)
        free += std::popcount(file.free[word]);
    return free <= few * size;
}

// Calls visit(reg) for the set bits from `start` up and then around, until it returns true.
template <typename Word, typename Visit>
bool scan_registers(uint32_t start, uint32_t end, Word word_at, Visit visit) {
    const uint32_t words = divide_up(end, 64);
    for (uint32_t i = 0; i <= words && words != 0; ++i) {
        const uint32_t word = (start / 64 + i) % words;
        uint64_t bits = word_at(word) & low_mask(end - word * 64);
        if (i == 0)
            bits &= ~low_mask(start % 64);
        if (i == words)
            bits &= low_mask(start % 64);
        for (; bits != 0; bits &= bits - 1)
            if (visit(word * 64 + uint32_t(std::countr_zero(bits))))
                return true;
    }
    return false;
}

} // namespace

// Merges a copy of the spans into each unit's list. Those beyond a long walk are left out.
void Assigner::reserve(RegisterFile& file, Register reg, uint32_t size, uint32_t spans) {
    for (uint32_t unit = reg; unit < reg + size; ++unit) {
        uint32_t previous = none;
        uint32_t at = file.reserved[unit];
        for (uint32_t span = spans; span != none; span = webs_.spans[span].next) {
            const Span added = webs_.spans[span];
            uint32_t steps = 0;
            for (; at != none && webs_.spans[at].start < added.start && steps < 4 * longest_lookahead; ++steps)
                at = webs_.spans[previous = at].next;
            if (steps == 4 * longest_lookahead)
                break;
            const uint32_t copy = webs_.add_span(added.start, added.end, at);
            (previous == none ? file.reserved[unit] : webs_.spans[previous].next) = copy;
            previous = copy;
        }
    }
}

void Assigner::commit(uint32_t web, ClassId type, Register reg) {
    webs_.webs[web].reg = reg;
    reserve(file_of(type), reg, target_.classes[type].size, webs_.webs[web].spans);
}

void Assigner::commit_row(const Row& row, Register base) {
    for (uint32_t lane = 0; lane < row.lanes.size(); ++lane)
        if (const uint32_t web = webs_.lanes[row.lanes.begin + lane]; web != none)
            commit(web, row.type, base + lane * target_.classes[row.type].size);
}

// The first time at which the spans meet another plan for the register, or none.
uint32_t Assigner::first_conflict(RegisterFile& file, Register reg, uint32_t size, uint32_t spans) {
    uint32_t first = none;
    for (uint32_t unit = reg; unit < reg + size; ++unit) {
        uint32_t& head = file.reserved[unit];
        while (head != none && webs_.spans[head].end <= read_time(position_))
            head = webs_.spans[head].next;
        uint32_t mine = spans;
        uint32_t other = head;
        for (uint32_t steps = 0; mine != none && other != none && steps < longest_lookahead; ++steps) {
            const Span& a = webs_.spans[mine];
            const Span& b = webs_.spans[other];
            if (a.start < b.end && b.start < a.end) {
                first = std::min(first, std::max(a.start, b.start));
                break;
            }
            (a.end <= b.start ? mine : other) = a.end <= b.start ? a.next : b.next;
        }
    }
    return first;
}

// The time from `end` to the register's next plan, in instructions.
uint32_t Assigner::gap_after(const RegisterFile& file, Register reg, uint32_t end) const {
    uint32_t at = file.reserved[reg];
    for (uint32_t steps = 0; at != none && webs_.spans[at].start < end && steps < longest_lookahead; ++steps)
        at = webs_.spans[at].next;
    return at == none || webs_.spans[at].start < end ? none - 1 : (webs_.spans[at].start - end) / 2;
}

// How many lanes would not fit, counted up to `enough`.
uint32_t Assigner::row_conflicts(const Row& row, Register base, uint32_t enough) {
    const uint32_t size = target_.classes[row.type].size;
    uint32_t count = 0;
    for (uint32_t lane = 0; lane < row.lanes.size() && count < enough; ++lane)
        if (const uint32_t web = webs_.lanes[row.lanes.begin + lane]; web != none)
            count += first_conflict(file_of(row.type), base + lane * size, size, webs_.webs[web].spans) != none ? 1 : 0;
    return count;
}

void Assigner::plan_row(const Row& row) {
    RegisterFile& file = file_of(row.type);
    const uint32_t units = row.lanes.size() * target_.classes[row.type].size;
    const uint32_t first = file.begin + ((row.residue - file.begin) & (row.alignment - 1U));
    if (first + units > limit_of(row.type))
        return;
    const uint32_t count = (limit_of(row.type) - units - first) / row.alignment + 1;
    uint32_t index = file.cursor > first ? divide_up(file.cursor - first, row.alignment) : 0;
    uint32_t best = none;
    uint32_t fewest = none;
    for (uint32_t tried = 0; tried < count && fewest != 0; ++tried, ++index) {
        index = index < count ? index : 0;
        const Register base = first + index * row.alignment;
        if (const uint32_t conflicts = row_conflicts(row, base, fewest); conflicts < fewest) {
            fewest = conflicts;
            best = base;
        }
    }
    commit_row(row, best);
    if (file.bank->round_robin)
        file.cursor = best + units;
}

// Reserves clobbered registers, and plans the webs of fixed operands where they must be. Backwards, so that each
// reservation goes to the front of its list.
void Assigner::plan_fixed() {
    std::vector<std::array<uint32_t, 2>> fixed;
    for (auto position = uint32_t(program_.order.size()); position-- > 0;) {
        const Instr& instr = instr_at(position);
        for_each_bit(instr.clobbers, [&](unsigned index) {
            const Clobber& clobber = target_.clobbers[index];
            reserve(files_[clobber.bank], clobber.first, clobber.count,
                    webs_.add_span(write_time(position), write_time(position), none));
        });
        for (uint32_t index = instr.first_operand; index < instr.first_operand + instr.def_count + instr.src_count;
             ++index)
            if (program_.operands[index].has(Operand::Fixed))
                fixed.push_back({position, index});
    }
    for (auto next = fixed.rbegin(); next != fixed.rend(); ++next) {
        const Operand& operand = program_.operands[(*next)[1]];
        RegisterFile& file = file_of(operand.type);
        const uint32_t size = target_.classes[operand.type].size;
        for (unsigned i = 0; i < operand.count; ++i) {
            const ValueId value = program_.value_at(operand, i);
            const Register reg = operand.reg + i * size;
            if (value == no_value)
                continue;
            const Web web = webs_.of(value);
            if (web.reg == no_register && web.row != none) {
                const Row& row = webs_.rows[web.row];
                const Register base = reg - web.lane * size;
                if (file.is_ordinary(base) && base + row.lanes.size() * size <= limit_of(row.type) &&
                    base % row.alignment == row.residue && row_conflicts(row, base, 1) == 0)
                    commit_row(row, base);
            } else if (web.reg == no_register && first_conflict(file, reg, size, web.spans) == none) {
                commit(webs_.find(value), operand.type, reg);
            }
            const Instr& instr = instr_at((*next)[0]);
            const uint32_t time =
                (*next)[1] < instr.first_operand + instr.def_count ? write_time((*next)[0]) : read_time((*next)[0]);
            if (webs_.of(value).reg != reg)
                reserve(file, reg, size, webs_.add_span(time, time + 1, none));
        }
    }
}

void Assigner::unreserve(RegisterFile& file, Register reg, uint32_t spans) {
    uint32_t* link = &file.reserved[reg];
    for (uint32_t steps = 0; *link != none && spans != none && steps < longest_lookahead; ++steps) {
        Span& other = webs_.spans[*link];
        const Span& mine = webs_.spans[spans];
        if (other.start == mine.start && other.end == mine.end) {
            *link = other.next;
            spans = mine.next;
        } else if (other.start <= mine.start) {
            link = &other.next;
        } else {
            spans = mine.next;
        }
    }
}

// Drops the plan of a row that is about to begin, if a value that found no other place is in its way.
void Assigner::review_plan(Row& row) {
    row.provisional = false;
    RegisterFile& file = file_of(row.type);
    const uint32_t size = target_.classes[row.type].size;
    const std::span<const uint32_t> lanes(webs_.lanes.data() + row.lanes.begin, row.lanes.size());
    const auto is_blocked = [&](uint32_t lane) {
        if (lane == none || webs_.webs[lane].spans == none)
            return false;
        const Web& web = webs_.webs[lane];
        const auto stays = [&](ValueId owner) {
            return owner != none && webs_.ends[owner] > webs_.spans[web.spans].start;
        };
        return stays(file.owner[web.reg]) || stays(file.owner[web.reg + size - 1]);
    };
    if (std::none_of(lanes.begin(), lanes.end(), is_blocked))
        return;
    for (const uint32_t lane : lanes) {
        if (lane == none)
            continue;
        const Register reg = std::exchange(webs_.webs[lane].reg, no_register);
        for (uint32_t unit = reg; unit < reg + size; ++unit)
            unreserve(file, unit, webs_.webs[lane].spans);
    }
}

Register Assigner::planned_register(ValueId value) {
    const uint32_t web = webs_.find(value);
    if (const uint32_t row = webs_.webs[web].row; row != none && webs_.rows[row].provisional)
        review_plan(webs_.rows[row]);
    if (webs_.webs[web].reg == no_register && webs_.webs[web].row != none)
        plan_row(webs_.rows[webs_.webs[web].row]);
    return webs_.webs[web].reg;
}

// The first register that most of the operand's values are planned for, or no_register.
Register Assigner::planned_base(const Operand& operand) {
    Register base = no_register;
    uint32_t lead = 0;
    for (unsigned i = 0; i < operand.count; ++i) {
        const ValueId value = program_.value_at(operand, i);
        const Register reg = value == no_value ? no_register : planned_register(value);
        const uint32_t offset = i * target_.classes[operand.type].size;
        if (reg == no_register || reg < offset)
            continue;
        if (lead == 0)
            base = reg - offset;
        lead += base == reg - offset ? 1 : -1;
    }
    return base;
}

// A free register for one value, or no_register. In order: its plan, a wish, an extra register that it may take,
// an ordinary one, a lent one. The first that stays free for as long as it is needed wins; else the one that stays
// longest.
Register Assigner::choose_register(ValueId value, Register wish, bool ordinary_only, const RegisterSet* barred) {
    const ValueInfo& info = program_.values[value];
    RegisterFile& file = file_of(info.type);
    const Bank& bank = *file.bank;
    const uint32_t size = size_of(value);
    const uint32_t limit = limit_of(info.type);
    const Register planned = planned_register(value);
    const Web& web = webs_.of(value);
    const auto extras = uint32_t(ordinary_only ? 0 : info.extra | low_mask(bank.lendable));
    const auto usable = [&](Register reg) {
        const bool extra =
            reg - bank.extra_first < bank.extra_count && (~extras >> (reg - bank.extra_first) & low_mask(size)) == 0;
        return (extra || (reg >= file.begin && reg < limit && reg + size <= limit)) && (reg & (size - 1)) == 0 &&
               file.is_free(reg, size) && (barred == nullptr || !((*barred)[reg] || (*barred)[reg + size - 1]));
    };
    if (planned != no_register && usable(planned))
        return planned;
    const uint32_t spans =
        planned == no_register ? web.spans : webs_.add_span(write_time(position_), webs_.ends[value], none);
    Register best = no_register;
    uint64_t best_score = 0;
    const auto consider = [&](Register reg, bool ask) {
        if (!usable(reg))
            return false;
        const uint32_t conflict = first_conflict(file, reg, size, spans);
        uint32_t cost = 0;
        if (ask && conflict == none)
            cost = options_.preferences != nullptr
                       ? options_.preferences->cost(program_, instr_at(position_), value, reg)
                       : gap_after(file, reg, webs_.ends[value]);
        const uint64_t score = uint64_t{conflict} << 32 | ~cost;
        if (score > best_score) {
            best = reg;
            best_score = score;
        }
        return conflict == none && cost == 0;
    };
    // In a crowded file with planned rows, a long-lived value takes the gap that it fills best.
    const bool ask =
        options_.preferences != nullptr ||
        (file.planned_ahead && webs_.ends[value] >= write_time(position_) + long_life && is_crowded(file, size));
    if ((wish != no_register && consider(wish, false)) || (info.hint != 0xffff && consider(info.hint, false)))
        return best;
    for (uint32_t mask = ordinary_only ? 0 : web.extra; mask != 0; mask &= mask - 1)
        if (consider(bank.extra_first + std::countr_zero(mask), ask))
            return best;
    const auto pairs = [&](uint32_t word) { return file.free[word] & file.free[word] >> 1 & even_bits; };
    const auto orphans = [&](uint32_t word) { return file.free[word] & ~(pairs(word) | pairs(word) << 1); };
    const auto singles = [&](uint32_t word) { return file.free[word]; };
    const auto visit = [&](Register reg) { return consider(reg, ask); };
    const uint32_t start = file.cursor < limit ? file.cursor : 0;
    if (size == 1 && file.has_pairs && scan_registers(start, limit, orphans, visit))
        return best;
    if ((size == 1 ? scan_registers(start, limit, singles, visit) : scan_registers(start, limit, pairs, visit)) ||
        (best_score >> 32 == none && options_.preferences == nullptr)) {
        if (bank.round_robin)
            file.cursor = best + size;
        return best;
    }
    for (Register reg = bank.extra_first; reg < bank.extra_first + bank.lendable; ++reg)
        if (consider(reg, ask))
            break;
    return best;
}

// Keeps the plans in step with a value that is in `reg` from the given time on.
void Assigner::note_placement(ValueId value, Register reg, uint32_t from) {
    const uint32_t web = webs_.find(value);
    const ClassId type = program_.values[value].type;
    if (webs_.webs[web].reg == no_register && webs_.webs[web].row == none)
        commit(web, type, reg);
    else if (webs_.webs[web].reg != reg)
        reserve(file_of(type), reg, size_of(value), webs_.add_span(from, std::max(from + 1, webs_.ends[value]), none));
}

void Assigner::note_departure(ValueId value, Register reg) {
    const RegisterFile& file = file_of(program_.values[value].type);
    const uint32_t now = read_time(position_);
    for (uint32_t unit = reg; unit < reg + size_of(value); ++unit)
        for (uint32_t at = file.reserved[unit]; at != none && webs_.spans[at].start < now; at = webs_.spans[at].next)
            if (webs_.spans[at].end <= webs_.ends[value])
                webs_.spans[at].end = std::min(webs_.spans[at].end, now);
}

} // namespace tepui::mir
