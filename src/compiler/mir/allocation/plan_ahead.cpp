// Plans the merge sets before the walk, largest first, as one packs rectangles into a strip of registers by time.
// Single values then fill the gaps. If all were taken in the order of their defs, single values would scatter, and
// leave a crowded file no range for a tuple.
//
// A table of register bits over time gives all the registers that a bundle fits at once. The cost is the length of the
// live ranges over 32, plus the registers that each set tries.
#include "compiler/mir/allocation/assign.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

// Which registers are planned when. Time is cut into chunks, so that a long segment is marked or read a chunk at a
// time: somewhere_ has the registers that are taken at any moment of a chunk, throughout_ those that one segment takes
// for all of it, and moments_ the ends of segments, moment by moment.
class ReservationTable {
public:
    ReservationTable(uint32_t duration, uint32_t registers)
        : words_(divide_up(registers, 64)), moments_(size_t{duration + 1} * words_),
          somewhere_(size_t{duration / chunk_length + 1} * words_), throughout_(somewhere_.size()) {}

    void mark(uint32_t start, uint32_t end, Register reg, uint32_t size) {
        const uint64_t bits = low_mask(size) << reg % 64;
        for (uint32_t time = start; time < end;) {
            const size_t chunk = size_t{time / chunk_length} * words_ + reg / 64;
            const uint32_t stop = std::min(end, (time / chunk_length + 1) * chunk_length);
            somewhere_[chunk] |= bits;
            if (stop - time == chunk_length)
                throughout_[chunk] |= bits;
            else
                for (; time < stop; ++time)
                    moments_[size_t{time} * words_ + reg / 64] |= bits;
            time = stop;
        }
    }

    // Adds to `taken` the registers that are planned at any time in [start, end).
    void add_taken(uint32_t start, uint32_t end, uint64_t* taken) const {
        for (uint32_t time = start; time < end;) {
            const uint32_t stop = std::min(end, (time / chunk_length + 1) * chunk_length);
            const bool whole = stop - time == chunk_length;
            for (uint32_t word = 0; word < words_; ++word) {
                uint64_t bits = (whole ? somewhere_ : throughout_)[size_t{time / chunk_length} * words_ + word];
                for (uint32_t moment = time; !whole && moment < stop; ++moment)
                    bits |= moments_[size_t{moment} * words_ + word];
                taken[word] |= bits;
            }
            time = stop;
        }
    }

private:
    static constexpr uint32_t chunk_length = 32;

    uint32_t words_;
    std::vector<uint64_t> moments_;
    std::vector<uint64_t> somewhere_;
    std::vector<uint64_t> throughout_;
};

class Packer {
public:
    Packer(const Program& program, Bundles& bundles, BankId bank, RegisterFile& file)
        : program_(program), bundles_(bundles), bank_(bank), file_(file),
          table_(read_time(uint32_t(program.order.size())), file.end) {}

    void run() {
        for (Register reg(file_.begin); reg < file_.end; ++reg)
            for (uint32_t segment = file_.reserved[reg]; segment != none; segment = bundles_.segments[segment].next)
                table_.mark(bundles_.segments[segment].start,
                            std::max(bundles_.segments[segment].end, bundles_.segments[segment].start + 1), reg, 1);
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
    std::vector<uint32_t> sets_by_area() const {
        std::vector<uint64_t> areas(bundles_.sets.size());
        std::vector<uint32_t> sets;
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

    // Takes the lowest range in which the fewest elements meet another plan. If all of them do, the set is left to the
    // walk.
    void place(MergeSet& shape) {
        const std::span<const uint32_t> elements(bundles_.elements.data() + shape.elements.begin,
                                                 shape.elements.size());
        const RegisterClass& type = program_.target->classes[shape.type];
        const uint32_t limit = file_.limit_of(type);
        taken_.assign(elements.size(), {});
        for (size_t element = 0; element < elements.size(); ++element)
            for (uint32_t segment = elements[element] == none ? none : bundles_.bundles[elements[element]].segments;
                 segment != none; segment = bundles_.segments[segment].next)
                table_.add_taken(bundles_.segments[segment].start, bundles_.segments[segment].end,
                                 taken_[element].data());
        Register best = no_register;
        auto fewest = uint32_t(elements.size());
        const uint32_t first = file_.begin + ((shape.residue - file_.begin) & (shape.alignment - 1U));
        for (Register base(first); base + elements.size() * type.size <= limit && fewest != 0;
             base += shape.alignment) {
            uint32_t conflicts = 0;
            for (uint32_t element = 0, reg = base; element < elements.size() && conflicts < fewest;
                 ++element, reg += type.size)
                conflicts += (taken_[element][reg / 64] >> reg % 64 & low_mask(type.size)) != 0 ? 1 : 0;
            if (conflicts < fewest) {
                fewest = conflicts;
                best = base;
            }
        }
        shape.provisional = best != no_register;
        for (uint32_t element = 0; best != no_register && element < elements.size(); ++element)
            if (elements[element] != none)
                take(bundles_.bundles[elements[element]], best + element * type.size, type.size);
    }

    void take(Bundle& bundle, Register reg, uint32_t size) {
        bundle.reg = reg;
        for (uint32_t segment = bundle.segments; segment != none; segment = bundles_.segments[segment].next) {
            table_.mark(bundles_.segments[segment].start, bundles_.segments[segment].end, reg, size);
            for (Register unit = reg; unit < reg + size; ++unit)
                reservations_.push_back({bundles_.segments[segment].start, bundles_.segments[segment].end, unit});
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
    std::vector<std::array<uint64_t, max_registers / 64>> taken_; // for each element
    std::vector<Reservation> reservations_;
};

} // namespace

void plan_ahead(const Program& program, Bundles& bundles, BankId bank, RegisterFile& file) {
    Packer(program, bundles, bank, file).run();
    file.planned_ahead = true;
}

} // namespace tepui::mir
