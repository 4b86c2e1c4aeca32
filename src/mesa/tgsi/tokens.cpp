// Turns a finished program into Mesa's tokens, one instruction for each. Opcodes, files and targets have the same names
// on both sides, so the tables between them are made from the names.
#include <algorithm>
#include <cstring>

#include "gallium/auxiliary/tgsi/text.h"
#include "mesa/tgsi/adapter.h"

#include "tgsi/tgsi_info.h"
#include "tgsi/tgsi_parse.h"
#include "tgsi/tgsi_strings.h"

namespace tepui::mesa {
namespace {

// Functions of the same names hide these types.
using UregSource = struct ureg_src;
using UregDestination = struct ureg_dst;

// ureg holds no more.
constexpr size_t most_immediates = 4096;
constexpr unsigned most_arrays = 256;

// For each of our `Count` names, Mesa's number for it. What has no name, such as Target::None, gets 0.
template <size_t Count>
std::array<unsigned, Count> match_names(auto our_name, unsigned mesa_count, auto mesa_name) {
    std::array<unsigned, Count> numbers{};
    for (unsigned ours = 0; ours < Count; ++ours) {
        while (*our_name(ours) != '\0' && std::strcmp(our_name(ours), mesa_name(numbers[ours])) != 0)
            if (++numbers[ours] == mesa_count)
                fail(ErrorKind::Internal, "Mesa's TGSI has no {}", our_name(ours));
    }
    return numbers;
}

tgsi_opcode mesa_opcode(tgsi::Opcode opcode) {
    static const auto numbers =
        match_names<tgsi::opcode_count>([](unsigned i) { return tgsi::opcode_infos[i].name; }, TGSI_OPCODE_LAST,
                                        [](unsigned i) { return tgsi_get_opcode_name(tgsi_opcode(i)); });
    return tgsi_opcode(numbers[unsigned(opcode)]);
}

tgsi_file_type mesa_file(tgsi::File file) {
    static const auto numbers =
        match_names<tgsi::file_count>([](unsigned i) { return tgsi::file_words[i]; }, TGSI_FILE_COUNT, tgsi_file_name);
    return tgsi_file_type(numbers[unsigned(file)]);
}

tgsi_texture_type mesa_target(tgsi::Target target) {
    static const auto numbers =
        match_names<tgsi::target_count>([](unsigned i) { return info(tgsi::Target(i)).name; }, TGSI_TEXTURE_COUNT,
                                        [](unsigned i) { return tgsi_texture_names[i]; });
    return tgsi_texture_type(numbers[unsigned(target)]);
}

UregSource address_of(tgsi::Index index) {
    return ureg_scalar(ureg_src_register(TGSI_FILE_ADDRESS, index.address), TGSI_SWIZZLE_X);
}

const tgsi_token* finish_tokens(ureg_program* ureg) {
    const tgsi_token* tokens = ureg_finalize(ureg);
    // This copy is the caller's. ureg_get_tokens() would hand out a static array after an error.
    return tokens != nullptr ? tgsi_dup_tokens(tokens) : nullptr;
}

class TokenWriter {
public:
    TokenWriter(const tgsi::Program& program, const tgsi::Limits& limits, Declarations& declarations)
        : program_(program), limits_(limits), declarations_(declarations), ureg_(declarations.ureg()) {}

    void run() {
        declare_constants();
        declare_own_registers();
        const std::vector<uint32_t> partners = tgsi::match_flow(program_.instructions);
        for (size_t i = 0; i < partners.size(); ++i)
            write(program_.instructions[i], partners[i]);
    }

private:
    // i915 keeps immediates in the constants that are not declared, so the old chips get only those that are read.
    void declare_constants() {
        std::vector<uint32_t> read;
        bool declares_all = limits_.count == nullptr;
        for (const tgsi::Instruction& instruction : program_.instructions) {
            for (const tgsi::Source& source : instruction.sources) {
                if (source.file == tgsi::File::Constant) {
                    declares_all |= source.index.indirect();
                    read.push_back(register_of(source).Index);
                }
            }
        }
        for (uint32_t buffer = 0; declares_all && buffer < PIPE_MAX_CONSTANT_BUFFERS; ++buffer)
            if (const uint32_t count = declarations_.constants_in(buffer))
                ureg_DECL_constant2D(ureg_, 0, count - 1, buffer);
        if (declares_all)
            return;
        std::ranges::sort(read);
        for (const uint32_t index : read)
            ureg_DECL_constant(ureg_, index);
    }

    // ureg numbers these in the order of their declarations, as the program does.
    void declare_own_registers() {
        for (const tgsi::Declaration& entry : program_.declarations) {
            if (entry.file == tgsi::File::Temporary && entry.array != 0)
                ureg_DECL_array_temporary(ureg_, entry.last + 1 - entry.first, true);
            for (uint32_t i = entry.first; i <= entry.last && entry.array == 0; ++i) {
                if (entry.file == tgsi::File::Temporary)
                    ureg_DECL_temporary(ureg_);
                else if (entry.file == tgsi::File::Address)
                    ureg_DECL_address(ureg_);
            }
        }
        if (program_.immediates.size() >= most_immediates)
            fail(ErrorKind::Limit, "the shader needs {} immediates, and Gallium has {}", program_.immediates.size(),
                 most_immediates - 1);
        for (const tgsi::Immediate& words : program_.immediates)
            ureg_DECL_immediate_block_uint(ureg_, words.data(), 4);
    }

    UregSource register_of(const tgsi::Register& reg) const {
        int32_t index = reg.index.base;
        // A constant past the end of its buffer is undefined, but virglrenderer's GLSL would not compile.
        if (reg.file == tgsi::File::Constant && !reg.index.indirect())
            if (const uint32_t count = declarations_.constants_in(reg.dimension.base))
                index = int32_t(std::min(uint32_t(index), count - 1));
        UregSource made = ureg_src_array_register(mesa_file(reg.file), index, reg.array <= most_arrays ? reg.array : 0);
        if (reg.index.indirect())
            made = ureg_src_indirect(made, address_of(reg.index));
        if (reg.dimension.indirect())
            return ureg_src_dimension_indirect(made, address_of(reg.dimension), reg.dimension.base);
        return reg.has_dimension ? ureg_src_dimension(made, reg.dimension.base) : made;
    }

    UregSource source_of(const tgsi::Source& source) const {
        const tgsi::Swizzle& letters = source.swizzle;
        UregSource made = ureg_swizzle(register_of(source), letters[0], letters[1], letters[2], letters[3]);
        made.Absolute = source.absolute;
        made.Negate = source.negate;
        return made;
    }

    void write(const tgsi::Instruction& instruction, uint32_t partner) {
        const tgsi::OpcodeInfo& op = instruction.info();
        std::array<UregSource, 4> sources{};
        for (unsigned i = 0; i < op.source_count; ++i)
            sources[i] = source_of(instruction.sources[i]);
        UregDestination to =
            ureg_writemask(ureg_dst(register_of(instruction.destination)), instruction.destination.mask);
        to.Saturate = instruction.saturate;
        const unsigned results = op.result != tgsi::Type::None ? 1 : 0;
        if (op.kind == tgsi::Kind::Texture)
            write_lookup(instruction, to, sources);
        else if (op.kind == tgsi::Kind::Memory || op.kind == tgsi::Kind::Atomic)
            write_access(instruction, to, sources);
        else if (!write_flow(instruction.opcode, sources[0], partner))
            ureg_insn(ureg_, mesa_opcode(instruction.opcode), &to, results, sources.data(), op.source_count,
                      instruction.precise);
    }

    // Returns false unless the opcode has a label. A branch's is where it jumps to, and nothing reads a loop's.
    bool write_flow(tgsi::Opcode opcode, UregSource condition, uint32_t partner) {
        unsigned label = 0;
        switch (opcode) {
        case tgsi::Opcode::IF: ureg_IF(ureg_, condition, &label); break;
        case tgsi::Opcode::UIF: ureg_UIF(ureg_, condition, &label); break;
        case tgsi::Opcode::ELSE: ureg_ELSE(ureg_, &label); break;
        case tgsi::Opcode::BGNLOOP: ureg_BGNLOOP(ureg_, &label); return true;
        case tgsi::Opcode::ENDLOOP: ureg_ENDLOOP(ureg_, &label); return true;
        default: return false;
        }
        ureg_fixup_label(ureg_, label, partner);
        return true;
    }

    void write_lookup(const tgsi::Instruction& lookup, UregDestination to, std::array<UregSource, 4> sources) {
        const unsigned count = lookup.info().source_count;
        const int32_t unit = sources[count - 1].Index;
        const bool is_query = lookup.opcode == tgsi::Opcode::TXQ || lookup.opcode == tgsi::Opcode::TXQS;
        const tgsi_return_type type = is_query ? TGSI_RETURN_TYPE_SINT : declarations_.return_type(unit);
        // Mesa's own shaders do not always have a variable for a sampler.
        ureg_DECL_sampler(ureg_, unit);
        const UregSource given = source_of(lookup.sources[tgsi::offset_source]);
        tgsi_texture_offset offset{};
        offset.File = given.File;
        offset.Index = given.Index;
        offset.SwizzleX = given.SwizzleX;
        offset.SwizzleY = given.SwizzleY;
        offset.SwizzleZ = given.SwizzleZ;
        ureg_tex_insn(ureg_, mesa_opcode(lookup.opcode), &to, 1, mesa_target(lookup.target), type, &offset,
                      given.File != TGSI_FILE_NULL ? 1 : 0, sources.data(), count);
    }

    void write_access(const tgsi::Instruction& access, UregDestination to, std::array<UregSource, 4> sources) {
        const tgsi::Register resource = access.opcode == tgsi::Opcode::STORE ? tgsi::Register(access.destination)
                                                                             : tgsi::Register(access.sources[0]);
        // virglrenderer knows an increment or decrement, which every host has, only by a signed immediate.
        const tgsi::Source& step = access.sources[2];
        if (resource.file == tgsi::File::HwAtomic && access.opcode == tgsi::Opcode::ATOMUADD &&
            step.file == tgsi::File::Immediate)
            if (const auto amount = int32_t(program_.immediates[step.index.base][step.swizzle[0]]);
                amount == 1 || amount == -1)
                sources[2] = ureg_imm1i(ureg_, amount);
        ureg_memory_insn(ureg_, mesa_opcode(access.opcode), &to, 1, sources.data(), access.info().source_count,
                         access.coherent ? TGSI_MEMORY_COHERENT : 0, mesa_target(access.target),
                         resource.file == tgsi::File::Image ? declarations_.image_format(resource.index.base)
                                                            : PIPE_FORMAT_NONE);
    }

    const tgsi::Program& program_;
    const tgsi::Limits& limits_;
    Declarations& declarations_;
    ureg_program* ureg_;
};

} // namespace

const tgsi_token* write_tokens(const tgsi::Program& program, const tgsi::Limits& limits, Declarations& declarations) {
    TokenWriter(program, limits, declarations).run();
    const tgsi_token* tokens = finish_tokens(declarations.ureg());
    if (tokens == nullptr)
        fail(ErrorKind::Limit, "the shader has more declarations than Gallium can hold");
    return tokens;
}

// A fragment is killed, a vertex lies behind the eye, a patch has a level of zero, and a geometry shader emits nothing.
// The other outputs are declared because stream output and the next stage name them.
const tgsi_token* write_skipping_shader(nir_shader& source, const Consumer& consumer) {
    const gl_shader_stage stage = source.info.stage;
    // The variables of other kinds may be what failed.
    nir_foreach_variable_in_shader_safe(variable, &source) if (variable->data.mode != nir_var_shader_out)
        exec_node_remove(&variable->node);
    Declarations declarations(source, consumer);
    ureg_program* ureg = declarations.ureg();
    if (stage == MESA_SHADER_FRAGMENT) {
        ureg_KILL(ureg);
    } else {
        nir_foreach_shader_out_variable(variable, &source) {
            const UregDestination output = ureg_dst_register(TGSI_FILE_OUTPUT, declarations.output(*variable));
            if (variable->data.location == VARYING_SLOT_TESS_LEVEL_OUTER)
                ureg_MOV(ureg, ureg_writemask(output, TGSI_WRITEMASK_X), ureg_imm1f(ureg, 0));
            else if (stage == MESA_SHADER_VERTEX || stage == MESA_SHADER_TESS_EVAL)
                ureg_MOV(ureg, output, ureg_imm4f(ureg, 0, 0, 0, variable->data.location == VARYING_SLOT_POS ? -1 : 0));
        }
    }
    ureg_END(ureg);
    return finish_tokens(ureg);
}

} // namespace tepui::mesa
