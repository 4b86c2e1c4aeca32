// A small machine on which tests run assembly text.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/text.h"
#include "broadcom/simulator/dispatch.h"
#include "util/error.h"

namespace tepui::qpu {

class QpuBench : public testing::Test {
protected:
    static constexpr uint32_t buffer = 0x10000, scratch = 0x20000, shared = 0x30000;

    QpuBench() {
        memory.map("buffer", buffer, 1024);
        memory.map("scratch", scratch, 1024, runtime::Fill::Undefined);
        memory.map("shared", shared, 1024, runtime::Fill::Undefined);
    }

    // Instructions are separated by '|'. The program's end is added.
    Program load(std::string text) const {
        text += "|thrsw|nop|nop";
        std::replace(text.begin(), text.end(), '|', '\n');
        const std::vector<uint64_t> words = assemble(*device, text).words;
        return {*device, bytes_from_words(words), infer_threading(*device, decode_program(*device, words))};
    }

    uint32_t stream(std::vector<uint32_t> uniforms) {
        uniforms.resize(std::max<size_t>(uniforms.size(), 1));
        return uint32_t(memory.allocate_words("uniforms", uniforms).address());
    }

    // Both return the fault's message, or "".
    static std::string fault_of(const std::function<void()>& action) {
        try {
            action();
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }
    std::string run(const std::string& text, const std::vector<uint32_t>& uniforms = {}) {
        return fault_of([&] {
            const Program program = load(text);
            Thread thread(program, {memory, states, counters});
            start.uniforms_address = stream(uniforms);
            thread.start(start);
            for (const auto& [index, lanes] : payload)
                thread.set_payload(index, lanes);
            thread.run_to_end();
        });
    }

    uint32_t word(unsigned index) { return memory.load(buffer + 4 * index); }

    const Device* device = &v3d42;
    runtime::Memory memory;
    runtime::Counters counters;
    ListedTextureStates states;
    ThreadStart start;
    std::vector<std::pair<unsigned, Lanes>> payload;
};

inline testing::AssertionResult mentions(const std::string& message, const char* part) {
    if (message.find(part) != std::string::npos)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "'" << message << "' lacks '" << part << "'";
}

} // namespace tepui::qpu
