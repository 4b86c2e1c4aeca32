// Subgroup operations through shared memory: each lane stores its value in a word of its own, and loads those of the
// others. For a reduction the active lanes first fill all of the subgroup's words with the identity, so that inactive
// lanes count for nothing. Votes, ballots and elections are reductions too. Each operation becomes code that is linear
// in the subgroup's size.
#include "compiler/nir/lowering/lower_subgroups.h"

#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/rewriter.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

class SharedExchange {
public:
    SharedExchange(Builder& builder, uint32_t first_byte, unsigned size)
        : b(builder), size_(size), lane_(b.load_subgroup_invocation()),
          base_(b.iadd(b.imul(b.load_subgroup_id(), b.u32(4 * size)), b.u32(first_byte))) {}

    Value lower(const Instr& instr, Value value, Value other_lane) {
        switch (instr.op) {
        case Op::elect: return b.ieq(first_lane(), lane_);
        case Op::vote_any: return is_set(combine(Op::ior, b.b2i(value)));
        case Op::vote_all: return is_set(combine(Op::iand, b.b2i(value)));
        case Op::ballot: return b.vec({combine(Op::ior, b.ishl(b.b2i(value), lane_)), b.u32(0).splat(3)});
        case Op::read_first_lane: return read(value, first_lane());
        case Op::read_lane:
        case Op::shuffle: return read(value, other_lane);
        default: return combine(instr.reduction(), value, instr.op, instr.op == Op::reduce ? instr.cluster_size() : 0);
        }
    }

private:
    Value is_set(Value word) { return b.ine(word, b.u32(0)); }
    Value first_lane() { return combine(Op::umin, lane_); }
    Value word_of(Value lane) { return b.iadd(base_, b.ishl(lane, b.u32(2))); }
    void fence() { b.memory_barrier(memory_bit(Memory::Shared), Scope::Subgroup); }

    void publish(Value value) {
        fence();
        b.store_shared(word_of(lane_), value, flag::coherent);
        fence();
    }

    Value read(Value value, Value lane) {
        publish(value);
        return b.load_shared(1, 32, word_of(b.iand(lane, b.u32(size_ - 1))), flag::coherent);
    }

    // Whether the value of `lane` is part of this lane's result.
    Value counts(unsigned lane, Op kind, uint32_t cluster_size) {
        const Value other = b.u32(lane);
        if (kind != Op::reduce)
            return kind == Op::inclusive_scan ? b.uge(lane_, other) : b.ult(other, lane_);
        if (cluster_size == 0 || cluster_size >= size_)
            return b.boolean(true);
        const Value cluster = b.iand(lane_, b.u32(~(cluster_size - 1)));
        return b.ieq(cluster, b.u32(lane & ~(cluster_size - 1)));
    }

    Value combine(Op op, Value value, Op kind = Op::reduce, uint32_t cluster_size = 0) {
        const Value identity = b.u32(uint32_t(reduction_identity(op, 32)));
        fence();
        for (unsigned lane = 0; lane < size_; lane += 4)
            b.store_shared(b.iadd(base_, b.u32(4 * lane)), identity.splat(4), flag::coherent);
        publish(value);
        Value total = identity, words;
        for (unsigned lane = 0; lane < size_; ++lane) {
            if (lane % 4 == 0)
                words = b.load_shared(4, 32, b.iadd(base_, b.u32(4 * lane)), flag::coherent);
            const Value with_lane = lane == 0 ? words.channel(0) : b.alu(op, total, words.channel(lane % 4));
            total = b.bcsel(counts(lane, kind, cluster_size), with_lane, total);
        }
        return total;
    }

    Builder& b;
    unsigned size_;
    Value lane_;
    Value base_;
};

} // namespace

void lower_votes_to_ballots(Shader& shader) {
    lower_instructions(shader, {Op::elect, Op::vote_any, Op::vote_all, Op::read_first_lane},
                       [](Builder& b, const Instr& instr, Values sources) -> std::optional<Value> {
                           const Value value = sources.empty() ? Value() : sources[0];
                           const auto lanes_where = [&](Value condition) { return b.ballot(condition).channel(0); };
                           if (instr.op == Op::vote_any)
                               return b.ine(lanes_where(value), b.u32(0));
                           if (instr.op == Op::vote_all)
                               return b.ieq(lanes_where(b.inot(value)), b.u32(0));
                           const Value first = b.find_lsb(lanes_where(b.boolean(true)));
                           return instr.op == Op::elect ? b.ieq(first, b.load_subgroup_invocation())
                                                        : b.read_lane(1, instr.bit_size, value, first);
                       });
}

void lower_subgroups_to_shared(Shader& shader, unsigned subgroup_size) {
    static const OpSet ops = ops_with(trait::subgroup);
    if (shader.stage() != Stage::Compute || !shader.ops.has_any(ops))
        return;
    const uint32_t first_byte = align_up(shader.interface.shared_bytes, 16);
    shader.interface.shared_bytes = first_byte + 4 * align_up(shader.interface.workgroup_invocations(), subgroup_size);
    lower_instructions(shader, ops, [&](Builder& b, const Instr& instr, Values sources) {
        const Value value = sources.empty() ? Value() : sources[0], lane = sources.size() < 2 ? Value() : sources[1];
        return std::optional(SharedExchange(b, first_byte, subgroup_size).lower(instr, value, lane));
    });
}

} // namespace tepui::nir
