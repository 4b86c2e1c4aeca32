// The memory accesses that only AMD's NIR has: loads of descriptors, rings, vertex buffers, and pairs in LDS.
#include "ac_shader_util.h"
#include "mesa/radv/importer.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

// Whether a scalar load gives a descriptor, which is best kept whole. The words of other data are loaded as needed.
bool loads_descriptor(const nir_intrinsic_instr& load) {
    if (load.def.num_components != 4 && load.def.num_components != 8)
        return false;
    nir_foreach_use(use, &load.def) {
        if (nir_src_parent_instr(use)->type != nir_instr_type_alu)
            return true;
    }
    return nir_intrinsic_align_mul(&load) >= 16;
}

uint32_t size_flag(unsigned bit_size) {
    return bit_size == 8 ? uint32_t{rdna::BufferOneByte} : bit_size == 16 ? uint32_t{rdna::BufferTwoBytes} : 0;
}

// A narrow component has an access of its own. So has each word in a swizzled buffer, where the lanes' words alternate.
// RDNA3's only such buffer is the attribute ring, where whole vectors do.
unsigned words_per_access(const nir_intrinsic_instr& intrinsic, unsigned bit_size, rdna::Generation generation) {
    const bool is_swizzled = (nir_intrinsic_access(&intrinsic) & ACCESS_IS_SWIZZLED_AMD) != 0;
    return bit_size < 32 || (is_swizzled && !rdna::traits(generation).has_attribute_ring) ? 1 : 4;
}

} // namespace

nir::Value RadvImporter::descriptor_of(const nir_def& def) {
    return b.vec(reinterpret(words_of(def), 64));
}

Binding RadvImporter::bind_descriptor(Value descriptor) {
    const Value address = b.pack_64(descriptor.channel(0), descriptor.channel(1));
    return {0, b.vec({address, b.pack_64(descriptor.channel(2), descriptor.channel(3))}), nir::flag::bindless};
}

void RadvImporter::import_scalar_load(const Intrinsic& intrinsic) {
    Value address = shader().scalar(operand(intrinsic, 0));
    if (const nir::Instr& made = shader().def(address);
        made.op == nir::Op::pack_64 && shader().constant(shader().source(made, 1)) == request_.options.address32_hi)
        address = shader().source(made, 0);
    const Value offset = operand(intrinsic, 1);
    const unsigned count = intrinsic.def.num_components;
    const bool is_descriptor = loads_descriptor(intrinsic);
    std::vector<Value> parts;
    for (unsigned first = 0; first < count; first += is_descriptor ? count : 4) {
        const Value place = b.iadd(offset, b.u32(4 * first));
        const Value loaded = is_descriptor ? b.load_global_constant(count / 2, 64, address, place)
                                           : b.load_global_constant(std::min(count - first, 4U), 32, address, place);
        for (unsigned i = 0; i < loaded.components(); ++i)
            parts.push_back(loaded.channel(i));
    }
    define(intrinsic.def, reinterpret(parts, 32));
}

// The sources from `first_source` on are the descriptor, the two offsets and the index.
RadvImporter::BufferAddress RadvImporter::buffer_address(const Intrinsic& intrinsic, unsigned first_source) {
    const auto part = [&](unsigned i) {
        const Value given = operand(intrinsic, first_source + i);
        return shader().constant(given) == 0U ? Value() : given;
    };
    const unsigned access = nir_intrinsic_access(&intrinsic);
    // No stage writes the ring or the vertex buffer that its inputs come from.
    const bool is_input = nir_intrinsic_memory_modes(&intrinsic) == nir_var_shader_in;
    return {descriptor_of(*intrinsic.src[first_source].ssa),
            part(3),
            part(1),
            part(2),
            ((access & (ACCESS_COHERENT | ACCESS_VOLATILE)) != 0 ? uint32_t{rdna::BufferCoherent} : 0) |
                ((access & ACCESS_NON_TEMPORAL) != 0 ? uint32_t{rdna::BufferStreaming} : 0),
            uint32_t(nir_intrinsic_base(&intrinsic)),
            is_input ? nir::flag::reorderable : uint8_t{0}};
}

nir::Value RadvImporter::load_buffer(const BufferAddress& address, unsigned words, uint32_t kind, uint32_t bytes_in) {
    return b.load_buffer(words, 32, address.descriptor, address.element, address.displacement,
                         address.scalar_displacement, address.kind | kind, address.addend + bytes_in, address.flags);
}

void RadvImporter::import_raw_load(const Intrinsic& intrinsic) {
    const BufferAddress address = buffer_address(intrinsic, 0);
    const nir_def& def = intrinsic.def;
    const bool converts = (nir_intrinsic_access(&intrinsic) & ACCESS_USES_FORMAT_AMD) != 0;
    if (converts && def.bit_size != 32)
        fail(ErrorKind::Unsupported, "tepui does not take a formatted load_buffer_amd of {} bits", def.bit_size);
    const unsigned count = def.num_components * divide_up(def.bit_size, 32),
                   most = words_per_access(intrinsic, def.bit_size, request_.generation());
    const uint32_t kind = converts ? uint32_t{rdna::BufferUsesDescriptorFormat} : size_flag(def.bit_size);
    std::vector<Value> words;
    while (words.size() < count) {
        const auto done = uint32_t(words.size());
        const Value loaded =
            load_buffer(address, std::min(count - done, most), kind, done * std::min(def.bit_size / 8, 4));
        for (unsigned i = 0; i < loaded.components(); ++i)
            words.push_back(loaded.channel(i));
    }
    define_from_words(def, words);
}

// The hardware needs a fetch to be aligned to its whole size, so an attribute may take several, of narrower formats.
void RadvImporter::import_typed_load(const Intrinsic& intrinsic) {
    const BufferAddress address = buffer_address(intrinsic, 0);
    const pipe_format format = nir_intrinsic_format(&intrinsic);
    const aco_compiler_options& chip = request_.options;
    const ac_vtx_format_info& layout = *ac_get_vtx_format_info(chip.gfx_level, chip.family, format);
    const nir_def& def = intrinsic.def;
    const unsigned align_mul = std::max(nir_intrinsic_align_mul(&intrinsic), 1U);
    std::vector<Value> channels;
    while (channels.size() < def.num_components) {
        const auto done = unsigned(channels.size());
        const unsigned bytes_in = done * layout.chan_byte_size, wanted = def.num_components - done;
        const unsigned alignment =
            nir_combined_align(align_mul, (nir_intrinsic_align_offset(&intrinsic) + bytes_in) % align_mul);
        const unsigned fetched = ac_get_safe_fetch_size(chip.gfx_level, &layout, address.addend + bytes_in,
                                                        layout.num_channels, alignment, wanted);
        const unsigned count = layout.chan_byte_size == 0 ? wanted : std::min(fetched, wanted);
        const Value loaded = load_buffer(address, count, layout.hw_format[fetched - 1], bytes_in);
        for (unsigned i = 0; i < count; ++i)
            channels.push_back(resized(
                loaded.channel(i), util_format_is_pure_integer(format) ? nir_type_uint : nir_type_float, def.bit_size));
    }
    define(def, channels);
}

void RadvImporter::import_raw_store(const Intrinsic& intrinsic) {
    const BufferAddress address = buffer_address(intrinsic, 1);
    const nir_def& stored = *intrinsic.src[0].ssa;
    const std::vector<Value> words = words_of(stored);
    const auto is_written = [&](size_t word) {
        return word < words.size() &&
               (nir_intrinsic_write_mask(&intrinsic) >> (stored.bit_size == 64 ? word / 2 : word) & 1) != 0;
    };
    const unsigned most = words_per_access(intrinsic, stored.bit_size, request_.generation());
    for (unsigned first = 0, count = 0; first < words.size(); first += std::max(count, 1U)) {
        for (count = 0; count < most && is_written(first + count);)
            ++count;
        if (count != 0)
            b.store_buffer(address.descriptor, address.element, address.displacement, address.scalar_displacement,
                           b.vec(nir::Values(words).subspan(first, count)), address.kind | size_flag(stored.bit_size),
                           address.addend + first * std::min(stored.bit_size / 8, 4));
    }
}

// As two accesses. Selection pairs them again, or otherwise if that is better.
void RadvImporter::import_shared_pair(const Intrinsic& intrinsic) {
    const bool stores = intrinsic.intrinsic == nir_intrinsic_store_shared2_amd;
    const nir_def& data = stores ? *intrinsic.src[0].ssa : intrinsic.def;
    const unsigned unit = data.bit_size / 8 * (nir_intrinsic_st64(&intrinsic) ? 64 : 1);
    std::array<Value, 2> loaded;
    for (unsigned i = 0; i < 2; ++i) {
        const unsigned element = i == 0 ? nir_intrinsic_offset0(&intrinsic) : nir_intrinsic_offset1(&intrinsic);
        const Value offset = b.iadd(operand(intrinsic, stores ? 1 : 0), b.u32(element * unit));
        loaded[i] = stores ? b.store_shared(offset, channel(data, i)) : b.load_shared(1, data.bit_size, offset);
    }
    if (!stores)
        define(data, loaded);
}

bool RadvImporter::import_buffer_access(const Intrinsic& intrinsic) {
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_load_smem_amd: import_scalar_load(intrinsic); return true;
    case nir_intrinsic_load_buffer_amd: import_raw_load(intrinsic); return true;
    case nir_intrinsic_load_typed_buffer_amd: import_typed_load(intrinsic); return true;
    case nir_intrinsic_store_buffer_amd: import_raw_store(intrinsic); return true;
    case nir_intrinsic_load_shared2_amd:
    case nir_intrinsic_store_shared2_amd: import_shared_pair(intrinsic); return true;
    default: return false;
    }
}

} // namespace tepui::mesa
