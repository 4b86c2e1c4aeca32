// Steps through a module's instructions, and refuses any read outside the current one.
#pragma once

#include <span>
#include <string_view>

#include <spirv/unified1/spirv.h>

#include "compiler/options.h"
#include "util/error.h"

namespace tepui::spirv {

struct EntryPoint {
    uint32_t function = 0;
    Stage stage = Stage::Compute;
    std::span<const uint32_t> interface;
};

class Binary {
public:
    // Checks the header.
    explicit Binary(const Module& module);
    virtual ~Binary() = default;

    uint32_t id_bound() const { return words_[3]; }

    // Moves to the next instruction, if there is one.
    bool advance() {
        if (next_ == words_.size())
            return false;
        seek(next_);
        return true;
    }
    // Makes the instruction at this word offset the current one.
    void seek(uint32_t offset) {
        at_ = offset;
        current_ = &words_[offset];
        count_ = *current_ >> SpvWordCountShift;
        if (count_ - 1 >= words_.size() - offset)
            fail_length();
        next_ = offset + count_;
    }

    // Not SpvOp, whose range a module need not keep to.
    uint32_t opcode() const { return *current_ & SpvOpCodeMask; }
    // OpExtInst, or its twin whose operands may be defined further down.
    bool is_extended() const {
        constexpr uint32_t ext_inst_with_forward_refs = 4433; // newer than some supported SPIRV-Headers
        return opcode() == SpvOpExtInst || opcode() == ext_inst_with_forward_refs;
    }
    uint32_t offset() const { return at_; }
    uint32_t word_count() const { return count_; }
    uint32_t word(uint32_t index) const {
        if (index >= count_)
            invalid("an operand is missing");
        return current_[index];
    }
    std::string_view string(uint32_t index) const;

    // The one that the module's `entry` names. Stages that tepui lacks are refused.
    EntryPoint find_entry_point();

    template <typename... Arguments>
    [[noreturn, gnu::cold, gnu::noinline]] void invalid(fmt::format_string<const Arguments&...> pattern,
                                                        const Arguments&... arguments) const {
        fail_here(ErrorKind::InvalidInput, "invalid SPIR-V: " + fmt::format(pattern, arguments...));
    }
    template <typename... Arguments>
    [[noreturn, gnu::cold, gnu::noinline]] void unsupported(fmt::format_string<const Arguments&...> pattern,
                                                            const Arguments&... arguments) const {
        fail_here(ErrorKind::Unsupported, fmt::format(pattern, arguments...));
    }
    [[noreturn, gnu::cold]] void over_limit(const char* what, uint64_t amount, uint64_t limit) const;
    void require(bool holds, const char* complaint) const {
        if (!holds)
            invalid("{}", complaint);
    }

protected:
    virtual Place place() const { return {module_.path}; }

    const Module& module_;
    std::span<const uint32_t> words_;
    const uint32_t* current_ = nullptr;
    uint32_t count_ = 0;
    uint32_t at_ = 0;
    uint32_t next_ = 0;

private:
    [[noreturn, gnu::cold]] void fail_length() const;
    [[noreturn]] void fail_here(ErrorKind kind, const std::string& message) const;
    Stage stage_of_model(uint32_t model) const;
};

} // namespace tepui::spirv
