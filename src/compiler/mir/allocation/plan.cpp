// Chooses registers with an eye on the future, so that few values have to move later.
//
// Each register has a list of *reservations*: the segments of time for which it is planned. A bundle is planned when
// its first value is defined. It gets a register, or its merge set a range, that no other plan needs while it lives.
// Where the plans hold, no copy is made. Walks along the lists are bounded, so a choice costs a constant for each
// register that is tried. A conflict that is missed for that reason only costs a move.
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
    for (uint32_t word = 0; word * 64 < file.end && free <= few * size; ++word)
        free += std::popcount(file.free[word]);
    return free <= few * size;
}

// Which of the free registers a search looks at.
enum class Candidates : uint8_t { Singles, Orphans, Pairs };

// An orphan is a single unit whose neighbour is taken.
uint64_t candidates_in(uint64_t free, Candidates kind) {
    const uint64_t pairs = free & free >> 1 & even_bits;
    return kind == Candidates::Singles ? free : kind == Candidates::Pairs ? pairs : free & ~(pairs | pairs << 1);
}

// Calls visit(reg) for the candidates below `limit`, from the file's cursor up and then around, until it returns true.
template <typename Visit>
bool scan_registers(const RegisterFile& file, uint32_t limit, Candidates kind, Visit visit) {
    const uint32_t start = file.cursor < limit ? file.cursor : 0;
    for (uint32_t first = start, end = limit; first < end;) {
        const uint32_t word = first / 64;
        uint64_t bits = candidates_in(file.free[word], kind) & low_mask(end - word * 64) & ~uint64_t{0} << first % 64;
        for (; bits != 0; bits &= bits - 1)
            if (visit(Register(word * 64 + std::countr_zero(bits))))
                return true;
        first = word * 64 + 64;
        if (first >= end && end == limit) {
            first = 0;
            end = start;
        }
    }
    return false;
}

} // namespace

// Merges a copy of the segments into each unit's reservations. Those that would take a long walk are left out.
void Assigner::reserve(RegisterFile& file, Register reg, uint32_t size, uint32_t segments) {
    for (uint32_t unit = reg; unit < reg + size; unit += file.step) {
        uint32_t previous = none;
        uint32_t at = file.reserved[unit];
        for (uint32_t segment = segments; segment != none; segment = bundles_.segments[segment].next) {
            const Segment added = bundles_.segments[segment];
            uint32_t steps = 0;
            for (; at != none && bundles_.segments[at].start < added.start && steps < 4 * longest_lookahead; ++steps)
                at = bundles_.segments[previous = at].next;
            if (steps == 4 * longest_lookahead)
                break;
            const uint32_t copy = bundles_.add_segment(added.start, added.end, at);
            (previous == none ? file.reserved[unit] : bundles_.segments[previous].next) = copy;
            previous = copy;
        }
    }
}

// Makes `reg` the bundle's plan.
void Assigner::commit(uint32_t bundle, ClassId type, Register reg) {
    bundles_.bundles[bundle].reg = reg;
    reserve(file_of(type), reg, target_.size_of(type), bundles_.bundles[bundle].segments);
}

void Assigner::commit_set(const MergeSet& set, Register base) {
    for (uint32_t element = 0; element < set.elements.size(); ++element)
        if (const uint32_t bundle = bundles_.elements[set.elements.begin + element]; bundle != none)
            commit(bundle, set.type, base + element * target_.size_of(set.type));
}

// The first time at which the segments meet another plan for the register, or none.
uint32_t Assigner::first_conflict(RegisterFile& file, Register reg, uint32_t size, uint32_t segments) {
    const Segment* const all = bundles_.segments.data();
    const uint32_t now = read_time(position_);
    uint32_t first = none;
    for (uint32_t unit = reg; unit < reg + size; unit += file.step) {
        uint32_t other = file.reserved[unit];
        // Reservations that lie in the past are dropped on the way.
        while (other != none && all[other].end <= now)
            other = all[other].next;
        file.reserved[unit] = other;
        uint32_t mine = segments;
        for (uint32_t steps = 0; mine != none && other != none && steps < longest_lookahead; ++steps) {
            const Segment& a = all[mine];
            const Segment& b = all[other];
            if (a.start < b.end && b.start < a.end) {
                first = std::min(first, std::max(a.start, b.start));
                break;
            }
            if (a.end <= b.start)
                mine = a.next;
            else
                other = b.next;
        }
    }
    return first;
}

// The time from `end` to the register's next plan, in instructions.
uint32_t Assigner::gap_after(const RegisterFile& file, Register reg, uint32_t end) const {
    uint32_t at = file.reserved[reg];
    for (uint32_t steps = 0; at != none && bundles_.segments[at].start < end && steps < longest_lookahead; ++steps)
        at = bundles_.segments[at].next;
    return at == none || bundles_.segments[at].start < end ? none - 1 : (bundles_.segments[at].start - end) / 2;
}

// How many elements would not fit, counted up to `enough`.
[[gnu::flatten]] uint32_t Assigner::set_conflicts(const MergeSet& set, Register base, uint32_t enough) {
    const uint32_t size = target_.size_of(set.type);
    uint32_t count = 0;
    for (uint32_t element = 0; element < set.elements.size() && count < enough; ++element)
        if (const uint32_t bundle = bundles_.elements[set.elements.begin + element]; bundle != none)
            count += first_conflict(file_of(set.type), base + element * size, size,
                                    bundles_.bundles[bundle].segments) != none
                         ? 1
                         : 0;
    return count;
}

// Plans a merge set at the first aligned range without conflicts, or else at the one with the fewest.
void Assigner::plan_set(const MergeSet& set) {
    RegisterFile& file = file_of(set.type);
    const uint32_t units = set.elements.size() * target_.size_of(set.type);
    const uint32_t first = file.begin + ((set.residue - file.begin) & (set.alignment - 1U));
    if (first + units > limit_of(set.type))
        return;
    const uint32_t count = (limit_of(set.type) - units - first) / set.alignment + 1;
    uint32_t index = file.cursor > first ? divide_up(file.cursor - first, set.alignment) : 0;
    Register best = no_register;
    uint32_t fewest = none;
    for (uint32_t tried = 0; tried < count && fewest != 0; ++tried, ++index) {
        index = index < count ? index : 0;
        const Register base(first + index * set.alignment);
        if (const uint32_t conflicts = set_conflicts(set, base, fewest); conflicts < fewest) {
            fewest = conflicts;
            best = base;
        }
    }
    commit_set(set, best);
    if (file.bank->round_robin)
        file.cursor = best + units;
}

// Plans the bundles of fixed operands where they must be, before anything else can take those registers.
void Assigner::plan_fixed() {
    for (const uint32_t position : bundles_.constrained) {
        const Instr& instr = program_.instr_at(position);
        const std::span<const Operand> operands = program_.operands_of(instr);
        for (size_t i = 0; i < operands.size(); ++i)
            if (operands[i].has(Operand::Fixed))
                plan_fixed_operand(operands[i], i < instr.def_count ? write_time(position) : read_time(position));
    }
}

void Assigner::plan_fixed_operand(const Operand& operand, uint32_t time) {
    RegisterFile& file = file_of(operand.type);
    const uint32_t size = target_.size_of(operand.type);
    for (unsigned i = 0; i < operand.count; ++i) {
        const ValueId value = program_.value_at(operand, i);
        const Register reg = operand.reg + i * size;
        if (value == no_value)
            continue;
        const Bundle bundle = bundles_.of(value);
        if (bundle.reg == no_register && bundle.set != none) {
            const MergeSet& set = bundles_.sets[bundle.set];
            const Register base = reg - bundle.element * size;
            if (file.is_ordinary(base) && base + set.elements.size() * size <= limit_of(set.type) &&
                base % set.alignment == set.residue && set_conflicts(set, base, 1) == 0)
                commit_set(set, base);
        } else if (bundle.reg == no_register && first_conflict(file, reg, size, bundle.segments) == none) {
            commit(bundles_.find(value), operand.type, reg);
        }
        // The value is planned elsewhere and will be copied here, so the register is needed only for that moment.
        if (bundles_.of(value).reg != reg)
            reserve(file, reg, size, bundles_.add_segment(time, time + 1, none));
    }
}

// Takes the segments out of one unit's reservations again.
void Assigner::unreserve(RegisterFile& file, Register reg, uint32_t segments) {
    uint32_t* link = &file.reserved[reg];
    for (uint32_t steps = 0; *link != none && segments != none && steps < longest_lookahead; ++steps) {
        Segment& other = bundles_.segments[*link];
        const Segment& mine = bundles_.segments[segments];
        if (other.start == mine.start && other.end == mine.end) {
            *link = other.next;
            segments = mine.next;
        } else if (other.start <= mine.start) {
            link = &other.next;
        } else {
            segments = mine.next;
        }
    }
}

// Drops the plan of a set that is about to begin, if a value that found no other place is in its way.
void Assigner::review_plan(MergeSet& set) {
    set.provisional = false;
    RegisterFile& file = file_of(set.type);
    const uint32_t size = target_.size_of(set.type);
    const std::span<const uint32_t> elements(bundles_.elements.data() + set.elements.begin, set.elements.size());
    const auto is_blocked = [&](uint32_t element) {
        if (element == none || bundles_.bundles[element].segments == none)
            return false;
        const Bundle& bundle = bundles_.bundles[element];
        const auto stays = [&](ValueId owner) {
            return owner != no_value && bundles_.ends[owner] > bundles_.segments[bundle.segments].start;
        };
        return stays(file.owner[bundle.reg]) || stays(file.owner[bundle.reg + size - 1]);
    };
    if (std::none_of(elements.begin(), elements.end(), is_blocked))
        return;
    for (const uint32_t element : elements) {
        if (element == none)
            continue;
        const Register reg = std::exchange(bundles_.bundles[element].reg, no_register);
        for (Register unit = reg; unit < reg + size; unit += file.step)
            unreserve(file, unit, bundles_.bundles[element].segments);
    }
}

// The value's planned register, or no_register. A merge set is planned when it is first asked for, if not before.
Register Assigner::planned_register(ValueId value) {
    const uint32_t bundle = bundles_.find(value);
    if (const uint32_t set = bundles_.bundles[bundle].set; set != none && bundles_.sets[set].provisional)
        review_plan(bundles_.sets[set]);
    if (bundles_.bundles[bundle].reg == no_register && bundles_.bundles[bundle].set != none)
        plan_set(bundles_.sets[bundles_.bundles[bundle].set]);
    return bundles_.bundles[bundle].reg;
}

// The first register of the range that most of the operand's values are planned for, or no_register. This is Boyer and
// Moore's majority vote.
Register Assigner::planned_base(const Operand& operand) {
    Register base = no_register;
    uint32_t lead = 0;
    for (unsigned i = 0; i < operand.count; ++i) {
        const ValueId value = program_.value_at(operand, i);
        const Register reg = value == no_value ? no_register : planned_register(value);
        const uint32_t offset = i * target_.size_of(operand.type);
        if (reg == no_register || reg < offset)
            continue;
        if (lead == 0)
            base = reg - offset;
        lead += base == reg - offset ? 1 : -1;
    }
    return base;
}

inline bool Assigner::is_usable(ValueId value, Register reg, const RegisterSet* barred) {
    const ValueInfo& info = program_.values[value];
    const RegisterFile& file = file_of(info.type);
    const Bank& bank = *file.bank;
    const uint32_t size = target_.size_of(info.type);
    const uint32_t limit = limit_of(info.type);
    const bool extra = reg - bank.extra_first < bank.extra_count &&
                       (~uint32_t{info.extra} >> (reg - bank.extra_first) & low_mask(size)) == 0;
    return (extra || (reg >= file.begin && reg < limit && reg + size <= limit)) && (reg & (size - 1)) == 0 &&
           file.is_free(reg, size) && (barred == nullptr || !((*barred)[reg] || (*barred)[reg + size - 1]));
}

// Tries the hint, the extra registers that the value asks for, and then the ordinary ones. The first that stays free
// for all of `segments` wins, or else the one that stays free longest.
[[gnu::flatten]] Register Assigner::search_register(ValueId value, uint32_t segments, Register hint,
                                                    const RegisterSet* barred) {
    const RegisterClass& type = program_.class_of(value);
    RegisterFile& file = files_[type.bank];
    const uint32_t size = type.size;
    const uint32_t end = bundles_.ends[value];
    Register best = no_register;
    uint64_t best_score = 0;
    // Keeps the best register so far, and returns whether this one is good enough to end the search.
    const auto consider = [&](Register reg, bool wants_best_fit) {
        const uint32_t conflict = first_conflict(file, reg, size, segments);
        const uint32_t cost = wants_best_fit && conflict == none ? gap_after(file, reg, end) : 0;
        const uint64_t score = uint64_t{conflict} << 32 | ~cost;
        if (score > best_score) {
            best = reg;
            best_score = score;
        }
        return conflict == none && cost == 0;
    };
    if (hint != no_register && is_usable(value, hint, barred) && consider(hint, false))
        return best;
    // In a crowded file with planned sets, a long-lived value takes the gap that it fills best.
    const bool best_fit = file.planned_ahead && end >= write_time(position_) + long_life && is_crowded(file, size);
    for (uint32_t mask = bundles_.of(value).extra; mask != 0; mask &= mask - 1)
        if (const Register reg(file.bank->extra_first + std::countr_zero(mask));
            is_usable(value, reg, barred) && consider(reg, best_fit))
            return best;
    const uint32_t limit = file.limit_of(type);
    const auto visit = [&](Register reg) {
        return reg + size <= limit && (barred == nullptr || !((*barred)[reg] || (*barred)[reg + size - 1])) &&
               consider(reg, best_fit);
    };
    // A single unit goes first where its neighbour is taken, so that whole pairs stay free.
    Candidates kind = size == 2 ? Candidates::Pairs : file.has_pairs ? Candidates::Orphans : Candidates::Singles;
    while (!scan_registers(file, limit, kind, visit) &&
           std::exchange(kind, Candidates::Singles) == Candidates::Orphans) {
    }
    if (file.bank->round_robin && kind != Candidates::Orphans && best_score >> 32 == none)
        file.cursor = best + size;
    return best;
}

// Returns a free register for one value, or no_register. Its plan comes first.
Register Assigner::choose_register(ValueId value, Register hint, const RegisterSet* barred) {
    const Bundle& bundle = bundles_.of(value);
    const Register planned = bundle.set == none ? bundle.reg : planned_register(value);
    // A bundle without a plan looks for a register for all its values. A value that cannot follow its plan looks only
    // for itself.
    if (planned == no_register)
        return search_register(value, bundle.segments, hint, barred);
    if (is_usable(value, planned, barred))
        return planned;
    return search_register(value, bundles_.add_segment(write_time(position_), bundles_.ends[value], none), hint,
                           barred);
}

// Keeps the plans in step with a value that is in `reg` from the given time on.
void Assigner::note_placement(ValueId value, Register reg, uint32_t from) {
    const uint32_t bundle = bundles_.find(value);
    const ClassId type = program_.values[value].type;
    if (bundles_.bundles[bundle].reg == no_register && bundles_.bundles[bundle].set == none)
        commit(bundle, type, reg);
    else if (bundles_.bundles[bundle].reg != reg)
        reserve(file_of(type), reg, size_of(value),
                bundles_.add_segment(from, std::max(from + 1, bundles_.ends[value]), none));
}

// A value has been moved out of `reg`, so its reservation there ends now.
void Assigner::note_departure(ValueId value, Register reg) {
    const RegisterFile& file = file_of(program_.values[value].type);
    const uint32_t now = read_time(position_);
    for (uint32_t unit = reg; unit < reg + size_of(value); unit += file.step)
        for (uint32_t at = file.reserved[unit]; at != none && bundles_.segments[at].start < now;
             at = bundles_.segments[at].next)
            if (bundles_.segments[at].end <= bundles_.ends[value])
                bundles_.segments[at].end = std::min(bundles_.segments[at].end, now);
}

} // namespace tepui::mir
