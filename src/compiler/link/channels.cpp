// Rewrites a stage's loads of inputs or stores of outputs one channel at a time.
//
// The passes of link think in scalars, while nir loads and stores runs of components. These helpers take the runs
// apart, let a pass say what each channel becomes, and put runs together again. Each call copies the shader once.
#include <algorithm>

#include "compiler/link/passes.h"
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::link {
namespace {

using nir::Op;
using nir::Value;

// The reader puts all stores just before an emit_vertex or the end, so holding them back until then is safe.
class OutputRewriter final : public nir::Rewriter {
public:
    OutputRewriter(nir::Shader& shader, const std::function<void(nir::Builder&, ChannelValues&)>& edit)
        : Rewriter(shader), edit_(edit) {}

    void flush(uint32_t stream = 0) {
        edit_(b, values_);
        if (b.shader().interface.geometry.streams != 1)
            for (const Varying& row : b.shader().interface.outputs)
                if (row.stream != stream)
                    std::fill_n(&values_[first_channel(row)], row.components, Value());
        // Built-ins go first: some targets must write the position before any varying.
        flush_locations(location::first_builtin, location::count);
        flush_locations(0, location::first_builtin);
        values_.fill({});
    }

    ChannelSet stored;

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op == Op::emit_vertex)
            flush(instr.stream());
        if (instr.op != Op::store_output)
            return Rewriter::visit(index, instr);
        const Value value = translate(old.source(instr, 0));
        b.note_stored(value);
        bool is_defined = false;
        for (unsigned i = 0; i < value.components(); ++i)
            is_defined |= b.shader().def(b.shader().scalar(value, i)).op != Op::undef;
        for (unsigned i = 0; is_defined && i < value.components(); ++i)
            values_[first_channel(instr) + i] = value.channel(i);
    }

    void flush_locations(uint32_t first, uint32_t end) {
        for (uint32_t channel = first * 4; channel < end * 4; ++channel) {
            if (!values_[channel])
                continue;
            const uint32_t start = channel;
            stored.set(channel);
            while (channel % 4 != 3 && values_[channel + 1])
                stored.set(++channel);
            b.resume_line_of_store(values_[start]);
            b.store_output(b.vec(nir::Values(&values_[start], channel - start + 1)), start / 4, start % 4);
        }
    }

    const std::function<void(nir::Builder&, ChannelValues&)>& edit_;
    ChannelValues values_;
};

// Loads the scalars that `load` stood for. Those of one location share one load.
class InputGatherer {
public:
    InputGatherer(nir::Builder& b, const nir::Instr& load, nir::Values sources) : b_(b), load_(load) {
        std::ranges::copy(sources, sources_.begin());
    }

    void note(uint32_t channel) { wanted_.push_back(channel); }

    Value fetch(uint32_t channel) {
        uint32_t first = channel, last = channel;
        for (const uint32_t other : wanted_) {
            if (other / 4 == channel / 4) {
                first = std::min(first, other);
                last = std::max(last, other);
            }
        }
        nir::Instr load = load_;
        load.components = uint8_t(last - first + 1);
        load.imm[0] = first / 4;
        load.imm[1] = first % 4;
        return b_.copy(load, nir::Values(sources_.data(), load.source_count)).channel(channel - first);
    }

private:
    nir::Builder& b_;
    nir::Instr load_;
    std::array<Value, 2> sources_;
    std::vector<uint32_t> wanted_;
};

} // namespace

const nir::OpSet& input_loads() {
    static const nir::OpSet loads{
        Op::load_input,          Op::load_vertex_input,      Op::load_varying,           Op::load_varying_centroid,
        Op::load_varying_sample, Op::load_varying_at_offset, Op::load_varying_at_sample, Op::load_indexed_input};
    return loads;
}

ChannelSet find_read_inputs(const nir::Shader& shader, const nir::OpSet& loads) {
    const nir::Uses uses = nir::find_uses(shader);
    ChannelSet read;
    for (const nir::InstrId index : shader.ids())
        if (loads.has(shader[index].op))
            for (unsigned i = 0; i < shader[index].components; ++i)
                if ((uses.components[index] >> i & 1) != 0)
                    for (uint32_t row = 0; row < locations_reached(shader[index]); ++row)
                        read.set(first_channel(shader[index]) + 4 * row + i);
    return read;
}

bool has_any_channel(const Varying& row, const ChannelSet& channels) {
    for (unsigned i = 0; i < row.components; ++i)
        if (channels[first_channel(row) + i])
            return true;
    return false;
}

void keep_rows_in(std::vector<Varying>& rows, const ChannelSet& channels) {
    std::erase_if(rows, [&](const Varying& row) { return !has_any_channel(row, channels); });
}

void rewrite_outputs(nir::Shader& shader, const std::function<void(nir::Builder&, ChannelValues&)>& edit) {
    OutputRewriter rewriter(shader, edit);
    rewriter.run();
    if (shader.stage() != Stage::Geometry)
        rewriter.flush();
    keep_rows_in(shader.interface.outputs, rewriter.stored);
}

void rewrite_inputs(nir::Shader& shader,
                    const std::function<Value(nir::Builder&, uint32_t channel, const LoadChannel& load)>& replace,
                    const nir::OpSet& loads) {
    nir::lower_instructions(shader, loads, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        InputGatherer gatherer(b, instr, sources);
        // The first round only learns which channels are wanted, and builds nothing that lives.
        const LoadChannel note = [&](uint32_t channel) {
            gatherer.note(channel);
            return b.undef(1, 32);
        };
        const LoadChannel fetch = [&](uint32_t channel) { return gatherer.fetch(channel); };
        std::array<Value, 4> scalars;
        for (const LoadChannel* load : {&note, &fetch})
            for (unsigned i = 0; i < instr.components; ++i)
                scalars[i] = replace(b, first_channel(instr) + i, *load);
        return std::optional(b.vec(nir::Values(scalars.data(), instr.components)));
    });
}

} // namespace tepui::link
