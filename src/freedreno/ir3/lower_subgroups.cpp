// Subgroup operations. Lanes meet in a vote, in a ballot, in the shared registers, and in a shuffle by a distance that
// they all share, so everything else is built from those. Where a stage has no subgroups, each invocation is a
// subgroup of its own, as in Mesa.
//
// The pass needs scalar values of at most 32 bits. It leaves elections, votes, ballots, relative shuffles, the
// reductions and scans that take one instruction a step, and read_lane; all of these then span the whole wave. The
// second source of read_lane becomes a condition. The first lane in which it holds is read, and if there is none, zero.
// The pass takes one walk, after that of the divergence analysis.
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// Set above a lane's number, so that lane 0 can be told from no lane.
constexpr uint32_t found_mark = 256;

Value identity_of(nir::Builder& b, const nir::Instr& instr) {
    return b.constant(nir::reduction_identity(instr.reduction(), instr.bit_size), instr.bit_size);
}

// In a geometry shader, the lanes of a wave are not even different invocations.
Value for_lone_invocation(nir::Builder& b, const nir::Instr& instr, Value source) {
    switch (instr.op) {
    case Op::elect: return b.boolean(true);
    case Op::ballot: return b.vec({b.b2i(source), b.u32(0), b.u32(0), b.u32(0)});
    case Op::exclusive_scan: return identity_of(b, instr);
    case Op::load_subgroup_size:
    case Op::load_num_subgroups: return b.u32(1);
    case Op::load_subgroup_invocation:
    case Op::load_subgroup_id: return b.u32(0);
    default: return source;
    }
}

class SubgroupLowering : public nir::Rewriter {
public:
    SubgroupLowering(Context& context, std::vector<uint8_t> divergent)
        : Rewriter(context.shader), divergent_(std::move(divergent)), wave_lanes_(context.lanes()),
          subgroup_lanes_(std::min(context.conventions.subgroup_lanes, wave_lanes_)) {}

private:
    // A subgroup of 64 lanes may be either half of a double wave.
    bool is_halved() const { return subgroup_lanes_ < wave_lanes_; }
    Value in_upper_half() { return b.ine(b.iand(b.load_local_invocation_index(), b.u32(subgroup_lanes_)), b.u32(0)); }

    Value ballot(Value condition) {
        const Value mask = b.ballot(condition);
        if (!is_halved())
            return mask;
        const auto word = [&](unsigned i) { return b.bcsel(in_upper_half(), mask.channel(2 + i), mask.channel(i)); };
        return b.vec({word(0), word(1), b.u32(0), b.u32(0)});
    }

    Value any(Value condition) {
        const Value mask = ballot(condition);
        return b.ine(b.ior(mask.channel(0), mask.channel(1)), b.u32(0));
    }

    // Applies `move`, which takes and gives a word, to a value of any size.
    template <typename Move>
    Value as_word(Value value, Move move) {
        const unsigned bits = b.bit_size(value);
        const Value word = move(bits == 1 ? b.b2i(value) : b.u2u(value, 32));
        return bits == 1 ? b.ine(word, b.u32(0)) : b.u2u(word, bits);
    }

    // The value in the first of the subgroup's lanes where `condition` holds.
    Value read_where(Value value, Value condition) {
        return as_word(value, [&](Value word) {
            if (!is_halved())
                return b.read_lane(1, 32, word, condition);
            const Value upper = in_upper_half();
            const Value from_lower = b.read_lane(1, 32, word, b.iand(condition, b.inot(upper)));
            return b.bcsel(upper, b.read_lane(1, 32, word, b.iand(condition, upper)), from_lower);
        });
    }

    // A loop with a turn for each different `key`, which is below found_mark. All lanes take part in every turn, and
    // step(key, is_own, result) gives their next result.
    template <typename Step>
    Value for_each_key(Value key, Value initial, Step step) {
        const Value marked = b.ior(key, b.u32(found_mark));
        const nir::Values phis = b.begin_loop(std::array{b.boolean(true), initial}, nir::Hint::Keep);
        const Value waiting = phis[0];
        const Value result = phis[1];
        const Value next = read_where(marked, waiting);
        b.break_if(b.ieq(next, b.u32(0)), {&result, 1});
        const Value is_own = b.ieq(marked, next);
        const Value stepped = step(b.iand(next, b.u32(found_mark - 1)), is_own, result);
        return b.end_loop(std::array{b.iand(waiting, b.inot(is_own)), stepped})[0];
    }

    // Whether the value of `lane` goes into this lane's result.
    Value takes_part(const nir::Instr& instr, Value lane) {
        const Value me = b.load_subgroup_invocation();
        if (instr.op != Op::reduce)
            return instr.op == Op::inclusive_scan ? b.uge(me, lane) : b.ult(lane, me);
        return instr.cluster_size() == 0 ? b.boolean(true) : b.ult(b.ixor(lane, me), b.u32(instr.cluster_size()));
    }

    Value combine(const nir::Instr& instr, Value value) {
        const bool is_clustered = instr.op == Op::reduce && instr.cluster_size() - 1 < subgroup_lanes_ - 1;
        if (!is_halved() && !is_clustered && instr.reduction() != Op::imul && instr.bit_size == 32)
            return b.copy(instr, {&value, 1});
        const Value me = b.load_subgroup_invocation();
        return for_each_key(me, identity_of(b, instr), [&](Value lane, Value is_own, Value total) {
            const Value combined = b.alu(instr.reduction(), total, read_where(value, is_own));
            return b.bcsel(takes_part(instr, lane), combined, total);
        });
    }

    Value shuffle_by(Op op, Value value, Value distance) {
        const Value wrapped = b.iand(distance, b.u32(wave_lanes_ - 1));
        return as_word(value, [&](Value word) { return b.intrinsic(op, 1, 32, {word, wrapped}); });
    }

    Value shuffle(Value value, Value old_lane) {
        const Value lane = translate(old_lane);
        if (divergent_[old_lane.index()] == 0 && !is_halved())
            return read_where(value, b.ieq(b.load_subgroup_invocation(), lane));
        const nir::Instr& made = old.def(old_lane);
        const bool is_relative = made.op == Op::ixor || made.op == Op::iadd || made.op == Op::isub;
        for (unsigned own = 0; is_relative && own < (made.op == Op::isub ? 1U : 2U); ++own) {
            const Value other = old.source(made, 1 - own);
            if (old.def(old.source(made, own)).op != Op::load_subgroup_invocation || divergent_[other.index()] != 0)
                continue;
            const Value distance = made.op == Op::isub ? b.ineg(translate(other)) : translate(other);
            return shuffle_by(made.op == Op::ixor ? Op::shuffle_xor : Op::shuffle_rotate, value, distance);
        }
        const Value me = b.load_subgroup_invocation();
        if (is_halved())
            return for_each_key(me, value, [&](Value from, Value is_own, Value result) {
                const Value theirs = read_where(value, is_own);
                return b.bcsel(b.ieq(from, lane), theirs, result);
            });
        // Lanes that read from the same distance share a turn.
        const Value distances = b.ixor(lane, me);
        return for_each_key(b.iand(distances, b.u32(wave_lanes_ - 1)), value,
                            [&](Value distance, Value is_own, Value result) {
                                return b.bcsel(is_own, shuffle_by(Op::shuffle_xor, value, distance), result);
                            });
    }

    Value lower(const nir::Instr& instr) {
        const Value first = instr.source_count != 0 ? translate(old.source(instr, 0)) : Value{};
        switch (instr.op) {
        case Op::ballot: return ballot(first);
        case Op::vote_any: return is_halved() ? any(first) : b.vote_any(first);
        case Op::vote_all: return is_halved() ? b.inot(any(b.inot(first))) : b.vote_all(first);
        case Op::read_first_lane: return read_where(first, b.boolean(true));
        case Op::shuffle: return shuffle(first, old.scalar(old.source(instr, 1)));
        case Op::read_lane: {
            const Value me = b.load_subgroup_invocation();
            return read_where(first, b.ieq(me, translate(old.source(instr, 1))));
        }
        case Op::elect: {
            if (!is_halved())
                return b.elect();
            const Value me = b.load_subgroup_invocation();
            return b.ieq(me, read_where(me, b.boolean(true)));
        }
        default: return combine(instr, first);
        }
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.has(nir::trait::subgroup))
            map(index, lower(instr));
        else
            Rewriter::visit(index, instr);
    }

    std::vector<uint8_t> divergent_;
    uint32_t wave_lanes_;
    uint32_t subgroup_lanes_;
};

} // namespace

void lower_subgroups(Context& context) {
    nir::Shader& shader = context.shader;
    nir::OpSet ops = nir::ops_with(nir::trait::subgroup);
    if (context.has_subgroups()) {
        context.has_subgroup_code = shader.ops.has_any(ops);
        if (context.has_subgroup_code)
            SubgroupLowering(context, nir::find_divergence(shader)).run();
        return;
    }
    ops.add({Op::load_subgroup_size, Op::load_subgroup_invocation, Op::load_subgroup_id, Op::load_num_subgroups});
    nir::lower_instructions(shader, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        // A shuffle may be meant for a neighbour in the quad, which a subgroup of one does not have. A vote among a
        // quad is a reduction by now.
        if (instr.op == Op::shuffle ||
            (instr.op == Op::reduce &&
             std::ranges::count(shader.features, ShaderFeature::SubgroupQuad, &FeatureUse::feature) != 0))
            fail_at(shader.place(instr.line), ErrorKind::Unsupported,
                    "{} does not support subgroup shuffles and quad operations in a {} shader", context.chip.name,
                    stage_name(shader.stage()));
        return std::optional(for_lone_invocation(b, instr, sources.empty() ? Value{} : sources[0]));
    });
}

} // namespace tepui::ir3
