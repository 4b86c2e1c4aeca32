// Capabilities, execution modes, names and decorations.
#include "compiler/spirv/marks.h"
#include "compiler/spirv/names.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

uint16_t qualifier_of(uint32_t decoration) {
    switch (decoration) {
    case SpvDecorationFlat: return qualifier::flat;
    case SpvDecorationNoPerspective: return qualifier::no_perspective;
    case SpvDecorationCentroid: return qualifier::centroid;
    case SpvDecorationSample: return qualifier::sample;
    case SpvDecorationInvariant: return qualifier::invariant;
    case SpvDecorationRelaxedPrecision: return qualifier::relaxed;
    case SpvDecorationRowMajor: return qualifier::row_major;
    case SpvDecorationNonWritable: return qualifier::read_only;
    case SpvDecorationCoherent:
    case SpvDecorationVolatile: return qualifier::coherent;
    case SpvDecorationRestrict: return qualifier::restricted;
    case SpvDecorationBlock: return qualifier::block;
    case SpvDecorationBufferBlock: return qualifier::buffer_block;
    default: return 0;
    }
}

} // namespace

bool Reader::read_preamble() {
    switch (opcode()) {
    case SpvOpCapability: read_capability(); break;
    case SpvOpExtInstImport:
        if (import_amd_set())
            break;
        if (string(2) != "GLSL.std.450" && !string(2).starts_with("NonSemantic.") &&
            string(2) != "OpenCL.DebugInfo.100")
            unsupported("the instruction set '{}' is not supported", string(2).data());
        define(1, string(2) == "GLSL.std.450" ? IdKind::GlslInstructions : IdKind::IgnoredInstructions);
        note_instruction_set();
        break;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        if (word(1) == entry_.function && !read_arithmetic_mode())
            read_execution_mode();
        break;
    case SpvOpSource:
        interface_.narrow_integers =
            (word(1) == SpvSourceLanguageGLSL || word(1) == SpvSourceLanguageESSL) && word(2) >= 100 && word(2) <= 120;
        break;
    case SpvOpSourceExtension: opengl_ |= string(1) == opengl_mark; break;
    case SpvOpString: define(1, IdKind::String); [[fallthrough]];
    case SpvOpName:
        string(2);
        id_at(1).name = at_ + 2;
        break;
    case SpvOpMemberName:
        string(3);
        add_decoration(1, {0, word(2), Decoration::member_name, at_ + 3});
        break;
    case SpvOpDecorate:
    case SpvOpDecorateString: read_decoration(none, 2); break;
    case SpvOpMemberDecorate:
    case SpvOpMemberDecorateString: read_decoration(word(2), 3); break;
    case SpvOpGroupDecorate: read_group_decoration(1); break;
    case SpvOpGroupMemberDecorate: read_group_decoration(2); break;
    case SpvOpExtension: // what matters of an extension comes as a capability
    case SpvOpMemoryModel:
    case SpvOpEntryPoint:
    case SpvOpSourceContinued:
    case SpvOpModuleProcessed:
    case SpvOpDecorateId:
    case SpvOpDecorationGroup: break;
    default: return false;
    }
    return true;
}

void Reader::read_execution_mode() {
    if (word(2) == SpvExecutionModeLocalSize)
        interface_.workgroup_size = {word(3), word(4), word(5)};
    else if (word(2) == SpvExecutionModeLocalSizeId)
        workgroup_size_mode_ = at_;
    else if (!read_graphics_mode())
        unsupported("execution mode {} is not supported", name_of(NameKind::ExecutionMode, word(2)));
}

void Reader::finish_workgroup_size() {
    std::array<uint32_t, 3>& size = interface_.workgroup_size;
    if (workgroup_size_mode_ != 0) {
        seek(workgroup_size_mode_);
        size = {uint32_t(constant_at(3)), uint32_t(constant_at(4)), uint32_t(constant_at(5))};
    }
    if (entry_.stage != Stage::Compute)
        size = {1, 1, 1};
    uint64_t invocations = 1;
    for (unsigned axis = 0; axis < 3; ++axis) {
        if (workgroup_size_ && entry_.stage == Stage::Compute)
            size[axis] = uint32_t(shader_.constant(workgroup_size_, axis).value_or(0));
        if (size[axis] == 0)
            fail_at(place(), ErrorKind::InvalidInput, "the workgroup size is 0 in {:c}", "xyz"[axis]);
        if ((invocations *= size[axis]) > max_workgroup_invocations)
            over_limit("the workgroup size", invocations, max_workgroup_invocations);
    }
}

void Reader::add_decoration(uint32_t target, Decoration decoration) {
    Id& id = id_at(target);
    if (decoration.kind == SpvDecorationNoContraction ||
        (decoration.kind == SpvDecorationFPFastMathMode && !allows_fast_math(decoration.operand))) {
        id.flags |= nir::flag::exact;
    } else if (decoration.kind == SpvDecorationNonUniform) {
        id.flags |= nir::flag::non_uniform;
    } else if (decoration.kind == SpvDecorationRelaxedPrecision && decoration.member == none) {
        id.flags |= nir::flag::relaxed;
    } else {
        spend(1);
        decoration.next = id.first_decoration;
        id.first_decoration = uint32_t(decorations_.size());
        decorations_.push_back(decoration);
    }
}

void Reader::read_decoration(uint32_t member, uint32_t operand) {
    require(word(operand) != Decoration::member_name, "the decoration is unknown");
    Decoration decoration{0, member, word(operand), count_ > operand + 1 ? word(operand + 1) : 0};
    if (decoration.kind == SpvDecorationUserSemantic) {
        string(operand + 1);
        decoration.operand = at_ + operand + 1;
    }
    add_decoration(1, decoration);
}

void Reader::read_group_decoration(uint32_t step) {
    const Id group = id_at(1);
    for (uint32_t target = 2; target < count_; target += step) {
        if (step == 1)
            id_at(target).flags |= group.flags;
        for (uint32_t row = group.first_decoration; row != 0; row = decorations_[row].next) {
            Decoration decoration = decorations_[row];
            decoration.member = step == 1 ? none : word(target + 1);
            add_decoration(target, decoration);
        }
    }
}

void Reader::decode(const Decoration& decoration, Decorations& into) const {
    const uint32_t operand = decoration.operand;
    switch (decoration.kind) {
    case Decoration::member_name: into.name = operand; break;
    case SpvDecorationBuiltIn: into.built_in = operand; break;
    case SpvDecorationLocation: into.location = operand; break;
    case SpvDecorationComponent: into.component = operand; break;
    case SpvDecorationOffset: into.offset = operand; break;
    case SpvDecorationArrayStride:
    case SpvDecorationMatrixStride: into.stride = operand; break;
    case SpvDecorationFPRoundingMode: into.rounding = operand; break;
    case SpvDecorationDescriptorSet: into.set = operand; break;
    case SpvDecorationBinding: into.binding = operand; break;
    case SpvDecorationSpecId: into.spec_id = operand; break;
    case SpvDecorationStream: into.stream = operand; break;
    case SpvDecorationXfbBuffer: into.feedback_buffer = operand; break;
    case SpvDecorationXfbStride: into.feedback_stride = operand; break;
    case SpvDecorationPatch: into.per_patch = true; break;
    case SpvDecorationPerVertexKHR: into.per_vertex = true; break;
    case SpvDecorationExplicitInterpAMD: into.explicit_interpolation = true; break;
    case SpvDecorationIndex: into.qualifiers |= operand != 0 ? qualifier::second_source : 0; break;
    case SpvDecorationUserSemantic:
        into.fetches |= text_at(operand) == fetch_mark;
        into.qualifiers |= text_at(operand) == smooth_mark ? qualifier::smooth : 0;
        into.qualifiers |= text_at(operand) == vector_shadow_mark ? qualifier::vector_shadow : 0;
        break;
    default: into.qualifiers |= qualifier_of(decoration.kind);
    }
}

Decorations Reader::decorations_of(const Id& id) {
    Decorations result;
    result.qualifiers = (id.flags & nir::flag::relaxed) != 0 ? qualifier::relaxed : 0;
    for (uint32_t row = id.first_decoration; row != 0; row = decorations_[row].next) {
        spend(1);
        if (decorations_[row].member == none)
            decode(decorations_[row], result);
    }
    return result;
}

} // namespace tepui::spirv
