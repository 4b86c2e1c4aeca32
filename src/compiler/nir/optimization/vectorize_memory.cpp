// Load and store vectorisation: fewer and wider accesses, in the widths that the target has.
//
// Accesses of one kind to one base form a group, which ends at control flow and at whatever may alias it. A group's
// components are sorted by offset and cut into the widest legal pieces. A piece of loads is made where its first
// component was read, and a piece of stores where its last was written. Afterwards every offset is a base plus a
// constant, which a back end can put in an immediate field. Sorting makes it O(n log n).
//
// merge_small_accesses() is the same for 8- and 16-bit components alone, with pieces that are exactly one word.
#include <algorithm>
#include <tuple>
#include <utility>

#include "compiler/nir/analysis/linear_offset.h"
#include "compiler/nir/form/explain.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/passes.h"
#include "util/hash_index.h"

namespace tepui::nir {
namespace {

struct Group {
    InstrId model; // its first access
    LinearOffset base;
    Value built_base;
};

// One component that an access reads or writes.
struct Element {
    uint32_t group;
    int32_t offset;
    InstrId access;
    uint32_t component;

    bool operator<(const Element& other) const {
        return std::tie(group, offset, access, component) <
               std::tie(other.group, other.offset, other.access, other.component);
    }
};

// One access that will be made.
struct Piece {
    uint32_t group;
    int32_t offset;
    uint32_t components;
    std::array<Value, 4> data{}; // a store's old values; a load's new one, once it is built
    uint32_t next = 0; // the next piece that the same store emits, plus one
};

struct MemoryPlan {
    PoolVector<Group> groups;
    PoolVector<Piece> pieces;
    // For each access, where its entries start in `slots`, plus one. A load has an entry for each component, holding
    // piece * 4 + position; a store has one, its first piece plus one; an atomic has its group and its constant.
    PoolVector<uint32_t> first_slot;
    PoolVector<uint32_t> slots;
    bool as_words = false; // a piece of several components is accessed as one word
};

constexpr uint32_t unread = ~0U;

bool is_atomic(const Instr& instr) {
    return instr.has(trait::reads) && instr.has(trait::writes);
}

Value descriptor_index(const Code& code, const Instr& access) {
    return access.info().offset_source == 1 ? code.source(access, 0) : Value();
}

PoolVector<uint8_t> find_read_components(const Code& code) {
    PoolVector<uint8_t> masks(code.size());
    for (const Instr& instr : code.instrs)
        for (const Value source : code.sources(instr))
            masks[source.index()] |= source.component_mask();
    return masks;
}

// Loads, stores and atomics at a byte offset.
const OpSet& offset_accesses() {
    static const OpSet ops = [] {
        OpSet found;
        for (unsigned op = 0; op < op_count; ++op)
            if (info(Op(op)).offset_source >= 0)
                found.add(Op(op));
        return found;
    }();
    return ops;
}

class MemoryPlanner {
public:
    MemoryPlanner(const Shader& shader, const std::function<bool(const MemoryAccess&)>& legal, bool as_words)
        : shader_(shader), legal_(legal), offsets_(shader), read_(find_read_components(shader)) {
        plan_.first_slot.resize(shader.size());
        plan_.as_words = as_words;
    }

    MemoryPlan run() {
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            if (instr.info().offset_source >= 0 && plan_.as_words && accessed_bits(shader_, instr) >= 32)
                note_access(instr.info().memory, index, instr);
            else if (instr.info().offset_source >= 0)
                add_access(index, instr);
            else if (instr.has(trait::control))
                block_start_ = index;
            else if (instr.has(trait::barrier | trait::discard))
                last_write_.fill(index), last_access_.fill(index);
            else if (instr.info().memory == Memory::Image)
                note_access(Memory::Buffer, index, instr);
        }
        std::sort(elements_.begin(), elements_.end());
        for (size_t next = 0; next < elements_.size();)
            next = cut_piece(next);
        return std::move(plan_);
    }

private:
    // What the accesses of a group share: opcode, flags, size, descriptor, and the terms of the offset.
    using Key = std::array<uint32_t, 3 + 2 * LinearOffset::max_terms>;
    struct OpenGroup {
        Key key{};
        uint32_t group = 0;
        InstrId last_access;
    };

    // The latest group with this key. Only the first `length` words of the key may be other than zero.
    OpenGroup& open_group(const Key& key, size_t length) {
        uint64_t hash = 0;
        for (const uint32_t word : std::span(key).first(length))
            hash = mix_hash(hash, word);
        HashIndex::Slot& slot = open_rows_.find(hash, [&](uint32_t row) { return open_[row - 1].key == key; });
        if (slot.row != 0)
            return open_[slot.row - 1];
        open_.push_back({key});
        open_rows_.fill(slot, uint32_t(open_.size()));
        return open_.back();
    }

    void note_access(Memory memory, InstrId index, const Instr& instr) {
        if (instr.has(trait::writes))
            last_write_[unsigned(memory)] = index;
        if (!instr.is_pure())
            last_access_[unsigned(memory)] = index;
    }

    // A load may not move up across a write, nor a store down across any access of another group.
    bool may_join(const OpenGroup& open, const Instr& instr) const {
        const auto memory = unsigned(instr.info().memory);
        if (open.last_access <= block_start_ || instr.has_flag(flag::coherent) || is_atomic(instr))
            return false;
        return instr.is_pure() || open.last_access >= (instr.has(trait::writes) ? last_access_ : last_write_)[memory];
    }

    void add_access(InstrId index, const Instr& instr) {
        const OpInfo& op = instr.info();
        const LinearOffset offset = offsets_.decompose(shader_.source(instr, op.offset_source));
        const Value data = instr.components != 0 ? shader_.result(index) : shader_.source(instr, op.value_source);
        const unsigned bytes = shader_.bit_size(data) / 8;

        Key key{unsigned(instr.op) << 16 | instr.flags << 8 | bytes, instr.resource(),
                descriptor_index(shader_, instr).bits()};
        for (unsigned i = 0; i < offset.term_count; ++i)
            std::tie(key[3 + 2 * i], key[4 + 2 * i]) = std::pair(offset.terms[i].value.bits(), offset.terms[i].factor);
        OpenGroup& open = open_group(key, 3 + 2 * offset.term_count);
        if (!may_join(open, instr)) {
            open.group = uint32_t(plan_.groups.size());
            plan_.groups.push_back({index, offset, {}});
        }
        open.last_access = index;
        note_access(op.memory, index, instr);

        plan_.first_slot[index] = uint32_t(plan_.slots.size() + 1);
        if (is_atomic(instr)) {
            plan_.slots.insert(plan_.slots.end(), {open.group, offset.constant});
            return;
        }
        plan_.slots.insert(plan_.slots.end(), std::max<size_t>(1, instr.components),
                           instr.components != 0 ? unread : 0);
        for (unsigned i = 0; i < data.components(); ++i)
            if (instr.components == 0 || (read_[index] >> i & 1) != 0)
                elements_.push_back({open.group, int32_t(offset.constant + i * bytes), index, i});
    }

    // Makes the piece that starts at element `first`, and returns the first element after it.
    size_t cut_piece(size_t first) {
        const Element& head = elements_[first];
        const Group& group = plan_.groups[head.group];
        const Instr& model = shader_[group.model];
        const bool is_store = model.components == 0;
        const unsigned bits = accessed_bits(shader_, model);
        const auto position_of = [&](size_t i) {
            const int64_t distance = int64_t(elements_[i].offset) - head.offset;
            return elements_[i].group == head.group && distance % (bits / 8) == 0 ? distance / (bits / 8) : 4;
        };

        // `ends` has a bit for each position that is accessed, so a piece may end there. A load may span a hole, unless
        // it is to be one word, whose hole might be memory that nothing has written.
        const bool spans_holes = !is_store && !plan_.as_words;
        unsigned ends = 1;
        for (size_t i = first;
             i < elements_.size() && position_of(i) < 4 && (spans_holes || 1U << position_of(i) <= ends + 1); ++i)
            ends |= 1U << position_of(i);
        // Offsets are multiples of the component's size, whether or not that can be proved.
        const bool proven = group.base.align >= bits / 8;
        const uint32_t align = proven ? group.base.align : bits / 8;
        const Instr& opening = shader_[head.access];
        const unsigned own_width =
            (is_store ? shader_.source(opening, opening.info().value_source).components() : opening.components) -
            head.component;
        unsigned width = std::bit_width(ends);
        while (width > 1 &&
               ((ends >> (width - 1) & 1) == 0 ||
                !legal_({model.op, width, bits, align, proven ? head.offset & (align - 1) : 0, width > own_width})))
            --width;

        const auto number = uint32_t(plan_.pieces.size());
        Piece& piece = plan_.pieces.emplace_back(Piece{head.group, head.offset, width});
        InstrId last_access;
        size_t next = first;
        for (; next < elements_.size() && position_of(next) < width; ++next) {
            const Element& element = elements_[next];
            const Instr& access = shader_[element.access];
            last_access = std::max(last_access, element.access);
            if (is_store)
                piece.data[position_of(next)] =
                    shader_.source(access, access.info().value_source).channel(element.component);
            else
                plan_.slots[plan_.first_slot[element.access] - 1 + element.component] = number * 4 + position_of(next);
        }
        if (is_store)
            piece.next = std::exchange(plan_.slots[plan_.first_slot[last_access] - 1], number + 1);
        return next;
    }

    const Shader& shader_;
    const std::function<bool(const MemoryAccess&)>& legal_;
    const OffsetAnalysis offsets_;
    const PoolVector<uint8_t> read_;
    MemoryPlan plan_;
    PoolVector<Element> elements_;
    PoolVector<OpenGroup> open_;
    HashIndex open_rows_{0};
    InstrId block_start_;
    std::array<InstrId, memory_count> last_write_{};
    std::array<InstrId, memory_count> last_access_{};
};

class Vectorizing : public Rewriter {
public:
    Vectorizing(Shader& shader, MemoryPlan plan) : Rewriter(shader), plan_(std::move(plan)) {
        visit_only(offset_accesses());
    }

private:
    void visit(InstrId index, const Instr& instr) override {
        if (plan_.first_slot[index] == 0) {
            Rewriter::visit(index, instr);
            return;
        }
        const uint32_t* slots = &plan_.slots[plan_.first_slot[index] - 1];
        if (is_atomic(instr)) {
            map(index, build_access(instr, slots[0], int32_t(slots[1]), {}));
        } else if (instr.components != 0) {
            std::array<Value, 4> parts;
            for (unsigned i = 0; i < instr.components; ++i)
                parts[i] = slots[i] == unread ? b.undef(1, instr.bit_size)
                                              : load(instr, plan_.pieces[slots[i] / 4]).channel(slots[i] % 4);
            for (unsigned i = 0; b.shader().log && i < instr.components; ++i)
                add_alias(b.shader(), parts[i], instr.name);
            map(index, b.vec(Values(parts.data(), instr.components)));
        } else {
            store(instr, slots[0]);
        }
    }

    Value load(Instr model, Piece& piece) {
        if (piece.data[0])
            return piece.data[0];
        if (!is_word(piece)) {
            model.components = uint8_t(piece.components);
            return piece.data[0] = build_access(model, piece.group, piece.offset, {});
        }
        model.components = 1;
        const unsigned bits = std::exchange(model.bit_size, uint8_t{32});
        const Value word = build_access(model, piece.group, piece.offset, {});
        std::array<Value, 4> parts;
        for (unsigned i = 0; i < piece.components; ++i)
            parts[i] = b.u2u(b.ushr(word, b.u32(i * bits)), bits);
        return piece.data[0] = b.vec(Values(parts.data(), piece.components));
    }

    bool is_word(const Piece& piece) const { return plan_.as_words && piece.components > 1; }

    Value pack_word(Values parts) {
        Value word = b.u2u(parts[0], 32);
        for (size_t i = 1; i < parts.size(); ++i)
            word = b.ior(word, b.ishl(b.u2u(parts[i], 32), b.u32(uint32_t(i * 32 / parts.size()))));
        return word;
    }

    // Emits the pieces whose last component this store wrote. Their list runs from the highest offset down.
    void store(const Instr& model, uint32_t link) {
        std::array<const Piece*, 4> pieces{};
        size_t count = 0;
        for (; link != 0; link = plan_.pieces[link - 1].next)
            pieces[count++] = &plan_.pieces[link - 1];
        while (count != 0) {
            const Piece& piece = *pieces[--count];
            std::array<Value, 4> parts;
            for (unsigned i = 0; i < piece.components; ++i)
                parts[i] = translate(piece.data[i]);
            const Values stored(parts.data(), piece.components);
            build_access(model, piece.group, piece.offset, is_word(piece) ? pack_word(stored) : b.vec(stored));
        }
    }

    Value build_access(const Instr& model, uint32_t group, int32_t constant, Value stored) {
        const OpInfo& op = model.info();
        const Value number = b.constant(uint64_t(int64_t(constant)), old.bit_size(old.source(model, op.offset_source)));
        const Value base = build_base(plan_.groups[group]);
        std::array<Value, 4> sources;
        for (unsigned i = 0; i < model.source_count; ++i)
            sources[i] = translate(old.source(model, i));
        sources[op.offset_source] = base ? b.iadd(base, number) : number;
        if (stored)
            sources[op.value_source] = stored;
        return b.copy(model, Values(sources.data(), model.source_count));
    }

    // The factor that all terms share is applied once, at the end.
    Value build_base(Group& group) {
        const LinearOffset& sum = group.base;
        if (group.built_base || sum.term_count == 0)
            return group.built_base;
        unsigned shift = 31;
        for (unsigned i = 0; i < sum.term_count; ++i)
            shift = std::min<unsigned>(shift, std::countr_zero(sum.terms[i].factor));
        Value base;
        for (unsigned i = 0; i < sum.term_count; ++i) {
            const Value value = translate(sum.terms[i].value);
            const Value term =
                b.imul(value, b.constant(uint32_t(int32_t(sum.terms[i].factor) >> shift), b.bit_size(value)));
            base = base ? b.iadd(base, term) : term;
        }
        return group.built_base = b.ishl(base, b.u32(shift));
    }

    MemoryPlan plan_;
};

} // namespace

void vectorize_memory(Shader& shader, const std::function<bool(const MemoryAccess&)>& legal) {
    if (!shader.ops.has_any(offset_accesses()))
        return;
    remove_dead_code(shader);
    Vectorizing(shader, MemoryPlanner(shader, legal, false).run()).run();
}

void merge_small_accesses(Shader& shader, const OpSet& bytes_only) {
    if (std::none_of(shader.instrs.begin(), shader.instrs.end(), [&](const Instr& instr) {
            return instr.info().offset_source >= 0 &&
                   accessed_bits(shader, instr) < (bytes_only.has(instr.op) ? 16 : 32);
        }))
        return;
    remove_dead_code(shader);
    const auto fills_word = [&](const MemoryAccess& access) {
        return access.components * access.bit_size == 32 && access.align >= 4 && access.align_offset % 4 == 0 &&
               (access.bit_size == 8 || !bytes_only.has(access.op));
    };
    MemoryPlan plan = MemoryPlanner(shader, fills_word, true).run();
    if (std::any_of(plan.pieces.begin(), plan.pieces.end(), [](const Piece& piece) { return piece.components > 1; }))
        Vectorizing(shader, std::move(plan)).run();
}

} // namespace tepui::nir
