// Orders the terms of a matrix product by their addresses in the uniform buffer.
//
// unifa reads upwards for free, but each jump to another address takes four instructions. Mesa's SPIR-V reader makes a
// chain of ffma from a matrix's last column to its first, which is one jump for each column. Loads later sink to their
// first use, so a chain in rising order reads the whole matrix in one run.
//
// That changes rounding, so exact sums are left alone. The shader is copied only if some chain is out of order.
#include <algorithm>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::v3d {
namespace {

constexpr unsigned most_matrix_terms = 4;

// An fmul or ffma, one of whose factors lies at a fixed offset in a uniform buffer.
struct MatrixTerm {
    nir::InstrId product;
    uint64_t offset = 0;
};

struct MatrixSum {
    nir::InstrId root;
    std::array<MatrixTerm, most_matrix_terms> terms{};
    unsigned count = 0;
    nir::Value rest{}; // what the chain starts from, if that is no term. Often the last column, times a w of 1
};

class MatrixSumFinder {
public:
    explicit MatrixSumFinder(const nir::Shader& shader)
        : is_rebuilt(shader.size()), shader_(shader), uses_(nir::find_uses(shader)), block_starts_(shader.size()) {
        for (const nir::InstrId index : shader.ids())
            block_starts_[index] = shader[index].has(nir::trait::control) ? index : block_starts_[index - 1];
        // Going backwards, a whole chain is met before its parts.
        for (nir::InstrId index = shader.end_id() - 1; index != nir::no_instr; --index)
            if (shader[index].op == nir::Op::ffma && is_rebuilt[index] == 0)
                consider(index);
        std::ranges::reverse(sums);
    }

    std::vector<MatrixSum> sums; // those that were out of order, sorted by their roots
    std::vector<uint8_t> is_rebuilt; // their terms

private:
    std::optional<uint64_t> offset_of(nir::Value factor) const {
        const nir::Instr& instr = shader_.def(factor);
        return instr.op == nir::Op::load_ubo ? shader_.constant(shader_.source(instr, 1)) : std::nullopt;
    }

    // In a product of two matrices, the offsets of both factors rise together.
    std::optional<uint64_t> offset_of_term(const nir::Instr& instr) const {
        if ((instr.op != nir::Op::ffma && instr.op != nir::Op::fmul) || instr.bit_size != 32 || instr.components != 1 ||
            instr.has_flag(nir::flag::exact))
            return std::nullopt;
        return std::max(offset_of(shader_.source(instr, 0)), offset_of(shader_.source(instr, 1)));
    }

    void consider(nir::InstrId root) {
        MatrixSum sum{root};
        for (nir::InstrId index = root; sum.count < most_matrix_terms;) {
            const nir::Instr& instr = shader_[index];
            const std::optional<uint64_t> offset = offset_of_term(instr);
            if (!offset)
                break;
            sum.terms[sum.count++] = {index, *offset};
            sum.rest = instr.op == nir::Op::ffma ? shader_.source(instr, 2) : nir::Value();
            index = sum.rest.index();
            // Only a value with one use, in the same block, vanishes when it is taken apart.
            if (index <= block_starts_[root] || uses_.count[index] != 1)
                break;
        }
        // The walk has gone from the last term to the first.
        const std::span terms = std::span(sum.terms).first(sum.count);
        if (std::ranges::is_sorted(terms, std::greater(), &MatrixTerm::offset))
            return;
        std::ranges::stable_sort(terms, {}, &MatrixTerm::offset);
        for (const MatrixTerm& term : terms)
            is_rebuilt[term.product] = 1;
        sums.push_back(sum);
    }

    const nir::Shader& shader_;
    nir::Uses uses_;
    std::vector<nir::InstrId> block_starts_;
};

class MatrixSumRewriter final : public nir::Rewriter {
public:
    MatrixSumRewriter(nir::Shader& shader, const MatrixSumFinder& found) : Rewriter(shader), found_(found) {
        visit_only({nir::Op::ffma, nir::Op::fmul});
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (found_.is_rebuilt[index] == 0)
            return Rewriter::visit(index, instr);
        const auto sum = std::ranges::lower_bound(found_.sums, index, std::less(), &MatrixSum::root);
        if (sum->root != index)
            return;
        b.alu_flags = instr.flags;
        nir::Value total;
        for (const MatrixTerm& term : std::span(sum->terms).first(sum->count)) {
            const nir::Value first = translate(old.source(old[term.product], 0));
            const nir::Value product = b.fmul(first, translate(old.source(old[term.product], 1)));
            total = total ? b.fadd(total, product) : product;
        }
        map(index, sum->rest ? b.fadd(total, translate(sum->rest)) : total);
        b.alu_flags = 0;
    }

    const MatrixSumFinder& found_;
};

} // namespace

void order_matrix_sums(nir::Shader& shader, const qpu::Device& device) {
    if (!device.has_unifa || !shader.ops.has(nir::Op::load_ubo) || !shader.ops.has(nir::Op::ffma))
        return;
    const MatrixSumFinder found(shader);
    if (!found.sums.empty())
        MatrixSumRewriter(shader, found).run();
}

} // namespace tepui::v3d
