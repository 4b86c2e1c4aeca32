// Joins values into webs, and webs into rows, wherever their live spans do not overlap. Spans are kept latest first
// while this runs and joins are made in program order, so a join only walks the ends of its lists. One that would
// have to walk far is given up, which keeps the cost linear.
#include "compiler/mir/allocation/webs.h"

namespace tepui::mir {
namespace {

class Coalescer {
public:
    Coalescer(const Program& program, uint32_t banks, Webs& out) : program_(program), banks_(banks), out_(out) {}

    void run() {
        out_.webs.resize(program_.values.size());
        out_.ends.resize(program_.values.size());
        out_.spans.reserve(program_.values.size() + program_.values.size() / 2);
        for (ValueId value = 0; value < program_.values.size(); ++value) {
            out_.webs[value].parent = value;
            out_.webs[value].extra = program_.values[value].extra;
        }
        for (BlockId id = 0; id < program_.blocks.size(); ++id)
            add_spans(id);
        for (BlockId id = 0; id < program_.blocks.size(); ++id)
            join_block(id);
        const auto deeper = [](const TupleUse& a, const TupleUse& b) { return a.loop_depth > b.loop_depth; };
        if (!std::is_sorted(tuples_.begin(), tuples_.end(), deeper))
            std::stable_sort(tuples_.begin(), tuples_.end(), deeper);
        for (const TupleUse& use : tuples_)
            join_tuple(use);
        for (const TupleUse& use : wishes_)
            join_tuple(use);
        for (const InstrId copy : copies_)
            for (unsigned i = 0; i < program_.instrs[copy].def_count; ++i)
                join(program_.defs(program_.instrs[copy])[i].value, program_.srcs(program_.instrs[copy])[i].value);
        for (Web& web : out_.webs)
            reverse(web.spans);
    }

private:
    static constexpr uint32_t longest_walk = 512;
    static constexpr uint32_t widest_row = 16; // unless one tuple is wider

    struct TupleUse {
        uint32_t operand;
        uint32_t position;
        uint32_t loop_depth;
        uint32_t count;
        bool wish; // not a tuple but `count` operands of spill code, whose slots are neighbours
    };

    const Instr& instr_at(uint32_t position) const { return program_.instrs[program_.order[position]]; }
    bool wanted(ClassId type) const { return (banks_ >> program_.target->classes[type].bank & 1) != 0; }

    // Spans.

    void open(ValueId value, uint32_t start, uint32_t end) {
        out_.webs[value].spans = out_.add_span(start, end, out_.webs[value].spans);
        out_.ends[value] = end;
    }

    void extend(ValueId value, uint32_t end) {
        if (out_.ends[value] < end)
            out_.spans[out_.webs[value].spans].end = out_.ends[value] = end;
    }

    void add_operand(const Instr& instr, const Operand& operand, uint32_t position, uint32_t depth) {
        if (operand.has(Operand::Ordinary) || operand.count > 1)
            program_.for_each_value({&operand, 1}, [&](ValueId value) { out_.webs[value].extra = 0; });
        if (operand.count <= 1)
            return;
        const auto index = uint32_t(&operand - program_.operands.data());
        tuples_.push_back({index, position, depth, operand.count, false});
        if (index >= instr.first_operand + instr.def_count)
            note_repeat(operand, index);
    }

    // Neighbouring slots can be moved in one access if their registers are neighbours too.
    void add_wishes(const Instr& instr, uint32_t position) {
        const uint32_t registers = instr.first_operand + (instr.opcode == pseudo::Spill ? instr.def_count : 0);
        const Operand* slots =
            &program_.operands[instr.first_operand + (instr.opcode == pseudo::Spill ? 0 : instr.def_count)];
        const ClassId type = program_.operands[registers].type;
        if (!wanted(type) || !program_.target->bank_of(slots[0].type).memory ||
            !program_.target->bank_of(type).spill_vectors)
            return;
        for (uint32_t first = 0, end = 1; first < instr.src_count; first = end++) {
            const uint32_t size = program_.target->classes[slots[first].type].size;
            while (end < instr.src_count && slots[end].type == slots[first].type &&
                   slots[end].reg == slots[end - 1].reg + size)
                ++end;
            if (end - first > 1)
                wishes_.push_back({registers + first, position, 0, end - first, true});
        }
    }

    ValueId value_of(const TupleUse& use, unsigned index) const {
        return use.wish ? ValueId(program_.operands[use.operand + index].value)
                        : program_.value_at(program_.operands[use.operand], index);
    }

    void note_repeat(const Operand& tuple, uint32_t index) {
        if (last_tuple_.empty()) {
            last_tuple_.assign(program_.values.size(), none);
            out_.repeated.resize(program_.operands.size());
        }
        uint32_t previous = none;
        program_.for_each_value({&tuple, 1},
                                [&](ValueId value) { previous = std::exchange(last_tuple_[value], index); });
        bool same = previous != none && program_.operands[previous].count == tuple.count;
        for (unsigned i = 0; same && i < tuple.count; ++i)
            same = program_.value_at(program_.operands[previous], i) == program_.value_at(tuple, i);
        if (same)
            out_.repeated[previous] = 1;
    }

    void add_spans(BlockId id) {
        const Block& block = program_.blocks[id];
        const uint32_t start = read_time(block.instrs.begin);
        // A slot keeps its contents where it is dormant, so it gets one span without gaps.
        if (may_have_dormant_values(program_))
            for (const ValueId value : program_.live_in(block))
                if (wanted(program_.values[value].type) && program_.target->bank_of(program_.values[value].type).memory)
                    extend(value, start);
        if (block.instrs.size() == 0)
            return;
        for (const ValueId value : program_.live_in(block)) {
            const ClassId type = program_.values[value].type;
            if (!wanted(type))
                continue;
            if (out_.webs[value].spans != none && out_.ends[value] >= graph_end_[unsigned(edges_of(program_, type))])
                extend(value, start + 1);
            else
                open(value, start, start + 1);
        }
        for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position) {
            const Instr& instr = instr_at(position);
            if (instr.opcode == pseudo::Spill || instr.opcode == pseudo::Reload)
                add_wishes(instr, position);
            for (const Operand& src : program_.srcs(instr).first(instr.opcode == pseudo::Phi ? 0 : instr.src_count)) {
                if (!src.is_register() || !wanted(src.type))
                    continue;
                const uint32_t end = write_time(position) + (src.has(Operand::LateKill) ? 1 : 0);
                program_.for_each_value({&src, 1}, [&](ValueId value) { extend(value, end); });
                add_operand(instr, src, position, block.loop_depth);
            }
            for (const Operand& def : program_.defs(instr)) {
                if (!def.is_register() || !wanted(def.type))
                    continue;
                const bool early = def.has(Operand::EarlyClobber) && !def.has(Operand::Tied);
                const uint32_t from = instr.opcode == pseudo::Phi ? start
                                      : early                     ? read_time(position)
                                                                  : write_time(position);
                program_.for_each_value({&def, 1}, [&](ValueId value) { open(value, from, write_time(position) + 1); });
                add_operand(instr, def, position, block.loop_depth);
            }
        }
        for_each_live_out(program_, id, [&](ValueId value) {
            if (wanted(program_.values[value].type))
                extend(value, read_time(block.instrs.end));
        });
        for (const Edges edges : {Edges::Logical, Edges::Linear})
            if (block.in(edges))
                graph_end_[unsigned(edges)] = read_time(block.instrs.end);
    }

    bool overlap(uint32_t a, uint32_t b) const {
        for (uint32_t steps = 0; a != none && b != none; ++steps) {
            const Span& x = out_.spans[a];
            const Span& y = out_.spans[b];
            if (steps == longest_walk || (x.start < y.end && y.start < x.end))
                return true;
            (x.start > y.start ? a : b) = x.start > y.start ? x.next : y.next;
        }
        return false;
    }

    uint32_t merge(uint32_t a, uint32_t b) {
        uint32_t head = none;
        uint32_t last = none;
        const auto link = [&](uint32_t span) { (last == none ? head : out_.spans[last].next) = span; };
        for (bool done = false; !done;) {
            done = a == none || b == none;
            uint32_t& later = a == none || (b != none && out_.spans[b].start > out_.spans[a].start) ? b : a;
            const uint32_t span = later;
            if (span == none)
                break;
            later = out_.spans[span].next;
            if (last != none && out_.spans[last].start == out_.spans[span].end) {
                out_.spans[last].start = out_.spans[span].start;
                link(later);
            } else {
                link(span);
                last = span;
            }
        }
        return head;
    }

    void reverse(uint32_t& head) {
        uint32_t reversed = none;
        while (head != none)
            reversed = std::exchange(head, std::exchange(out_.spans[head].next, reversed));
        head = reversed;
    }

    // Webs.

    void unite(uint32_t into, uint32_t from) {
        out_.webs[into].spans = merge(out_.webs[into].spans, std::exchange(out_.webs[from].spans, none));
        out_.webs[into].extra &= out_.webs[from].extra;
        out_.webs[from].parent = into;
    }

    void join(ValueId a, ValueId b) {
        if (a == no_value || b == no_value || !wanted(program_.values[a].type))
            return;
        uint32_t into = out_.find(a);
        uint32_t from = out_.find(b);
        if (out_.webs[into].row == none)
            std::swap(into, from);
        if (into != from && out_.webs[from].row == none && !overlap(out_.webs[into].spans, out_.webs[from].spans))
            unite(into, from);
    }

    // Back edges first: their copies would run in every iteration.
    void join_phis(const Block& block) {
        const uint32_t end = body_begin(program_, block);
        for (uint32_t position = block.instrs.begin; position < end; ++position) {
            const Instr& phi = instr_at(position);
            for (unsigned i = phi.src_count; i-- > 0;)
                join(program_.defs(phi)[0].value, program_.srcs(phi)[i].value);
        }
    }

    void join_block(BlockId id) {
        const Block& block = program_.blocks[id];
        if (block.loop != id)
            join_phis(block);
        for (const InstrId instr_id : program_.instrs_of(block)) {
            const Instr& instr = program_.instrs[instr_id];
            if (instr.opcode == pseudo::Copy)
                copies_.push_back(instr_id);
            for (const Operand& def : program_.defs(instr))
                for (unsigned i = 0; def.has(Operand::Tied) && i < def.count; ++i)
                    join(program_.value_at(def, i), program_.value_at(program_.srcs(instr)[def.tie], i));
        }
        for (BlockId loop = block.loop; loop != none && program_.blocks[loop].loop_end == id;
             loop = program_.blocks[loop].outer_loop)
            join_phis(program_.blocks[loop]);
    }

    // Rows. An offset is the lane, in the row that is joined, of the first lane of what joins it.

    uint32_t lane_at(const Row& row, int32_t lane) const {
        return lane < 0 || uint32_t(lane) >= row.lanes.size() ? none : out_.lanes[row.lanes.begin + lane];
    }

    uint32_t residue_at(const Row& part, int32_t offset) const {
        return uint32_t(part.residue - offset * program_.target->classes[part.type].size) & (part.alignment - 1U);
    }

    bool can_absorb(const Row& row, const Row& part, int32_t offset) const {
        const int32_t width = std::max<int32_t>(row.lanes.size(), offset + part.lanes.size()) - std::min(0, offset);
        if (uint32_t(width) > std::max({widest_row, row.lanes.size(), part.lanes.size()}))
            return false;
        if (((residue_at(part, offset) ^ row.residue) & (std::min(row.alignment, part.alignment) - 1U)) != 0)
            return false;
        for (uint32_t lane = 0; lane < part.lanes.size(); ++lane) {
            const uint32_t a = lane_at(row, offset + int32_t(lane));
            const uint32_t b = lane_at(part, int32_t(lane));
            if (a != none && b != none && overlap(out_.webs[a].spans, out_.webs[b].spans))
                return false;
        }
        return true;
    }

    // Returns how far the row's own lanes moved up.
    int32_t absorb(uint32_t id, const Row part, int32_t offset) {
        Row& row = out_.rows[id];
        if (part.alignment > row.alignment) {
            row.alignment = part.alignment;
            row.residue = uint8_t(residue_at(part, offset));
        }
        const int32_t shift = std::max(0, -offset);
        const uint32_t width = std::max<int32_t>(row.lanes.size(), offset + part.lanes.size()) + shift;
        if (width != row.lanes.size()) {
            const auto begin = uint32_t(out_.lanes.size());
            for (int32_t lane = 0; lane < int32_t(width); ++lane)
                out_.lanes.push_back(lane_at(row, lane - shift));
            row.lanes = {begin, begin + width};
            row.residue = uint8_t(residue_at(row, shift));
        }
        for (uint32_t lane = 0; lane < part.lanes.size(); ++lane) {
            const uint32_t web = lane_at(part, int32_t(lane));
            uint32_t& slot = out_.lanes[row.lanes.begin + offset + shift + lane];
            if (slot == none)
                slot = web;
            else if (web != none)
                unite(slot, web);
        }
        for (uint32_t lane = 0; lane < width; ++lane) {
            if (const uint32_t web = lane_at(row, int32_t(lane)); web != none) {
                out_.webs[web].row = id;
                out_.webs[web].lane = uint16_t(lane);
            }
        }
        return shift;
    }

    // The tuple as a row without webs: only its width and alignment.
    Row outline(const TupleUse& use) {
        Operand tuple = program_.operands[use.operand];
        tuple.count = uint8_t(use.count);
        const auto begin = uint32_t(out_.lanes.size());
        out_.lanes.resize(begin + tuple.count, none);
        return {{begin, begin + tuple.count}, tuple.type, uint8_t(alignment_of(*program_.target, tuple)), 0};
    }

    Row single(uint32_t web, ClassId type) {
        out_.lanes.push_back(web);
        return {{uint32_t(out_.lanes.size() - 1), uint32_t(out_.lanes.size())}, type, 1, 0};
    }

    // How many of the tuple's values are in the row at this offset, or 0 if another value is in the way.
    uint32_t matches(const TupleUse& use, const Row& shape, uint32_t id, int32_t offset) {
        const uint32_t moment = out_.add_span(read_time(use.position), write_time(use.position), none);
        uint32_t count = 0;
        bool blocked = !can_absorb(out_.rows[id], shape, offset);
        for (unsigned i = 0; i < use.count && !blocked; ++i) {
            const ValueId value = value_of(use, i);
            const uint32_t there = lane_at(out_.rows[id], offset + int32_t(i));
            if (value == no_value || there == none)
                continue;
            if (out_.find(value) == there)
                ++count;
            else
                blocked = overlap(out_.webs[there].spans, moment);
        }
        out_.spans.pop_back();
        return blocked ? 0 : count;
    }

    void join_tuple(const TupleUse& use) {
        const Row shape = outline(use);
        uint32_t id = none;
        int32_t offset = 0;
        uint32_t best = 0;
        for (unsigned i = 0; i < use.count && best < use.count - i; ++i) {
            const ValueId value = value_of(use, i);
            if (value == no_value || out_.of(value).row == none)
                continue;
            const Web web = out_.of(value);
            if (const uint32_t count = matches(use, shape, web.row, web.lane - int32_t(i)); count > best) {
                best = count;
                id = web.row;
                offset = web.lane - int32_t(i);
            }
        }
        if (id == none) {
            id = uint32_t(out_.rows.size());
            out_.rows.push_back(shape);
        } else {
            offset += absorb(id, shape, offset);
        }
        for (unsigned i = 0; i < use.count; ++i)
            if (const ValueId value = value_of(use, i); value != no_value)
                offset += join_lane(use, id, offset + int32_t(i), out_.find(value));
    }

    // Puts the web, with the row that it is in, at a lane; failing that, keeps the lane free for a copy.
    int32_t join_lane(const TupleUse& use, uint32_t id, int32_t lane, uint32_t web) {
        const ClassId type = out_.rows[id].type;
        const Web state = out_.webs[web];
        if (state.row == id && state.lane == lane)
            return 0;
        if (state.row != id) {
            const Row part = state.row == none ? single(web, type) : out_.rows[state.row];
            if (can_absorb(out_.rows[id], part, lane - state.lane))
                return absorb(id, part, lane - state.lane);
        }
        if (use.wish)
            return 0;
        const auto holder = uint32_t(out_.webs.size());
        out_.webs.push_back({holder, out_.add_span(read_time(use.position), write_time(use.position), none)});
        const Row part = single(holder, type);
        return can_absorb(out_.rows[id], part, lane) ? absorb(id, part, lane) : 0;
    }

    const Program& program_;
    uint32_t banks_;
    Webs& out_;
    std::array<uint32_t, 2> graph_end_{}; // by Edges: the end of the last block with code in that graph
    std::vector<TupleUse> tuples_;
    std::vector<TupleUse> wishes_;
    std::vector<InstrId> copies_;
    std::vector<uint32_t> last_tuple_;
};

} // namespace

Webs coalesce(const Program& program, uint32_t banks) {
    Webs webs;
    Coalescer(program, banks, webs).run();
    return webs;
}

} // namespace tepui::mir
