// Finds the functions and their blocks, and inlines calls.
//
// A call binds the parameters' ids to the arguments and reads the callee's body in place. If the callee can return
// early, its body is wrapped in a nir block that each return leaves, and the result goes through a variable. A phi also
// becomes a variable, to which each incoming edge stores. The optimiser turns both back into values.
#include "compiler/spirv/reader.h"
#include "compiler/spirv/walks.h"

#include <utility>

namespace tepui::spirv {
namespace {

bool is_terminator(uint32_t opcode) {
    return (opcode >= SpvOpBranch && opcode <= SpvOpUnreachable) || opcode == SpvOpTerminateInvocation;
}

} // namespace

void Reader::index_functions() {
    do {
        if (opcode() == SpvOpLine || opcode() == SpvOpNoLine || is_extended())
            continue;
        require(opcode() == SpvOpFunction, "only functions may follow the first function");
        define(2, IdKind::Function).data = uint32_t(functions_.size());
        Function function{at_, BlockRow(blocks_.size())};
        for (;;) {
            require(advance(), "the module ends inside a function");
            if (opcode() == SpvOpFunctionEnd)
                break;
            if (opcode() == SpvOpLabel)
                index_block(function);
            else
                require(opcode() == SpvOpFunctionParameter || opcode() == SpvOpLine || opcode() == SpvOpNoLine ||
                            is_extended(),
                        "an instruction stands outside every block");
        }
        function.end_block = BlockRow(blocks_.size());
        functions_.push_back(function);
    } while (advance());
    for (const Block& block : blocks_)
        count_predecessors(block);
}

void Reader::index_block(Function& function) {
    define(1, IdKind::Block).data = uint32_t(blocks_.size());
    Block block{word(1), next_};
    do {
        require(advance(), "the module ends inside a function");
        if (opcode() == SpvOpPhi)
            block.has_phis = true;
        else if (opcode() == SpvOpLoopMerge || opcode() == SpvOpSelectionMerge)
            block.merge = at_;
        else if (opcode() == SpvOpLabel || opcode() == SpvOpFunctionEnd)
            invalid("the block before this has no terminator");
    } while (!is_terminator(opcode()));
    block.terminator = at_;
    function.returns += opcode() == SpvOpReturn || opcode() == SpvOpReturnValue ? 1 : 0;
    blocks_.push_back(block);
}

void Reader::count_predecessors(const Block& block) {
    for_each_successor(
        block, [&](uint32_t operand) { ++blocks_[id_at(operand, IdKind::Block, "a label").data].predecessors; });
}

// Before the selector is defined, only the operands' pattern tells whether a switch's literals take two words.
uint32_t Reader::switch_literal_words() {
    bool alternates = count_ % 2 == 1;
    for (uint32_t operand = 4; alternates && operand < count_; operand += 2)
        alternates = word(operand) < ids_.size() && ids_[word(operand)].kind == IdKind::Block;
    return alternates ? 1 : 2;
}

BlockRow Reader::block_at(uint32_t operand) {
    const BlockRow block(id_at(operand, IdKind::Block, "a label").data);
    const Function& function = functions_[constructs_[call_].function];
    if (block < function.first_block || block >= function.end_block)
        wrong_id(operand, "a label of this function");
    return block;
}

// Follows the blocks that run outside all inner constructs, until `stop` or a block with no single such successor.
// It tells whether a return or a `continue` is already in tail position, and so needs no jump.
BlockRow Reader::last_top_level_block(BlockRow block, BlockRow stop, BlockRow loop_merge) {
    const Function& function = functions_[constructs_[call_].function];
    for (uint32_t step = 0; block != stop && block != loop_merge; ++step) {
        require(step < function.end_block - function.first_block, "the control flow is not structured");
        spend(1);
        const bool is_loop_header = step == 0 && loop_merge != no_block;
        const bool skips_construct = blocks_[block].merge != 0 && !is_loop_header;
        seek(skips_construct ? blocks_[block].merge : blocks_[block].terminator);
        if (skips_construct || opcode() == SpvOpBranch)
            block = block_at(1);
        else if (opcode() == SpvOpBranchConditional && (block_at(2) == loop_merge || block_at(3) == loop_merge))
            block = block_at(block_at(2) == loop_merge ? 3 : 2);
        else
            break;
    }
    return block;
}

void Reader::read_call() {
    const uint32_t function = id_at(3, IdKind::Function, "a function").data;
    require(!functions_[function].active, "a function calls itself, which shaders may not");
    const uint32_t call = at_, call_words = count_;
    uint32_t argument = 4;
    for (seek(functions_[function].start); advance() && opcode() != SpvOpLabel && opcode() != SpvOpFunctionEnd;) {
        spend(1);
        if (opcode() != SpvOpFunctionParameter)
            continue;
        const uint32_t parameter = at_;
        const TypeRow type = type_row(1);
        seek(call);
        if (types_[type].is_logical_pointer()) {
            const Pointer pointer = pointer_at(argument++);
            seek(parameter);
            set_pointer(2, type, pointer);
        } else {
            const Values parts = parts_like(argument++, types_[type]);
            scratch_.assign(parts.begin(), parts.end());
            seek(parameter);
            set_result(scratch_);
        }
    }
    seek(call);
    require(argument == call_words, "the call has too many arguments");
    enter_function(function, call);
}

void Reader::enter_function(uint32_t function, uint32_t call_offset) {
    const Function& callee = functions_[function];
    require(callee.first_block != callee.end_block, "the function has no body");
    functions_[function].active = true;
    Construct& call = open_construct(Construct::Kind::Call, no_block);
    call.tail_of = ConstructRow(constructs_.size() - 1);
    call.innermost_loop = no_construct;
    call.function = function;
    call.next = call_offset;
    call.first = none;
    call.outer_call = std::exchange(call_, call.tail_of);
    call.instance = ++instances_;
    call.line = b.line;
    if (shader_.log && call_offset != 0)
        trace_call(words_[call_offset + 3]);

    call.has_label = callee.returns > 1;
    if (callee.returns == 1) {
        const Block& last = blocks_[last_top_level_block(callee.first_block, no_block, no_block)];
        const uint32_t ending = words_[last.terminator] & SpvOpCodeMask;
        call.has_label = ending != SpvOpReturn && ending != SpvOpReturnValue;
    }
    if (call.has_label) {
        if (call_offset != 0) {
            seek(call_offset);
            if (result_type().has_handles)
                unsupported("an early return of an image or a sampler is not supported");
            if (result_type().kind != TypeKind::Void)
                call.first = add_private_variable(type_row(1), 0).slot;
        }
        call.label = b.begin_block();
    }
    go_to(callee.first_block);
}

void Reader::read_return() {
    Construct& call = constructs_[call_];
    const uint32_t resume = at_;
    if (call.next != 0) {
        const bool has_value = opcode() == SpvOpReturnValue;
        seek(call.next);
        const TypeRow type = type_row(1);
        seek(resume);
        require(has_value == (types_[type].kind != TypeKind::Void), "the return does not fit the function's type");
        if (has_value && call.has_label) {
            store(private_pointer(type, call.first), parts_like(1, types_[type]));
        } else if (has_value) {
            const Values parts = parts_like(1, types_[type]);
            scratch_.assign(parts.begin(), parts.end());
            seek(call.next);
            set_result(scratch_);
        }
    }
    call.merged = true;
    exit_construct(call_);
}

void Reader::finish_call() {
    const Construct call = constructs_.back();
    constructs_.pop_back();
    if (call.has_label)
        b.end_block();
    functions_[call.function].active = false;
    call_ = call.outer_call;
    if (call.next == 0)
        return;
    block_ = call.header;
    b.line = call.line;
    if (shader_.log)
        trace_return();
    seek(call.next);
    path_ended_ = !call.merged;
    if (call.merged && call.first != none) {
        scratch_.clear();
        load(private_pointer(type_row(1), call.first));
        set_result(scratch_);
    }
}

// The first edge into the block makes one variable for each phi, and the later edges find them in the same order.
void Reader::store_phis(BlockRow from, BlockRow to) {
    Block& block = blocks_[to];
    const uint32_t resume = at_, instance = constructs_[call_].instance;
    const bool is_first_edge = std::exchange(block.phis_in, instance) != instance;
    if (is_first_edge)
        block.first_phi_variable = uint32_t(shader_.variables.size());
    uint32_t variable = block.first_phi_variable;
    for (seek(block.start); opcode() == SpvOpPhi || opcode() == SpvOpLine || opcode() == SpvOpNoLine || is_extended();
         seek(next_)) {
        spend(1 + count_ / 64);
        if (opcode() != SpvOpPhi)
            continue;
        const TypeRow type = type_row(1);
        if (types_[type].has_handles)
            unsupported("a phi of images or samplers is not supported");
        if (is_first_edge)
            add_private_variable(type, add_name(id_at(2)));
        uint32_t operand = 3;
        while (word(operand + 1) != blocks_[from].id)
            operand += 2;
        store(private_pointer(type, variable), parts_like(operand, types_[type]));
        variable += types_[type].slots;
    }
    block.phis_end = next_ - count_;
    seek(resume);
}

void Reader::read_phi() {
    const Block& block = blocks_[block_];
    require(block.phis_in == constructs_[call_].instance && at_ < block.phis_end,
            "a phi is not at the start of a block with predecessors");
    scratch_.clear();
    load(private_pointer(type_row(1), next_phi_variable_));
    next_phi_variable_ += result_type().slots;
    set_result(scratch_);
}

} // namespace tepui::spirv
