// The part of the import that is particular to TGSI: inputs, outputs, system values, constants and atomic counters
// become registers, by the numbers that Declarations gives them. Everything else is the shared importer's.
#include <map>

#include "gallium/auxiliary/ntt/nir_passes.h"
#include "mesa/import/importer.h"
#include "mesa/tgsi/adapter.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

using nir::Op;
using nir::Value;

const nir_src& offset_of(const nir_intrinsic_instr& access) {
    return access.src[nir_get_io_offset_src_number(&access)];
}

// Whether the outputs can be kept in variables, and stored once at the end. The branches that write them can then be
// flattened. A geometry shader stores them for each vertex, and a control shader shares them with its patch.
bool can_defer_outputs(const nir_shader& source) {
    if (source.info.stage == MESA_SHADER_GEOMETRY || source.info.stage == MESA_SHADER_TESS_CTRL)
        return false;
    nir_foreach_block(block, nir_shader_get_entrypoint(&source)) {
        nir_foreach_instr(instr, block) {
            const nir_intrinsic_instr* store =
                instr->type == nir_instr_type_intrinsic ? nir_instr_as_intrinsic(instr) : nullptr;
            if (store != nullptr && store->intrinsic == nir_intrinsic_store_output &&
                !nir_src_is_const(offset_of(*store)))
                return false;
        }
    }
    return true;
}

// Calls visit(first, count) for each run of set bits.
void for_each_run(unsigned mask, auto visit) {
    while (mask != 0) {
        const unsigned first = std::countr_zero(mask), count = std::countr_one(mask >> first);
        visit(first, count);
        mask &= ~low_mask(first + count);
    }
}

class TgsiImporter final : public Importer {
public:
    TgsiImporter(const nir_shader& source, const tgsi::Limits& limits, Declarations& declarations)
        : Importer(source, tuning_within(limits)), integers_(limits.has_integers()),
          defers_outputs_(can_defer_outputs(source)),
          is_one_block_(exec_list_is_singular(&nir_shader_get_entrypoint(&source)->body)), declarations_(declarations) {
        shader().form.keeps_denormals = true;
    }

private:
    struct DeferredOutput {
        nir::VariableId variable;
        std::array<Value, 4> latest; // in a shader without control flow, which needs no variable
        unsigned channels = 0;
    };

    bool import_intrinsic(const nir_intrinsic_instr& intrinsic) override {
        if (intrinsic.intrinsic == nir_intrinsic_store_output ||
            intrinsic.intrinsic == nir_intrinsic_store_per_vertex_output) {
            store_output(intrinsic);
            return true;
        }
        const Value result = load(intrinsic);
        if (result)
            define(intrinsic.def, result);
        return bool(result);
    }

    // GLSL leaves % undefined for a negative operand, so the remainder that TGSI has will do.
    bool import_alu(const nir_alu_instr& alu) override {
        if (alu.op != nir_op_imod || !integers_ || alu.def.num_components > 4)
            return false;
        const Value dividend = value(alu, 0);
        define(alu.def, b.irem(dividend, value(alu, 1)));
        return true;
    }

    Binding bind(const Resource& wanted, Value index) override {
        Resource slots = wanted;
        if (wanted.kind == ResourceKind::StorageBuffer)
            slots.binding += declarations_.first_storage_buffer();
        return {row_for(slots), index};
    }

    void emit_epilogue() override {
        for (const auto& entry : deferred_) {
            const Value whole = is_one_block_ ? b.vec(entry.second.latest) : b.load_local(entry.second.variable);
            for_each_run(entry.second.channels, [&](unsigned first, unsigned count) {
                b.store_output(whole.channels(first, count), entry.first, first);
            });
        }
    }

    // Absent if the intrinsic is left to the shared importer.
    Value load(const nir_intrinsic_instr& intrinsic) {
        switch (intrinsic.intrinsic) {
        case nir_intrinsic_load_ubo:
        case nir_intrinsic_load_ubo_vec4: return load_constants(intrinsic);
        case nir_intrinsic_load_input:
        case nir_intrinsic_load_per_vertex_input: return load_input(intrinsic);
        case nir_intrinsic_load_interpolated_input: return interpolate(intrinsic);
        case nir_intrinsic_load_output:
        case nir_intrinsic_load_per_vertex_output:
            return load_varying(Op::load_output, intrinsic, declarations_.output(intrinsic, channels_of(intrinsic)));
        // TGSI has no barycentric coordinates. interpolate() looks at these intrinsics themselves.
        case nir_intrinsic_load_barycentric_pixel:
        case nir_intrinsic_load_barycentric_centroid:
        case nir_intrinsic_load_barycentric_sample:
        case nir_intrinsic_load_barycentric_at_sample:
        case nir_intrinsic_load_barycentric_at_offset: return b.undef(2, 32);
        case nir_intrinsic_load_primitive_id:
            if (source().info.stage == MESA_SHADER_GEOMETRY)
                return b.load_input(1, 32, declarations_.primitive_id_input(), 0);
            [[fallthrough]];
        case nir_intrinsic_load_vertex_id:
        case nir_intrinsic_load_vertex_id_zero_base:
        case nir_intrinsic_load_instance_id:
        case nir_intrinsic_load_base_vertex:
        case nir_intrinsic_load_base_instance:
        case nir_intrinsic_load_draw_id:
        case nir_intrinsic_load_invocation_id:
        case nir_intrinsic_load_patch_vertices_in:
        case nir_intrinsic_load_tess_coord:
        case nir_intrinsic_load_tess_level_outer:
        case nir_intrinsic_load_tess_level_inner:
        case nir_intrinsic_load_frag_coord:
        case nir_intrinsic_load_point_coord:
        case nir_intrinsic_load_front_face:
        case nir_intrinsic_load_sample_id:
        case nir_intrinsic_load_sample_pos:
        case nir_intrinsic_load_sample_mask_in:
        case nir_intrinsic_load_helper_invocation:
        case nir_intrinsic_load_local_invocation_id:
        case nir_intrinsic_load_workgroup_id:
        case nir_intrinsic_load_num_workgroups:
        case nir_intrinsic_load_workgroup_size: return load_system_value(intrinsic);
        default: return access_counter(intrinsic);
        }
    }

    Value load_system_value(const nir_intrinsic_instr& intrinsic) {
        const gl_system_value which = nir_system_value_from_intrinsic(intrinsic.intrinsic);
        const Value words =
            b.load_vector_argument(intrinsic.def.num_components, 32, declarations_.system_value(which), 0);
        if (intrinsic.def.bit_size == 1)
            return b.ine(words, b.u32(0));
        // The draw module gives these as integers, even for a screen that holds all others in floats.
        if (!integers_ && source().info.stage == MESA_SHADER_VERTEX)
            return b.target_alu(1, 32, words, {}, {}, uint32_t(tgsi::Opcode::U2F));
        return words;
    }

    // Buffer 0 is the default block, and the only one that the old chips have.
    Value load_constants(const nir_intrinsic_instr& load) {
        const unsigned words_each = load.def.bit_size == 64 ? 2 : 1, words = words_each * load.num_components;
        if (load.def.bit_size != 32 * words_each || load.num_components > 4)
            fail(ErrorKind::Unsupported, "TGSI has no constants of {} times {} bits", load.num_components,
                 load.def.bit_size);
        Value offset = value(load.src[1]);
        uint32_t start = 0;
        if (load.intrinsic == nir_intrinsic_load_ubo_vec4) {
            const uint32_t bytes = 16 * nir_intrinsic_base(&load) + 4 * words_each * nir_intrinsic_component(&load);
            const Value scaled = b.imul(offset, b.u32(16));
            offset = b.iadd(scaled, b.u32(bytes));
            start = ntt::known_start(bytes);
        } else if (nir_intrinsic_align_mul(&load) >= 16) {
            start = ntt::known_start(nir_intrinsic_align_offset(&load));
        }
        const bool is_fixed = nir_src_is_const(load.src[0]);
        const uint32_t buffer = is_fixed ? nir_src_as_uint(load.src[0]) : declarations_.first_uniform_buffer();
        const Value index = is_fixed ? Value() : b.iadd(value(load.src[0]), b.u32(0 - buffer));
        std::array<Value, 2> vec4s;
        for (uint32_t i = 0; 4 * i < words; ++i) {
            const unsigned count = std::min(words - 4 * i, 4U);
            vec4s[i] = is_fixed && buffer == 0 ? b.intrinsic(Op::load_uniform, count, 32, {offset}, {0, i, start})
                                               : b.intrinsic(Op::load_ubo, count, 32, {index, offset},
                                                             {row_for({.binding = buffer}), i, start});
        }
        if (words_each == 1)
            return vec4s[0];
        std::array<Value, 4> doubles;
        for (unsigned i = 0; i < load.num_components; ++i)
            doubles[i] = b.pack_64(vec4s[i / 2].channel(2 * i % 4), vec4s[i / 2].channel(2 * i % 4 + 1));
        return b.vec(nir::Values(doubles.data(), load.num_components));
    }

    // nir_lower_io() has split 64-bit inputs and outputs into words.
    static unsigned channels_of(const nir_intrinsic_instr& access) {
        const unsigned bits =
            nir_intrinsic_infos[access.intrinsic].has_dest ? access.def.bit_size : nir_src_bit_size(access.src[0]);
        if (bits != 32)
            fail(ErrorKind::Unsupported, "TGSI has no inputs or outputs of {} bits", bits);
        return low_mask(access.num_components) << nir_intrinsic_component(&access);
    }

    // Which register of an array an access picks, and of which vertex. What does not apply is absent.
    struct Element {
        uint32_t first = 0;
        Value vertex;
        Value row;
    };
    Element element_of(const nir_intrinsic_instr& access, uint32_t first) {
        const int vertex = nir_get_io_arrayed_index_src_number(&access);
        Element element{first, vertex >= 0 ? value(access.src[vertex]) : Value()};
        // An index past the array gives an undefined value, but must name a declared register.
        if (nir_src_is_const(offset_of(access)))
            element.first += std::min<uint32_t>(nir_src_as_uint(offset_of(access)),
                                                nir_intrinsic_io_semantics(&access).num_slots - 1);
        else
            element.row = value(offset_of(access));
        return element;
    }

    Value load_varying(Op op, const nir_intrinsic_instr& load, uint32_t first) {
        const Element element = element_of(load, first);
        const std::array<uint32_t, 3> place{element.first, nir_intrinsic_component(&load)};
        if (op == Op::load_indexed_input && !element.row && !element.vertex)
            return b.intrinsic(Op::load_input, load.num_components, 32, {}, place);
        return b.intrinsic(op, load.num_components, 32, {element.vertex, element.row}, place);
    }

    Value load_input(const nir_intrinsic_instr& load) {
        const Value input = load_varying(Op::load_indexed_input, load, declarations_.input(load, channels_of(load)));
        if (source().info.stage != MESA_SHADER_FRAGMENT ||
            nir_intrinsic_io_semantics(&load).location != VARYING_SLOT_FACE)
            return input;
        // FACE is a float, which is positive for a front face. NIR takes any word but zero for true.
        return b.b2i(b.flt(b.f32(0), input));
    }

    Value interpolate(const nir_intrinsic_instr& load) {
        const nir_intrinsic_instr* where = nir_src_as_intrinsic(load.src[0]);
        if (where == nullptr || !nir_src_is_const(offset_of(load)))
            fail(ErrorKind::Unsupported, "TGSI cannot choose at run time how, or which input, to interpolate");
        const uint32_t input = element_of(load, declarations_.input(load, channels_of(load))).first;
        const std::array<uint32_t, 3> place{input, nir_intrinsic_component(&load)};
        if (where->intrinsic == nir_intrinsic_load_barycentric_at_sample)
            return b.intrinsic(Op::load_varying_at_sample, load.num_components, 32, {value(where->src[0])}, place);
        if (where->intrinsic == nir_intrinsic_load_barycentric_at_offset)
            return b.intrinsic(Op::load_varying_at_offset, load.num_components, 32, {value(where->src[0])}, place);
        if (where->intrinsic == nir_intrinsic_load_barycentric_centroid && !declarations_.is_centroid(input))
            return b.intrinsic(Op::load_varying_centroid, load.num_components, 32, {}, place);
        // The declaration says how the register is interpolated.
        return load_input(load);
    }

    void store_output(const nir_intrinsic_instr& store) {
        const unsigned slot = nir_intrinsic_io_semantics(&store).location;
        const gl_shader_stage stage = source().info.stage;
        const Element element = element_of(store, declarations_.output(store, channels_of(store)));
        unsigned first = nir_intrinsic_component(&store);
        if (stage == MESA_SHADER_FRAGMENT && (slot == FRAG_RESULT_DEPTH || slot == FRAG_RESULT_STENCIL))
            first = slot == FRAG_RESULT_DEPTH ? 2 : 1;
        const Value stored = value(store.src[0]);
        const unsigned mask = nir_intrinsic_write_mask(&store);
        if (defers_outputs_)
            return defer_output(element.first, stored, first, mask);
        const auto store_run = [&](unsigned from, unsigned count) {
            if (stage == MESA_SHADER_TESS_CTRL || element.row)
                b.store_indexed_output(element.vertex, element.row, stored.channels(from, count), element.first,
                                       first + from);
            else
                b.store_output(stored.channels(from, count), element.first, first + from);
        };
        // virglrenderer writes one tessellation level for each instruction.
        if (slot == VARYING_SLOT_TESS_LEVEL_OUTER || slot == VARYING_SLOT_TESS_LEVEL_INNER)
            for_each_bit(mask, [&](unsigned from) { store_run(from, 1); });
        else
            for_each_run(mask, store_run);
    }

    void defer_output(uint32_t output, Value stored, unsigned first, unsigned mask) {
        const auto [entry, is_new] = deferred_.try_emplace(output);
        DeferredOutput& deferred = entry->second;
        deferred.channels |= mask << first;
        if (is_new || !is_one_block_)
            deferred.latest.fill(b.undef(1, 32));
        for_each_bit(mask, [&](unsigned i) { deferred.latest[first + i] = stored.channel(i); });
        if (is_one_block_)
            return;
        if (is_new)
            deferred.variable = shader().add_variable({.components = 4});
        const Value whole = b.vec(deferred.latest);
        b.store_var(deferred.variable, b.u32(0), whole, mask << first);
    }

    // Counters stay only where the screen has hardware for them. Absent if the intrinsic is no access to one.
    Value access_counter(const nir_intrinsic_instr& access) {
        using enum nir::AtomicOp;
        nir::AtomicOp op = Add;
        std::optional<uint32_t> step;
        switch (access.intrinsic) {
        case nir_intrinsic_atomic_counter_read:
        case nir_intrinsic_atomic_counter_add: break;
        case nir_intrinsic_atomic_counter_inc: step = 1; break;
        case nir_intrinsic_atomic_counter_pre_dec:
        case nir_intrinsic_atomic_counter_post_dec: step = ~0U; break;
        case nir_intrinsic_atomic_counter_min: op = UMin; break;
        case nir_intrinsic_atomic_counter_max: op = UMax; break;
        case nir_intrinsic_atomic_counter_and: op = And; break;
        case nir_intrinsic_atomic_counter_or: op = Or; break;
        case nir_intrinsic_atomic_counter_xor: op = Xor; break;
        case nir_intrinsic_atomic_counter_exchange: op = Exchange; break;
        case nir_intrinsic_atomic_counter_comp_swap: op = CompareExchange; break;
        default: return {};
        }
        const uint32_t row = row_for({.kind = ResourceKind::AtomicCounterBuffer,
                                      .set = uint32_t(nir_intrinsic_base(&access)),
                                      .binding = nir_intrinsic_range_base(&access) / 4});
        const Value counter = b.ushr(value(access.src[0]), b.u32(2)), no_offset = b.u32(0);
        if (access.intrinsic == nir_intrinsic_atomic_counter_read)
            return b.load_ssbo(1, 32, counter, no_offset, row, nir::flag::coherent);
        const Value operand = step ? b.u32(*step) : value(access.src[op == CompareExchange ? 2 : 1]);
        const Value expected = op == CompareExchange ? value(access.src[1]) : Value();
        const Value old = b.atomic_ssbo(counter, no_offset, operand, expected, row, op);
        return access.intrinsic == nir_intrinsic_atomic_counter_pre_dec ? b.iadd(old, operand) : old;
    }

    const bool integers_;
    const bool defers_outputs_;
    const bool is_one_block_;
    Declarations& declarations_;
    std::map<uint32_t, DeferredOutput> deferred_; // by register
};

} // namespace

nir::Shader import_for_tgsi(const nir_shader& source, const tgsi::Limits& limits, Declarations& declarations) {
    nir::Shader shader = TgsiImporter(source, limits, declarations).run();
    // A screen without integers offers only the versions of GLSL that allow floats in their place.
    shader.interface.narrow_integers = true;
    return shader;
}

} // namespace tepui::mesa
