// Computes the values that are live into each block, by walking back from each use to the defs, one value at a time
// ("path exploration" in Brandner et al., "Computing Liveness Sets for SSA-Form Programs"). A value may have several
// defs, so this also serves variables and spilled programs. The cost is the size of the sets, and nothing iterates.
//
// In a deep nest that size is quadratic, as each level's values are live through all the levels within. So in a large
// program the walk jumps over a region that neither reads nor writes the value, and the value is *omitted* from the
// sets inside. That is harmless for variables and for spill slots. A value in a register is omitted only where more are
// live through than its bank could hold. The spiller then has to run, finds the value gone, and reloads it afterwards.
#include "compiler/mir/analysis/liveness.h"

namespace tepui::mir {
namespace {

// Lists, for each value, the blocks that read it before they define it.
Buckets<BlockId> exposed_uses(const Program& program, bool variables_only, std::vector<BlockId>& last_def,
                              Buckets<BlockId>& more_defs) {
    Buckets<BlockId> uses;
    std::vector<BlockId> last_use(program.values.size(), no_block);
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

// For each block, finds the start of a long run of blocks just before it that can only be entered at that start, or
// gives no_block. These are the regions that a walk may jump over.
std::vector<BlockId> find_regions(const Program& program, Edges edges) {
    constexpr uint32_t shortest_region = 32;
    std::vector<BlockId> starts(program.blocks.size(), no_block);
    std::vector<BlockId> open{BlockId(0)}; // the blocks that dominate all that has followed them
    for (BlockId id{1}; id < program.blocks.size(); ++id) {
        const std::span<const BlockId> preds = program.preds_of(program.blocks[id], edges);
        if (preds.empty())
            continue;
        const auto in_ended_loop = [&](const Block& block) {
            return block.loop != no_block && program.blocks[block.loop].loop_end < id;
        };
        while (open.back() > preds[0] || in_ended_loop(program.blocks[open.back()]))
            open.pop_back();
        if (id - open.back() >= shortest_region && program.blocks[id].loop != id)
            starts[id] = open.back();
        open.push_back(id);
    }
    return starts;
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
        banks_with_omissions_ = 0;
        search();
        // The counts can be too high beside a break. If a bank overflows nowhere after all, the spiller would not run
        // for it, so a third search keeps its sets exact.
        exact_banks_ = banks_with_omissions_ & ~overfull_banks();
        if (exact_banks_ != 0)
            search();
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

    // Whether the value is left out of the sets of the blocks between `first` and `end`.
    bool omits(ValueId value, BlockId first, BlockId end) {
        const auto any_within = [&](std::span<const BlockId> blocks) {
            const auto next = std::lower_bound(blocks.begin(), blocks.end(), first);
            return next != blocks.end() && *next < end;
        };
        if (any_within(uses_[value]) || any_within(more_defs_[value]) || any_within({&last_def_[value], 1}))
            return false;
        const RegisterClass& type = program_.class_of(value);
        if (variables_only_ || target_.banks[type.bank].memory)
            return true;
        if (type.spill_class == no_class || (exact_banks_ >> type.bank & 1) != 0)
            return false;
        if (counting_) {
            omitted_units_[first + 1][type.bank] += type.size;
            omitted_units_[end][type.bank] -= type.size;
        } else if (omitted_units_[first + 1][type.bank] <= capacity(type.bank)) {
            return false;
        }
        banks_with_omissions_ |= 1U << type.bank;
        return true;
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
        const std::vector<BlockId>& regions = regions_[unsigned(edges)];
        for (; next < found_.size(); ++next) {
            const BlockId block = found_[next];
            ++marks_[block].count;
            const bool jumps = !regions.empty() && regions[block] != no_block && omits(value, regions[block], block);
            for (const BlockId pred :
                 jumps ? std::span(&regions[block], 1) : program_.preds_of(program_.blocks[block], edges)) {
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
        std::vector<std::pair<ValueId, size_t>> found_ends;
        for (const ValueId value : program_.value_ids()) {
            if (uses_[value].empty())
                continue;
            explore(value);
            found_ends.emplace_back(value, found_.size());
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
    std::vector<BlockId> last_def_;
    Buckets<BlockId> more_defs_;
    Buckets<BlockId> uses_;
    std::vector<Marks> marks_;
    std::vector<BlockId> found_; // the blocks in which each value is live, value after value

    std::array<std::vector<BlockId>, 2> regions_;
    std::vector<Counts> omitted_units_; // the units that could be omitted in each block; differences while counting_
    bool counting_ = false;
    uint32_t banks_with_omissions_ = 0; // a mask
    uint32_t exact_banks_ = 0; // a mask of those in which nothing may be omitted
};

} // namespace

void compute_live_in(Program& program, bool variables_only) {
    LiveInSearch(program, variables_only).run();
}

} // namespace tepui::mir
