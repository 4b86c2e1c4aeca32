// Computes the values that are live into each block, by walking back from each use to the defs, one value at a time
// ("path exploration" in Brandner et al., "Computing Liveness Sets for SSA-Form Programs"). A value may have several
// defs, so this also serves variables and spilled programs. The cost is the size of the sets, and nothing iterates.
//
// That size is quadratic in a deep nest, and where many values wait through a long row of ifs. So in a large program
// the walk jumps over a region that neither reads nor writes the value, and the value is *omitted* from the sets
// inside. That is harmless for variables and for spill slots. A value in a register is omitted only where more are live
// through than its bank could hold. The spiller then has to run, finds the value gone, and reloads it afterwards.
#include "compiler/mir/analysis/liveness.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

// Lists, for each value, the blocks that read it before they define it.
Buckets<BlockId> exposed_uses(const Program& program, bool variables_only, PoolVector<BlockId>& last_def,
                              Buckets<BlockId>& more_defs) {
    Buckets<BlockId> uses;
    uses.reserve(program.values.size() / 2);
    PoolVector<BlockId> last_use(program.values.size(), no_block);
    for (const BlockId id : program.block_ids()) {
        const Block& block = program.blocks[id];
        const auto use = [&](ValueId value) {
            if (last_def[value] == id || last_use[value] == id || (variables_only && !program.values[value].variable))
                return;
            last_use[value] = id;
            uses.add(value, id);
        };
        for (const InstrId instr_id : program.instrs_of(block)) {
            const Instr& instr = program.instrs[instr_id];
            program.for_each_value(program.local_srcs(instr), use);
            program.for_each_value(program.defs(instr), [&](ValueId value) {
                if (last_def[value] != no_block && last_def[value] != id)
                    more_defs.add(value, last_def[value]);
                last_def[value] = id;
            });
        }
        for (const Edges edges : {Edges::Logical, Edges::Linear}) {
            for_each_phi_source(program, id, edges, [&](const Operand& src) { use(src.value); });
        }
    }
    uses.finish(program.values.size());
    more_defs.finish(program.values.size());
    return uses;
}

// The starts of two runs of blocks that end just before a given one, and can only be entered at their starts. These are
// the regions that a walk may jump over. Either is no_block if the run would be short.
struct Regions {
    BlockId far = no_block;
    BlockId near = no_block;
};

// The near start is the block's dominator. The far one is a further dominator within the same loop, chosen as in Myers,
// "An Applicative Random-Access Stack", so that a walk reaches any of them in a logarithmic number of jumps.
PoolVector<Regions> find_regions(const Program& program, Edges edges) {
    constexpr uint32_t shortest_region = 32;
    struct Open {
        BlockId block;
        uint32_t far; // in `open`
    };
    PoolVector<Regions> regions(program.blocks.size());
    PoolVector<Open> open{{BlockId(0), 0}}; // the blocks that dominate all that has followed them
    for (BlockId id{1}; id < program.blocks.size(); ++id) {
        const std::span<const BlockId> preds = program.preds_of(program.blocks[id], edges);
        if (preds.empty())
            continue;
        const auto in_ended_loop = [&](const Block& block) {
            return block.loop != no_block && program.blocks[block.loop].loop_end < id;
        };
        while (open.back().block > preds[0] || in_ended_loop(program.blocks[open.back().block]))
            open.pop_back();
        // A walk must go round the back edge too, so no jump leaves a header.
        if (program.blocks[id].loop == id) {
            open.push_back({id, uint32_t(open.size())});
            continue;
        }
        const auto near = uint32_t(open.size() - 1);
        const uint32_t middle = open[near].far;
        const uint32_t far = near - middle == middle - open[middle].far ? open[middle].far : near;
        const auto if_long = [&](BlockId start) { return id - start >= shortest_region ? start : no_block; };
        regions[id] = {far != near ? if_long(open[far].block) : no_block, if_long(open[near].block)};
        open.push_back({id, far});
    }
    return regions;
}

class LiveInSearch {
public:
    LiveInSearch(Program& program, bool variables_only)
        : program_(program), target_(*program.target), variables_only_(variables_only),
          last_def_(program.values.size(), no_block),
          uses_(exposed_uses(program, variables_only, last_def_, more_defs_)) {}

    void run() {
        if (!may_omit_live_through(program_))
            return search();
        for (const Edges edges : {Edges::Logical, Edges::Linear})
            regions_[unsigned(edges)] = find_regions(program_, edges);
        // The first search omits all that it can, to count what is live through each region. If that was no value in a
        // register, it is also the last.
        omitted_units_.resize(program_.blocks.size() + 1);
        counting_ = true;
        search();
        counting_ = false;
        if (banks_with_omissions_ == 0)
            return;
        // The second omits them only where that count overflows the bank.
        for (size_t id = 1; id < omitted_units_.size(); ++id)
            for (unsigned bank = 0; bank < max_banks; ++bank)
                omitted_units_[id][bank] += omitted_units_[id - 1][bank];
        for (unsigned bank = 0; bank < target_.banks.size(); ++bank)
            most_kept_[bank] = capacity(bank);
        // The counts can be too high, where the walk jumps over a block by two ways. If a bank overflows nowhere after
        // all, the spiller would not run for it, so the search is repeated with fewer omissions, and in the end none.
        for (uint32_t unsettled = 1; unsettled != 0;) {
            banks_with_omissions_ = 0;
            search();
            unsettled = banks_with_omissions_ & ~overfull_banks();
            for_each_bit(unsettled, [&](unsigned bank) { most_kept_[bank] *= 2; });
        }
    }

private:
    // A block's state. The first two name the last value that was found live into it, or defined in it, so they need no
    // clearing between values.
    struct Marks {
        ValueId live = no_value;
        ValueId defined = no_value;
        uint32_t count = 0;
    };

    uint32_t capacity(unsigned bank) const { return target_.banks[bank].size + target_.banks[bank].extra_count; }

    uint32_t overfull_banks() const {
        uint32_t banks = 0;
        for (const Block& block : program_.blocks) {
            const Counts live = live_in_counts(program_, block);
            for (unsigned bank = 0; bank < target_.banks.size(); ++bank)
                banks |= live[bank] > capacity(bank) ? 1U << bank : 0;
        }
        return banks;
    }

    // Whether the value is left out of the sets of the blocks between `first` and `end`. One in a register is
    // left out only where there are more than `overflow` times as many as may be kept.
    bool omits(ValueId value, BlockId first, BlockId end, uint32_t overflow) {
        if (first == no_block)
            return false;
        const RegisterClass& type = program_.class_of(value);
        const bool in_register = !variables_only_ && !target_.banks[type.bank].memory;
        if (in_register && (type.spill_class == no_class ||
                            (!counting_ && omitted_units_[first + 1][type.bank] <= overflow * most_kept_[type.bank])))
            return false;
        const auto any_within = [&](std::span<const BlockId> blocks) {
            const auto next = std::lower_bound(blocks.begin(), blocks.end(), first);
            return next != blocks.end() && *next < end;
        };
        if (any_within(uses_[value]) || any_within(more_defs_[value]) || any_within({&last_def_[value], 1}))
            return false;
        if (in_register && counting_) {
            omitted_units_[first + 1][type.bank] += type.size;
            omitted_units_[end][type.bank] -= type.size;
        }
        banks_with_omissions_ |= in_register ? 1U << type.bank : 0;
        return true;
    }

    // Where the walk goes on from a block that the value is live into.
    std::span<const BlockId> steps_back(ValueId value, BlockId block, Edges edges) {
        // Every omitted value is spilled, even those that would have fitted. A far jump passes over ordinary code, so
        // it is taken only where most of them must go anyway.
        constexpr uint32_t far_overflow = 3;
        if (const PoolVector<Regions>& regions = regions_[unsigned(edges)]; !regions.empty()) {
            if (omits(value, regions[block].far, block, far_overflow))
                return {&regions[block].far, 1};
            if (omits(value, regions[block].near, block, 1))
                return {&regions[block].near, 1};
        }
        return program_.preds_of(program_.blocks[block], edges);
    }

    // Appends to found_ the blocks that the value is live into. The new entries are also the work list.
    void explore(ValueId value) {
        if (last_def_[value] != no_block)
            marks_[last_def_[value]].defined = value;
        for (const BlockId block : more_defs_[value])
            marks_[block].defined = value;
        size_t next = found_.size();
        for (const BlockId block : uses_[value]) {
            marks_[block].live = value;
            found_.push_back(block);
        }
        const Edges edges = edges_of(program_, program_.values[value].type);
        for (; next < found_.size(); ++next) {
            const BlockId block = found_[next];
            ++marks_[block].count;
            for (const BlockId pred : steps_back(value, block, edges)) {
                if (marks_[pred].live != value && marks_[pred].defined != value) {
                    marks_[pred].live = value;
                    found_.push_back(pred);
                }
            }
        }
    }

    void search() {
        marks_.assign(program_.blocks.size(), {});
        found_.clear();
        found_.reserve(8 * program_.blocks.size());
        struct End {
            ValueId value;
            size_t end; // in found_
        };
        PoolVector<End> found_ends;
        for (const ValueId value : program_.value_ids()) {
            if (uses_[value].empty())
                continue;
            explore(value);
            found_ends.push_back({value, found_.size()});
        }
        // Turn the lists of blocks for each value into lists of values for each block, which come out ascending.
        uint32_t total = 0;
        for (const BlockId id : program_.block_ids()) {
            program_.blocks[id].live_in = {total, total};
            total += marks_[id].count;
        }
        program_.live.resize(total);
        size_t at = 0;
        for (const auto& [value, end] : found_ends)
            for (; at < end; ++at)
                program_.live[program_.blocks[found_[at]].live_in.end++] = value;
    }

    Program& program_;
    const Target& target_;
    bool variables_only_;
    PoolVector<BlockId> last_def_;
    Buckets<BlockId> more_defs_;
    Buckets<BlockId> uses_;
    PoolVector<Marks> marks_;
    PoolVector<BlockId> found_; // the blocks in which each value is live, value after value

    std::array<PoolVector<Regions>, 2> regions_;
    PoolVector<Counts> omitted_units_; // the units that could be omitted in each block; differences while counting_
    bool counting_ = false;
    uint32_t banks_with_omissions_ = 0; // a mask
    Counts most_kept_{}; // nothing is omitted where no more units than this could be
};

} // namespace

void compute_live_in(Program& program, bool variables_only) {
    LiveInSearch(program, variables_only).run();
}

} // namespace tepui::mir
