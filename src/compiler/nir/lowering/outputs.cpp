#include "compiler/nir/lowering/outputs.h"

#include <algorithm>

namespace tepui::nir {
namespace {

uint32_t first_word(const Instr& store) {
    return 4 * store.location() + store.component();
}

class OutputCollector final : public Rewriter {
public:
    OutputCollector(Shader& shader, const std::function<void(Builder&, const OutputValues&)>& write)
        : Rewriter(shader), write_(write) {}

    void rewrite() {
        run();
        write_(b, outputs_);
    }

private:
    void visit(InstrId index, const Instr& instr) override {
        if (instr.op != Op::store_output)
            return Rewriter::visit(index, instr);
        const Value value = translate(old.source(instr, 0));
        b.note_stored(value);
        for (unsigned i = 0; i < value.components(); ++i)
            outputs_[first_word(instr) + i] = b.shader().scalar(value, i);
    }

    const std::function<void(Builder&, const OutputValues&)>& write_;
    OutputValues outputs_;
};

} // namespace

std::vector<uint32_t> stored_output_words(const Code& code) {
    std::array<bool, output_word_count> is_stored{};
    for (const Instr& instr : code.instrs)
        if (instr.op == Op::store_output)
            std::fill_n(is_stored.begin() + first_word(instr), code.source(instr, 0).components(), true);
    std::vector<uint32_t> words;
    for (uint32_t word = 0; word < output_word_count; ++word)
        if (is_stored[word])
            words.push_back(word);
    return words;
}

void rewrite_outputs(Shader& shader, const std::function<void(Builder&, const OutputValues&)>& write) {
    OutputCollector(shader, write).rewrite();
}

GeometryRewriter::GeometryRewriter(Shader& shader, Options options)
    : Rewriter(shader), options_(options), emitted_(b.add_local(b.u32(0))), strip_length_(b.add_local(b.u32(0))),
      strip_start_(b.add_local(b.u32(options.strip_start_mark))) {
    for (const uint32_t word : stored_output_words(old))
        outputs_[word] = b.add_local(b.u32(0));
}

void GeometryRewriter::visit(InstrId index, const Instr& instr) {
    if (instr.op == Op::store_output) {
        const Value value = translate(old.source(instr, 0));
        for (unsigned i = 0; i < value.components(); ++i)
            hold_output(first_word(instr) + i, value.channel(i));
    } else if (instr.op == Op::emit_vertex) {
        emit_vertex();
    } else if (instr.op == Op::end_primitive) {
        b.store_local(strip_length_, b.u32(0));
        b.store_local(strip_start_, b.u32(options_.strip_start_mark));
    } else {
        Rewriter::visit(index, instr);
    }
}

void GeometryRewriter::emit_vertex() {
    const Value count = emitted();
    const Value length = strip_length();
    // A vertex past the declared number would overwrite those of another invocation.
    if (options_.drops_extra_vertices)
        b.begin_if(b.ult(count, b.u32(b.shader().interface.geometry.max_vertices)));
    write_vertex();
    if (options_.drops_extra_vertices)
        b.end_if();
    // No later vertex is written either, so the state may move on regardless. That spares the `if` its phis.
    b.store_local(emitted_, b.iadd(count, b.u32(1)));
    b.store_local(strip_length_, b.iadd(length, b.u32(1)));
    b.store_local(strip_start_, b.u32(0));
}

} // namespace tepui::nir
