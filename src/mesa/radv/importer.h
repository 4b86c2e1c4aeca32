// Imports RADV's NIR. The driver has lowered its binding ABI, so the result is already as amd/compiler/arguments.h
// describes. The methods are grouped by the file that holds them, and each returns false for what is not its own.
#pragma once

#include <map>

#include "amd/compiler/lower.h"
#include "mesa/import/importer.h"
#include "mesa/radv/request.h"

namespace tepui::mesa {

class RadvImporter final : public Importer {
public:
    RadvImporter(const RadvRequest& request, const nir::Tuning& tuning);

private:
    using Value = nir::Value;
    using Intrinsic = nir_intrinsic_instr;

    // import_program.cpp
    void emit_prologue() override;
    void emit_epilogue() override;
    bool import_intrinsic(const Intrinsic& intrinsic) override;
    uint32_t barrier_memory(uint32_t memory) const override;
    Value operand(const Intrinsic& intrinsic, unsigned source) { return value(intrinsic.src[source]); }
    // A value of any size as words, with a narrow component in the low bits of its own; and the reverse.
    std::vector<Value> words_of(const nir_def& def);
    void define_from_words(const nir_def& def, nir::Values words);
    std::vector<Value> read_argument(unsigned index, uint32_t maximum = 0);
    Value read_word(ac_arg argument, uint32_t maximum = 0) { return read_argument(argument.arg_index, maximum)[0]; }
    void begin_lanes_of_stage(unsigned stage_index);
    void begin_second_stage(const nir_shader& second);
    void jump_to_epilog();
    void jump_to_second_stage();
    bool import_system_value(const Intrinsic& intrinsic);
    bool import_input_or_output(const Intrinsic& intrinsic);
    void import_fragment_input(const Intrinsic& intrinsic);
    void hold_output(const Intrinsic& intrinsic);
    void import_export(const Intrinsic& intrinsic);
    void import_dual_source(const Intrinsic& intrinsic);

    // import_alu.cpp
    bool import_alu(const nir_alu_instr& alu) override;
    Value machine_component(const nir_alu_instr& alu, const std::array<Value, 3>& sources);
    Value float_mode_component(const nir_alu_instr& alu, Value source);
    Value sine(const nir_alu_instr& alu, Value turns);

    // import_buffers.cpp
    Binding bind_descriptor(Value descriptor) override;
    Value descriptor_of(const nir_def& def);
    bool import_buffer_access(const Intrinsic& intrinsic);
    void import_scalar_load(const Intrinsic& intrinsic);
    struct BufferAddress {
        Value descriptor, element, displacement, scalar_displacement;
        uint32_t kind = 0, addend = 0;
        uint8_t flags = 0;
    };
    BufferAddress buffer_address(const Intrinsic& intrinsic, unsigned first_source);
    Value load_buffer(const BufferAddress& address, unsigned words, uint32_t kind, uint32_t bytes_in);
    void import_raw_load(const Intrinsic& intrinsic);
    void import_typed_load(const Intrinsic& intrinsic);
    void import_raw_store(const Intrinsic& intrinsic);
    void import_shared_pair(const Intrinsic& intrinsic);

    // import_images.cpp
    bool import_texture(const nir_tex_instr& tex) override;
    nir::TexSources texture_sources(const nir_tex_instr& tex);
    bool import_image_access(const Intrinsic& intrinsic);
    Value resized(Value value, nir_alu_type type, unsigned bit_size);
    void define_texel(const nir_def& def, Value texel, nir_alu_type type, bool is_sparse);

    // import_lanes.cpp
    bool import_subgroup_operation(const Intrinsic& intrinsic);
    bool import_effect(const Intrinsic& intrinsic);
    Value ballot_words(Value condition);
    void exchange(const Intrinsic& intrinsic, rdna::Op op, uint32_t control, bool reads_inactive);
    void import_swizzle(const Intrinsic& intrinsic);
    void import_counter(const Intrinsic& intrinsic);
    void effect(rdna::Op op, uint32_t immediate, Value source = {}) {
        b.target_effect(source, {}, {}, uint32_t(op), immediate);
    }

    const RadvRequest& request_;
    bool has_open_stage_ = false; // the code so far stands under the lanes of one of two merged stages
    // By 4 * slot + component, the outputs that stay in registers: for a pixel's epilog, or for the control shader.
    std::map<uint32_t, Value> held_outputs_;
};

} // namespace tepui::mesa
