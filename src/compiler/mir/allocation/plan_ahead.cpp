// Plans the rows before the walk, largest first, as one packs rectangles; single values then fill the gaps. Taken in
// the order of their defs, singles would scatter, and leave a crowded file no range for a tuple.
// A table of register bits over time, summarised in stretches, gives all the registers that a web fits at once.
#include "compiler/mir/allocation/assign.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

// Which registers are planned when.
class Timeline {
public:
    Timeline(uint32_t duration, uint32_t registers)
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
    Packer(const Program& program, Webs& webs, BankId bank, RegisterFile& file)
        : program_(program), webs_(webs), bank_(bank), file_(file),
          timeline_(read_time(uint32_t(program.order.size())), file.end) {}

    void run() {
        for (Register reg = file_.begin; reg < file_.end; ++reg)
            for (uint32_t span = file_.reserved[reg]; span != none; span = webs_.spans[span].next)
                timeline_.mark(webs_.spans[span].start, std::max(webs_.spans[span].end, webs_.spans[span].start + 1),
                               reg, 1);
        for (const uint32_t row : rows_by_area())
            place(webs_.rows[row]);
        publish();
    }

private:
    struct Reservation {
        uint32_t start;
        uint32_t end;
        Register reg;
    };

    uint64_t length_of(uint32_t web) const {
        uint64_t length = 0;
        for (uint32_t span = webs_.webs[web].spans; span != none; span = webs_.spans[span].next)
            length += webs_.spans[span].end - webs_.spans[span].start;
        return length;
    }

    std::vector<uint32_t> rows_by_area() const {
        std::vector<uint64_t> areas(webs_.rows.size());
        std::vector<uint32_t> rows;
        for (uint32_t id = 0; id < webs_.rows.size(); ++id) {
            const Row& row = webs_.rows[id];
            for (uint32_t lane = row.lanes.begin;
                 lane < row.lanes.end && program_.target->classes[row.type].bank == bank_; ++lane) {
                const uint32_t web = webs_.lanes[lane];
                // A row that another has absorbed still lists its webs.
                if (web != none && webs_.webs[web].row == id && webs_.webs[web].parent == web &&
                    webs_.webs[web].reg == no_register)
                    areas[id] += length_of(web);
            }
            if (areas[id] != 0)
                rows.push_back(id);
        }
        std::stable_sort(rows.begin(), rows.end(), [&](uint32_t a, uint32_t b) { return areas[a] > areas[b]; });
        return rows;
    }

    // The lowest range in which the fewest lanes meet another plan. If all do, the walk decides.
    void place(Row& shape) {
        const std::span<const uint32_t> lanes(webs_.lanes.data() + shape.lanes.begin, shape.lanes.size());
        const RegisterClass& type = program_.target->classes[shape.type];
        const uint32_t limit = type.limit != 0 ? std::min(type.limit, file_.end) : file_.end;
        taken_.assign(lanes.size(), {});
        for (size_t lane = 0; lane < lanes.size(); ++lane)
            for (uint32_t span = lanes[lane] == none ? none : webs_.webs[lanes[lane]].spans; span != none;
                 span = webs_.spans[span].next)
                timeline_.add_taken(webs_.spans[span].start, webs_.spans[span].end, taken_[lane].data());
        Register best = no_register;
        auto fewest = uint32_t(lanes.size());
        const uint32_t first = file_.begin + ((shape.residue - file_.begin) & (shape.alignment - 1U));
        for (Register base = first; base + lanes.size() * type.size <= limit && fewest != 0; base += shape.alignment) {
            uint32_t conflicts = 0;
            for (uint32_t lane = 0, reg = base; lane < lanes.size() && conflicts < fewest; ++lane, reg += type.size)
                conflicts += (taken_[lane][reg / 64] >> reg % 64 & low_mask(type.size)) != 0 ? 1 : 0;
            if (conflicts < fewest) {
                fewest = conflicts;
                best = base;
            }
        }
        shape.provisional = best != no_register;
        for (uint32_t lane = 0; best != no_register && lane < lanes.size(); ++lane)
            if (lanes[lane] != none)
                take(webs_.webs[lanes[lane]], best + lane * type.size, type.size);
    }

    void take(Web& web, Register reg, uint32_t size) {
        web.reg = reg;
        for (uint32_t span = web.spans; span != none; span = webs_.spans[span].next) {
            timeline_.mark(webs_.spans[span].start, webs_.spans[span].end, reg, size);
            for (uint32_t unit = reg; unit < reg + size; ++unit)
                reservations_.push_back({webs_.spans[span].start, webs_.spans[span].end, unit});
        }
    }

    // Adds the plans to the walk's lists.
    void publish() {
        for (Register reg = file_.begin; reg < file_.end; ++reg)
            for (uint32_t span = std::exchange(file_.reserved[reg], none); span != none; span = webs_.spans[span].next)
                reservations_.push_back({webs_.spans[span].start, webs_.spans[span].end, reg});
        std::stable_sort(reservations_.begin(), reservations_.end(),
                         [](const Reservation& a, const Reservation& b) { return a.start > b.start; });
        for (const Reservation& reservation : reservations_)
            file_.reserved[reservation.reg] =
                webs_.add_span(reservation.start, reservation.end, file_.reserved[reservation.reg]);
    }

    const Program& program_;
    Webs& webs_;
    BankId bank_;
    RegisterFile& file_;
    Timeline timeline_;
    std::vector<std::array<uint64_t, max_registers / 64>> taken_; // for each lane
    std::vector<Reservation> reservations_;
};

} // namespace

void plan_ahead(const Program& program, Webs& webs, BankId bank, RegisterFile& file) {
    Packer(program, webs, bank, file).run();
    file.planned_ahead = true;
}

} // namespace tepui::mir
