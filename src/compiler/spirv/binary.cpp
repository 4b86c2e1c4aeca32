#include "compiler/spirv/binary.h"

#include <cstring>

#include "compiler/spirv/names.h"
#include "compiler/spirv/read.h"
#include "util/pool_vector.h"
#include "util/text.h"

namespace tepui::spirv {
namespace {

constexpr uint32_t header_size = 5;

} // namespace

std::vector<uint32_t> words_from_bytes(std::span<const uint8_t> bytes, const std::string& path) {
    std::vector<uint32_t> words(bytes.size() / 4);
    if (!words.empty())
        std::memcpy(words.data(), bytes.data(), words.size() * 4);
    if (!words.empty() && __builtin_bswap32(words[0]) == SpvMagicNumber)
        for (uint32_t& word : words)
            word = __builtin_bswap32(word);
    if (words.empty() || words[0] != SpvMagicNumber)
        fail_at({path}, ErrorKind::InvalidInput, "not SPIR-V: the magic number is missing");
    if (bytes.size() % 4 != 0)
        fail_at({path}, ErrorKind::InvalidInput, "truncated SPIR-V: {} bytes are not a whole number of words",
                bytes.size());
    return words;
}

Binary::Binary(const Module& module) : module_(module), words_(module.words), next_(header_size) {
    if (words_.empty() || words_[0] != SpvMagicNumber)
        fail_at({module.path}, ErrorKind::InvalidInput, "not SPIR-V: the magic number is missing");
    if (words_.size() < header_size)
        fail_at({module.path}, ErrorKind::InvalidInput, "truncated SPIR-V: the header is incomplete");
    if (words_[1] >> 16 != 1 || (words_[1] >> 8 & 0xff) > 6)
        fail_at({module.path}, ErrorKind::Unsupported, "SPIR-V {}.{} is not supported, only 1.0 to 1.6",
                words_[1] >> 16, words_[1] >> 8 & 0xff);
    if (words_.size() > max_module_words)
        fail_at({module.path}, ErrorKind::Limit, "the module has {} words, and the limit is {}", words_.size(),
                max_module_words);
    if (id_bound() > max_id_bound)
        fail_at({module.path}, ErrorKind::Limit, "the id bound is {}, and the limit is {}", id_bound(), max_id_bound);
}

std::string_view Binary::string(uint32_t index) const {
    word(index);
    const char* text = reinterpret_cast<const char*>(current_ + index);
    const size_t room = size_t(count_ - index) * 4;
    const size_t length = strnlen(text, room);
    require(length < room, "a string has no end");
    return {text, length};
}

Stage Binary::stage_of_model(uint32_t model) const {
    switch (model) {
    case SpvExecutionModelVertex: return Stage::Vertex;
    case SpvExecutionModelGeometry: return Stage::Geometry;
    case SpvExecutionModelFragment: return Stage::Fragment;
    case SpvExecutionModelGLCompute: return Stage::Compute;
    case SpvExecutionModelTessellationControl: return Stage::TessControl;
    case SpvExecutionModelTessellationEvaluation: return Stage::TessEvaluation;
    case SpvExecutionModelTaskNV:
    case SpvExecutionModelMeshNV:
    case SpvExecutionModelTaskEXT:
    case SpvExecutionModelMeshEXT: unsupported("mesh shaders are not supported");
    default:
        if (model >= SpvExecutionModelRayGenerationKHR && model <= SpvExecutionModelCallableKHR)
            unsupported("ray-tracing shaders are not supported");
        unsupported("execution model {} is not supported", name_of(NameKind::ExecutionModel, model));
    }
}

EntryPoint Binary::find_entry_point() {
    const std::string_view wanted = module_.entry.empty() ? std::string_view("main") : module_.entry;
    PoolVector<std::string_view> names;
    uint32_t chosen = 0, last = 0;
    next_ = header_size;
    while (advance() && (opcode() < SpvOpTypeVoid || opcode() > SpvOpTypeForwardPointer)) {
        if (opcode() != SpvOpEntryPoint)
            continue;
        last = at_;
        if (names.emplace_back(string(3)) == wanted && chosen == 0)
            chosen = at_;
    }
    if (names.size() == 1 && module_.entry.empty())
        chosen = last;
    if (names.empty())
        fail_at({module_.path}, ErrorKind::InvalidInput, "invalid SPIR-V: the module has no entry point");
    if (chosen == 0)
        fail_at({module_.path}, ErrorKind::InvalidInput, "the module has no entry point '{}'; it has: {}", wanted,
                join(std::vector<std::string>(names.begin(), names.end()), ", "));
    seek(chosen);
    const size_t first_id = 4 + string(3).size() / 4;
    const EntryPoint entry{word(2), stage_of_model(word(1)), {current_ + first_id, count_ - first_id}};
    next_ = header_size;
    return entry;
}

void Binary::fail_here(ErrorKind kind, const std::string& message) const {
    if (!current_)
        fail_at(place(), kind, "{}", message);
    fail_at(place(), kind, "{} ({} at word {})", message, name_of(NameKind::Opcode, opcode()), at_);
}

void Binary::fail_length() const {
    fail_here(ErrorKind::InvalidInput, count_ == 0 ? "invalid SPIR-V: an instruction has a length of zero"
                                                   : "truncated SPIR-V: an instruction runs past the end");
}

void Binary::over_limit(const char* what, uint64_t amount, uint64_t limit) const {
    fail_here(ErrorKind::Limit, fmt::format("{} is {}, and the limit is {}", what, amount, limit));
}

} // namespace tepui::spirv
