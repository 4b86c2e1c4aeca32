// What every back end needs in order to write a stage's outputs in its own layout. An output word is one 32-bit
// component, numbered location * 4 + component.
#pragma once

#include "compiler/nir/form/rewriter.h"

namespace tepui::nir {

inline constexpr uint32_t output_word_count = 4 * location::count;

// The words that the shader stores, in ascending order.
std::vector<uint32_t> stored_output_words(const Code& code);

// The last value stored to each word, or an absent one.
using OutputValues = std::array<Value, output_word_count>;

// For a stage that writes its outputs once, outside control flow. Removes every store_output, and has `write` build
// what replaces them at the end of the shader.
void rewrite_outputs(Shader& shader, const std::function<void(Builder&, const OutputValues&)>& write);

// The bookkeeping of a geometry shader: it holds the outputs from their stores until emit_vertex, counts the vertices,
// and follows the strips. A back end derives from it to say how one vertex is written.
//
// All state is in variables, so promote_variables() must follow run(). State that a back end never reads is dead code.
class GeometryRewriter : public Rewriter {
public:
    struct Options {
        // Whether write_vertex() is skipped once the declared number of vertices has been emitted.
        bool drops_extra_vertices = true;
        uint32_t strip_start_mark = 1;
    };

    GeometryRewriter(Shader& shader, Options options);

protected:
    // Builds the code for an emit_vertex. The state below is still that from before this vertex.
    virtual void write_vertex() = 0;
    // Builds the code for a store to one word.
    virtual void hold_output(uint32_t word, Value value) { b.store_local(outputs_[word].value(), value); }
    // An override handles its own opcodes, and passes the others on to this.
    void visit(InstrId index, const Instr& instr) override;

    bool is_stored(uint32_t word) const { return outputs_[word].has_value(); }
    // What a word holds now. It is zero until it has been stored.
    Value output(uint32_t word) { return is_stored(word) ? b.load_local(*outputs_[word]) : b.u32(0); }
    // How often emit_vertex has run, which may be more than the declared number.
    Value emitted() { return b.load_local(emitted_); }
    Value strip_length() { return b.load_local(strip_length_); }
    // Options::strip_start_mark if the next vertex starts a strip, and otherwise zero.
    Value strip_start() { return b.load_local(strip_start_); }

private:
    void emit_vertex();

    Options options_;
    VariableId emitted_;
    VariableId strip_length_;
    VariableId strip_start_;
    std::array<std::optional<VariableId>, output_word_count> outputs_;
};

} // namespace tepui::nir
