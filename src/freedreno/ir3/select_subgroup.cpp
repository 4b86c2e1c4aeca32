// Selection of the subgroup operations that lower_subgroups() leaves. Most are sequences with branches of their own,
// which mir takes for one instruction and emit.cpp expands.
#include "compiler/nir/form/evaluate.h"
#include "freedreno/ir3/selector.h"

namespace tepui::ir3 {

mir::Operand Selector::scan(const nir::Instr& instr) {
    const nir::Op reduction = instr.reduction();
    const adreno::Op op = reduction == nir::Op::iadd   ? adreno::Op::AddU
                          : reduction == nir::Op::iand ? adreno::Op::AndB
                          : reduction == nir::Op::ior  ? adreno::Op::OrB
                                                       : direct_op(reduction, false).value();
    const Kind kind = instr.op == nir::Op::reduce           ? Reduce
                      : instr.op == nir::Op::inclusive_scan ? InclusiveScan
                                                            : ExclusiveScan;
    // An exclusive scan computes the inclusive one too, in the register after its result.
    const mir::Operand result = b_.value(Full, kind == ExclusiveScan ? 2 : 1);
    emit({.op = op}, kind == ExclusiveScan ? result.early_clobber() : result, {in_register(shader_.source(instr, 0))},
         kind);
    code_.templates.back().identity = uint32_t(nir::reduction_identity(reduction, 32));
    return b_.split(result, 0);
}

void Selector::select_subgroup(nir::InstrId index, const nir::Instr& instr) {
    using adreno::Op;
    const Value first = instr.source_count != 0 ? shader_.source(instr, 0) : Value{};
    const mir::Operand result = b_.value(Full, instr.op == nir::Op::ballot ? context_.lanes() / 32 : 1);
    switch (instr.op) {
    case nir::Op::elect: emit({.op = Op::Mov}, result, {}, Elect); break;
    case nir::Op::ballot: emit({.op = Op::Mov}, result, {predicate(first)}, Ballot); break;
    case nir::Op::vote_any: emit({.op = Op::Bany}, result, {predicate(first)}, Vote); break;
    case nir::Op::vote_all: emit({.op = Op::Ball}, result, {predicate(first)}, Vote); break;
    // The second source is by now the condition that picks the lane.
    case nir::Op::read_lane:
        emit({.op = Op::Mov}, result, {predicate(shader_.source(instr, 1)), in_register(first)}, ReadLane);
        break;
    case nir::Op::shuffle_xor:
    case nir::Op::shuffle_rotate:
        emit({.op = Op::Shfl,
              .type = adreno::Type::U32,
              .shuffle = instr.op == nir::Op::shuffle_xor ? adreno::Shuffle::Xor : adreno::Shuffle::RotateDown},
             result, {in_register(first), byte_or_register(shader_.source(instr, 1))});
        break;
    case nir::Op::reduce:
    case nir::Op::inclusive_scan:
    case nir::Op::exclusive_scan: return define(index, scan(instr));
    default: refuse(instr);
    }
    define(index, result.count == 2 ? b_.collect({result, immediate(0), immediate(0)}) : result);
}

} // namespace tepui::ir3
