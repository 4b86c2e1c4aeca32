// Live-in sets come from walking back from each use to the defs, one value at a time ("path exploration", Brandner
// et al., Computing Liveness Sets for SSA-Form Programs). The cost is the size of the sets; nothing iterates.
//
// In a deep nest that size is quadratic, as each level's values pass through all the levels within. So in a large
// program the walk jumps over a region that neither reads nor writes the value, which is then *dormant* there: it is
// in no set within. That is harmless for variables and for slots. A register's value only sleeps where more pass
// through than its bank could hold; the spiller, which then has to run, finds it gone and reloads it afterwards.
#include "compiler/mir/analysis/liveness.h"

namespace tepui::mir {
namespace {

// Lists, for each value, the blocks that read it before they define it.
Buckets<BlockId> exposed_uses(const Program& program, bool variables_only, std::vector<BlockId>& last_def,
                              Buckets<BlockId>& more_defs) {
    Buckets<BlockId> uses;
    std::vector<BlockId> last_use(program.values.size(), none);
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        const Block& block = program.blocks[id];
        const auto use = [&](ValueId value) {
            if (last_def[value] == id || last_use[value] == id || (variables_only && !program.values[value].variable))
                return;
            last_use[value] = id;
            uses.add(value, id);
        };
        for (const InstrId instr_id : program.instrs_of(block)) {
            const Instr& instr = program.instrs[instr_id];
            if (instr.opcode != pseudo::Phi)
                program.for_each_value(program.srcs(instr), use);
            program.for_each_value(program.defs(instr), [&](ValueId value) {
                if (last_def[value] != none && last_def[value] != id)
                    more_defs.add(value, last_def[value]);
                last_def[value] = id;
            });
        }
        for (const Edges edges : {Edges::Logical, Edges::Linear}) {
            const BlockId next = block.successors(edges)[0];
            if (next == none)
                continue;
            const Block& succ = program.blocks[next];
            const uint32_t phis_end = body_begin(program, succ);
            for (uint32_t position = succ.instrs.begin; position < phis_end; ++position) {
                const Instr& phi = program.instrs[program.order[position]];
                if (edges_of(program, program.defs(phi)[0].type) == edges)
                    program.for_each_value(program.srcs(phi).subspan(pred_index(program, succ, edges, id), 1), use);
            }
        }
    }
    uses.finish(program.values.size());
    more_defs.finish(program.values.size());
    return uses;
}

// For each block, the start of a long run of blocks just before it that can only be entered at that start; or none.
std::vector<BlockId> find_regions(const Program& program, Edges edges) {
    constexpr uint32_t shortest_region = 32;
    std::vector<BlockId> starts(program.blocks.size(), none);
    std::vector<BlockId> open{0}; // the blocks that dominate all that has followed them
    for (BlockId id = 1; id < program.blocks.size(); ++id) {
        const std::span<const BlockId> preds = program.preds_of(program.blocks[id], edges);
        if (preds.empty())
            continue;
        const auto in_ended_loop = [&](const Block& block) {
            return block.loop != none && program.blocks[block.loop].loop_end < id;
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
          last_def_(program.values.size(), none), uses_(exposed_uses(program, variables_only, last_def_, more_defs_)) {}

    void run() {
        if (!may_have_dormant_values(program_))
            return search();
        for (const Edges edges : {Edges::Logical, Edges::Linear})
            regions_[unsigned(edges)] = find_regions(program_, edges);
        // First let everything sleep, to count what passes through each region.
        sleepers_.resize(program_.blocks.size() + 1);
        counting_ = true;
        search();
        counting_ = false;
        if (drowsy_banks_ == 0)
            return;
        for (size_t id = 1; id < sleepers_.size(); ++id)
            for (unsigned bank = 0; bank < max_banks; ++bank)
                sleepers_[id][bank] += sleepers_[id - 1][bank];
        drowsy_banks_ = 0;
        search();
        // The counts can be too high beside a break, so make sure that the spiller will run.
        wakeful_banks_ = drowsy_banks_ & ~overfull_banks();
        if (wakeful_banks_ != 0)
            search();
    }

private:
    struct Marks {
        ValueId live = none;
        ValueId defined = none;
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

    // Whether the value is to be dormant in the blocks between `first` and `end`.
    bool sleeps(ValueId value, BlockId first, BlockId end) {
        const auto any_within = [&](std::span<const BlockId> blocks) {
            const auto next = std::lower_bound(blocks.begin(), blocks.end(), first);
            return next != blocks.end() && *next < end;
        };
        if (any_within(uses_[value]) || any_within(more_defs_[value]) || any_within({&last_def_[value], 1}))
            return false;
        const RegisterClass& type = program_.class_of(value);
        if (variables_only_ || target_.banks[type.bank].memory)
            return true;
        if (type.spill_class == no_class || (wakeful_banks_ >> type.bank & 1) != 0)
            return false;
        if (counting_) {
            sleepers_[first + 1][type.bank] += type.size;
            sleepers_[end][type.bank] -= type.size;
        } else if (sleepers_[first + 1][type.bank] <= capacity(type.bank)) {
            return false;
        }
        drowsy_banks_ |= 1U << type.bank;
        return true;
    }

    void explore(ValueId value) {
        if (last_def_[value] != none)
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
            const bool jumps = !regions.empty() && regions[block] != none && sleeps(value, regions[block], block);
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
        std::vector<std::array<uint32_t, 2>> found_ends;
        for (ValueId value = 0; value < program_.values.size(); ++value) {
            if (uses_[value].empty())
                continue;
            explore(value);
            found_ends.push_back({value, uint32_t(found_.size())});
        }
        uint32_t total = 0;
        for (BlockId id = 0; id < program_.blocks.size(); ++id) {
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
    std::vector<Counts> sleepers_; // the registers that could sleep in each block; differences while counting_
    bool counting_ = false;
    uint32_t drowsy_banks_ = 0; // in which some value sleeps
    uint32_t wakeful_banks_ = 0; // in which none may
};

} // namespace

void compute_live_in(Program& program, bool variables_only) {
    LiveInSearch(program, variables_only).run();
}

} // namespace tepui::mir
