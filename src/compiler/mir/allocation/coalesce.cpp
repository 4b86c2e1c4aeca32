// Joins values into bundles, and bundles into merge sets, wherever their live ranges do not overlap. That is aggressive
// coalescing, and it is safe because it changes nothing in the program: the allocator may split any bundle again.
//
// The affinities are taken in order of what a move would cost: phis and ties, then tuples from the innermost loop
// outwards, then batches of spill code, and last copies. It needs liveness.
//
// While this runs, lists of segments are kept latest first and most joins are made in program order, so a join walks
// only the fronts of its lists. One that would have to walk far is given up, which keeps the cost linear.
#include "compiler/mir/allocation/bundles.h"

namespace tepui::mir {
namespace {

class Coalescer {
public:
    Coalescer(const Program& program, uint32_t banks, Bundles& out) : program_(program), out_(out) {
        for (size_t type = 0; type < program.target->classes.size(); ++type)
            wanted_classes_ |= uint64_t{banks >> program.target->classes[type].bank & 1} << type;
    }

    void run() {
        const size_t values = program_.values.size();
        // There is room for the placeholders, and for the allocator's reservations.
        out_.bundles.reserve(values + values / 4);
        out_.segments.reserve(3 * values);
        out_.elements.reserve(2 * program_.components.size());
        out_.constrained.reserve(program_.order.size() / 4);
        tuples_.reserve(program_.components.size() / 4);
        out_.sets.reserve(tuples_.capacity());
        out_.ends.resize(values);
        for (const ValueId value : program_.value_ids())
            out_.bundles.push_back({.parent = value, .extra = program_.values[value].extra});
        for (const BlockId id : program_.block_ids())
            add_segments(id);
        for (const BlockId id : program_.block_ids())
            join_block(id);
        const auto deeper = [](const TupleUse& a, const TupleUse& b) { return a.loop_depth > b.loop_depth; };
        if (!std::is_sorted(tuples_.begin(), tuples_.end(), deeper))
            std::stable_sort(tuples_.begin(), tuples_.end(), deeper);
        for (const TupleUse& use : tuples_)
            join_tuple(use);
        for (const TupleUse& use : spill_runs_)
            join_tuple(use);
        for (const InstrId copy : copies_)
            for (unsigned i = 0; i < program_.instrs[copy].def_count; ++i)
                join(program_.defs(program_.instrs[copy])[i].value, program_.srcs(program_.instrs[copy])[i].value);
        for (Bundle& bundle : out_.bundles)
            reverse(bundle.segments);
    }

private:
    static constexpr uint32_t longest_walk = 512;
    static constexpr uint32_t widest_set = 16; // unless one tuple is wider

    struct TupleUse {
        uint32_t operand;
        uint32_t position;
        uint32_t loop_depth;
        uint32_t count;
        bool is_spill_run; // not a tuple, but `count` operands of spill code whose slots are neighbours
    };

    bool wanted(ClassId type) const { return (wanted_classes_ >> type & 1) != 0; }

    // Live ranges.

    void open(ValueId value, uint32_t start, uint32_t end) {
        out_.bundles[value].segments = out_.add_segment(start, end, out_.bundles[value].segments);
        out_.ends[value] = end;
    }

    void extend(ValueId value, uint32_t end) {
        if (out_.ends[value] < end)
            out_.segments[out_.bundles[value].segments].end = out_.ends[value] = end;
    }

    // Notes a tuple for join_tuple(). No value of a tuple can be in an extra register.
    void add_operand(const Instr& instr, const Operand& operand, uint32_t position, uint32_t depth) {
        if (operand.count <= 1)
            return;
        program_.for_each_value({&operand, 1}, [&](ValueId value) { out_.bundles[value].extra = 0; });
        const auto index = uint32_t(&operand - program_.operands.data());
        tuples_.push_back({index, position, depth, operand.count, false});
        if (index >= instr.first_operand + instr.def_count)
            note_repeat(operand, index);
    }

    // Neighbouring slots can be moved in one access if their registers are neighbours too.
    void add_spill_runs(const Instr& instr, uint32_t position) {
        const uint32_t registers = instr.first_operand + (instr.opcode == pseudo::Spill ? instr.def_count : 0);
        const Operand* slots =
            &program_.operands[instr.first_operand + (instr.opcode == pseudo::Spill ? 0 : instr.def_count)];
        const ClassId type = program_.operands[registers].type;
        if (!wanted(type) || !program_.target->bank_of(type).spill_vectors)
            return;
        for (uint32_t first = 0, end = 1; first < instr.src_count; first = end++) {
            const uint32_t size = program_.target->classes[slots[first].type].size;
            while (end < instr.src_count && slots[end].type == slots[first].type &&
                   slots[end].reg == slots[end - 1].reg + size)
                ++end;
            if (end - first > 1)
                spill_runs_.push_back({registers + first, position, 0, end - first, true});
        }
    }

    ValueId value_of(const TupleUse& use, unsigned index) const {
        return use.is_spill_run ? program_.operands[use.operand + index].value
                                : program_.value_at(program_.operands[use.operand], index);
    }

    // Marks the previous tuple of these values if this one is the same. The allocator then moves the values into place
    // once, and does not copy them for each use.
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

    // The general case of an instruction's part in the live ranges.
    void add_constrained(const Block& block, const Instr& instr, uint32_t position) {
        if (instr.opcode != pseudo::Phi)
            out_.constrained.push_back(position);
        if (instr.opcode == pseudo::Spill || instr.opcode == pseudo::Reload)
            add_spill_runs(instr, position);
        for (const Operand& src : program_.local_srcs(instr)) {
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
            const uint32_t from = instr.opcode == pseudo::Phi ? read_time(block.instrs.begin)
                                  : early                     ? read_time(position)
                                                              : write_time(position);
            program_.for_each_value({&def, 1}, [&](ValueId value) { open(value, from, write_time(position) + 1); });
            add_operand(instr, def, position, block.loop_depth);
        }
    }

    // Adds a block's part of each live range.
    void add_segments(BlockId id) {
        const Block& block = program_.blocks[id];
        const uint32_t start = read_time(block.instrs.begin);
        // A slot keeps its contents where the live sets omit it, so it gets one segment without gaps.
        if (may_omit_live_through(program_))
            for (const ValueId value : program_.live_in(block))
                if (wanted(program_.values[value].type) && program_.target->bank_of(program_.values[value].type).memory)
                    extend(value, start);
        if (block.instrs.size() == 0)
            return;
        for (const ValueId value : program_.live_in(block)) {
            const ClassId type = program_.values[value].type;
            if (!wanted(type))
                continue;
            // A value that was live to the end of the previous block of its graph goes on in the same segment.
            if (out_.bundles[value].segments != none &&
                out_.ends[value] >= graph_end_[unsigned(edges_of(program_, type))])
                extend(value, start + 1);
            else
                open(value, start, start + 1);
        }
        for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position) {
            const Instr& instr = program_.instr_at(position);
            if (instr.is_pseudo() || has_constraints(program_.operands_of(instr))) {
                add_constrained(block, instr, position);
                continue;
            }
            for (const Operand& src : program_.srcs(instr))
                if (src.is_register() && src.value != no_value && wanted(src.type))
                    extend(src.value, write_time(position));
            for (const Operand& def : program_.defs(instr))
                if (def.is_register() && wanted(def.type))
                    open(def.value, write_time(position), write_time(position) + 1);
        }
        for_each_live_out(program_, id, [&](ValueId value) {
            if (wanted(program_.values[value].type))
                extend(value, read_time(block.instrs.end));
        });
        for (const Edges edges : {Edges::Logical, Edges::Linear})
            if (block.in(edges))
                graph_end_[unsigned(edges)] = read_time(block.instrs.end);
    }

    // Whether two lists of segments overlap. It also says so if it gives up.
    bool overlap(uint32_t a, uint32_t b) const {
        for (uint32_t steps = 0; a != none && b != none; ++steps) {
            const Segment& x = out_.segments[a];
            const Segment& y = out_.segments[b];
            if (steps == longest_walk || (x.start < y.end && y.start < x.end))
                return true;
            (x.start > y.start ? a : b) = x.start > y.start ? x.next : y.next;
        }
        return false;
    }

    // Merges two lists that do not overlap, and fuses the segments that touch.
    uint32_t merge(uint32_t a, uint32_t b) {
        uint32_t head = none;
        uint32_t last = none;
        const auto link = [&](uint32_t segment) { (last == none ? head : out_.segments[last].next) = segment; };
        for (bool done = false; !done;) {
            done = a == none || b == none;
            uint32_t& later = a == none || (b != none && out_.segments[b].start > out_.segments[a].start) ? b : a;
            const uint32_t segment = later;
            if (segment == none)
                break;
            later = out_.segments[segment].next;
            if (last != none && out_.segments[last].start == out_.segments[segment].end) {
                out_.segments[last].start = out_.segments[segment].start;
                link(later);
            } else {
                link(segment);
                last = segment;
            }
        }
        return head;
    }

    void reverse(uint32_t& head) {
        uint32_t reversed = none;
        while (head != none)
            reversed = std::exchange(head, std::exchange(out_.segments[head].next, reversed));
        head = reversed;
    }

    // Bundles.

    void unite(uint32_t into, uint32_t from) {
        out_.bundles[into].segments =
            merge(out_.bundles[into].segments, std::exchange(out_.bundles[from].segments, none));
        out_.bundles[into].extra &= out_.bundles[from].extra;
        out_.bundles[from].parent = into;
    }

    // Puts two values into one bundle, unless they interfere or both have a place in a merge set already.
    void join(ValueId a, ValueId b) {
        if (a == no_value || b == no_value || !wanted(program_.values[a].type))
            return;
        uint32_t into = out_.find(a);
        uint32_t from = out_.find(b);
        if (out_.bundles[into].set == none)
            std::swap(into, from);
        if (into != from && out_.bundles[from].set == none &&
            !overlap(out_.bundles[into].segments, out_.bundles[from].segments))
            unite(into, from);
    }

    // Back edges first: their copies would run in every iteration.
    void join_phis(const Block& block) {
        for (const InstrId id : phis_of(program_, block)) {
            const Instr& phi = program_.instrs[id];
            for (unsigned i = phi.src_count; i-- > 0;)
                join(program_.defs(phi)[0].value, program_.srcs(phi)[i].value);
        }
    }

    void join_block(BlockId id) {
        const Block& block = program_.blocks[id];
        // A loop's phis are joined at its end, when the bundles of the values on its back edge are complete.
        if (block.loop != id)
            join_phis(block);
        for (; joined_ < out_.constrained.size() && out_.constrained[joined_] < block.instrs.end; ++joined_) {
            const InstrId instr_id = program_.order[out_.constrained[joined_]];
            const Instr& instr = program_.instrs[instr_id];
            if (instr.opcode == pseudo::Copy)
                copies_.push_back(instr_id);
            for (const Operand& def : program_.defs(instr))
                for (unsigned i = 0; def.has(Operand::Tied) && i < def.count; ++i)
                    join(program_.value_at(def, i), program_.value_at(program_.srcs(instr)[def.tie], i));
        }
        for (BlockId loop = block.loop; loop != no_block && program_.blocks[loop].loop_end == id;
             loop = program_.blocks[loop].outer_loop)
            join_phis(program_.blocks[loop]);
    }

    // Merge sets. Below, `part` is what is to join `set`, and `offset` is the element of `set` on which the first
    // element of `part` falls. It is negative if `part` sticks out in front.
    uint32_t element_at(const MergeSet& set, int32_t element) const {
        return element < 0 || uint32_t(element) >= set.elements.size() ? none
                                                                       : out_.elements[set.elements.begin + element];
    }

    uint32_t residue_at(const MergeSet& part, int32_t offset) const {
        return uint32_t(part.residue - offset * program_.target->classes[part.type].size) & (part.alignment - 1U);
    }

    // The result must not be too wide, the two alignments must agree, and the bundles that meet must not interfere.
    bool can_absorb(const MergeSet& set, const MergeSet& part, int32_t offset) const {
        const int32_t width =
            std::max<int32_t>(set.elements.size(), offset + part.elements.size()) - std::min(0, offset);
        if (uint32_t(width) > std::max({widest_set, set.elements.size(), part.elements.size()}))
            return false;
        if (((residue_at(part, offset) ^ set.residue) & (std::min(set.alignment, part.alignment) - 1U)) != 0)
            return false;
        for (uint32_t element = 0; element < part.elements.size(); ++element) {
            const uint32_t a = element_at(set, offset + int32_t(element));
            const uint32_t b = element_at(part, int32_t(element));
            if (a != none && b != none && overlap(out_.bundles[a].segments, out_.bundles[b].segments))
                return false;
        }
        return true;
    }

    // Joins `part` into the set `id`, and returns how far the set's own elements moved up.
    int32_t absorb(uint32_t id, const MergeSet part, int32_t offset) {
        MergeSet& set = out_.sets[id];
        if (part.alignment > set.alignment) {
            set.alignment = part.alignment;
            set.residue = uint8_t(residue_at(part, offset));
        }
        const int32_t shift = std::max(0, -offset);
        const uint32_t width = std::max<int32_t>(set.elements.size(), offset + part.elements.size()) + shift;
        if (width != set.elements.size()) {
            const auto begin = uint32_t(out_.elements.size());
            for (int32_t element = 0; element < int32_t(width); ++element)
                out_.elements.push_back(element_at(set, element - shift));
            set.elements = {begin, begin + width};
            set.residue = uint8_t(residue_at(set, shift));
        }
        for (uint32_t element = 0; element < part.elements.size(); ++element) {
            const uint32_t bundle = element_at(part, int32_t(element));
            uint32_t& slot = out_.elements[set.elements.begin + offset + shift + element];
            if (slot == none)
                slot = bundle;
            else if (bundle != none)
                unite(slot, bundle);
        }
        for (uint32_t element = 0; element < width; ++element) {
            if (const uint32_t bundle = element_at(set, int32_t(element)); bundle != none) {
                out_.bundles[bundle].set = id;
                out_.bundles[bundle].element = uint16_t(element);
            }
        }
        return shift;
    }

    // The tuple as a set without bundles: only its width and alignment.
    MergeSet outline(const TupleUse& use) {
        Operand tuple = program_.operands[use.operand];
        tuple.count = uint8_t(use.count);
        const auto begin = uint32_t(out_.elements.size());
        out_.elements.resize(begin + tuple.count, none);
        return {{begin, begin + tuple.count}, tuple.type, uint8_t(alignment_of(*program_.target, tuple)), 0};
    }

    MergeSet single(uint32_t bundle, ClassId type) {
        out_.elements.push_back(bundle);
        return {{uint32_t(out_.elements.size() - 1), uint32_t(out_.elements.size())}, type, 1, 0};
    }

    // How many of the tuple's values are in the set at this offset, or 0 if another value is in the way.
    uint32_t matches(const TupleUse& use, const MergeSet& shape, uint32_t id, int32_t offset) {
        const uint32_t moment = out_.add_segment(read_time(use.position), write_time(use.position), none);
        uint32_t count = 0;
        bool blocked = !can_absorb(out_.sets[id], shape, offset);
        for (unsigned i = 0; i < use.count && !blocked; ++i) {
            const ValueId value = value_of(use, i);
            const uint32_t there = element_at(out_.sets[id], offset + int32_t(i));
            if (value == no_value || there == none)
                continue;
            if (out_.find(value) == there)
                ++count;
            else
                blocked = overlap(out_.bundles[there].segments, moment);
        }
        out_.segments.pop_back();
        return blocked ? 0 : count;
    }

    // Lays the tuple over the merge set that already has most of its values in the right order, or else starts a new
    // one. Then brings its other values in.
    void join_tuple(const TupleUse& use) {
        const MergeSet shape = outline(use);
        uint32_t id = none;
        int32_t offset = 0;
        uint32_t best = 0;
        for (unsigned i = 0; i < use.count && best < use.count - i; ++i) {
            const ValueId value = value_of(use, i);
            if (value == no_value || out_.of(value).set == none)
                continue;
            const Bundle bundle = out_.of(value);
            if (const uint32_t count = matches(use, shape, bundle.set, bundle.element - int32_t(i)); count > best) {
                best = count;
                id = bundle.set;
                offset = bundle.element - int32_t(i);
            }
        }
        if (id == none) {
            id = uint32_t(out_.sets.size());
            out_.sets.push_back(shape);
        } else {
            offset += absorb(id, shape, offset);
        }
        for (unsigned i = 0; i < use.count; ++i)
            if (const ValueId value = value_of(use, i); value != no_value)
                offset += join_element(use, id, offset + int32_t(i), out_.find(value));
    }

    // Puts the bundle, with the merge set that it is in, at an element. Failing that, the value will be copied there,
    // and a placeholder keeps the element free for that moment. Returns how far the set's elements moved up.
    int32_t join_element(const TupleUse& use, uint32_t id, int32_t element, uint32_t bundle) {
        const ClassId type = out_.sets[id].type;
        const Bundle state = out_.bundles[bundle];
        if (state.set == id && state.element == element)
            return 0;
        if (state.set != id) {
            const MergeSet part = state.set == none ? single(bundle, type) : out_.sets[state.set];
            if (can_absorb(out_.sets[id], part, element - state.element))
                return absorb(id, part, element - state.element);
        }
        if (use.is_spill_run)
            return 0;
        const auto holder = uint32_t(out_.bundles.size());
        out_.bundles.push_back({holder, out_.add_segment(read_time(use.position), write_time(use.position), none)});
        const MergeSet part = single(holder, type);
        return can_absorb(out_.sets[id], part, element) ? absorb(id, part, element) : 0;
    }

    const Program& program_;
    Bundles& out_;
    uint64_t wanted_classes_ = 0; // a mask
    size_t joined_ = 0; // how many of Bundles::constrained join_block() has seen
    std::array<uint32_t, 2> graph_end_{}; // by Edges: the end of the last block with code in that graph
    PoolVector<TupleUse> tuples_;
    PoolVector<TupleUse> spill_runs_;
    PoolVector<InstrId> copies_;
    PoolVector<uint32_t> last_tuple_;
};

} // namespace

Bundles coalesce(const Program& program, uint32_t banks) {
    Bundles bundles;
    Coalescer(program, banks, bundles).run();
    return bundles;
}

} // namespace tepui::mir
