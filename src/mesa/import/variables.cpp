// Loads and stores through derefs. A private variable becomes a flat nir::Variable for each scalar or vector member,
// with all the array indices on the way to that member multiplied out. An input or output goes on to io.cpp.
#include "mesa/import/walk.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

bool is_io_variable(const nir_variable& variable) {
    return variable.data.mode == nir_var_shader_in || variable.data.mode == nir_var_shader_out;
}

uint32_t count_leaves(const glsl_type* type) {
    type = glsl_without_array(type);
    if (!glsl_type_is_struct_or_ifc(type))
        return 1;
    uint32_t leaves = 0;
    for (unsigned i = 0; i < glsl_get_length(type); ++i)
        leaves += count_leaves(glsl_get_struct_field(type, i));
    return leaves;
}

const nir_deref_instr& deref_of(const nir_src& source) {
    const nir_deref_instr* deref = nir_src_as_deref(source);
    if (deref == nullptr)
        refuse("a pointer that is chosen at run time");
    return *deref;
}

} // namespace

Importer::Walk::Pointer Importer::Walk::follow(const nir_deref_instr& deref) {
    if (deref.deref_type == nir_deref_type_var) {
        if (!is_io_variable(*deref.var) && (deref.var->data.mode & (nir_var_function_temp | nir_var_shader_temp)) == 0)
            refuse("the variable '{}', whose mode {:#x} has not been lowered",
                   deref.var->name != nullptr ? deref.var->name : "", unsigned(deref.var->data.mode));
        return {.variable = deref.var, .type = deref.type, .index = b.u32(0)};
    }
    Pointer pointer = follow(deref_of(deref.parent));
    const glsl_type* outer = std::exchange(pointer.type, deref.type);
    const bool is_io = is_io_variable(*pointer.variable);

    if (deref.deref_type == nir_deref_type_struct) {
        for (unsigned i = 0; i < deref.strct.index; ++i) {
            const glsl_type* member = glsl_get_struct_field(outer, i);
            if (is_io)
                pointer.index = b.iadd(pointer.index, b.u32(glsl_count_attribute_slots(member, false)));
            else
                pointer.leaf += count_leaves(member);
        }
    } else if (deref.deref_type == nir_deref_type_array) {
        const Value index = resize(value(*deref.arr.index.ssa), BaseType::Int, 32);
        if (glsl_type_is_vector(outer)) {
            pointer.component = index;
            pointer.vector = outer;
        } else if (!is_io) {
            pointer.index = b.iadd(b.imul(pointer.index, b.u32(glsl_get_length(outer))), index);
        } else if (!pointer.vertex && nir_is_arrayed_io(pointer.variable, source_.info.stage)) {
            pointer.vertex = index;
        } else {
            pointer.index = b.iadd(pointer.index, b.imul(index, b.u32(glsl_count_attribute_slots(deref.type, false))));
        }
    } else if (deref.deref_type != nir_deref_type_cast || glsl_get_bare_type(outer) != glsl_get_bare_type(deref.type)) {
        refuse("a cast of a variable, a wildcard or pointer arithmetic");
    }
    return pointer;
}

void Importer::Walk::declare_leaves(const glsl_type* type, uint64_t length, uint32_t name) {
    if (length > nir::max_instructions)
        fail(ErrorKind::Limit, "the array '{}' passes the limit of {} elements", shader_.names[name],
             nir::max_instructions);
    if (glsl_type_is_array_or_matrix(type))
        return declare_leaves(glsl_get_array_element(type), length * std::max(glsl_get_length(type), 1U), name);
    if (glsl_type_is_struct_or_ifc(type)) {
        for (unsigned i = 0; i < glsl_get_length(type); ++i)
            declare_leaves(glsl_get_struct_field(type, i), length, name);
        return;
    }
    if (glsl_get_vector_elements(type) > 4)
        refuse("a variable of type {}", glsl_get_type_name(type));
    // A member that is no number, such as a sampler, is never loaded, but keeps its place in the count.
    const bool is_number = glsl_type_is_vector_or_scalar(type);
    shader_.add_variable({name, uint8_t(is_number ? glsl_get_vector_elements(type) : 1),
                          uint8_t(is_number ? glsl_get_bit_size(type) : 32), uint32_t(length)});
}

nir::VariableId Importer::Walk::variable_of(const Pointer& pointer) {
    const nir_variable& variable = *pointer.variable;
    const auto [entry, is_new] = variables_.try_emplace(&variable, nir::VariableId(shader_.variables.size()));
    if (is_new) {
        if (variable.constant_initializer != nullptr || variable.pointer_initializer != nullptr)
            refuse("a variable whose initialiser has not been lowered");
        declare_leaves(variable.type, 1, variable.name != nullptr ? shader_.add_name(variable.name) : 0);
    }
    return nir::VariableId(entry->second + pointer.leaf);
}

Value Importer::Walk::load_through(const Pointer& pointer, const nir_intrinsic_instr& intrinsic) {
    Value whole;
    if (is_io_variable(*pointer.variable)) {
        IoAccess access = access_of(pointer);
        interpolate_at(access, intrinsic);
        const glsl_type* type = pointer.component ? pointer.vector : pointer.type;
        whole = load_io(access, glsl_get_vector_elements(type), intrinsic.def.bit_size);
    } else {
        whole = b.load_var(variable_of(pointer), pointer.index);
    }
    return pointer.component ? nir::extract_component(b, whole, pointer.component) : whole;
}

void Importer::Walk::store_through(const Pointer& pointer, Value value, unsigned write_mask) {
    const auto store = [&](Value whole, unsigned mask) {
        if (is_io_variable(*pointer.variable))
            store_io(access_of(pointer), whole, mask);
        else
            b.store_var(variable_of(pointer), pointer.index, whole, mask);
    };
    if (!pointer.component)
        return store(value, write_mask);
    // The builder drops the branches that a constant component does not take.
    const unsigned components = glsl_get_vector_elements(pointer.vector);
    for (unsigned i = 0; i < components; ++i) {
        b.begin_if(b.ieq(pointer.component, b.u32(i)));
        store(value.splat(components), 1U << i);
        b.end_if();
    }
}

bool Importer::Walk::import_variable_access(const nir_intrinsic_instr& intrinsic) {
    const auto element_of_register = [&](unsigned indirect_source) {
        const Value base = b.u32(nir_intrinsic_base(&intrinsic));
        const bool is_indirect = indirect_source < nir_intrinsic_infos[intrinsic.intrinsic].num_srcs;
        return is_indirect ? b.iadd(base, operand(intrinsic, indirect_source)) : base;
    };
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_load_deref:
    case nir_intrinsic_interp_deref_at_centroid:
    case nir_intrinsic_interp_deref_at_sample:
    case nir_intrinsic_interp_deref_at_offset:
        define(intrinsic.def, load_through(follow(deref_of(intrinsic.src[0])), intrinsic));
        return true;
    case nir_intrinsic_store_deref:
        store_through(follow(deref_of(intrinsic.src[0])), operand(intrinsic, 1), nir_intrinsic_write_mask(&intrinsic));
        return true;
    case nir_intrinsic_decl_reg:
        variables_[&intrinsic.def] = shader_.add_variable({0, uint8_t(nir_intrinsic_num_components(&intrinsic)),
                                                           uint8_t(nir_intrinsic_bit_size(&intrinsic)),
                                                           std::max(nir_intrinsic_num_array_elems(&intrinsic), 1U)});
        return true;
    case nir_intrinsic_load_reg:
    case nir_intrinsic_load_reg_indirect:
        define(intrinsic.def, b.load_var(variables_.at(intrinsic.src[0].ssa), element_of_register(1)));
        return true;
    case nir_intrinsic_store_reg:
    case nir_intrinsic_store_reg_indirect:
        b.store_var(variables_.at(intrinsic.src[1].ssa), element_of_register(2), operand(intrinsic, 0),
                    nir_intrinsic_write_mask(&intrinsic));
        return true;
    default: return false;
    }
}

} // namespace tepui::mesa
