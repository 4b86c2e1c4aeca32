// The importer: turns one shader in Mesa's NIR into tepui's nir, in one walk that leaves the NIR as it is.
//
// An adapter derives from Importer, and overrides what is particular to its driver: how resources and I/O slots are
// named, and what the driver's own intrinsics mean. Anything that neither of them knows is refused by name, with an
// Error of kind Unsupported.
//
// The NIR must be in SSA form with its calls inlined. Uniforms, buffers, shared memory, textures and images must be
// lowered from variables to indices and offsets. Inputs and outputs may be either. Private variables may stay, and so
// may arithmetic of any width and size, so none of Mesa's optimisations needs to have run. The result is as the SPIR-V
// reader would leave it: call nir::optimize() next.
#pragma once

#include <memory>

#include "compiler/nir/form/builder.h"
#include "compiler/nir/optimization/optimize.h"

#include "compiler/nir/nir.h"

namespace tepui::mesa {

// What an instruction accesses: a row of Interface::resources, and an element of it (absent for element 0).
struct Binding {
    uint32_t resource = 0;
    nir::Value index;
    uint8_t flags = 0; // for the access: nir::flag::bindless if `index` is the descriptor itself
};

// One location of an input or output, as Mesa names it. The access's constant offset is already added in.
struct IoSlot {
    bool is_output = false;
    unsigned slot = 0; // a gl_vert_attrib, gl_varying_slot or gl_frag_result
    unsigned driver_location = 0;
    bool is_second_source = false; // of dual-source blending
    const nir_variable* variable = nullptr; // if the shader still declares one
};

struct ImportOptions {
    // The bytes in one unit of load_uniform's base and offset.
    uint32_t uniform_unit = 1;
    // Whether an input or output at a run-time offset becomes load_indexed_input, load_output or store_indexed_output.
    // If not, and for a fragment shader's inputs, it becomes a choice between all the locations that it may mean.
    bool keeps_indexed_io = false;
    // Whether a lookup like shadow2D() keeps its four components, for a texture unit that applies the depth mode. If
    // not, each of them is the comparison's result.
    bool keeps_vector_shadows = true;
    // Whether shared memory is cleared where the shader asks for that. Some drivers have added the code already.
    bool zeroes_shared_memory = true;
    // Whether atomics may have 64 bits, or take the minimum or maximum of floats.
    bool has_wide_atomics = false;
    // Whether bind() takes the handle of a bindless texture, sampler or image as its index.
    bool takes_handles = false;
};

class Importer {
public:
    Importer(const nir_shader& source, const nir::Tuning& tuning, const ImportOptions& options = {});
    virtual ~Importer();

    // Call it once. Interface::resources, inputs and outputs list what the code uses, in the order of first use.
    nir::Shader run();

    // What an adapter may override.

    // These see each instruction first. Returning true says that the adapter has built it, and define()d its result.
    virtual bool import_intrinsic(const nir_intrinsic_instr&) { return false; }
    virtual bool import_texture(const nir_tex_instr&) { return false; }
    virtual bool import_alu(const nir_alu_instr&) { return false; }

    // Names a buffer, image, texture or sampler. `wanted` has the kind and the shape, and Mesa's number for it in
    // `binding`. If the number is only known at run time, it is `binding` plus `index`, and `array_size` reaches to the
    // end of the array or of the shader's table. The default is row_for(wanted).
    //
    // A texture whose sampler has the same number is one SampledImage. Otherwise there is a Texture and a Sampler, and
    // a lookup without a sampler has only the Texture. A storage image has its pipe_format in `format`.
    virtual Binding bind(const Resource& wanted, nir::Value index);

    // The same for a buffer that the shader names by the four words of its descriptor. The default refuses it.
    virtual Binding bind_descriptor(nir::Value descriptor);

    // The `memory` of a barrier that orders these kinds. By default, it leaves out those that the stage cannot share.
    virtual uint32_t barrier_memory(uint32_t memory) const;

    // The location for a slot. By default an attribute has its driver location and a colour its target (1 for the
    // second source of blending). A slot that tepui::location names has that number, and any other keeps Mesa's.
    virtual uint32_t location_of(const IoSlot& io);

    // These see each load and store of one location, whether it came from a variable or from an intrinsic. `model` is
    // the instruction that the importer would build from `sources`, with its location and component filled in.
    // By default, a fragment shader's position and point coordinate become the system values.
    virtual nir::Value load_io(const IoSlot& io, const nir::Instr& model, nir::Values sources);
    virtual void store_io(const IoSlot&, const nir::Instr& model, nir::Values sources) { b.copy(model, sources); }

    // Build code before and after the shader's own. `return` does not skip the epilogue.
    virtual void emit_prologue() {}
    virtual void emit_epilogue() {}

    // What an adapter may call.

    const nir_shader& source() const { return *source_; }
    const ImportOptions& options() const { return options_; }
    nir::Shader& shader() { return shader_; }
    // The instruction that is being imported.
    const nir_instr& current() const;

    // The value of a source of up to four components, with an ALU source's swizzle applied.
    nir::Value value(const nir_src& src);
    nir::Value value(const nir_alu_instr& alu, unsigned source);
    // One component of a value of any width.
    nir::Value channel(const nir_def& def, unsigned component);
    // Gives an instruction its result, whole or as scalars. A value with too many components is cut short.
    void define(const nir_def& def, nir::Value value);
    void define(const nir_def& def, nir::Values scalars);
    // A texture instruction's source of that type, or an absent value.
    nir::Value texture_source(const nir_tex_instr& tex, nir_tex_src_type type);

    // The importer's own translation, for an adapter that only wants to change the result.
    void import_standard(const nir_intrinsic_instr& intrinsic);
    void import_standard(const nir_tex_instr& tex);

    // The row of Interface::resources that equals `wanted`, which is added if there is none.
    uint32_t row_for(const Resource& wanted);
    // For an adapter that builds accesses itself. The flags are for one with the opcode `op` that is built next.
    uint8_t access_flags(const nir_intrinsic_instr& intrinsic, nir::Op op);
    nir::AtomicOp atomic_of(const nir_intrinsic_instr& intrinsic) const;
    // The same bits in components of another size, lowest first.
    std::vector<nir::Value> reinterpret(nir::Values scalars, unsigned bit_size);

    // For stages that run as one program: imports a further shader's code at this point of emit_epilogue(). Its
    // constant data are appended, and it reuses the scratch memory. Its other properties are left to the adapter.
    void import_code_of(const nir_shader& next);

private:
    class Walk;

    const nir_shader* source_;
    ImportOptions options_;
    nir::Shader shader_;
    uint32_t first_aliasing_write_ = ~0U;

public:
    nir::Builder b;

private:
    std::unique_ptr<Walk> walk_;
};

// The inverse of Importer::location_of()'s default for a varying.
gl_varying_slot varying_slot_of(uint32_t location);

} // namespace tepui::mesa
