// Carries nir's phis into mir.
//
// In nir, phis follow a join (a `loop`, an `endif` or an `endloop`), and each control instruction that leads there has
// one source for each of them. mir's blocks are not nir's, as selection adds and leaves out branches. So each phi
// becomes a mir variable, which every edge assigns, and mir::prepare() places the phis that the final blocks need.
#pragma once

#include "compiler/mir/form/builder.h"
#include "compiler/nir/form/shader.h"

namespace tepui::codegen {

class PhiVariables {
public:
    PhiVariables(const nir::Shader& shader, mir::Builder& builder) : shader_(shader), builder_(builder) {}

    // Makes a variable of the class class_of(phi) for each phi after `join`. A variable is undefined from where it is
    // made, so call this just before the `if` or the loop.
    template <typename ClassOf>
    void declare(nir::InstrId join, ClassOf class_of) {
        const uint32_t count = shader_.phi_count(join);
        if (count != 0)
            variables_.resize(shader_.size());
        for (nir::InstrId phi = join + 1; phi <= join + count; ++phi)
            variables_[phi] = builder_.variable(class_of(phi));
    }

    // Calls visit(phi, value) for each value that an edge passes. An edge is an `else`, `endif`, `loop`, `break` or
    // `endloop`.
    template <typename Visit>
    void for_each_passed(nir::InstrId edge, Visit visit) const {
        nir::InstrId phi = join_of(edge);
        for (const nir::Value value : shader_.sources(shader_[edge]))
            visit(++phi, value);
    }

    // Assigns operand_of(phi, value), which must be of the variable's class, for each value that an edge passes.
    template <typename OperandOf>
    void pass(nir::InstrId edge, OperandOf operand_of) {
        for_each_passed(edge, [&](nir::InstrId phi, nir::Value value) {
            builder_.assign(variables_[phi], operand_of(phi, value));
        });
    }

    // The phi's value. Call it where the phi stands, since the back edge of a loop assigns the variable again.
    mir::Operand read(nir::InstrId phi) { return builder_.read(variables_[phi]); }
    // The variable itself, for a write under a lane mask, or to let two phis share one.
    mir::Operand& operator[](nir::InstrId phi) { return variables_[phi]; }
    const mir::Operand& operator[](nir::InstrId phi) const { return variables_[phi]; }

private:
    nir::InstrId join_of(nir::InstrId edge) const {
        const nir::Instr& instr = shader_[edge];
        if (instr.op == nir::Op::break_)
            return shader_[instr.partner()].partner();
        if (instr.op == nir::Op::else_ || instr.op == nir::Op::endloop)
            return instr.partner();
        return edge;
    }

    const nir::Shader& shader_;
    mir::Builder& builder_;
    std::vector<mir::Operand> variables_; // by nir::InstrId; stays empty in a shader without phis
};

} // namespace tepui::codegen
