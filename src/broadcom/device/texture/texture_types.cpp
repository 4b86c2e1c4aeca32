// The hardware names a packed type's channels from the highest bit down, and the runtime from the lowest up.
#include "broadcom/device/texture/texture_types.h"

#include "broadcom/device/packets/packets.h"
#include "util/error.h"

namespace tepui::v3d_device {

TextureType texture_type(uint32_t number) {
    using runtime::Layout;
    using runtime::Numeric;
    using Type = cle::TextureDataFormats;
    static constexpr std::pair<Type, TextureType> types[] = {
        {Type::R8, {{Layout::R8, Numeric::Unorm}}},
        {Type::R8Snorm, {{Layout::R8, Numeric::Snorm}}},
        {Type::R8i, {{Layout::R8, Numeric::Sint}}},
        {Type::R8ui, {{Layout::R8, Numeric::Uint}}},
        {Type::Rg8, {{Layout::RG8, Numeric::Unorm}}},
        {Type::Rg8Snorm, {{Layout::RG8, Numeric::Snorm}}},
        {Type::Rg8i, {{Layout::RG8, Numeric::Sint}}},
        {Type::Rg8ui, {{Layout::RG8, Numeric::Uint}}},
        {Type::Rgba8, {{Layout::RGBA8, Numeric::Unorm}}},
        {Type::Rgba8Snorm, {{Layout::RGBA8, Numeric::Snorm}}},
        {Type::Rgba8i, {{Layout::RGBA8, Numeric::Sint}}},
        {Type::Rgba8ui, {{Layout::RGBA8, Numeric::Uint}}},
        {Type::R16, {{Layout::R16, Numeric::Unorm}}},
        {Type::R16Snorm, {{Layout::R16, Numeric::Snorm}}},
        {Type::R16f, {{Layout::R16, Numeric::Float}}},
        {Type::R16i, {{Layout::R16, Numeric::Sint}}},
        {Type::R16ui, {{Layout::R16, Numeric::Uint}}},
        {Type::Rg16, {{Layout::RG16, Numeric::Unorm}}},
        {Type::Rg16Snorm, {{Layout::RG16, Numeric::Snorm}}},
        {Type::Rg16f, {{Layout::RG16, Numeric::Float}}},
        {Type::Rg16i, {{Layout::RG16, Numeric::Sint}}},
        {Type::Rg16ui, {{Layout::RG16, Numeric::Uint}}},
        {Type::Rgba16, {{Layout::RGBA16, Numeric::Unorm}}},
        {Type::Rgba16Snorm, {{Layout::RGBA16, Numeric::Snorm}}},
        {Type::Rgba16f, {{Layout::RGBA16, Numeric::Float}}},
        {Type::Rgba16i, {{Layout::RGBA16, Numeric::Sint}}},
        {Type::Rgba16ui, {{Layout::RGBA16, Numeric::Uint}}},
        {Type::R32f, {{Layout::R32, Numeric::Float}}},
        {Type::R32i, {{Layout::R32, Numeric::Sint}}},
        {Type::R32ui, {{Layout::R32, Numeric::Uint}}},
        {Type::Rg32f, {{Layout::RG32, Numeric::Float}}},
        {Type::Rg32i, {{Layout::RG32, Numeric::Sint}}},
        {Type::Rg32ui, {{Layout::RG32, Numeric::Uint}}},
        {Type::Rgba32f, {{Layout::RGBA32, Numeric::Float}}},
        {Type::Rgba32i, {{Layout::RGBA32, Numeric::Sint}}},
        {Type::Rgba32ui, {{Layout::RGBA32, Numeric::Uint}}},
        {Type::Rgb565, {{Layout::B5G6R5, Numeric::Unorm}}},
        {Type::Rgba4, {{Layout::ABGR4, Numeric::Unorm}}},
        {Type::Rgb5A1, {{Layout::A1BGR5, Numeric::Unorm}}},
        {Type::A1Rgb5, {{Layout::RGB5A1, Numeric::Unorm}}},
        {Type::Rgb10A2, {{Layout::RGB10A2, Numeric::Unorm}}},
        {Type::Rgb10A2ui, {{Layout::RGB10A2, Numeric::Uint}}},
        {Type::R11fG11fB10f, {{Layout::RG11B10, Numeric::Float}}},
        {Type::Rgb9E5, {{Layout::RGB9E5, Numeric::Float}}},
        {Type::DepthComp16, {{Layout::R16, Numeric::Unorm}, true}},
        {Type::DepthComp32f, {{Layout::R32, Numeric::Float}, true}},
        {Type::Depth24X8, {{Layout::X8R24, Numeric::Unorm}, true}},
        {Type::Rgb8Etc2, {{Layout::Etc2Rgb8, Numeric::Unorm}}},
        {Type::Rgb8PunchthroughAlpha1, {{Layout::Etc2Rgb8A1, Numeric::Unorm}}},
        {Type::Rgba8Etc2Eac, {{Layout::Etc2Rgba8, Numeric::Unorm}}},
        {Type::R11Eac, {{Layout::EacR11, Numeric::Unorm}}},
        {Type::SignedR11Eac, {{Layout::EacR11, Numeric::Snorm}}},
        {Type::Rg11Eac, {{Layout::EacRg11, Numeric::Unorm}}},
        {Type::SignedRg11Eac, {{Layout::EacRg11, Numeric::Snorm}}},
        {Type::Bc1, {{Layout::Bc1, Numeric::Unorm}}},
        {Type::Bc2, {{Layout::Bc2, Numeric::Unorm}}},
        {Type::Bc3, {{Layout::Bc3, Numeric::Unorm}}},
        {Type::Astc4x4, {{Layout::Astc4x4, Numeric::Unorm}}},
        {Type::Astc5x4, {{Layout::Astc5x4, Numeric::Unorm}}},
        {Type::Astc5x5, {{Layout::Astc5x5, Numeric::Unorm}}},
        {Type::Astc6x5, {{Layout::Astc6x5, Numeric::Unorm}}},
        {Type::Astc6x6, {{Layout::Astc6x6, Numeric::Unorm}}},
        {Type::Astc8x5, {{Layout::Astc8x5, Numeric::Unorm}}},
        {Type::Astc8x6, {{Layout::Astc8x6, Numeric::Unorm}}},
        {Type::Astc8x8, {{Layout::Astc8x8, Numeric::Unorm}}},
        {Type::Astc10x5, {{Layout::Astc10x5, Numeric::Unorm}}},
        {Type::Astc10x6, {{Layout::Astc10x6, Numeric::Unorm}}},
        {Type::Astc10x8, {{Layout::Astc10x8, Numeric::Unorm}}},
        {Type::Astc10x10, {{Layout::Astc10x10, Numeric::Unorm}}},
        {Type::Astc12x10, {{Layout::Astc12x10, Numeric::Unorm}}},
        {Type::Astc12x12, {{Layout::Astc12x12, Numeric::Unorm}}},
    };
    for (const auto& [known, type] : types)
        if (uint32_t(known) == number)
            return type;
    if (const char* name = name_of(Type(number)))
        fail(ErrorKind::Fault, "the simulator does not model texture type {} ({})", number, name);
    fail(ErrorKind::Fault, "texture type {} is unknown", number);
}

} // namespace tepui::v3d_device
