// Instruction selection: one walk over scheduled nir, which gives a VirtualProgram.
//
// A TGSI operand can swizzle, negate, take an absolute value, and name a constant or an input in place. So vectors,
// modifiers, constants and direct loads emit nothing. Instead each user asks locate() where the components that it
// needs are, and they are gathered with MOVs only if that is not one register. Phis become copies on their edges, and
// coalesce() removes most copies of both kinds.
//
// The selector knows TGSI's files and the chip's opcodes. It takes every slot from lower_bindings(). A mask called
// `positions` says which of an operand's four swizzle positions the instruction reads.
#pragma once

#include <map>

#include "gallium/auxiliary/ntt/nir_passes.h"
#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {

class Selector {
public:
    Selector(const nir::Shader& shader, const tgsi::Limits& limits, const Semantics& semantics, Bindings& bindings);
    VirtualProgram run();

private:
    using Value = nir::Value;
    using Opcode = tgsi::Opcode;

    struct Operand : tgsi::Source {
        Value address; // what ADDR[0] must hold
    };
    // One component: the operand's first swizzle letter, or the immediate `bits`. File::Null if it is undefined.
    struct Scalar : Operand {
        uint32_t bits = 0;
        nir::InstrId origin;
    };
    using Scalars = std::array<Scalar, 4>;
    // A condition that holds where the operand is negative, or else where it is not zero.
    struct Test {
        Operand operand;
        bool negative = false;
        bool inverted = false;
    };

    // select.cpp
    void analyse();
    void select_instruction(nir::InstrId index);
    void select_flow(nir::InstrId index);
    void copy_edge(nir::InstrId edge);
    bool copies_ahead_of_if(nir::InstrId index);
    void remove_unread();

    // select_operands.cpp
    Scalar locate(Value scalar);
    Scalars locate_all(Value value, uint8_t positions);
    Operand operand(Value value, uint8_t positions, tgsi::Type type = tgsi::Type::Float);
    Operand scalar_operand(Value value, tgsi::Type type) { return operand(value.splat(4), tgsi::all_channels, type); }
    Operand gather(const Scalars& scalars, uint8_t positions, tgsi::Type type, bool plain = false);
    std::optional<Operand> find_gathered(const Scalars& scalars, uint8_t positions, tgsi::Type type) const;
    static uint8_t same_register(const Scalars& scalars, uint8_t positions);
    Operand combine(const Scalars& scalars, uint8_t positions);
    void copy(tgsi::Destination to, const Scalars& scalars, Value address = {});
    Operand immediate(uint32_t bits);
    tgsi::Destination temporary(uint8_t mask, bool pinned = false);
    tgsi::Destination result(nir::InstrId index, bool pinned = false);
    static Operand operand_of(const tgsi::Register& reg) { return {{reg}}; }
    static Operand negated(Operand operand) {
        operand.negate = !operand.negate;
        return operand;
    }
    // Emits into a new temporary, and returns that.
    Operand compute(Opcode opcode, uint8_t mask, std::initializer_list<Operand> sources);
    tgsi::Instruction& emit(Opcode opcode, tgsi::Destination to = {}, std::initializer_list<Operand> sources = {},
                            Value address = {});
    tgsi::Index indexed(uint32_t base, Value index, unsigned address_register);
    void load_address(unsigned address_register, Value index);

    // select_alu.cpp
    void select_alu(nir::InstrId index);
    void select_target_alu(nir::InstrId index);
    Opcode alu_opcode(const nir::Instr& instr, bool float_booleans) const;
    void emit_alu(Opcode opcode, tgsi::Destination to, Value value);
    bool select_multiply_add(const nir::Instr& instr, tgsi::Destination to);
    Operand reduce_angle(const Operand& radians);
    const nir::Instr* foldable(Value value) const;
    Value source_for(Value value, unsigned i) const {
        return shader_.source(shader_.def(value), i).swizzled_like(value);
    }

    // select_conditions.cpp
    bool is_zero(Value value) const;
    Test sign_test(Opcode comparison, Value a, Value b, uint8_t positions);
    Test test(Value condition, uint8_t positions);
    Operand branch_condition(Value condition);
    void emit_comparison_by_sign(Opcode comparison, tgsi::Destination to, Value value);
    void emit_float_boolean(tgsi::Destination to, Value condition);
    bool select_by_sign(const nir::Instr& instr, tgsi::Destination to);
    void select_choice(const nir::Instr& instr, tgsi::Destination to);
    void choose_by_products(const nir::Instr& instr, tgsi::Destination to);
    void select_kill(const nir::Instr& instr);

    // select_declarations.cpp
    tgsi::Register declare(tgsi::File file, std::vector<std::string> words, uint32_t key);
    std::string semantic(uint32_t place, tgsi::File file) const;
    SamplePoint declared_point(uint32_t place) const;
    tgsi::Register output_register(uint32_t place);
    void declare_patch_varyings();
    void add_properties();
    void declare_files();

    // select_io.cpp
    tgsi::Register input_register(const nir::Instr& instr);
    tgsi::Register load_register(const nir::Instr& instr);
    Operand indexed_varying(tgsi::Register first, const nir::Instr& access);
    void select_interpolation(nir::InstrId index, Opcode opcode, const Operand& where = {});
    void select_load(nir::InstrId index);
    void write_output(const Operand& output, uint8_t mask, const Scalars& scalars);
    void select_store_indexed_output(const nir::Instr& instr);
    void select_store_output(const nir::Instr& instr);
    void widen_result(Scalars& scalars, uint8_t mask);

    // select_resources.cpp
    uint32_t first_slot(const nir::Instr& instr) const { return shader_.interface.resources[instr.resource()].binding; }
    tgsi::Register resource_register(const nir::Instr& instr);
    void select_lookup(nir::InstrId index);
    void select_memory(nir::InstrId index);
    Operand image_coordinate(const nir::Instr& instr);
    void select_variable(nir::InstrId index);
    void select_barrier(const nir::Instr& instr);

    [[noreturn]] void refuse(const char* what) const { refuse_feature(shader_, line_, limits_, what); }

    const nir::Shader& shader_;
    const tgsi::Limits& limits_;
    const Semantics& semantics_;
    Bindings& bindings_;
    const bool integers_;
    const bool addressable_outputs_;
    VirtualProgram program_;

    std::vector<uint8_t> needed_;
    std::vector<uint32_t> uses_;
    std::vector<bool> saturated_; // every user saturates it, so its own instruction does
    std::vector<uint32_t> temporary_of_;
    std::vector<uint32_t> scalar_writer_; // for arithmetic with one component: its instruction, plus one
    std::vector<uint16_t> array_of_;
    std::map<nir::InstrId, Test> sign_tests_; // for the comparisons that were made of one
    std::map<std::pair<tgsi::File, uint32_t>, uint32_t> declared_; // the index for each file and key
    std::array<uint32_t, tgsi::file_count> file_sizes_{};
    std::array<uint32_t, 2> distances_{}; // clip, cull

    SourceLine line_;
    nir::InstrId block_start_;
    std::vector<bool> edge_is_copied_;
    // What has been computed in this block and can be used again. Vectors are known by their value and positions.
    std::array<Value, 3> addresses_; // what each address register holds
    std::map<std::pair<uint32_t, uint32_t>, Operand> gathered_;
    std::vector<std::pair<tgsi::Destination, Scalars>> recently_gathered_; // only where temporaries cost nothing
    std::map<std::pair<uint32_t, uint32_t>, Operand> complements_; // 1 - condition
};

} // namespace tepui::ntt
