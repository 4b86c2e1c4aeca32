// Plans the merge sets before the walk, largest first, as one packs rectangles into a strip of registers by time.
// Single values then fill the gaps. If all were taken in the order of their defs, single values would scatter, and
// leave a crowded file no range for a tuple.
//
// A table has a bit for each register at each moment. Trying a bundle in a register costs at most the length of its
// live range over 64, and mostly ends at the first word.
#include "compiler/mir/allocation/assign.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

// Which registers are planned when. The registers of one stretch of 64 moments are neighbours in memory, because a
// search goes through the registers.
class ReservationTable {
public:
    ReservationTable(uint32_t duration, uint32_t registers)
        : registers_(registers), bits_(size_t{duration / 64 + 1} * registers) {}

    void mark(const Segment& segment, uint32_t unit) {
        any_word(segment, unit, [&](size_t word, uint64_t mask) {
            bits_[word] |= mask;
            return false;
        });
    }
    bool is_taken(const Segment& segment, uint32_t unit) const {
        return any_word(segment, unit, [&](size_t word, uint64_t mask) { return (bits_[word] & mask) != 0; });
    }
    // For each unit, the word that has the segment's start; and the segment's moments in that word.
    std::pair<const uint64_t*, uint64_t> start_of(const Segment& segment) const {
        const uint32_t first = segment.start % 64;
        return {&bits_[size_t{segment.start / 64} * registers_],
                low_mask(first + std::max(segment.start + 1, segment.end) - segment.start) & ~low_mask(first)};
    }

private:
    // Calls visit(index in bits_, mask) for each word that the segment covers, until it returns true.
    bool any_word(const Segment& segment, uint32_t unit, auto visit) const {
        const uint32_t last = std::max(segment.start + 1, segment.end) - 1;
        uint64_t mask = ~uint64_t{0} << segment.start % 64;
        for (size_t stretch = segment.start / 64; stretch < last / 64; ++stretch, mask = ~uint64_t{0})
            if (visit(stretch * registers_ + unit, mask))
                return true;
        return visit(size_t{last / 64} * registers_ + unit, mask & ~uint64_t{0} >> (63 - last % 64));
    }

    uint32_t registers_;
    PoolVector<uint64_t> bits_;
};

class Packer {
public:
    Packer(const Program& program, Bundles& bundles, BankId bank, RegisterFile& file)
        : program_(program), bundles_(bundles), bank_(bank), file_(file),
          table_(read_time(uint32_t(program.order.size())), file.end) {}

    void run() {
        for (uint32_t unit = file_.begin; unit < file_.end; ++unit)
            for (uint32_t segment = file_.reserved[unit]; segment != none; segment = bundles_.segments[segment].next)
                table_.mark(bundles_.segments[segment], unit);
        reservations_.reserve(bundles_.elements.size());
        for (const uint32_t set : sets_by_area())
            place(bundles_.sets[set]);
        publish();
    }

private:
    struct Reservation {
        uint32_t start;
        uint32_t end;
        Register reg;
    };

    uint64_t length_of(uint32_t bundle) const {
        uint64_t length = 0;
        for (uint32_t segment = bundles_.bundles[bundle].segments; segment != none;
             segment = bundles_.segments[segment].next)
            length += bundles_.segments[segment].end - bundles_.segments[segment].start;
        return length;
    }

    // The bank's merge sets that have no plan yet, by the total length of their live ranges, longest first.
    PoolVector<uint32_t> sets_by_area() const {
        PoolVector<uint64_t> areas(bundles_.sets.size());
        PoolVector<uint32_t> sets;
        for (uint32_t id = 0; id < bundles_.sets.size(); ++id) {
            const MergeSet& set = bundles_.sets[id];
            for (uint32_t element = set.elements.begin;
                 element < set.elements.end && program_.target->classes[set.type].bank == bank_; ++element) {
                const uint32_t bundle = bundles_.elements[element];
                // A set that another has absorbed still lists its bundles.
                if (bundle != none && bundles_.bundles[bundle].set == id && bundles_.bundles[bundle].parent == bundle &&
                    bundles_.bundles[bundle].reg == no_register)
                    areas[id] += length_of(bundle);
            }
            if (areas[id] != 0)
                sets.push_back(id);
        }
        std::stable_sort(sets.begin(), sets.end(), [&](uint32_t a, uint32_t b) { return areas[a] > areas[b]; });
        return sets;
    }

    bool is_taken(uint32_t bundle, uint32_t reg, uint32_t size) const {
        for (uint32_t segment = bundles_.bundles[bundle].segments; segment != none;
             segment = bundles_.segments[segment].next)
            for (uint32_t unit = reg; unit < reg + size; unit += file_.step)
                if (table_.is_taken(bundles_.segments[segment], unit))
                    return true;
        return false;
    }

    // Once only a range without any conflict would be better, most are ruled out by one word: the one in which the
    // set's last live range starts.
    Register skip_taken_ranges(const MergeSet& shape, uint32_t probe, Register base, uint32_t end) const {
        const uint32_t bundle = bundles_.elements[shape.elements.begin + probe];
        const auto [words, moments] = table_.start_of(bundles_.segments[bundles_.bundles[bundle].segments]);
        const uint32_t offset = probe * program_.target->size_of(shape.type);
        while (base < end && (words[base + offset] & moments) != 0)
            base += shape.alignment;
        return base;
    }

    // The lowest range in which fewer than `fewest` elements meet another plan, and no range has fewer.
    Register find_range(const MergeSet& shape, uint32_t probe, uint32_t fewest) const {
        const uint32_t* const elements = &bundles_.elements[shape.elements.begin];
        const RegisterClass& type = program_.target->classes[shape.type];
        const uint32_t room = file_.limit_of(type) + 1;
        const uint32_t end = room - std::min(room, shape.elements.size() * type.size);
        Register best = no_register;
        for (Register base(file_.begin + ((shape.residue - file_.begin) & (shape.alignment - 1U))); fewest != 0;
             base += shape.alignment) {
            base = fewest == 1 ? skip_taken_ranges(shape, probe, base, end) : base;
            if (base >= end)
                break;
            uint32_t conflicts = 0;
            for (uint32_t element = 0, reg = base; element < shape.elements.size() && conflicts < fewest;
                 ++element, reg += type.size)
                conflicts += elements[element] != none && is_taken(elements[element], reg, type.size) ? 1 : 0;
            if (conflicts < fewest) {
                fewest = conflicts;
                best = base;
            }
        }
        return best;
    }

    // Takes the lowest range in which the fewest elements meet another plan. If all of them do, the set is left to the
    // walk.
    void place(MergeSet& shape) {
        const std::span<const uint32_t> elements(bundles_.elements.data() + shape.elements.begin,
                                                 shape.elements.size());
        const RegisterClass& type = program_.target->classes[shape.type];
        const auto last_start = [&](uint32_t bundle) {
            const uint32_t segment = bundle == none ? none : bundles_.bundles[bundle].segments;
            return segment == none ? 0 : 1 + bundles_.segments[segment].start;
        };
        const auto probe = uint32_t(std::ranges::max_element(elements, {}, last_start) - elements.begin());
        Register best = find_range(shape, probe, 1);
        if (best == no_register)
            best = find_range(shape, probe, uint32_t(elements.size()));
        shape.provisional = best != no_register;
        for (uint32_t element = 0; best != no_register && element < elements.size(); ++element)
            if (elements[element] != none)
                take(bundles_.bundles[elements[element]], best + element * type.size, type.size);
    }

    void take(Bundle& bundle, Register reg, uint32_t size) {
        bundle.reg = reg;
        for (uint32_t segment = bundle.segments; segment != none; segment = bundles_.segments[segment].next) {
            for (Register unit = reg; unit < reg + size; unit += file_.step) {
                table_.mark(bundles_.segments[segment], unit);
                reservations_.push_back({bundles_.segments[segment].start, bundles_.segments[segment].end, unit});
            }
        }
    }

    // Adds the plans to the reservations that the walk uses, which are sorted by their start.
    void publish() {
        for (Register reg(file_.begin); reg < file_.end; ++reg)
            for (uint32_t segment = std::exchange(file_.reserved[reg], none); segment != none;
                 segment = bundles_.segments[segment].next)
                reservations_.push_back({bundles_.segments[segment].start, bundles_.segments[segment].end, reg});
        std::stable_sort(reservations_.begin(), reservations_.end(),
                         [](const Reservation& a, const Reservation& b) { return a.start > b.start; });
        for (const Reservation& reservation : reservations_)
            file_.reserved[reservation.reg] =
                bundles_.add_segment(reservation.start, reservation.end, file_.reserved[reservation.reg]);
    }

    const Program& program_;
    Bundles& bundles_;
    BankId bank_;
    RegisterFile& file_;
    ReservationTable table_;
    PoolVector<Reservation> reservations_;
};

} // namespace

void plan_ahead(const Program& program, Bundles& bundles, BankId bank, RegisterFile& file) {
    Packer(program, bundles, bank, file).run();
    file.planned_ahead = true;
}

} // namespace tepui::mir
