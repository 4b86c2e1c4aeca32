// Places the operands of one instruction that has constraints, in one bank. This is where live ranges are split.
//
// Each constrained operand is a *request* for a range of registers. It claims the range that it is in or a free one
// (the optimistic path), or else the one that is cheapest to clear (the pessimistic path). Values in the way are
// *displaced*: picked up, and put down in what is left once all requests are served. One parallel copy before the
// instruction makes all the moves.
//
// If that gets stuck, everything is picked up and the operands are packed tightly. The other values are single
// registers or aligned pairs, so they fit whatever gaps remain. A request costs at most its width times the size of the
// file.
#include "compiler/mir/allocation/assign.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

void set_range(RegisterSet& set, uint32_t first, uint32_t count) {
    for (uint32_t reg = first; reg < first + count; ++reg)
        set[reg] = true;
}

} // namespace

// Lists the requests in the order in which they choose. Fixed operands come first, as they have no choice, and of those
// the defs, so that a source knows whether it is overwritten. Then come the other sources, which are best left where
// they are, and last the other defs. Among equals the wider goes first.
void Assigner::list_requests(const Instr& instr) {
    requests_.clear();
    const std::span<Operand> srcs = program_.local_srcs(instr);
    const uint64_t tied = tied_sources(program_, instr);
    for (Operand& def : program_.defs(instr)) {
        const uint32_t units = def.is_register() ? program_.units_of(def) : 0;
        if (in_this_file(def))
            requests_.push_back(def.has(Operand::Tied) ? Request{&srcs[def.tie], &def, false, units}
                                                       : Request{&def, nullptr, true, units});
    }
    for (size_t i = 0; i < srcs.size(); ++i) {
        Operand& src = srcs[i];
        if (!in_this_file(src) || is_tied(tied, i))
            continue;
        if (src.count > 1 || src.has(Operand::Fixed))
            requests_.push_back({&src, nullptr, false, program_.units_of(src)});
    }
    const auto rank = [](const Request& request) {
        const uint32_t stage =
            request.operand->has(Operand::Fixed) ? (request.is_def ? 0 : 1) : (request.is_def ? 3 : 2);
        return uint64_t{stage} << 32 | ~request.units;
    };
    // An insertion sort, because it is stable and the list is nearly always one or two long.
    for (auto next = requests_.begin(); next != requests_.end(); ++next)
        for (auto at = next; at != requests_.begin() && rank(*at) < rank(at[-1]); --at)
            std::swap(*at, at[-1]);
}

// Whether the range is legal, given what other operands have claimed.
bool Assigner::admits(const Request& request, Register base) const {
    const Operand& operand = *request.operand;
    const RegisterClass& type = target_.classes[operand.type];
    const Bank& bank = *file_->bank;
    if (base == no_register || (base & (alignment_of(target_, operand) - 1)) != 0)
        return false;
    // Outside the ordinary registers, only a single value fits, in an extra register that it asks for.
    if (!operand.has(Operand::Fixed) && (base < file_->begin || base + request.units > file_->limit_of(type))) {
        const Operand& holder = request.tied != nullptr ? *request.tied : operand;
        if (operand.count > 1 || base - bank.extra_first >= bank.extra_count)
            return false;
        if ((~uint32_t{program_.values[holder.value].extra} >> (base - bank.extra_first) & low_mask(type.size)) != 0)
            return false;
    }
    for (uint32_t unit = 0; unit < request.units; ++unit) {
        const ValueId value = program_.value_at(operand, type.size == 1 ? unit : unit / 2);
        const Register reg = base + unit;
        if (request.is_def || request.tied != nullptr) {
            if (write_locked_[reg] || (read_locked_[reg] && (!request.is_def || operand.has(Operand::EarlyClobber))))
                return false;
        } else if (value != no_value) {
            // A source that lives on must not lie under a def. A fixed source has no choice, and gets a duplicate
            // there.
            const bool hit = outlives_reads(value) && write_locked_[reg];
            if (read_locked_[reg] || (hit && !operand.has(Operand::Fixed)))
                return false;
        }
    }
    return true;
}

// How many values would have to move, into the range or out of it, for the request to have it. It may stop
// counting at `enough`.
uint32_t Assigner::moves_needed(const Request& request, Register base, uint32_t enough) const {
    const Operand& operand = *request.operand;
    const uint32_t size = target_.size_of(operand.type);
    const bool overwrites_sources = !request.is_def || operand.has(Operand::EarlyClobber);
    uint32_t moves = 0;
    ValueId counted = no_value;
    for (unsigned i = 0; i < operand.count && moves < enough; ++i) {
        const ValueId value = request.is_def ? no_value : program_.value_at(operand, i);
        const Register reg = base + i * size;
        if (value != no_value && where_[value] == reg) {
            moves += request.tied != nullptr && !program_.dies_at(operand, i) ? 1 : 0;
            continue;
        }
        moves += value != no_value ? 1 : 0;
        if (value == no_value && !request.is_def && request.tied == nullptr)
            continue;
        for (uint32_t unit = reg; unit < reg + size; ++unit) {
            const ValueId owner = file_->owner[unit];
            if (owner != no_value && std::exchange(counted, owner) != owner &&
                (overwrites_sources || outlives_reads(owner)))
                ++moves;
        }
    }
    return moves;
}

// Where the source lies if it needs no move at all, or no_register.
Register Assigner::base_in_place(const Request& request) {
    const Operand& operand = *request.operand;
    for (unsigned i = 0; i < operand.count; ++i) {
        const ValueId value = program_.value_at(operand, i);
        const uint32_t offset = i * target_.size_of(operand.type);
        if (value == no_value)
            continue;
        const Register base =
            where_[value] == no_register || where_[value] < offset ? no_register : where_[value] - offset;
        return admits(request, base) && moves_needed(request, base) == 0 ? base : no_register;
    }
    return no_register;
}

// The optimistic path: a range that no other value has to leave.
Register Assigner::find_free_range(const Instr& instr, const Request& request) {
    if (!request.is_def)
        if (const Register base = base_in_place(request); base != no_register)
            return base;
    const Operand& def = request.tied != nullptr ? *request.tied : *request.operand;
    if (!request.is_def && request.tied == nullptr)
        return no_register;
    if (def.count > 1) {
        const Register base = planned_base(def);
        return request.is_def && admits(request, base) && moves_needed(request, base) == 0 ? base : no_register;
    }
    // Show the chooser the registers of the sources that leave as free.
    const bool late = request.is_def && !def.has(Operand::EarlyClobber);
    const auto each_leaving = [&](auto visit) {
        program_.for_each_value(late ? program_.local_srcs(instr) : std::span<Operand>(), [&](ValueId value) {
            if (!outlives_reads(value) && where_[value] != no_register)
                visit(value);
        });
    };
    const RegisterSet barred = late ? write_locked_ : write_locked_ | read_locked_;
    each_leaving([&](ValueId value) { vacate(value); });
    const Register reg = choose_register(def.value, hint_for(instr, def), &barred);
    each_leaving([&](ValueId value) { occupy(value, where_[value]); });
    return reg;
}

// The pessimistic path tries every aligned range. Moves count most, then keeping to the plan, and then staying out of
// the way of other plans.
Register Assigner::find_cheapest_range(const Request& request) {
    const Operand& operand = *request.operand;
    const Operand& holder = request.tied != nullptr ? *request.tied : operand;
    const Register planned = planned_base(holder);
    const uint32_t alignment = alignment_of(target_, operand);
    const bool defines = request.is_def || request.tied != nullptr;
    const uint32_t moment = bundles_.add_segment(
        read_time(position_), defines ? bundles_.ends[program_.value_at(holder, 0)] : write_time(position_), none);
    const bool forces_move = options_.skip_optimistic && stamp_ % 3 == 0;
    Register best = no_register;
    uint32_t best_cost = none;
    const auto consider = [&](Register base) {
        const uint32_t off_plan = base == planned ? 0 : defines ? 2 * operand.count : 1;
        const uint32_t too_many = forces_move ? none : (best_cost - std::min(best_cost, off_plan)) / 4 + 1;
        const uint32_t moves = moves_needed(request, base, too_many);
        uint32_t cost = 4 * moves + off_plan;
        if ((cost >= best_cost && !forces_move) || !admits(request, base))
            return;
        // The stress mode makes sure that values really move.
        if (forces_move)
            cost = moves == 0 ? none - 1 : cost;
        else if (cost < best_cost && base != planned && first_conflict(*file_, base, request.units, moment) != none)
            cost += defines ? 2 : 1;
        if (cost < best_cost) {
            best = base;
            best_cost = cost;
        }
    };
    if (admits(request, planned))
        consider(planned);
    for (Register base(align_up(file_->begin, alignment)); base + request.units <= file_->end && best_cost != 0;
         base += alignment)
        consider(base);
    return best;
}

// For repacking: the lowest of the ranges that take the fewest registers which no operand has claimed yet.
Register Assigner::find_tightest_range(const Request& request) {
    const RegisterSet claimed = read_locked_ | write_locked_;
    Register best = no_register;
    uint32_t fewest = none;
    for (Register base{0}; base + request.units < file_->owner.size(); ++base) {
        if (!admits(request, base))
            continue;
        uint32_t taken = 0;
        for (Register reg = base; reg < base + request.units; ++reg)
            taken += claimed[reg] ? 0 : 1;
        if (taken < fewest) {
            fewest = taken;
            best = base;
        }
    }
    return best;
}

// A value that lives on is copied into a tuple and not moved, because it is probably wanted where it is. The exception
// is a tuple that is used again as it stands, unless the move would have to be undone on a loop's back edge.
bool Assigner::should_duplicate(const Request& request, ValueId value, Register base) const {
    const auto index = size_t(request.operand - program_.operands.data());
    const bool inside = where_[value] - base < request.units;
    const bool repeated = index < bundles_.repeated.size() && bundles_.repeated[index] != 0;
    const bool local = bundles_.ends[value] < read_time(program_.blocks[block_].instrs.end);
    return !repacking_ && where_[value] != no_register && !inside &&
           !(repeated && (local || program_.blocks[block_].loop == no_block));
}

// Picks a value up. It has no register until it is put down again.
void Assigner::displace(ValueId value) {
    if (where_[value] == no_register)
        return;
    if (std::exchange(moved_[value], stamp_) != stamp_)
        origins_.push_back({value, where_[value]});
    vacate(value);
    where_[value] = no_register;
    displaced_.push_back(value);
}

// Clears a range. Without `all`, sources that die here stay, since a def may overwrite them.
void Assigner::displace_from(Register reg, uint32_t size, bool all) {
    for (uint32_t unit = reg; unit < reg + size; ++unit)
        if (const ValueId owner = file_->owner[unit]; owner != no_value && (all || outlives_reads(owner)))
            displace(owner);
}

// Gives the range to the request: clears it, brings a source's values in, and locks it against later requests.
void Assigner::claim(const Request& request, Register base) {
    Operand& operand = *request.operand;
    const uint32_t size = target_.size_of(operand.type);
    operand.reg = base;
    if (request.tied != nullptr)
        request.tied->reg = base;
    if (file_->is_ordinary(base))
        file_->top = std::max<uint32_t>(file_->top, base + request.units);
    for (unsigned i = 0; i < operand.count; ++i) {
        const ValueId value = program_.value_at(operand, i);
        const Register reg = base + i * size;
        const bool read = !request.is_def || operand.has(Operand::EarlyClobber);
        bool written = request.is_def || request.tied != nullptr;
        if (request.is_def || value == no_value) {
            if (!written)
                continue;
            displace_from(reg, size, read);
        } else {
            const bool overwritten = written || write_locked_[reg] || write_locked_[reg + size - 1];
            const bool lives_on = !program_.dies_at(operand, i);
            // The instruction reads a duplicate if the value must survive in its old place. Otherwise the value itself
            // moves.
            if ((overwritten && outlives_reads(value)) ||
                (lives_on && where_[value] != reg && should_duplicate(request, value, base))) {
                displace_from(reg, size, true);
                duplicates_.push_back({value, reg});
                written = written || operand.has(Operand::LateKill);
            } else {
                if (where_[value] != reg) {
                    displace(value);
                    displace_from(reg, size, true);
                    occupy(value, reg);
                }
                written = written || outlives_reads(value);
            }
        }
        if (read)
            set_range(read_locked_, reg, size);
        if (written)
            set_range(write_locked_, reg, size);
    }
}

// A register for a displaced value. One that dies at this instruction is best under a def, where nothing else can go.
Register Assigner::find_new_register(ValueId value) {
    const ClassId type = program_.values[value].type;
    const uint32_t size = size_of(value);
    const RegisterSet barred = outlives_reads(value) ? read_locked_ | write_locked_ : read_locked_;
    if (!outlives_reads(value))
        for (Register reg(align_up(file_->begin, size)); reg + size <= limit_of(type); reg += size)
            if (write_locked_[reg] && file_->is_free(reg, size) && !barred[reg] && !barred[reg + size - 1])
                return reg;
    if (const Register reg = choose_register(value, no_register, &barred); reg != no_register)
        return reg;
    // Take the place of values that are easier to place. Each is strictly freer than this one, so the chain ends.
    for (Register reg(align_up(file_->begin, size)); reg + size <= limit_of(type); reg += size) {
        bool possible = true;
        for (uint32_t unit = reg; unit < reg + size && possible; ++unit) {
            const ValueId owner = file_->owner[unit];
            possible = !barred[unit] && (owner == no_value || freedom(owner) > freedom(value));
        }
        if (possible) {
            displace_from(reg, size, true);
            return reg;
        }
    }
    return no_register;
}

// How easy a value is to place: one that dies here can share with a def, and a single unit fits any gap.
uint32_t Assigner::freedom(ValueId value) const {
    return (outlives_reads(value) ? 0 : 2) + (size_of(value) == 1 ? 1 : 0);
}

bool Assigner::place_displaced() {
    while (!displaced_.empty()) {
        const ValueId value = displaced_.back();
        displaced_.pop_back();
        if (where_[value] != no_register)
            continue;
        const Register reg = find_new_register(value);
        if (reg == no_register)
            return false;
        occupy(value, reg);
    }
    return true;
}

bool Assigner::place_requests(const Instr& instr) {
    read_locked_.reset();
    write_locked_.reset();
    duplicates_.clear();
    for (const Request& request : requests_) {
        Register base = request.operand->has(Operand::Fixed) ? request.operand->reg : no_register;
        if (base == no_register && repacking_)
            base = find_tightest_range(request);
        if (base == no_register && !repacking_ && !options_.skip_optimistic)
            base = find_free_range(instr, request);
        if (base == no_register && !repacking_) {
            base = find_cheapest_range(request);
            ++result_.pessimistic;
        }
        if (base == no_register)
            return false;
        claim(request, base);
    }
    return true;
}

// The last resort: picks up every value, packs the operands tightly, and puts the others back.
bool Assigner::repack(const Instr& instr) {
    repacking_ = true;
    displace_from(Register(0), uint32_t(file_->owner.size()), true);
    // Classes that must lie low come first, then strict alignments; sources and defs then overlap the most.
    const auto rank = [&](const Request& request) {
        const Operand& operand = *request.operand;
        const bool both = request.tied != nullptr || operand.has(Operand::EarlyClobber | Operand::LateKill);
        if (operand.has(Operand::Fixed))
            return std::array<uint32_t, 4>{};
        return std::array<uint32_t, 4>{limit_of(operand.type), ~alignment_of(target_, operand), both ? 0U : 1U,
                                       ~request.units};
    };
    std::stable_sort(requests_.begin(), requests_.end(),
                     [&](const Request& a, const Request& b) { return rank(a) < rank(b); });
    if (!place_requests(instr))
        return false;
    displaced_.clear();
    // A value whose old register is still usable returns there, and costs no move.
    for (const auto [value, reg] : origins_) {
        if (where_[value] != no_register)
            continue;
        bool stays = file_->is_free(reg, size_of(value));
        for (uint32_t unit = reg; unit < reg + size_of(value); ++unit)
            stays = stays && !read_locked_[unit] && !(outlives_reads(value) && write_locked_[unit]);
        if (stays)
            occupy(value, reg);
        else
            displaced_.push_back(value);
    }
    return place_displaced();
}

// Turns the displacements and duplicates into one parallel copy before the instruction.
void Assigner::emit_relocations() {
    moves_.clear();
    RegisterSet busy = read_locked_;
    for (const auto [value, reg] : origins_) {
        moves_.push_back({where_[value], reg, program_.values[value].type});
        set_range(busy, reg, size_of(value));
    }
    for (const auto [value, reg] : duplicates_) {
        const auto origin = std::find_if(origins_.begin(), origins_.end(),
                                         [wanted = value](const Relocation& r) { return r.value == wanted; });
        const Register from = origin == origins_.end() ? where_[value] : origin->reg;
        if (origin == origins_.end())
            moves_.push_back({from, from, program_.values[value].type});
        moves_.push_back({reg, from, program_.values[value].type});
    }
    for (uint32_t reg = 0; reg + 1 < file_->owner.size(); ++reg)
        if (file_->owner[reg] != no_value)
            busy[reg] = true;
    add_moves(block_, position_, busy, BankId(file_ - files_.data()));
}

// An undefined source may name any register, whatever is in it.
Register Assigner::any_register(ClassId type) {
    const Register reg(align_up(file_->begin, target_.size_of(type)));
    file_->top = std::max<uint32_t>(file_->top, reg + target_.size_of(type));
    return reg;
}

// Returns false if even repacking fails. allocate() then spills further and starts again.
bool Assigner::place_in_bank(const Instr& instr, BankId bank) {
    file_ = &files_[bank];
    ++stamp_;
    leaving_.resize(where_.size());
    moved_.resize(where_.size());
    const std::span<Operand> srcs = program_.local_srcs(instr);
    const uint64_t tied = tied_sources(program_, instr);
    for (size_t s = 0; s < srcs.size(); ++s)
        for (unsigned i = 0; in_this_file(srcs[s]) && i < srcs[s].count; ++i)
            if (program_.dies_at(srcs[s], i) && (!srcs[s].has(Operand::LateKill) || is_tied(tied, s)))
                leaving_[program_.value_at(srcs[s], i)] = stamp_;
    origins_.clear();
    displaced_.clear();
    repacking_ = false;
    list_requests(instr);
    const bool forced = options_.skip_optimistic && stamp_ % 16 == 0;
    if ((forced || !place_requests(instr) || !place_displaced()) && !repack(instr)) {
        failed_ = bank;
        return false;
    }
    // The sources without constraints are read wherever they have ended up.
    for (size_t s = 0; s < srcs.size(); ++s) {
        Operand& src = srcs[s];
        if (in_this_file(src) && src.count == 1 && !src.has(Operand::Fixed) && !is_tied(tied, s))
            src.reg = src.is_undefined() ? any_register(src.type) : where_[src.value];
    }
    for (const auto [value, reg] : origins_) {
        if (where_[value] != reg) {
            note_departure(value, reg);
            note_placement(value, where_[value], read_time(position_));
        }
    }
    // At a phi the edges make the moves.
    if (instr.opcode == pseudo::Phi)
        return true;
    for (const Operand& def : program_.defs(instr))
        for (unsigned i = 0; in_this_file(def) && i < def.count; ++i)
            note_placement(program_.value_at(def, i), def.reg + i * target_.size_of(def.type), write_time(position_));
    if (!origins_.empty() || !duplicates_.empty())
        emit_relocations();
    return true;
}

} // namespace tepui::mir
