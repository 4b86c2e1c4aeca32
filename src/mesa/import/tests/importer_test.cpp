// The importer on shaders from Mesa's own builder. Mesa's constant folder says what each opcode must give.
#include "mesa/import/importer.h"

#include <algorithm>
#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/validate.h"
#include "util/bits.h"

#include "compiler/nir/nir_builder.h"
extern "C" {
#include "compiler/nir/nir_constant_expressions.h"
}

namespace tepui::mesa {
namespace {

class Import : public testing::Test {
protected:
    void SetUp() override {
        glsl_type_singleton_init_or_ref();
        restart();
    }
    void TearDown() override {
        ralloc_free(builder_.shader);
        glsl_type_singleton_decref();
    }
    void restart() {
        ralloc_free(builder_.shader);
        builder_ = nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, &options_, "test");
    }

    void store(nir_def* value) {
        nir_intrinsic_instr* instr = nir_intrinsic_instr_create(m->shader, nir_intrinsic_store_shared);
        instr->num_components = value->num_components;
        instr->src[0] = nir_src_for_ssa(value->bit_size == 1 ? nir_b2i32(m, value) : value);
        instr->src[1] = nir_src_for_ssa(nir_imm_int(m, 0));
        nir_intrinsic_set_write_mask(instr, nir_component_mask(value->num_components));
        // With more alignment, small components would be joined into words.
        nir_intrinsic_set_align(instr, instr->src[0].ssa->bit_size / 8, 0);
        nir_builder_instr_insert(m, &instr->instr);
    }

    nir::Shader import() {
        nir::Shader shader = Importer(*m->shader, {}).run();
        nir::optimize(shader, {});
        nir::validate(shader, "import");
        return shader;
    }

    // The components of all stores, which must have become constants.
    std::vector<uint64_t> stored() {
        const nir::Shader shader = import();
        std::vector<uint64_t> values;
        for (const nir::Instr& instr : shader.instrs)
            for (unsigned i = 0; instr.op == nir::Op::store_shared && i < shader.source(instr, 1).components(); ++i)
                values.push_back(shader.constant(shader.source(instr, 1), i).value());
        return values;
    }

    std::string refusal() {
        try {
            import();
        } catch (const Error& error) {
            return error.kind() == ErrorKind::Unsupported ? error.what() : "";
        }
        return "";
    }

    bool check_opcode(nir_op op, unsigned bits);

    const nir_shader_compiler_options options_{};
    nir_builder builder_{};
    nir_builder* const m = &builder_;
    std::mt19937_64 random_;
};

// A source for which the opcode is defined.
uint64_t pick_source(nir_op op, unsigned source, unsigned bits, std::mt19937_64& random) {
    const std::string_view name = nir_op_infos[op].name;
    const nir_alu_type type = nir_alu_type_get_base_type(nir_op_infos[op].input_types[source]);
    if (type == nir_type_bool)
        return random() % 2 != 0 ? low_mask(bits) : 0;
    if (type == nir_type_float) {
        const double magnitude = std::array{0.25, 0.5, 0.7, 1.0, 1.5, 2.5, 3.3, 100.1}[random() % 8];
        const bool is_negative = random() % 2 != 0 && !name.starts_with("f2u");
        return nir::float_to_bits(is_negative ? -magnitude : magnitude, bits);
    }
    if (source > 0 && (name.starts_with("extract_") || name.starts_with("insert_")))
        return random() % std::max(bits / (name.ends_with("8") ? 8 : 16), 1U);
    if ((source > 0 && (name.ends_with("bitfield_extract") || name == "ldexp")) ||
        (source > 1 && name == "bitfield_insert"))
        return random() % 8;
    if (name.ends_with("24_relaxed") || (name.find("2f") != std::string_view::npos && bits > 8))
        return random() % 2048;
    if (source == 1 && (name.ends_with("div") || name.ends_with("mod") || name == "irem"))
        return (random() % 2 != 0 ? 7 : uint64_t(-5)) & low_mask(bits);
    const std::array<uint64_t, 8> edges{0,        1,        low_mask(bits), low_mask(bits - 1), ~low_mask(bits - 1),
                                        random(), random(), random() % 64};
    return edges[random() % edges.size()] & low_mask(bits);
}

// False if the importer does not know the opcode.
bool Import::check_opcode(nir_op op, unsigned bits) {
    const nir_op_info& info = nir_op_infos[op];
    const auto size_of = [&](nir_alu_type type) {
        return nir_alu_type_get_type_size(type) != 0 ? nir_alu_type_get_type_size(type) : bits;
    };
    const unsigned components = std::max<unsigned>(info.output_size, 1), result_bits = size_of(info.output_type);
    restart();
    std::vector<uint64_t> expected;
    for (int round = 0; round < 40; ++round) {
        nir_const_value inputs[NIR_ALU_MAX_INPUTS][NIR_MAX_VEC_COMPONENTS] = {}, result[NIR_MAX_VEC_COMPONENTS] = {};
        std::array<nir_const_value*, NIR_ALU_MAX_INPUTS> rows{};
        nir_alu_instr* alu = nir_alu_instr_create(m->shader, op);
        for (unsigned i = 0; i < info.num_inputs; ++i) {
            const unsigned width = std::max<unsigned>(info.input_sizes[i], 1), size = size_of(info.input_types[i]);
            for (unsigned c = 0; c < width; ++c)
                inputs[i][c] = nir_const_value_for_raw_uint(pick_source(op, i, size, random_), size);
            alu->src[i].src = nir_src_for_ssa(nir_build_imm(m, width, size, rows[i] = inputs[i]));
        }
        nir_def_init(&alu->instr, &alu->def, components, result_bits);
        nir_builder_instr_insert(m, &alu->instr);
        store(&alu->def);
        nir_eval_const_opcode(op, result, components, bits, rows.data(), 0);
        for (unsigned c = 0; c < components; ++c)
            expected.push_back(nir_const_value_as_uint(result[c], result_bits));
    }
    if (!refusal().empty())
        return false;

    const std::vector<uint64_t> found = stored();
    EXPECT_EQ(found.size(), expected.size()) << info.name;
    for (size_t i = 0; i < std::min(found.size(), expected.size()); ++i) {
        bool agrees = found[i] == expected[i];
        // Mesa rounds the steps of some opcodes in other places, and computes a few doubles as floats.
        if (!agrees && nir_alu_type_get_base_type(info.output_type) == nir_type_float && !info.is_conversion) {
            const auto ours = nir::float_from_bits<double>(found[i], result_bits);
            const auto theirs = nir::float_from_bits<double>(expected[i], result_bits);
            agrees = (!std::isfinite(ours) && !std::isfinite(theirs)) ||
                     std::fabs(ours - theirs) <= (result_bits == 16 ? 0x1p-4 : 0x1p-15) * (1 + std::fabs(theirs));
        }
        if (!agrees) {
            ADD_FAILURE() << fmt::format("{} at {} bits gives {:#x}, not {:#x}", info.name, bits, found[i],
                                         expected[i]);
            break;
        }
    }
    return true;
}

// Mesa 25.0 folds these wrongly where they overflow, or in their upper half. It folds the last unlike its own lowering,
// which takes only the low byte of a negative component.
constexpr nir_op misfolded[] = {nir_op_iadd_sat,          nir_op_isub_sat,          nir_op_uadd_sat,
                                nir_op_uadd_carry,        nir_op_udot_4x8_uadd_sat, nir_op_udot_2x16_uadd_sat,
                                nir_op_unpack_snorm_2x16, nir_op_unpack_unorm_2x16, nir_op_pack_uvec4_to_uint};

TEST_F(Import, OpcodesThatMesaMisfoldsGiveTheirDefinedResults) {
    const auto number = [&](uint64_t value, unsigned bits = 32) { return nir_imm_intN_t(m, value, bits); };
    for (const auto& [x, y] : {std::pair{100, 100}, {-100, -100}, {100, -100}, {-5, 0}}) {
        store(nir_iadd_sat(m, number(x, 8), number(y, 8)));
        store(nir_isub_sat(m, number(x, 8), number(y, 8)));
        store(nir_uadd_sat(m, number(x, 8), number(y, 8)));
        store(nir_uadd_carry(m, number(x, 8), number(y, 8)));
    }
    EXPECT_EQ(stored(), (std::vector<uint64_t>{127, 0, 200, 0, 128, 0, 255, 1, 0, 127, 255, 1, 251, 251, 251, 0}));
    restart();
    store(nir_udot_4x8_uadd_sat(m, number(0x01020304), number(0xff000001), number(0x80000000)));
    store(nir_udot_2x16_uadd_sat(m, number(0xffff0002), number(0x80000003), number(0x90000000)));
    store(nir_unpack_snorm_2x16(m, number(0x80007fff)));
    store(nir_unpack_unorm_2x16(m, number(0xffff0000)));
    EXPECT_EQ(stored(), (std::vector<uint64_t>{0x80000103, 0xffffffff, as_bits(1), as_bits(-1), 0, as_bits(1)}));
    restart();
    store(nir_pack_uvec4_to_uint(m, nir_imm_ivec4(m, -2, 1, -128, 3)));
    EXPECT_EQ(stored(), std::vector<uint64_t>{0x038001fe});
}

TEST_F(Import, EachOpcodeGivesWhatMesaFolds) {
    unsigned known = 0;
    for (unsigned number = 0; number < nir_num_opcodes; ++number) {
        const nir_op_info& info = nir_op_infos[number];
        if (std::ranges::count(misfolded, nir_op(number)) != 0)
            continue;
        std::vector<nir_alu_type> types(info.input_types, info.input_types + info.num_inputs);
        types.push_back(info.output_type);
        std::erase_if(types, [](nir_alu_type type) { return nir_alu_type_get_type_size(type) != 0; });
        const bool has_floats = std::ranges::count(types, nir_type_float) != 0;
        // The sizes at which Mesa's front ends make them.
        std::vector<unsigned> sizes{32};
        const std::string_view name = info.name;
        if (std::ranges::count(types, nir_type_bool) != 0)
            sizes = {1};
        else if (!types.empty() && name != "fquantize2f16" && name.find("_relaxed") == std::string_view::npos)
            sizes = has_floats || name.ends_with("16") ? std::vector{16U, 32U, 64U} : std::vector{8U, 16U, 32U, 64U};
        for (const unsigned bits : sizes)
            known += check_opcode(nir_op(number), bits) && bits == sizes[0] ? 1 : 0;
    }
    EXPECT_GE(known, 200U);
}

TEST_F(Import, RefusesByName) {
    store(nir_fsin_agx(m, nir_imm_float(m, 1)));
    EXPECT_EQ(refusal(), "tepui does not take the opcode fsin_agx");
    restart();
    store(nir_load_system_value(m, nir_intrinsic_load_frag_size, 0, 2, 32));
    EXPECT_EQ(refusal(), "tepui does not take the intrinsic load_frag_size");
}

TEST_F(Import, RefusesHandlesUnlessTheAdapterTakesThem) {
    nir_tex_instr* tex = nir_tex_instr_create(m->shader, 1);
    tex->op = nir_texop_query_levels;
    tex->sampler_dim = GLSL_SAMPLER_DIM_2D;
    tex->dest_type = nir_type_int32;
    tex->src[0] = nir_tex_src_for_ssa(nir_tex_src_texture_handle, nir_imm_int(m, 1));
    nir_def_init(&tex->instr, &tex->def, 1, 32);
    nir_builder_instr_insert(m, &tex->instr);
    store(&tex->def);
    EXPECT_EQ(refusal(), "tepui does not take a bindless texture");
    restart();
    store(nir_bindless_image_samples(m, 32, nir_imm_int(m, 1)));
    EXPECT_EQ(refusal(), "tepui does not take a bindless image");
}

// sum = 0; for (i = 0; i < 6; ++i) { if (i == 2) continue; sum += i; } store(sum); if (sum == 13) return; store(i);
TEST_F(Import, JumpsCarryTheirValues) {
    nir_variable* i = nir_local_variable_create(m->impl, glsl_uint_type(), "i");
    nir_variable* sum = nir_local_variable_create(m->impl, glsl_uint_type(), "sum");
    const auto jump_if = [&](nir_def* condition, nir_jump_type type) {
        nir_push_if(m, condition);
        nir_jump(m, type);
        nir_pop_if(m, nullptr);
    };
    nir_store_var(m, i, nir_imm_int(m, 0), 1);
    nir_store_var(m, sum, nir_imm_int(m, 0), 1);
    nir_push_loop(m);
    nir_def* turn = nir_load_var(m, i);
    jump_if(nir_uge_imm(m, turn, 6), nir_jump_break);
    nir_store_var(m, i, nir_iadd_imm(m, turn, 1), 1);
    jump_if(nir_ieq_imm(m, turn, 2), nir_jump_continue);
    nir_store_var(m, sum, nir_iadd(m, nir_load_var(m, sum), turn), 1);
    nir_pop_loop(m, nullptr);
    store(nir_load_var(m, sum));
    store(turn);
    jump_if(nir_ieq_imm(m, nir_load_var(m, sum), 13), nir_jump_return);
    store(turn);

    EXPECT_EQ(stored(), (std::vector<uint64_t>{13, 6}));
    nir_lower_vars_to_ssa(m->shader);
    EXPECT_EQ(stored(), (std::vector<uint64_t>{13, 6}));
}

TEST_F(Import, MembersOfArraysOfStructsStayApart) {
    const glsl_struct_field fields[] = {{glsl_array_type(glsl_uint_type(), 3, 0), "a"}, {glsl_uvec4_type(), "v"}};
    const glsl_type* type = glsl_array_type(glsl_struct_type(fields, 2, "s", false), 2, 0);
    nir_variable* variable = nir_local_variable_create(m->impl, type, "s");
    // Element `k` of the six of `a`, and then of the eight components of `v`.
    const auto place = [&](unsigned k) {
        const unsigned member = k < 6 ? 0 : 1, length = 3 + member, position = k - 6 * member;
        nir_deref_instr* outer = nir_build_deref_array_imm(m, nir_build_deref_var(m, variable), position / length);
        return nir_build_deref_array_imm(m, nir_build_deref_struct(m, outer, member), position % length);
    };
    std::vector<uint64_t> expected;
    for (unsigned k = 0; k < 14; ++k)
        nir_store_deref(m, place(k), nir_imm_int(m, int(expected.emplace_back(100 + k))), 1);
    for (unsigned k = 0; k < 14; ++k)
        store(nir_load_deref(m, place(k)));
    EXPECT_EQ(stored(), expected);
}

TEST_F(Import, KeepsPreciseAndFloatControls) {
    const auto multiplies = [&](bool exact, unsigned controls) {
        restart();
        m->exact = exact;
        m->fp_fast_math = controls;
        store(nir_fmul(m, nir_load_local_invocation_index(m), nir_imm_float(m, 0)));
        return std::ranges::count(import().instrs, nir::Op::fmul, &nir::Instr::op) != 0;
    };
    EXPECT_FALSE(multiplies(false, 0));
    EXPECT_FALSE(multiplies(false, FLOAT_CONTROLS_NAN_PRESERVE_FP16));
    EXPECT_TRUE(multiplies(false, FLOAT_CONTROLS_NAN_PRESERVE_FP32));
    EXPECT_TRUE(multiplies(true, 0));
}

} // namespace
} // namespace tepui::mesa
